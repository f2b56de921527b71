/* `$features`: the packet header, the packet context and the event header. */
#include "ctf/metadata/barectf/stages.h"

#include "base/bits.h"

enum presence { OFF, ON, WITH_CLOCK, ALWAYS };

struct feature {
    const char *key, *name;
    uint32_t role;
    enum presence by_default;
};

static const struct feature magic = { "magic-field-type", "magic", ROLE_MAGIC, ON };
static const struct feature stream_id = { "data-stream-type-id-field-type", "stream_id", ROLE_STREAM_CLASS_ID,
                                          ON };
static const struct feature event_id = { "type-id-field-type", "id", ROLE_EVENT_CLASS_ID, ON };
static const struct feature event_time = { "timestamp-field-type", "timestamp", ROLE_TIMESTAMP, WITH_CLOCK };

static const struct feature packet_features[] = {
    { "total-size-field-type", "packet_size", ROLE_TOTAL_LENGTH, ALWAYS },
    { "content-size-field-type", "content_size", ROLE_CONTENT_LENGTH, ALWAYS },
    { "beginning-timestamp-field-type", "timestamp_begin", ROLE_TIMESTAMP, WITH_CLOCK },
    { "end-timestamp-field-type", "timestamp_end", ROLE_END_TIMESTAMP, WITH_CLOCK },
    { "discarded-event-records-counter-snapshot-field-type", "events_discarded", ROLE_DISCARDED, ON },
    { "sequence-number-field-type", "packet_seq_num", ROLE_SEQUENCE, OFF },
};

static bool has_clock(const struct node *stream)
{
    return node_get(stream, "$default-clock-type-name");
}

/* Adds the feature's field, if it is on, and returns it. */
static const struct field_class *add_feature(const struct field_reader *r, struct field_class *scope,
                                             const struct node *owner, const struct node *features,
                                             const struct feature *feature)
{
    struct config *c = r->c;
    const struct node *node = node_get(features, feature->key);
    bool needs_clock = feature->by_default == WITH_CLOCK;
    bool is_on = needs_clock ? has_clock(owner) : feature->by_default != OFF;
    if (node)
        is_on = node->kind != NODE_BOOLEAN || node->number.low;
    if (!is_on)
        return feature->by_default == ALWAYS ? node_fail(c, node, "a packet cannot do without this size")
                                             : NULL;
    if (needs_clock && !has_clock(owner))
        return node_fail(c, node, "a timestamp needs \"$default-clock-type-name\" in its data stream type");
    struct field_class *cls = node && node->kind != NODE_BOOLEAN
                                  ? read_field(r, node)
                                  : new_integer(r, feature->role == ROLE_MAGIC ? 32 : 64, 0);
    if (!cls)
        return NULL;
    if (!field_is_integer(cls) || cls->is_signed)
        return node_fail(c, node, "\"%s\" must be an unsigned integer", feature->key);
    if (feature->role == ROLE_MAGIC && cls->bits != 32)
        return node_fail(c, node, "the magic number has 32 bits");
    cls->roles = feature->role;
    add_member(r, scope, feature->name, cls);
    return cls;
}

/* Classes are numbered from 0, so the field must be there if there are two, and be wide enough. */
static void add_id(const struct field_reader *r, struct field_class *scope, const struct node *features,
                   const struct feature *feature, const struct node *classes)
{
    const struct field_class *cls = add_feature(r, scope, NULL, features, feature);
    size_t count = node_count(classes);
    if (count > 1 && (!cls || (cls->kind == FIELD_INTEGER && count - 1 > low_mask(cls->bits))))
        node_fail(r->c, node_get(features, feature->key), "%zu types need an id field of at least %d bit%s",
                  count, 64 - __builtin_clzll(count - 1), count > 2 ? "s" : "");
}

static void add_uuid(const struct field_reader *r, struct field_class *scope, const struct node *node)
{
    struct config *c = r->c;
    if (node_is(node, NODE_BOOLEAN) ? !node->number.low : !node && !c->model->has_uuid)
        return;
    if (!c->model->has_uuid)
        node_fail(c, node, "a UUID field needs \"uuid\" in the trace type");
    const struct field_class *given = node && node->kind != NODE_BOOLEAN ? read_field(r, node) : NULL;
    if (given &&
        (given->kind != FIELD_ARRAY || given->length != UUID_BYTES || field_element(given)->bits != 8 ||
         field_element(given)->alignment > 8 || field_element(given)->is_signed))
        node_fail(c, node, "a UUID field is a static array of 16 unsigned bytes");
    struct field_class *cls = new_field(r, FIELD_BLOB, 8);
    if (cls) {
        cls->length = UUID_BYTES;
        cls->roles = ROLE_UUID;
    }
    add_member(r, scope, "uuid", cls);
}

struct field_class *read_packet_header(const struct field_reader *r, const struct node *owner)
{
    const struct node *features =
        node_object(r->c, node_get(owner, "$features"),
                    "magic-field-type uuid-field-type data-stream-type-id-field-type");
    struct field_class *scope = new_field(r, FIELD_STRUCT, 8);
    add_feature(r, scope, owner, features, &magic);
    add_uuid(r, scope, node_get(features, "uuid-field-type"));
    add_id(r, scope, features, &stream_id, node_get(owner, "data-stream-types"));
    return scope && scope->member_count ? scope : NULL;
}

static const struct node *stream_features(struct config *c, const struct node *owner, const char *key)
{
    return node_get(node_object(c, node_get(owner, "$features"), "packet event-record"), key);
}

struct field_class *read_packet_context(const struct field_reader *r, const struct node *owner)
{
    const struct node *features =
        node_object(r->c, stream_features(r->c, owner, "packet"),
                    "total-size-field-type content-size-field-type beginning-timestamp-field-type "
                    "end-timestamp-field-type discarded-event-records-counter-snapshot-field-type "
                    "sequence-number-field-type");
    struct field_class *scope = new_field(r, FIELD_STRUCT, 8);
    for (size_t i = 0; i < COUNT_OF(packet_features); i++)
        add_feature(r, scope, owner, features, &packet_features[i]);
    read_members(r, node_get(owner, "packet-context-field-type-extra-members"), scope);
    return scope;
}

/* CTF 1.8, section 6.1.1: the last of the 32 short ids says that a longer id and the whole time follow. */
static void add_compact_header(const struct field_reader *r, struct field_class *scope)
{
    struct field_class *id = new_integer(r, 5, ROLE_EVENT_CLASS_ID), *forms = new_field(r, FIELD_VARIANT, 0);
    struct field_class *compact = new_field(r, FIELD_STRUCT, 1), *extended = new_field(r, FIELD_STRUCT, 1);
    add_range(r, id, "compact", 0, 30);
    add_range(r, id, "extended", 31, 31);
    add_member(r, compact, "timestamp", new_integer(r, 27, ROLE_TIMESTAMP));
    add_member(r, extended, "id", new_integer(r, 32, ROLE_EVENT_CLASS_ID));
    add_member(r, extended, "timestamp", new_integer(r, 64, ROLE_TIMESTAMP));
    add_member(r, forms, "compact", compact);
    add_member(r, forms, "extended", extended);
    locate_by_name(r, forms, "id");
    add_member(r, scope, "id", id);
    add_member(r, scope, "v", forms);
}

struct field_class *read_event_header(const struct field_reader *r, const struct node *owner)
{
    struct config *c = r->c;
    const struct node *features = node_object(c, stream_features(c, owner, "event-record"),
                                              "type-id-field-type timestamp-field-type compact-header");
    const struct node *compact = node_get(features, "compact-header");
    struct field_class *scope = new_field(r, FIELD_STRUCT, 8);
    if (!node_truth(c, compact, false)) {
        add_id(r, scope, features, &event_id, node_get(owner, "event-record-types"));
        add_feature(r, scope, owner, features, &event_time);
    } else if (node_get(features, event_id.key) || node_get(features, event_time.key)) {
        node_fail(c, compact, "the compact header has its own id and timestamp; remove their field types");
    } else if (!has_clock(owner)) {
        node_fail(c, compact,
                  "the compact header needs \"$default-clock-type-name\" in its data stream type");
    } else {
        add_compact_header(r, scope);
    }
    return scope;
}
