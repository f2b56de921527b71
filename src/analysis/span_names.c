#include "analysis/span_names.h"

#include "ctf/decode/probe.h"
#include "system/field_names.h"
#include "system/syscalls.h"

#include <inttypes.h>

static const char callback_prefix[] = "callback:";

/* An address means something only in its process. */
struct number_key {
    int64_t naming, host, upid;
    uint64_t number;
    uint64_t variety; /* Whatever else decides the name. */
};

struct named_number {
    struct number_key key;
    const struct span_name *name;
    const char *symbol;      /* What an event called it; NULL if none has. */
    struct process *process; /* Of that event; may be NULL. */
    const struct host *host;
};

/* Stands for whatever had a name before a checkpoint, and gives it up to the first that asks for it. */
static const char restored_owner;

/* The name that `names->text` holds. If that is something else's, `detail` is added, and then a number. */
static const struct span_name *claim(struct span_names *names, const void *owner, const char *detail,
                                     runnel_error *err)
{
    struct buffer *text = &names->text;
    struct span_name *name;
    const size_t size = text->size;
    for (size_t tries = 0;
         (name = map_get_text(&names->by_text, buffer_text(text))) != NULL && !text->exhausted; tries++) {
        name->owner = name->owner == &restored_owner ? owner : name->owner;
        if (name->owner == owner || owner == &restored_owner)
            return name;
        text->size = size;
        buffer_printf(text, tries ? " (%s, %zu)" : " (%s)", detail, names->by_text.count + tries);
    }
    if (!buffer_check(text, err))
        return NULL;
    const struct span_name made = { arena_strdup(&names->arena, text->data, err), names->by_text.count,
                                    owner };
    name = made.text ? arena_copy(&names->arena, &made, sizeof made, err) : NULL;
    return name && ARENA_PUSH(&names->arena, names->list, names->count, name, err) &&
                   map_put_text(&names->by_text, &names->arena, name->text, name, err)
               ? name
               : NULL;
}

static void set_text(struct span_names *names, const char *text)
{
    names->text.size = 0;
    buffer_add_text(&names->text, text);
}

const struct span_name *span_name_of_rule(struct span_names *names, const char *text, runnel_error *err)
{
    set_text(names, text);
    return claim(names, NULL, "events", err);
}

const struct span_name *span_name_restored(struct span_names *names, const char *text, runnel_error *err)
{
    set_text(names, text);
    return claim(names, &restored_owner, "", err);
}

/* Member by member, since a wide load of a key that was just stored would stall. */
static ALWAYS_INLINE bool keys_are_equal(const struct number_key *a, const struct number_key *b)
{
    return a->number == b->number && a->variety == b->variety && a->naming == b->naming &&
           a->host == b->host && a->upid == b->upid;
}

static ALWAYS_INLINE struct named_number *find_number(struct span_names *names, const struct number_key *key,
                                                      runnel_error *err)
{
    struct named_number **recent = &names->recent[(uint64_t)key->number % COUNT_OF(names->recent)];
    if (*recent && keys_are_equal(&(*recent)->key, key))
        return *recent;
    struct named_number *entry = *recent = map_get(&names->by_number, key, sizeof *key);
    if (entry || !(entry = ARENA_NEW(&names->arena, struct named_number, 1, err)))
        return entry;
    entry->key = *key;
    return map_put(&names->by_number, &names->arena, &entry->key, sizeof *key, entry, err) ? entry : NULL;
}

/* A cut's own events may number its processes otherwise, so their ids stand for them. */
struct final_key {
    int64_t host, pid;
    uint64_t scope, address;
};

static struct final_key final_key_of(const struct named_number *entry)
{
    const struct process *process = entry->process;
    return (struct final_key){ entry->key.host, process ? process->pid : -1,
                               process ? process->leader->key.scope : 0, entry->key.number };
}

static const struct span_name *name_callback(struct span_names *names, struct named_number *entry,
                                             int64_t pid, runnel_error *err)
{
    char detail[64];
    const struct final_key key = final_key_of(entry);
    const char *final = map_get(&names->final_names, &key, sizeof key);
    set_text(names, final ? final : callback_prefix);
    if (final)
        return entry->name = claim(names, entry, "again", err);
    if (entry->symbol)
        buffer_add_text(&names->text, entry->symbol);
    else
        buffer_printf(&names->text, "0x%" PRIx64, entry->key.number);
    int size = pid < 0 ? 0 : snprintf(detail, sizeof detail, "pid %" PRId64 ", ", pid);
    snprintf(detail + size, sizeof detail - (size_t)size, "0x%" PRIx64, entry->key.number);
    return entry->name = claim(names, entry, detail, err);
}

static void add_number(struct buffer *out, enum span_naming naming, const struct host *host, uint64_t number)
{
    static const char *const softirqs[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                            "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
    const char *word = naming == NAME_SYSCALL ? syscall_name(host->machine, number)
                       : naming == NAME_SOFTIRQ && number < COUNT_OF(softirqs) ? softirqs[number]
                                                                               : NULL;
    if (word)
        buffer_add_text(out, word);
    else if (naming == NAME_FUNCTION)
        buffer_printf(out, "0x%" PRIx64, number);
    else
        buffer_printf(out, "%" PRId64, (int64_t)number);
}

static bool names_functions(const struct span_names *names, enum span_naming naming)
{
    return names->finder.symbols && (naming == NAME_FUNCTION || naming == NAME_CALL);
}

/* NULL if it has no name, or with `err` set. */
static const struct function *find_function(struct span_names *names, enum span_naming naming,
                                            const struct address_space *space, uint64_t address,
                                            runnel_error *err)
{
    const struct function *function = naming == NAME_CALL
                                          ? function_find_by_start(&names->finder, space, address)
                                          : function_find(&names->finder, space, address);
    return (function || fail_memory(err)) && function->name ? function : NULL;
}

static const struct span_name *name_function(struct span_names *names, const struct function *function,
                                             runnel_error *err)
{
    const struct span_name **known = ARRAY_AT(&names->by_function, const struct span_name *, function->index);
    if (!known) {
        fail_memory(err);
        return NULL;
    }
    if (!*known) {
        set_text(names, function->name);
        *known = claim(names, function, function->place, err);
    }
    return *known;
}

const struct span_name *span_name_of_restored_function(struct span_names *names, enum span_naming naming,
                                                       const struct thread *thread, int64_t time,
                                                       uint64_t address, runnel_error *err)
{
    if (!names_functions(names, naming))
        return NULL;
    const struct address_space space = address_space_of_thread(&names->finder, thread, time);
    const struct function *function = find_function(names, naming, &space, address, err);
    return function ? name_function(names, function, err) : NULL;
}

const struct span_name *span_name_of_event(struct span_names *names, enum span_naming naming,
                                           const struct span_name *base, const struct probe *label,
                                           const struct probe *fallback, const runnel_event *event,
                                           const struct event_thread *thread, runnel_error *err)
{
    const struct host *host = thread->cpu->host;
    const char *text;
    size_t size;
    uint64_t number;
    if (naming == NAME_VALUE) {
        set_text(names, base->text);
        return field_add_as_name(&names->text, label, &names->access, event)
                   ? claim(names, NULL, "events", err)
               : !names->access.is_exhausted || fail_memory(err) ? base
                                                                 : NULL;
    }
    if (naming == NAME_TEXT && probe_text(label, &names->access, event, &text, &size)) {
        set_text(names, base->text);
        buffer_add(&names->text, text, size);
        return claim(names, NULL, "events", err);
    }
    if (!probe_bits(naming == NAME_TEXT ? fallback : label, &names->access, event, &number))
        return !names->access.is_exhausted || fail_memory(err) ? base : NULL;
    /* An address may be another function's in another process, or once a library has been unloaded. */
    if (names_functions(names, naming)) {
        struct address_space space;
        const struct function *function =
            address_space_of_event(&names->finder, &names->access, event, thread->thread, &space) ||
                    fail_memory(err)
                ? find_function(names, naming, &space, number, err)
                : NULL;
        if (function)
            return name_function(names, function, err);
    }
    const struct number_key key = { naming, host->index, naming == NAME_CALLBACK ? thread->who.upid : 0,
                                    number, naming == NAME_CALLBACK ? 0 : base->index };
    struct named_number *entry = find_number(names, &key, err);
    if (!entry || entry->name)
        return entry ? entry->name : NULL;
    if (naming == NAME_CALLBACK) {
        entry->host = host;
        entry->process = thread->thread ? thread->thread->process : NULL;
        return ARENA_PUSH(&names->arena, names->given, names->given_count, entry, err)
                   ? name_callback(names, entry, thread->who.pid, err)
                   : NULL;
    }
    set_text(names, base->text);
    add_number(&names->text, naming, host, number);
    return entry->name = claim(names, NULL, "events", err);
}

static void give_name(struct span_names *names, const struct named_number *told, int64_t pid,
                      runnel_error *err)
{
    struct named_number *entry = find_number(names, &told->key, err);
    if (!entry || (entry->symbol && strcmp(entry->symbol, told->symbol) == 0))
        return;
    if (!entry->name && !ARENA_PUSH(&names->arena, names->given, names->given_count, entry, err))
        return;
    *entry = *told;
    entry->symbol = arena_strdup(&names->arena, told->symbol, err);
    name_callback(names, entry, pid, err);
}

void span_names_learn(struct span_names *names, const struct span_name_rule *rule, const runnel_event *event,
                      const struct event_thread *thread, runnel_error *err)
{
    const struct probe address = probe_for_payload(event->plan, rule->address);
    const struct probe symbol = probe_for_payload(event->plan, rule->name);
    struct named_number told = { .key = { rule->naming, thread->cpu->host->index, .upid = thread->who.upid },
                                 .process = thread->thread ? thread->thread->process : NULL,
                                 .host = thread->cpu->host };
    const char *text;
    size_t size;
    if (!probe_bits(&address, &names->access, event, &told.key.number) ||
        !probe_text(&symbol, &names->access, event, &text, &size))
        return;
    told.symbol = name_pool_add(names->system->names, text, size, err);
    if (told.symbol)
        give_name(names, &told, thread->who.pid, err);
}

void span_names_describe(struct section *section, void *context)
{
    struct span_names *names = context;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0;; i++) {
        bool has_more = is_saving && i < names->given_count;
        struct named_number told =
            has_more ? *names->given[i] : (struct named_number){ .key.naming = NAME_CALLBACK };
        if (has_more && (!told.symbol || (told.process && !told.process->is_saved)))
            continue;
        if (!section_more(section, has_more))
            return;
        section_host(section, &told.host);
        section_process(section, &told.process);
        serialize_u64(&section->serializer, &told.key.number);
        serialize_text(&section->serializer, &told.symbol);
        if (is_saving || !told.host || !told.symbol)
            continue;
        told.key.host = told.host->index;
        told.key.upid = told.process ? told.process->upid : -1;
        give_name(names, &told, told.process ? told.process->pid : -1, section->err);
    }
}

void span_names_describe_final(struct section *section, void *context)
{
    struct span_names *names = context;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0;; i++) {
        const struct named_number *entry = is_saving && i < names->given_count ? names->given[i] : NULL;
        if (entry && entry->process && !entry->process->is_saved)
            continue;
        if (!section_more(section, entry != NULL))
            return;
        struct final_key key = entry ? final_key_of(entry) : (struct final_key){ 0 };
        const struct host *host = entry ? entry->host : NULL;
        const char *text = entry ? entry->name->text : NULL;
        section_host(section, &host);
        serialize_i64(&section->serializer, &key.pid);
        serialize_u64(&section->serializer, &key.scope);
        serialize_u64(&section->serializer, &key.address);
        section_name(section, &text);
        key.host = host ? host->index : 0;
        const void *copy =
            is_saving || !text ? NULL : arena_copy(&names->arena, &key, sizeof key, section->err);
        if (copy)
            map_put(&names->final_names, &names->arena, copy, sizeof key, text, section->err);
    }
}

void span_names_free(struct span_names *names)
{
    array_free(&names->by_function);
    symbol_finder_free(&names->finder);
    field_access_free(&names->access);
    buffer_free(&names->text);
    arena_free(&names->arena);
}
