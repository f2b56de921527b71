/* From a version 2 tree to a version 3 one. The layout is the one that barectf 3 gives such a file. */
#include "ctf/metadata/barectf/stages.h"

#include "base/bits.h"

/* Valid in version 2, but barectf 3 drops it, and the packets must stay the same. */
static void note_ignored(struct config *c, const struct node *node, const char *what, const char *advice)
{
    if (failed(c->err) || !model_wants_leniency(c->model, true))
        return;
    struct leniency leniency = { .warn = true, .is_valid = true };
    error_set(&leniency.report, RUNNEL_INVALID, "%s has no effect, as in barectf 3; %s", what, advice);
    node_locate(&leniency.report, node);
    for (size_t i = 0; i < c->model->leniency_count; i++) {
        const runnel_error *earlier = &c->model->leniencies[i].report;
        if (earlier->offset == leniency.report.offset && !strcmp(earlier->file, leniency.report.file))
            return;
    }
    model_add_leniency(c->model, &leniency, c->err);
}

/* Copies the keys in `pairs`, which is like "old new|old new", under their new names. */
static void rename_keys(struct config *c, struct node *to, const struct node *from, const char *pairs)
{
    while (*pairs && !failed(c->err)) {
        size_t old_size = strcspn(pairs, " "), size = strcspn(pairs, "|");
        const char *old = arena_copy(&c->arena, pairs, old_size, c->err);
        const char *name = arena_copy(&c->arena, pairs + old_size + 1, size - old_size - 1, c->err);
        if (old && name)
            node_set(c, to, name, node_get(from, old));
        pairs += size + (pairs[size] != '\0');
    }
}

struct upgrade {
    struct config *c;
    const struct node *clocks;
    int byte_order;
};

static struct node *new_type(struct config *c, const char *class_name, const struct node *old)
{
    struct node *type = node_new(c, NODE_MAP, old);
    node_set(c, type, "class", node_text(c, class_name, node_get(old, "class")));
    return type;
}

static void check_byte_order(const struct upgrade *v, const struct node *old)
{
    const struct node *order = node_get(old, "byte-order");
    if (order && node_choice(v->c, order, BYTE_ORDERS, "byte order") != v->byte_order)
        note_ignored(v->c, order, "a field's own byte order", "it has one in a version 3 file");
}

static int encoding_of(struct config *c, const struct node *old)
{
    return node_choice(c, node_get(old, "encoding"),
                       "none None NONE|utf8 UTF8 utf-8 UTF-8 Utf-8 ascii Ascii ASCII", "encoding");
}

/* The name of the clock that an integer type counts, or NULL. */
static const struct node *clock_of(const struct upgrade *v, const struct node *type)
{
    struct config *c = v->c;
    const struct node *list = node_expect(c, node_get(type, "property-mappings"), NODE_LIST);
    if (!list)
        return NULL;
    if (list->count != 1)
        return node_fail(c, list, "expected exactly one property mapping");
    const struct node *mapping = node_object(c, list->entries[0].value, "type name property");
    node_choice(c, node_require(c, mapping, "type"), "clock", "type");
    node_choice(c, node_require(c, mapping, "property"), "value", "property");
    const struct node *name = node_require(c, mapping, "name");
    return node_lookup(c, v->clocks, name, "clock") ? name : NULL;
}

static struct node *convert_integer(const struct upgrade *v, const struct node *old, bool is_enumeration)
{
    static const char *const classes[] = { "uint", "sint", "uenum", "senum" };
    struct config *c = v->c;
    old = node_object(c, old, "class size signed align byte-order base encoding property-mappings");
    node_choice(c, node_require(c, old, "class"), "int integer", "integer class");
    struct node *type =
        new_type(c, classes[is_enumeration * 2 + node_truth(c, node_get(old, "signed"), false)], old);
    rename_keys(c, type, old, "size size|align alignment|base preferred-display-base");
    check_byte_order(v, old);
    clock_of(v, old);
    if (encoding_of(c, old) > 0)
        note_ignored(c, node_get(old, "encoding"), "an integer's encoding",
                     "a version 3 file has static-string");
    return type;
}

/* A label with no value follows the one before it. */
static const struct node *convert_labels(struct config *c, const struct node *list)
{
    struct node *mappings = node_new(c, NODE_MAP, list);
    struct integer next = { 0 };
    for (size_t i = 0; i < node_count(list) && !failed(c->err); i++) {
        const struct node *label = list->entries[i].value, *value = node_integer(c, next, label);
        if (label->kind == NODE_MAP) {
            value = node_require(c, node_object(c, label, "label value"), "value");
            label = node_require(c, label, "label");
        }
        const struct node *last =
            node_is(value, NODE_LIST) && value->count == 2 ? value->entries[1].value : value;
        if (!last || !node_expect(c, label, NODE_TEXT) || !node_expect(c, last, NODE_INTEGER))
            return NULL;
        next = last->number.negative ? integer_from_i64((int64_t)(1 - last->number.low))
                                     : integer_from_u64(add_saturating(last->number.low, 1));
        struct node *ranges = (struct node *)node_get(mappings, label->text);
        if (!ranges)
            node_put(c, mappings, label, ranges = node_new(c, NODE_LIST, label));
        node_put(c, ranges, NULL, value);
    }
    return mappings;
}

static const struct node *convert_real(const struct upgrade *v, const struct node *old)
{
    struct config *c = v->c;
    const struct node *size = node_require(c, node_object(c, old, "class size align byte-order"), "size");
    size = node_object(c, size, "exp mant");
    uint64_t exponent = node_number(c, node_require(c, size, "exp"), 1, 64, 0);
    uint64_t bits = exponent + node_number(c, node_require(c, size, "mant"), 1, 64, 0);
    if ((bits != 32 && bits != 64) || exponent != ieee_exponent_bits((uint32_t)bits))
        return node_fail(c, size, "expected exp 8 and mant 24, or exp 11 and mant 53");
    struct node *type = new_type(c, "real", old);
    node_set(c, type, "size", node_integer(c, integer_from_u64(bits), size));
    rename_keys(c, type, old, "align alignment");
    check_byte_order(v, old);
    return type;
}

static const struct node *convert_type(const struct upgrade *v, const struct node *old);

static const struct node *fields_of(struct config *c, const struct node *structure)
{
    structure = node_object(c, structure, "class min-align fields");
    node_choice(c, node_require(c, structure, "class"), "struct structure", "structure class");
    return node_expect(c, node_get(structure, "fields"), NODE_MAP);
}

static const struct node *convert_members(const struct upgrade *v, const struct node *fields, const char *but)
{
    struct config *c = v->c;
    struct node *members = node_new(c, NODE_LIST, fields);
    for (size_t i = 0; i < node_count(fields) && !failed(c->err); i++) {
        const struct node_entry *field = &fields->entries[i];
        if (field->value->kind == NODE_NULL || words_find(but, field->key->text) >= 0)
            continue;
        if (node_get(field->value, "property-mappings"))
            note_ignored(c, field->key, "this field's clock", "only a header's timestamps count one");
        struct node *named = node_new(c, NODE_MAP, field->key), *member = node_new(c, NODE_MAP, field->key);
        node_set(c, member, "field-type", convert_type(v, field->value));
        node_put(c, named, field->key, member);
        node_put(c, members, NULL, named);
    }
    return node_count(members) ? members : NULL;
}

static const struct node *convert_array(const struct upgrade *v, const struct node *old)
{
    struct config *c = v->c;
    const struct node *length = node_require(c, node_object(c, old, "class length element-type"), "length");
    bool is_dynamic = node_is(length, NODE_TEXT) && node_choice(c, length, "dynamic", "length") == 0;
    struct node *type = new_type(c, is_dynamic ? "dynamic-array" : "static-array", old);
    node_set(c, type, "length", is_dynamic ? NULL : length);
    node_set(c, type, "element-field-type", convert_type(v, node_require(c, old, "element-type")));
    return type;
}

static const struct node *convert_type(const struct upgrade *v, const struct node *old)
{
    enum { INTEGER, ENUMERATION, REAL, STRING, ARRAY, STRUCTURE };
    struct config *c = v->c;
    struct node *type;
    switch (node_choice(
        c, node_require(c, node_expect(c, old, NODE_MAP), "class"),
        "int integer|enum enumeration|flt float floating-point|str string|array|struct structure", "class")) {
    case INTEGER:
        return convert_integer(v, old, false);
    case ENUMERATION:
        type = convert_integer(
            v, node_require(c, node_object(c, old, "class value-type members"), "value-type"), true);
        node_set(c, type, "mappings",
                 convert_labels(c, node_expect(c, node_require(c, old, "members"), NODE_LIST)));
        return type;
    case REAL:
        return convert_real(v, old);
    case STRING:
        encoding_of(c, node_object(c, old, "class encoding"));
        return new_type(c, "string", old);
    case ARRAY:
        return convert_array(v, old);
    case STRUCTURE:
        type = new_type(c, "structure", old);
        rename_keys(c, type, old, "min-align minimum-alignment");
        node_set(c, type, "members", convert_members(v, fields_of(c, old), ""));
        return type;
    default:
        return NULL;
    }
}

/* The fields that a scope has by name, and the features that they become. */
struct special {
    const char *names;
    const char *features[5];
    bool allows_others;
};

static const struct special packet_header = {
    "magic|uuid|stream_id", { "magic-field-type", "uuid-field-type", "data-stream-type-id-field-type" }, false
};
static const struct special packet_context = {
    "packet_size|content_size|timestamp_begin|timestamp_end|events_discarded",
    { "total-size-field-type", "content-size-field-type", "beginning-timestamp-field-type",
      "end-timestamp-field-type", "discarded-event-records-counter-snapshot-field-type" },
    true,
};
static const struct special event_header = { "id|timestamp",
                                             { "type-id-field-type", "timestamp-field-type" },
                                             false };

static const struct node *convert_features(const struct upgrade *v, const struct node *owner, const char *key,
                                           const struct special *special)
{
    struct config *c = v->c;
    const struct node *scope = node_get(owner, key), *fields = fields_of(c, scope);
    struct node *features = node_new(c, NODE_MAP, scope ? scope : owner);
    for (size_t i = 0; i < COUNT_OF(special->features) && special->features[i]; i++)
        node_set(c, features, special->features[i], node_boolean(c, false, features));
    for (size_t i = 0; i < node_count(fields); i++) {
        const struct node_entry *field = &fields->entries[i];
        int index = words_find(special->names, field->key->text);
        if (field->value->kind == NODE_NULL)
            continue;
        if (index >= 0)
            node_set(c, features, special->features[index], convert_type(v, field->value));
        else if (!special->allows_others)
            note_ignored(c, field->key, "this field of a header", "move it to a context, or remove it");
        else if (!strcmp(field->key->text, "packet_seq_num"))
            note_ignored(c, field->key, "packet_seq_num", "a version 3 file has sequence-number-field-type");
    }
    if (node_number(c, node_get(scope, "min-align"), 1, UINT32_MAX, 1) > 8)
        note_ignored(c, node_get(scope, "min-align"), "this structure's alignment", "remove it");
    return features;
}

/* All of a stream's timestamps count the same clock. */
static const struct node *stream_clock(const struct upgrade *v, const struct node *old)
{
    const struct node *context = fields_of(v->c, node_get(old, "packet-context-type")), *clock = NULL;
    const struct node *const times[] = {
        node_get(fields_of(v->c, node_get(old, "event-header-type")), "timestamp"),
        node_get(context, "timestamp_begin"),
        node_get(context, "timestamp_end"),
    };
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const struct node *name =
            node_require(v->c, times[i], "property-mappings") ? clock_of(v, times[i]) : NULL;
        if (name && clock && strcmp(name->text, clock->text) != 0)
            return node_fail(v->c, name, "this stream's other timestamps count the clock \"%.63s\"",
                             clock->text);
        clock = name ? name : clock;
    }
    return clock;
}

static const struct node *convert_event(struct config *c, const struct node *old, const void *v)
{
    struct node *event = node_new(c, NODE_MAP, node_object(c, old, "log-level context-type payload-type"));
    rename_keys(c, event, old, "log-level log-level");
    node_set(c, event, "specific-context-field-type", convert_type(v, node_get(old, "context-type")));
    node_set(c, event, "payload-field-type", convert_type(v, node_get(old, "payload-type")));
    return event;
}

static const struct node *convert_stream(struct config *c, const struct node *old, const void *v)
{
    old = node_object(c, old, "$default packet-context-type event-header-type event-context-type events");
    struct node *stream = node_new(c, NODE_MAP, old), *features = node_new(c, NODE_MAP, old);
    const struct node *context = fields_of(c, node_require(c, old, "packet-context-type"));
    node_require(c, context ? context : node_get(old, "packet-context-type"), "packet_size");
    node_require(c, context, "content_size");
    rename_keys(c, stream, old, "$default $is-default");
    node_set(c, stream, "$default-clock-type-name", stream_clock(v, old));
    node_set(c, features, "packet", convert_features(v, old, "packet-context-type", &packet_context));
    node_set(c, features, "event-record", convert_features(v, old, "event-header-type", &event_header));
    node_set(c, stream, "$features", features);
    node_set(c, stream, "packet-context-field-type-extra-members",
             convert_members(
                 v, context,
                 "packet_size content_size timestamp_begin timestamp_end events_discarded packet_seq_num"));
    node_set(c, stream, "event-record-common-context-field-type",
             convert_type(v, node_get(old, "event-context-type")));
    node_set(c, stream, "event-record-types",
             node_rewrite(c, node_require(c, old, "events"), "*", convert_event, v));
    return stream;
}

static const struct node *convert_clock(struct config *c, const struct node *old, const void *unused)
{
    (void)unused;
    old =
        node_object(c, old, "uuid description freq error-cycles offset absolute return-ctype $return-ctype");
    struct node *clock = node_new(c, NODE_MAP, old);
    if (node_get(old, "return-ctype") && node_get(old, "$return-ctype"))
        return node_fail(c, node_get(old, "return-ctype"), "\"$return-ctype\" is here too; remove one");
    rename_keys(c, clock, old,
                "uuid uuid|description description|offset offset|freq frequency|error-cycles precision|"
                "absolute origin-is-unix-epoch|return-ctype $c-type|$return-ctype $c-type");
    return clock;
}

static const struct node *convert_streams(const struct upgrade *v, const struct node *metadata)
{
    struct config *c = v->c;
    const struct node *streams = node_expect(c, node_require(c, metadata, "streams"), NODE_MAP);
    const struct node *name = node_get(metadata, "$default-stream");
    streams = node_rewrite(c, streams, "*", convert_stream, v);
    struct node *chosen = (struct node *)node_lookup(c, streams, name, "stream");
    node_set(c, chosen, "$is-default", node_boolean(c, true, name));
    return streams;
}

static const struct node *convert_trace(struct config *c, const struct node *metadata)
{
    metadata = node_object(c, metadata, "trace env clocks $default-stream streams");
    const struct node *old =
        node_object(c, node_require(c, metadata, "trace"), "byte-order uuid packet-header-type");
    const struct upgrade v = {
        c,
        node_expect(c, node_get(metadata, "clocks"), NODE_MAP),
        node_choice(c, node_require(c, old, "byte-order"), BYTE_ORDERS, "byte order"),
    };
    struct node *trace = node_new(c, NODE_MAP, metadata), *type = node_new(c, NODE_MAP, old);
    rename_keys(c, trace, metadata, "env environment");
    rename_keys(c, type, old, "byte-order native-byte-order|uuid uuid");
    node_set(c, type, "clock-types", node_rewrite(c, v.clocks, "*", convert_clock, NULL));
    node_set(c, type, "$features", convert_features(&v, old, "packet-header-type", &packet_header));
    node_set(c, type, "data-stream-types", convert_streams(&v, metadata));
    node_set(c, trace, "type", type);
    return trace;
}

static const struct node *convert_options(struct config *c, const struct node *root)
{
    const struct node *old =
        node_object(c, node_get(root, "options"), "gen-prefix-def gen-default-stream-def");
    const struct node *given = node_get(root, "prefix");
    struct tracer_options names = { 0 };
    if (given && (!node_identifier(c, given) || !tracer_set_prefix(&names, &c->arena, given->text, c->err)))
        return node_locate(c->err, given), NULL;
    struct node *options = node_new(c, NODE_MAP, root), *code = node_new(c, NODE_MAP, root);
    struct node *prefix = node_new(c, NODE_MAP, given), *header = node_new(c, NODE_MAP, old);
    node_set(c, prefix, "identifier", node_text(c, given ? names.identifier_prefix : "barectf_", given));
    node_set(c, prefix, "file-name", node_text(c, given ? names.file_prefix : "barectf", given));
    rename_keys(c, header, old,
                "gen-prefix-def identifier-prefix-definition|"
                "gen-default-stream-def default-data-stream-type-name-definition");
    node_set(c, code, "prefix", prefix);
    node_set(c, code, "header", old ? header : NULL);
    node_set(c, options, "code-generation", code);
    return options;
}

const struct node *convert_version_2(struct config *c, const struct node *root)
{
    root = node_object(c, root, "version prefix options metadata");
    node_choice(c, node_require(c, root, "version"), "2.0 2.1 2.2", "version");
    struct node *result = node_new(c, NODE_MAP, root);
    node_set(c, result, "options", convert_options(c, root));
    node_set(c, result, "trace", convert_trace(c, node_require(c, root, "metadata")));
    return failed(c->err) ? NULL : result;
}
