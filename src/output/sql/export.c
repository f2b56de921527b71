/* Writing all the tables to a database. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

struct export
{
    sqlite3 *database;
    const char *path;
    struct schema schema;
    struct row_reader rows;
    sqlite3_stmt **inserts; /* By relation; each is made for its first row. */
};

static void insert(struct export *export, const struct relation *relation, const struct sql_row *row,
                   runnel_error *err)
{
    sqlite3_stmt **statement = &export->inserts[relation->index];
    if (!*statement)
        *statement = sql_prepare_insert(export->database, relation->name, relation->column_count, err);
    if (!failed(err))
        sql_insert(*statement, &export->rows, relation, UINT64_MAX, row, export->path, err);
}

static void insert_span(void *context, const struct open_span *open, const struct span_end *end,
                        runnel_error *err)
{
    struct export *export = context;
    const runnel_span span = { open->name->text, open->begin, end->event->time, &open->actor.who,
                               open->depth };
    if (end->is_selected)
        insert(export, export->schema.relations[RELATION_SPANS],
               &(struct sql_row){ .span = &span, .who = span.thread }, err);
}

static void insert_event(void *context, const runnel_event *event, const struct actor *actor,
                         bool is_selected, bool is_in_span, runnel_error *err)
{
    struct export *export = context;
    const char *name = runnel_event_name(event);
    const struct relation *own =
        name && is_selected ? map_get_text(&export->schema.by_event_name, name) : NULL;
    const struct sql_row row = { .event = event, .who = &actor->who };
    (void)is_in_span;
    if (is_selected)
        insert(export, export->schema.relations[RELATION_EVENTS], &row, err);
    if (own)
        insert(export, own, &row, err);
}

static void create_table(struct export *export, struct relation *relation, runnel_error *err)
{
    struct buffer text = { 0 };
    if (!relation_describe(&export->schema, relation, err))
        return;
    buffer_add_text(&text, "CREATE TABLE ");
    sql_add_name(&text, relation->name);
    relation_add_columns(&text, relation, "");
    if (relation->alias) {
        buffer_add_text(&text, "; CREATE VIEW ");
        sql_add_name(&text, relation->alias);
        buffer_add_text(&text, " AS SELECT * FROM ");
        sql_add_name(&text, relation->name);
    }
    sql_execute(export->database, &text, export->path, err);
}

/* The file is of no use until it is whole, so it needs no journal. */
static bool create_tables(struct export *export, const runnel_reader *reader, runnel_error *err)
{
    struct schema *schema = &export->schema;
    struct buffer text = { 0 };
    int status =
        sqlite3_open_v2(export->path, &export->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sql_check(export->database, status, export->path, err);
    buffer_add_text(&text, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    if (!sql_execute(export->database, &text, export->path, err) ||
        !schema_build(schema, &reader->catalog, err))
        return false;
    export->inserts = ARENA_NEW(&schema->arena, sqlite3_stmt *, schema->count, err);
    for (size_t i = 0; i < schema->count; i++)
        if (relation_is_selected(schema->relations[i], &reader->selection))
            create_table(export, schema->relations[i], err);
    return !failed(err);
}

bool sql_export(const struct sql_input *input, const char *path, runnel_error *err)
{
    struct export export = { .path = path };
    const struct span_listener listener = { &export, .ended = insert_span, .saw = insert_event };
    struct pairer pairer;
    struct buffer text = { 0 };
    if (pairer_init(&pairer, input->reader, &listener, err) &&
        span_rules_set_up(&pairer.rules, &input->spans, err) && create_tables(&export, input->reader, err))
        while (pairer_step(&pairer, err))
            continue;
    pairer_free(&pairer);
    for (size_t i = 0; export.inserts && i < export.schema.count; i++)
        sqlite3_finalize(export.inserts[i]);
    buffer_add_text(&text, "COMMIT");
    sql_execute(export.database, &text, path, err);
    sqlite3_close(export.database);
    row_reader_free(&export.rows);
    schema_free(&export.schema);
    return !failed(err);
}

#endif
