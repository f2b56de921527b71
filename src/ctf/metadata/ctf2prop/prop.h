/* The metadata language of CTF2-PROP-1.0, the proposal of 2016 for CTF 2. */
#ifndef CTF_METADATA_CTF2PROP_PROP_H
#define CTF_METADATA_CTF2PROP_PROP_H

#include "ctf/metadata/lower/lower.h"

/* Parses `model->source` into the model. */
bool prop_read(struct model *model, runnel_error *err);

extern const struct language prop_language;

#endif
