/* Eight bytes describe a packet's clear part, and the rest is the packet. It is restored as it is; then it is
 * protected, and must come back unchanged. */
#include "ctf/packet/schemes.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct packet_key key = { .bytes = { 1 } };
    static const uint8_t trace_id[SEAL_TRACE_ID_BYTES] = { 2 };
    if (size < 9)
        return 0;
    struct protection protection = { data[0],     data[1] % 2, data[2],
                                     data[3],     data[4],     data[5],
                                     data[6] & 1, data[6] & 2, data[6] & 4 ? trace_id : NULL };
    const uint8_t *packet = data + 8;
    uint64_t bits = (size - 8) * 8 - data[7] % 8, content_bits, plain_bits;
    struct buffer stored = { 0 }, plain = { 0 };
    runnel_error ignored = { 0 }, err = { 0 };
    packet_restore(&protection, packet, bits, &key, &plain, &plain_bits, &ignored);

    size_t clear = (size_t)protection.clear_bits / 8;
    if (packet_pack(&protection, packet, bits, &stored, &content_bits, &err) &&
        !(packet_seal(&protection, (uint8_t *)stored.data, content_bits, &key, &err) &&
          packet_restore(&protection, (uint8_t *)stored.data, content_bits, &key, &plain, &plain_bits,
                         &err) &&
          plain_bits == bits && memcmp(plain.data + clear, packet + clear, size - 8 - clear) == 0))
        abort();
    buffer_free(&stored);
    buffer_free(&plain);
    return 0;
}
