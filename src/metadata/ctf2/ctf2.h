/* The metadata language of CTF 2, with the spellings of its release candidates. */
#ifndef METADATA_CTF2_CTF2_H
#define METADATA_CTF2_CTF2_H

#include "model/model.h"

/* Parses `model->source` into the model. */
bool ctf2_read(struct model *model, runnel_error *err);

#endif
