/* A cut by threads lacks the events of other threads, which may tell when a tid was used again, or what a
 * process is called. So it stores when the original learnt such facts, and its reader learns them then too.
 */
#ifndef SYSTEM_THREAD_CHANGES_H
#define SYSTEM_THREAD_CHANGES_H

#include "system/checkpoint.h"

/* Appends the changes in the time of `cut_being_saved`, of the threads and processes that are saved. */
bool thread_changes_save(struct system *system, struct buffer *out, runnel_error *err);

/* Takes those of a cut that are due at `since` or later. */
bool thread_changes_load(struct system *system, const struct cut *cut, int64_t since, runnel_error *err);

/* Makes the changes that are due by that time. Returns when the next is; INT64_MAX if there is none. */
int64_t thread_changes_apply(struct system *system, int64_t time, runnel_error *err);

#endif
