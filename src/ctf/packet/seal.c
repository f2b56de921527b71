/* The keys of packet protection 2, and what they authenticate besides packets. Each use has a key of its own,
 * so that nothing made for one use, or for version 1, passes for another. */
#include "ctf/packet/schemes.h"

bool packet_key_derive(struct packet_key *key, runnel_error *err)
{
    static const char *const labels[KEY_USES] = {
        [KEY_FOR_PACKETS] = "runnel 2 packets",
        [KEY_FOR_METADATA] = "runnel 2 metadata",
        [KEY_FOR_NAMES] = "runnel 2 names",
        [KEY_FOR_CUTS] = "runnel 2 cuts",
    };
    for (size_t use = 0; use < KEY_USES; use++)
        if (!keyed_digest(key->bytes, labels[use], strlen(labels[use]), key->derived[use], err))
            return false;
    return true;
}

bool seal_tag_metadata(const struct packet_key *key, const void *bytes, size_t size, uint8_t *tag,
                       runnel_error *err)
{
    return keyed_digest(key->derived[KEY_FOR_METADATA], bytes, size, tag, err);
}

bool seal_name_stream(const struct packet_key *key, const uint8_t *trace_id, const char *name,
                      uint8_t *stream_id, runnel_error *err)
{
    uint8_t digest[SEAL_TAG_BYTES];
    struct buffer text = { 0 };
    buffer_add(&text, trace_id, SEAL_TRACE_ID_BYTES);
    buffer_add_text(&text, name);
    bool ok = buffer_check(&text, err) &&
              keyed_digest(key->derived[KEY_FOR_NAMES], text.data, text.size, digest, err);
    if (ok)
        memcpy(stream_id, digest, SEAL_STREAM_ID_BYTES);
    buffer_free(&text);
    return ok;
}

bool seal_encrypt_cut(const struct packet_key *key, const uint8_t *trace_id, struct buffer *bytes,
                      runnel_error *err)
{
    const struct cipher_job job = { key->derived[KEY_FOR_CUTS], trace_id, SEAL_TRACE_ID_BYTES, bytes->size };
    if (!buffer_reserve(bytes, NONCE_BYTES + TAG_BYTES))
        return fail_memory(err);
    memmove(bytes->data + NONCE_BYTES, bytes->data, job.size);
    bytes->size += NONCE_BYTES + TAG_BYTES;
    return cipher_seal(&job, (uint8_t *)bytes->data, err);
}

bool seal_decrypt_cut(const struct packet_key *key, const uint8_t *trace_id, struct buffer *bytes,
                      runnel_error *err)
{
    if (bytes->size <= NONCE_BYTES + TAG_BYTES)
        return fail(err, RUNNEL_INVALID, "it is too short to be encrypted");
    const struct cipher_job job = { key->derived[KEY_FOR_CUTS], trace_id, SEAL_TRACE_ID_BYTES,
                                    bytes->size - NONCE_BYTES - TAG_BYTES };
    uint8_t *sealed = (uint8_t *)bytes->data;
    runnel_error cause = { 0 };
    if (!cipher_open(&job, sealed, sealed + NONCE_BYTES, &cause))
        return cause.code == RUNNEL_INVALID
                   ? fail(err, RUNNEL_INVALID, "it was altered, or is of another trace")
                   : fail_with(err, &cause);
    memmove(sealed, sealed + NONCE_BYTES, job.size);
    bytes->size = job.size;
    return true;
}
