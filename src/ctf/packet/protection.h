/* Compression, encryption and checksums of one packet, data or metadata. docs/formats.md has the layout. */
#ifndef CTF_PACKET_PROTECTION_H
#define CTF_PACKET_PROTECTION_H

#include "base/buffer.h"
#include "ctf/model/seal.h"

enum { COMPRESSION_NONE, COMPRESSION_BZIP2, COMPRESSION_GZIP, COMPRESSION_XZ, COMPRESSION_ZSTD = 128 };
enum { ENCRYPTION_NONE, ENCRYPTION_AES_256_GCM };
enum { CHECKSUM_NONE, CHECKSUM_MD5, CHECKSUM_SHA1, CHECKSUM_CRC32 };

struct packet_key;

/* Reads 64 hex digits from a file. packet_key_free() wipes the key. */
struct packet_key *packet_key_load(const char *path, runnel_error *err);
void packet_key_free(struct packet_key *key);

/* What a packet's clear part says about its body. */
struct protection {
    uint64_t compression, encryption, checksum; /* Scheme numbers. */
    uint64_t clear_bits;                        /* The packet header and context. */
    uint64_t checksum_position;                 /* Of the checksum field, within the clear part. */
    uint64_t checksum_bits;                     /* 0 if there is none. */
    bool checksum_is_integer;                   /* Otherwise an array of bytes. */
    bool checksum_big_endian;
    const uint8_t *trace_id; /* Of a sealed trace, under version 2; NULL under version 1. */
};

/* Where a sealed packet was written. */
struct packet_place {
    uint8_t stream[SEAL_STREAM_ID_BYTES];
    uint64_t offset;
};

/* Ends a message about something that is not encrypted. */
#define CLEAR_IS_REFUSED "so the key cannot vouch for it; it is read only if clear data is allowed"

static inline bool packet_is_protected(const struct protection *protection)
{
    return protection->compression || protection->encryption || protection->checksum;
}

/* Verifies a stored packet of `content_bits`, and replaces the content of `plain` with the restored packet,
 * clear part included, followed by READ_SLACK spare bytes. `key` may be NULL. Any thread may call it. */
bool packet_restore(const struct protection *protection, const uint8_t *stored, uint64_t content_bits,
                    const struct packet_key *key, struct buffer *plain, uint64_t *plain_bits,
                    runnel_error *err);

/* Protecting takes two steps, because the tag covers the clear part, which holds the stored size. The first
 * replaces the content of `stored` with the packet at its final size of `content_bits`. The caller then
 * writes the sizes into the clear part, and the second step encrypts and sums in place. Any thread may call
 * them. */
bool packet_pack(const struct protection *protection, const uint8_t *plain, uint64_t plain_bits,
                 struct buffer *stored, uint64_t *content_bits, runnel_error *err);
bool packet_seal(const struct protection *protection, uint8_t *stored, uint64_t content_bits,
                 const struct packet_key *key, runnel_error *err);

/* Of a stored packet that is sealed. Its place is set between those two steps, and can be trusted once the
 * packet has been restored. */
void packet_set_place(const struct protection *protection, uint8_t *stored, const struct packet_place *place);
struct packet_place packet_get_place(const struct protection *protection, const uint8_t *stored);

/* Works out the id of a sealed trace's file of this name, and the tag of its metadata. */
bool seal_name_stream(const struct packet_key *key, const uint8_t *trace_id, const char *name,
                      uint8_t *stream_id, runnel_error *err);
bool seal_tag_metadata(const struct packet_key *key, const void *bytes, size_t size, uint8_t *tag,
                       runnel_error *err);

/* These replace the state of a sealed trace's cut with its encrypted form, and back. */
bool seal_encrypt_cut(const struct packet_key *key, const uint8_t *trace_id, struct buffer *bytes,
                      runnel_error *err);
bool seal_decrypt_cut(const struct packet_key *key, const uint8_t *trace_id, struct buffer *bytes,
                      runnel_error *err);

/* Takes the same time wherever they differ. */
bool seal_tags_match(const void *a, const void *b, size_t size);

/* A key that is never stored, for files that only this process may read. */
struct packet_key *packet_key_random(runnel_error *err);

/* Encrypts, or decrypts, the bytes at `offset` of the file of that name, in place. Nothing authenticates
 * them, and no offset of a file may be written twice. */
bool cipher_apply_at(const struct packet_key *key, const char *name, uint64_t offset, uint8_t *bytes,
                     size_t size, runnel_error *err);

/* The scheme that a name such as "zstd" or "crc32" means. "none" is 0. */
bool compression_by_name(const char *name, uint64_t *scheme, runnel_error *err);
bool checksum_by_name(const char *name, uint64_t *scheme, runnel_error *err);

/* The size of a known scheme's whole digest. */
size_t checksum_size(uint64_t scheme);

#endif
