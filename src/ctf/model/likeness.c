/* Comparing the classes of two models. Structures are compared as bytes, once the members that may differ
 * have been made equal. So a member that is added later and forgotten here can prevent sharing, but is never
 * ignored.
 */
#include "ctf/model/sharing.h"

/* An alias lets a short text describe a great deal, so comparing gives up after this much for each byte. */
enum { STEPS_PER_BYTE = 64 };

struct comparison {
    uint64_t steps_left;
};

static bool spend(struct comparison *job, uint64_t steps)
{
    job->steps_left -= MIN(job->steps_left, steps);
    return job->steps_left != 0;
}

static bool bytes_equal(const void *a, const void *b, size_t size)
{
    return !size || memcmp(a, b, size) == 0;
}

static bool texts_equal(struct comparison *job, const char *a, const char *b)
{
    return a && b ? spend(job, strlen(a) + 1) && strcmp(a, b) == 0 : a == b;
}

static bool identities_equal(struct comparison *job, const struct identity *a, const struct identity *b)
{
    return texts_equal(job, a->name_space, b->name_space) && texts_equal(job, a->name, b->name) &&
           texts_equal(job, a->uid, b->uid);
}

static bool clock_ids_equal(struct comparison *job, const struct clock_class *a, const struct clock_class *b)
{
    return a && b ? texts_equal(job, a->id, b->id) : a == b;
}

static bool sets_equal(struct comparison *job, const struct range_set *a, const struct range_set *b)
{
    return spend(job, a->count) && range_sets_equal(a, b);
}

static bool locations_alike(struct comparison *job, const struct location *a, const struct location *b)
{
    if (!a || !b)
        return a == b;
    struct location rest;
    memcpy(&rest, b, sizeof rest);
    rest.path = a->path;
    rest.targets = a->targets;
    rest.declared_in = a->declared_in;
    rest.source_offset = a->source_offset;
    bool is_alike = bytes_equal(&rest, a, sizeof rest);
    for (size_t i = 0; is_alike && i < a->path_size; i++)
        is_alike = texts_equal(job, a->path[i], b->path[i]);
    for (size_t i = 0; is_alike && i < a->target_count; i++)
        is_alike = a->targets[i]->index == b->targets[i]->index;
    return is_alike;
}

static bool field_numbers_equal(const struct field_class *a, const struct field_class *b)
{
    struct field_class rest;
    memcpy(&rest, b, sizeof rest);
    rest.mappings = a->mappings;
    rest.clock = a->clock;
    rest.location = a->location;
    rest.inline_length = a->inline_length;
    rest.members = a->members;
    rest.media_type = a->media_type;
    rest.attributes = a->attributes;
    rest.source_offset = a->source_offset;
    rest.message_format = a->message_format;
    rest.parent = a->parent;
    rest.declaration = a->declaration;
    return bytes_equal(&rest, a, sizeof rest);
}

static bool fields_alike(struct comparison *job, const struct field_class *a, const struct field_class *b);

static bool members_alike(struct comparison *job, const struct member *a, const struct member *b)
{
    return texts_equal(job, a->name, b->name) && texts_equal(job, a->path_name, b->path_name) &&
           texts_equal(job, a->attributes, b->attributes) && sets_equal(job, &a->selector, &b->selector) &&
           fields_alike(job, a->cls, b->cls);
}

static bool fields_alike(struct comparison *job, const struct field_class *a, const struct field_class *b)
{
    if (!a || !b)
        return a == b;
    bool is_alike = field_numbers_equal(a, b) && clock_ids_equal(job, a->clock, b->clock) &&
                    texts_equal(job, a->media_type, b->media_type) &&
                    texts_equal(job, a->attributes, b->attributes) &&
                    texts_equal(job, a->message_format, b->message_format) &&
                    locations_alike(job, a->location, b->location) &&
                    fields_alike(job, a->inline_length, b->inline_length);
    for (size_t i = 0; is_alike && i < a->mapping_count; i++)
        is_alike = texts_equal(job, a->mappings[i].label, b->mappings[i].label) &&
                   sets_equal(job, &a->mappings[i].set, &b->mappings[i].set);
    for (size_t i = 0; is_alike && i < a->member_count; i++)
        is_alike = members_alike(job, &a->members[i], &b->members[i]);
    return is_alike;
}

static bool events_alike(struct comparison *job, const struct event_class *a, const struct event_class *b)
{
    return a->id == b->id && a->stream->index == b->stream->index && a->has_log_level == b->has_log_level &&
           a->log_level == b->log_level && identities_equal(job, &a->identity, &b->identity) &&
           texts_equal(job, a->emf_uri, b->emf_uri) && texts_equal(job, a->attributes, b->attributes) &&
           fields_alike(job, a->specific_context, b->specific_context) &&
           fields_alike(job, a->payload, b->payload);
}

static bool streams_alike(struct comparison *job, const struct stream_class *a, const struct stream_class *b)
{
    return a->id == b->id && !a->payload_time && !b->payload_time &&
           identities_equal(job, &a->identity, &b->identity) && clock_ids_equal(job, a->clock, b->clock) &&
           texts_equal(job, a->attributes, b->attributes) &&
           fields_alike(job, a->packet_context, b->packet_context) &&
           fields_alike(job, a->event_header, b->event_header) &&
           fields_alike(job, a->common_context, b->common_context);
}

/* The values may differ, but not the names or the types. */
static bool entries_alike(struct comparison *job, const struct env_entry *a, const struct env_entry *b)
{
    return texts_equal(job, a->name, b->name) && !a->text == !b->text && !b->number.high_count;
}

bool models_are_alike(const struct model *a, const struct model *b)
{
    struct comparison comparison = { STEPS_PER_BYTE * (uint64_t)b->source.size }, *job = &comparison;
    bool is_alike = !a->seal && !b->seal && texts_equal(job, a->dialect, b->dialect) &&
                    a->major_version == b->major_version && a->sizes_in_bytes == b->sizes_in_bytes &&
                    a->discarded_before == b->discarded_before &&
                    a->streams_by_file_name == b->streams_by_file_name && a->env_count == b->env_count &&
                    a->clock_count == b->clock_count && a->stream_count == b->stream_count &&
                    a->event_count == b->event_count && fields_alike(job, a->packet_header, b->packet_header);
    for (size_t i = 0; is_alike && i < a->env_count; i++)
        is_alike = entries_alike(job, &a->env[i], &b->env[i]);
    for (size_t i = 0; is_alike && i < a->clock_count; i++)
        is_alike = clock_ids_equal(job, a->clocks[i], b->clocks[i]);
    for (size_t i = 0; is_alike && i < a->stream_count; i++)
        is_alike = streams_alike(job, a->streams[i], b->streams[i]);
    for (size_t i = 0; is_alike && i < a->event_count; i++)
        is_alike = events_alike(job, a->events[i], b->events[i]);
    return is_alike;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, (const unsigned char *)text, strlen(text)) : hash;
}

uint64_t model_hash_classes(const struct model *model)
{
    uint64_t hash = hash_text(model->stream_count, model->dialect);
    for (size_t i = 0; i < model->env_count; i++)
        hash = hash_text(hash, model->env[i].name);
    for (size_t i = 0; i < model->event_count; i++) {
        const struct event_class *cls = model->events[i];
        const uint64_t numbers[] = { cls->id, cls->field_end, cls->payload ? cls->payload->fixed_bits : 0 };
        hash =
            hash_bytes(hash_text(hash, cls->identity.name), (const unsigned char *)numbers, sizeof numbers);
    }
    return hash;
}
