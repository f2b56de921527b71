/* Giving a fuzzer's input to one front end as its text, past the detection of dialects. */
#ifndef FUZZ_TEXT_PARSER_H
#define FUZZ_TEXT_PARSER_H

#include "model/model.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A front end must either succeed or say why not. */
static inline int fuzz_text_parser(bool (*read)(struct model *model, runnel_error *err), const uint8_t *data,
                                   size_t size)
{
    runnel_error err = { 0 };
    struct model *model = model_new(&err);
    char *text = malloc(size + 1); /* Not in the arena, where reading past its end would go unseen. */
    if (!model || !text)
        abort();
    memcpy(text, data, size);
    text[size] = '\0';
    model->source = (struct source_text){ "metadata", text, size };
    if (read(model, &err) == failed(&err))
        abort();
    model_free(model);
    free(text);
    return 0;
}

#endif
