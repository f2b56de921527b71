/* Choosing between the short and the long form of an event header. */
#ifndef GEN_EVENT_HEADER_H
#define GEN_EVENT_HEADER_H

#include "gen/pass.h"

/* Writes an event header, in its short form where that will do. */
void pass_event_header(struct gen_pass *pass, const struct field_class *header);

#endif
