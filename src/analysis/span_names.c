/* The names of spans, and those that come from an event's fields. */
#include "analysis/span_rules.h"

#include <inttypes.h>

/* Addresses mean something only in their process. */
struct number_key {
    int64_t naming, host, pid;
    uint64_t number;
    uint64_t variety; /* Whatever else decides the name. */
};

const struct span_name *span_name_of_text(struct span_rules *rules, runnel_error *err)
{
    const char *text = buffer_text(&rules->text);
    if (!buffer_check(&rules->text, err))
        return NULL;
    struct span_name *name = map_get_text(&rules->by_text, text);
    if (name)
        return name;
    const struct span_name made = { arena_strdup(&rules->arena, text, err), rules->by_text.count };
    name = made.text ? arena_copy(&rules->arena, &made, sizeof made, err) : NULL;
    return name && map_put_text(&rules->by_text, &rules->arena, name->text, name, err) ? name : NULL;
}

static struct number_key key_of(enum span_naming naming, const struct actor *actor, uint64_t number)
{
    bool is_address = naming >= NAME_FUNCTION;
    return (struct number_key){ naming, actor->processor->key.host, is_address ? actor->who.pid : 0, number,
                                0 };
}

/* Gives the key the name that `rules->text` holds. */
static const struct span_name *remember(struct span_rules *rules, const struct number_key *key,
                                        runnel_error *err)
{
    const struct span_name *name = span_name_of_text(rules, err);
    if (!name || map_get(&rules->by_number, key, sizeof *key) == name)
        return name;
    const void *copy = arena_copy(&rules->arena, key, sizeof *key, err);
    return copy && map_put(&rules->by_number, &rules->arena, copy, sizeof *key, name, err) ? name : NULL;
}

static void add_number(struct buffer *out, enum span_naming naming, uint64_t number)
{
    static const char *const softirqs[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                            "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
    if (naming == NAME_SOFTIRQ && number < COUNT_OF(softirqs))
        buffer_add_text(out, softirqs[number]);
    else if (naming >= NAME_FUNCTION)
        buffer_printf(out, "0x%" PRIx64, number);
    else
        buffer_printf(out, "%" PRId64, (int64_t)number);
}

static const char *find_function(struct span_rules *rules, struct field_access *access,
                                 const runnel_event *event, uint64_t address, runnel_error *err)
{
    if (!rules->finder.symbols)
        return "";
    const struct symbol *symbol = symbol_find(&rules->finder, access, event, &address);
    return symbol || fail_memory(err) ? symbol->function : "";
}

const struct span_name *span_name_of_event(struct span_rules *rules, const struct span_part *part,
                                           const runnel_event *event, const struct actor *actor,
                                           runnel_error *err)
{
    struct field_access *access = &rules->reader->sieve.evaluator.access;
    enum span_naming naming = part->rule->naming;
    const char *text;
    size_t size;
    uint64_t number;
    rules->text.size = 0;
    if (naming == NAME_TEXT && probe_text(&part->label, access, event, &text, &size)) {
        buffer_add_text(&rules->text, part->name->text);
        buffer_add(&rules->text, text, size);
        return span_name_of_text(rules, err);
    }
    if (!probe_bits(naming == NAME_TEXT ? &part->key : &part->label, access, event, &number))
        return part->name;
    struct number_key key = key_of(naming, actor, number);
    const char *function = naming == NAME_FUNCTION ? find_function(rules, access, event, number, err) : "";
    /* An address may be another function's once a library has been unloaded. */
    key.variety = *function ? (uintptr_t)function : naming == NAME_NUMBER ? part->name->index : 0;
    const struct span_name *name = map_get(&rules->by_number, &key, sizeof key);
    if (name)
        return name;
    buffer_add_text(&rules->text, *function ? function : part->name->text);
    if (!*function)
        add_number(&rules->text, naming, number);
    return remember(rules, &key, err);
}

static bool names_callbacks(const struct event_class *cls)
{
    return cls->identity.name && strcmp(cls->identity.name, "ros2:rclcpp_callback_register") == 0;
}

/* The symbols of a source that can be read twice are complete already. */
bool class_gives_span_names(const struct span_rules *rules, const struct event_class *cls)
{
    for (const char *const *name = load_event_names; rules->finder.symbols && *name; name++)
        if (class_matches(cls, *name))
            return reader_may_wait(rules->reader);
    return names_callbacks(cls);
}

void span_names_learn(struct span_rules *rules, const runnel_event *event, const struct actor *actor,
                      runnel_error *err)
{
    struct field_access *access = &rules->reader->sieve.evaluator.access;
    const struct probe callback = probe_for_payload(event->plan, "callback");
    const struct probe symbol = probe_for_payload(event->plan, "symbol");
    const char *text;
    size_t size;
    uint64_t address;
    if (!names_callbacks(event->plan->cls)) {
        symbols_observe(rules->finder.symbols, &event, 1, err);
        return;
    }
    if (!probe_bits(&callback, access, event, &address) || !probe_text(&symbol, access, event, &text, &size))
        return;
    const struct number_key key = key_of(NAME_CALLBACK, actor, address);
    rules->text.size = 0;
    buffer_add_text(&rules->text, "callback:");
    buffer_add(&rules->text, text, size);
    remember(rules, &key, err);
}
