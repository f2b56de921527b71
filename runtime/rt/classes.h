/* The event classes of the process's macros. Sites that are alike share one, and none is ever removed, so an
 * id means the same in every recording, in a forked child, and after a library has been loaded again.
 *
 * One thread at a time may call these functions, which are safe in a signal handler. */
#ifndef RT_CLASSES_H
#define RT_CLASSES_H

#include "rt/fields.h"

/* The state of a site is its class's id plus FIRST_CLASS_STATE. The events of a site that could get no class
 * are counted as discarded, and so are the ends of its scopes, which have the next state. */
enum { NO_CLASS_STATE = RUNNEL_RT_UNRESOLVED + 1, FIRST_CLASS_STATE = NO_CLASS_STATE + 2 };

/* By id. Any thread may read one, once it has seen its state in a site. */
extern const struct payload *class_payloads;

/* Finds or adds the class, and for a scope that of its end too. Returns the state. */
uint32_t classes_declare(const runnel_rt_description *site);

/* The metadata of all of them. It only grows. */
const char *classes_text(size_t *size);

#endif
