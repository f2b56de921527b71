#include "gen/record_code.h"

#include "gen/cursor.h"
#include "gen/event_header.h"
#include "gen/fields.h"
#include "gen/streams.h"
#include "gen/types.h"

static const struct {
    const char *type, *name;
} input_parameters[INPUT_COUNT] = {
    [INPUT_BUFFER] = { "uint8_t *", "buf" },       [INPUT_AT] = { "uint32_t", "at" },
    [INPUT_LIMIT] = { "uint32_t", "limit" },       [INPUT_TIME] = { "uint64_t", "now" },
    [INPUT_GAP] = { "uint64_t", "gap" },           [INPUT_TOTAL_BITS] = { "uint32_t", "total" },
    [INPUT_SEQUENCE] = { "uint32_t", "sequence" },
};

/* The parameters that a function's body used, for its definition and for its call. */
struct lists {
    struct buffer formal, actual;
    size_t formal_line, actual_line;
};

static void list_if_used(struct generator *g, struct lists *lists, struct parameter *parameter)
{
    if (!parameter || !parameter->is_used)
        return;
    gen_list_item(&lists->formal, &lists->formal_line, gen_declare(g, parameter->type, parameter->name));
    gen_list_item(&lists->actual, &lists->actual_line, parameter->argument);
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
            pass_event_header(&pass, record_scope(record, scope));
        else
            pass_scope(&pass, record_scope(record, scope));
    }
    const char *end = cursor_end(&pass);
    code_line(&pass.body, "return %s;", end);
    if (!is_writing)
        record->ends_on_byte = cursor_alignment(&pass.cursor) >= 8;
    return finish_function(&pass, out);
}

/* Whether a field can take no bits. Events of no bits are refused, since a reader could not count them. */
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
        is_empty = is_empty && may_be_empty(record_scope(record, scope));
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

/* Seals the late fields in `cls`, and returns the position after it: FIELD_SIZE_VARIES once that is unknown.
 */
static uint64_t seal_fields(struct generator *g, const struct field_class *cls, uint32_t roles, uint64_t at,
                            uint64_t structure_start, struct code *out)
{
    if (!cls)
        return at;
    if (at != FIELD_SIZE_VARIES)
        at = field_place(cls, at, structure_start);
    if (cls->kind == FIELD_STRUCT) {
        const uint64_t start = at;
        for (size_t i = 0; i < cls->member_count; i++)
            at = seal_fields(g, cls->members[i].cls, roles, at, start, out);
        return at;
    }
    if (cls->roles_within & roles && (at == FIELD_SIZE_VARIES || cls->kind != FIELD_INTEGER)) {
        gen_refuse(g, cls, "it is written when the packet closes, so its place and size must be fixed");
    } else if (cls->roles & roles) {
        const char *size = g->model->sizes_in_bytes ? "((content + 7) / 8)" : "content";
        const char *value = cls->roles & ROLES_CLOCK      ? "now"
                            : cls->roles & ROLE_DISCARDED ? "discarded"
                                                          : size;
        code_line(out, "%s", gen_put_at(g, cls, at, value));
    }
    return add_saturating(at, cls->fixed_bits);
}

void record_define_seal(struct generator *g, const struct record *packet, struct code *out)
{
    const struct stream_class *stream = packet->stream;
    uint32_t roles = packet_late_roles(stream);
    code_line(out,
              "@INLINE void %s_seal(uint8_t *buf, uint32_t content, uint64_t now, uint32_t discarded)\n{",
              packet->stem);
    uint64_t at = seal_fields(g, g->model->packet_header, roles, 0, 0, out);
    seal_fields(g, stream->packet_context, roles, at, 0, out);
    if (!packet_has_role(stream, ROLE_CONTENT_LENGTH | ROLE_TOTAL_LENGTH))
        code_line(out, "(void)buf;\n(void)content;");
    if (!packet_has_role(stream, ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP))
        code_line(out, "(void)now;");
    if (!packet_has_role(stream, ROLE_DISCARDED))
        code_line(out, "(void)discarded;");
    code_line(out, "}\n");
}
