/* The front end for TSDL: CTF 1.8.3, and the draft that came just before it. */
#ifndef CTF_METADATA_TSDL_TSDL_H
#define CTF_METADATA_TSDL_TSDL_H

#include "ctf/metadata/packets.h"

enum tsdl_version {
    TSDL_1_8,
    TSDL_PRE_1_8,
    TSDL_UNMARKED, /* Text with no signature: 1.8 if it says so and needs none of the draft's relaxations. */
};

/* Parses `model->source`, whose text ends with a null byte. */
bool tsdl_read(struct model *model, enum tsdl_version version, const struct framing *framing,
               runnel_error *err);

#endif
