#include "rt/sender.h"

#include <errno.h>
#include <string.h>

static void identify(const char text[UUID_CHARACTERS], uint8_t bytes[16])
{
    for (size_t i = 0, digits = 0; i < UUID_CHARACTERS && digits < 32; i++) {
        if (text[i] == '-')
            continue;
        unsigned digit = ((unsigned)text[i] & 0xF) + (text[i] > '9' ? 9 : 0);
        bytes[digits / 2] = (uint8_t)((unsigned)bytes[digits / 2] << 4 | digit);
        digits++;
    }
}

static bool send_datagram(const struct sender *sender, enum datagram_kind kind, struct iovec first,
                          struct iovec second)
{
    const bool grows = ring_metadata_grows(&sender->drain->view->header);
    struct datagram_head head = { .version = grows ? DATAGRAM_VERSION : FIXED_DATAGRAM_VERSION,
                                  .kind = (uint8_t)kind };
    le32 needed;
    le32_set(&needed, (uint32_t)sender->metadata_bytes);
    memcpy(head.magic, DATAGRAM_MAGIC, sizeof head.magic);
    identify(sender->drain->view->header.uuid, head.sender);
    struct iovec parts[] = { { &head, sizeof head },
                             { &needed, grows && kind == DATAGRAM_PACKET ? sizeof needed : 0 },
                             first,
                             second };
    const struct msghdr message = {
        .msg_name = (void *)&sender->to->socket,
        .msg_namelen = sender->to->size,
        .msg_iov = parts,
        .msg_iovlen = sizeof parts / sizeof *parts,
    };
    while (sendmsg(sender->socket, &message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            return rt_fail_errno(sender->err, "send", sender->url);
    return true;
}

static void send_metadata(struct sender *sender)
{
    const struct view *view = sender->drain->view;
    uint32_t total = (uint32_t)view->metadata.size;
    sender->metadata_bytes = total;
    for (uint32_t offset = 0; offset < total; offset += DATAGRAM_PIECE_BYTES) {
        struct metadata_piece piece;
        le32_set(&piece.total_bytes, total);
        le32_set(&piece.offset, offset);
        size_t size = total - offset < DATAGRAM_PIECE_BYTES ? total - offset : DATAGRAM_PIECE_BYTES;
        send_datagram(sender, DATAGRAM_METADATA, (struct iovec){ &piece, sizeof piece },
                      (struct iovec){ view->metadata.bytes + offset, size });
    }
}

static void send_tallies(const struct sender *sender, enum datagram_kind kind)
{
    struct tally tallies[DATAGRAM_PIECE_BYTES / sizeof(struct tally)];
    size_t count = 0;
    for (uint32_t stream = 0; stream <= LANELESS_STREAM; stream++) {
        const struct progress *progress = drain_progress(sender->drain, stream);
        if (progress && progress->sequence) {
            le32_set(&tallies[count].stream, stream);
            le64_set(&tallies[count].packets, progress->sequence);
            le64_set(&tallies[count++].events, progress->events);
        }
        if (count == sizeof tallies / sizeof *tallies || (count && stream == LANELESS_STREAM)) {
            send_datagram(sender, kind, (struct iovec){ tallies, count * sizeof *tallies },
                          (struct iovec){ 0 });
            count = 0;
        }
    }
}

bool sender_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct sender *sender = context;
    if (sender->metadata_bytes != sender->drain->view->metadata.size)
        send_metadata(sender);
    sender->has_begun = true;
    return send_datagram(sender, DATAGRAM_PACKET, (struct iovec){ (void *)head, sizeof *head },
                         (struct iovec){ (void *)events, size });
}

void sender_repeat(struct sender *sender, bool has_ended)
{
    if (!sender->has_begun)
        return;
    send_metadata(sender);
    send_tallies(sender, has_ended ? DATAGRAM_LAST_TALLIES : DATAGRAM_TALLIES);
}
