#include "table/labels.h"

bool add_joined_labels(struct buffer *out, const struct value *value)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    const struct mapping *mapping = value->cls->mappings;
    bool has_any = false;
    for (size_t left = value->cls->mapping_count; left; left--, mapping++)
        if (value_has_label(value, &number, mapping)) {
            buffer_add(out, "|", has_any);
            buffer_add_text(out, mapping->label);
            has_any = true;
        }
    return has_any;
}
