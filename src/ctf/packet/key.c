/* Reading a key file. It bypasses stdio, whose buffers could not be wiped, and no message quotes the file. */
#include "base/encoding.h"
#include "base/integer.h"
#include "ctf/packet/schemes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_FILE = 4096, KEY_DIGITS = 2 * KEY_BYTES };

struct key_text {
    uint8_t bytes[LONGEST_FILE + 1];
    size_t size;
};

static bool read_text(const char *path, struct key_text *text, runnel_error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return fail_errno(err, "open the key file", path);
    ssize_t got;
    do {
        got = read(file, text->bytes + text->size, sizeof text->bytes - text->size);
        text->size += (size_t)MAX(got, 0);
    } while (got > 0 || (got < 0 && errno == EINTR));
    bool ok = got == 0 || fail_errno(err, "read the key file", path);
    close(file);
    return ok;
}

/* `text` gets all its room first, so that growing leaves no copy of the key behind. */
static bool decode_text(struct key_text *file, struct buffer *text, runnel_error *err)
{
    struct text_decoder decoder = { 0 };
    if (!buffer_reserve(text, 4 * sizeof file->bytes))
        return fail_memory(err);
    text_decoder_add(&decoder, file->bytes, file->size, true, text, err);
    /* iconv keeps a copy of the key in a buffer of its own. Converting as many zeros overwrites that. */
    size_t size = text->size;
    explicit_bzero(file->bytes, sizeof file->bytes);
    text_decoder_add(&decoder, file->bytes, file->size, true, text, err);
    text->size = size;
    text_decoder_free(&decoder);
    return !failed(err);
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool parse_key(const struct buffer *text, struct packet_key *key)
{
    const uint8_t *start = (const uint8_t *)text->data, *end = start + text->size;
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    if (end - start != KEY_DIGITS)
        return false;
    for (size_t i = 0; i < KEY_DIGITS; i++) {
        unsigned digit = digit_value((char)start[i]);
        if (digit > 15)
            return false;
        key->bytes[i / 2] |= (uint8_t)(i % 2 ? digit : digit << 4);
    }
    return true;
}

struct packet_key *packet_key_load(const char *path, runnel_error *err)
{
    struct key_text file = { 0 };
    struct buffer text = { 0 };
    struct packet_key *key = calloc(1, sizeof *key);
    bool ok = key ? read_text(path, &file, err) && decode_text(&file, &text, err) : fail_memory(err);
    if (ok && (file.size > LONGEST_FILE || !parse_key(&text, key))) {
        ok = fail(err, RUNNEL_USAGE,
                  "a key file must hold 64 hex digits and nothing else; "
                  "`openssl rand -hex 32` makes one");
        error_locate(err, path, RUNNEL_NO_OFFSET);
    }
    explicit_bzero(&file, sizeof file);
    if (text.data)
        explicit_bzero(text.data, text.capacity);
    buffer_free(&text);
    if (ok && packet_key_derive(key, err))
        return key;
    packet_key_free(key);
    return NULL;
}

struct packet_key *packet_key_random(runnel_error *err)
{
    struct packet_key *key = calloc(1, sizeof *key);
    if (key ? getentropy(key, sizeof *key) == 0 || fail_errno(err, "make a random key", "")
            : fail_memory(err))
        return key;
    free(key);
    return NULL;
}

void packet_key_free(struct packet_key *key)
{
    if (key)
        explicit_bzero(key, sizeof *key);
    free(key);
}
