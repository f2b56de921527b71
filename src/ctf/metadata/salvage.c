/* Tracers append to their metadata, so a crash or a short copy leaves it whole but for its last declaration.
 */
#include "ctf/metadata/metadata.h"

#include "base/encoding.h"
#include "base/text.h"
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/packets.h"

/* Where the comment or the quoted text that starts at `at` ends; `at` itself if none starts there. */
static const char *skip_inert(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\r\n");
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (*at != '"' && *at != '\'')
        return at;
    const char quote = *at++;
    while (*at && *at != quote)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

/* Where the last whole declaration of TSDL ends: at a semicolon outside all braces. */
static size_t whole_declarations(const char *text)
{
    size_t depth = 0, whole = 0;
    for (const char *at = text; *at;) {
        const char *after = skip_inert(at);
        depth += *at == '{';
        depth -= *at == '}' && depth;
        whole = *at == ';' && !depth ? (size_t)(at + 1 - text) : whole;
        at = after == at ? at + 1 : after;
    }
    return whole;
}

static size_t whole_part(struct buffer *text)
{
    const char *start = buffer_text(text);
    if (start[strspn(start, " \t\r\n")] != RECORD_SEPARATOR)
        return whole_declarations(start);
    return (size_t)((const char *)memrchr(start, RECORD_SEPARATOR, text->size) - start);
}

static struct model *parse_part(const char *file, const struct buffer *text, size_t size, runnel_error *cause)
{
    *cause = (runnel_error){ 0 };
    struct model *model = metadata_parse_start(file, text->data, size, cause);
    if (model && model->event_count)
        return model;
    model_free(model);
    return NULL;
}

/* If the text before the cut parses, and was refused only because of what might have followed, reports that
 * reason at the place of the cut. */
static void explain(const runnel_error *fault, const runnel_error *cause, runnel_error *err)
{
    static const char opening[] = METADATA_CUT_SHORT;
    if (!starts_with(cause->message, opening) || failed(err))
        return;
    fail_with(err, fault);
    size_t size = strlen(err->message);
    snprintf(err->message + size, sizeof err->message - size, "; %s", cause->message + strlen(opening));
}

struct model *metadata_salvage(const runnel_error *fault, const char *file, const void *bytes, size_t size,
                               const struct packet_key *key, runnel_error *err)
{
    struct framing framing;
    struct buffer text = { 0 };
    struct model *model = NULL;
    runnel_error cause = { 0 }, decoding = { 0 };
    if (fault->code != RUNNEL_INVALID)
        return NULL;
    bool is_joined = packets_join(file, bytes, size, key, &framing, &text, &cause);
    bool is_known = !framing_is_draft(&framing);
    if (is_known && (is_joined || framing.is_cut) && text.size && text_decode(&text, &decoding) &&
        text.size) {
        size_t whole = whole_part(&text);
        if (framing.is_cut)
            model = parse_part(file, &text, text.size, &cause);
        if (!model && cause.code != RUNNEL_NO_MEMORY &&
            (framing.is_cut || (fault->line && fault->offset >= whole)))
            model = parse_part(file, &text, whole, &cause);
    }
    if (cause.code == RUNNEL_NO_MEMORY || decoding.code == RUNNEL_NO_MEMORY || (text.exhausted && !model))
        fail_memory(err);
    explain(fault, &cause, err);
    buffer_free(&text);
    return model;
}
