/* What a packet's header and context say, and the packet that events point to. */
#ifndef CTF_DECODE_PACKET_H
#define CTF_DECODE_PACKET_H

#include "base/wide.h"
#include "ctf/decode/decoder.h"
#include "ctf/packet/protection.h"

#define PACKET_UNSIZED UINT64_MAX

struct packet_facts {
    const struct stream_class *stream;
    uint32_t roles; /* The roles that the packet has, which tell which members below are set. */
    uint64_t stream_id;
    uint64_t head_bits;                 /* The header and the context. */
    uint64_t content_bits, total_bytes; /* Or PACKET_UNSIZED: it runs to the end of its file. */
    uint64_t begin, end;                /* In cycles. */
    uint64_t begin_mask, end_mask;      /* Which bits of `begin` and `end` the packet's fields hold. */
    uint64_t discarded, discarded_mask;
    uint64_t sequence, sequence_mask;
    bool has_other_uuid, is_foreign;
    struct protection protection;
    enum byte_order_seen last_order;
};

static inline bool packet_has_end(const struct packet_facts *facts)
{
    return facts->roles & (ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP);
}

/* Whether the packet has a 64-bit begin time, so that its events can be timed without reading earlier
 * packets. */
static inline bool packet_has_full_begin(const struct packet_facts *facts)
{
    return facts->begin_mask == UINT64_MAX;
}

/* Decodes the header and the context from the `size` bytes at `data`; failures are the decoder's.
 * `stream` is the class if the file's name decides it, else NULL. Narrow times count from 0. */
bool packet_read_facts(struct decoder *decoder, const struct model *model, const struct stream_class *stream,
                       const uint8_t *data, size_t size, struct packet_facts *facts);

/* Works out the packet's narrow begin and end times again, counting from another value of the clock. */
void packet_rebase_times(struct packet_facts *facts, uint64_t clock);

/* The file and the trace that a packet comes from. Each data file embeds one. */
struct packet_origin {
    const struct model *model;
    const char *name;            /* As results show it. */
    struct wide shift;           /* Nanoseconds that the user adds to its clock. */
    size_t index;                /* The file's position among the reader's files. */
    const char *trace_title;     /* As babeltrace2 has it: the host, and the folder below the path given. */
    struct field_access *access; /* Decodes its events for the public API. */
};

/* A packet, or the part of it that is in memory. It never changes while an event points to it. */
struct packet {
    const uint8_t *base; /* Where its first byte is, or would be. */
    uint64_t limit;      /* The bit at which its content, or what is in memory of it, ends. */
    uint64_t offset;     /* Of its first byte, in its file. */
    uint64_t serial;     /* Tells the packets of one origin apart. */
    const struct packet_origin *origin;
    const uint8_t *head; /* A copy of the header and the context. */
    struct packet_facts facts;
};

/* Makes the decoder's first two scopes those of `packet`, and aims it at the packet's events. */
bool decoder_enter_packet(struct decoder *decoder, const struct packet *packet);

#endif
