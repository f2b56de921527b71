#include "analysis/record_log.h"

/* The first is small enough to stay in a processor's cache. */
enum { NEWEST_BYTES = 256 << 10, WINDOW_RECORDS = 1024 };

void *record_log_add(struct record_log *log, runnel_error *err)
{
    struct buffer *newest = &log->newest;
    if (UNLIKELY(newest->size >= NEWEST_BYTES)) {
        if (!store_add_bytes(&log->store, newest->data, newest->size, err))
            return NULL;
        log->stored = log->last;
        newest->size = 0;
    }
    char *record = buffer_reserve(newest, log->record_size);
    if (!record) {
        fail_memory(err);
        return NULL;
    }
    newest->size += log->record_size;
    log->last++;
    return record;
}

/* Reading seldom goes forward, and then not far. */
static bool read_window(struct record_log *log, uint64_t number, runnel_error *err)
{
    uint64_t last = MIN(number + WINDOW_RECORDS / 8, log->stored);
    size_t count = (size_t)MIN(last - log->forgotten, WINDOW_RECORDS), size = count * log->record_size;
    log->window.size = 0;
    log->window_first = last - count + 1;
    char *to = buffer_reserve(&log->window, size);
    if (!to)
        return fail_memory(err);
    if (!store_read(&log->store, (log->window_first - 1 - log->forgotten) * log->record_size, to, size, err))
        return false;
    log->window.size = size;
    return true;
}

const void *record_log_get(struct record_log *log, uint64_t number, runnel_error *err)
{
    if (number <= log->forgotten)
        return NULL;
    if (number > log->stored)
        return log->newest.data + (size_t)(number - log->stored - 1) * log->record_size;
    bool is_in_window =
        number >= log->window_first && (number - log->window_first) * log->record_size < log->window.size;
    return is_in_window || read_window(log, number, err)
               ? log->window.data + (size_t)(number - log->window_first) * log->record_size
               : NULL;
}

void record_log_forget(struct record_log *log)
{
    if (log->store.size)
        store_free(&log->store);
    log->forgotten = log->stored = log->last;
    log->newest.size = log->window.size = 0;
}

void record_log_free(struct record_log *log)
{
    store_free(&log->store);
    buffer_free(&log->newest);
    buffer_free(&log->window);
}
