#include "input/repeat.h"

enum { MOST_HEAD_BYTES = 1 << 16, COMPARED_AT_ONCE = 1 << 16 };

/* These change while a packet is being filled. */
static const enum role growing_roles[] = {
    ROLE_TOTAL_LENGTH, ROLE_CONTENT_LENGTH, ROLE_END_TIMESTAMP, ROLE_LATE_TIMESTAMP, ROLE_DISCARDED,
};

/* Copies the header and the context, with zeros in the bytes of the fields that change. */
static bool read_head(struct packet_copy *copy, struct frame *frame, struct buffer *head, runnel_error *err)
{
    struct window *window = copy->window;
    bool is_good = false;
    if (!frame_read(window, copy->offset, MOST_HEAD_BYTES, frame, &is_good, err) || !is_good)
        return false;
    copy->bits = MIN(frame->facts.content_bits, multiply_saturating(window->file_end - copy->offset, 8));
    buffer_add(head, window_at(window, copy->offset), (size_t)(frame->facts.head_bits / 8));
    if (!buffer_check(head, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(growing_roles); i++) {
        const struct role_value *field = decoder_role(&window->reading->walker.decoder, growing_roles[i]);
        uint64_t end = field ? (field->value.position + value_width(&field->value) + 7) / 8 : 0;
        for (uint64_t byte = field ? field->value.position / 8 : 0; byte < MIN(end, head->size); byte++)
            head->data[byte] = 0;
    }
    return true;
}

/* Compares from the byte `from` up to the bit `end`. */
static bool events_agree(struct packet_copy *a, struct packet_copy *b, uint64_t from, uint64_t end,
                         bool is_big_endian, runnel_error *err)
{
    for (size_t size; from < (end + 7) / 8; from += size) {
        size = (size_t)MAX(MIN(end / 8 - from, (uint64_t)COMPARED_AT_ONCE), 1);
        if (!window_cover(a->window, a->offset + from, size, err) ||
            !window_cover(b->window, b->offset + from, size, err))
            return false;
        const uint8_t *of_a = window_at(a->window, a->offset + from),
                      *of_b = window_at(b->window, b->offset + from);
        if (from == end / 8) {
            unsigned difference = *of_a ^ *of_b, used = end % 8;
            return !(is_big_endian ? difference >> (8 - used) : difference & low_mask(used));
        }
        if (memcmp(of_a, of_b, size) != 0)
            return false;
    }
    return true;
}

bool packets_agree(struct packet_copy *a, struct packet_copy *b, runnel_error *err)
{
    struct buffer head_a = { 0 }, head_b = { 0 };
    struct frame of_a, of_b;
    bool agree =
        read_head(a, &of_a, &head_a, err) && read_head(b, &of_b, &head_b, err) &&
        head_a.size == head_b.size && (!head_a.size || memcmp(head_a.data, head_b.data, head_a.size) == 0) &&
        events_agree(a, b, head_a.size, MIN(a->bits, b->bits), of_a.facts.last_order == ORDER_BIG, err);
    buffer_free(&head_a);
    buffer_free(&head_b);
    return agree;
}

bool stream_classes_agree(const struct stream_class *a, const struct stream_class *b)
{
    for (size_t i = 0; a != b && i < a->event_count; i++) {
        const struct event_class *own = a->events[i], *other = stream_event(b, own->id);
        if (other && own->identity.name && other->identity.name &&
            strcmp(own->identity.name, other->identity.name) != 0)
            return false;
    }
    return true;
}
