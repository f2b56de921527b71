/* Giving a fuzzer's input to one front end as its text, past the detection of dialects, and what it accepts
 * to every writer. */
#ifndef FUZZ_TEXT_PARSER_H
#define FUZZ_TEXT_PARSER_H

#include "metadata/metadata.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writing a larger one, with its aliases expanded, would take most of the fuzzer's time. */
enum { LARGEST_WRITTEN_MODEL = 1 << 20 };

static inline bool has_same_extent(const struct field_class *a, const struct field_class *b)
{
    if (!a || !b)
        return a == b;
    return (a->alignment == b->alignment || a->scope == SCOPE_PACKET_HEADER) &&
           (a->fixed_bits == b->fixed_bits || MAX(a->fixed_bits, b->fixed_bits) >= FIELD_SIZE_HUGE);
}

static inline bool has_same_events(const struct model *a, const struct model *b)
{
    bool is_same = a->event_count == b->event_count;
    for (size_t i = 0; is_same && i < a->event_count; i++) {
        const struct event_class *one = a->events[i];
        const struct event_class *other = b->events[i];
        is_same = one->id == other->id;
        for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
            is_same &= has_same_extent(event_scope(one, scope), event_scope(other, scope));
    }
    return is_same;
}

/* A writer may refuse, but what it writes must read back, and take the same bits. */
static inline void fuzz_writer(const struct model *model, enum metadata_language language)
{
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    if (metadata_write(model, language, &text, &err)) {
        struct model *twin = metadata_parse("twin", text.data, text.size, NULL, &err);
        if (twin ? !has_same_events(model, twin) : err.code != RUNNEL_LIMIT) {
            fprintf(stderr, "%s\n%s\n", buffer_text(&text), twin ? "the classes differ" : err.message);
            abort();
        }
        model_free(twin);
    } else if (err.code != RUNNEL_UNSUPPORTED && err.code != RUNNEL_LIMIT) {
        abort();
    }
    buffer_free(&text);
}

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
    if (!failed(&err) && model->arena.total <= LARGEST_WRITTEN_MODEL)
        for (enum metadata_language language = 0; language <= METADATA_CTF2_PROP; language++)
            fuzz_writer(model, language);
    model_free(model);
    free(text);
    return 0;
}

#endif
