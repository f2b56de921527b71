/* From a version 3 tree to the model: the trace, its clocks, streams and events. */
#include "ctf/metadata/barectf/stages.h"

#include <stdlib.h>
#include <unistd.h>

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct node_entry *)a)->key->text, ((const struct node_entry *)b)->key->text);
}

/* barectf numbers streams and events, and orders clock callbacks, by name. The result is only for looping. */
static const struct node *sorted_classes(struct config *c, const struct node *map)
{
    struct node *sorted = node_copy(c, node_expect(c, map, NODE_MAP));
    for (size_t i = 0; i < node_count(sorted); i++)
        node_identifier(c, sorted->entries[i].key);
    if (node_count(sorted))
        qsort(sorted->entries, sorted->count, sizeof *sorted->entries, compare_keys);
    return failed(c->err) ? NULL : sorted;
}

static const struct node *required_classes(struct config *c, const struct node *owner, const char *key)
{
    const struct node *classes = sorted_classes(c, node_require(c, owner, key));
    return classes && !classes->count ? node_fail(c, classes, "\"%s\" needs at least one entry", key)
                                      : classes;
}

/* A class with nothing after its name has all the defaults. */
static const struct node *class_object(struct config *c, const struct node_entry *entry, const char *keys)
{
    return entry->value->kind == NODE_NULL ? node_new(c, NODE_MAP, entry->key)
                                           : node_object(c, entry->value, keys);
}

static const char *read_uuid(struct config *c, const struct node *node, uint8_t uuid[UUID_BYTES])
{
    char text[UUID_TEXT_SIZE];
    if (!node_expect(c, node, NODE_TEXT))
        return NULL;
    if (!uuid_parse(node->text, uuid))
        return node_fail(c, node, "expected a UUID such as 01234567-89ab-cdef-0123-456789abcdef");
    uuid_print(uuid, text);
    return arena_strdup(&c->model->arena, text, c->err);
}

static void read_trace_uuid(struct config *c, const struct node *node)
{
    struct model *model = c->model;
    char text[UUID_TEXT_SIZE];
    if (node_is(node, NODE_TEXT) && !strcmp(node->text, "auto")) {
        c->has_random_uuid = true;
        if (getentropy(model->uuid, UUID_BYTES) != 0)
            fail_errno(c->err, "get random bytes for a UUID", NULL);
        model->uuid[6] = (model->uuid[6] & 0x0F) | 0x40; /* RFC 4122: version 4, random. */
        model->uuid[8] = (model->uuid[8] & 0x3F) | 0x80;
        uuid_print(model->uuid, text);
        model->identity.uid = read_uuid(c, node_text(c, text, node), model->uuid);
    } else {
        model->identity.uid = read_uuid(c, node, model->uuid);
    }
    model->has_uuid = node;
    model->identity.name = node ? "" : NULL;
}

static void read_environment(struct config *c, const struct node *node)
{
    model_add_env(c->model, &(struct env_entry){ .name = "domain", .text = "bare" }, c->err);
    model_add_env(c->model, &(struct env_entry){ .name = "tracer_name", .text = "runnel" }, c->err);
    node = node_expect(c, node, NODE_MAP);
    for (size_t i = 0; i < node_count(node) && !failed(c->err); i++) {
        const struct node *key = node->entries[i].key, *value = node->entries[i].value;
        struct env_entry entry = { .name = node_identifier(c, key) ? keep_text(c, key) : NULL };
        if (value->kind == NODE_INTEGER && !value->number.high_count)
            entry.number = value->number;
        else if (value->kind == NODE_NULL)
            continue;
        else
            entry.text = keep_text(c, value);
        if (!failed(c->err))
            model_add_env(c->model, &entry, c->err);
    }
}

/* The type goes into C as it is, so it may only be words. */
static const char *read_c_type(struct config *c, const struct node *node)
{
    char *type = (char *)keep_text(c, node);
    if (!type)
        return "uint32_t";
    char *joined = arena_strdup(&c->arena, type + strspn(type, " "), c->err);
    for (char *space = joined; space && (space = strchr(space, ' '));)
        *space = '_';
    if (joined && !is_c_identifier(joined))
        node_fail(c, node, "expected the name of a C type, such as \"uint64_t\" or \"unsigned long\"");
    return type;
}

static void read_clock_offset(struct config *c, const struct node *node, struct clock_class *clock)
{
    node = node_object(c, node, "seconds cycles");
    const struct node *given = node_expect(c, node_get(node, "seconds"), NODE_INTEGER);
    const struct integer cycles =
        integer_from_u64(node_number(c, node_get(node, "cycles"), 0, UINT64_MAX, 0));
    int64_t seconds = 0;
    if ((given && !integer_to_i64(&given->number, &seconds)) || !clock_set_offset(clock, seconds, &cycles))
        node_fail(c, node, "the offset is too large");
}

/* Every clock is checked, but only those that a stream uses are kept. */
static void read_clock(struct config *c, const struct node_entry *entry, bool is_used,
                       struct tracer_options *options)
{
    const struct node *node = class_object(
        c, entry, "uuid description frequency precision offset origin-is-unix-epoch $c-type $include");
    uint8_t uuid[UUID_BYTES];
    struct clock_class clock = {
        .id = keep_text(c, entry->key),
        .identity.uid = read_uuid(c, node_get(node, "uuid"), uuid),
        .description = keep_text(c, node_get(node, "description")),
        .frequency = node_number(c, node_get(node, "frequency"), 1, UINT64_MAX, 1000000000),
        .precision = node_number(c, node_get(node, "precision"), 0, UINT64_MAX, 0),
        .has_precision = true,
        .origin =
            node_truth(c, node_get(node, "origin-is-unix-epoch"), false) ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN,
    };
    clock.identity.name = clock.id;
    read_clock_offset(c, node_get(node, "offset"), &clock);
    const char *type = read_c_type(c, node_get(node, "$c-type"));
    if (is_used && !failed(c->err) && model_add_clock(c->model, &clock, c->err))
        map_put_text(&options->clock_types, &c->model->arena, clock.id, type, c->err);
}

static void read_clocks(struct config *c, const struct node *type, const struct node *streams,
                        struct tracer_options *options)
{
    const struct node *clocks = node_get(type, "clock-types"), *sorted = sorted_classes(c, clocks);
    struct map used = { 0 };
    for (size_t i = 0; i < node_count(streams); i++) {
        const struct node *name = node_get(streams->entries[i].value, "$default-clock-type-name");
        if (node_expect(c, name, NODE_TEXT) &&
            (node_find(clocks, name->text) || node_lookup(c, clocks, name, "clock type")))
            map_put_text(&used, &c->arena, name->text, name, c->err);
    }
    for (size_t i = 0; i < node_count(sorted) && !failed(c->err); i++)
        read_clock(c, &sorted->entries[i], map_get_text(&used, sorted->entries[i].key->text), options);
}

static struct field_class *read_scope(const struct field_reader *r, const struct node *owner, const char *key)
{
    const struct node *node = node_get(owner, key);
    struct field_class *cls = read_field(r, node);
    return cls && cls->kind != FIELD_STRUCT ? node_fail(r->c, node, "\"%s\" must be a structure", key) : cls;
}

static void read_event(const struct field_reader *r, const struct stream_class *stream,
                       const struct node_entry *entry)
{
    struct config *c = r->c;
    const struct node *node =
        class_object(c, entry, "log-level specific-context-field-type payload-field-type $include");
    const struct event_class event = {
        .id = stream->event_count,
        .identity.name = keep_text(c, entry->key),
        .has_log_level = node_get(node, "log-level"),
        .log_level = (int64_t)node_number(c, node_get(node, "log-level"), 0, INT64_MAX, 0),
        .specific_context = read_scope(r, node, "specific-context-field-type"),
        .payload = read_scope(r, node, "payload-field-type"),
    };
    if (!failed(c->err) && !model_add_event(c->model, stream, &event, c->err))
        node_locate(c->err, entry->key);
}

static void read_stream(const struct field_reader *r, const struct node_entry *entry,
                        struct tracer_options *options)
{
    struct config *c = r->c;
    const struct node *node =
        class_object(c, entry,
                     "$is-default $default-clock-type-name $features packet-context-field-type-extra-members "
                     "event-record-common-context-field-type event-record-types $include");
    const struct node *events = required_classes(c, node, "event-record-types");
    const struct node *clock = node_get(node, "$default-clock-type-name");
    const struct stream_class declared = {
        .id = c->model->stream_count,
        .identity.name = keep_text(c, entry->key),
        .clock = clock ? model_clock(c->model, clock->text) : NULL,
        .packet_context = read_packet_context(r, node),
        .event_header = read_event_header(r, node),
        .common_context = read_scope(r, node, "event-record-common-context-field-type"),
    };
    const struct stream_class *stream = failed(c->err) ? NULL : model_add_stream(c->model, &declared, c->err);
    node_locate(c->err, entry->key);
    if (node_truth(c, node_get(node, "$is-default"), false)) {
        if (options->default_stream)
            node_fail(c, node_get(node, "$is-default"), "\"%.63s\" is the default data stream type already",
                      options->default_stream->identity.name);
        options->default_stream = stream;
    }
    for (size_t i = 0; stream && i < node_count(events) && !failed(c->err); i++)
        read_event(r, stream, &events->entries[i]);
}

static bool is_big_endian(struct config *c, const struct node *type)
{
    const struct node *order = node_get(type, "trace-byte-order");
    if (order && node_get(type, "native-byte-order"))
        node_fail(c, order, "\"native-byte-order\" is here too; remove one");
    return node_choice(c, order ? order : node_require(c, type, "native-byte-order"), BYTE_ORDERS,
                       "byte order") == 1;
}

bool read_trace(struct config *c, const struct node *root, struct tracer_options *options)
{
    const struct node *trace = node_require(c, node_object(c, root, "options trace"), "trace");
    /* The keys that earlier stages removed are listed so that they can be suggested. */
    const struct node *type = node_object(
        c, node_require(c, node_object(c, trace, "type environment $include"), "type"),
        "native-byte-order trace-byte-order uuid $features clock-types data-stream-types $include "
        "$field-type-aliases $log-level-aliases");
    const struct field_reader r = { .c = c, .big_endian = is_big_endian(c, type) };
    const struct node *streams = required_classes(c, type, "data-stream-types");
    read_options(c, root, options);
    read_trace_uuid(c, node_get(type, "uuid"));
    read_environment(c, node_get(trace, "environment"));
    read_clocks(c, type, streams, options);
    const struct field_class *header = read_packet_header(&r, type);
    if (header && !failed(c->err) && !model_set_packet_header(c->model, header, c->err))
        node_locate(c->err, type);
    for (size_t i = 0; i < node_count(streams) && !failed(c->err); i++)
        read_stream(&r, &streams->entries[i], options);
    return !failed(c->err);
}
