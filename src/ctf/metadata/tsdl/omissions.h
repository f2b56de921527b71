/* TSDL may leave out its stream block and its clock, and may also declare them last. So a text that lost its
 * end can parse, and would then read the data with the wrong layout or the wrong times. */
#ifndef CTF_METADATA_TSDL_OMISSIONS_H
#define CTF_METADATA_TSDL_OMISSIONS_H

#include "ctf/metadata/packets.h"
#include "ctf/metadata/tsdl/parser.h"

/* After classes_build(). Fails if a block was left out of a text that is known to be cut, or if the rest of
 * the text shows that the block once existed. */
bool omissions_check(struct parser *p, const struct framing *framing);

#endif
