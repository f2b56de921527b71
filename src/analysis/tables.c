#include "analysis/tables.h"

#include "base/suggest.h"

#define TABLE(name) extern const struct table_def name##_table;
#include "tables.inc"
#undef TABLE

const struct table_def *const table_defs[] = {
#define TABLE(name) &name##_table,
#include "tables.inc"
#undef TABLE
    NULL,
};

const struct table_def *table_def_named(const char *name, runnel_error *err)
{
    struct suggestion suggestion = { .typed = name };
    for (const struct table_def *const *def = table_defs; *def; def++) {
        if (strcmp((*def)->name, name) == 0)
            return *def;
        suggest(&suggestion, (*def)->name);
    }
    error_set(err, RUNNEL_NOT_FOUND, "no table is named \"%s\"%s", name, suggestion_hint(&suggestion));
    return NULL;
}
