/* The front end for proposal 1.6, whose metadata reads like C. */
#ifndef CTF_METADATA_PROP16_PROP16_H
#define CTF_METADATA_PROP16_PROP16_H

#include "ctf/metadata/packets.h"

/* Parses `model->source`, whose text ends with a null byte and holds no other. */
bool prop16_read(struct model *model, const struct framing *framing, runnel_error *err);

#endif
