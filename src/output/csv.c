#include "output/csv.h"

#include "output/column_name.h"
#include "output/labels.h"
#include "output/template.h"

#include <stdlib.h>

/* Goes through the fields of a class that are cells. Structures are flattened; the rest is one cell each. */
struct cell_walk {
    struct buffer name;
    struct arena arena;
    struct map taken; /* The names given in this scope, each to how often it was wanted. */
    void (*visit)(struct cell_walk *walk, const struct field_class *cls, value_writer *write);
    struct csv_columns *new_columns;
    const struct csv_columns *columns;
    struct cell *cells; /* By column. */
    runnel_error *err;
};

struct cell {
    const struct field_class *cls;
    value_writer *write;
};

static void add_as_json(const struct pen *pen, const struct value *value)
{
    struct buffer json = { 0 };
    json_add_value(&(struct pen){ &json, pen->scratch, NULL }, value);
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
    } else if (cls->kind <= FIELD_VAR_BIT_ARRAY) {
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

/* A name with a dot can be that of another field's column. The later field then gets "#2" after it, and so
 * on. */
static void visit_cell(struct cell_walk *walk, const struct field_class *cls, value_writer *write)
{
    size_t size = walk->name.size, *uses = map_get_text(&walk->taken, buffer_text(&walk->name));
    while (uses && !walk->name.exhausted && map_get_text(&walk->taken, buffer_text(&walk->name))) {
        walk->name.size = size;
        buffer_printf(&walk->name, "#%zu", ++*uses + 1);
    }
    const char *name = arena_strdup(&walk->arena, buffer_text(&walk->name), walk->err);
    uses = ARENA_NEW(&walk->arena, size_t, 1, walk->err);
    if (name && uses && map_put_text(&walk->taken, &walk->arena, name, uses, walk->err))
        walk->visit(walk, cls, write);
}

static void walk_field(struct cell_walk *walk, const struct field_class *cls)
{
    size_t size = walk->name.size;
    if (cls->kind != FIELD_STRUCT && cls->kind != FIELD_UNION) {
        visit_cell(walk, cls, add_cell);
        buffer_add_text(&walk->name, ".labels");
        if (cls->mapping_count)
            visit_cell(walk, cls, add_labels);
        return;
    }
    for (size_t i = 0; i < cls->member_count && !failed(walk->err); i++) {
        const char *name = cls->members[i].name;
        if (!json_shows_member(&cls->members[i]))
            continue;
        walk->name.size = size;
        buffer_add_text(&walk->name, cls->parent ? "." : column_prefix(cls->scope, name));
        buffer_add_text(&walk->name, name);
        walk_field(walk, cls->members[i].cls);
    }
}

static void walk_scope(struct cell_walk *walk, const struct event_class *cls, enum scope scope)
{
    const struct field_class *root = event_scope(cls, scope);
    if (!root || !column_prefix(scope, ""))
        return;
    walk->name.size = 0;
    walk->taken = (struct map){ 0 };
    arena_reset(&walk->arena);
    walk_field(walk, root);
    buffer_check(&walk->name, walk->err);
}

static void cell_walk_free(struct cell_walk *walk)
{
    buffer_free(&walk->name);
    arena_free(&walk->arena);
}

static void note_column(struct cell_walk *walk, const struct field_class *cls, value_writer *write)
{
    struct csv_columns *columns = walk->new_columns;
    (void)cls, (void)write;
    if (failed(walk->err) || map_get_text(&columns->by_name, buffer_text(&walk->name)))
        return;
    struct csv_column *column = ARENA_NEW(&columns->arena, struct csv_column, 1, walk->err);
    const char *name = arena_strdup(&columns->arena, buffer_text(&walk->name), walk->err);
    if (!column || !name || !map_put_text(&columns->by_name, &columns->arena, name, column, walk->err))
        return;
    *column = (struct csv_column){ name, columns->count };
    ARENA_PUSH(&columns->arena, columns->items, columns->count, column, walk->err);
}

bool csv_columns_find(struct csv_columns *columns, const struct catalog *catalog,
                      const struct selection *selection, runnel_error *err)
{
    struct cell_walk walk = { .visit = note_column, .new_columns = columns, .err = err };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; i < catalog->model_count; i++)
            for (size_t j = 0; j < catalog->models[i]->event_count && !failed(err); j++)
                if (selection_wants_class(selection, catalog->models[i]->events[j]))
                    walk_scope(&walk, catalog->models[i]->events[j], scope);
    cell_walk_free(&walk);
    return !failed(err);
}

bool csv_columns_of_class(struct csv_columns *columns, const struct event_class *cls, runnel_error *err)
{
    struct cell_walk walk = { .visit = note_column, .new_columns = columns, .err = err };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        walk_scope(&walk, cls, scope);
    cell_walk_free(&walk);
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
        escape_add_text(out, ESCAPE_CSV, columns->items[i]->name);
    }
    for (unsigned part = 0; has_symbols && part < SYMBOL_PARTS; part++)
        buffer_printf(out, ",context.%s.%s", symbol_member_name, symbol_part_names[part]);
    buffer_add_char(out, '\n');
}

static void note_cell(struct cell_walk *walk, const struct field_class *cls, value_writer *write)
{
    const struct csv_column *column = map_get_text(&walk->columns->by_name, buffer_text(&walk->name));
    if (column)
        walk->cells[column->index] = (struct cell){ cls, write };
}

static void compile_cell(struct builder *builder, const struct cell *cell)
{
    enum op_kind kind = builder_choose(builder, cell->cls, OP_SHORTEST_FLOAT);
    builder_add_op(builder, kind == OP_NUMBERS ? OP_VALUE : kind, cell->cls, cell->write);
}

static void compile_line(struct builder *builder)
{
    const struct event_class *cls = builder->plan->cls;
    const struct csv_columns *columns = builder->pen.style->columns;
    struct cell_walk walk = { .visit = note_cell, .columns = columns, .err = builder->err };
    walk.cells = calloc(columns->count + 1, sizeof *walk.cells);
    if (!walk.cells) {
        fail_memory(builder->err);
        return;
    }
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        walk_scope(&walk, cls, scope);
    builder_add_text(builder, ",");
    escape_add_text(builder->pen.out, ESCAPE_CSV, cls->identity.name ? cls->identity.name : "");
    builder_add_text(builder, ",");
    builder_add_op(builder, OP_PACKET, NULL, NULL);
    for (size_t i = 0; i < columns->count; i++) {
        builder_add_text(builder, ",");
        if (walk.cells[i].cls)
            compile_cell(builder, &walk.cells[i]);
    }
    for (unsigned part = 0; builder->pen.style->symbols && part < SYMBOL_PARTS; part++) {
        builder_add_text(builder, ",");
        builder_add_symbol(builder, part);
    }
    free(walk.cells);
    cell_walk_free(&walk);
}

static void write_packet(const struct pen *pen, const struct packet *packet, const struct value *context)
{
    (void)context;
    escape_add_text(pen->out, ESCAPE_CSV, packet->origin->name);
}

const struct format csv_format = { ESCAPE_CSV, compile_line, write_packet };
