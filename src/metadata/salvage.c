/* Tracers append to their metadata, so a crash or a short copy leaves it whole but for its last declaration.
 */
#include "metadata/metadata.h"

#include "metadata/ctf2/ctf2.h"
#include "metadata/packets.h"
#include "metadata/text.h"

/* Where the last fragment of CTF 2 starts, or the last block of TSDL that closes on its own line ends. */
static size_t whole_part(const struct buffer *text)
{
    const char *fragment = memrchr(text->data, RECORD_SEPARATOR, text->size);
    if (fragment)
        return (size_t)(fragment - text->data);
    size_t end = text->size;
    while (end >= 3 && memcmp(text->data + end - 3, "\n};", 3) != 0)
        end--;
    return end;
}

static struct model *parse_part(const char *file, const struct buffer *text, size_t size, runnel_error *err)
{
    runnel_error cause = { 0 };
    struct model *model = metadata_parse(file, text->data, size, NULL, &cause);
    if (cause.code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    if (model && model->event_count)
        return model;
    model_free(model);
    return NULL;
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
    bool is_known = framing.kind == FRAMING_NONE || framing.kind >= FRAMING_1_8;
    if (is_known && (is_joined || framing.is_cut) && text.size && text_decode(&text, &decoding) &&
        text.size) {
        size_t whole = whole_part(&text);
        if (framing.is_cut)
            model = parse_part(file, &text, text.size, err);
        if (!model && !failed(err) && (framing.is_cut || (fault->line && fault->offset >= whole)))
            model = parse_part(file, &text, whole, err);
    }
    if (cause.code == RUNNEL_NO_MEMORY || decoding.code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    buffer_free(&text);
    return model;
}
