/* What every kind of runnel_tables has. Each kind embeds it, and makes its batches. */
#ifndef OUTPUT_ARROW_TABLES_H
#define OUTPUT_ARROW_TABLES_H

#include "output/arrow/batches.h"
#include "output/arrow/design.h"

struct runnel_tables {
    /* Does some work, which may add to `ready`; it is empty before. False once nothing more will come. */
    bool (*advance)(runnel_tables *tables, runnel_error *err);
    /* Frees what the embedding structure holds. */
    void (*finish)(runnel_tables *tables);

    runnel_reader *reader;
    struct design design;
    struct batches ready;
    runnel_error failure; /* Reported after the batches before it. */
    bool has_ended, warned_of_misfit;
};

/* Checks the options and copies them to `own`, and allocates `size` zeroed bytes that start with tables. */
runnel_tables *tables_new(size_t size, runnel_reader *reader, const runnel_tables_opts *opts,
                          runnel_tables_opts *own, runnel_error *err);

#endif
