/* Telling the dialects apart. docs/formats.md has the same rules as a table. */
#include "ctf/metadata/metadata.h"

#include "base/encoding.h"
#include "base/text.h"
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/ctf2prop/prop.h"
#include "ctf/metadata/packets.h"
#include "ctf/metadata/prop16/prop16.h"
#include "ctf/metadata/rfc11/rfc11.h"
#include "ctf/metadata/tsdl/tsdl.h"

#define WHITE_SPACE " \t\r\n"

struct unwrapped {
    struct framing framing;
    struct buffer text;
    size_t trailing_nulls;
};

static bool is_made_of_strings(const struct framing *framing)
{
    return framing->kind == FRAMING_RFC_1_1 || framing->kind == FRAMING_PROPOSAL_1_6;
}

/* The two oldest drafts store their text as a series of null-terminated strings. In other dialects, null
 * bytes may only come at the end. */
static void drop_nulls(struct unwrapped *unwrapped)
{
    struct buffer *text = &unwrapped->text;
    for (size_t i = 0; is_made_of_strings(&unwrapped->framing) && i < text->size; i++)
        if (!text->data[i])
            text->data[i] = '\n';
    for (; text->size && !text->data[text->size - 1]; text->size--)
        unwrapped->trailing_nulls++;
}

static bool unwrap(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                   struct unwrapped *unwrapped, runnel_error *err)
{
    if (failed(err))
        return false;
    if (!packets_join(file, bytes, size, key, &unwrapped->framing, &unwrapped->text, err) ||
        !text_decode(&unwrapped->text, err)) {
        error_locate(err, file, RUNNEL_NO_OFFSET);
        return false;
    }
    drop_nulls(unwrapped);
    return true;
}

bool metadata_unwrap(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                     struct buffer *text, runnel_error *err)
{
    struct unwrapped unwrapped = { 0 };
    if (unwrap(file, bytes, size, key, &unwrapped, err))
        buffer_add(text, unwrapped.text.data, unwrapped.text.size);
    buffer_free(&unwrapped.text);
    return !failed(err) && buffer_check(text, err);
}

static bool read_tsdl(struct model *model, const struct framing *framing, runnel_error *err)
{
    static const char opening[] = "/* CTF ";
    const char *text = model->source.text;
    if (framing->kind == FRAMING_PRE_1_8)
        return tsdl_read(model, TSDL_PRE_1_8, framing, err);
    const char *version = starts_with(text, opening) ? text + strlen(opening) : "";
    if (*version < '0' || *version > '9')
        return tsdl_read(model, framing->kind == FRAMING_NONE ? TSDL_UNMARKED : TSDL_1_8, framing, err);
    if (strncmp(version, "1.8", 3) != 0 || (version[3] >= '0' && version[3] <= '9'))
        return fail_in_text(err, &model->source, strlen(opening), "the only version of TSDL is 1.8");
    return tsdl_read(model, TSDL_1_8, framing, err);
}

static bool read_dialect(struct model *model, const struct framing *framing, runnel_error *err)
{
    const char *start = model->source.text + strspn(model->source.text, WHITE_SPACE);
    if (start == model->source.text + model->source.size)
        return fail(err, RUNNEL_INVALID, "the metadata is empty");
    if (framing->kind == FRAMING_RFC_1_1)
        return rfc11_read(model, framing, err);
    if (framing->kind == FRAMING_PROPOSAL_1_6)
        return prop16_read(model, framing, err);
    if (*start == RECORD_SEPARATOR)
        return ctf2_read(model, err);
    if (*start == '{' || (*start == '[' && start[1 + strspn(start + 1, WHITE_SPACE)] == '{'))
        return fail_in_text(
            err, &model->source, (size_t)(start - model->source.text),
            "this is JSON, but CTF 2 has the byte 0x1E before each fragment, and no array around them");
    if (*start == '[')
        return prop_read(model, err);
    return read_tsdl(model, framing, err);
}

static bool note_leftovers(struct model *model, size_t count, const char *what, runnel_error *err)
{
    if (!count || !model_wants_leniency(model, false))
        return true;
    struct leniency leniency = { 0 };
    error_set(&leniency.report, RUNNEL_INVALID, "the metadata ends with %zu %s byte%s", count, what,
              count == 1 ? "" : "s");
    error_locate(&leniency.report, model->source.file, RUNNEL_NO_OFFSET);
    return model_add_leniency(model, &leniency, err);
}

/* The model takes the text over. */
static bool keep_source(struct model *model, const char *file, struct buffer *text, runnel_error *err)
{
    model->text = *text;
    *text = (struct buffer){ 0 };
    model->source.file = arena_strdup(&model->arena, file, err);
    model->source.text = buffer_text(&model->text);
    model->source.size = model->text.size;
    return buffer_check(&model->text, err) && !failed(err);
}

/* Where no field holds an id, the only class is used whatever its id. With more classes, it would be class 0.
 */
static bool check_lone_classes(const struct model *model, runnel_error *err)
{
    bool is_known = model->stream_count != 1 || !model->streams[0]->id ||
                    field_with_role(model->packet_header, ROLE_STREAM_CLASS_ID);
    for (size_t i = 0; i < model->stream_count; i++) {
        const struct stream_class *stream = model->streams[i];
        is_known &= stream->event_count != 1 || !stream->events[0]->id ||
                    field_with_role(stream->event_header, ROLE_EVENT_CLASS_ID);
    }
    return is_known ||
           fail(err, RUNNEL_INVALID, METADATA_CUT_SHORT "what is left does not say which class the data has");
}

static struct model *parse(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                           bool is_cut, runnel_error *err)
{
    struct unwrapped unwrapped = { 0 };
    struct model *model = unwrap(file, bytes, size, key, &unwrapped, err) ? model_new(err) : NULL;
    bool has_source = model && keep_source(model, file, &unwrapped.text, err);
    buffer_free(&unwrapped.text);
    unwrapped.framing.may_lack_text |= is_cut;
    if (has_source && read_dialect(model, &unwrapped.framing, err) &&
        (!unwrapped.framing.may_lack_text || check_lone_classes(model, err)) &&
        note_leftovers(model, unwrapped.framing.stray_bytes, "stray", err) &&
        note_leftovers(model, unwrapped.trailing_nulls, "null", err))
        return model;
    error_locate(err, file, RUNNEL_NO_OFFSET);
    model_free(model);
    return NULL;
}

struct model *metadata_parse(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                             runnel_error *err)
{
    return parse(file, bytes, size, key, false, err);
}

struct model *metadata_parse_start(const char *file, const char *text, size_t size, runnel_error *err)
{
    return parse(file, text, size, NULL, true, err);
}
