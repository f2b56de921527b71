#include "output/text/csv.h"

#include "output/text/template.h"
#include "table/labels.h"

#include <stdlib.h>

struct csv_cell {
    const struct field_class *cls;
    value_writer *write;
};

static void add_as_json(const struct pen *pen, const struct value *value)
{
    struct buffer json = { 0 };
    json_add_value(&(struct pen){ &json, pen->scratch, .style = NULL }, value);
    pen->out->exhausted |= json.exhausted;
    escape_add(pen->out, ESCAPE_CSV, json.data, json.size);
    buffer_free(&json);
}

static void add_cell(const struct pen *pen, const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL) {
        if (value->count)
            add_cell(pen, value->children);
    } else if (field_is_text(cls)) {
        add_escaped_value(pen, ESCAPE_CSV, value);
    } else if (cls->kind == FIELD_BLOB) {
        add_hex_bytes(pen->out, value, "");
    } else if (cls->kind == FIELD_FLOAT) {
        add_float_shortest(pen->out, value, "");
    } else if (field_is_boolean(cls)) {
        json_add_value(pen, value);
    } else if (field_is_number(cls)) {
        add_decimal(pen->out, value);
    } else if (cls->kind != FIELD_NULL) {
        add_as_json(pen, value);
    }
}

static void add_labels(const struct pen *pen, const struct value *value)
{
    struct buffer *joined = pen->scratch;
    joined->size = 0;
    add_joined_labels(joined, value);
    pen->out->exhausted |= joined->exhausted;
    escape_add(pen->out, ESCAPE_CSV, joined->data, joined->size);
}

static bool place_column(void *context, struct field_column *column, const struct field_class *cls,
                         size_t member, runnel_error *err)
{
    struct csv_columns *columns = context;
    (void)cls, (void)member;
    if (column->index != COLUMN_NOT_PLACED)
        return true;
    column->index = columns->count;
    return ARENA_PUSH(&columns->arena, columns->names, columns->count, column->name, err);
}

bool csv_columns_find(struct csv_columns *columns, const struct catalog *catalog, const struct query *query,
                      runnel_error *err)
{
    columns->fields.format = COLUMNS_CSV;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; i < catalog->model_count; i++)
            for (size_t j = 0; j < catalog->models[i]->event_count && !failed(err); j++)
                if (query_wants_class(query, catalog->models[i]->events[j]))
                    field_columns_add(&columns->fields, &columns->arena,
                                      event_scope(catalog->models[i]->events[j], scope), place_column,
                                      columns, err);
    return !failed(err);
}

void csv_columns_free(struct csv_columns *columns)
{
    arena_free(&columns->arena);
}

void csv_add_header(struct buffer *out, const struct csv_columns *columns, bool has_symbols)
{
    buffer_add_text(out, "time,name,stream");
    for (size_t i = 0; i < columns->count; i++) {
        buffer_add_char(out, ',');
        escape_add_text(out, ESCAPE_CSV, columns->names[i]);
    }
    for (unsigned part = 0; has_symbols && part < SYMBOL_PARTS; part++)
        buffer_printf(out, ",context.%s.%s", symbol_member_name, symbol_part_names[part]);
    buffer_add_char(out, '\n');
}

static bool note_cell(void *context, struct field_column *column, const struct field_class *cls,
                      size_t member, runnel_error *err)
{
    struct csv_cell *cells = context;
    (void)member, (void)err;
    if (column->index != COLUMN_NOT_PLACED)
        cells[column->index] = (struct csv_cell){ cls, column->has_labels ? add_labels : add_cell };
    return true;
}

static void compile_cell(struct builder *builder, const struct csv_cell *cell)
{
    enum op_kind kind = builder_choose(builder, cell->cls, OP_SHORTEST_FLOAT);
    builder_add_op(builder, kind == OP_NUMBERS ? OP_VALUE : kind, cell->cls, cell->write);
}

static void compile_line(struct builder *builder)
{
    const struct event_class *cls = builder->plan->cls;
    const struct csv_columns *columns = builder->pen.style->columns;
    struct csv_cell *cells = calloc(columns->count + 1, sizeof *cells);
    if (!cells) {
        fail_memory(builder->err);
        return;
    }
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        field_columns_find(&columns->fields, event_scope(cls, scope), note_cell, cells, builder->err);
    builder_add_text(builder, ",");
    escape_add_text(builder->pen.out, ESCAPE_CSV, event_class_name(cls));
    builder_add_text(builder, ",");
    builder_add_op(builder, OP_PACKET, NULL, NULL);
    for (size_t i = 0; i < columns->count; i++) {
        builder_add_text(builder, ",");
        if (cells[i].cls)
            compile_cell(builder, &cells[i]);
    }
    for (unsigned part = 0; builder->pen.style->symbols && part < SYMBOL_PARTS; part++) {
        builder_add_text(builder, ",");
        builder_add_symbol(builder, part);
    }
    free(cells);
}

static void write_packet(const struct pen *pen, const struct packet *packet, const struct value *context)
{
    (void)context;
    escape_add_text(pen->out, ESCAPE_CSV, packet->origin->name);
}

const struct line_format csv_format = { ESCAPE_CSV, compile_line, write_packet };
