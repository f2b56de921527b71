/* An event object points into its reader's batch, and decodes what is asked of it. If it is still in use when
 * the reader moves on or ends, it is detached: it gets all its values, and needs the reader no more. */
#ifndef EVENT_H
#define EVENT_H

#include "reader.h"

/* An object for the next event of the batch. */
PyObject *event_attach(struct reader *reader);

/* Ends the batch. False, with an exception raised, if some event lost its values for lack of memory. */
bool events_detach(struct reader *reader);

#endif
