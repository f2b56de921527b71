/* Records of one size that are appended, and read again mostly from the newest to the oldest. Only the newest
 * stay in memory. */
#ifndef ANALYSIS_RECORD_LOG_H
#define ANALYSIS_RECORD_LOG_H

#include "base/store.h"

/* Zeroed but for `record_size`, it is empty. Records are numbered from 1, and no number is used twice. */
struct record_log {
    size_t record_size;
    uint64_t last;      /* The number of the newest. */
    uint64_t forgotten; /* Those up to this number are gone. */

    /* Private. */
    struct store store;
    struct buffer newest, window;
    uint64_t stored;       /* Those after this number are in `newest`. */
    uint64_t window_first; /* The number of the first in `window`. */
};

/* Room for the record `log->last`, for the caller to fill. NULL with `err` set. */
void *record_log_add(struct record_log *log, runnel_error *err);

/* It lasts until the next call. NULL if it is gone or its number is 0, or with `err` set. */
const void *record_log_get(struct record_log *log, uint64_t number, runnel_error *err);

void record_log_forget(struct record_log *log);
void record_log_free(struct record_log *log);

#endif
