/* Any value as text. Templates come here for what they have no quicker way to write. */
#ifndef OUTPUT_TEXT_TEXT_VALUE_H
#define OUTPUT_TEXT_TEXT_VALUE_H

#include "output/text/style.h"
#include "table/values.h"

void text_add_value(const struct pen *pen, const struct value *value);

/* `name = `, if the style shows the names of that scope. */
void text_add_member_name(const struct pen *pen, const char *name, enum scope scope);
bool text_shows_names(const struct style *style, enum scope scope);

/* babeltrace2 hides the integers that it has turned into times, sizes and counters. */
bool text_shows(const struct field_class *cls);

#endif
