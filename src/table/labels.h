/* An enumeration's or a bit map's labels as one cell. */
#ifndef TABLE_LABELS_H
#define TABLE_LABELS_H

#include "ctf/decode/value.h"

/* Appends those that match, with "|" between them. False if none does. */
bool add_joined_labels(struct buffer *out, const struct value *value);

#endif
