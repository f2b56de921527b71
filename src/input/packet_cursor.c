#include "input/packet_cursor.h"

#include "ctf/decode/locator.h"

struct value decoder_cpu(const struct decoder *decoder)
{
    const struct field_class *cls = field_at_path(decoder->stream->packet_context, "cpu_id");
    struct value value;
    bool is_there =
        cls && cls->kind == FIELD_INTEGER && field_is_narrow(cls) && decoder_value(decoder, cls, &value);
    return is_there ? value : (struct value){ 0 };
}

bool frame_read(struct window *window, uint64_t offset, size_t most_bytes, struct frame *frame, bool *is_good,
                runnel_error *err)
{
    struct decoder *decoder = &window->reading->walker.decoder;
    const struct data_file *file = window->file;
    frame->offset = offset;
    for (size_t wanted = 1;;) {
        if (!window_cover(window, offset, wanted, err))
            return false;
        size_t size = MIN(window_left(window, offset), most_bytes);
        *is_good = packet_read_facts(decoder, file->origin.model, file->named_class,
                                     window_at(window, offset), size, &frame->facts);
        if (*is_good) {
            const struct value cpu = decoder_cpu(decoder);
            frame->cpu = cpu.cls ? field_read(cpu.cls, cpu.base, cpu.position) : NO_CPU;
            frame->stop = add_saturating(offset, frame->facts.total_bytes);
            return true;
        }
        if (decoder->error.code == RUNNEL_NO_MEMORY)
            return fail_memory(err);
        if (!decoder->needed || size < wanted || decoder->needed > (uint64_t)most_bytes * 8)
            return true;
        wanted = (size_t)((decoder->needed + 7) / 8);
        /* A string's length is not known in advance, so more than the least is read. But a pipe is asked only
         * for what is needed, since more may never come. */
        wanted = file_is_pipe(file) ? wanted : MIN(MAX(wanted, 2 * size), most_bytes);
    }
}

/* Packets never change once events point to them, so each change is made to a copy. */
static struct packet *replace_packet(struct packet_cursor *cursor, const struct packet *like,
                                     runnel_error *err)
{
    size_t head_bytes = (size_t)((like->facts.head_bits + 7) / 8);
    struct chunk *chunk = chunk_new(cursor->window->reading, sizeof *like + head_bytes, err);
    if (!chunk)
        return NULL;
    struct packet *packet = (struct packet *)chunk->data;
    uint8_t *head = (uint8_t *)(packet + 1);
    memcpy(head, like->head, head_bytes);
    memset(head + head_bytes, 0, READ_SLACK);
    *packet = *like;
    packet->head = head;
    chunk_retire(cursor->window->reading, cursor->chunk);
    cursor->chunk = chunk;
    cursor->walk.packet = cursor->packet = packet;
    return packet;
}

static void set_content(struct packet_cursor *cursor, uint64_t bits)
{
    /* Where sizes count bytes, the last event may end anywhere in the last one. */
    bool is_rounded = cursor->packet->origin->model->sizes_in_bytes && bits != PACKET_UNSIZED;
    cursor->content_bits = bits;
    cursor->walk.end = is_rounded ? bits - MIN(bits, 7) : bits;
}

/* The packet's bits that the file holds; UINT64_MAX while that is not known. */
static uint64_t bits_present(const struct packet_cursor *cursor)
{
    uint64_t stop = MIN(cursor->stop, cursor->window->file_end);
    return multiply_saturating(stop - MIN(stop, cursor->packet->offset), 8);
}

static void aim_at_window(struct packet_cursor *cursor)
{
    const struct window *window = cursor->window;
    struct packet *packet = cursor->packet;
    uint64_t in_memory = (window->start + window->size - packet->offset) * 8;
    packet->base = window_base(window, packet->offset);
    packet->limit = MIN(in_memory, MIN(cursor->content_bits, bits_present(cursor)));
}

static bool begin_packet(struct packet_cursor *cursor, const struct frame *frame, const uint8_t *head,
                         runnel_error *err)
{
    struct window *window = cursor->window;
    const struct packet packet = {
        .offset = frame->offset,
        .serial = frame->offset,
        .origin = &window->file->origin,
        .head = head,
        .facts = frame->facts,
    };
    cursor->stop = MAX(frame->stop, frame->offset + (frame->facts.head_bits + 7) / 8);
    return replace_packet(cursor, &packet, err) &&
           walk_begin(&window->reading->walker, &cursor->walk, cursor->packet, err);
}

bool packet_cursor_enter(struct packet_cursor *cursor, const struct frame *frame, runnel_error *err)
{
    struct window *window = cursor->window;
    if (!window_cover(window, frame->offset, (size_t)((frame->facts.head_bits + 7) / 8), err) ||
        !begin_packet(cursor, frame, window_at(window, frame->offset), err))
        return false;
    set_content(cursor, frame->facts.content_bits);
    aim_at_window(cursor);
    return true;
}

bool packet_cursor_enter_restored(struct packet_cursor *cursor, const struct frame *frame,
                                  struct buffer *plain, uint64_t plain_bits, runnel_error *err)
{
    if (!begin_packet(cursor, frame, (const uint8_t *)plain->data, err))
        return false;
    cursor->restored = chunk_new(cursor->window->reading, 0, err);
    if (!cursor->restored)
        return false;
    cursor->restored->owned = plain->data;
    cursor->restored->capacity = plain->capacity;
    cursor->packet->base = (const uint8_t *)plain->data;
    cursor->packet->limit = plain_bits;
    *plain = (struct buffer){ 0 };
    set_content(cursor, plain_bits);
    return true;
}

bool packet_cursor_restart_at(struct packet_cursor *cursor, uint64_t offset, uint64_t position,
                              runnel_error *err)
{
    if (!window_cover(cursor->window, offset + position / 8, 1, err) ||
        !replace_packet(cursor, cursor->packet, err))
        return false;
    cursor->packet->offset = offset;
    cursor->walk.position = position;
    aim_at_window(cursor);
    return true;
}

uint64_t packet_cursor_offset(const struct packet_cursor *cursor)
{
    return cursor->packet->offset + (cursor->restored ? 0 : cursor->walk.position / 8);
}

/* Reads more of the file, for an event that runs past the end of the window. */
static enum packet_cursor_result read_on(struct packet_cursor *cursor, runnel_error *err)
{
    struct window *window = cursor->window;
    struct decoder *decoder = &window->reading->walker.decoder;
    uint64_t first_byte = cursor->walk.position / 8;
    uint64_t wanted = (decoder->needed - 1) / 8 + 1 - first_byte;
    size_t most = window->reading->settings.max_event_bytes;
    if (wanted > most) {
        decoder->needed = 0;
        decoder->error.code = RUNNEL_OK;
        error_set(&decoder->error, RUNNEL_LIMIT, "the event is larger than the limit of %zu bytes", most);
        return CURSOR_BAD_EVENT;
    }
    /* Doubling the request keeps the time for a huge string linear. For a small event, a pipe is not made to
     * wait for more than the event needs. */
    if (wanted > window->step / 2)
        wanted = MIN(2 * wanted, most);
    if (!window_cover(window, packet_cursor_offset(cursor), (size_t)wanted, err) ||
        !replace_packet(cursor, cursor->packet, err))
        return CURSOR_FAILED;
    aim_at_window(cursor);
    return CURSOR_MORE;
}

/* With no size, a packet ends with its file; the last byte may be partly used. */
static bool ends_with_file(const struct packet_cursor *cursor)
{
    uint64_t spare_bits = cursor->window->reading->walker.decoder.is_strict ? 0 : 7;
    return cursor->content_bits == PACKET_UNSIZED && !cursor->restored &&
           bits_present(cursor) - cursor->walk.position <= spare_bits;
}

static enum packet_cursor_result explain_failure(struct packet_cursor *cursor, runnel_error *err)
{
    const struct decoder *decoder = &cursor->window->reading->walker.decoder;
    if (ends_with_file(cursor))
        return CURSOR_ENDED;
    if (!decoder->needed || decoder->needed > cursor->content_bits)
        return CURSOR_BAD_EVENT;
    return decoder->needed > bits_present(cursor) ? CURSOR_CUT : read_on(cursor, err);
}

enum packet_cursor_result packet_cursor_walk(struct packet_cursor *cursor, runnel_event *events, size_t room,
                                             size_t *count, runnel_error *err)
{
    *count = 0;
    for (;;) {
        switch (walk_events(&cursor->window->reading->walker, &cursor->walk, events, room, count)) {
        case WALK_FULL:
            return CURSOR_MORE;
        case WALK_ENDED:
            return CURSOR_ENDED;
        case WALK_STEPPED_BACK:
            return CURSOR_STEPPED_BACK;
        case WALK_FAILED:
            break;
        }
        if (cursor->window->reading->walker.decoder.error.code == RUNNEL_NO_MEMORY) {
            fail_memory(err);
            *count = 0;
            return CURSOR_FAILED;
        }
        /* The events found so far must be used before the window moves, so they are returned first. The next
         * call meets the same failure. */
        enum packet_cursor_result result = *count ? CURSOR_MORE : explain_failure(cursor, err);
        if (*count || result != CURSOR_MORE)
            return result;
    }
}

void packet_cursor_leave(struct packet_cursor *cursor)
{
    if (!cursor->chunk)
        return;
    chunk_retire(cursor->window->reading, cursor->chunk);
    chunk_retire(cursor->window->reading, cursor->restored);
    cursor->chunk = cursor->restored = NULL;
    cursor->packet = NULL;
}
