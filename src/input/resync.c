#include "input/resync.h"

enum {
    RUN_EVENTS = 16,
    LEAST_FINAL_EVENTS = 3, /* Enough, if they reach the end of the file. */
    /* Decoding from a wrong offset often meets a real event's start after this many false events. */
    DOUBTFUL_EVENTS = 2,
    TEXT_BYTES = 8,
    RUN_BYTES = 1 << 16, /* Bounds the work for each offset. */
};

struct event_chain {
    uint64_t cycles[RUN_EVENTS];
    size_t count;
    bool reaches_end;
};

static uint64_t widest_stamp(const struct field_class *cls)
{
    if (!cls || !(cls->roles_within & ROLE_TIMESTAMP))
        return 0;
    if (cls->roles & ROLE_TIMESTAMP)
        return field_has_fixed_bits(cls) && cls->bits < 64 ? low_mask(cls->bits) : UINT64_MAX;
    uint64_t best = 0;
    for (size_t i = 0; i < cls->member_count; i++) {
        uint64_t mask = widest_stamp(cls->members[i].cls);
        best = MAX(best, mask);
    }
    return best;
}

/* Walks a copy of the cursor, over what is in memory. */
static struct event_chain walk_run(struct packet_cursor *cursor, uint64_t offset, uint64_t position,
                                   runnel_error *err)
{
    struct window *window = cursor->window;
    struct event_chain run = { .count = 0 };
    if (!window_cover(window, offset + position / 8, RUN_BYTES, err))
        return run;
    uint64_t end = MIN(window->start + window->size, offset + position / 8 + RUN_BYTES);
    struct packet packet = *cursor->packet;
    packet.base = window_base(window, offset);
    packet.limit = (end - offset) * 8;
    struct walk walk = cursor->walk;
    walk.packet = &packet;
    walk.position = position;
    walk.last_cycles = 0;
    runnel_event events[RUN_EVENTS];
    struct walker *walker = &window->reading->walker;
    enum walk_result result = walk_events(walker, &walk, events, RUN_EVENTS, &run.count);
    for (size_t i = 0; i < run.count; i++)
        run.cycles[i] = events[i].cycles;
    if (result == WALK_FAILED && walker->decoder.error.code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    run.reaches_end = result == WALK_FAILED && walker->decoder.needed && end == window->file_end &&
                      walker->decoder.needed - walk.position < (uint64_t)RUN_BYTES * 8;
    return run;
}

/* Tells real times from garbage: random narrow timestamps advance by half their period on average. */
static bool has_calm_times(const struct event_chain *run, uint64_t stamp_mask)
{
    uint64_t range = run->cycles[run->count - 1] - run->cycles[0];
    return !stamp_mask || (range && range / (run->count - 1) <= stamp_mask / 8);
}

static bool starts_in_step(const struct event_chain *run, uint64_t known, uint64_t stamp_mask)
{
    size_t doubtful = MIN((size_t)DOUBTFUL_EVENTS, run->count - 2);
    if (known && run->cycles[0] >= known && run->cycles[doubtful] - known <= stamp_mask / 64)
        return true;
    uint64_t longest = 0;
    for (size_t i = doubtful + 1; i < run->count; i++)
        longest = MAX(longest, run->cycles[i] - run->cycles[i - 1]);
    return (run->cycles[doubtful] - run->cycles[0]) / 8 <= longest;
}

static uint64_t stamp_mask_of(const struct packet_cursor *cursor)
{
    return widest_stamp(cursor->packet->facts.stream->event_header);
}

/* Trying an offset moves the window, so the cursor must be pointed into it again. */
static bool come_back(struct packet_cursor *cursor, uint64_t offset, uint64_t position, runnel_error *err)
{
    if (failed(err) || !packet_cursor_restart_at(cursor, offset, position, err))
        return false;
    cursor->window->pin = UINT64_MAX;
    return true;
}

static bool starts_with_text(const struct packet_cursor *cursor)
{
    const uint8_t *bytes = window_at(cursor->window, packet_cursor_offset(cursor));
    size_t size = MIN(window_left(cursor->window, packet_cursor_offset(cursor)), (size_t)TEXT_BYTES);
    for (size_t i = 0; i < size; i++)
        if ((bytes[i] < ' ' || bytes[i] > '~') && (!bytes[i] || !strchr("\r\n\t\033", bytes[i])))
            return false;
    return true;
}

/* Events are taken to begin at the file's start, unless there is evidence against it. */
static bool is_good_start(struct packet_cursor *cursor, runnel_error *err)
{
    const struct event_chain run = walk_run(cursor, cursor->packet->offset, cursor->walk.position, err);
    uint64_t mask = stamp_mask_of(cursor);
    if (failed(err) || run.count < LEAST_FINAL_EVENTS)
        return run.reaches_end;
    if (run.reaches_end || run.count == RUN_EVENTS)
        return !starts_with_text(cursor) || (mask && starts_in_step(&run, 0, mask));
    return !starts_with_text(cursor) && has_calm_times(&run, mask / 16);
}

bool resync_skip_start(struct packet_cursor *cursor, runnel_error *err)
{
    uint64_t offset = cursor->packet->offset, position = cursor->walk.position;
    cursor->window->pin = offset;
    if (!is_good_start(cursor, err) && !failed(err) && resync_find(cursor, err))
        return true;
    come_back(cursor, offset, position, err);
    return false;
}

bool resync_find(struct packet_cursor *cursor, runnel_error *err)
{
    struct window *window = cursor->window;
    uint64_t mask = stamp_mask_of(cursor);
    /* Reading ahead in larger steps keeps each offset's run in memory without moving the window. */
    window->step = MAX(window->step, (size_t)4 * RUN_BYTES);
    uint64_t offset = MAX(packet_cursor_offset(cursor) + 1, window_earliest(window));
    for (; offset < window->file_end && window_can_peek(window, offset + UINT64_C(2) * RUN_BYTES) &&
           !failed(err);
         offset++) {
        const struct event_chain run = walk_run(cursor, offset, 0, err);
        bool is_long = run.count == RUN_EVENTS || (run.reaches_end && run.count >= LEAST_FINAL_EVENTS);
        if (is_long && has_calm_times(&run, mask) && starts_in_step(&run, cursor->walk.last_cycles, mask))
            return come_back(cursor, offset, 0, err);
    }
    return false;
}
