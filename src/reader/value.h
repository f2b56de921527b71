/* The conversions that field handles and public values share. */
#ifndef READER_VALUE_H
#define READER_VALUE_H

#include "ctf/decode/field_access.h"

/* Text that has to be converted is kept in the field access's `texts`. */
bool value_as_string(const struct value *value, struct field_access *access, const char **text, size_t *size);

#endif
