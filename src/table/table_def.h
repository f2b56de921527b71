/* A table of answers, declared once. Each file of analysis/tables/ defines one, named FILE_table, and that
 * makes it a table in SQL, in the SQLite export, in Python and in C. */
#ifndef TABLE_TABLE_DEF_H
#define TABLE_TABLE_DEF_H

#include "trace/pass.h"

/* What a member of a row is, and which of its values stands for one that is not known. */
enum column_type {
    COLUMN_INTEGER,  /* int64_t; negative. */
    COLUMN_TIME,     /* int64_t nanoseconds; TIME_NONE. */
    COLUMN_DURATION, /* int64_t nanoseconds; negative. */
    COLUMN_REAL,     /* double, which is always known. */
    COLUMN_TEXT,     /* const char *, which may be invalid UTF-8; NULL. */
    COLUMN_JSON,     /* const char *; NULL. */
};

struct column_def {
    const char *name;
    enum column_type type;
    size_t offset; /* In the row. */
    const char *about;
};

#define COLUMN(row, name, member, type, about)                                                               \
    {                                                                                                        \
        name, COLUMN_##type, offsetof(row, member), about                                                    \
    }

/* The columns of a member `who` of the type runnel_thread. */
#define THREAD_COLUMNS(row)                                                                                  \
    COLUMN(row, "tid", who.tid, INTEGER, "the thread's id"),                                                 \
        COLUMN(row, "pid", who.pid, INTEGER, "its process's id"),                                            \
        COLUMN(row, "procname", who.name, TEXT, "its name at the time"),                                     \
        COLUMN(row, "cpu", who.cpu, INTEGER, "the CPU that it was on")
#define IDENTITY_COLUMNS(row)                                                                                \
    COLUMN(row, "utid", who.utid, INTEGER, "the thread's key in the table threads"),                         \
        COLUMN(row, "upid", who.upid, INTEGER, "its process's key in the table processes"),                  \
        COLUMN(row, "host", who.host, TEXT, "the machine's name")

enum { MOST_TABLE_COLUMNS = 63 };

struct table_request {
    uint64_t columns; /* Those that will be read, a bit for each. The others may hold anything. */
    /* Rows whose column `time` is outside these times may be left out. Where they are bounded, no other table
     * shares the pass. */
    struct time_range times;
    bool must_read_all; /* Reading only part of the trace for those times has turned out to be too little. */
    bool is_optional; /* No one asked for this table in particular, so it is empty where it does not apply. */
};

/* Where a table puts its rows. Whoever reads them empties it after each step of the pass. */
struct rows {
    struct buffer bytes;
    struct arena texts; /* For texts that nothing else keeps for as long. */
    size_t count;
    bool needs_all; /* The table asks to be read again with `must_read_all`. */
    /* May be NULL. A table that makes very many rows in one step calls it now and then, to have them emptied.
     */
    void (*take_early)(void *context, runnel_error *err);
    void *context;
};

/* Room for one more row, for the caller to fill. NULL with `err` set. */
static inline void *rows_add(struct rows *rows, size_t size, runnel_error *err)
{
    char *row = buffer_reserve(&rows->bytes, size);
    if (!row) {
        fail_memory(err);
        return NULL;
    }
    rows->bytes.size += size;
    rows->count++;
    return row;
}
#define ROWS_ADD(rows, type, err) ((type *)rows_add(rows, sizeof(type), err))

void rows_clear(struct rows *rows);
void rows_free(struct rows *rows);

struct table_def {
    const char *name, *about;
    const struct column_def *columns;
    size_t column_count, row_size;

    bool outranks_events; /* It keeps its name even if an event has the same. */

    /* A table that can read less for the requested times has these two. The first narrows the query to what
     * those times need. The second gives a row a number that does not depend on them. */
    void (*narrow)(struct query *query, const struct table_request *request);
    uint64_t (*row_id)(const void *row);

    /* Adds the table's observers to the pass, and fills a zeroed state of `state_size` bytes. The request and
     * the rows outlast that state. Whatever it returns, `close` follows; that may be NULL. */
    size_t state_size;
    bool (*open)(void *state, struct pass *pass, const struct table_request *request, struct rows *rows,
                 runnel_error *err);
    void (*close)(void *state);
};

bool table_request_wants(const struct table_request *request, const struct table_def *def,
                         const char *column);

/* The value of a column in a row. */

static inline int64_t column_number(const struct column_def *column, const void *row)
{
    int64_t number;
    memcpy(&number, (const char *)row + column->offset, sizeof number);
    return number;
}

static inline double column_real(const struct column_def *column, const void *row)
{
    double number;
    memcpy(&number, (const char *)row + column->offset, sizeof number);
    return number;
}

static inline const char *column_text(const struct column_def *column, const void *row)
{
    const char *text;
    memcpy((void *)&text, (const char *)row + column->offset, sizeof text);
    return text;
}

static inline bool column_holds_text(const struct column_def *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_JSON;
}

static inline bool column_is_null(const struct column_def *column, const void *row)
{
    if (column_holds_text(column))
        return !column_text(column, row);
    if (column->type == COLUMN_REAL)
        return false;
    return column->type == COLUMN_TIME ? column_number(column, row) == TIME_NONE
                                       : column_number(column, row) < 0;
}

#endif
