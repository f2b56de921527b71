/* The metadata language of CTF 2, with the spellings of its release candidates. */
#ifndef METADATA_CTF2_CTF2_H
#define METADATA_CTF2_CTF2_H

#include "metadata/lower/lower.h"

/* It comes before each fragment. */
#define RECORD_SEPARATOR '\x1E'

/* Parses `model->source` into the model. */
bool ctf2_read(struct model *model, runnel_error *err);

extern const struct language ctf2_language;

#endif
