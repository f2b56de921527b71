/* The tables and their columns, for people. */
#include "output/sql/sql.h"

#include "base/escape.h"
#include "output/sql/schema.h"

static const char *const types[] = { "",        "integer", "real", "text",   "blob",
                                     "integer", "any",     "text", "integer" };

static void add_event_table(struct buffer *out, const struct relation *relation)
{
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

static void add_described_table(struct buffer *out, const struct relation *relation)
{
    buffer_printf(out, "%s: %s\n", relation->name, relation->about);
    for (const struct sql_column *column = relation->columns;
         column < relation->columns + relation->column_count; column++)
        buffer_printf(out, "  %-14s %-8s %s\n", column->name, types[column->type], column->about);
    buffer_add_char(out, '\n');
}

bool sql_list_tables(struct buffer *out, const struct sql_input *input, runnel_error *err)
{
    struct schema schema = { 0 };
    if (!failed(err) && schema_build(&schema, trace_catalog(input->trace), err))
        for (size_t i = 0; i < schema.count; i++) {
            struct relation *relation = schema.relations[i];
            if (relation_is_selected(relation, &input->query) && relation_describe(&schema, relation, err))
                (relation->about ? add_described_table : add_event_table)(out, relation);
        }
    schema_free(&schema);
    return !failed(err);
}
