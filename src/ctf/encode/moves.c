/* Running moves. Stores through a byte pointer would make the compiler load the bit writer's members again
 * for each number, so the loops work on a local copy, `own`, of its packet and position. */
#include "ctf/encode/moves.h"

#include "ctf/decode/field_access.h"
#include "ctf/decode/steps.h"

static NEVER_INLINE bool transcode_last(const struct stretch *stretch, const uint8_t *base,
                                        const struct mark *marks, const struct transcoder *like)
{
    const struct mark *mark = &marks[stretch->last_place.mark];
    const struct value value = stretch->last->fixed_bits == FIELD_SIZE_VARIES
                                   ? value_from_mark(stretch->last, base, mark)
                                   : value_at(stretch->last, base, mark->end + stretch->last_place.offset);
    struct transcoder job = *like;
    job.scope = stretch->last_scope;
    return transcode(&job, &value);
}

static ALWAYS_INLINE bool reserve(struct bit_writer *own, uint64_t bits, const struct transcoder *job)
{
    if (LIKELY(bits < job->out->room - own->position))
        return true;
    job->out->position = own->position;
    bool ok = bits_grow(job->out, bits, job->err);
    own->packet = job->out->packet;
    return ok;
}

/* Writes the field that ends a stretch, and leaves room for `spare_bits` more. */
static ALWAYS_INLINE bool write_last(struct bit_writer *own, const struct stretch *stretch,
                                     uint64_t spare_bits, const uint8_t *base, const struct mark *marks,
                                     const struct transcoder *job)
{
    if (stretch->last_scope) {
        job->out->position = own->position;
        bool ok = transcode_last(stretch, base, marks, job);
        own->packet = job->out->packet;
        own->position = job->out->position;
        return ok && reserve(own, spare_bits, job);
    }
    const struct mark *mark = &marks[stretch->last_place.mark];
    const uint64_t bits = mark->end - mark->start;
    if (!reserve(own, bits + spare_bits, job))
        return false;
    uint8_t *to = own->packet + (own->position >> 3);
    const uint8_t *from = base + (mark->start >> 3);
    if (LIKELY(bits <= READ_SLACK * UINT64_C(8)))
        memcpy(to, from, READ_SLACK);
    else
        memcpy(to, from, (size_t)(bits >> 3));
    to[bits >> 3] = 0;
    own->position += bits;
    return true;
}

static NEVER_INLINE void move_number(const struct move *move, const uint8_t *base, uint64_t from,
                                     uint8_t *packet, uint64_t to)
{
    struct bit_writer own = { .packet = packet, .position = to };
    uint64_t value = bits_read(base, from, move->size, move->reads_big_endian);
    bits_put(&own, move->reverses ? bits_reverse(value, move->size) : value, move->size,
             move->writes_big_endian);
    bits_skip_short(&own, 0);
}

/* Each move leaves zeros after it, as far as any padding reaches. `source` is where the mark ends. */
static ALWAYS_INLINE void run_moves(const struct stretch *stretch, const uint8_t *base, uint64_t source,
                                    const struct bit_writer *own)
{
    const uint8_t *from_bytes = base + (source >> 3);
    uint8_t *to_bytes = own->packet + (own->position >> 3);
    const struct move *move = stretch->moves;
    for (size_t left = stretch->move_count; left; left--, move++) {
        const uint32_t size = move->size;
        if (move->kind == MOVE_REVERSED_BYTES) {
            uint8_t *at = to_bytes + move->to;
            store_le64(at, bits_reverse(load_le64(from_bytes + move->from), size * 8));
            store_le64(at + 8, 0);
        } else if (move->kind == MOVE_BYTES) {
            uint8_t *at = to_bytes + move->to;
            memcpy(at, from_bytes + move->from, MOST_MOVED_BYTES);
            store_le64(at + size, 0);
        } else if (LIKELY(move->kind == MOVE_BITS)) {
            const uint64_t from = source + move->from, to = own->position + move->to;
            uint8_t *at = own->packet + (to >> 3);
            uint64_t value = load_from_bit(base, from);
            value = move->reverses ? bits_reverse(value, size) : value & low_mask(size);
            store_le64(at, at[0] | value << (to & 7));
            store_le64(at + 8, 0);
        } else {
            move_number(move, base, source + move->from, own->packet, own->position + move->to);
        }
    }
}

/* There must be room for the class's `most_bits`. */
static ALWAYS_INLINE bool run_stretches(struct bit_writer *own, const struct moves *moves,
                                        const uint8_t *base, const struct mark *marks,
                                        const struct transcoder *job)
{
    const struct stretch *stretch = moves->stretches;
    for (size_t left = moves->stretch_count; left; left--, stretch++) {
        bits_skip_short(own, (0 - own->position) & stretch->align_mask);
        run_moves(stretch, base, marks[stretch->mark].end, own);
        own->position += stretch->bits;
        if (stretch->last && !write_last(own, stretch, moves->most_bits, base, marks, job))
            return false;
    }
    return true;
}

bool moves_run(const struct moves *moves, const uint8_t *base, const struct mark *marks,
               const struct transcoder *job)
{
    struct bit_writer own = { .packet = job->out->packet, .position = job->out->position };
    bool ok = reserve(&own, moves->most_bits, job) && run_stretches(&own, moves, base, marks, job);
    job->out->position = own.position;
    return ok;
}

size_t moves_write_events(const struct array *table, const runnel_event *events, size_t count,
                          struct packer *packer, uint64_t stop_bits, const struct transcoder *job)
{
    const uint8_t *base = events->packet->base;
    const uint64_t limit = events->packet->limit;
    struct bit_writer own = { .packet = packer->out.packet, .position = packer->out.position };
    struct mark marks[PLAN_MOST_MARKS];
    const runnel_event *event = events;
    for (; event < events + count && own.position < stop_bits; event++) {
        const struct plan *plan = event->plan;
        const size_t index = plan->cls->index;
        if (UNLIKELY(index >= table->capacity))
            break;
        const struct moves *moves = (const struct moves *)table->items + index;
        if (UNLIKELY(!moves->is_usable))
            break;
        const uint64_t wait = event->cycles - packer->clock;
        const struct header_recipe *form = LIKELY(wait <= moves->form->longest_wait)
                                               ? moves->form
                                               : find_header_form(packer->stream, moves->id, wait);
        marks[0].end = event->body;
        if (UNLIKELY(!form) || !reserve(&own, moves->most_bits, job) ||
            (plan->block.step_count && plan_run(plan, base, event->body, limit, marks) > limit))
            break;
        header_put(&own, form, moves->id, event->cycles);
        packer->clock = event->cycles;
        if (!run_stretches(&own, moves, base, marks, job))
            break;
    }
    packer->out.position = own.position;
    return (size_t)(event - events);
}
