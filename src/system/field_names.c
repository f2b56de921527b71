#include "system/field_names.h"

#include <inttypes.h>

static const char *first_label(const struct value *value, const struct integer *number)
{
    for (size_t i = 0; i < value->cls->mapping_count; i++)
        if (value_has_label(value, number, &value->cls->mappings[i]))
            return value->cls->mappings[i].label;
    return NULL;
}

bool field_add_as_name(struct buffer *out, const struct probe *probe, struct field_access *access,
                       const runnel_event *event)
{
    const char *text;
    size_t size;
    struct value value;
    struct value_words room;
    if (probe_text(probe, access, event, &text, &size)) {
        buffer_add(out, text, size);
        return true;
    }
    if (!probe_value(probe, access, event, &value) || !value_is_whole_number(&value))
        return false;
    const struct integer number = value_integer(&value, &room);
    uint64_t address;
    if ((text = first_label(&value, &number)) != NULL)
        buffer_add_text(out, text);
    else if (value.cls->base == 16 && value_u64(&value, &address))
        buffer_printf(out, "0x%" PRIx64, address);
    else
        integer_print(out, &number);
    return true;
}
