/* A cut lacks events and packets from which its original learnt of threads and of losses. It stores when that
 * was, and its reader learns the same at those times. */
#ifndef SYSTEM_REPLAY_H
#define SYSTEM_REPLAY_H

#include "system/cut.h"

/* Call it once the state at a cut's start is saved. The system then keeps what the cut must store. */
void replay_start_recording(struct system *system, const struct cut *cut, runnel_error *err);

/* Appends that, for `cut_being_saved`. */
bool replay_save(struct system *system, struct buffer *out, runnel_error *err);

/* For a reading that begins at `since`. */
bool replay_load(struct system *system, const struct cut *cut, int64_t since, runnel_error *err);

/* Learns all that is due by that time. Returns when more is due; INT64_MAX if nothing is. */
int64_t replay_until(struct system *system, int64_t time, runnel_error *err);

#endif
