/* A tracepoint's format text, a null byte, and a payload, which is also taken as trace_printk()'s arguments.
 */
#include "input/formats/declare.h"
#include "input/formats/ftrace/kernel_text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void transcode(const struct tracepoint *tracepoint, struct byte_run payload)
{
    /* The sanitizer sees any write past the room that was promised. */
    uint8_t *to = malloc(tracepoint_room(tracepoint, payload.size) + 1);
    if (to)
        (void)tracepoint_transcode(tracepoint, payload.data, payload.size, to + 1);
    free(to);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t text_size = size ? strnlen((const char *)data, size) : 0;
    if (text_size == size)
        return 0;
    const struct byte_run payload = { data + text_size + 1, size - text_size - 1 };
    const struct tracing_data tracing = { .abi = { size & 1, size & 2 ? 4 : 8 } };
    runnel_error err = { 0 };
    struct model *model = model_new(&err);
    struct tracepoint *tracepoint =
        model ? tracepoint_parse(&model->arena, (const char *)data, text_size, tracing.abi, &err) : NULL;
    if (tracepoint && tracepoint_find_labels(tracepoint, &model->arena, &err)) {
        tracepoint_find_pointees(tracepoint);
        transcode(tracepoint, payload);
        struct field_class *fields = declare_structure(model, &err);
        if (fields && tracepoint_declare(tracepoint, model, fields, &err) &&
            !model_set_packet_header(model, fields, &err))
            abort();
        struct buffer message = { 0 };
        kernel_add_message(&(struct kernel_text){ .tracing = &tracing }, tracepoint->print_format, payload,
                           &message);
        buffer_free(&message);
    }
    model_free(model);
    return 0;
}
