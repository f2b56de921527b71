/* Guessing where events start in a stream that has no packets. */
#ifndef SOURCE_RESYNC_H
#define SOURCE_RESYNC_H

#include "source/cursor.h"

/* Whether the events where the cursor stands look real. The cursor stays there. */
bool resync_is_plausible(struct cursor *cursor, runnel_error *err);

/* Moves the cursor to the next byte from which a long run of events decodes, with known ids and plausible
 * times. False if there is none, or with `err` set. */
bool resync_find(struct cursor *cursor, runnel_error *err);

#endif
