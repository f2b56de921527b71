#include "ctf/metadata/packets.h"

#include "base/bits.h"
#include "base/limits.h"
#include "ctf/packet/protection.h"

#include <inttypes.h>

#define METADATA_MAGIC UINT32_C(0x75D11D57)

enum { MAGIC_BYTES = 4, IDENTITY_AT = 4, VERSION_AT = 35, HEADER_SIZE_AT = 40 };

/* Where things are in a header, in bytes. The packet's size follows its content's; the schemes of
 * compression, encryption and checksum are a byte each. */
static const struct metadata_layout {
    size_t header_bytes, identity_bytes, checksum_at, sizes_at, schemes_at;
    unsigned size_unit_bits;
} layouts[] = {
    [FRAMING_RFC_1_1] = { 48, 4, 16, 8, 45, 8 },   [FRAMING_PROPOSAL_1_6] = { 68, 16, 40, 56, 65, 8 },
    [FRAMING_PRE_1_8] = { 35, 16, 20, 24, 32, 1 }, [FRAMING_1_8] = { 37, 16, 20, 24, 32, 1 },
    [FRAMING_2] = { 44, 16, 20, 24, 32, 1 },
};

struct text_joiner {
    const uint8_t *bytes;
    size_t size;
    const struct packet_key *key;
    const struct framing *framing;
    const struct metadata_layout *layout;
    struct buffer restored;
    runnel_error *err;
};

/* Both drafts have the magic of data packets. Where RFC 1.1 has its sizes, proposal 1.6 has a UUID. */
static enum framing_kind detect_draft(const uint8_t *bytes, size_t size, bool big_endian)
{
    const struct metadata_layout *layout = &layouts[FRAMING_RFC_1_1];
    if (size < layout->header_bytes)
        return FRAMING_RFC_1_1;
    uint32_t content = load_u32(bytes + layout->sizes_at, big_endian);
    uint32_t total = load_u32(bytes + layout->sizes_at + 4, big_endian);
    bool fits = content >= layout->header_bytes && content <= total && total <= size;
    return fits || content == size ? FRAMING_RFC_1_1 : FRAMING_PROPOSAL_1_6;
}

/* What follows the oldest header is text or a size, and neither starts like a version. */
static enum framing_kind detect_release(const uint8_t *bytes, size_t size, bool big_endian)
{
    if (size <= VERSION_AT || bytes[VERSION_AT] < 1 || bytes[VERSION_AT] > 7)
        return FRAMING_PRE_1_8;
    size_t long_header = layouts[FRAMING_2].header_bytes;
    bool is_long = bytes[VERSION_AT] == 2 && size >= long_header &&
                   load_u32(bytes + HEADER_SIZE_AT, big_endian) == long_header * 8;
    return is_long ? FRAMING_2 : FRAMING_1_8;
}

static struct framing detect(const uint8_t *bytes, size_t size)
{
    for (int big_endian = 0; big_endian < 2 && size >= MAGIC_BYTES; big_endian++) {
        uint32_t magic = load_u32(bytes, big_endian);
        if (magic == PACKET_MAGIC || magic == METADATA_MAGIC)
            return (struct framing){ .kind = (magic == PACKET_MAGIC ? detect_draft : detect_release)(
                                         bytes, size, big_endian),
                                     .big_endian = big_endian };
    }
    return (struct framing){ .kind = FRAMING_NONE };
}

static bool check_header(const struct text_joiner *joiner, const uint8_t *header)
{
    if (memcmp(header, joiner->bytes, MAGIC_BYTES) != 0)
        return fail(joiner->err, RUNNEL_INVALID,
                    "a metadata packet should start here, but its magic number is wrong");
    if (memcmp(header + IDENTITY_AT, joiner->bytes + IDENTITY_AT, joiner->layout->identity_bytes) != 0)
        return fail(joiner->err, RUNNEL_INVALID,
                    "this metadata packet is from another trace than the first one");
    if (framing_is_draft(joiner->framing))
        return true;
    unsigned major = header[VERSION_AT];
    unsigned minor = header[VERSION_AT + 1];
    return (major == 1 && minor == 8) || (major == 2 && minor == 0) ||
           fail(joiner->err, RUNNEL_UNSUPPORTED, "this metadata packet is of version %u.%u, not 1.8 or 2.0",
                major, minor);
}

enum size_field { CONTENT_SIZE, PACKET_SIZE };

static uint64_t size_in_bits(const struct text_joiner *joiner, size_t at, enum size_field field)
{
    const uint8_t *size = joiner->bytes + at + joiner->layout->sizes_at + sizeof(uint32_t) * field;
    return (uint64_t)load_u32(size, joiner->framing->big_endian) * joiner->layout->size_unit_bits;
}

static bool read_sizes(const struct text_joiner *joiner, size_t at, size_t *content, size_t *total)
{
    const struct metadata_layout *layout = joiner->layout;
    uint64_t content_bits = size_in_bits(joiner, at, CONTENT_SIZE);
    uint64_t total_bits = size_in_bits(joiner, at, PACKET_SIZE);
    const char *fault = content_bits % 8 || total_bits % 8        ? "are not whole bytes"
                        : content_bits > total_bits               ? "put the content's end past the packet's"
                        : content_bits / 8 < layout->header_bytes ? "leave no room for its header"
                        : content_bits / 8 > joiner->size - at    ? "go past the end of the file"
                                                                  : NULL;
    if (fault)
        return fail(joiner->err, RUNNEL_INVALID,
                    "the sizes of this metadata packet, %" PRIu64 " bits of content in %" PRIu64 ", %s",
                    content_bits, total_bits, fault);
    *content = (size_t)(content_bits / 8);
    /* The last packet may lack its padding. */
    *total = (size_t)MIN(total_bits / 8, joiner->size - at);
    return true;
}

static bool restore(struct text_joiner *joiner, const uint8_t **packet, size_t *size)
{
    const struct metadata_layout *layout = joiner->layout;
    const uint8_t *schemes = *packet + layout->schemes_at;
    struct protection protection = { .compression = schemes[0],
                                     .encryption = schemes[1],
                                     .checksum = schemes[2],
                                     .clear_bits = layout->header_bytes * 8,
                                     .checksum_position = layout->checksum_at * 8,
                                     .checksum_bits = 32,
                                     .checksum_is_integer = true,
                                     .checksum_big_endian = joiner->framing->big_endian };
    if (!packet_is_protected(&protection))
        return true;
    uint64_t plain_bits;
    if (!packet_restore(&protection, *packet, (uint64_t)*size * 8, joiner->key, &joiner->restored,
                        &plain_bits, joiner->err))
        return false;
    *packet = (const uint8_t *)joiner->restored.data;
    *size = (size_t)(plain_bits / 8);
    return true;
}

static bool add_text(struct buffer *text, const uint8_t *bytes, size_t size, runnel_error *err)
{
    if (size > LIMIT_METADATA_BYTES - text->size)
        return fail(err, RUNNEL_LIMIT, "the metadata is larger than the limit of %d MiB",
                    LIMIT_METADATA_BYTES >> 20);
    buffer_add(text, bytes, size);
    return buffer_check(text, err);
}

/* Moves `*at` to the next packet. */
static bool join_packet(struct text_joiner *joiner, size_t *at, struct buffer *text)
{
    const uint8_t *packet = joiner->bytes + *at;
    size_t header_bytes = joiner->layout->header_bytes;
    size_t content;
    size_t total;
    if (joiner->size - *at < header_bytes)
        return fail(joiner->err, RUNNEL_INVALID, "the file ends inside the header of a metadata packet");
    if (!check_header(joiner, packet) || !read_sizes(joiner, *at, &content, &total) ||
        !restore(joiner, &packet, &content) ||
        !add_text(text, packet + header_bytes, content - header_bytes, joiner->err))
        return false;
    *at += total;
    return true;
}

static bool starts_like_packet(const struct text_joiner *joiner, size_t at)
{
    return at < joiner->size &&
           memcmp(joiner->bytes + at, joiner->bytes, MIN(joiner->size - at, MAGIC_BYTES)) == 0;
}

/* Whether the file ends inside this packet's header or content. If so, adds what is left, unless that is
 * protected. */
static bool add_cut_packet(const struct text_joiner *joiner, size_t at, struct buffer *text)
{
    const struct metadata_layout *layout = joiner->layout;
    const uint8_t *packet = joiner->bytes + at;
    size_t size = joiner->size - at;
    if (size < layout->header_bytes)
        return true;
    if (!starts_like_packet(joiner, at) || size_in_bits(joiner, at, CONTENT_SIZE) / 8 <= size)
        return false;
    const uint8_t *schemes = packet + layout->schemes_at;
    if (!schemes[0] && !schemes[1] && !schemes[2])
        buffer_add(text, packet + layout->header_bytes, size - layout->header_bytes);
    return !text->exhausted;
}

static bool is_stray(const struct text_joiner *joiner, size_t at)
{
    const uint8_t *rest = joiner->bytes + at;
    size_t size = joiner->size - at;
    if (starts_like_packet(joiner, at))
        return false;
    return size < joiner->layout->header_bytes || (rest[0] == 0 && memcmp(rest, rest + 1, size - 1) == 0);
}

bool packets_join(const char *file, const uint8_t *bytes, size_t size, const struct packet_key *key,
                  struct framing *framing, struct buffer *text, runnel_error *err)
{
    *framing = detect(bytes, size);
    /* Unless it is compressed, the text is no longer than the file, and so never has to move. */
    if (!buffer_reserve(text, MIN(size, (size_t)LIMIT_METADATA_BYTES)))
        return fail_memory(err);
    if (framing->kind == FRAMING_NONE)
        return add_text(text, bytes, size, err);
    struct text_joiner joiner = { bytes, size, key, framing, &layouts[framing->kind], { 0 }, err };
    size_t at = 0, last;
    bool is_joined;
    do {
        last = at;
        is_joined = join_packet(&joiner, &at, text);
    } while (is_joined && !is_stray(&joiner, at));
    buffer_free(&joiner.restored);
    if (!is_joined) {
        framing->is_cut = err->code == RUNNEL_INVALID && add_cut_packet(&joiner, at, text);
        error_locate(err, file, at);
        return false;
    }
    framing->may_lack_text = size_in_bits(&joiner, last, PACKET_SIZE) / 8 > size - last;
    framing->stray_bytes = size - at;
    memcpy(framing->identity, bytes + IDENTITY_AT, joiner.layout->identity_bytes);
    return true;
}
