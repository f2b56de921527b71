/* Metadata, a zero byte, then a data stream: plans, the general decoder, every format, and inspect. */
#include "reader/reader.h"
#include "reading.h"

enum { MOST_PRINTED = 40 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print(const struct fuzzed_trace *trace, unsigned choice)
{
    runnel_error err = { 0 };
    struct sink sink = { .descriptor = open("/dev/null", O_WRONLY | O_CLOEXEC), .name = "nothing" };
    struct style style = style_default();
    runnel_reader *reader = fuzzed_open(trace, 0, &err);
    reader_edit_query(reader, &err)->limit = MOST_PRINTED;
    struct cursor *cursor = reader_cursor(reader, &err);
    style.format = (enum output_format)(choice % 3);
    if (choice == 3)
        inspector_run(cursor, &sink, &err);
    else if (!printer_run(cursor, &style, &sink, &err))
        abort();
    runnel_reader_close(reader);
    close(sink.descriptor);
}

/* The general decoder must accept each event that the walk gives, and end it where its plan does. */
static uint64_t count_by_decoding(const struct fuzzed_trace *trace, uint32_t flags)
{
    runnel_error err = { 0 };
    runnel_reader *reader = fuzzed_open(trace, flags, &err);
    struct decoder decoder = { .is_strict = flags & RUNNEL_VALIDATE };
    uint64_t count = 0;
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL; count++) {
        if (!decoder_enter_packet(&decoder, event->packet))
            abort();
        decoder.last_order = ORDER_NONE;
        if (!decoder_load_event(&decoder, event) ||
            decoder.position != field_access_event_end(event->packet->origin->access, event))
            abort();
    }
    decoder_free(&decoder);
    runnel_reader_close(reader);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *zero = size ? memchr(data, 0, size) : NULL;
    if (!zero)
        return 0;
    size_t text_size = (size_t)(zero - data);
    const struct fuzzed_trace trace = { memory_file(data, text_size),
                                        memory_file(zero + 1, size - text_size - 1) };
    uint64_t errors, strict_errors, count = fuzzed_count(&trace, 0, &errors);
    if (count != UINT64_MAX) {
        uint64_t strict_count = fuzzed_count(&trace, RUNNEL_VALIDATE, &strict_errors);
        if (!strict_errors && (errors || strict_count != count))
            abort();
        if (count_by_decoding(&trace, strict_errors ? 0 : RUNNEL_VALIDATE) != count)
            abort();
        print(&trace, (unsigned)(size % 4));
    }
    fuzzed_close(&trace);
    return 0;
}
