#include "output/sql/schema.h"

#include "analysis/tables.h"
#include "base/unique_name.h"

#include <strings.h>

enum { MOST_FIELD_COLUMNS = 1900 }; /* SQLite allows 2000 columns. */

static const struct sql_column event_columns[] = {
    { "time", SQL_TIME, FROM_TIME, 0, "nanoseconds from the clock's origin" },
    { "name", SQL_TEXT, FROM_NAME, 0, "of its class" },
    { "tid", SQL_INTEGER, FROM_TID, 0, "the thread's id" },
    { "pid", SQL_INTEGER, FROM_PID, 0, "its process's id" },
    { "procname", SQL_TEXT, FROM_PROCNAME, 0, "its name at the time" },
    { "cpu", SQL_INTEGER, FROM_CPU, 0, "the CPU that it was on" },
    { "stream", SQL_TEXT, FROM_STREAM, 0, "the file that holds the event" },
    { "packet", SQL_JSON, FROM_SCOPE, SCOPE_PACKET_CONTEXT, "the packet's context, as JSON" },
    { "context", SQL_JSON, FROM_SCOPE, SCOPE_COMMON_CONTEXT,
      "the context that the stream's events share, as JSON" },
    { "event_context", SQL_JSON, FROM_SCOPE, SCOPE_SPECIFIC_CONTEXT, "the context of its class, as JSON" },
    { "fields", SQL_JSON, FROM_SCOPE, SCOPE_PAYLOAD, "the payload, as JSON" },
    { "utid", SQL_INTEGER, FROM_UTID, 0, "the thread's key in the table of threads" },
    { "upid", SQL_INTEGER, FROM_UPID, 0, "its process's key in the table of processes" },
    { "host", SQL_TEXT, FROM_HOST, 0, "the machine's name" },
};

static const struct name_rules table_names = { .separator = "_", .ignores_case = true };

static struct relation *add_relation(struct schema *schema, const char *name, runnel_error *err)
{
    struct arena *arena = &schema->arena;
    bool is_reserved = !*name || strncasecmp(name, "sqlite_", 7) == 0;
    const char *wanted = is_reserved ? arena_printf(arena, err, "event_%s", name) : name;
    const char *second_choice = wanted ? arena_printf(arena, err, "event_%s", wanted) : NULL;
    const struct relation made = { schema->count,
                                   .name = unique_name_by(&table_names, &schema->taken, arena, wanted,
                                                          second_choice, err),
                                   .fields.format = COLUMNS_SQL };
    struct relation *relation = failed(err) ? NULL : arena_copy(arena, &made, sizeof made, err);
    return relation && ARENA_PUSH(arena, schema->relations, schema->count, relation, err) ? relation : NULL;
}

static bool add_events(struct schema *schema, runnel_error *err)
{
    struct relation *relation = add_relation(schema, "events", err);
    if (!relation)
        return false;
    relation->about = "each event, in order of time";
    relation->columns = arena_copy(&schema->arena, event_columns, sizeof event_columns, err);
    relation->column_count = COUNT_OF(event_columns);
    return relation->columns != NULL;
}

/* A table of answers is always there as runnel_NAME. Its plain name is an event's, if an event wants that. */
static void take_plain_name(struct schema *schema, struct relation *relation, runnel_error *err)
{
    if (relation->alias ||
        !unique_name_take(&table_names, &schema->taken, &schema->arena, relation->def->name, err))
        return;
    relation->alias = relation->name;
    relation->name = relation->def->name;
}

static bool add_answers(struct schema *schema, const struct table_def *def, runnel_error *err)
{
    static const enum sql_type types[] = {
        [COLUMN_INTEGER] = SQL_INTEGER, [COLUMN_TIME] = SQL_INTEGER, [COLUMN_DURATION] = SQL_INTEGER,
        [COLUMN_TEXT] = SQL_TEXT,       [COLUMN_JSON] = SQL_JSON,    [COLUMN_REAL] = SQL_REAL,
    };
    const char *name = arena_printf(&schema->arena, err, "runnel_%s", def->name);
    struct relation *relation = name ? add_relation(schema, name, err) : NULL;
    if (!relation ||
        !(relation->columns = ARENA_NEW(&schema->arena, struct sql_column, def->column_count, err)))
        return false;
    relation->def = def;
    relation->about = def->about;
    relation->column_count = def->column_count;
    for (size_t i = 0; i < def->column_count; i++) {
        const struct column_def *column = &def->columns[i];
        bool is_time = !i && column->type == COLUMN_TIME && strcmp(column->name, "time") == 0;
        relation->columns[i] =
            (struct sql_column){ column->name, types[column->type], is_time ? FROM_TIME : FROM_ANSWER,
                                 .about = column->about };
    }
    if (def->outranks_events)
        take_plain_name(schema, relation, err);
    return !failed(err);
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
    if (!alias || strncasecmp(alias, "sqlite_", 7) == 0)
        return;
    if (unique_name_take(&table_names, &schema->taken, &schema->arena, alias, err))
        relation->alias = alias;
}

/* Thousands of models may have the same classes, which are then added once. */
static bool add_classes(struct schema *schema, const struct catalog *catalog, runnel_error *err)
{
    struct map added = { 0 };
    for (size_t i = 0; i < catalog->model_count; i++) {
        const struct model *model = catalog->models[i];
        const void *key = (const void *)&model->events;
        if (map_get(&added, key, sizeof(void *)))
            continue;
        if (!map_put(&added, &schema->arena, key, sizeof(void *), model, err))
            return false;
        for (size_t j = 0; j < model->event_count; j++)
            if (model->events[j]->identity.name && !add_class(schema, model->events[j], err))
                return false;
    }
    return true;
}

bool schema_build(struct schema *schema, const struct catalog *catalog, runnel_error *err)
{
    if (!add_events(schema, err))
        return false;
    for (const struct table_def *const *def = table_defs; *def; def++)
        if (!add_answers(schema, *def, err))
            return false;
    if (!add_classes(schema, catalog, err))
        return false;
    for (size_t i = 0; i < schema->count && !failed(err); i++)
        if (!schema->relations[i]->def)
            add_alias(schema, schema->relations[i], err);
    for (size_t i = 0; i < schema->count && !failed(err); i++)
        if (schema->relations[i]->def)
            take_plain_name(schema, schema->relations[i], err);
    return !failed(err);
}

void schema_free(struct schema *schema)
{
    arena_free(&schema->arena);
}

bool relation_is_selected(const struct relation *relation, const struct query *query)
{
    return !relation->class_count || query_wants_class(query, relation->classes[0]);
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
    if (!field_is_number(cls))
        return cls->kind == FIELD_BLOB ? SQL_BLOB : field_is_text(cls) ? SQL_TEXT : SQL_JSON;
    if (cls->kind == FIELD_FLOAT)
        return SQL_REAL;
    bool fits = field_is_boolean(cls) || (field_has_fixed_bits(cls) && cls->bits <= 63U + cls->is_signed);
    return fits ? SQL_INTEGER : SQL_WIDE;
}

struct description {
    struct arena *arena;
    struct relation *relation;
    bool lacks_fields;
};

static void add_own_columns(struct description *description, enum sql_source first, enum sql_source last,
                            runnel_error *err)
{
    struct relation *relation = description->relation;
    for (size_t i = 0; i < COUNT_OF(event_columns); i++) {
        struct sql_column column = event_columns[i];
        if (column.source >= first && column.source <= last &&
            (column.name =
                 field_columns_name(&relation->fields, description->arena, "ctx_", column.name, err)))
            ARENA_PUSH(description->arena, relation->columns, relation->column_count, column, err);
    }
}

static bool place_column(void *context, struct field_column *column, const struct field_class *cls,
                         size_t member, runnel_error *err)
{
    struct description *description = context;
    struct relation *relation = description->relation;
    const struct sql_column made = { column->name, column->has_labels ? SQL_TEXT : type_of(cls),
                                     column->has_labels ? FROM_LABELS : FROM_FIELD, cls->scope, NULL };
    (void)member;
    if (column->index != COLUMN_NOT_PLACED) {
        relation->columns[column->index].type = common_type(relation->columns[column->index].type, made.type);
        return true;
    }
    if (relation->column_count > MOST_FIELD_COLUMNS) {
        description->lacks_fields = true;
        return true;
    }
    column->index = relation->column_count;
    return ARENA_PUSH(description->arena, relation->columns, relation->column_count, made, err);
}

static void add_scopes(struct description *description, enum scope first, enum scope last,
                       column_visitor *visit, runnel_error *err)
{
    struct relation *relation = description->relation;
    for (enum scope scope = first; scope <= last; scope++)
        for (size_t i = 0; i < relation->class_count; i++)
            field_columns_add(&relation->fields, description->arena, event_scope(relation->classes[i], scope),
                              visit, description, err);
}

bool relation_describe(struct schema *schema, struct relation *relation, runnel_error *err)
{
    struct description description = { &schema->arena, .relation = relation };
    if (relation->columns || failed(err))
        return !failed(err);
    add_own_columns(&description, FROM_TIME, FROM_TIME, err);
    /* The contexts' columns come last, but no field of the payload may take their names. */
    add_scopes(&description, 0, SCOPE_SPECIFIC_CONTEXT, NULL, err);
    add_scopes(&description, SCOPE_PAYLOAD, SCOPE_PAYLOAD, place_column, err);
    add_own_columns(&description, FROM_TID, FROM_STREAM, err);
    add_scopes(&description, 0, SCOPE_SPECIFIC_CONTEXT, place_column, err);
    if (description.lacks_fields)
        add_own_columns(&description, FROM_SCOPE, FROM_SCOPE, err);
    add_own_columns(&description, FROM_UTID, FROM_HOST, err);
    return !failed(err);
}

struct column_binding {
    const struct plan *plan;
    struct probe *probes;
};

static bool note_probe(void *context, struct field_column *column, const struct field_class *cls,
                       size_t member, runnel_error *err)
{
    const struct column_binding *binding = context;
    (void)member, (void)err;
    if (column->index != COLUMN_NOT_PLACED)
        binding->probes[column->index] = probe_for(binding->plan, cls);
    return true;
}

bool relation_bind(const struct relation *relation, const struct plan *plan, struct probe *probes,
                   runnel_error *err)
{
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        field_columns_find(&relation->fields, event_scope(plan->cls, scope), note_probe,
                           &(struct column_binding){ plan, probes }, err);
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

void relation_add_columns(struct buffer *out, const struct relation *relation, const char *wide_type,
                          const char *time_constraint)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct sql_column *column = &relation->columns[i];
        buffer_add_text(out, i ? ", " : "(");
        sql_add_name(out, column->name);
        buffer_printf(out, " %s", column->type == SQL_WIDE ? wide_type : sql_type_name(column->type));
        buffer_add_text(out, column->source == FROM_TIME ? time_constraint : "");
    }
    buffer_add_char(out, ')');
}
