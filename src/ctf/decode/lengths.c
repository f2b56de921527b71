#include "ctf/decode/lengths_private.h"

enum {
    LEAST_EVENTS = 16,
    /* The work is for each byte, so it repays only events whose mean size is below these bytes. Segments
     * count larger ones faster. */
    LARGEST_RECORDED = 28,
    LARGEST_COUNTED = 16,
    EVENTS_PER_UNKNOWN = 8,
};

#ifdef __x86_64__
#include <immintrin.h>

typedef uint8_t block __attribute__((vector_size(LENGTHS_BLOCK), aligned(1), may_alias));

static const block indexes = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                               16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                               32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                               48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63 };

static FOR_BYTE_VECTORS ALWAYS_INLINE block least(block a, block b)
{
    return (block)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

static FOR_BYTE_VECTORS ALWAYS_INLINE block shuffle(block bytes, block index)
{
    return (block)_mm512_permutexvar_epi8((__m512i)index, (__m512i)bytes);
}

/* Picks from two blocks, by the low seven bits of each index. */
static FOR_BYTE_VECTORS ALWAYS_INLINE block pick(block first, block second, block index)
{
    return (block)_mm512_permutex2var_epi8((__m512i)first, (__m512i)index, (__m512i)second);
}

static FOR_BYTE_VECTORS ALWAYS_INLINE block look_up(const uint8_t table[LENGTHS_IDS], block ids)
{
    return pick(*(const block *)table, *(const block *)(table + LENGTHS_BLOCK), ids);
}

/* For each byte of a block, the index of the first zero from it on in that block, or 255. */
static FOR_BYTE_VECTORS ALWAYS_INLINE block find_zeros(const uint8_t *bytes)
{
    const block last = (block){ 0 } + (LENGTHS_BLOCK - 1);
    block zeros = indexes | (block)(*(const block *)bytes != 0);
#pragma GCC unroll 8
    for (unsigned step = 1; step < LENGTHS_BLOCK; step *= 2)
        zeros = least(zeros, shuffle(zeros, least(indexes + (uint8_t)step, last)));
    return zeros;
}

/* The first zero from each of `starts` on, in a block and the next. */
static FOR_BYTE_VECTORS ALWAYS_INLINE block zeros_from(block starts, block zeros, block next_zeros)
{
    next_zeros |= LENGTHS_BLOCK;
    return pick(least(zeros, shuffle(next_zeros, (block){ 0 })), next_zeros, starts);
}

/* Which of the ids that start in a block are below LENGTHS_IDS. */
static FOR_BYTE_VECTORS ALWAYS_INLINE __mmask64 are_small(block ids, const uint8_t *bytes, uint64_t mask)
{
    block high = ids & LENGTHS_IDS;
    while (mask >>= 8)
        high |= *(const block *)++bytes & (uint8_t)mask;
    return _mm512_testn_epi8_mask((__m512i)high, (__m512i)high);
}

/* `left` is how many bytes lie between the block's start and the limit. */
static FOR_BYTE_VECTORS ALWAYS_INLINE block lengths_of(__mmask64 is_known, block ends, block tails,
                                                       uint64_t left)
{
    const __m512i after = _mm512_adds_epu8((__m512i)ends, (__m512i)(tails - 1));
    is_known = _mm512_mask_test_epi8_mask(is_known, (__m512i)tails, (__m512i)tails);
    is_known = _mm512_mask_cmple_epu8_mask(is_known, after, _mm512_set1_epi8((char)MIN(left, UINT8_MAX - 1)));
    return (block)_mm512_maskz_sub_epi8(is_known, after, (__m512i)indexes);
}

/* A whole header fits between `lengths->stop` and the byte `limit`. */
static FOR_BYTE_VECTORS void fill(struct lengths *lengths, const struct stretch *stretch, uint64_t limit)
{
    const struct header_form *form = &stretch->stream_plan->header.forms[0];
    const uint8_t *const base = stretch->packet->base;
    const uint64_t start = lengths->start, stop = lengths->stop;
    const struct length_rules own = *stretch->stream_plan->length_rules;
    const uint8_t *const id_bytes = base + form->id.byte;
    const uint64_t id_mask = form->id.mask;
    const block header_ends = indexes + (uint8_t)form->simple_bytes;
    const block to_aligned = -(header_ends + (uint8_t)start);
    block zeros = find_zeros(base + start);
    uint64_t offset = start;
    for (; offset < stop; offset += LENGTHS_BLOCK) {
        /* A zero past the limit ends no event, so it does not matter where that is looked for. */
        const block next_zeros = find_zeros(base + MIN(offset + LENGTHS_BLOCK, limit));
        const block ids = *(const block *)(id_bytes + offset) & (uint8_t)id_mask;
        const block bodies = header_ends + (to_aligned & look_up(own.align_masks, ids));
        const block strings = look_up(own.strings, ids);
        const block ends =
            (block)_mm512_mask_mov_epi8((__m512i)bodies, _mm512_movepi8_mask((__m512i)strings),
                                        (__m512i)zeros_from(bodies + strings, zeros, next_zeros));
        *(block *)(lengths->ids + (offset - start)) = ids;
        *(block *)(lengths->lengths + (offset - start)) = lengths_of(
            are_small(ids, id_bytes + offset, id_mask), ends, look_up(own.tails, ids), limit - offset);
        zeros = next_zeros;
    }
    for (size_t i = 0; i < LENGTHS_AFTER_LAST; i += LENGTHS_BLOCK)
        *(block *)(lengths->lengths + (offset - start) + i) = (block){ 0 };
}
#else
/* No stream has rules here. */
static void fill(struct lengths *lengths, const struct stretch *stretch, uint64_t limit)
{
    (void)stretch, (void)limit;
    memset(lengths->lengths, 0, sizeof lengths->lengths);
}
#endif

bool lengths_find(const struct stretch *stretch, size_t room, struct lengths *lengths)
{
    struct stream_plan *stream = stretch->stream_plan;
    const uint64_t event_bytes = stretch_event_bytes(stretch);
    const uint64_t limit = MIN(stretch->end, stretch->packet->limit) / 8;
    /* Half a byte more for each event spares most walks a second call. */
    const uint64_t wanted = MIN(room, (size_t)LENGTHS_ROOM) * (event_bytes + 8) / 16;
    lengths->start = align_up(stretch->position, stream->header.align_mask + 1) / 8;
    lengths->stop = MIN(lengths->start + MIN(wanted, (uint64_t)LENGTHS_ROOM),
                        limit - MIN(limit, stream->header.forms[0].simple_bytes));
    if (event_bytes > (uint64_t)(stretch->is_recorded ? LARGEST_RECORDED : LARGEST_COUNTED) * 16 ||
        lengths->stop <= lengths->start + LEAST_EVENTS * event_bytes / 16 ||
        !backoff_allows(&stream->habits.lengths))
        return false;
    fill(lengths, stretch, limit);
    return true;
}

void lengths_learn(struct stream_habits *habits, const struct lengths *lengths, uint64_t end, size_t count,
                   size_t unknown)
{
    const uint64_t used = end - MIN(end, lengths->start);
    if (count >= LEAST_EVENTS)
        habits->event_bytes = (unsigned)MIN(used * 16 / count, (uint64_t)UINT16_MAX);
    if (count < MAX(unknown * EVENTS_PER_UNKNOWN, (size_t)LEAST_EVENTS) ||
        2 * used < lengths->stop - lengths->start)
        backoff_fail(&habits->lengths);
    else
        backoff_succeed(&habits->lengths);
}
