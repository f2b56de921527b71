/* From a model to text: lowering for a language, then that language's writer. */
#include "ctf/metadata/tsdl/write.h"
#include "base/limits.h"
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/ctf2prop/prop.h"
#include "ctf/metadata/metadata.h"

enum { MOST_SPACIOUS_BYTES = 4 << 20 };

/* A long text is written tersely: few people would read it, and it must stay below the limit that readers
 * have. */
static bool write_model(struct lowering *l, struct buffer *out)
{
    size_t start = out->size;
    size_t most = l->most_output;
    l->most_output = start + MOST_SPACIOUS_BYTES;
    if (!l->language->write_model(l, out))
        return false;
    if (out->size <= l->most_output)
        return true;
    out->size = start;
    l->most_output = most;
    l->is_terse = true;
    return l->language->write_model(l, out);
}

/* The whole model if `event` is NULL. A failure leaves `out` as it was. */
static bool write_in(enum metadata_language name, const struct model *model, const struct event_class *event,
                     struct buffer *out, runnel_error *err)
{
    static const struct language *const languages[] = {
        [METADATA_CTF1] = &tsdl_language,
        [METADATA_CTF2] = &ctf2_language,
        [METADATA_CTF2_PROP] = &prop_language,
    };
    const struct language *language = languages[name];
    if (failed(err))
        return false;
    if (event && !language->write_event)
        return fail(err, RUNNEL_USAGE, "nothing can be appended to metadata in %s", language->name);
    struct lowering l = {
        .model = model, .language = language, .err = err, .arena.limit = LIMIT_METADATA_MEMORY
    };
    size_t start = out->size;
    l.most_output = start + LIMIT_METADATA_BYTES;
    bool ok = event ? lower_one_event(&l, event) && language->write_event(&l, event, out)
                    : lower_model(&l) && write_model(&l, out);
    arena_free(&l.arena);
    if (ok && buffer_check(out, err) && out->size > l.most_output)
        error_set(err, RUNNEL_LIMIT, "this metadata would be longer than the limit of %d MiB",
                  LIMIT_METADATA_BYTES >> 20);
    if (failed(err))
        out->size = start;
    return !failed(err);
}

bool metadata_write(const struct model *model, enum metadata_language language, struct buffer *out,
                    runnel_error *err)
{
    return write_in(language, model, NULL, out, err);
}

bool metadata_write_event(const struct event_class *event, enum metadata_language language,
                          struct buffer *out, runnel_error *err)
{
    return write_in(language, event->stream->model, event, out, err);
}
