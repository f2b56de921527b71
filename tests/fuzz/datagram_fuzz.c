/* The first byte chooses the runtime's datagrams or one of three kinds of plain packets. Each datagram
 * follows its size, in two bytes, and a byte with its address and the time that has passed. */
#include "input/udp/inbox.h"
#include "support/plain_model.h"

#include <stdlib.h>

enum { MOST_BYTES = 8192, MOST_SENDERS = 3 };

static const struct model *model_of(unsigned kind)
{
    static const char *const fields[] = { "u8 packet_seq_num; u8 stream_instance_id", "u32 timestamp_begin",
                                          "string name" };
    static struct model *models[COUNT_OF(fields)];
    runnel_error err = { 0 };
    if (!models[kind] && !(models[kind] = plain_model(32, fields[kind], &err)))
        abort();
    return models[kind];
}

/* A sender's items begin with its metadata, which comes again when it grows, and stop at its end. The bounds
 * hold afterwards. */
static void take_all(struct inbox *inbox, uint64_t now, size_t *open_senders)
{
    runnel_error err = { 0 };
    for (struct udp_item item; inbox_take(inbox, now, &item, &err) && item.kind;) {
        const bool is_new = !item.sender->user;
        if ((is_new && item.kind != UDP_METADATA) ||
            (item.kind == UDP_PACKET && (!item.size || item.data[item.size + READ_SLACK - 1])))
            abort();
        item.sender->user = item.kind == UDP_SENDER_ENDED ? NULL : inbox;
        *open_senders += is_new;
        *open_senders -= item.kind == UDP_SENDER_ENDED;
    }
    if (inbox->bytes > MOST_BYTES || inbox->sender_count > MOST_SENDERS)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inbox inbox = { .settings = { .model = size && data[0] % 4 ? model_of(data[0] % 4 - 1U) : NULL,
                                         .most_senders = MOST_SENDERS,
                                         .most_bytes = MOST_BYTES } };
    uint64_t now = SECOND;
    size_t open_senders = 0;
    for (size_t at = 1; at + 3 <= size;) {
        size_t length = MIN((size_t)(data[at] | data[at + 1] << 8), size - at - 3);
        const char from[] = { (char)('a' + data[at + 2] % 8), '\0' };
        now += (uint64_t)(data[at + 2] / 8) * (data[at + 2] / 8) * 20 * MILLISECOND;
        uint8_t *copy = calloc(1, length + READ_SLACK);
        runnel_error err = { 0 };
        if (!copy)
            abort();
        memcpy(copy, data + at + 3, length);
        inbox_put(&inbox, &(struct datagram){ copy, length, from, now }, &err);
        free(copy);
        take_all(&inbox, now, &open_senders);
        at += 3 + length;
    }
    inbox_flush(&inbox);
    take_all(&inbox, now, &open_senders);
    if (open_senders || inbox.bytes || inbox.stream_count)
        abort();
    inbox_free(&inbox);
    return 0;
}
