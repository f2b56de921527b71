/* An enumeration's or a bit map's labels as one cell. */
#ifndef OUTPUT_LABELS_H
#define OUTPUT_LABELS_H

#include "decode/value.h"

/* Appends those that match, with "|" between them. False if none does. */
bool add_joined_labels(struct buffer *out, const struct value *value);

#endif
