/* The front end for RFC 1.1, whose types inherit their attributes and whose streams are called sections. */
#ifndef CTF_METADATA_RFC11_RFC11_H
#define CTF_METADATA_RFC11_RFC11_H

#include "ctf/metadata/packets.h"

/* Parses `model->source`, whose text ends with a null byte and holds no other. */
bool rfc11_read(struct model *model, const struct framing *framing, runnel_error *err);

#endif
