/* From the text of a file of rules to the rows of a vocabulary. */
#include "trace/rules/file.h"

#include "ctf/metadata/barectf/stages.h"
#include "trace/filter/expression.h"

/* Each event class is compared with every rule. */
enum { MOST_ITEMS = 256 };

/* Wherever a list may stand, one item may stand alone. */
static size_t item_count(struct rules_file *file, const struct node *node)
{
    size_t count = node_is(node, NODE_LIST) ? node->count : node != NULL;
    if (count > MOST_ITEMS)
        node_fail(&file->yaml, node, "this list has more than the limit of %d items", MOST_ITEMS);
    return failed(file->yaml.err) ? 0 : count;
}

static const struct node *item_at(const struct node *node, size_t index)
{
    return node->kind == NODE_LIST ? node->entries[index].value : node;
}

/* Any scalar counts as it is written, since an event may well be named `on`. YAML takes a leading `!` for a
 * tag and drops it, which would turn a filter into its opposite. */
static const struct node *as_word(struct rules_file *file, const struct node *node)
{
    if (node && node->place.source->text[node_offset(node)] == '!')
        return node_fail(&file->yaml, node, "YAML takes this \"!\" for a tag; put the whole value in quotes");
    if (node && !*node->text)
        return node_is_scalar(node) ? node_fail(&file->yaml, node, "this value is empty")
                                    : node_expect(&file->yaml, node, NODE_TEXT);
    return node;
}

static const struct node *optional_value(const struct node *map, const char *key)
{
    const struct node_entry *entry = node_find(map, key);
    return entry ? entry->value : NULL;
}

/* Notes a word for the check against the traces, and gives its text. NULL for no node. */
static const char *refer(struct rules_file *file, enum reference_kind kind, const struct node *node,
                         const char *events)
{
    const struct reference reference = { kind, as_word(file, node), events };
    if (!reference.word || failed(file->yaml.err))
        return NULL;
    ARENA_PUSH(&file->yaml.arena, file->references, file->reference_count, reference, file->yaml.err);
    return node->text;
}

static const char *refer_to_required(struct rules_file *file, enum reference_kind kind,
                                     const struct node *map, const char *key, const char *events)
{
    return refer(file, kind, node_require(&file->yaml, map, key), events);
}

static const char *refer_to_optional(struct rules_file *file, enum reference_kind kind,
                                     const struct node *map, const char *key, const char *events)
{
    return refer(file, kind, optional_value(map, key), events);
}

/* The keys of `threads`. Names come last, so that they can join the rule of a switch. */
static const struct sched_form {
    const char *key;
    enum sched_kind kind;
    const char *keys;
} sched_forms[] = {
    { "switch", SCHED_SWITCH, "event tid name prev-tid prev-name state preempted blocked" },
    { "switch-in", SCHED_SWITCH_IN, "event tid name" },
    { "switch-out", SCHED_SWITCH_OUT, "event tid name state preempted blocked" },
    { "create", SCHED_FORK, "event tid name" },
    { "ready", SCHED_WAKE, "event tid name" },
    { "name", SCHED_DESCRIBE, "event tid name" },
};

/* An event does one thing to its thread, but may name it too. */
static void add_sched_rule(struct rules_file *file, const struct node *node, const struct sched_rule *rule)
{
    for (size_t i = 0; i < file->sched_rule_count; i++) {
        struct sched_rule *earlier = &file->sched_rules[i];
        if (strcmp(earlier->event, rule->event) != 0)
            continue;
        if (rule->kind == SCHED_DESCRIBE && !earlier->name && earlier->tid &&
            strcmp(earlier->tid, rule->tid) == 0)
            earlier->name = rule->name;
        else
            node_fail(&file->yaml, node_get(node, "event"),
                      "\"%s\" has a rule under \"threads\" already; give that rule a \"name\", or remove one",
                      rule->event);
        return;
    }
    ARENA_PUSH(&file->yaml.arena, file->sched_rules, file->sched_rule_count, *rule, file->yaml.err);
}

static uint64_t read_state_values(struct rules_file *file, const struct node *list)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < item_count(file, list); i++)
        bits |= UINT64_C(1) << node_number(&file->yaml, item_at(list, i), 0, 63, 0);
    return bits;
}

static void read_state(struct rules_file *file, const struct node *node, struct sched_rule *rule)
{
    const struct node *preempted = node_get(node, "preempted"), *blocked = node_get(node, "blocked");
    rule->prev_state = refer_to_optional(file, REFERS_TO_PAYLOAD_INTEGER, node, "state", rule->event);
    if (preempted || blocked)
        node_require(&file->yaml, node, "state");
    rule->blocked_states = read_state_values(file, blocked);
    rule->preempted_states =
        preempted ? read_state_values(file, preempted) : blocked && !(rule->blocked_states & 1);
    if (rule->preempted_states & rule->blocked_states)
        node_fail(&file->yaml, blocked, "a state is both \"preempted\" and \"blocked\"");
}

static void read_sched_rule(struct rules_file *file, const struct sched_form *form, const struct node *node)
{
    node = node_object(&file->yaml, node, form->keys);
    const char *event = refer_to_required(file, REFERS_TO_EVENT, node, "event", NULL);
    const char *tid = refer_to_required(file, REFERS_TO_PAYLOAD_INTEGER, node, "tid", event);
    const char *name = refer_to_optional(file, REFERS_TO_PAYLOAD_TEXT, node, "name", event);
    struct sched_rule rule = { event, form->kind, .tid = tid, .name = name };
    if (form->kind == SCHED_SWITCH_OUT)
        rule = (struct sched_rule){ event, form->kind, .prev_tid = tid, .prev_name = name };
    if (form->kind == SCHED_SWITCH) {
        rule.prev_tid = refer_to_required(file, REFERS_TO_PAYLOAD_INTEGER, node, "prev-tid", event);
        rule.prev_name = refer_to_optional(file, REFERS_TO_PAYLOAD_TEXT, node, "prev-name", event);
    }
    if (form->kind == SCHED_DESCRIBE)
        node_require(&file->yaml, node, "name");
    read_state(file, node, &rule);
    if (event && tid && !failed(file->yaml.err))
        add_sched_rule(file, node, &rule);
}

static void read_threads(struct rules_file *file, const struct node *threads)
{
    threads = node_object(&file->yaml, threads, "switch switch-in switch-out create ready name idle");
    for (const struct sched_form *form = sched_forms; form < sched_forms + COUNT_OF(sched_forms); form++) {
        const struct node *rules = node_get(threads, form->key);
        for (size_t i = 0; i < item_count(file, rules); i++)
            read_sched_rule(file, form, item_at(rules, i));
    }
    const struct node *idle = node_get(threads, "idle");
    for (size_t i = 0; i < item_count(file, idle); i++)
        if (as_word(file, item_at(idle, i)))
            ARENA_PUSH(&file->yaml.arena, file->idle_names, file->idle_name_count, item_at(idle, i)->text,
                       file->yaml.err);
}

static void read_keys(struct rules_file *file, const struct node *list, const struct span_rule *rule,
                      const char *events, const char *keys[MOST_SPAN_KEYS])
{
    bool is_keyed = span_owner_is_key(rule->owner);
    size_t count = item_count(file, list);
    if (is_keyed && count > MOST_SPAN_KEYS)
        node_fail(&file->yaml, list, "a span has at most %d keys", MOST_SPAN_KEYS);
    if (!is_keyed && count > 1)
        node_fail(&file->yaml, list, "a span of one thread or one CPU has at most one key");
    for (size_t i = 0; i < item_count(file, list); i++)
        keys[i] = refer(file, is_keyed ? REFERS_TO_KEY : REFERS_TO_INTEGER, item_at(list, i), events);
}

static void read_pairing(struct rules_file *file, const struct node *node, struct span_rule *rule)
{
    static const enum span_owner owners[] = { OWNED_BY_THREAD, OWNED_BY_CPU };
    const struct node *keys = optional_value(node, "key"), *end_keys = optional_value(node, "end-key");
    const struct node *per = optional_value(node, "per");
    int owner = per ? node_choice(&file->yaml, per, "thread|cpu", "owner") : -1;
    rule->owner = owner >= 0 ? owners[owner] : item_count(file, keys) ? OWNED_BY_KEY : OWNED_BY_THREAD;
    if (end_keys && item_count(file, end_keys) != item_count(file, keys))
        node_fail(&file->yaml, end_keys, "\"end-key\" must have as many fields as \"key\", which has %zu",
                  item_count(file, keys));
    read_keys(file, keys, rule, rule->begin, rule->keys);
    read_keys(file, end_keys ? end_keys : keys, rule, rule->end, rule->end_keys);
}

static void read_naming(struct rules_file *file, const struct node *node, struct span_rule *rule)
{
    const struct node *name = as_word(file, optional_value(node, "name"));
    rule->name = name ? name->text : NULL;
    rule->label = refer_to_optional(file, REFERS_TO_PAYLOAD_LABEL, node, "name-by", rule->begin);
    if (!rule->label)
        return;
    rule->naming = NAME_VALUE;
    rule->name = name ? arena_printf(&file->yaml.arena, file->yaml.err, "%s:", name->text) : "";
}

bool rules_fail_in_filter(runnel_error *err, const struct node *filter, const runnel_error *cause)
{
    const struct source_text *source = filter->place.source;
    size_t start = node_offset(filter), size = strlen(filter->text);
    start += source->text[start] == '"' || source->text[start] == '\'';
    /* With escapes or line breaks, a place in the filter is not the same place in the file. */
    bool is_verbatim = cause->offset <= size && strncmp(source->text + start, filter->text, size) == 0;
    error_set(err, cause->code, "%s", cause->message);
    error_locate_in_text(err, source, is_verbatim ? start + (size_t)cause->offset : node_offset(filter));
    return false;
}

static void read_condition(struct rules_file *file, const struct node *node, struct span_rule *rule)
{
    runnel_error cause = { 0 };
    rule->where = refer_to_optional(file, REFERS_TO_FILTER, node, "where", rule->begin);
    if (rule->where &&
        !expression_parse(&file->yaml.arena, &(struct source_text){ "", rule->where, strlen(rule->where) },
                          &cause))
        rules_fail_in_filter(file->yaml.err, optional_value(node, "where"), &cause);
}

static void read_span_rule(struct rules_file *file, const struct node *node)
{
    struct span_rule rule = { 0 };
    node = node_object(&file->yaml, node, "begin end key end-key per name name-by where");
    rule.begin = refer_to_required(file, REFERS_TO_EVENTS, node, "begin", NULL);
    rule.end = refer_to_required(file, REFERS_TO_EVENTS, node, "end", NULL);
    read_pairing(file, node, &rule);
    read_naming(file, node, &rule);
    read_condition(file, node, &rule);
    if (!failed(file->yaml.err))
        ARENA_PUSH(&file->yaml.arena, file->span_rules, file->span_rule_count, rule, file->yaml.err);
}

static void read_counter_rule(struct rules_file *file, const struct node *node)
{
    struct counter_rule rule = { 0 };
    node = node_object(&file->yaml, node, "event value by name");
    rule.event = refer_to_required(file, REFERS_TO_EVENTS, node, "event", NULL);
    rule.value = refer_to_required(file, REFERS_TO_NUMBER, node, "value", rule.event);
    rule.by = refer_to_optional(file, REFERS_TO_KEY, node, "by", rule.event);
    const struct node *name = as_word(file, optional_value(node, "name"));
    rule.name = name ? name->text : NULL;
    if (!failed(file->yaml.err))
        ARENA_PUSH(&file->yaml.arena, file->counter_rules, file->counter_rule_count, rule, file->yaml.err);
}

static void read_time(struct rules_file *file, const struct node *node)
{
    node = node_object(&file->yaml, node, "event field frequency");
    const char *events = refer_to_optional(file, REFERS_TO_EVENTS, node, "event", NULL);
    file->time.events = events ? events : "*";
    file->time.field = refer_to_required(file, REFERS_TO_PAYLOAD_INTEGER, node, "field", file->time.events);
    file->time.frequency =
        node_number(&file->yaml, node_require(&file->yaml, node, "frequency"), 1, INT64_MAX, 0);
}

bool rules_file_parse(struct rules_file *file, runnel_error *err)
{
    file->yaml.err = err;
    const struct node *root =
        node_object(&file->yaml, yaml_read(&file->yaml, &file->saved, NULL), "threads spans counters time");
    read_time(file, node_get(root, "time"));
    read_threads(file, node_get(root, "threads"));
    const struct node *spans = node_get(root, "spans");
    for (size_t i = 0; i < item_count(file, spans); i++)
        read_span_rule(file, item_at(spans, i));
    const struct node *counters = node_get(root, "counters");
    for (size_t i = 0; i < item_count(file, counters); i++)
        read_counter_rule(file, item_at(counters, i));
    file->yaml.err = NULL;
    error_locate(err, file->saved.file, RUNNEL_NO_OFFSET);
    return !failed(err);
}
