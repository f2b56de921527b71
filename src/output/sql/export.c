/* Writing all the tables to a database. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

struct database_exporter {
    sqlite3 *database;
    const char *path;
    struct schema schema;
    struct row_reader rows;
    sqlite3_stmt **inserts; /* By relation; each is made for its first row. */
};

static void add_table(struct buffer *text, const struct relation *relation)
{
    buffer_add_text(text, "CREATE TABLE ");
    sql_add_name(text, relation->name);
    relation_add_columns(text, relation, "");
}

/* A column of integers would round the digits of a time that does not fit. So the first such time has its
 * table made again, with no type for that column. */
static void widen_time(struct database_exporter *exporter, const struct relation *relation, runnel_error *err)
{
    struct buffer text = { 0 };
    relation->columns[0].type = SQL_WIDE;
    buffer_add_text(&text, "CREATE TEMP TABLE moved AS SELECT * FROM main.");
    sql_add_name(&text, relation->name);
    buffer_add_text(&text, "; DROP TABLE main.");
    sql_add_name(&text, relation->name);
    buffer_add_text(&text, "; ");
    add_table(&text, relation);
    buffer_add_text(&text, "; INSERT INTO main.");
    sql_add_name(&text, relation->name);
    buffer_add_text(&text, " SELECT * FROM temp.moved; DROP TABLE temp.moved");
    sql_execute(exporter->database, &text, exporter->path, err);
}

static void insert(struct database_exporter *exporter, const struct relation *relation,
                   const struct sql_row *row, runnel_error *err)
{
    sqlite3_stmt **statement = &exporter->inserts[relation->index];
    int64_t time;
    if (row->event && !runnel_event_time(row->event, &time) && row->event->time != TIME_NONE &&
        relation->columns[0].type == SQL_TIME)
        widen_time(exporter, relation, err);
    if (!*statement)
        *statement = sql_prepare_insert(exporter->database, relation->name, relation->column_count, err);
    if (!failed(err))
        sql_insert(*statement, &exporter->rows, relation, UINT64_MAX, row, NULL, exporter->path, err);
}

static enum class_use use_of(void *context, const struct event_class *cls)
{
    (void)context, (void)cls;
    return USE_IN_RANGE;
}

static void insert_events(void *context, const struct event_run *run, runnel_error *err)
{
    struct database_exporter *exporter = context;
    for (size_t i = 0; i < run->count && !failed(err); i++) {
        if (!run->threads[i].is_in_range || !run->threads[i].is_selected)
            continue;
        const struct sql_row row = { .event = run->events[i], .who = &run->threads[i].who };
        const char *name = runnel_event_name(row.event);
        const struct relation *own = name ? map_get_text(&exporter->schema.by_event_name, name) : NULL;
        insert(exporter, exporter->schema.relations[RELATION_EVENTS], &row, err);
        if (own)
            insert(exporter, own, &row, err);
    }
}

static void insert_answers(struct database_exporter *exporter, const struct relation *relation,
                           struct open_table *table, runnel_error *err)
{
    for (size_t i = 0; i < table->rows.count && !failed(err); i++)
        insert(exporter, relation, &(struct sql_row){ .answer = open_table_row(table, i) }, err);
    rows_clear(&table->rows);
}

/* All the tables share one pass. */
static void fill_tables(struct database_exporter *exporter, const struct sql_input *input, runnel_error *err)
{
    struct schema *schema = &exporter->schema;
    struct relation **relations = schema->relations + RELATION_EVENTS + 1;
    const struct table_request request = { UINT64_MAX, ALL_TIME, .must_read_all = true, .is_optional = true };
    size_t count = 0;
    while (count + 1 < schema->count && relations[count]->def)
        count++;
    trace_notify_once(input->trace);
    struct open_table *tables = ARENA_NEW(&schema->arena, struct open_table, count, err);
    struct pass *pass = pass_open(input->trace, &input->query, NULL, err);
    if (!pass)
        return;
    pass_add(pass, &(struct observer){ exporter, use_of, .take = insert_events }, err);
    for (size_t i = 0; i < count; i++)
        open_table_begin(&tables[i], relations[i]->def, pass, &request, err);
    for (bool has_more = !failed(err); has_more;) {
        has_more = pass_step(pass, err);
        for (size_t i = 0; i < count; i++)
            insert_answers(exporter, relations[i], &tables[i], err);
    }
    for (size_t i = 0; i < count; i++)
        open_table_close(&tables[i]);
    pass_close(pass);
}

static void create_table(struct database_exporter *exporter, struct relation *relation, runnel_error *err)
{
    struct buffer text = { 0 };
    if (!relation_describe(&exporter->schema, relation, err))
        return;
    add_table(&text, relation);
    if (relation->alias) {
        buffer_add_text(&text, "; CREATE VIEW ");
        sql_add_name(&text, relation->alias);
        buffer_add_text(&text, " AS SELECT * FROM ");
        sql_add_name(&text, relation->name);
    }
    sql_execute(exporter->database, &text, exporter->path, err);
}

static void run(struct database_exporter *exporter, const char *statements, runnel_error *err)
{
    if (!failed(err))
        sql_check(exporter->database, sqlite3_exec(exporter->database, statements, NULL, NULL, NULL),
                  exporter->path, err);
}

/* SQLite reads its whole list of tables for each one that it creates. So the list is kept short by setting
 * its rows aside, and they are put back at the end. */
static void create_selected_tables(struct database_exporter *exporter, const struct query *query,
                                   runnel_error *err)
{
    enum { TABLES_AT_ONCE = 200 };
    static const char set_aside[] =
        "CREATE TEMP TABLE IF NOT EXISTS listed(type, name, tbl_name, rootpage, sql);"
        "INSERT INTO temp.listed SELECT * FROM main.sqlite_schema;"
        "DELETE FROM main.sqlite_schema; PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON";
    size_t count = 0;
    sqlite3_db_config(exporter->database, SQLITE_DBCONFIG_DEFENSIVE, 0, (int *)NULL);
    run(exporter, "PRAGMA writable_schema = ON", err);
    for (size_t i = 0; i < exporter->schema.count; i++) {
        if (!relation_is_selected(exporter->schema.relations[i], query))
            continue;
        create_table(exporter, exporter->schema.relations[i], err);
        if (++count % TABLES_AT_ONCE == 0)
            run(exporter, set_aside, err);
    }
    if (count >= TABLES_AT_ONCE) {
        run(exporter, set_aside, err);
        run(exporter, "INSERT INTO main.sqlite_schema SELECT * FROM temp.listed; DROP TABLE temp.listed",
            err);
    }
    run(exporter, "PRAGMA writable_schema = RESET", err);
}

/* The file is of no use until it is whole, so it needs no journal. */
static bool create_tables(struct database_exporter *exporter, const struct sql_input *input,
                          runnel_error *err)
{
    struct schema *schema = &exporter->schema;
    struct buffer text = { 0 };
    int status = sqlite3_open_v2(exporter->path, &exporter->database,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sql_check(exporter->database, status, exporter->path, err);
    buffer_add_text(&text, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; ");
    buffer_printf(&text, "%sBEGIN", sql_temp_store(input));
    if (!sql_execute(exporter->database, &text, exporter->path, err) ||
        !schema_build(schema, trace_catalog(input->trace), err))
        return false;
    exporter->inserts = ARENA_NEW(&schema->arena, sqlite3_stmt *, schema->count, err);
    create_selected_tables(exporter, &input->query, err);
    return !failed(err);
}

bool sql_export(const struct sql_input *input, const char *path, runnel_error *err)
{
    struct database_exporter exporter = { .path = path };
    struct buffer text = { 0 };
    if (!failed(err) && create_tables(&exporter, input, err))
        fill_tables(&exporter, input, err);
    for (size_t i = 0; exporter.inserts && i < exporter.schema.count; i++)
        sqlite3_finalize(exporter.inserts[i]);
    buffer_add_text(&text, "COMMIT");
    sql_execute(exporter.database, &text, path, err);
    sqlite3_close(exporter.database);
    row_reader_free(&exporter.rows);
    schema_free(&exporter.schema);
    return !failed(err);
}

#endif
