/* The rules about data that `check` applies and reading can do without. */
#ifndef DECODE_STRICT_H
#define DECODE_STRICT_H

#include "decode/decoder.h"

/* Checks a value whose children, if any, are all of a fixed size. Fails through `decoder->error`. */
bool strict_check(struct decoder *decoder, const struct value *value);

#endif
