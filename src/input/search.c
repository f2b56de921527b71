#include "input/search.h"

enum {
    CANDIDATE_HEAD_BYTES = 4096,
    CREDIT_PER_BYTE = 8,
    HOP_COST = 512,
    FIRST_CREDIT = 64 << 20,
    TRIAL_STEP = 1024, /* Events. */
};

void searcher_init(struct searcher *searcher, struct window *window)
{
    uint64_t size = file_is_pipe(window->file) ? 0 : window->file->size;
    *searcher = (struct searcher){ .window = window, .credit = FIRST_CREDIT + 2 * size };
}

static void earn(struct searcher *searcher, uint64_t bytes)
{
    searcher->credit = add_saturating(searcher->credit, multiply_saturating(bytes, CREDIT_PER_BYTE));
}

static bool spend(struct searcher *searcher, uint64_t cost)
{
    searcher->credit -= MIN(cost, searcher->credit);
    return searcher->credit != 0;
}

void searcher_learn(struct searcher *searcher, const struct frame *frame)
{
    earn(searcher, MIN(frame->stop - frame->offset, (uint64_t)FIRST_CREDIT));
    searcher->has_packet = true;
    searcher->largest = MAX(searcher->largest, frame->facts.total_bytes);
    searcher->has_other_uuid = frame->facts.has_other_uuid;
    searcher->last_begin = packet_has_full_begin(&frame->facts) ? frame->facts.begin : 0;
    searcher->last_end = frame->facts.end_mask == UINT64_MAX ? frame->facts.end : searcher->last_begin;
}

bool search_is_boundary(struct searcher *searcher, uint64_t offset, runnel_error *err)
{
    struct window *window = searcher->window;
    const struct magic *magic = &window->file->folder->magic;
    if (offset >= window->file_end)
        return offset == window->file_end;
    if (!magic->is_present || !window_can_peek(window, offset + magic->offset + MAGIC_BYTES))
        return false;
    if (searcher->is_skimming && !window_cover(window, offset, magic->offset + MAGIC_BYTES, err))
        return false;
    uint8_t bytes[MAGIC_BYTES];
    size_t size = sizeof bytes;
    if (!window_peek(window, offset + magic->offset, bytes, &size, err))
        return false;
    return offset == window->file_end || (size == sizeof bytes && memcmp(bytes, magic->bytes, size) == 0);
}

static enum trial walk_to_end(struct searcher *searcher, struct packet_cursor *cursor, runnel_error *err)
{
    for (;;) {
        size_t count;
        uint64_t before = packet_cursor_offset(cursor);
        enum packet_cursor_result result = packet_cursor_walk(cursor, NULL, TRIAL_STEP, &count, err);
        if (!spend(searcher, HOP_COST + packet_cursor_offset(cursor) - before))
            return TRIAL_BAD;
        if (result == CURSOR_ENDED || result == CURSOR_CUT)
            return result == CURSOR_ENDED ? TRIAL_CLEAN : TRIAL_CUT;
        if (result == CURSOR_BAD_EVENT || result == CURSOR_FAILED)
            return TRIAL_BAD;
    }
}

enum trial search_try(struct searcher *searcher, const struct frame *frame, runnel_error *err)
{
    struct window *window = searcher->window;
    if (packet_is_protected(&frame->facts.protection))
        return TRIAL_BAD;
    /* In a pipe, the trial must stop while the pipe can still go back to the packet's start. */
    struct frame within = *frame;
    within.stop = MIN(frame->stop, window_horizon(window));
    struct packet_cursor cursor = { .window = window };
    enum trial trial = TRIAL_BAD;
    if (packet_cursor_enter(&cursor, &within, err)) {
        cursor.walk.clock = frame->facts.begin;
        trial = walk_to_end(searcher, &cursor, err);
    }
    packet_cursor_leave(&cursor);
    return trial;
}

static bool read_candidate(struct searcher *searcher, uint64_t offset, struct frame *frame, runnel_error *err)
{
    bool is_good = false;
    if (!frame_read(searcher->window, offset, CANDIDATE_HEAD_BYTES, frame, &is_good, err) || !is_good)
        return false;
    const struct packet_facts *facts = &frame->facts;
    bool ends_before_begin = facts->end_mask == UINT64_MAX && facts->end && facts->end < facts->begin;
    bool changes_uuid = facts->has_other_uuid && searcher->has_packet && !searcher->has_other_uuid;
    /* A clock may step back within a real packet. It is then accepted only if a valid packet follows it. */
    return !facts->is_foreign && !changes_uuid &&
           (!ends_before_begin || search_is_boundary(searcher, frame->stop, err));
}

static bool chains_to(struct searcher *searcher, const struct frame *first, uint64_t end, runnel_error *err)
{
    struct frame frame = *first;
    while (frame.stop < end)
        if (!spend(searcher, HOP_COST) || !read_candidate(searcher, frame.stop, &frame, err))
            return false;
    return frame.stop == end;
}

static bool is_older(const struct searcher *searcher, const struct frame *frame)
{
    return packet_has_full_begin(&frame->facts) && frame->facts.begin < searcher->last_begin;
}

/* Whether a candidate inside another packet is real. If more damage follows it, it is still accepted if it is
 * newer than the last packet. */
static bool proves_swallowed(struct searcher *searcher, const struct search_range *range,
                             const struct frame *frame, runnel_error *err)
{
    if (chains_to(searcher, frame, range->to, err))
        return true;
    if (!packet_has_full_begin(&frame->facts) || frame->facts.begin <= searcher->last_begin)
        return false;
    return search_is_boundary(searcher, frame->stop, err) ||
           (range->is_in_last && frame->facts.begin >= searcher->last_end && frame->stop <= range->to &&
            search_try(searcher, frame, err) == TRIAL_CLEAN);
}

static bool proves_itself(struct searcher *searcher, const struct search_range *range,
                          const struct frame *frame, runnel_error *err)
{
    if (range->chains_to_end)
        return proves_swallowed(searcher, range, frame, err);
    if (frame->stop <= range->decoded_to)
        return false;
    bool may_be_payload = frame->offset < range->extent && frame->facts.total_bytes < searcher->largest;
    struct frame next;
    /* Where a tracer restarted or a ring wrapped, the packet after this one is old too. */
    if (may_be_payload && is_older(searcher, frame))
        return search_is_boundary(searcher, frame->stop, err) &&
               read_candidate(searcher, frame->stop, &next, err) && is_older(searcher, &next) &&
               next.facts.begin > frame->facts.begin;
    if (search_is_boundary(searcher, frame->stop, err))
        return true;
    bool is_among_events = frame->offset < range->decoded_to;
    if (packet_is_protected(&frame->facts.protection))
        return !is_among_events;
    enum trial trial = search_try(searcher, frame, err);
    return trial == TRIAL_CLEAN ||
           (trial == TRIAL_CUT && !is_among_events && (!may_be_payload || frame->stop > range->extent));
}

/* Moves `*offset` to the next place where a packet could start. With no magic number, that is any. */
static bool next_candidate(struct searcher *searcher, uint64_t *offset, uint64_t to, bool moves_pin,
                           runnel_error *err)
{
    struct window *window = searcher->window;
    const struct magic *magic = &window->file->folder->magic;
    size_t needed = magic->offset + MAGIC_BYTES;
    while (*offset < to) {
        if (moves_pin)
            window->pin = *offset;
        if (*offset >= window_horizon(window) || !window_cover(window, *offset, needed, err) ||
            window_left(window, *offset) < needed)
            return false;
        if (!magic->is_present)
            return true;
        size_t places = (size_t)MIN((uint64_t)(window_left(window, *offset) - needed + 1), to - *offset);
        const uint8_t *first = window_at(window, *offset) + magic->offset;
        const uint8_t *match = memmem(first, places + MAGIC_BYTES - 1, magic->bytes, MAGIC_BYTES);
        size_t passed = match ? (size_t)(match - first) : places;
        earn(searcher, passed + 1);
        *offset += passed;
        if (match)
            return searcher->saw_magic = true;
    }
    return false;
}

bool search_packet(struct searcher *searcher, const struct search_range *range, struct frame *found,
                   runnel_error *err)
{
    bool is_open_ended = range->to == UINT64_MAX;
    uint64_t offset = MAX(range->from, window_earliest(searcher->window));
    for (; next_candidate(searcher, &offset, range->to, is_open_ended, err); offset++) {
        if (is_open_ended)
            searcher->window->pin = offset;
        if (read_candidate(searcher, offset, found, err) && proves_itself(searcher, range, found, err))
            return true;
        if (failed(err))
            return false;
    }
    return false;
}

bool search_is_filler(struct window *window, uint64_t offset, runnel_error *err)
{
    if (!window_cover(window, offset, 1, err) || !window_left(window, offset))
        return false;
    const uint8_t filler = *window_at(window, offset);
    if (filler != 0 && filler != UINT8_MAX)
        return false;
    for (size_t size; window_cover(window, offset, 1, err); offset += size) {
        const uint8_t *bytes = window_at(window, offset);
        size = window_left(window, offset);
        if (!size || bytes[0] != filler || memcmp(bytes, bytes + 1, size - 1) != 0)
            return !size;
    }
    return false;
}

uint64_t search_file_end(struct window *window, runnel_error *err)
{
    window->pin = UINT64_MAX;
    while (window->file_end == SIZE_UNKNOWN)
        if (!window_cover(window, window->start + window->size, 1, err))
            return window->start + window->size;
    return window->file_end;
}
