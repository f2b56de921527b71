/* Telling dialects apart, joining metadata packets, and text as people save it. */
#include "ctf/packet/schemes.h"
#include "support/outline.h"

#define TRACE "trace { major = 1; minor = 8; byte_order = le; };"
#define TSDL "/* CTF 1.8 */ " TRACE
#define CTF2 "\x1E{\"type\": \"preamble\", \"version\": 2}\n\x1E{\"type\": \"data-stream-class\"}\n"

enum { HEADER = 37, CHECKSUM_AT = 20, SIZES_AT = 24, SCHEMES_AT = 32 };

/* The dialect, then any leniency that `check` refuses; or else the error. Frees the file. */
static void check_outcome(const char *why, struct buffer *file, const struct packet_key *key,
                          const char *want)
{
    runnel_error err = { 0 };
    struct model *model = metadata_parse("metadata", file->data, file->size, key, &err);
    struct buffer got = { 0 };
    buffer_printf(&got, "%s", model ? model->dialect : err.message);
    for (size_t i = 0; model && i < model->leniency_count; i++)
        if (!model->leniencies[i].is_valid)
            buffer_printf(&got, ", but %s", model->leniencies[i].report.message);
    if (model)
        CHECK_TEXT(why, buffer_text(&got), want);
    else
        CHECK_HOLDS(why, buffer_text(&got), want);
    CHECK(why, model || strcmp(err.file, "metadata") == 0);
    model_free(model);
    buffer_free(&got);
    buffer_free(file);
}

#define BYTES(text) text, sizeof(text) - 1

static void test_text(void **state)
{
    (void)state;
    static const struct {
        const char *why, *bytes;
        size_t size;
        const char *want;
    } rows[] = {
        { "the signature", BYTES(TSDL), "CTF 1.8" },
        { "none", BYTES(TRACE), "CTF 1.8" },
        { "none, and an older version", BYTES("trace { major = 0; minor = 1; byte_order = le; };"),
          "CTF pre-1.8" },
        { "a later version", BYTES("/* CTF 1.80 */" TRACE), "the only version of TSDL is 1.8" },
        { "a record separator", BYTES(CTF2), "CTF 2" },
        { "a byte order mark", BYTES("\xEF\xBB\xBF" TSDL "\r\n"), "CTF 1.8" },
        { "one before CTF 2", BYTES("\xEF\xBB\xBF" CTF2), "CTF 2" },
        { "lines that end in CR alone", BYTES("/* CTF 1.8 */\r// a comment\r" TRACE), "CTF 1.8" },
        { "trailing nulls", BYTES(TSDL "\0\0"), "CTF 1.8, but the metadata ends with 2 null bytes" },
        { "a null inside", BYTES(TSDL "\0 "), "cannot hold the byte 0x00" },
        { "a null inside a comment", BYTES(TSDL "/* \0 */"), "cannot hold the byte 0x00" },
        { "UTF-16 with no mark", BYTES("\0/\0*"), "it needs a byte order mark" },
        { "CTF 2 that lost its separators", BYTES("{}"), "the byte 0x1E" },
        { "or became an array", BYTES("[ {}]"), "the byte 0x1E" },
        { "nothing", BYTES(""), "the metadata is empty" },
        { "only white space", BYTES(" \n"), "the metadata is empty" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer file = { 0 };
        buffer_add(&file, rows[i].bytes, rows[i].size);
        check_outcome(rows[i].why, &file, NULL, rows[i].want);
    }
}

static void test_every_form(void **state)
{
    (void)state;
    static const struct {
        enum packet_form form;
        const char *first, *second, *want;
    } rows[] = {
        { FORM_RFC_1_1, "section { na", "me = s; }", "CTF RFC 1.1" },
        { FORM_PROPOSAL_1_6, "stream { packet { context_type = struct { uint content_size, pack",
          "et_size; }; }; };", "CTF proposal 1.6" },
        { FORM_PRE_1_8, "", TRACE, "CTF pre-1.8" },
        { FORM_1_8, "/* CTF 1", ".8 */" TRACE, "CTF 1.8" },
        { FORM_1_8, "", CTF2, "CTF 2" },
        { FORM_2, CTF2, "", "CTF 2" },
    };
    for (size_t i = 0; i < COUNT_OF(rows) * 2; i++) {
        struct buffer file = { 0 };
        add_metadata_packet(&file, rows[i / 2].form, i % 2, rows[i / 2].first, 5);
        add_metadata_packet(&file, rows[i / 2].form, i % 2, rows[i / 2].second, 5);
        file.size -= 2; /* The last padding may be cut. */
        bool is_mixed = i % 2 && strcmp(rows[i / 2].want, "CTF 1.8") == 0;
        check_outcome(rows[i / 2].want, &file, NULL,
                      is_mixed ? "CTF 1.8, but the trace is little-endian, but its metadata packets are in "
                                 "the other byte order"
                               : rows[i / 2].want);
    }
}

static void test_damage(void **state)
{
    (void)state;
    enum { SECOND = HEADER + sizeof TSDL - 1, WHOLE = SECOND + HEADER + 4 };
    static const struct {
        const char *why;
        size_t at;
        uint8_t byte;
        size_t size;
        const char *want;
    } rows[] = {
        { "a cut in the first header", 0, 0x57, 30, "ends inside the header" },
        { "a cut in the content", 0, 0x57, WHOLE - 1, "past the end of the file" },
        { "a cut in a later header", 0, 0x57, SECOND + 1, "ends inside the header" },
        { "too little for another packet", SECOND, '\n', SECOND + 1,
          "CTF 1.8, but the metadata ends with 1 stray byte" },
        { "a wrong magic number", SECOND, 1, WHOLE, "magic number is wrong" },
        { "another UUID", SECOND + 19, 1, WHOLE, "from another trace" },
        { "an unknown version", 36, 9, WHOLE, "of version 1.9" },
        { "part of a byte", SECOND + SIZES_AT, 0x41, WHOLE, "not whole bytes" },
        { "more content than packet", SECOND + SIZES_AT + 5, 0, WHOLE, "past the packet's" },
        { "less content than header", SECOND + SIZES_AT + 1, 0, WHOLE, "no room for its header" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer file = { 0 };
        add_metadata_packet(&file, FORM_1_8, false, TSDL, 0);
        add_metadata_packet(&file, FORM_1_8, false, "    ", 0);
        file.data[rows[i].at] = (char)rows[i].byte;
        file.size = rows[i].size;
        check_outcome(rows[i].why, &file, NULL, rows[i].want);
    }
}

static const struct packet_key key = { .bytes = { 7 } };

static struct buffer protected_packet(void)
{
    const struct protection protection = { COMPRESSION_GZIP,
                                           ENCRYPTION_AES_256_GCM,
                                           CHECKSUM_CRC32,
                                           HEADER * UINT64_C(8),
                                           CHECKSUM_AT * UINT64_C(8),
                                           32,
                                           true,
                                           false,
                                           NULL };
    struct buffer plain = { 0 };
    struct buffer stored = { 0 };
    runnel_error err = { 0 };
    uint64_t bits = 0;
    add_metadata_packet(&plain, FORM_1_8, false, TSDL, 0);
    memcpy(plain.data + SCHEMES_AT, (uint8_t[]){ COMPRESSION_GZIP, ENCRYPTION_AES_256_GCM, CHECKSUM_CRC32 },
           3);
    CHECK("packing", packet_pack(&protection, (uint8_t *)plain.data, plain.size * 8, &stored, &bits, &err));
    for (unsigned i = 0; i < 8; i++)
        stored.data[SIZES_AT + i] = (char)(bits >> i % 4 * 8);
    CHECK("sealing", packet_seal(&protection, (uint8_t *)stored.data, bits, &key, &err));
    buffer_free(&plain);
    return stored;
}

static void test_protection(void **state)
{
    (void)state;
#if !RUNNEL_HAVE_ZLIB || !RUNNEL_HAVE_CRYPTO
    skip();
#endif
    struct buffer file = protected_packet();
    add_metadata_packet(&file, FORM_1_8, false, "event { };", 0);
    check_outcome("each packet chooses its own schemes", &file, &key, "CTF 1.8");
    file = protected_packet();
    check_outcome("no key", &file, NULL, "key");
    file = protected_packet();
    file.data[file.size - 1] ^= 1;
    check_outcome("an altered byte", &file, &key, "checksum");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text),
        cmocka_unit_test(test_every_form),
        cmocka_unit_test(test_damage),
        cmocka_unit_test(test_protection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
