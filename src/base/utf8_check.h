/* Telling well-formed UTF-8 from the rest. It allocates nothing, so that errors can use it. */
#ifndef BASE_UTF8_CHECK_H
#define BASE_UTF8_CHECK_H

#include "base/compiler.h"

/* The bytes in the character that starts `text`, of which `size` (not 0) are readable. 0 if it is cut short,
 * overlong, a surrogate or past U+10FFFF. */
static inline size_t utf8_character_size(const void *text, size_t size)
{
    const unsigned char *bytes = text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t needed = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || size < needed)
        return 0;
    unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    for (size_t i = 2; i < needed; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return needed;
}

/* Whether well-formed UTF-8 starts with a character that could steer a terminal: a C0 or C1 control, a line
 * or paragraph separator, or one that reverses the text after it. */
static inline bool is_control_character(const void *text)
{
    const unsigned char *bytes = text;
    if (bytes[0] == 0xE2)
        return (bytes[1] == 0x80 && bytes[2] >= 0xA8 && bytes[2] <= 0xAE) ||
               (bytes[1] == 0x81 && bytes[2] >= 0xA6 && bytes[2] <= 0xA9);
    return bytes[0] < 0x20 || bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0);
}

#endif
