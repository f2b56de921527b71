#include "gen/record.h"

#include "gen/pass.h"

/* What a parameter's name starts with. */
static const char *const scope_prefixes[SCOPE_COUNT] = { "ph", "pc", "eh", "cc", "sc", "p" };

static const struct {
    const char *type, *name;
} input_parameters[INPUT_COUNT] = {
    [INPUT_BUFFER] = { "uint8_t *", "buf" },       [INPUT_AT] = { "uint32_t", "at" },
    [INPUT_LIMIT] = { "uint32_t", "limit" },       [INPUT_TIME] = { "uint64_t", "now" },
    [INPUT_GAP] = { "uint64_t", "gap" },           [INPUT_TOTAL_BITS] = { "uint32_t", "total" },
    [INPUT_SEQUENCE] = { "uint32_t", "sequence" },
};

static const struct field_class *scope_of(const struct record *record, enum scope scope)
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
        const struct field_class *root = scope_of(&record, scope);
        for (size_t i = 0; root && i < root->member_count && !failed(g->err); i++)
            if (member_has_value(root, &root->members[i]))
                declare_parameter(g, &record, &root->members[i], &taken);
    }
    return record;
}

/* Long lists go on over several lines. */
static void add_item(struct buffer *list, size_t *line_start, const char *item)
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
            add_item(&list, &line_start, gen_declare(g, parameter->type, parameter->name));
        else
            buffer_printf(&list, ", %s", parameter->name);
    }
    return gen_take_text(g, &list);
}

void pass_scope(struct gen_pass *pass, const struct field_class *root)
{
    if (!root)
        return;
    struct parameter *next = pass->record->parameters,
                     *end = next ? next + pass->record->parameter_count : NULL;
    while (next != end && next->member->cls->scope < root->scope)
        next++;
    cursor_align(pass, root->alignment);
    uint64_t used = 0;
    for (size_t i = 0; i < root->member_count; i++) {
        const struct member *member = &root->members[i];
        pass_place(pass, member->cls, &used);
        struct gen_value value = { 0 };
        if (next != end && next->member == member) {
            value = (struct gen_value){ next->name, next, false, field_is_aggregate(member->cls) };
            next++;
        }
        pass_field(pass, member->cls, value);
    }
}

/* The parameters that a function's body used, for its definition and for its call. */
struct lists {
    struct buffer formal, actual;
    size_t formal_line, actual_line;
};

static void list_if_used(struct generator *g, struct lists *lists, struct parameter *parameter)
{
    if (!parameter || !parameter->is_used)
        return;
    add_item(&lists->formal, &lists->formal_line, gen_declare(g, parameter->type, parameter->name));
    add_item(&lists->actual, &lists->actual_line, parameter->argument);
    parameter->is_used = false;
    parameter->is_passed = true;
}

/* Writes the function around the body that the pass made, and returns a call of it. */
static const char *finish_function(struct gen_pass *pass, struct code *out)
{
    struct generator *g = pass->g;
    struct lists lists = { 0 };
    pass->inputs[INPUT_AT].is_used = true;
    for (size_t i = 0; i < INPUT_COUNT; i++)
        list_if_used(g, &lists, &pass->inputs[i]);
    for (size_t i = 0; i < pass->record->parameter_count; i++) {
        list_if_used(g, &lists, &pass->record->parameters[i]);
        list_if_used(g, &lists, pass->record->parameters[i].length);
    }
    const char *name = gen_printf(g, "%s_%s", pass->record->stem, pass->is_writing ? "write" : "measure");
    const char *formal = gen_take_text(g, &lists.formal), *actual = gen_take_text(g, &lists.actual);
    code_line(out, "@INLINE uint32_t %s(%s)\n{", name, formal + strspn(formal, ", "));
    if (pass->locals.text.size)
        code_text(&pass->locals, "\n");
    code_take(out, &pass->locals);
    code_take(out, &pass->body);
    code_take(out, &pass->run);
    code_line(out, "}\n");
    return gen_printf(g, "%s(%s)", name, actual + strspn(actual, ", "));
}

static const char *define_function(struct generator *g, struct record *record, struct parameter *inputs,
                                   bool is_writing, struct code *out)
{
    struct gen_pass pass = {
        .g = g,
        .record = record,
        .inputs = inputs,
        .is_writing = is_writing,
        .is_checked = is_writing && record->write_may_fail,
        .cursor.known = !record->event           ? MAX_PACKET_BITS
                        : record->starts_on_byte ? 8
                                                 : 1,
        .locals.depth = 1,
        .body.depth = 1,
    };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        if (scope == SCOPE_EVENT_HEADER)
            pass_event_header(&pass, scope_of(record, scope));
        else
            pass_scope(&pass, scope_of(record, scope));
    }
    const char *end = cursor_end(&pass);
    code_line(&pass.body, "return %s;", end);
    if (!is_writing)
        record->ends_on_byte = cursor_alignment(&pass.cursor) >= 8;
    return finish_function(&pass, out);
}

/* A reader could not tell how many such events there are. */
static bool may_be_empty(const struct field_class *cls)
{
    if (!cls || cls->fixed_bits != FIELD_SIZE_VARIES)
        return !cls || !cls->fixed_bits;
    if (cls->kind != FIELD_STRUCT)
        return cls->location || cls->length_kind == LENGTH_PAYLOAD;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!may_be_empty(cls->members[i].cls))
            return false;
    return true;
}

void record_define(struct generator *g, struct record *record, const char *const inputs[INPUT_COUNT],
                   struct code *out)
{
    g->subject = record->event ? gen_printf(g, "the event \"%s\"", g->event_names[record->event->index])
                               : gen_printf(g, "the stream \"%s\"", g->stream_names[record->stream->index]);
    bool is_empty = record->event;
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        is_empty = is_empty && may_be_empty(scope_of(record, scope));
    if (is_empty)
        error_set(g->err, RUNNEL_INVALID, "%s has no header and no field, so it takes no bits", g->subject);
    struct parameter parameters[INPUT_COUNT];
    for (size_t i = 0; i < INPUT_COUNT; i++)
        parameters[i] = (struct parameter){ .type = input_parameters[i].type,
                                            .name = input_parameters[i].name,
                                            .argument = inputs[i] ? inputs[i] : "0" };
    record->measure_call = define_function(g, record, parameters, false, out);
    record->write_call = define_function(g, record, parameters, true, out);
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
