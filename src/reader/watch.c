/* Telling the caller how far the reading is, and letting it stop. */
#include "reader/reader.h"

void runnel_reader_watch(runnel_reader *reader, runnel_progress_handler *handler, void *context)
{
    if (!reader)
        return;
    struct watch *watch = &reader->watch;
    watch->handler = handler;
    watch->context = context;
    watch->total = 0;
    for (size_t i = 0; i < reader->catalog.file_count; i++)
        watch->total = add_saturating(watch->total, reader->catalog.files[i]->size);
    if (watch->total == SIZE_UNKNOWN)
        watch->total = 0;
    reader->reading.settings.kibibytes_read = &watch->kibibytes_read;
}

void reader_tell_progress(runnel_reader *reader)
{
    struct watch *watch = &reader->watch;
    uint64_t bytes = (uint64_t)atomic_load_explicit(&watch->kibibytes_read, memory_order_relaxed) << 10;
    if (watch->total)
        bytes = MIN(bytes, watch->total);
    if (!failed(&reader->failure) && !watch->handler(watch->context, bytes, watch->total))
        error_set(&reader->failure, RUNNEL_STOPPED, "the reading was stopped");
}
