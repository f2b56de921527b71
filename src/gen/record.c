#include "gen/record.h"

#include "gen/names.h"
#include "gen/types.h"

/* What a parameter's name starts with. */
static const char *const scope_prefixes[SCOPE_COUNT] = { "ph", "pc", "eh", "cc", "sc", "p" };

const struct field_class *record_scope(const struct record *record, enum scope scope)
{
    if (record->event)
        return scope >= SCOPE_EVENT_HEADER ? event_scope(record->event, scope) : NULL;
    if (scope == SCOPE_PACKET_HEADER)
        return record->stream->model->packet_header;
    return scope == SCOPE_PACKET_CONTEXT ? record->stream->packet_context : NULL;
}

static void declare_parameter(struct generator *g, struct record *record, const struct member *member,
                              struct map *taken)
{
    const struct field_class *cls = member->cls;
    struct parameter *parameter =
        ARENA_APPEND(&g->arena, struct parameter, record->parameters, record->parameter_count, g->err);
    if (!parameter)
        return;
    const char *prefix = scope_prefixes[cls->scope], *owner = g->stream_names[record->stream->index];
    if (cls->scope >= SCOPE_SPECIFIC_CONTEXT)
        owner = gen_printf(g, "%s_%s", owner, g->event_names[record->event->index]);
    if (cls->scope != SCOPE_PAYLOAD)
        owner = gen_printf(g, "%s_%s", owner, prefix);
    parameter->member = member;
    parameter->name = gen_unique_name(g, taken, gen_printf(g, "%s_%s", prefix, member_path_name(member)));
    parameter->argument = parameter->name;
    parameter->type = gen_type(g, cls, gen_printf(g, "%s_%s", owner, member->name));
    if (field_is_aggregate(cls))
        parameter->type = gen_printf(g, "const %s *", parameter->type);
    if (cls->kind != FIELD_STRING || cls->length_kind != LENGTH_TERMINATED)
        return;
    const char *name = gen_printf(g, "n_%s", parameter->name);
    const struct parameter length = { .type = "size_t", .name = name, .argument = name };
    parameter->length = arena_copy(&g->arena, &length, sizeof length, g->err);
}

struct record record_declare(struct generator *g, const struct stream_class *stream,
                             const struct event_class *event)
{
    struct record record = { .stream = stream, .event = event };
    const char *name = g->stream_names[stream->index];
    record.stem = event ? gen_printf(g, "$event_%s_%s", name, g->event_names[event->index])
                        : gen_printf(g, "$packet_%s", name);
    struct map taken = { 0 };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        const struct field_class *root = record_scope(&record, scope);
        for (size_t i = 0; root && i < root->member_count && !failed(g->err); i++)
            if (member_has_value(root, &root->members[i]))
                declare_parameter(g, &record, &root->members[i], &taken);
    }
    return record;
}

void gen_list_item(struct buffer *list, size_t *line_start, const char *item)
{
    enum { ROOM = 48 };
    if (list->size > *line_start && list->size - *line_start + strlen(item) > ROOM) {
        buffer_add_text(list, ",\n       ");
        *line_start = list->size;
    } else {
        buffer_add_char(list, ',');
    }
    buffer_printf(list, " %s", item);
}

const char *record_parameter_list(struct generator *g, const struct record *record, bool with_types)
{
    struct buffer list = { 0 };
    size_t line_start = 0;
    for (size_t i = 0; i < record->parameter_count; i++) {
        const struct parameter *parameter = &record->parameters[i];
        if (with_types)
            gen_list_item(&list, &line_start, gen_declare(g, parameter->type, parameter->name));
        else
            buffer_printf(&list, ", %s", parameter->name);
    }
    return gen_take_text(g, &list);
}

void record_locals(const struct record *record, struct code *out)
{
    for (size_t i = 0; i < record->parameter_count; i++)
        if (record->parameters[i].length)
            code_line(out, "size_t %s;", record->parameters[i].length->name);
}

void record_prepare(const struct record *record, struct code *out)
{
    for (size_t i = 0; i < record->parameter_count; i++) {
        const struct parameter *parameter = &record->parameters[i];
        const char *name = parameter->name;
        if (parameter->length)
            code_line(out, "%s = $text(%s);\n%s = strlen(%s);", name, name, parameter->length->name, name);
        else if (!parameter->is_passed)
            code_line(out, "(void)%s;", name);
    }
}
