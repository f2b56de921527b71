/* packet = clear | body
 * body   = plain | plain_size, compressed | plain_size, [place], nonce, ciphertext of either, tag */
#include "base/bits.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "ctf/packet/schemes.h"

#include <inttypes.h>

enum { PLAIN_SIZE_BYTES = 8, SEAL_BYTES = NONCE_BYTES + TAG_BYTES, SHORTEST_CHECKSUM = 4 };
enum { PLACE_BYTES = SEAL_STREAM_ID_BYTES + sizeof(uint64_t) };

#define LARGEST_PLAIN_BITS ((uint64_t)LIMIT_EVENT_BYTES * 8)

static const struct {
    uint64_t scheme;
    const struct codec *codec;
} codecs[] = {
    { COMPRESSION_ZSTD, &zstd_codec },
    { COMPRESSION_GZIP, &gzip_codec },
    { COMPRESSION_XZ, &xz_codec },
    { COMPRESSION_BZIP2, &bzip2_codec },
};

static const struct {
    const char *name;
    size_t size;
    bool (*digest)(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err);
} checksums[] = {
    [CHECKSUM_NONE] = { "none", 0, NULL },
    [CHECKSUM_MD5] = { "md5", 16, digest_md5 },
    [CHECKSUM_SHA1] = { "sha1", 20, digest_sha1 },
    [CHECKSUM_CRC32] = { "crc32", 4, digest_crc32 },
};

static const struct codec *find_codec(uint64_t scheme, runnel_error *err)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const struct codec *codec = codecs[i].codec;
        if (codecs[i].scheme == scheme)
            return codec_load(codec, err) ? codec : NULL;
    }
    error_set(err, RUNNEL_INVALID, "unknown compression scheme %" PRIu64, scheme);
    return NULL;
}

bool compression_by_name(const char *name, uint64_t *scheme, runnel_error *err)
{
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        *scheme = codecs[i].scheme;
        if (strcmp(name, codecs[i].codec->name) == 0)
            return find_codec(*scheme, err) != NULL;
        suggest(&suggestion, codecs[i].codec->name);
    }
    *scheme = COMPRESSION_NONE;
    return strcmp(name, "none") == 0 ||
           fail(err, RUNNEL_USAGE, "the compression is zstd, gzip, xz or bzip2, not \"%s\"%s", name,
                suggestion_hint(&suggestion));
}

bool checksum_by_name(const char *name, uint64_t *scheme, runnel_error *err)
{
    for (*scheme = 0; *scheme < COUNT_OF(checksums); ++*scheme)
        if (strcmp(name, checksums[*scheme].name) == 0)
            return true;
    return fail(err, RUNNEL_USAGE, "the checksum is crc32, md5 or sha1, not \"%s\"", name);
}

size_t checksum_size(uint64_t scheme)
{
    return checksums[scheme].size;
}

static size_t whole_bytes(uint64_t bits)
{
    return (size_t)((bits + 7) / 8);
}

static bool is_transformed(const struct protection *protection)
{
    return protection->compression || protection->encryption;
}

static const char *first_scheme_in_words(const struct protection *protection)
{
    return protection->checksum ? "has a checksum" : protection->encryption ? "needs a key" : "is compressed";
}

static bool checksum_is_placed_well(const struct protection *protection)
{
    if (!protection->checksum_bits || !(protection->checksum || protection->encryption))
        return true;
    return (protection->checksum_position | protection->checksum_bits) % 8 == 0 &&
           add_saturating(protection->checksum_position, protection->checksum_bits) <= protection->clear_bits;
}

static bool check_layout(const struct protection *protection, uint64_t content_bits, runnel_error *err)
{
    const char *why = first_scheme_in_words(protection);
    if (protection->clear_bits % 8 || protection->clear_bits > content_bits)
        return fail(err, RUNNEL_INVALID,
                    "the packet %s, but its context does not end on a byte of its content", why);
    if (content_bits > 2 * LARGEST_PLAIN_BITS)
        return fail(err, RUNNEL_LIMIT, "the packet %s, and is larger than the limit of %d MiB", why,
                    LIMIT_EVENT_BYTES >> 20);
    if (protection->checksum >= COUNT_OF(checksums))
        return fail(err, RUNNEL_INVALID, "unknown checksum scheme %" PRIu64, protection->checksum);
    if (!checksum_is_placed_well(protection) ||
        (protection->checksum && protection->checksum_bits / 8 < SHORTEST_CHECKSUM))
        return fail(err, RUNNEL_INVALID,
                    "the checksum needs a field of 4 or more whole bytes on a byte boundary");
    return true;
}

/* The digest of a stored packet's body, as the bytes of the checksum field. */
struct digest {
    uint8_t bytes[LONGEST_DIGEST];
    size_t kept;
};

static bool digest_body(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                        struct digest *digest, runnel_error *err)
{
    size_t clear = whole_bytes(protection->clear_bits);
    digest->kept = MIN(checksum_size(protection->checksum), whole_bytes(protection->checksum_bits));
    return checksums[protection->checksum].digest(stored + clear, whole_bytes(content_bits) - clear,
                                                  digest->bytes, err);
}

static uint8_t checksum_byte(const struct protection *protection, const struct digest *digest, size_t index)
{
    if (protection->checksum_is_integer) {
        size_t weight =
            protection->checksum_big_endian ? whole_bytes(protection->checksum_bits) - 1 - index : index;
        return weight < digest->kept ? digest->bytes[digest->kept - 1 - weight] : 0;
    }
    return index < digest->kept ? digest->bytes[index] : 0;
}

static bool verify_checksum(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                            runnel_error *err)
{
    struct digest digest;
    if (!digest_body(protection, stored, content_bits, &digest, err))
        return false;
    const uint8_t *field = stored + protection->checksum_position / 8;
    for (size_t i = 0; i < protection->checksum_bits / 8; i++)
        if (field[i] != checksum_byte(protection, &digest, i))
            return fail(err, RUNNEL_INVALID, "the packet's %s checksum does not match its content",
                        checksums[protection->checksum].name);
    return true;
}

static size_t place_start(const struct protection *protection)
{
    return whole_bytes(protection->clear_bits) + PLAIN_SIZE_BYTES;
}

static size_t nonce_start(const struct protection *protection)
{
    return place_start(protection) + (protection->trace_id ? PLACE_BYTES : 0);
}

void packet_set_place(const struct protection *protection, uint8_t *stored, const struct packet_place *place)
{
    uint8_t *to = stored + place_start(protection);
    memcpy(to, place->stream, sizeof place->stream);
    store_le64(to + sizeof place->stream, place->offset);
}

struct packet_place packet_get_place(const struct protection *protection, const uint8_t *stored)
{
    const uint8_t *from = stored + place_start(protection);
    struct packet_place place = { .offset = load_le64(from + sizeof place.stream) };
    memcpy(place.stream, from, sizeof place.stream);
    return place;
}

/* Starts `scratch` with the associated data, and leaves room after it for the plain text. */
static bool start_cipher(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                         const struct packet_key *key, struct buffer *scratch, struct cipher_job *job,
                         runnel_error *err)
{
    if (protection->encryption != ENCRYPTION_AES_256_GCM)
        return fail(err, RUNNEL_INVALID, "unknown encryption scheme %" PRIu64 ", which no key opens",
                    protection->encryption);
    if (!key)
        return fail(err, RUNNEL_INVALID, "the packet is encrypted; give its key with the key file option");
    const size_t head = nonce_start(protection), id_size = protection->trace_id ? SEAL_TRACE_ID_BYTES : 0;
    if (content_bits % 8 || content_bits / 8 < head + SEAL_BYTES)
        return fail(err, RUNNEL_INVALID, "the packet is too short or uneven for a key to have encrypted it");
    job->key = protection->trace_id ? key->derived[KEY_FOR_PACKETS] : key->bytes;
    job->associated_size = id_size + head;
    job->size = whole_bytes(content_bits) - head - SEAL_BYTES;
    char *associated = buffer_reserve(scratch, job->associated_size + job->size);
    if (!associated)
        return fail_memory(err);
    if (protection->trace_id)
        memcpy(associated, protection->trace_id, id_size);
    memcpy(associated + id_size, stored, head);
    memset(associated + id_size + protection->checksum_position / 8, 0,
           whole_bytes(protection->checksum_bits));
    job->associated = (const uint8_t *)associated;
    return true;
}

static bool decompress(uint64_t scheme, struct transfer *transfer, runnel_error *err)
{
    const struct codec *codec = find_codec(scheme, err);
    if (!codec)
        return false;
    /* With room for one more byte, a body that is longer than declared is noticed. */
    size_t declared = transfer->to_size++;
    enum outcome outcome = codec->decompress(transfer);
    if (outcome == OUTCOME_NO_MEMORY)
        return fail_memory(err);
    if (transfer->made > declared)
        return fail(err, RUNNEL_INVALID,
                    "the packet decompresses (%s) to more than the %zu bytes it declares", codec->name,
                    declared);
    if (outcome != OUTCOME_FINISHED)
        return fail(err, RUNNEL_INVALID, "the packet's compressed data (%s) is %s", codec->name,
                    outcome == OUTCOME_CORRUPT ? "corrupt" : "cut short");
    if (transfer->made < declared)
        return fail(err, RUNNEL_INVALID, "the packet decompresses (%s) to %zu bytes, but declares %zu",
                    codec->name, transfer->made, declared);
    return transfer->taken == transfer->from_size ||
           fail(err, RUNNEL_INVALID, "%zu bytes follow the packet's compressed data (%s)",
                transfer->from_size - transfer->taken, codec->name);
}

static bool read_plain_size(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                            uint64_t *plain_bits, runnel_error *err)
{
    const char *why = protection->compression ? "is compressed" : "needs a key";
    if (content_bits % 8 || content_bits / 8 < protection->clear_bits / 8 + PLAIN_SIZE_BYTES)
        return fail(err, RUNNEL_INVALID, "the packet %s, but its content is too short or not whole bytes",
                    why);
    *plain_bits = load_le64(stored + protection->clear_bits / 8);
    if (*plain_bits >= protection->clear_bits && *plain_bits <= LARGEST_PLAIN_BITS)
        return true;
    return fail(err, RUNNEL_INVALID,
                "the packet %s and declares a restored size of %" PRIu64 " bits; expected %" PRIu64
                " to %" PRIu64,
                why, *plain_bits, protection->clear_bits, LARGEST_PLAIN_BITS);
}

/* `body` has its source set. */
static bool assemble(const struct protection *protection, const uint8_t *stored, struct transfer *body,
                     struct buffer *plain, uint64_t plain_bits, runnel_error *err)
{
    size_t clear = whole_bytes(protection->clear_bits), size = whole_bytes(plain_bits);
    if (!protection->compression && body->from_size != size - clear)
        return fail(err, RUNNEL_INVALID, "the key opens %zu bytes, but the packet declares %zu",
                    body->from_size, size - clear);
    uint8_t *to = (uint8_t *)buffer_reserve(plain, size + READ_SLACK);
    if (!to)
        return fail_memory(err);
    body->to = to + clear;
    body->to_size = size - clear;
    if (!protection->compression)
        memcpy(body->to, body->from, body->to_size);
    else if (!decompress(protection->compression, body, err))
        return false;
    memcpy(to, stored, clear);
    memset(to + size, 0, READ_SLACK);
    plain->size = size;
    return true;
}

static bool decrypt(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                    const struct packet_key *key, struct buffer *scratch, struct transfer *body,
                    runnel_error *err)
{
    struct cipher_job job;
    if (!start_cipher(protection, stored, content_bits, key, scratch, &job, err))
        return false;
    uint8_t *opened = (uint8_t *)scratch->data + job.associated_size;
    *body = (struct transfer){ .from = opened, .from_size = job.size };
    return cipher_open(&job, stored + nonce_start(protection), opened, err);
}

bool packet_restore(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                    const struct packet_key *key, struct buffer *plain, uint64_t *plain_bits,
                    runnel_error *err)
{
    plain->size = 0;
    *plain_bits = content_bits;
    if (!check_layout(protection, content_bits, err) ||
        (protection->checksum && !verify_checksum(protection, stored, content_bits, err)))
        return false;
    size_t start = whole_bytes(protection->clear_bits) + (is_transformed(protection) ? PLAIN_SIZE_BYTES : 0);
    struct transfer body = { 0 };
    struct buffer scratch = { 0 };
    bool ok =
        (!protection->encryption || decrypt(protection, stored, content_bits, key, &scratch, &body, err)) &&
        (!is_transformed(protection) || read_plain_size(protection, stored, content_bits, plain_bits, err));
    if (ok && !protection->encryption)
        body = (struct transfer){ .from = stored + start, .from_size = whole_bytes(content_bits) - start };
    ok = ok && assemble(protection, stored, &body, plain, *plain_bits, err);
    buffer_free(&scratch);
    return ok;
}

static bool add_compressed(uint64_t scheme, const uint8_t *data, size_t size, struct buffer *stored,
                           runnel_error *err)
{
    const struct codec *codec = find_codec(scheme, err);
    if (!codec)
        return false;
    /* More than the worst case of any of the four compression formats. */
    size_t room = size + size / 64 + 1024;
    struct transfer transfer = { data, size, (uint8_t *)buffer_reserve(stored, room), room, 0, 0 };
    if (!transfer.to || codec->compress(&transfer) != OUTCOME_FINISHED)
        return fail_memory(err);
    stored->size += transfer.made;
    return true;
}

bool packet_pack(const struct protection *protection, const uint8_t *plain, uint64_t plain_bits,
                 struct buffer *stored, uint64_t *content_bits, runnel_error *err)
{
    static const uint8_t blank[PLACE_BYTES + NONCE_BYTES] = { 0 };
    if (plain_bits > LARGEST_PLAIN_BITS)
        return fail(err, RUNNEL_LIMIT, "a protected packet cannot be larger than %d MiB",
                    LIMIT_EVENT_BYTES >> 20);
    if (!check_layout(protection, plain_bits, err))
        return false;
    size_t clear = whole_bytes(protection->clear_bits), size = whole_bytes(plain_bits) - clear;
    uint8_t plain_size[PLAIN_SIZE_BYTES];
    store_le64(plain_size, plain_bits);
    stored->size = 0;
    buffer_add(stored, plain, clear);
    buffer_add(stored, plain_size, is_transformed(protection) ? sizeof plain_size : 0);
    buffer_add(stored, blank,
               protection->encryption ? nonce_start(protection) - place_start(protection) + NONCE_BYTES : 0);
    if (!protection->compression)
        buffer_add(stored, plain + clear, size);
    else if (!add_compressed(protection->compression, plain + clear, size, stored, err))
        return false;
    buffer_add(stored, blank, protection->encryption ? TAG_BYTES : 0);
    *content_bits = is_transformed(protection) ? (uint64_t)stored->size * 8 : plain_bits;
    return buffer_check(stored, err);
}

bool packet_seal(const struct protection *protection, uint8_t *stored, uint64_t content_bits,
                 const struct packet_key *key, runnel_error *err)
{
    struct buffer scratch = { 0 };
    struct cipher_job job;
    bool ok = !protection->encryption ||
              (start_cipher(protection, stored, content_bits, key, &scratch, &job, err) &&
               cipher_seal(&job, stored + nonce_start(protection), err));
    buffer_free(&scratch);
    if (!ok || !protection->checksum)
        return ok;
    struct digest digest;
    if (!digest_body(protection, stored, content_bits, &digest, err))
        return false;
    for (size_t i = 0; i < protection->checksum_bits / 8; i++)
        stored[protection->checksum_position / 8 + i] = checksum_byte(protection, &digest, i);
    return true;
}
