/* The walk's hot loops, which go by plans and leave anything unusual to the general decoder. */
#ifndef CTF_DECODE_PLAN_WALK_PRIVATE_H
#define CTF_DECODE_PLAN_WALK_PRIVATE_H

#include "ctf/decode/walk.h"

/* Takes up to `room` events, and returns how many. 0 if the next needs the general decoder. `events` may be
 * NULL, to count only. */
size_t walk_with_plans(struct walk *walk, runnel_event *events, size_t room);

#endif
