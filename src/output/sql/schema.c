#include "output/sql/schema.h"

#include "output/column_name.h"
#include "output/values.h"

#include <strings.h>

enum { MOST_FIELD_COLUMNS = 1900 }; /* SQLite allows 2000 columns. */

static const struct sql_column event_columns[] = {
    { "time", SQL_TIME, FROM_TIME, 0 },
    { "name", SQL_TEXT, FROM_NAME, 0 },
    { "tid", SQL_INTEGER, FROM_TID, 0 },
    { "pid", SQL_INTEGER, FROM_PID, 0 },
    { "procname", SQL_TEXT, FROM_PROCNAME, 0 },
    { "cpu", SQL_INTEGER, FROM_CPU, 0 },
    { "stream", SQL_TEXT, FROM_STREAM, 0 },
    { "packet", SQL_JSON, FROM_SCOPE, SCOPE_PACKET_CONTEXT },
    { "context", SQL_JSON, FROM_SCOPE, SCOPE_COMMON_CONTEXT },
    { "event_context", SQL_JSON, FROM_SCOPE, SCOPE_SPECIFIC_CONTEXT },
    { "fields", SQL_JSON, FROM_SCOPE, SCOPE_PAYLOAD },
};

static const struct sql_column span_columns[] = {
    { "time", SQL_TIME, FROM_TIME, 0 },  { "duration", SQL_INTEGER, FROM_DURATION, 0 },
    { "name", SQL_TEXT, FROM_NAME, 0 },  { "tid", SQL_INTEGER, FROM_TID, 0 },
    { "pid", SQL_INTEGER, FROM_PID, 0 }, { "procname", SQL_TEXT, FROM_PROCNAME, 0 },
    { "cpu", SQL_INTEGER, FROM_CPU, 0 }, { "depth", SQL_INTEGER, FROM_DEPTH, 0 },
};

/* Takes the name, and returns whether it was free. SQL tells no case apart. */
static bool claim(struct map *taken, struct arena *arena, const char *name, runnel_error *err)
{
    char *folded = arena_strdup(arena, name, err);
    for (char *at = folded; at && *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    return folded && !map_get_text(taken, folded) && map_put_text(taken, arena, folded, folded, err);
}

/* The name, or failing that with a prefix, or failing that with a number too. */
static const char *claim_like(struct map *taken, struct arena *arena, const char *prefix, const char *name,
                              runnel_error *err)
{
    for (size_t tries = 0; !failed(err); tries++) {
        const char *tried = tries < 2 ? arena_printf(arena, err, "%s%s", tries ? prefix : "", name)
                                      : arena_printf(arena, err, "%s_%zu", name, taken->count + tries);
        if (tried && claim(taken, arena, tried, err))
            return tried;
    }
    return NULL;
}

static struct relation *add_relation(struct schema *schema, const char *name, runnel_error *err)
{
    struct arena *arena = &schema->arena;
    bool is_reserved = !*name || strncasecmp(name, "sqlite_", 7) == 0;
    const char *wanted = is_reserved ? arena_printf(arena, err, "event_%s", name) : name;
    const struct relation made = { schema->count,
                                   .name = claim_like(&schema->taken, arena, "event_", wanted, err) };
    struct relation *relation = failed(err) ? NULL : arena_copy(arena, &made, sizeof made, err);
    return relation && ARENA_PUSH(arena, schema->relations, schema->count, relation, err) ? relation : NULL;
}

static bool add_fixed(struct schema *schema, const char *name, const struct sql_column *columns, size_t count,
                      runnel_error *err)
{
    struct relation *relation = add_relation(schema, name, err);
    if (!relation)
        return false;
    relation->columns = arena_copy(&schema->arena, columns, count * sizeof *columns, err);
    relation->column_count = count;
    return relation->columns != NULL;
}

static bool add_class(struct schema *schema, const struct event_class *cls, runnel_error *err)
{
    const char *name = cls->identity.name;
    struct relation *relation = map_get_text(&schema->by_event_name, name);
    if (!relation && (!(relation = add_relation(schema, name, err)) ||
                      !map_put_text(&schema->by_event_name, &schema->arena, name, relation, err)))
        return false;
    relation->event_name = name;
    return ARENA_PUSH(&schema->arena, relation->classes, relation->class_count, cls, err);
}

static void add_alias(struct schema *schema, struct relation *relation, runnel_error *err)
{
    char *alias = arena_strdup(&schema->arena, relation->name, err);
    for (char *at = alias; at && *at; at++)
        if (digit_value(*at) > 9 && (unsigned)((*at | 0x20) - 'a') >= 26 && !(*at & 0x80))
            *at = '_';
    if (alias && strncasecmp(alias, "sqlite_", 7) != 0 && claim(&schema->taken, &schema->arena, alias, err))
        relation->alias = alias;
}

bool schema_build(struct schema *schema, const struct catalog *catalog, runnel_error *err)
{
    if (!add_fixed(schema, "events", event_columns, COUNT_OF(event_columns), err) ||
        !add_fixed(schema, "spans", span_columns, COUNT_OF(span_columns), err))
        return false;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *cls = catalog->models[i]->events[j];
            if (cls->identity.name && !add_class(schema, cls, err))
                return false;
        }
    for (size_t i = 0; i < schema->count && !failed(err); i++)
        add_alias(schema, schema->relations[i], err);
    return !failed(err);
}

void schema_free(struct schema *schema)
{
    arena_free(&schema->arena);
}

bool relation_is_selected(const struct relation *relation, const struct selection *selection)
{
    return !relation->class_count || selection_wants_class(selection, relation->classes[0]);
}

/* Goes through the fields of a class that are cells. Structures are flattened. */
struct cell_walk {
    struct buffer path;
    void (*visit)(struct cell_walk *walk, const struct field_class *cls, enum sql_source source);
    struct arena *arena;
    struct map taken;
    struct relation *described;
    const struct relation *relation;
    const struct plan *plan;
    struct probe *probes;
    runnel_error *err;
};

static void walk_field(struct cell_walk *walk, const struct field_class *cls)
{
    size_t size = walk->path.size;
    if (cls->kind != FIELD_STRUCT && cls->kind != FIELD_UNION) {
        walk->visit(walk, cls, FROM_FIELD);
        buffer_add_text(&walk->path, ".labels");
        if (cls->mapping_count)
            walk->visit(walk, cls, FROM_LABELS);
        return;
    }
    for (const struct member *member = cls->members; member < cls->members + cls->member_count; member++) {
        if (!json_shows_member(member) || !buffer_check(&walk->path, walk->err) || failed(walk->err))
            continue;
        walk->path.size = size;
        buffer_add_text(&walk->path, cls->parent ? "." : column_prefix(cls->scope, member->name));
        buffer_add_text(&walk->path, member->name);
        walk_field(walk, member->cls);
    }
}

static void walk_scope(struct cell_walk *walk, const struct event_class *cls, enum scope scope)
{
    const struct field_class *root = event_scope(cls, scope);
    walk->path.size = 0;
    if (root && root->member_count && column_prefix(scope, ""))
        walk_field(walk, root);
    buffer_check(&walk->path, walk->err);
}

static enum sql_type common_type(enum sql_type a, enum sql_type b)
{
    if (a == b || a == SQL_NULL)
        return b;
    if ((a == SQL_INTEGER || a == SQL_WIDE) && (b == SQL_INTEGER || b == SQL_WIDE))
        return SQL_WIDE;
    return (a == SQL_TEXT || a == SQL_JSON) && (b == SQL_TEXT || b == SQL_JSON) ? SQL_JSON : SQL_MIXED;
}

static enum sql_type type_of(const struct field_class *cls)
{
    if (cls->kind == FIELD_OPTIONAL)
        return type_of(field_element(cls));
    if (cls->kind == FIELD_VARIANT) {
        enum sql_type type = SQL_NULL;
        for (size_t i = 0; i < cls->member_count; i++)
            type = common_type(type, type_of(cls->members[i].cls));
        return type == SQL_WIDE ? SQL_WIDE : SQL_MIXED;
    }
    if (cls->kind > FIELD_VAR_BIT_ARRAY)
        return cls->kind == FIELD_BLOB ? SQL_BLOB : field_is_text(cls) ? SQL_TEXT : SQL_JSON;
    if (cls->kind == FIELD_FLOAT)
        return SQL_REAL;
    bool fits = field_is_boolean(cls) || (field_has_fixed_bits(cls) && cls->bits <= 63U + cls->is_signed);
    return fits ? SQL_INTEGER : SQL_WIDE;
}

static void add_column(struct cell_walk *walk, struct sql_column column, const char *prefix)
{
    struct relation *relation = walk->described;
    column.name = claim_like(&walk->taken, walk->arena, prefix, column.name, walk->err);
    if (column.name)
        ARENA_PUSH(walk->arena, relation->columns, relation->column_count, column, walk->err);
}

static void note_column(struct cell_walk *walk, const struct field_class *cls, enum sql_source source)
{
    struct relation *relation = walk->described;
    enum sql_type type = source == FROM_LABELS ? SQL_TEXT : type_of(cls);
    const char *path = buffer_text(&walk->path), *name = path;
    const size_t *index = map_get_text(&relation->by_path, path);
    if (index) {
        relation->columns[*index].type = common_type(relation->columns[*index].type, type);
        return;
    }
    if (relation->column_count >= MOST_FIELD_COLUMNS)
        return;
    index = arena_copy(walk->arena, &relation->column_count, sizeof *index, walk->err);
    path = arena_strdup(walk->arena, path, walk->err);
    /* A table of one event has fewer columns of its own than CSV has, so more members keep their names. */
    if (strncmp(name, "fields.", 7) == 0 && name[7])
        name += 7;
    add_column(walk, (struct sql_column){ name, type, source, cls->scope }, "fields.");
    if (!failed(walk->err))
        map_put_text(&relation->by_path, walk->arena, path, index, walk->err);
}

bool relation_describe(struct schema *schema, struct relation *relation, runnel_error *err)
{
    if (relation->columns || failed(err))
        return !failed(err);
    struct cell_walk walk = {
        .visit = note_column, .arena = &schema->arena, .described = relation, .err = err
    };
    add_column(&walk, event_columns[0], "");
    for (size_t i = 0; i < relation->class_count; i++)
        walk_scope(&walk, relation->classes[i], SCOPE_PAYLOAD);
    for (size_t i = 0; i < COUNT_OF(event_columns); i++)
        if (event_columns[i].source >= FROM_TID && event_columns[i].source <= FROM_STREAM)
            add_column(&walk, event_columns[i], "ctx_");
    for (enum scope scope = 0; scope < SCOPE_PAYLOAD; scope++)
        for (size_t i = 0; i < relation->class_count; i++)
            walk_scope(&walk, relation->classes[i], scope);
    buffer_free(&walk.path);
    return !failed(err);
}

static void note_probe(struct cell_walk *walk, const struct field_class *cls, enum sql_source source)
{
    const size_t *index = map_get_text(&walk->relation->by_path, buffer_text(&walk->path));
    if (index && walk->relation->columns[*index].source == source)
        walk->probes[*index] = probe_for(walk->plan, cls);
}

bool relation_bind(const struct relation *relation, const struct plan *plan, struct probe *probes,
                   runnel_error *err)
{
    struct cell_walk walk = {
        .visit = note_probe, .relation = relation, .plan = plan, .probes = probes, .err = err
    };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        walk_scope(&walk, plan->cls, scope);
    buffer_free(&walk.path);
    return !failed(err);
}

void sql_add_name(struct buffer *out, const char *name)
{
    buffer_add_char(out, '"');
    for (; *name; name++)
        buffer_add(out, (const char[]){ *name, '"' }, *name == '"' ? 2 : 1);
    buffer_add_char(out, '"');
}

/* A type that names no affinity keeps SQLite from turning digits into a rounded number. */
static const char *sql_type_name(enum sql_type type)
{
    static const char *const names[] = { "", "INTEGER", "REAL", "TEXT", "BLOB", "", "", "TEXT", "INTEGER" };
    return names[type];
}

void relation_add_columns(struct buffer *out, const struct relation *relation, const char *wide_type)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct sql_column *column = &relation->columns[i];
        buffer_add_text(out, i ? ", " : "(");
        sql_add_name(out, column->name);
        buffer_printf(out, " %s", column->type == SQL_WIDE ? wide_type : sql_type_name(column->type));
    }
    buffer_add_char(out, ')');
}
