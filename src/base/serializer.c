/* Numbers are LEB128, and signed ones have their sign in the lowest bit. */
#include "base/serializer.h"

static void save_number(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(out, (char)(value | 0x80));
    buffer_add_char(out, (char)value);
}

static uint64_t load_number(struct serializer *serializer)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && serializer->next != serializer->end && !serializer->is_bad;
         shift += 7) {
        uint8_t byte = *serializer->next++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    serializer->is_bad = true;
    return 0;
}

void serialize_u64(struct serializer *serializer, uint64_t *value)
{
    if (serializer->out)
        save_number(serializer->out, *value);
    else
        *value = load_number(serializer);
}

void serialize_i64(struct serializer *serializer, int64_t *value)
{
    uint64_t bits = serializer->out ? (uint64_t)*value << 1 ^ (*value < 0 ? UINT64_MAX : 0) : 0;
    serialize_u64(serializer, &bits);
    *value = (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

void serialize_u32(struct serializer *serializer, uint32_t *value)
{
    uint64_t wide = serializer->out ? *value : 0;
    serialize_u64(serializer, &wide);
    serializer->is_bad |= wide > UINT32_MAX;
    *value = (uint32_t)wide;
}

void serialize_bool(struct serializer *serializer, bool *value)
{
    uint64_t wide = serializer->out && *value;
    serialize_u64(serializer, &wide);
    *value = wide != 0;
}

void serialize_bytes(struct serializer *serializer, const void **bytes, size_t *size)
{
    uint64_t wide = serializer->out ? *size : 0;
    serialize_u64(serializer, &wide);
    if (serializer->out) {
        buffer_add(serializer->out, *bytes, *size);
        return;
    }
    serializer->is_bad |= wide > (uint64_t)(serializer->end - serializer->next);
    *size = serializer->is_bad ? 0 : (size_t)wide;
    *bytes = *size ? serializer->next : (const void *)"";
    if (*size)
        serializer->next += *size;
}

/* A text is stored with its null byte, so that NULL can be no bytes at all. */
void serialize_text(struct serializer *serializer, const char **text)
{
    const void *bytes = serializer->out ? *text : NULL;
    size_t size = bytes ? strlen(bytes) + 1 : 0;
    serialize_bytes(serializer, &bytes, &size);
    serializer->is_bad |= size && ((const char *)bytes)[size - 1];
    *text = size && !serializer->is_bad ? bytes : NULL;
}

bool serialize_more(struct serializer *serializer, bool has_more)
{
    serialize_bool(serializer, &has_more);
    return has_more;
}
