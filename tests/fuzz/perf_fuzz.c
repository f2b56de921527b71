/* Any bytes as a perf.data. Whatever opens must give sound packets, whose events are in order of time. */
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct memory_file file = memory_file(data, size);
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open(file.path, &opts, &err);
    const uint64_t damaged_bytes = runnel_reader_losses(reader)->damaged_bytes;
    uint64_t last = 0;
    for (const runnel_event *event; reader && (event = runnel_reader_next(reader, &err));
         last = event->cycles)
        if (event->cycles < last)
            abort();
    if (reader && (failed(&err) || runnel_reader_losses(reader)->damaged_bytes != damaged_bytes))
        abort();
    runnel_reader_close(reader);
    close(file.descriptor);
    return 0;
}
