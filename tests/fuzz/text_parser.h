/* Giving a fuzzer's input to one front end as its text, past the detection of dialects, and what it accepts
 * to every writer. */
#ifndef FUZZ_TEXT_PARSER_H
#define FUZZ_TEXT_PARSER_H

#include "ctf/decode/decoder.h"
#include "ctf/metadata/metadata.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writing a larger one, with its aliases expanded, would take most of the fuzzer's time. */
enum { LARGEST_WRITTEN_MODEL = 1 << 20 };

enum { DATA_BYTES = 512, EVENTS_TRIED = 4, ROUNDS = 3 };

/* What decoding one event in one packet comes to. */
struct outcome {
    uint64_t ends[SCOPE_COUNT];
    uint64_t time, class_id, stream_id, packet_bits;
};

static inline uint64_t role_number(const struct decoder *decoder, enum role role)
{
    return decoder_role(decoder, role) ? decoder_role(decoder, role)->number : 0;
}

static inline bool decode_event(const struct event_class *event, const uint8_t *data, struct outcome *outcome)
{
    struct decoder decoder = { .base = data, .limit = DATA_BYTES * UINT64_C(8), .stream = event->stream };
    bool ok = true;
    decoder_begin(&decoder, SCOPE_PACKET_HEADER);
    for (enum scope scope = 0; ok && scope < SCOPE_COUNT; scope++) {
        ok = decoder_scope(&decoder, event_scope(event, scope));
        outcome->ends[scope] = decoder.position;
        if (scope == SCOPE_EVENT_HEADER)
            outcome->time = decoder.clock;
    }
    outcome->class_id = role_number(&decoder, ROLE_EVENT_CLASS_ID);
    outcome->stream_id = role_number(&decoder, ROLE_STREAM_ID);
    outcome->packet_bits = role_number(&decoder, ROLE_TOTAL_LENGTH);
    decoder_free(&decoder);
    return ok;
}

/* The data is mostly zeros and small numbers, so that lengths fit and selectors choose something. */
static inline bool decodes_alike(const struct model *model, const struct model *twin)
{
    uint8_t data[DATA_BYTES + READ_SLACK] = { 0 };
    uint64_t seed = model->source.size;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < DATA_BYTES; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            data[i] = (uint8_t)(seed >> 62 ? seed >> 32 & seed >> 40 & 3 : seed >> 48 & 0xFF >> 4 * round);
        }
        for (size_t i = 0; i < MIN(model->event_count, EVENTS_TRIED); i++) {
            struct outcome want;
            struct outcome got;
            if (decode_event(model->events[i], data, &want) &&
                !(decode_event(twin->events[i], data, &got) && memcmp(&want, &got, sizeof got) == 0))
                return false;
        }
    }
    return true;
}

/* A writer may refuse, but what it writes must read back, and decode the same. */
static inline void fuzz_writer(const struct model *model, enum metadata_language language)
{
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    if (metadata_write(model, language, &text, &err)) {
        struct model *twin = metadata_parse("twin", text.data, text.size, NULL, &err);
        if (twin ? twin->event_count != model->event_count || !decodes_alike(model, twin)
                 : err.code != RUNNEL_LIMIT) {
            fprintf(stderr, "%s\n%s\n", buffer_text(&text), twin ? "it decodes differently" : err.message);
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
