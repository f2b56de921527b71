/* An event as one JSON object. docs/output.md describes the keys. */
#include "output/text/template.h"

#include <inttypes.h>

static void compile_field(struct builder *builder, const struct field_class *cls);

static void compile_symbol(struct builder *builder)
{
    buffer_printf(builder->pen.out, ",\"%s\":", symbol_member_name);
    for (unsigned part = 0; part < SYMBOL_PARTS; part++) {
        buffer_printf(builder->pen.out, "%s\"%s\":\"", part ? "\"," : "{", symbol_part_names[part]);
        builder_add_symbol(builder, part);
    }
    builder_add_text(builder, "\"}");
}

static void compile_members(struct builder *builder, const struct field_class *cls)
{
    const char *separator = "";
    builder_add_text(builder, "{");
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        if (!member_is_shown(member))
            continue;
        builder_add_text(builder, separator);
        json_add_string(builder->pen.out, member->name);
        builder_add_text(builder, ":");
        compile_field(builder, member->cls);
        separator = ",";
    }
    if (builder_wants_symbol(builder, cls))
        compile_symbol(builder);
    builder_add_text(builder, "}");
}

static void compile_field(struct builder *builder, const struct field_class *cls)
{
    if (builder_splits(builder, cls)) {
        compile_members(builder, cls);
        return;
    }
    enum op_kind kind = builder_choose(builder, cls, OP_SHORTEST_FLOAT);
    const char *quote = kind == OP_FIXED_STRING || kind == OP_MARKED_STRING ? "\"" : "";
    builder_add_text(builder, quote);
    builder_add_op(builder, kind, cls, json_add_value);
    builder_add_text(builder, quote);
}

static void compile_context(struct builder *builder, const char *key, const struct field_class *root)
{
    if (!json_shows_scope(root))
        return;
    builder_add_text(builder, key);
    builder_add_scope(builder, root, compile_field);
}

static void compile_line(struct builder *builder)
{
    const struct event_class *cls = builder->plan->cls;
    builder_add_text(builder, ",\"name\":");
    json_add_string(builder->pen.out, cls->identity.name);
    buffer_printf(builder->pen.out, ",\"id\":%" PRIu64 ",\"stream\":", cls->id);
    builder_add_op(builder, OP_PACKET, NULL, NULL);
    compile_context(builder, ",\"context\":", cls->stream->common_context);
    compile_context(builder, ",\"event_context\":", cls->specific_context);
    builder_add_text(builder, ",\"fields\":");
    if (cls->payload)
        compile_field(builder, cls->payload);
    builder_add_text(builder, cls->payload ? "}" : "{}}");
}

static void write_packet(const struct pen *pen, const struct packet *packet, const struct value *context)
{
    json_add_string(pen->out, packet->origin->name);
    if (!json_shows_scope(context->cls))
        return;
    buffer_add_text(pen->out, ",\"packet\":");
    json_add_value(pen, context);
}

const struct line_format jsonl_format = { ESCAPE_JSON, compile_line, write_packet };
