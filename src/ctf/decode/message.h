/* The text of a message that was traced as a format and its arguments. */
#ifndef CTF_DECODE_MESSAGE_H
#define CTF_DECODE_MESSAGE_H

#include "ctf/decode/value.h"

/* Appends what printf would have written. The format is untrusted: a conversion that is unknown, or that does
 * not suit its argument, is shown as it stands. */
void message_format(struct buffer *out, const char *format, const struct value *arguments, size_t count);

#endif
