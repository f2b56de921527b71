/* Reading a key file. It bypasses stdio, whose buffers could not be wiped, and no message quotes the file. */
#include "base/integer.h"
#include "packet/schemes.h"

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

/* Drops a byte order mark, and turns the ASCII in UTF-16 into bytes. */
static void narrow_text(struct key_text *text)
{
    uint8_t *bytes = text->bytes;
    if (text->size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0)
        memset(bytes, ' ', 3);
    bool is_big = bytes[0] == 0xFE && bytes[1] == 0xFF;
    if (text->size % 2 || !(is_big || (bytes[0] == 0xFF && bytes[1] == 0xFE)))
        return;
    text->size = text->size / 2 - 1;
    for (size_t i = 0; i < text->size; i++)
        bytes[i] = bytes[2 * i + 3 - is_big] ? '?' : bytes[2 * i + 2 + is_big];
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool parse_key(const struct key_text *text, struct packet_key *key)
{
    const uint8_t *start = text->bytes, *end = start + text->size;
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    if (text->size > LONGEST_FILE || end - start != KEY_DIGITS)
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
    struct key_text text = { 0 };
    struct packet_key *key = calloc(1, sizeof *key);
    bool ok = key ? read_text(path, &text, err) : fail_memory(err);
    narrow_text(&text);
    if (ok && !parse_key(&text, key)) {
        ok = fail(err, RUNNEL_USAGE,
                  "a key file must hold 64 hex digits and nothing else; "
                  "`openssl rand -hex 32` makes one");
        error_locate(err, path, RUNNEL_NO_OFFSET);
    }
    explicit_bzero(&text, sizeof text);
    if (ok)
        return key;
    packet_key_free(key);
    return NULL;
}

void packet_key_free(struct packet_key *key)
{
    if (key)
        explicit_bzero(key, sizeof *key);
    free(key);
}
