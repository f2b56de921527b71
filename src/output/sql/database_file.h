/* Writing a new file in SQLite's format (https://www.sqlite.org/fileformat2.html).
 *
 * An export only appends rows, so each table's B-tree is built from its leaves up, and each page is written
 * once, when it is full. Inserting through SQLite costs several times as much for each row, and creating a
 * table there takes longer the more tables there are. */
#ifndef OUTPUT_SQL_DATABASE_FILE_H
#define OUTPUT_SQL_DATABASE_FILE_H

#include "output/sink.h"
#include "output/sql/record.h"

/* With 256 children for an interior page, so many levels reach every page that a file can have. */
enum { MOST_TREE_LEVELS = 4 };

/* What is not yet written of one table. A zeroed one has no rows. Its members are private. */
struct table_tree {
    uint64_t row_count;
    struct buffer cells, cell_starts; /* Of the last leaf. */
    struct buffer
        children[MOST_TREE_LEVELS]; /* Of the last interior page of each level, from the leaves up. */
};

/* Its members are private. */
struct database_file {
    struct sink sink;
    struct buffer pages; /* Not yet written. */
    uint32_t page_count;
    struct table_tree schema;
    struct buffer long_record;
};

/* The file exists, and is empty. Whatever it returns, database_file_close() must follow. */
bool database_file_open(struct database_file *file, const char *path, runnel_error *err);

/* Appends a row to a table, and empties the record. */
bool database_file_add_row(struct database_file *file, struct table_tree *table, struct sql_record *record,
                           runnel_error *err);

/* Lists a table that has all its rows, or with no `table` a view. `statement` is what would create it. */
bool database_file_declare(struct database_file *file, const char *name, const char *statement,
                           struct table_tree *table, runnel_error *err);

/* Completes the file, unless `err` is set. */
bool database_file_close(struct database_file *file, runnel_error *err);

void table_tree_free(struct table_tree *table);

#endif
