/* What the system's libraries do for a packet. Each is in a file of its own, and a build may lack it. */
#ifndef CTF_PACKET_SCHEMES_H
#define CTF_PACKET_SCHEMES_H

#include "base/library.h"
#include "ctf/packet/protection.h"

enum { KEY_BYTES = 32, NONCE_BYTES = 12, TAG_BYTES = 16, LONGEST_DIGEST = 20 };

enum key_use { KEY_FOR_PACKETS, KEY_FOR_METADATA, KEY_FOR_NAMES, KEY_FOR_CUTS, KEY_USES };

struct packet_key {
    uint8_t bytes[KEY_BYTES]; /* Version 1 encrypts with these. */
    uint8_t derived[KEY_USES][KEY_BYTES];
};

/* Fills in the derived keys. */
bool packet_key_derive(struct packet_key *key, runnel_error *err);

/* A call may neither read nor write more than 2^31 - 1 bytes. */
struct transfer {
    const uint8_t *from;
    size_t from_size;
    uint8_t *to;
    size_t to_size;
    size_t taken, made; /* Results. */
};

/* FINISHED: one whole stream was read or written. UNFINISHED: the input or the room ran out first. */
enum outcome { OUTCOME_FINISHED, OUTCOME_UNFINISHED, OUTCOME_CORRUPT, OUTCOME_NO_MEMORY };

struct codec {
    const char *name, *library_name;
    /* NULL in a build without the library. */
    struct library *library;
    enum outcome (*compress)(struct transfer *transfer);
    enum outcome (*decompress)(struct transfer *transfer);
};

extern const struct codec bzip2_codec, gzip_codec, xz_codec, zstd_codec;
extern const struct codec zlib_codec; /* For trace.dat, so it only decompresses. */

static inline bool fail_without(runnel_error *err, const char *name, const char *feature, const char *library)
{
    return fail(err, RUNNEL_UNSUPPORTED, "%s %s needs %s, which this build of runnel lacks", name, feature,
                library);
}

/* It must succeed before the codec is used. */
static inline bool codec_load(const struct codec *codec, runnel_error *err)
{
    return codec->library ? library_load(codec->library, err)
                          : fail_without(err, codec->name, "compression", codec->library_name);
}

bool digest_crc32(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err);
bool digest_md5(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err);
bool digest_sha1(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err);

/* HMAC-SHA-256. */
bool keyed_digest(const uint8_t *key, const void *data, size_t size, uint8_t *digest, runnel_error *err);

/* AES-256-GCM. A sealed text is the nonce, `size` bytes of ciphertext, and the tag. */
struct cipher_job {
    const uint8_t *key;
    const uint8_t *associated;
    size_t associated_size, size;
};

/* Encrypts the bytes between the nonce and the tag in place, and fills both in. */
bool cipher_seal(const struct cipher_job *job, uint8_t *sealed, runnel_error *err);
bool cipher_open(const struct cipher_job *job, const uint8_t *sealed, uint8_t *plain, runnel_error *err);

#endif
