/* Events and answers as typed columns, through Apache Arrow's C interface. docs/python.md lists the columns
 * and types. */
#ifndef RUNNEL_ARROW_H
#define RUNNEL_ARROW_H

#include <runnel/query.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow fixes these three structures and their guards, so that any library may declare them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *batch);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *private_data;
};
#endif

typedef struct runnel_tables runnel_tables; /* With its reader, one thread at a time. */

/* For runnel_tables_opts.flags. */
enum {
    RUNNEL_TABLE_FOR_EACH_NAME = 1 << 0, /* And not one table for all the events. */
};

/* It follows the rules of runnel_reader_opts. */
typedef struct runnel_tables_opts {
    size_t size;
    const char *const *columns; /* Their names, in the order wanted. The default is all. */
    size_t column_count;
    size_t batch_rows; /* At most this many; fewer where rows are large or rare. By default, up to 65,536. */
    uint64_t flags;
} runnel_tables_opts;

/* Takes the events that `reader` selects, in order of time. `opts` may be NULL, and is not kept. The reader
 * must then be used for nothing but runnel_reader_losses(), and be closed after the result.
 *
 * Threads are followed only if a column of the thread is wanted. A reader that has given events without
 * runnel_reader_track_threads() has no such columns. */
RUNNEL_API runnel_tables *runnel_tables_open(runnel_reader *reader, const runnel_tables_opts *opts,
                                             runnel_error *err);
/* The same for spans, which make one table, and must outlast it too. */
RUNNEL_API runnel_tables *runnel_tables_open_spans(runnel_spans *spans, const runnel_tables_opts *opts,
                                                   runnel_error *err);
/* The same for a table of answers, such as "threads" or "open_spans", of a reader that has given no event
 * yet. docs/tables.md lists them. Fails with RUNNEL_NOT_FOUND if there is none of that name. */
RUNNEL_API runnel_tables *runnel_tables_open_named(runnel_reader *reader, const char *name,
                                                   const runnel_tables_opts *opts, runnel_error *err);
/* The same for the result of a query in SQL, as docs/sql.md describes it. Of several statements, the last
 * that has columns counts. They run inside this call, and the result is held in memory. */
RUNNEL_API runnel_tables *runnel_tables_open_sql(runnel_reader *reader, const char *statements,
                                                 const runnel_tables_opts *opts, runnel_error *err);
/* `tables` may be NULL. Schemas and batches stay valid until their own `release` is called, on any thread. */
RUNNEL_API void runnel_tables_close(runnel_tables *tables);

/* The name of each table of answers in turn, and of each column of the table of that index; NULL past the
 * last. `about`, which may be NULL, gets a line of help. The strings last for ever. */
RUNNEL_API const char *runnel_named_table(size_t index, const char **about);
RUNNEL_API const char *runnel_named_table_column(size_t table, size_t index, const char **about);

/* The event name of each table in turn, or "" for a table of all events; NULL past the last. */
RUNNEL_API const char *runnel_tables_name(const runnel_tables *tables, size_t index);

/* The columns of the table of that index. */
RUNNEL_API bool runnel_tables_schema(const runnel_tables *tables, size_t index, struct ArrowSchema *schema,
                                     runnel_error *err);

/* Gives the next batch, which is never empty, and the index of its table; `index` may be NULL. Returns false
 * at the end if `err` is still clear, otherwise on failure. */
RUNNEL_API bool runnel_tables_next(runnel_tables *tables, size_t *index, struct ArrowArray *batch,
                                   runnel_error *err);

/* Makes a stream of the only table. The stream owns `tables`, which a failure closes. Release it before
 * the reader is closed. */
RUNNEL_API bool runnel_tables_into_stream(runnel_tables *tables, struct ArrowArrayStream *stream,
                                          runnel_error *err);

#ifdef __cplusplus
}
#endif

#endif
