#include "table/field_columns.h"

#include "base/unique_name.h"
#include "base/utf8.h"
#include "ctf/decode/value.h"

static const struct name_rules name_rules[] = {
    [COLUMNS_CSV] = { .separator = "#" },
    [COLUMNS_SQL] = { .separator = "_", .ignores_case = true },
    [COLUMNS_ARROW] = { .separator = "" },
};

struct column_walk {
    const struct field_columns *columns;
    struct field_columns *growing; /* The same, or NULL if none may be added. */
    struct arena *arena;
    column_visitor *visit;
    void *context;
    struct buffer name;
    struct buffer path; /* The scope, then for each step a letter, a name and a zero. */
    runnel_error *err;
};

static bool is_reserved(const char *name)
{
    static const char *const words[] = { "time",    "name",          "stream", "packet",
                                         "context", "event_context", "fields" };
    size_t size = strcspn(name, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == size && memcmp(name, words[i], size) == 0)
            return true;
    return !*name;
}

const char *column_prefix(enum scope scope, const char *member_name)
{
    static const char *const prefixes[SCOPE_COUNT] = {
        [SCOPE_PACKET_CONTEXT] = "packet.",
        [SCOPE_COMMON_CONTEXT] = "context.",
        [SCOPE_SPECIFIC_CONTEXT] = "event_context.",
        [SCOPE_PAYLOAD] = "fields.",
    };
    return scope == SCOPE_PAYLOAD && !is_reserved(member_name) ? "" : prefixes[scope];
}

const char *field_columns_name(struct field_columns *columns, struct arena *arena, const char *prefix,
                               const char *wanted, runnel_error *err)
{
    const char *second_choice = columns->format == COLUMNS_ARROW ? arena_printf(arena, err, "%s_", wanted)
                                : *prefix ? arena_printf(arena, err, "%s%s", prefix, wanted)
                                          : NULL;
    return failed(err) ? NULL
                       : unique_name_by(&name_rules[columns->format], &columns->names, arena, wanted,
                                        second_choice, err);
}

static struct field_column *add_column(struct column_walk *walk, struct field_column made, enum scope scope)
{
    /* A table of one event has fewer columns of its own than CSV has, so more members keep their names. */
    bool is_sql_payload = walk->columns->format == COLUMNS_SQL && scope == SCOPE_PAYLOAD;
    if (is_sql_payload && strncmp(made.name, "fields.", 7) == 0 && made.name[7])
        made.name += 7;
    made.name =
        field_columns_name(walk->growing, walk->arena, is_sql_payload ? "fields." : "", made.name, walk->err);
    const char *path = arena_copy(walk->arena, walk->path.data, walk->path.size, walk->err);
    struct field_column *column = arena_copy(walk->arena, &made, sizeof made, walk->err);
    return !failed(walk->err) &&
                   map_put(&walk->growing->by_path, walk->arena, path, walk->path.size, column, walk->err)
               ? column
               : NULL;
}

static bool visit_column(struct column_walk *walk, const struct field_class *cls, size_t member,
                         bool has_labels)
{
    buffer_add_text(&walk->name, has_labels ? ".labels" : "");
    buffer_add_text(&walk->path, has_labels ? "l" : "");
    struct field_column absent = { buffer_text(&walk->name), has_labels, COLUMN_NOT_PLACED };
    if (!buffer_check(&walk->name, walk->err) || !buffer_check(&walk->path, walk->err))
        return false;
    struct field_column *column = map_get(&walk->columns->by_path, walk->path.data, walk->path.size);
    if (!column)
        column = walk->growing ? add_column(walk, absent, cls->scope) : &absent;
    return column && (!walk->visit || walk->visit(walk->context, column, cls, member, walk->err));
}

/* Only Arrow has a column for the labels of what an optional or an array holds. */
static bool has_labels(const struct column_walk *walk, const struct field_class *cls)
{
    while (walk->columns->format == COLUMNS_ARROW &&
           (cls->kind == FIELD_OPTIONAL || (cls->kind == FIELD_ARRAY && !field_is_text(cls))))
        cls = field_element(cls);
    return cls->mapping_count != 0;
}

static void add_step(struct column_walk *walk, const struct field_class *parent, size_t member, bool is_first)
{
    const char *name = parent->members[member].name;
    if (!name) {
        buffer_printf(&walk->name, "option%zu", member);
        buffer_printf(&walk->path, "o%zu", member);
    } else {
        buffer_add_text(&walk->name, !parent->parent ? column_prefix(parent->scope, name)
                                     : is_first      ? ""
                                                     : ".");
        add_valid_text(&walk->name, name, strlen(name));
        buffer_add_char(&walk->path, 'm');
        buffer_add_text(&walk->path, name);
    }
    buffer_add_char(&walk->path, '\0');
}

static bool walk_members(struct column_walk *walk, const struct field_class *parent, bool is_first)
{
    size_t name_size = walk->name.size, path_size = walk->path.size;
    for (size_t i = 0; i < parent->member_count; i++) {
        const struct field_class *cls = parent->members[i].cls;
        if (parent->kind != FIELD_VARIANT && !member_is_shown(&parent->members[i]))
            continue;
        walk->name.size = name_size;
        walk->path.size = path_size;
        add_step(walk, parent, i, is_first);
        bool is_flattened =
            walk->columns->format != COLUMNS_ARROW && (cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION);
        if (is_flattened ? !walk_members(walk, cls, false)
                         : !visit_column(walk, cls, i, false) ||
                               (has_labels(walk, cls) && !visit_column(walk, cls, i, true)))
            return false;
    }
    return true;
}

static bool walk_structure(struct column_walk *walk, const struct field_class *structure)
{
    if (structure && !failed(walk->err) && column_prefix(structure->scope, "")) {
        buffer_add_char(&walk->path, (char)structure->scope);
        if (buffer_check(&walk->path, walk->err) && walk_members(walk, structure, true))
            buffer_check(&walk->name, walk->err);
    }
    buffer_free(&walk->name);
    buffer_free(&walk->path);
    return !failed(walk->err);
}

bool field_columns_add(struct field_columns *columns, struct arena *arena,
                       const struct field_class *structure, column_visitor *visit, void *context,
                       runnel_error *err)
{
    return walk_structure(&(struct column_walk){ columns, columns, arena, visit, context, .err = err },
                          structure);
}

bool field_columns_find(const struct field_columns *columns, const struct field_class *structure,
                        column_visitor *visit, void *context, runnel_error *err)
{
    return walk_structure(&(struct column_walk){ columns, .visit = visit, .context = context, .err = err },
                          structure);
}
