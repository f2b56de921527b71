#include "input/framer.h"

#include "input/strays.h"

enum { LEAST_HEAD_LIMIT = 1 << 20 };

void framer_init(struct framer *framer, struct window *window, uint64_t offset)
{
    *framer = (struct framer){ .offset = offset };
    searcher_init(&framer->searcher, window);
}

static bool has_magic(const struct framer *framer)
{
    return framer->searcher.window->file->folder->magic.is_present;
}

static uint64_t content_end(const struct frame *frame)
{
    return frame->offset + (frame->facts.content_bits + 7) / 8;
}

/* Finds the bytes to search for other packets, in case this packet's declared size is too large and covers
 * them. False if there is no need to search. */
static bool suspect_range(struct framer *framer, const struct frame *frame, struct search_range *range,
                          runnel_error *err)
{
    struct searcher *searcher = &framer->searcher;
    bool is_eager = searcher->window->reading->settings.is_eager;
    if (is_eager && search_try(searcher, frame, err) == TRIAL_CLEAN) {
        searcher_learn(searcher, frame);
        return false;
    }
    if (search_is_boundary(searcher, frame->stop, err)) {
        searcher_learn(searcher, frame);
        *range = (struct search_range){ content_end(frame), frame->stop, .chains_to_end = true,
                                        .is_in_last = true };
        return frame->facts.total_bytes != framer->last_size;
    }
    /* A header that neither the packet's end nor its events confirm is not used to judge other packets. */
    enum trial trial = search_try(searcher, frame, err);
    framer->is_unproven = trial == TRIAL_BAD && !packet_is_protected(&frame->facts.protection);
    if (!framer->is_unproven)
        searcher_learn(searcher, frame);
    *range = (struct search_range){
        .from = frame->offset + 1,
        .to = frame->stop,
        .decoded_to = trial == TRIAL_CLEAN ? content_end(frame) : 0,
        .extent = frame->stop,
    };
    return trial != TRIAL_CUT;
}

static void settle_end(struct framer *framer, struct frame *frame, runnel_error *err)
{
    struct search_range range;
    struct frame inner;
    if (suspect_range(framer, frame, &range, err) && !failed(err) &&
        search_packet(&framer->searcher, &range, &inner, err))
        frame->stop = inner.offset;
}

static bool take(struct framer *framer, struct frame *frame, runnel_error *err)
{
    bool is_sized = frame->facts.total_bytes != PACKET_UNSIZED;
    framer->searcher.window->pin = is_sized ? frame->offset : UINT64_MAX;
    framer->is_unproven = false;
    if (is_sized && has_magic(framer))
        settle_end(framer, frame, err);
    else
        searcher_learn(&framer->searcher, frame);
    if (is_sized && !frame_is_clipped(frame)) {
        framer->size_changed = framer->last_size && framer->last_size != frame->facts.total_bytes;
        framer->last_size = frame->facts.total_bytes;
    }
    framer->offset = frame->stop;
    return !failed(err);
}

/* With no magic number, the next packet can be found only if all packets have the same size. */
static bool find_by_stride(struct framer *framer, struct frame *frame, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    bool is_good = false;
    for (uint64_t offset = framer->offset + framer->last_size;
         framer->last_size && offset < window->file_end && window_can_peek(window, offset);
         offset += framer->last_size) {
        if (!frame_read(window, offset, (size_t)MIN(framer->last_size, SIZE_MAX), frame, &is_good, err))
            return false;
        if (is_good && frame->facts.total_bytes == framer->last_size)
            return true;
    }
    return false;
}

static bool find_after_damage(struct framer *framer, struct frame *frame, runnel_error *err)
{
    struct searcher *searcher = &framer->searcher;
    uint64_t usual_end = framer->offset + framer->last_size;
    struct search_range range = { .from = framer->offset + 1,
                                  .to = UINT64_MAX,
                                  .extent = framer->offset + 2 * MIN(searcher->largest, FIELD_SIZE_HUGE) };
    if (!has_magic(framer))
        return find_by_stride(framer, frame, err) ||
               (searcher->window->reading->settings.resyncs && search_packet(searcher, &range, frame, err));
    /* If a packet starts one usual size ahead, a nearer candidate must chain to that one too. Otherwise the
     * candidate is only bytes in a payload. */
    if (framer->last_size && !framer->size_changed && window_earliest(searcher->window) <= framer->offset &&
        search_is_boundary(searcher, usual_end, err)) {
        const struct search_range nearer = { range.from, usual_end, .chains_to_end = true };
        if (search_packet(searcher, &nearer, frame, err))
            return true;
        range.from = usual_end;
    }
    return !failed(err) && search_packet(searcher, &range, frame, err);
}

static bool recover(struct framer *framer, struct frame *frame, struct gap *gap, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    const struct decoder *decoder = &window->reading->walker.decoder;
    *gap = (struct gap){ GAP_DAMAGE, framer->offset, 0, decoder->needed != 0, decoder->error };
    bool may_be_stray = !framer->offset && has_magic(framer) && !file_is_pipe(window->file) &&
                        !starts_like_packet(window, err);
    bool is_filler = search_is_filler(window, framer->offset, err);
    if (!is_filler && !failed(err) && find_after_damage(framer, frame, err)) {
        gap->size = frame->offset - gap->offset;
        return true;
    }
    gap->size = search_file_end(window, err) - gap->offset;
    if (is_filler)
        gap->kind = GAP_FILLER;
    else if (may_be_stray && !framer->searcher.saw_magic)
        gap->kind = GAP_STRAY;
    framer->offset = UINT64_MAX;
    return false;
}

void framer_resolve_doubt(struct framer *framer, runnel_error *err)
{
    const struct search_range range = { framer->doubted, framer->offset, .chains_to_end = true,
                                        .is_in_last = true };
    struct frame inner;
    framer->doubted = 0;
    if (has_magic(framer) && window_can_peek(framer->searcher.window, framer->offset) &&
        search_packet(&framer->searcher, &range, &inner, err)) {
        framer->offset = inner.offset;
        framer->last_size = 0;
    }
}

static bool read_usual(struct framer *framer, struct frame *frame, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    size_t size = framer->shape.head_bytes;
    if (!size || !window_cover(window, framer->offset, size, err) ||
        window_left(window, framer->offset) < size ||
        !head_shape_read(&framer->shape, window_at(window, framer->offset), &frame->facts))
        return false;
    const struct head_field *cpu = &framer->cpu;
    frame->cpu = cpu->cls ? field_read(cpu->cls, window_at(window, framer->offset), cpu->position) : NO_CPU;
    frame->offset = framer->offset;
    frame->stop = frame->offset + frame->facts.total_bytes;
    return true;
}

static bool read_any(struct framer *framer, struct frame *frame, struct gap *gap, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    size_t most_bytes = MAX(window->reading->settings.max_event_bytes, LEAST_HEAD_LIMIT);
    bool is_good = false;
    if (failed(err) || !frame_read(window, framer->offset, most_bytes, frame, &is_good, err) ||
        framer->offset >= window->file_end)
        return false;
    if (!is_good)
        return recover(framer, frame, gap, err);
    const struct value cpu = decoder_cpu(&window->reading->walker.decoder);
    framer->cpu = (struct head_field){ cpu.cls, cpu.position };
    head_shape_learn(&framer->shape, &window->reading->walker.decoder, &frame->facts);
    return true;
}

bool framer_next(struct framer *framer, struct frame *frame, struct gap *gap, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    gap->kind = GAP_NONE;
    if (failed(err) || framer->offset >= window->file_end)
        return false;
    window->pin = framer->offset;
    return (read_usual(framer, frame, err) || read_any(framer, frame, gap, err)) && take(framer, frame, err);
}
