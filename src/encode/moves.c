#include "encode/moves.h"

#include "decode/viewer.h"

enum { LARGEST_ALIGNMENT = 64, MOST_UNROLLED = 8, SHORT_COPY_BYTES = READ_SLACK };

/* It aligns, and then writes a number of `bits` bits; or the field `from`, through the transcoder; or
 * nothing. */
struct move {
    struct place place;
    uint32_t align_mask, bits;
    bool is_whole_bytes; /* A little-endian number of whole bytes, aligned on one. */
    bool copies_bytes;   /* `from` is whole bytes that stay as they are. */
    bool reads_big_endian, writes_big_endian, reverses;
    const struct field_class *from;
    const struct scope_translation *scope;
};

struct compilation {
    struct moves *moves;
    struct arena *arena;
    const struct plan *plan;
    const struct scope_translation *scope;
    uint32_t alignment; /* Asked for since the last move. */
    runnel_error *err;
};

static bool add_move(struct compilation *job, struct move move)
{
    struct move *slot =
        job->alignment <= LARGEST_ALIGNMENT
            ? ARENA_APPEND(job->arena, struct move, job->moves->items, job->moves->count, job->err)
            : NULL;
    if (!slot)
        return false;
    move.align_mask = job->alignment - 1;
    job->moves->most_bits += move.align_mask + move.bits;
    job->alignment = 1;
    *slot = move;
    return true;
}

static bool add_number(struct compilation *job, const struct field_class *from, const struct field_class *to,
                       struct place place)
{
    job->alignment = MAX(job->alignment, to->alignment);
    return add_move(job, (struct move){ .place = place,
                                        .bits = from->bits,
                                        .is_whole_bytes = job->alignment == 8 && from->bits % 8 == 0 &&
                                                          !from->big_endian && !to->big_endian,
                                        .reads_big_endian = from->big_endian,
                                        .writes_big_endian = to->big_endian,
                                        .reverses = from->reverse_bits != to->reverse_bits });
}

static bool is_short_run_of_numbers(const struct compilation *job, const struct field_class *from)
{
    if (from->kind != FIELD_ARRAY || from->length_kind != LENGTH_STATIC || from->length > MOST_UNROLLED)
        return false;
    const struct field_class *element = placement_of(job->scope, field_element(from))->to;
    return element && is_same_number(field_element(from), element);
}

static bool add_field(struct compilation *job, const struct field_class *from)
{
    const struct field_class *to = placement_of(job->scope, from)->to;
    if (!to)
        return true;
    if (from->kind == FIELD_STRUCT) {
        job->alignment = MAX(job->alignment, to->alignment);
        for (size_t i = 0; i < from->member_count; i++)
            if (!add_field(job, from->members[i].cls))
                return false;
        return true;
    }
    const struct locator locator = locator_for(job->plan, from);
    if (locator.reach == REACH_DECODER)
        return false;
    if (is_same_number(from, to))
        return add_number(job, from, to, locator.place);
    const struct placement *placement = placement_of(job->scope, from);
    if ((from->kind == FIELD_STRING || from->kind == FIELD_BLOB) && placement->copy_alignment &&
        !placement->key) {
        job->alignment = MAX(job->alignment, to->alignment);
        return add_move(job, (struct move){ .place = locator.place, .from = from, .copies_bytes = true });
    }
    if (!is_short_run_of_numbers(job, from))
        return add_move(job, (struct move){ .place = locator.place, .from = from, .scope = job->scope });
    const struct field_class *element = field_element(from);
    job->alignment = MAX(job->alignment, to->alignment);
    for (uint32_t i = 0; i < from->length; i++) {
        const struct place place = { locator.place.mark,
                                     locator.place.offset + i * (uint32_t)field_stride(element) };
        if (!add_number(job, element, field_element(to), place))
            return false;
    }
    return true;
}

bool moves_compile(struct moves *moves, struct arena *arena, const struct event_translation *cls,
                   const struct plan *plan, runnel_error *err)
{
    const struct scope_translation *scopes[] = { &cls->stream->common, &cls->specific, &cls->payload };
    struct compilation job = { moves, arena, plan, NULL, 1, err };
    *moves = (struct moves){ .is_compiled = true, .is_usable = !plan->is_general && !cls->stream->carried };
    for (size_t i = 0; i < COUNT_OF(scopes) && moves->is_usable; i++) {
        job.scope = scopes[i];
        moves->is_usable = !scopes[i]->from || add_field(&job, scopes[i]->from);
    }
    if (moves->is_usable && job.alignment > 1)
        moves->is_usable = add_move(&job, (struct move){ .bits = 0 });
    return !failed(err);
}

static NEVER_INLINE bool move_field(const struct move *move, const uint8_t *base, const struct mark *marks,
                                    const struct transcoder *like)
{
    const struct mark *mark = &marks[move->place.mark];
    const struct value value = move->from->fixed_bits == FIELD_SIZE_VARIES
                                   ? value_from_mark(move->from, base, mark)
                                   : value_at(move->from, base, mark->end + move->place.offset);
    struct transcoder job = *like;
    job.scope = move->scope;
    return transcode(&job, &value);
}

static ALWAYS_INLINE bool move_bytes(const struct move *move, const uint8_t *base, const struct mark *marks,
                                     const struct transcoder *job)
{
    const struct mark *mark = &marks[move->place.mark];
    bool varies = move->from->fixed_bits == FIELD_SIZE_VARIES;
    uint64_t start = varies ? mark->start : mark->end + move->place.offset;
    uint64_t bits = varies ? mark->end - start : move->from->fixed_bits;
    if (!bits_reserve(job->out, bits + SHORT_COPY_BYTES * 8, job->err))
        return false;
    uint8_t *to = job->out->packet + (job->out->position >> 3);
    /* A copy of a constant size takes no branch on the length. */
    if (LIKELY(bits <= SHORT_COPY_BYTES * 8))
        memcpy(to, base + (start >> 3), SHORT_COPY_BYTES);
    else
        memcpy(to, base + (start >> 3), (size_t)(bits >> 3));
    to[bits >> 3] = 0;
    job->out->position += bits;
    return true;
}

/* It shares no byte, so it need not wait for the store before it. */
static ALWAYS_INLINE void put_whole_bytes(struct bit_writer *out, const struct move *move, uint64_t value)
{
    uint64_t start = (out->position + 7) >> 3;
    store_le64(out->packet + start, value);
    out->packet[start + sizeof value] = 0;
    out->position = start * 8 + move->bits;
}

bool moves_run(const struct moves *moves, const uint8_t *base, const struct mark *marks,
               const struct transcoder *job)
{
    struct bit_writer *out = job->out;
    if (!bits_reserve(out, moves->most_bits, job->err))
        return false;
    /* Stores through a byte pointer would make the compiler load `out`'s members again for each number. */
    struct bit_writer own = { .packet = out->packet, .position = out->position };
    for (const struct move *move = moves->items, *end = move + moves->count; move < end; move++) {
        if (move->is_whole_bytes) {
            uint64_t value =
                bits_read(base, marks[move->place.mark].end + move->place.offset, move->bits, false);
            put_whole_bytes(&own, move, move->reverses ? bits_reverse(value, move->bits) : value);
            continue;
        }
        bits_skip_short(&own, (0 - own.position) & move->align_mask);
        if (LIKELY(move->bits)) {
            uint64_t value = bits_read(base, marks[move->place.mark].end + move->place.offset, move->bits,
                                       move->reads_big_endian);
            bits_put(&own, move->reverses ? bits_reverse(value, move->bits) : value, move->bits,
                     move->writes_big_endian);
        } else if (move->from) {
            out->position = own.position;
            if (!(move->copies_bytes ? move_bytes(move, base, marks, job)
                                     : move_field(move, base, marks, job)) ||
                !bits_reserve(out, moves->most_bits, job->err))
                return false;
            own.packet = out->packet;
            own.position = out->position;
        }
    }
    out->position = own.position;
    return true;
}
