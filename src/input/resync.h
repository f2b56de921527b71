/* Guessing where events start in a stream that has no packets. */
#ifndef INPUT_RESYNC_H
#define INPUT_RESYNC_H

#include "input/packet_cursor.h"

/* At a stream's start, where a banner may decode as events: moves as resync_find() does, and says so, only if
 * those events do not look real and better ones follow. */
bool resync_skip_start(struct packet_cursor *cursor, runnel_error *err);

/* Moves the cursor to the next byte from which a long run of events decodes, with known ids and plausible
 * times. False if there is none, or with `err` set. */
bool resync_find(struct packet_cursor *cursor, runnel_error *err);

#endif
