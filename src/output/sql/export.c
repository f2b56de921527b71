/* Writing all the tables to a database. */
#include "output/sql/sql.h"

#include "output/sql/database_file.h"
#include "table/table_reader.h"

struct database_exporter {
    struct database_file file;
    struct schema schema;
    struct row_reader rows;
    struct sql_record record;
    struct table_tree *trees;     /* By relation. */
    struct plan_cache own_tables; /* The relation of each class's name. */
};

static void insert(struct database_exporter *exporter, struct relation *relation, const struct sql_row *row,
                   runnel_error *err)
{
    struct sql_cell cell;
    for (size_t i = 0; i < relation->column_count; i++) {
        if (!row_read(&exporter->rows, relation, i, row, &cell, err))
            return;
        /* SQLite would round the digits of a time that does not fit, if its column were one of integers. */
        if (UNLIKELY(!i && cell.type == SQL_TEXT && relation->columns[0].type == SQL_TIME))
            relation->columns[0].type = SQL_WIDE;
        sql_record_add(&exporter->record, &cell);
    }
    database_file_add_row(&exporter->file, &exporter->trees[relation->index], &exporter->record, err);
}

/* NULL for an event with no name, or with `err` set. */
static struct relation *own_table(struct database_exporter *exporter, const runnel_event *event,
                                  runnel_error *err)
{
    const char *name = runnel_event_name(event);
    struct relation **slot = PLAN_CACHE_ADD(&exporter->own_tables, struct relation *, event->plan);
    if (!slot) {
        fail_memory(err);
        return NULL;
    }
    if (!*slot && name && (*slot = map_get_text(&exporter->schema.by_event_name, name)))
        relation_describe(&exporter->schema, *slot, err);
    return failed(err) ? NULL : *slot;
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
        struct relation *own = own_table(exporter, row.event, err);
        insert(exporter, exporter->schema.relations[RELATION_EVENTS], &row, err);
        if (own)
            insert(exporter, own, &row, err);
    }
}

struct exported_table {
    struct database_exporter *exporter;
    struct relation *relation;
    struct open_table table;
};

static void insert_answers(void *context, runnel_error *err)
{
    struct exported_table *own = context;
    struct open_table *table = &own->table;
    for (size_t i = 0; i < table->rows.count && !failed(err); i++)
        insert(own->exporter, own->relation, &(struct sql_row){ .answer = open_table_row(table, i) }, err);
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
    struct exported_table *tables = ARENA_NEW(&schema->arena, struct exported_table, count, err);
    struct pass *pass = pass_open(input->trace, &input->query, NULL, err);
    if (!pass)
        return;
    pass_add(pass, &(struct observer){ exporter, use_of, .take = insert_events }, err);
    for (size_t i = 0; i < count; i++) {
        tables[i] = (struct exported_table){ exporter, relations[i], { 0 } };
        open_table_begin(&tables[i].table, relations[i]->def, pass, &request, err);
        tables[i].table.rows.take_early = insert_answers;
        tables[i].table.rows.context = &tables[i];
    }
    for (bool has_more = !failed(err); has_more;) {
        has_more = pass_step(pass, err);
        for (size_t i = 0; i < count; i++)
            insert_answers(&tables[i], err);
    }
    for (size_t i = 0; i < count; i++)
        open_table_close(&tables[i].table);
    pass_close(pass);
}

static void declare_table(struct database_exporter *exporter, struct relation *relation, runnel_error *err)
{
    struct buffer table = { 0 }, view = { 0 };
    if (!relation_describe(&exporter->schema, relation, err))
        return;
    buffer_add_text(&table, "CREATE TABLE ");
    sql_add_name(&table, relation->name);
    relation_add_columns(&table, relation, "", "");
    if (sql_text_is_ready(&table, err))
        database_file_declare(&exporter->file, relation->name, buffer_text(&table),
                              &exporter->trees[relation->index], err);
    if (relation->alias) {
        buffer_add_text(&view, "CREATE VIEW ");
        sql_add_name(&view, relation->alias);
        buffer_add_text(&view, " AS SELECT * FROM ");
        sql_add_name(&view, relation->name);
        if (sql_text_is_ready(&view, err))
            database_file_declare(&exporter->file, relation->alias, buffer_text(&view), NULL, err);
    }
    buffer_free(&table);
    buffer_free(&view);
}

bool sql_export(const struct sql_input *input, const char *path, runnel_error *err)
{
    struct database_exporter exporter = { 0 };
    struct schema *schema = &exporter.schema;
    if (failed(err))
        return false;
    if (database_file_open(&exporter.file, path, err) &&
        schema_build(schema, trace_catalog(input->trace), err) &&
        (exporter.trees = ARENA_NEW(&schema->arena, struct table_tree, schema->count, err)))
        fill_tables(&exporter, input, err);
    for (size_t i = 0; exporter.trees && i < schema->count; i++) {
        if (relation_is_selected(schema->relations[i], &input->query))
            declare_table(&exporter, schema->relations[i], err);
        table_tree_free(&exporter.trees[i]);
    }
    database_file_close(&exporter.file, err);
    plan_cache_free(&exporter.own_tables);
    sql_record_free(&exporter.record);
    row_reader_free(&exporter.rows);
    schema_free(schema);
    return !failed(err);
}
