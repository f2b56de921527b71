/* A barectf configuration, all the way to its tracer and its metadata. It includes only built-in files. */
#include "ctf/metadata/metadata.h"
#include "gen/gen.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever is written must read back. */
static void write_metadata(const struct model *model, enum metadata_language language)
{
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    if (metadata_write(model, language, &text, &err)) {
        model_free(metadata_parse("metadata", text.data, text.size, NULL, &err));
        if (err.code == RUNNEL_INVALID)
            runnel_error_report(&err, stderr), abort();
    }
    buffer_free(&text);
}

static void check_effective(const struct barectf_input *input)
{
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    if (barectf_print_effective(input, 2, &text, &err)) {
        const struct barectf_input again = { .source = { "again", text.data, text.size }, .is_alone = true };
        model_free(barectf_parse(&again, &(struct tracer_options){ 0 }, &err));
        if (err.code == RUNNEL_INVALID && !strstr(err.message, "levels deep"))
            runnel_error_report(&err, stderr), abort();
    }
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct barectf_input input = { .source = { "input", (const char *)data, size }, .is_alone = true };
    runnel_error err = { 0 };
    struct tracer_options options;
    struct tracer tracer = { 0 };
    barectf_recognize(&input.source);
    struct model *model = barectf_parse(&input, &options, &err);
    if (!model != failed(&err))
        abort();
    if (model && tracer_generate(model, &options, &tracer, &err)) {
        write_metadata(model, METADATA_CTF1);
        write_metadata(model, METADATA_CTF2);
        check_effective(&input);
    }
    tracer_free(&tracer);
    model_free(model);
    return 0;
}
