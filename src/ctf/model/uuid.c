/* UUIDs as text. */
#include "ctf/model/model.h"

static bool dash_precedes(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

bool uuid_parse(const char *text, uint8_t uuid[UUID_BYTES])
{
    if (strnlen(text, UUID_TEXT_SIZE) != UUID_TEXT_SIZE - 1)
        return false;
    runnel_error ignored = { 0 };
    for (size_t i = 0; i < UUID_BYTES; i++, text += 2) {
        struct integer byte;
        if (dash_precedes(i) && *text++ != '-')
            return false;
        if (!integer_parse(text, 2, 16, false, NULL, &byte, &ignored))
            return false;
        uuid[i] = (uint8_t)byte.low;
    }
    return true;
}

void uuid_print(const uint8_t uuid[UUID_BYTES], char text[UUID_TEXT_SIZE])
{
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (dash_precedes(i))
            *text++ = '-';
        *text++ = "0123456789abcdef"[uuid[i] >> 4];
        *text++ = "0123456789abcdef"[uuid[i] & 15];
    }
    *text = '\0';
}
