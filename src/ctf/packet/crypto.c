#include "ctf/packet/schemes.h"

#if RUNNEL_HAVE_CRYPTO
#include "base/bits.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

/* clang-format off */
#define CRYPTO_FUNCTIONS(X) \
    X(CRYPTO_memcmp) X(EVP_CIPHER_CTX_ctrl) X(EVP_CIPHER_CTX_free) X(EVP_CIPHER_CTX_new) \
    X(EVP_CipherFinal_ex) X(EVP_CipherInit_ex) X(EVP_CipherUpdate) X(EVP_Digest) X(EVP_EncryptInit_ex) \
    X(EVP_EncryptUpdate) X(EVP_aes_256_ctr) X(EVP_aes_256_gcm) X(EVP_md5) X(EVP_sha1) X(EVP_sha256) \
    X(HMAC) X(RAND_bytes)
/* clang-format on */
DEFINE_LIBRARY(crypto, LIBRARY_CRYPTO, "a key, or an md5 or sha1 checksum,", CRYPTO_FUNCTIONS);

static bool fail_library(runnel_error *err, const char *job)
{
    return fail(err, RUNNEL_UNSUPPORTED, "OpenSSL could not %s", job);
}

bool digest_md5(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    if (!library_load(&crypto_library, err))
        return false;
    return crypto.EVP_Digest(data, size, digest, NULL, crypto.EVP_md5(), NULL) ||
           fail_library(err, "make an md5 checksum");
}

bool digest_sha1(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    if (!library_load(&crypto_library, err))
        return false;
    return crypto.EVP_Digest(data, size, digest, NULL, crypto.EVP_sha1(), NULL) ||
           fail_library(err, "make a sha1 checksum");
}

bool keyed_digest(const uint8_t *key, const void *data, size_t size, uint8_t *digest, runnel_error *err)
{
    if (!library_load(&crypto_library, err))
        return false;
    return crypto.HMAC(crypto.EVP_sha256(), key, KEY_BYTES, data, size, digest, NULL) ||
           fail_library(err, "make a digest with the key");
}

bool seal_tags_match(const void *a, const void *b, size_t size)
{
    runnel_error ignored = { 0 }; /* Making one of the tags has loaded it. */
    return library_load(&crypto_library, &ignored) && crypto.CRYPTO_memcmp(a, b, size) == 0;
}

/* AES-256-CTR under a key for that name alone, so the counter can be the number of the block. */
bool cipher_apply_at(const struct packet_key *key, const char *name, uint64_t offset, uint8_t *bytes,
                     size_t size, runnel_error *err)
{
    enum { BLOCK_BYTES = 16 };
    uint8_t own[KEY_BYTES], counter[BLOCK_BYTES] = { 0 }, before[BLOCK_BYTES] = { 0 };
    store_be64(counter + sizeof(uint64_t), offset / BLOCK_BYTES);
    int made;
    if (!library_load(&crypto_library, err))
        return false;
    EVP_CIPHER_CTX *context = crypto.EVP_CIPHER_CTX_new();
    bool ok = context && keyed_digest(key->bytes, name, strlen(name), own, err) &&
              crypto.EVP_EncryptInit_ex(context, crypto.EVP_aes_256_ctr(), NULL, own, counter) &&
              crypto.EVP_EncryptUpdate(context, before, &made, before, (int)(offset % BLOCK_BYTES)) &&
              crypto.EVP_EncryptUpdate(context, bytes, &made, bytes, (int)size);
    crypto.EVP_CIPHER_CTX_free(context);
    explicit_bzero(own, sizeof own);
    return ok || fail_library(err, "encrypt a temporary file");
}

/* Everything but the tag. Freeing the context wipes its copy of the key. */
static bool run_cipher(EVP_CIPHER_CTX *context, const struct cipher_job *job, const uint8_t *sealed,
                       uint8_t *to, bool encrypts)
{
    int size;
    return context &&
           crypto.EVP_CipherInit_ex(context, crypto.EVP_aes_256_gcm(), NULL, job->key, sealed, encrypts) &&
           crypto.EVP_CipherUpdate(context, NULL, &size, job->associated, (int)job->associated_size) &&
           crypto.EVP_CipherUpdate(context, to, &size, sealed + NONCE_BYTES, (int)job->size);
}

bool cipher_seal(const struct cipher_job *job, uint8_t *sealed, runnel_error *err)
{
    uint8_t *tag = sealed + NONCE_BYTES + job->size;
    int size;
    if (!library_load(&crypto_library, err))
        return false;
    EVP_CIPHER_CTX *context = crypto.EVP_CIPHER_CTX_new();
    bool ok = crypto.RAND_bytes(sealed, NONCE_BYTES) == 1 &&
              run_cipher(context, job, sealed, sealed + NONCE_BYTES, true) &&
              crypto.EVP_CipherFinal_ex(context, tag, &size) &&
              crypto.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag);
    crypto.EVP_CIPHER_CTX_free(context);
    return ok || fail_library(err, "encrypt with the key");
}

bool cipher_open(const struct cipher_job *job, const uint8_t *sealed, uint8_t *plain, runnel_error *err)
{
    uint8_t tag[TAG_BYTES];
    memcpy(tag, sealed + NONCE_BYTES + job->size, sizeof tag);
    int size;
    if (!library_load(&crypto_library, err))
        return false;
    EVP_CIPHER_CTX *context = crypto.EVP_CIPHER_CTX_new();
    bool ran = run_cipher(context, job, sealed, plain, false) &&
               crypto.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag);
    bool verified = ran && crypto.EVP_CipherFinal_ex(context, tag, &size) > 0;
    crypto.EVP_CIPHER_CTX_free(context);
    if (!ran)
        return fail_library(err, "decrypt with the key");
    return verified || fail(err, RUNNEL_INVALID, "the key is wrong, or the encrypted packet was altered");
}
#else
static const char library[] = "OpenSSL's libcrypto";

bool digest_md5(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    (void)data, (void)size, (void)digest;
    return fail_without(err, "the md5", "checksum", library);
}

bool digest_sha1(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    (void)data, (void)size, (void)digest;
    return fail_without(err, "the sha1", "checksum", library);
}

bool keyed_digest(const uint8_t *key, const void *data, size_t size, uint8_t *digest, runnel_error *err)
{
    (void)key, (void)data, (void)size, (void)digest;
    return fail_without(err, "using", "a key", library);
}

bool seal_tags_match(const void *a, const void *b, size_t size)
{
    (void)a, (void)b, (void)size;
    return false;
}

bool cipher_apply_at(const struct packet_key *key, const char *name, uint64_t offset, uint8_t *bytes,
                     size_t size, runnel_error *err)
{
    (void)key, (void)name, (void)offset, (void)bytes, (void)size;
    return fail_without(err, "encrypting with", "a key", library);
}

bool cipher_seal(const struct cipher_job *job, uint8_t *sealed, runnel_error *err)
{
    (void)job, (void)sealed;
    return fail_without(err, "encrypting with", "a key", library);
}

bool cipher_open(const struct cipher_job *job, const uint8_t *sealed, uint8_t *plain, runnel_error *err)
{
    (void)job, (void)sealed, (void)plain;
    return fail_without(err, "decrypting with", "a key", library);
}
#endif
