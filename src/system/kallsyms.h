/* A kernel's functions, from a copy of its /proc/kallsyms or from its System.map. */
#ifndef SYSTEM_KALLSYMS_H
#define SYSTEM_KALLSYMS_H

#include "base/buffer.h"
#include "system/function_table.h"

struct kallsyms {
    struct function_table functions;
    uint64_t text, stext,
        etext;             /* The addresses of `_text`, `_stext` and `_etext`; 0 if the file lacks one. */
    struct buffer content; /* The names point into it. */
};

/* Fills a zeroed structure. Whatever it returns, kallsyms_free() must follow. */
bool kallsyms_read(struct kallsyms *kallsyms, const char *path, runnel_error *err);

void kallsyms_free(struct kallsyms *kallsyms);

#endif
