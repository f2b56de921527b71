#include "trace/scan.h"

#include "input/split.h"
#include "trace/cursor_private.h"

#include <stdlib.h>

enum {
    MOST_NOTICES = 1024, /* A piece with more is read again by the calling thread. */
    PIECES_PER_THREAD = 4,
    LEAST_PIECE_BYTES = 2 << 20,
    MOST_PIECE_BYTES = 32 << 20,
    COUNT_ROOM = 1 << 20,
    WINDOW_BYTES = 128 << 10,
};

struct scan_worker {
    struct read_context reading;
    struct class_filter filter;
    runnel_event batch[RUN_ROOM];
};

/* The packets after `from`, up to and including the one at `to`. Reading that first packet in silence gives
 * the clock and the counters their values. */
struct stream_piece {
    struct task task;
    struct scanner *scanner;
    const struct layout *layout;
    struct extent extent;
    struct stream_place from, to;
    bool is_first, is_last;

    void *state;
    uint64_t count;
    bool arrived; /* A packet did start at `to`. */
    struct array notices;
    size_t notice_count;
    bool lost_notices;
    runnel_error error;
};

struct scanner {
    struct cursor *cursor;
    const struct scan *scan;
    struct scan_worker *workers;
    struct stream_piece *pieces; /* A ring of those under way. */
    size_t room, started, finished;
    const struct layout *redone; /* Its other pieces are void. */
    uint64_t count;
    bool is_trial; /* The layouts are provisional, and any packet that could prove them wrong is an error. */
};

static void keep_notice(void *context, const runnel_notice *notice)
{
    struct stream_piece *piece = context;
    runnel_notice *slot = piece->notice_count < MOST_NOTICES
                              ? ARRAY_AT(&piece->notices, runnel_notice, piece->notice_count)
                              : NULL;
    piece->lost_notices |= !slot;
    if (!slot)
        return;
    *slot = *notice;
    piece->notice_count++;
}

static void read_packet(struct stream_piece *piece, struct stream *stream, unsigned index)
{
    const struct scanner *scanner = piece->scanner;
    const struct scan *scan = scanner->scan;
    struct scan_worker *worker = &scanner->workers[index];
    const struct time_range range = cursor_range(scanner->cursor, layout_folder(piece->layout));
    runnel_error *err = &piece->error;
    size_t count;
    if (!scan->visit && !range_is_bounded(&range) && !class_filter_is_selective(&worker->filter))
        while ((count = stream_read_packet(stream, NULL, COUNT_ROOM, err)) != 0)
            piece->count += count;
    while ((count = stream_read_packet(stream, worker->batch, RUN_ROOM, err)) != 0) {
        count = class_filter_keep(&worker->filter, &range, worker->batch, count, err);
        piece->count += count;
        if (count && scan->visit)
            scan->visit(scan->context, piece->state, index, worker->batch, count, err);
    }
}

/* Whether a look at every header would leave the two packets in one stream, and in this order. */
static bool plainly_follows(const struct frame *frame, const struct frame *before)
{
    const struct packet_facts *now = &frame->facts, *then = &before->facts;
    return now->stream == then->stream && now->stream_id == then->stream_id && frame->cpu == before->cpu &&
           packet_has_full_begin(now) && now->begin >= then->begin &&
           !((now->sequence - then->sequence - 1) & now->sequence_mask);
}

static bool next_packet(struct stream_piece *piece, struct stream *stream)
{
    if (!piece->scanner->is_trial || !stream->frame.facts.stream)
        return stream_next_packet(stream, &piece->error);
    const struct frame before = stream->frame;
    return stream_next_packet(stream, &piece->error) &&
           (plainly_follows(&stream->frame, &before) ||
            fail(&piece->error, RUNNEL_STOPPED, "the layouts may be wrong"));
}

static void read_piece(struct stream_piece *piece, unsigned index, const struct notice_sink *sink)
{
    struct stream stream;
    runnel_error *err = &piece->error;
    const struct extent extent = { piece->from.range, piece->extent.end };
    stream_open(&stream, &piece->scanner->workers[index].reading, piece->layout, extent);
    if (!piece->is_first) {
        stream_start_at(&stream, piece->from.offset);
        if (stream_next_packet(&stream, err))
            while (stream_read_packet(&stream, NULL, COUNT_ROOM, err))
                continue;
    }
    stream.sink = *sink;
    if (!piece->is_last)
        stream.stop = piece->to;
    while (!piece->lost_notices && next_packet(piece, &stream)) {
        piece->arrived = stream.range == piece->to.range && stream.frame.offset == piece->to.offset;
        read_packet(piece, &stream, index);
        if (sink->context != piece && !cursor_check(piece->scanner->cursor, err))
            break;
    }
    stream_close(&stream);
}

static void run_piece(struct task *task, unsigned worker)
{
    struct stream_piece *piece = (struct stream_piece *)task;
    const struct notice_sink sink = { keep_notice, piece,
                                      piece->scanner->cursor->reading.sink.is_validating };
    read_piece(piece, worker, &sink);
}

static void settle(struct scanner *scanner, struct stream_piece *piece, bool is_kept, runnel_error *err)
{
    const struct scan *scan = scanner->scan;
    const struct notice_sink *sink = &scanner->cursor->reading.sink;
    for (size_t i = 0; is_kept && i < piece->notice_count; i++)
        sink->handler(sink->context, (const runnel_notice *)piece->notices.items + i);
    if (is_kept && cursor_check(scanner->cursor, err) && failed(&piece->error))
        fail_with(err, &piece->error);
    scanner->count += is_kept ? piece->count : 0;
    if (scan->finish)
        scan->finish(scan->context, piece->state, is_kept && !failed(err), err);
    array_free(&piece->notices);
    free(piece->state);
}

static bool prepare(struct stream_piece *piece, const struct stream_piece *like, runnel_error *err)
{
    *piece = (struct stream_piece){
        .task.run = run_piece,
        .scanner = like->scanner,
        .layout = like->layout,
        .extent = like->extent,
        .from = like->from,
        .to = like->to,
        .is_first = like->is_first,
        .is_last = like->is_last,
        .state = calloc(1, like->scanner->scan->state_size + 1),
    };
    return piece->state || fail_memory(err);
}

/* Reads from the start of a piece to the end of its stream, on the calling thread. */
static void read_rest(struct scanner *scanner, const struct stream_piece *like, runnel_error *err)
{
    struct stream_piece piece;
    if (!prepare(&piece, like, err))
        return;
    piece.is_last = true;
    read_piece(&piece, 0, &scanner->cursor->reading.sink);
    settle(scanner, &piece, true, err);
}

static void finish_oldest(struct scanner *scanner, runnel_error *err)
{
    struct stream_piece *piece = &scanner->pieces[scanner->finished++ % scanner->room];
    pool_wait(scanner->cursor->reading.pool, &piece->task);
    bool is_void = failed(err) || piece->layout == scanner->redone;
    bool is_sound = (piece->is_last || piece->arrived || failed(&piece->error)) && !piece->lost_notices;
    settle(scanner, piece, !is_void && is_sound, err);
    if (!is_void && !is_sound) {
        scanner->redone = piece->layout;
        read_rest(scanner, piece, err);
    }
}

static void start_piece(struct scanner *scanner, const struct stream_piece *like, runnel_error *err)
{
    if (scanner->started - scanner->finished == scanner->room)
        finish_oldest(scanner, err);
    struct stream_piece *piece = &scanner->pieces[scanner->started % scanner->room];
    if (failed(err) || !prepare(piece, like, err))
        return;
    scanner->started++;
    pool_submit(scanner->cursor->reading.pool, &piece->task);
}

static void scan_stream(struct scanner *scanner, size_t index, uint64_t piece_bytes, runnel_error *err)
{
    struct cursor *cursor = scanner->cursor;
    struct stream_piece next = { .scanner = scanner, .is_first = true };
    const struct layout *layout = next.layout = cursor_locate(cursor, index, &next.extent, err);
    if (!layout || next.extent.first == next.extent.end)
        return;
    next.from = (struct stream_place){ next.extent.first, layout->ranges[next.extent.first].start };
    if (pool_size(cursor->reading.pool) == 1) {
        read_rest(scanner, &next, err);
        return;
    }
    while (!next.is_last && !failed(err) && scanner->redone != layout) {
        next.to = next.from;
        next.is_last = !layout_split(layout, &cursor->reading, next.extent.end, piece_bytes, &next.to, err);
        start_piece(scanner, &next, err);
        next.from = next.to;
        next.is_first = false;
    }
}

static uint64_t choose_piece_bytes(const struct cursor *cursor, size_t pieces)
{
    uint64_t total = trace_size(cursor->trace);
    return MIN(MAX(total / pieces / 2, (uint64_t)LEAST_PIECE_BYTES), (uint64_t)MOST_PIECE_BYTES);
}

static void scan_pieces(struct scanner *scanner, runnel_error *err)
{
    struct cursor *cursor = scanner->cursor;
    unsigned threads = pool_size(cursor->reading.pool);
    for (unsigned i = 0; i < threads; i++) {
        struct scan_worker *worker = &scanner->workers[i];
        worker->reading.settings = cursor->reading.settings;
        worker->reading.settings.window_bytes = WINDOW_BYTES;
        worker->reading.walker.decoder.is_strict = cursor->reading.walker.decoder.is_strict;
        worker->filter = (struct class_filter){ &cursor->query, .wishes = cursor->opts.classes };
    }
    uint64_t piece_bytes = choose_piece_bytes(cursor, scanner->room);
    for (size_t i = 0; i < cursor->trace->layouts.count && !failed(err); i++)
        scan_stream(scanner, i, piece_bytes, err);
    while (scanner->finished < scanner->started)
        finish_oldest(scanner, err);
    for (unsigned i = 0; i < threads; i++) {
        read_context_free(&scanner->workers[i].reading);
        class_filter_free(&scanner->workers[i].filter);
    }
}

static uint64_t scan_merged(struct cursor *cursor, const struct scan *scan, runnel_error *err)
{
    void *state = calloc(1, scan->state_size + 1);
    if (!state)
        return fail_memory(err);
    uint64_t total = 0;
    const runnel_event *const *run;
    for (size_t count; (count = cursor_take(cursor, &run, err)) != 0; total += count)
        for (size_t i = 0; scan->visit && i < count && !failed(err); i++)
            scan->visit(scan->context, state, 0, run[i], 1, err);
    if (scan->finish)
        scan->finish(scan->context, state, !failed(err), err);
    free(state);
    return total;
}

static uint64_t scan_split(struct cursor *cursor, const struct scan *scan, bool is_trial, runnel_error *err)
{
    unsigned threads = pool_size(cursor->reading.pool);
    struct scanner scanner = {
        .cursor = cursor, .scan = scan, .room = (size_t)threads * PIECES_PER_THREAD, .is_trial = is_trial
    };
    scanner.workers = calloc(threads, sizeof *scanner.workers);
    scanner.pieces = calloc(scanner.room, sizeof *scanner.pieces);
    if (scanner.workers && scanner.pieces)
        scan_pieces(&scanner, err);
    else
        fail_memory(err);
    free(scanner.workers);
    free(scanner.pieces);
    return scanner.count;
}

uint64_t cursor_scan(struct cursor *cursor, const struct scan *scan, runnel_error *err)
{
    if (failed(err) || !cursor_check(cursor, err))
        return 0;
    if (!cursor_can_split(cursor) || trace_is_one_pass(cursor->trace))
        return scan_merged(cursor, scan, err);
    uint64_t count = scan_split(cursor, scan, false, err);
    cursor_set_ended(cursor, err);
    return count;
}

static const struct scan only_counts = { 0 };

uint64_t cursor_count(struct cursor *cursor, runnel_error *err)
{
    uint64_t count = cursor_scan(cursor, &only_counts, err);
    return failed(err) ? 0 : count;
}

static void end_trial(void *context, const runnel_notice *notice)
{
    struct cursor *cursor = context;
    (void)notice;
    error_set(&cursor->failure, RUNNEL_STOPPED, "the layouts may be wrong");
}

/* False at the first notice or odd packet, of which nobody is told. */
static bool count_on_trial(struct cursor *cursor, uint64_t *count)
{
    const struct notice_sink sink = cursor->reading.sink;
    runnel_error error = { 0 };
    cursor->reading.sink.handler = end_trial;
    *count = scan_split(cursor, &only_counts, true, &error);
    cursor->reading.sink = sink;
    cursor->failure = (runnel_error){ 0 };
    return !failed(&error);
}

uint64_t cursor_count_provisional(struct cursor *cursor, runnel_error *err)
{
    uint64_t count;
    if (!cursor->trace->layouts.skipped_count)
        return cursor_count(cursor, err);
    if (!cursor_can_split(cursor) || !count_on_trial(cursor, &count))
        return trace_rebuild_layouts(cursor->trace, &cursor->reading, err) ? cursor_count(cursor, err) : 0;
    cursor_set_ended(cursor, err);
    return failed(err) ? 0 : count;
}
