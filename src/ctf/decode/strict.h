/* The rules about data that only `check` applies. Events that break them can still be read. */
#ifndef CTF_DECODE_STRICT_H
#define CTF_DECODE_STRICT_H

#include "ctf/decode/decoder.h"

/* Checks a value whose children, if any, are all of a fixed size. Fails through `decoder->error`. */
bool strict_check(struct decoder *decoder, const struct value *value);

#endif
