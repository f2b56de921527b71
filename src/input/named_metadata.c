#include "input/named_metadata.h"

#include "ctf/metadata/barectf/barectf.h"
#include "ctf/metadata/metadata.h"
#include "input/files.h"

/* CTF 1.8 is what a tracer has by default, but some of runnel's own field types need CTF 2. */
static bool write_metadata(const struct model *model, struct buffer *text, runnel_error *err)
{
    runnel_error fault = { 0 };
    text->size = 0;
    if (metadata_write(model, METADATA_CTF1, text, &fault))
        return buffer_check(text, err);
    if (fault.code != RUNNEL_UNSUPPORTED)
        return fail_with(err, &fault);
    text->size = 0;
    return metadata_write(model, METADATA_CTF2, text, err) && buffer_check(text, err);
}

bool named_metadata_read(const char *path, struct buffer *bytes, bool *is_configuration, runnel_error *err)
{
    if (!metadata_file_read(path, bytes, err))
        return false;
    const struct source_text source = { path, buffer_text(bytes), bytes->size };
    if (!barectf_recognize(&source))
        return buffer_check(bytes, err);
    if (is_configuration)
        *is_configuration = true;
    struct model *model = barectf_parse_for_reading(&source, err);
    const bool ok = model && write_metadata(model, bytes, err);
    if (!ok)
        error_locate(err, path, RUNNEL_NO_OFFSET);
    model_free(model);
    return ok;
}
