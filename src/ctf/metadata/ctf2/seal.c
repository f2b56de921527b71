/* The fragment that ends a sealed trace's metadata. Its last property is the tag of all that comes before. */
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/ctf2/parser.h"
#include "ctf/metadata/json/writer.h"
#include "ctf/metadata/metadata.h"
#include "ctf/packet/protection.h"

static const char after_tag[] = "\"\n}\n";

enum { TAG_DIGITS = 2 * SEAL_TAG_BYTES, ENDING_BYTES = TAG_DIGITS + sizeof after_tag - 1 };

static bool parse_hex(const char *digits, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned high = digit_value(digits[2 * i]), low = digit_value(digits[2 * i + 1]);
        if (high > 15 || low > 15)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

/* Adds no null byte. */
static void print_hex(char *digits, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < 2 * size; i++)
        digits[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
}

static bool read_id(struct json_reader *r, const struct json *value, uint8_t *id, size_t size)
{
    return (value->kind == JSON_STRING && strlen(value->text) == 2 * size &&
            parse_hex(value->text, id, size)) ||
           fail_at(r, value, "\"%s\" must be %zu hexadecimal digits", value->key, 2 * size);
}

static bool read_trace_id(struct json_reader *r, struct json *value, void *to)
{
    return read_id(r, value, to, SEAL_TRACE_ID_BYTES);
}

static bool read_stream_id(struct json_reader *r, struct json *value, void *to)
{
    return read_id(r, value, to, SEAL_STREAM_ID_BYTES);
}

static bool read_stream(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "id", REQUIRED, read_stream_id, offsetof(struct sealed_stream, id) },
        { "name", REQUIRED, read_text, offsetof(struct sealed_stream, name) },
        { "size", REQUIRED, read_u64, offsetof(struct sealed_stream, size) },
        { 0 },
    };
    struct sealed_stream *stream = to;
    return expect_kind(r, value, JSON_OBJECT) && ctf2_read_props(r, value, props, NULL, stream) &&
           map_put(&r->model->seal->streams_by_id, &r->model->arena, stream->id, sizeof stream->id, stream,
                   r->err);
}

static bool read_streams(struct json_reader *r, struct json *value, void *to)
{
    struct seal *seal = to;
    seal->is_finished = true;
    return expect_kind(r, value, JSON_ARRAY) && read_items(r, value, read_stream, sizeof *seal->streams,
                                                           (void *)&seal->streams, &seal->stream_count);
}

bool ctf2_read_seal(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "trace-id", REQUIRED, read_trace_id, offsetof(struct seal, trace_id) },
        { "streams", OPTIONAL, read_streams, WHOLE },
        { "cut", OPTIONAL, read_flag, offsetof(struct seal, has_cut) },
        { 0 },
    };
    (void)attributes;
    if (!r->model->seal)
        return fail_at(r, fragment,
                       "the trace has a seal, but its preamble does not declare version %d of %s",
                       SEALED_VERSION, PROTECTION_EXTENSION);
    return take_required(r, fragment, "tag") && ctf2_read_props(r, fragment, props, NULL, r->model->seal);
}

static void put_hex_text(struct json_writer *w, const char *key, const uint8_t *bytes, size_t size)
{
    char digits[TAG_DIGITS + 1] = "";
    print_hex(digits, bytes, size);
    json_put_text(w, key, digits);
}

static void put_streams(struct json_writer *w, const struct seal *seal)
{
    json_open_array(w, "streams", JSON_LINES);
    for (size_t i = 0; i < seal->stream_count; i++) {
        json_open_object(w, NULL, JSON_ONE_LINE);
        put_hex_text(w, "id", seal->streams[i].id, SEAL_STREAM_ID_BYTES);
        json_put_text(w, "name", seal->streams[i].name);
        json_put_u64(w, "size", seal->streams[i].size);
        json_close_object(w);
    }
    json_close_array(w);
}

bool metadata_add_seal(struct buffer *text, const struct seal *seal, const struct packet_key *key,
                       runnel_error *err)
{
    struct json_writer w = { .out = text };
    uint8_t tag[SEAL_TAG_BYTES] = { 0 };
    buffer_add_char(text, RECORD_SEPARATOR);
    json_open_object(&w, NULL, JSON_LINES);
    json_put_text(&w, "type", SEAL_FRAGMENT);
    put_hex_text(&w, "trace-id", seal->trace_id, sizeof seal->trace_id);
    if (seal->is_finished)
        put_streams(&w, seal);
    if (seal->has_cut)
        json_put_bool(&w, "cut", true);
    put_hex_text(&w, "tag", tag, sizeof tag);
    json_close_object(&w);
    buffer_add_char(text, '\n');
    if (!buffer_check(text, err) || !seal_tag_metadata(key, text->data, text->size - ENDING_BYTES, tag, err))
        return false;
    print_hex(text->data + text->size - ENDING_BYTES, tag, sizeof tag);
    return true;
}

bool metadata_verify_seal(const char *bytes, size_t size, const struct packet_key *key, runnel_error *err)
{
    uint8_t tag[SEAL_TAG_BYTES];
    char ending[ENDING_BYTES + 1];
    size_t covered = size - MIN(size, (size_t)ENDING_BYTES);
    if (!seal_tag_metadata(key, bytes, covered, tag, err))
        return false;
    print_hex(ending, tag, sizeof tag);
    memcpy(ending + TAG_DIGITS, after_tag, sizeof after_tag);
    return (covered && seal_tags_match(ending, bytes + covered, ENDING_BYTES)) ||
           fail(err, RUNNEL_INVALID, "the key is wrong, or the sealed metadata was altered");
}
