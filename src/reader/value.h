/* The conversions that field handles and public values share. */
#ifndef READER_VALUE_H
#define READER_VALUE_H

#include "ctf/decode/field_access.h"

static inline bool value_is_whole_number(const struct value *value)
{
    return value->cls && value->cls->kind <= FIELD_VAR_BIT_ARRAY && value->cls->kind != FIELD_FLOAT;
}

bool value_as_double(const struct value *value, double *number);

/* Text that has to be converted is kept in the field access's `texts`. */
bool value_as_string(const struct value *value, struct field_access *access, const char **text, size_t *size);

#endif
