/* C source under construction. In it, `$` stands for the identifier prefix and `@` for the same in capitals.
 * Only identifiers and numbers may be formatted into it, never text as a configuration gave it. */
#ifndef GEN_CODE_H
#define GEN_CODE_H

#include "base/buffer.h"

struct code {
    struct buffer text;
    unsigned depth;
};

/* Adds lines, indented by the braces that begin and end them. A newline is added after the last. */
void code_line(struct code *code, const char *format, ...) PRINTF_LIKE(2);

/* Adds text as it is. */
void code_text(struct code *code, const char *text);

/* Moves the text of `from` to the end of `code`. */
void code_take(struct code *code, struct code *from);

/* Appends the code with its prefixes spelled out. */
void code_finish(const struct code *code, const char *prefix, struct buffer *out);

#endif
