#include "base/bits.h"
#include "ctf/packet/schemes.h"
#include "support/test.h"

#include <stdlib.h>
#include <unistd.h>

enum { CLEAR = 32, BODY = 3000 };

static const struct packet_key key = { .bytes = { 1, 2, 3 } }, other_key = { .bytes = { 1, 2, 4 } };
static const uint64_t compressions[] = { COMPRESSION_NONE, COMPRESSION_BZIP2, COMPRESSION_GZIP,
                                         COMPRESSION_XZ, COMPRESSION_ZSTD };

struct sample {
    struct protection protection;
    uint8_t plain[CLEAR + BODY];
    struct buffer stored;
    uint64_t content_bits;
};

static struct protection schemes(uint64_t compression, uint64_t encryption, uint64_t checksum)
{
    return (struct protection){ compression, encryption, checksum, CLEAR * UINT64_C(8), 64, 160,
                                false,       false,      NULL };
}

static void protect(struct sample *sample, uint64_t plain_bits)
{
    runnel_error err = { 0 };
    if (packet_pack(&sample->protection, sample->plain, plain_bits, &sample->stored, &sample->content_bits,
                    &err))
        packet_seal(&sample->protection, (uint8_t *)sample->stored.data, sample->content_bits, &key, &err);
    CHECK_OK("protecting", &err);
    CHECK("stored", sample->stored.data);
}

/* Frees the sample. */
static void check_refused(struct sample *sample, const struct packet_key *with, const char *why,
                          const char *word)
{
    runnel_error err = { 0 };
    struct buffer plain = { 0 };
    uint64_t bits;
    CHECK(why, !packet_restore(&sample->protection, (uint8_t *)sample->stored.data, sample->content_bits,
                               with, &plain, &bits, &err));
    CHECK_HOLDS(why, err.message, word);
    CHECK_U64("nothing is shown", plain.size, 0);
    buffer_free(&plain);
    buffer_free(&sample->stored);
}

static void test_every_combination_comes_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned i = 0; i < 5 * 2 * 4 * 3; i++) {
        struct sample sample = { .protection = schemes(compressions[i % 5], i / 5 % 2, i / 10 % 4) };
        for (size_t j = 0; j < sizeof sample.plain; j++)
            sample.plain[j] = (uint8_t)random_below(&seed, i < 80 ? 4 : 256);
        uint64_t bits = CLEAR * UINT64_C(8) + (i < 40 ? 0 : random_below(&seed, BODY * UINT64_C(8))),
                 got_bits;
        protect(&sample, bits);
        runnel_error err = { 0 };
        struct buffer plain = { 0 };
        packet_restore(&sample.protection, (uint8_t *)sample.stored.data, sample.content_bits, &key, &plain,
                       &got_bits, &err);
        CHECK_OK("restoring", &err);
        CHECK_U64("bits", got_bits, bits);
        CHECK("body", memcmp(plain.data + CLEAR, sample.plain + CLEAR, (size_t)(bits + 7) / 8 - CLEAR) == 0);
        CHECK("slack", plain.capacity >= plain.size + READ_SLACK);
        buffer_free(&plain);
        buffer_free(&sample.stored);
    }
}

static void test_checksum_fields(void **state)
{
    (void)state;
    static const struct {
        const char *why;
        uint64_t scheme, bytes;
        bool is_integer, big_endian;
        const char *want;
    } rows[] = {
        { "a CRC in an array, then zeros", CHECKSUM_CRC32, 6, false, false, "\x35\x24\x41\xC2\0\0" },
        { "a little-endian CRC", CHECKSUM_CRC32, 4, true, false, "\xC2\x41\x24\x35" },
        { "a CRC in a wider number", CHECKSUM_CRC32, 6, true, true, "\0\0\x35\x24\x41\xC2" },
        { "MD5 is cut at its end", CHECKSUM_MD5, 5, true, false, "\x3C\x98\x50\x01\x90" },
        { "SHA-1", CHECKSUM_SHA1, 6, false, false, "\xA9\x99\x3E\x36\x47\x06" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sample sample = { .protection = { 0, 0, rows[i].scheme, CLEAR * UINT64_C(8), 64,
                                                 rows[i].bytes * UINT64_C(8), rows[i].is_integer,
                                                 rows[i].big_endian, NULL } };
        memcpy(sample.plain + CLEAR, "abc", 4);
        protect(&sample, (CLEAR + 3) * UINT64_C(8));
        CHECK(rows[i].why, memcmp(sample.stored.data + 8, rows[i].want, (size_t)rows[i].bytes) == 0);
        sample.stored.data[CLEAR] ^= 1;
        check_refused(&sample, NULL, rows[i].why, "checksum");
    }
}

static void test_wrong_lengths(void **state)
{
    (void)state;
    static const struct {
        const char *why;
        uint64_t declared;
        int extra_bytes;
    } rows[] = {
        { "too much output", (CLEAR + 100) * UINT64_C(8), 0 },
        { "too little output", (CLEAR + BODY + 1) * UINT64_C(8), 0 },
        { "less than the clear part", CLEAR * 8 - 1, 0 },
        { "a bomb", (UINT64_C(1) << 31) + 1, 0 },
        { "bytes after the stream", (CLEAR + BODY) * UINT64_C(8), 4 },
        { "a stream cut short", (CLEAR + BODY) * UINT64_C(8), -1 },
    };
    for (size_t i = 0; i < COUNT_OF(rows) * 4; i++) {
        struct sample sample = { .protection = schemes(compressions[1 + i % 4], 0, 0) };
        protect(&sample, sizeof sample.plain * 8);
        buffer_add(&sample.stored, sample.plain, 4);
        store_le64(sample.stored.data + CLEAR, rows[i / 4].declared);
        sample.content_bits += (uint64_t)rows[i / 4].extra_bytes * 8;
        check_refused(&sample, NULL, rows[i / 4].why, "compress");
    }
}

static void test_encryption_covers_every_byte(void **state)
{
    (void)state;
    const size_t size = CLEAR + 8 + NONCE_BYTES + 10 + TAG_BYTES;
    char nonce[NONCE_BYTES] = { 0 };
    for (size_t i = 0; i < size + 2; i++) {
        struct sample sample = { .protection = schemes(0, ENCRYPTION_AES_256_GCM, 0) };
        sample.protection.checksum_bits = 0;
        protect(&sample, (CLEAR + 10) * UINT64_C(8));
        CHECK_U64("size", sample.stored.size, size);
        CHECK("a fresh nonce", memcmp(nonce, sample.stored.data + CLEAR + 8, sizeof nonce) != 0);
        memcpy(nonce, sample.stored.data + CLEAR + 8, sizeof nonce);
        if (i < size)
            sample.stored.data[i] ^= 1;
        check_refused(&sample, i < size ? &key : i == size ? &other_key : NULL, "altered", "key");
    }
}

static void test_impossible_contexts(void **state)
{
    (void)state;
    static const struct {
        const char *why, *word;
        struct protection protection;
    } rows[] = {
        { "unknown compression", "compress", { .compression = 9, .clear_bits = CLEAR * UINT64_C(8) } },
        { "unknown encryption", "key", { .encryption = 2, .clear_bits = 64 } },
        { "unknown checksum", "checksum", { .checksum = 4, .clear_bits = 64, .checksum_bits = 32 } },
        { "no checksum field", "checksum", { .checksum = 3, .clear_bits = 64 } },
        { "a short checksum field", "checksum", { .checksum = 3, .clear_bits = 64, .checksum_bits = 24 } },
        { "a checksum off its byte", "checksum", { 0, 0, 3, 64, 4, 32, false, false, NULL } },
        { "a checksum past the context", "checksum", { 0, 0, 3, 64, 40, 32, false, false, NULL } },
        { "a context off its byte", "compress", { .compression = 2, .clear_bits = 63 } },
        { "a context past the content", "compress", { .compression = 2, .clear_bits = 1 << 20 } },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sample sample = { .protection = schemes(COMPRESSION_GZIP, 0, 0) };
        protect(&sample, sizeof sample.plain * 8);
        sample.protection = rows[i].protection;
        check_refused(&sample, &key, rows[i].why, rows[i].word);
    }
}

static struct packet_key *load_key(const char *start, const char *digits, bool is_utf16, runnel_error *err)
{
    char path[] = "/tmp/runnel-key-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "wb");
    fputs(start, file);
    for (; *digits; digits++)
        fwrite((char[]){ *digits, 0 }, 1, 1 + is_utf16, file);
    fclose(file);
    struct packet_key *loaded = packet_key_load(path, err);
    unlink(path);
    return loaded;
}

#define DIGITS "00112233445566778899aAbBcCdDeEfF00112233445566778899AABBCCDDEE"

static void test_key_files(void **state)
{
    (void)state;
    static const struct {
        const char *why, *start, *digits;
        bool is_utf16, is_valid;
    } rows[] = {
        { "bare", "", DIGITS "F0", false, true },
        { "white space", " \t", DIGITS "F0\r\n", false, true },
        { "a byte order mark", "\xEF\xBB\xBF", DIGITS "F0\n", false, true },
        { "UTF-16", "\xFF\xFE", DIGITS "F0\r\n", true, true },
        { "empty", "", "", false, false },
        { "short", "", DIGITS "F", false, false },
        { "long", "", DIGITS "F00", false, false },
        { "no digit", "", DIGITS "Fg", false, false },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        struct packet_key *loaded = load_key(rows[i].start, rows[i].digits, rows[i].is_utf16, &err);
        CHECK_U64(rows[i].why, loaded != NULL, rows[i].is_valid);
        CHECK(rows[i].why, !loaded || (loaded->bytes[10] == 0xAA && loaded->bytes[31] == 0xF0));
        CHECK("the key is never quoted", !strstr(err.message, "0011") && !err.excerpt[0]);
        packet_key_free(loaded);
    }
}

static void test_names(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    uint64_t scheme;
    CHECK("xz", compression_by_name("xz", &scheme, &err) && scheme == COMPRESSION_XZ);
    CHECK("none", compression_by_name("none", &scheme, &err) && scheme == COMPRESSION_NONE);
    CHECK("sha1", checksum_by_name("sha1", &scheme, &err) && scheme == CHECKSUM_SHA1);
    CHECK("a typo", !compression_by_name("zst", &scheme, &err));
    CHECK_HOLDS("a typo", err.message, "did you mean \"zstd\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_combination_comes_back),
        cmocka_unit_test(test_checksum_fields),
        cmocka_unit_test(test_wrong_lengths),
        cmocka_unit_test(test_encryption_covers_every_byte),
        cmocka_unit_test(test_impossible_contexts),
        cmocka_unit_test(test_key_files),
        cmocka_unit_test(test_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
