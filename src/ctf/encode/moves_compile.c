/* Working out an event class's moves. Neighbours that keep their bits fuse into one. */
#include "ctf/encode/moves.h"

#include "ctf/decode/field_access.h"

/* A move clears the word after it, which covers the padding for alignments up to the largest. */
enum { LARGEST_ALIGNMENT = 64, MOST_UNROLLED = 8, MOST_STRETCH_BITS = 1 << 30 };

struct compilation {
    struct moves *moves;
    struct arena *arena;
    const struct plan *plan;
    const struct scope_translation *scope;
    uint32_t alignment; /* The largest alignment that was required since the last move. */
    runnel_error *err;
};

/* The stretch for the next field, which starts at its `bits`. A `mark` of PLACE_NONE suits any. NULL if
 * moves cannot write the class. */
static struct stretch *stretch_for(struct compilation *job, uint32_t mark)
{
    struct moves *moves = job->moves;
    const uint32_t alignment = job->alignment;
    job->alignment = 1;
    if (alignment > LARGEST_ALIGNMENT)
        return NULL;
    struct stretch *stretch = moves->stretch_count ? &moves->stretches[moves->stretch_count - 1] : NULL;
    if (stretch && !stretch->last && alignment - 1 <= stretch->align_mask &&
        (mark == PLACE_NONE || mark == stretch->mark) && stretch->bits < MOST_STRETCH_BITS) {
        stretch->bits = (uint32_t)align_up(stretch->bits, alignment);
        return stretch;
    }
    stretch = ARENA_APPEND(job->arena, struct stretch, moves->stretches, moves->stretch_count, job->err);
    if (stretch)
        *stretch = (struct stretch){ .align_mask = alignment - 1, .mark = mark == PLACE_NONE ? 0 : mark };
    return stretch;
}

static bool can_fuse(const struct move *first, const struct move *second)
{
    uint32_t most = first->kind == MOVE_BYTES  ? MOST_MOVED_BYTES
                    : first->kind == MOVE_BITS ? MOST_MOVED_BITS
                                               : 0;
    return first->kind == second->kind && !first->reverses && !second->reverses &&
           first->from + first->size == second->from && first->to + first->size == second->to &&
           first->size + second->size <= most;
}

/* `move` has its kind, its orders, and its size in bits. */
static bool add_move(struct compilation *job, struct place place, struct move move)
{
    struct stretch *stretch = stretch_for(job, place.mark);
    if (!stretch)
        return false;
    move.from = place.offset;
    move.to = stretch->bits;
    stretch->bits += move.size;
    if (move_counts_bytes(&move)) {
        /* The mark may end inside a byte, from whose start this counts. */
        move.from = move.from / 8 + (move.from % 8 != 0);
        move.to /= 8;
        move.size /= 8;
    }
    struct move *slot = stretch->move_count ? &stretch->moves[stretch->move_count - 1] : NULL;
    if (slot && can_fuse(slot, &move)) {
        slot->size += move.size;
        return true;
    }
    slot = ARENA_APPEND(job->arena, struct move, stretch->moves, stretch->move_count, job->err);
    if (slot)
        *slot = move;
    return slot != NULL;
}

static bool add_last(struct compilation *job, const struct field_class *from, struct place place,
                     const struct scope_translation *scope)
{
    struct stretch *stretch = stretch_for(job, PLACE_NONE);
    if (!stretch)
        return false;
    stretch->last = from;
    stretch->last_place = place;
    stretch->last_scope = scope;
    return true;
}

static bool add_number(struct compilation *job, const struct field_class *from, const struct field_class *to,
                       struct place place)
{
    struct move move = { .kind = MOVE_NUMBER,
                         .size = from->bits,
                         .reads_big_endian = from->big_endian,
                         .writes_big_endian = to->big_endian,
                         .reverses = from->reverse_bits != to->reverse_bits };
    if (from->alignment >= 8 && to->alignment >= 8 && !from->unit_bits && from->bits % 8 == 0 &&
        from->big_endian == to->big_endian)
        move.kind = move.reverses ? MOVE_REVERSED_BYTES : MOVE_BYTES;
    else if (from->bits <= MOST_MOVED_BITS && !from->big_endian && !to->big_endian)
        move.kind = MOVE_BITS;
    job->alignment = MAX(job->alignment, to->alignment);
    return add_move(job, place, move);
}

/* Whether a string, a BLOB or an array is whole bytes that can be copied, wherever it is written. */
static bool keeps_its_bytes(const struct field_class *from, const struct placement *placement)
{
    if (!placement->copy_alignment || placement->key || placement->presence ||
        MIN(from->alignment, placement->to->alignment) < placement->copy_alignment)
        return false;
    return from->kind == FIELD_STRING || from->kind == FIELD_BLOB ||
           (from->kind == FIELD_ARRAY && field_element(from)->fixed_bits % 8 == 0);
}

static bool add_bytes(struct compilation *job, const struct field_class *from, struct place place)
{
    if (from->fixed_bits == FIELD_SIZE_VARIES)
        return add_last(job, from, place, NULL);
    if (from->fixed_bits > (uint64_t)MOST_UNROLLED * MOST_MOVED_BYTES * 8)
        return add_last(job, from, place, job->scope);
    for (uint32_t left = (uint32_t)from->fixed_bits, bits; left; left -= bits, place.offset += bits) {
        bits = MIN(left, MOST_MOVED_BYTES * 8);
        if (!add_move(job, place, (struct move){ .kind = MOVE_BYTES, .size = bits }))
            return false;
    }
    return true;
}

static bool is_short_run_of_numbers(const struct compilation *job, const struct field_class *from)
{
    if (from->kind != FIELD_ARRAY || from->length_kind != LENGTH_STATIC || from->length > MOST_UNROLLED)
        return false;
    const struct field_class *element = placement_of(job->scope, field_element(from))->to;
    return element && is_same_number(field_element(from), element);
}

static bool add_elements(struct compilation *job, const struct field_class *from,
                         const struct field_class *to, struct place place)
{
    const struct field_class *element = field_element(from);
    for (uint32_t i = 0; i < from->length; i++, place.offset += (uint32_t)field_stride(element))
        if (!add_number(job, element, field_element(to), place))
            return false;
    return true;
}

static bool add_field(struct compilation *job, const struct field_class *from)
{
    const struct placement *placement = placement_of(job->scope, from);
    const struct field_class *to = placement->to;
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
    const bool is_copied = keeps_its_bytes(from, placement);
    if (!is_copied && !is_short_run_of_numbers(job, from))
        return add_last(job, from, locator.place, job->scope);
    job->alignment = MAX(job->alignment, to->alignment);
    return is_copied ? add_bytes(job, from, locator.place) : add_elements(job, from, to, locator.place);
}

static uint64_t most_bits_touched(const struct moves *moves, const struct stream_translation *stream)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < stream->form_count; i++)
        bits = MAX(bits, stream->forms[i].most_bits);
    for (size_t i = 0; i < moves->stretch_count; i++)
        bits += moves->stretches[i].align_mask + moves->stretches[i].bits;
    /* The last copy may write past its end. */
    return bits + READ_SLACK * UINT64_C(8);
}

bool moves_compile(struct moves *moves, struct arena *arena, const struct event_translation *cls,
                   const struct plan *plan, runnel_error *err)
{
    const struct scope_translation *scopes[] = { &cls->stream->common, &cls->specific, &cls->payload };
    struct compilation job = { moves, arena, plan, NULL, 1, err };
    *moves = (struct moves){
        .is_compiled = true,
        .id = cls->to->id,
        .form = find_header_form(cls->stream, cls->to->id, 0),
    };
    bool is_usable =
        moves->form && !plan->is_general && !cls->stream->carried && !cls->stream->members_before_user;
    for (size_t i = 0; i < COUNT_OF(scopes) && is_usable; i++) {
        job.scope = scopes[i];
        is_usable = !scopes[i]->from || add_field(&job, scopes[i]->from);
    }
    moves->is_usable = is_usable && (job.alignment == 1 || stretch_for(&job, PLACE_NONE));
    moves->most_bits = most_bits_touched(moves, cls->stream);
    return !failed(err);
}
