/* Going through a model's scopes, and what every step needs. */
#include "ctf/metadata/lower/steps.h"

#include "base/unique_name.h"

#include <inttypes.h>

enum { MOST_STEPS = 1 << 27 };

static void print_owner(struct buffer *out, const struct lowering *l, enum scope scope)
{
    buffer_printf(out, " in the %s", scope_name(scope));
    if (scope >= SCOPE_SPECIFIC_CONTEXT && l->event && l->event->identity.name)
        buffer_printf(out, " of \"%.50s\"", l->event->identity.name);
    else if (scope >= SCOPE_SPECIFIC_CONTEXT && l->event)
        buffer_printf(out, " of event class %" PRIu64, l->event->id);
    else if (scope != SCOPE_PACKET_HEADER && l->stream && l->model->stream_count > 1)
        buffer_printf(out, " of stream class %" PRIu64, l->stream->id);
}

void report_refusal(struct lowering *l, const struct field_class *cls, const char *format, ...)
{
    struct buffer path = { 0 };
    struct buffer rest = { 0 };
    field_print_path(&path, cls);
    print_owner(&rest, l, cls->scope);
    buffer_add_text(&rest, ": ");
    va_list args;
    va_start(args, format);
    buffer_vprintf(&rest, format, args);
    va_end(args);
    const char *name = buffer_text(&path);
    const char *reason = buffer_text(&rest);
    if (buffer_check(&path, l->err) && buffer_check(&rest, l->err))
        error_set(l->err, RUNNEL_UNSUPPORTED,
                  "%s cannot describe the field \"%.70s\"%.210s; \"runnel convert\" rewrites the data too",
                  l->language->name, name, reason);
    const struct model *declaring = l->model->original ? l->model->original : l->model;
    if (declaring->source.size)
        error_locate_in_text(l->err, &declaring->source, cls->source_offset);
    buffer_free(&path);
    buffer_free(&rest);
}

bool lowering_spend(struct lowering *l, uint64_t steps)
{
    l->steps = add_saturating(l->steps, steps);
    return l->steps <= MOST_STEPS ||
           fail(l->err, RUNNEL_LIMIT, "translating this metadata takes more than the limit of %d steps",
                MOST_STEPS);
}

const char *claim_name(struct lowering *l, struct map *taken, const char *wanted)
{
    return unique_name(taken, &l->arena, wanted, l->err);
}

struct piece *piece_new(struct lowering *l, struct piece *parent, enum field_kind kind)
{
    struct piece *piece = ARENA_NEW(&l->arena, struct piece, 1, l->err);
    if (!piece)
        return NULL;
    piece->parent = parent;
    piece->cls = (struct field_class){ .kind = kind, .alignment = 1, .base = 10 };
    if (parent)
        piece->cls.scope = parent->cls.scope;
    return piece;
}

struct piece *piece_new_unsigned(struct lowering *l, struct piece *parent, uint32_t bits, uint32_t alignment)
{
    struct piece *piece = piece_new(l, parent, FIELD_INTEGER);
    if (!piece)
        return NULL;
    piece->cls.bits = bits;
    piece->cls.alignment = alignment;
    return piece;
}

void piece_append(struct piece *piece)
{
    struct piece *parent = piece->parent;
    *(parent->last ? &parent->last->next : &parent->first) = piece;
    parent->last = piece;
}

struct piece *piece_of(const struct lowering *l, const struct field_class *cls)
{
    return cls ? map_get(&l->pieces, (const void *)&cls, sizeof(void *)) : NULL;
}

uint32_t piece_natural_alignment(const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    if (field_is_bytes(cls))
        return 8;
    uint32_t alignment = 1;
    if (!field_is_choice(cls))
        FOR_EACH_PIECE (child, piece)
            alignment = MAX(alignment, child->cls.alignment);
    return alignment;
}

/* Packets that name no class belong to class 0. */
uint64_t written_stream_id(const struct stream_class *stream)
{
    const struct model *model = stream->model;
    return model->stream_count > 1 || field_with_role(model->packet_header, ROLE_STREAM_CLASS_ID) ? stream->id
                                                                                                  : 0;
}

static bool lower_scope(struct lowering *l, struct field_class *root)
{
    if (!root)
        return true;
    struct piece *piece = lower_member(l, NULL, &(struct member){ .cls = root });
    return piece && check_field_names(l, piece) &&
           (!l->language->finish_scope || l->language->finish_scope(l, piece));
}

static bool lower_stream(struct lowering *l, const struct stream_class *stream)
{
    l->stream = stream;
    l->event = NULL;
    return lower_scope(l, stream->packet_context) && lower_scope(l, stream->event_header) &&
           lower_scope(l, stream->common_context);
}

static bool lower_event(struct lowering *l, const struct event_class *event)
{
    l->stream = event->stream;
    l->event = event;
    return lower_scope(l, event->specific_context) && lower_scope(l, event->payload);
}

bool lower_model(struct lowering *l)
{
    const struct model *model = l->model;
    if (!check_model_names(l) || !lower_scope(l, model->packet_header))
        return false;
    for (size_t i = 0; i < model->stream_count; i++)
        if (!lower_stream(l, model->streams[i]))
            return false;
    for (size_t i = 0; i < model->event_count; i++)
        if (!lower_event(l, model->events[i]))
            return false;
    return true;
}

bool lower_one_event(struct lowering *l, const struct event_class *event)
{
    if (!lower_scope(l, l->model->packet_header) || !lower_stream(l, event->stream))
        return false;
    l->stream_is_written = true;
    return lower_event(l, event);
}
