/* A fast path for packet headers. The packets of a stream have the same header and the same layout of
 * context, so once one has been decoded, the next needs only a comparison and a few loads. */
#ifndef CTF_DECODE_HEAD_H
#define CTF_DECODE_HEAD_H

#include "ctf/decode/packet.h"

enum { HEAD_HEADER_BYTES = 64 };
enum { HEAD_TOTAL, HEAD_CONTENT, HEAD_BEGIN, HEAD_END, HEAD_DISCARDED, HEAD_SEQUENCE, HEAD_FIELDS };

/* A zeroed shape matches nothing. */
struct head_shape {
    size_t head_bytes; /* 0 if packets have no fixed shape. */
    size_t header_bytes;
    uint8_t header[HEAD_HEADER_BYTES];
    struct head_field {
        const struct field_class *cls; /* NULL if it is absent. */
        uint64_t position;
    } fields[HEAD_FIELDS];
    struct packet_facts facts;
};

/* Call it right after packet_read_facts() has succeeded. */
void head_shape_learn(struct head_shape *shape, const struct decoder *decoder,
                      const struct packet_facts *facts);

/* Gives what packet_read_facts() would, from `head_bytes` of data. False leaves the packet to that call. */
bool head_shape_read(const struct head_shape *shape, const uint8_t *data, struct packet_facts *facts);

#endif
