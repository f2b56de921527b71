/* The metadata language of CTF 2, with the spellings of its release candidates. */
#ifndef CTF_METADATA_CTF2_CTF2_H
#define CTF_METADATA_CTF2_CTF2_H

#include "ctf/metadata/lower/lower.h"

/* It comes before each fragment. */
#define RECORD_SEPARATOR '\x1E'

/* Parses `model->source` into the model. */
bool ctf2_read(struct model *model, runnel_error *err);

extern const struct language ctf2_language;

#endif
