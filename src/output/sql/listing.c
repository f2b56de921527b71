/* The tables and their columns, for people. */
#include "output/sql/sql.h"

#include "base/escape.h"
#include "output/sql/schema.h"

static void add_table(struct buffer *out, const struct relation *relation)
{
    static const char *const types[] = { "",        "integer", "real", "text",   "blob",
                                         "integer", "any",     "text", "integer" };
    escape_add_name(out, relation->alias ? relation->alias : relation->name);
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct sql_column *column = &relation->columns[i];
        const char *quote = strchr(column->name, '.') ? "\"" : "";
        buffer_printf(out, "%s%s", i ? ", " : "(", quote);
        escape_add_name(out, column->name);
        buffer_printf(out, "%s %s", quote, types[column->type]);
    }
    buffer_add_text(out, ")\n");
}

bool sql_list_tables(struct buffer *out, const runnel_reader *reader, runnel_error *err)
{
    struct schema schema = { 0 };
    if (!failed(err) && schema_build(&schema, &reader->catalog, err))
        for (size_t i = 0; i < schema.count; i++)
            if (relation_is_selected(schema.relations[i], &reader->selection) &&
                relation_describe(&schema, schema.relations[i], err))
                add_table(out, schema.relations[i]);
    schema_free(&schema);
    return !failed(err);
}
