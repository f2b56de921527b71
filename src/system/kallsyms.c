#include "system/kallsyms.h"

#include "base/file.h"

#include <stdlib.h>

enum { MOST_KALLSYMS_BYTES = 256 << 20 };

/* The file has no sizes. A function reaches to the next symbol, but not across the gap after a module. */
enum { MOST_FUNCTION_BYTES = 128 << 10 };

/* A line is an address, a letter for the kind, a name and perhaps a module. */
static bool take_line(struct kallsyms *kallsyms, char *line, runnel_error *err)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16);
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    char *name = rest + 3;
    name[strcspn(name, " \t\r")] = '\0';
    uint64_t *landmark = !strcmp(name, "_text")    ? &kallsyms->text
                         : !strcmp(name, "_stext") ? &kallsyms->stext
                         : !strcmp(name, "_etext") ? &kallsyms->etext
                                                   : NULL;
    if (landmark)
        *landmark = address;
    bool is_code = strchr("tTwW", rest[1]) && !landmark;
    const struct function_entry entry = { address, is_code, name, .is_global = rest[1] == 'T' };
    return !address || function_table_add(&kallsyms->functions, &entry, err);
}

/* Other symbols were listed only to end the functions before them. */
static void keep_functions(struct function_table *table)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct function_entry entry = table->entries[i];
        const uint64_t room = i + 1 < table->count ? table->entries[i + 1].start - entry.start : UINT64_MAX;
        if (!entry.size)
            continue;
        entry.size = MIN(room, (uint64_t)MOST_FUNCTION_BYTES);
        table->entries[kept++] = entry;
    }
    table->count = kept;
}

bool kallsyms_read(struct kallsyms *kallsyms, const char *path, runnel_error *err)
{
    if (!file_read(path, MOST_KALLSYMS_BYTES, &kallsyms->content, err))
        return false;
    buffer_add_char(&kallsyms->content, '\0');
    char *rest = buffer_check(&kallsyms->content, err) ? kallsyms->content.data : NULL;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        if (*line && !take_line(kallsyms, line, err))
            return fail(err, RUNNEL_USAGE, "line %zu of %s is not an address, a letter and a symbol's name",
                        number, path);
    }
    function_table_sort(&kallsyms->functions);
    keep_functions(&kallsyms->functions);
    return kallsyms->functions.count ||
           fail(err, RUNNEL_USAGE, "%s has no function's address; only root sees them in /proc/kallsyms",
                path);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    function_table_free(&kallsyms->functions);
    buffer_free(&kallsyms->content);
}
