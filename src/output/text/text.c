/* The line that babeltrace2 prints for an event. */
#include "output/text/template.h"

/* The start of a line. babeltrace2's separators between its parts depend on which parts came before. */
struct heading {
    const struct pen *pen;
    bool has_names;
    bool needs_comma;
    bool has_part;
};

static void begin_part(struct heading *heading, const char *name, const char *joiner)
{
    if (heading->needs_comma)
        buffer_add_text(heading->pen->out, ", ");
    if (heading->has_names)
        style_add_name(heading->pen->style, heading->pen->out, name);
    else if (heading->has_part)
        buffer_add_text(heading->pen->out, joiner);
    heading->has_part = true;
}

static void add_part(struct heading *heading, unsigned which, const char *name, const char *text)
{
    if (!text || !(heading->pen->style->shows & which))
        return;
    begin_part(heading, name, ":");
    style_add_unquoted(heading->pen->style, heading->pen->out, text);
}

static void add_trace_title(struct heading *heading, struct builder *builder)
{
    if (!(heading->pen->style->shows & SHOW_TRACE))
        return;
    begin_part(heading, "trace", "");
    builder_add_op(builder, OP_TRACE_TITLE, NULL, NULL);
    buffer_add_text(heading->pen->out, heading->has_names ? ", " : "");
    heading->has_part = false;
}

static void add_process_id(struct heading *heading, const struct model *model)
{
    const struct env_entry *entry = model_env(model, "vpid");
    if (!entry || entry->text || !(heading->pen->style->shows & SHOW_VPID))
        return;
    begin_part(heading, "trace:vpid", ":");
    buffer_add_char(heading->pen->out, '(');
    integer_print(heading->pen->out, &entry->number);
    buffer_add_char(heading->pen->out, ')');
}

static void add_log_level(struct heading *heading, const struct event_class *cls)
{
    static const char *const names[] = {
        "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
        "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
        "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG",
    };
    if (!cls->has_log_level || (uint64_t)cls->log_level >= COUNT_OF(names) ||
        !(heading->pen->style->shows & SHOW_LOG_LEVEL))
        return;
    begin_part(heading, "loglevel", ":");
    buffer_printf(heading->pen->out, "TRACE_%s (%d)", names[cls->log_level], (int)cls->log_level);
}

static void add_process(struct heading *heading, const struct model *model)
{
    add_part(heading, SHOW_HOSTNAME, "trace:hostname", model_env_text(model, "hostname"));
    add_part(heading, SHOW_DOMAIN, "trace:domain", model_env_text(model, "domain"));
    add_part(heading, SHOW_PROCNAME, "trace:procname", model_env_text(model, "procname"));
    add_process_id(heading, model);
}

static struct heading start_heading(const struct pen *pen, const struct stream_class *stream)
{
    const bool has_names = pen->style->names & NAMES_HEADER;
    return (struct heading){ pen, has_names, has_names && stream->clock, false };
}

void text_add_process(const struct pen *pen, const struct stream_class *stream)
{
    struct heading heading = start_heading(pen, stream);
    add_process(&heading, stream->model);
}

/* Like models have the same entries in their environments, so only the text of these parts differs. */
static void compile_process(struct heading *heading, struct builder *builder)
{
    const struct model *model = builder->plan->cls->stream->model;
    struct buffer *literal = builder->pen.out;
    const size_t start = literal->size;
    add_process(heading, model);
    if (!model->original || !heading->has_part)
        return;
    literal->size = start;
    builder_add_op(builder, OP_PROCESS, NULL, NULL);
}

static void add_heading(struct builder *builder)
{
    const struct pen *pen = &builder->pen;
    const struct event_class *cls = builder->plan->cls;
    const struct palette *colours = &pen->style->colours;
    struct heading heading = start_heading(pen, cls->stream);
    add_trace_title(&heading, builder);
    compile_process(&heading, builder);
    add_log_level(&heading, cls);
    add_part(&heading, SHOW_EMF, "model.emf.uri", cls->emf_uri);
    begin_part(&heading, "name", " ");
    buffer_add_text(pen->out, cls->identity.name ? colours->event_name : colours->unknown);
    style_add_unquoted(pen->style, pen->out, cls->identity.name ? cls->identity.name : "<unknown>");
    buffer_add_text(pen->out, colours->reset);
    buffer_add_text(pen->out, heading.has_names ? ", " : ": ");
}

static enum op_kind choose(const struct builder *builder, const struct field_class *cls)
{
    enum op_kind kind = builder_choose(builder, cls, OP_GENERAL_FLOAT);
    unsigned base = kind == OP_NUMBERS ? field_element(cls)->base : cls->base;
    if (kind == OP_NUMBERS && *builder->pen.style->colours.bold)
        return OP_VALUE;
    if (!base || base == 10 || kind == OP_MEMO)
        return kind;
    if (kind == OP_NUMBERS)
        return builder_shows_hex(builder, field_element(cls)) ? kind : OP_VALUE;
    return base == 16 && (kind == OP_UNSIGNED || (kind == OP_SIGNED && cls->bits % 4 == 0)) ? OP_HEX
                                                                                            : OP_VALUE;
}

static void compile_field(struct builder *builder, const struct field_class *cls);

static void compile_symbol(struct builder *builder)
{
    const struct palette *colours = &builder->pen.style->colours;
    builder_add_text(builder, ", ");
    text_add_member_name(&builder->pen, symbol_member_name, SCOPE_COMMON_CONTEXT);
    for (unsigned part = 0; part < SYMBOL_PARTS; part++) {
        builder_add_text(builder, part ? ", " : "{ ");
        text_add_member_name(&builder->pen, symbol_part_names[part], SCOPE_COMMON_CONTEXT);
        buffer_printf(builder->pen.out, "%s\"", colours->bold);
        builder_add_symbol(builder, part);
        buffer_printf(builder->pen.out, "\"%s", colours->reset);
    }
    builder_add_text(builder, " }");
}

static void compile_members(struct builder *builder, const struct field_class *cls)
{
    const char *separator = " ";
    builder_add_text(builder, "{");
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        if (!member->name || !text_shows(member->cls))
            continue;
        builder_add_text(builder, separator);
        text_add_member_name(&builder->pen, member->name, cls->scope);
        compile_field(builder, member->cls);
        separator = ", ";
    }
    if (builder_wants_symbol(builder, cls))
        compile_symbol(builder);
    builder_add_text(builder, " }");
}

static void compile_field(struct builder *builder, const struct field_class *cls)
{
    if (builder_splits(builder, cls)) {
        compile_members(builder, cls);
        return;
    }
    const struct palette *colours = &builder->pen.style->colours;
    enum op_kind kind = choose(builder, cls);
    bool is_bare = kind != OP_VALUE && kind != OP_MEMO && kind != OP_NUMBERS;
    const char *quote = is_bare && cls->kind == FIELD_STRING ? "\"" : "";
    builder_add_text(builder, is_bare ? colours->bold : "");
    builder_add_text(builder, kind == OP_HEX ? "0x" : quote);
    builder_add_op(builder, kind, cls, text_add_value);
    builder_add_text(builder, quote);
    builder_add_text(builder, is_bare ? colours->reset : "");
}

static void compile_line(struct builder *builder)
{
    static const char *const scope_names[SCOPE_COUNT] = {
        [SCOPE_PACKET_CONTEXT] = "stream.packet.context",
        [SCOPE_COMMON_CONTEXT] = "stream.event.context",
        [SCOPE_SPECIFIC_CONTEXT] = "event.context",
        [SCOPE_PAYLOAD] = "event.fields",
    };
    const char *separator = "";
    add_heading(builder);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        const struct field_class *root = event_scope(builder->plan->cls, scope);
        if (!scope_names[scope] || !root || !text_shows(root))
            continue;
        builder_add_text(builder, separator);
        if (builder->pen.style->names & NAMES_SCOPE)
            style_add_name(builder->pen.style, builder->pen.out, scope_names[scope]);
        if (scope == SCOPE_PACKET_CONTEXT)
            builder_add_op(builder, OP_PACKET, NULL, NULL);
        else
            builder_add_scope(builder, root, compile_field);
        separator = ", ";
    }
}

static void write_packet(const struct pen *pen, const struct packet *packet, const struct value *context)
{
    (void)packet;
    text_add_value(pen, context);
}

const struct line_format text_format = { ESCAPE_TEXT, compile_line, write_packet };
