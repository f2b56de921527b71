/* Printing the blocks and types of CTF 1.8. Every type is written where it is used, with no aliases. */
#include "ctf/metadata/tsdl/write.h"

#include "base/utf8.h"

#include <inttypes.h>

struct printer {
    struct lowering *l;
    struct buffer *out;
    unsigned depth;
    bool big_endian;        /* The trace's byte order. */
    struct map clock_names; /* From a clock's id. */
};

static void indent(struct printer *p)
{
    for (unsigned i = 0; i < p->depth; i++)
        buffer_add_char(p->out, '\t');
}

static PRINTF_LIKE(2) void put_line(struct printer *p, const char *format, ...)
{
    indent(p);
    va_list args;
    va_start(args, format);
    buffer_vprintf(p->out, format, args);
    va_end(args);
    buffer_add_char(p->out, '\n');
}

static void put_quoted(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    for (size_t size = strlen(text), step; size; text += step, size -= step) {
        unsigned char byte = (unsigned char)*text;
        size_t valid = utf8_character_size(text, size);
        step = valid ? valid : 1;
        if (byte == '"' || byte == '\\')
            buffer_printf(out, "\\%c", byte);
        else if (!valid || byte < 0x20 || byte == 0x7F)
            buffer_printf(out, "\\%03o", byte);
        else
            buffer_add(out, text, step);
    }
    buffer_add_char(out, '"');
}

static void put_text(struct printer *p, const char *key, const char *text)
{
    if (!text)
        return;
    indent(p);
    buffer_printf(p->out, "%s = ", key);
    put_quoted(p->out, text);
    buffer_add_text(p->out, ";\n");
}

static void open_braces(struct printer *p)
{
    buffer_add_text(p->out, " {\n");
    p->depth++;
}

static void close_braces(struct printer *p)
{
    p->depth--;
    indent(p);
    buffer_add_char(p->out, '}');
}

static void open_block(struct printer *p, const char *keyword)
{
    buffer_printf(p->out, "\n%s", keyword);
    open_braces(p);
}

static void close_block(struct printer *p)
{
    close_braces(p);
    buffer_add_text(p->out, ";\n");
}

static void put_placement(struct printer *p, const struct field_class *cls)
{
    buffer_printf(p->out, " align = %" PRIu32 ";", cls->alignment);
    bool is_whole_byte = cls->bits == 8 && cls->alignment >= 8;
    if (cls->big_endian != p->big_endian && !is_whole_byte)
        buffer_printf(p->out, " byte_order = %s;", cls->big_endian ? "be" : "le");
}

static void put_integer(struct printer *p, const struct field_class *cls)
{
    buffer_printf(p->out, "integer { size = %" PRIu32 ";", cls->bits);
    put_placement(p, cls);
    buffer_printf(p->out, " signed = %s;", cls->is_signed ? "true" : "false");
    if (cls->base != 10)
        buffer_printf(p->out, " base = %u;", cls->base);
    if (cls->encoding != ENCODING_NONE)
        buffer_add_text(p->out, " encoding = UTF8;");
    const char *clock = cls->roles & ROLES_CLOCK ? map_get_text(&p->clock_names, cls->clock->id) : NULL;
    if (clock)
        buffer_printf(p->out, " map = clock.%s.value;", clock);
    buffer_add_text(p->out, " }");
}

static void put_enumeration(struct printer *p, const struct field_class *cls)
{
    buffer_add_text(p->out, "enum : ");
    put_integer(p, cls);
    open_braces(p);
    for (size_t i = 0; i < cls->mapping_count; i++) {
        const struct range_set *set = &cls->mappings[i].set;
        for (size_t j = 0; j < set->count && p->out->size <= p->l->most_output; j++) {
            const struct range *range = &set->ranges[j];
            indent(p);
            put_quoted(p->out, cls->mappings[i].label);
            buffer_add_text(p->out, " = ");
            integer_print(p->out, &range->low);
            if (integer_compare(&range->low, &range->high) != 0) {
                buffer_add_text(p->out, " ... ");
                integer_print(p->out, &range->high);
            }
            buffer_add_text(p->out, ",\n");
        }
    }
    close_braces(p);
}

static void put_member(struct printer *p, const struct piece *member);

static void put_compound(struct printer *p, const struct piece *piece)
{
    bool is_variant = piece->cls.kind == FIELD_VARIANT;
    buffer_add_text(p->out, is_variant ? "variant <" : "struct");
    if (is_variant) {
        tsdl_put_reference(p->l, p->out, piece);
        buffer_add_char(p->out, '>');
    }
    open_braces(p);
    FOR_EACH_PIECE (member, piece)
        put_member(p, member);
    close_braces(p);
    if (piece->cls.alignment > piece_natural_alignment(piece))
        buffer_printf(p->out, " align(%" PRIu32 ")", piece->cls.alignment);
}

/* For an array, the type of its innermost elements. */
static void put_type(struct printer *p, const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    if (cls->kind == FIELD_ARRAY) {
        put_type(p, piece->first);
    } else if (cls->kind == FIELD_STRING && cls->length_kind == LENGTH_TERMINATED) {
        buffer_add_text(p->out, "string");
    } else if (cls->kind == FIELD_STRING) {
        put_integer(
            p, &(struct field_class){ .bits = 8, .alignment = 8, .base = 10, .encoding = ENCODING_UTF8 });
    } else if (cls->kind == FIELD_FLOAT) {
        buffer_printf(p->out, "floating_point { exp_dig = %" PRIu32 "; mant_dig = %" PRIu32 ";",
                      cls->exponent_bits, cls->bits - cls->exponent_bits);
        put_placement(p, cls);
        buffer_add_text(p->out, " }");
    } else if (cls->kind == FIELD_INTEGER) {
        (cls->mapping_count ? put_enumeration : put_integer)(p, cls);
    } else {
        put_compound(p, piece);
    }
}

static bool has_brackets(const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    return cls->kind == FIELD_ARRAY || (cls->kind == FIELD_STRING && cls->length_kind != LENGTH_TERMINATED);
}

static void put_member(struct printer *p, const struct piece *member)
{
    if (p->out->size > p->l->most_output)
        return;
    indent(p);
    put_type(p, member);
    buffer_printf(p->out, " %s", member->name);
    for (const struct piece *array = member; array && has_brackets(array); array = array->first) {
        buffer_add_char(p->out, '[');
        if (array->target_count)
            tsdl_put_reference(p->l, p->out, array);
        else
            buffer_printf(p->out, "%" PRIu64, array->cls.length);
        buffer_add_char(p->out, ']');
    }
    buffer_add_text(p->out, ";\n");
}

static void put_scope(struct printer *p, const char *key, const struct field_class *root)
{
    if (!root)
        return;
    indent(p);
    buffer_printf(p->out, "%s := ", key);
    put_compound(p, piece_of(p->l, root));
    buffer_add_text(p->out, ";\n");
}

static void put_uuid(struct printer *p, const uint8_t uuid[UUID_BYTES])
{
    char text[UUID_TEXT_SIZE];
    uuid_print(uuid, text);
    put_text(p, "uuid", text);
}

static void put_trace(struct printer *p, const struct model *model)
{
    buffer_add_text(p->out, "/* CTF 1.8 */\n");
    open_block(p, "trace");
    put_line(p, "major = 1;");
    put_line(p, "minor = 8;");
    if (model->has_uuid)
        put_uuid(p, model->uuid);
    put_line(p, "byte_order = %s;", p->big_endian ? "be" : "le");
    put_scope(p, "packet.header", model->packet_header);
    close_block(p);
}

static bool put_environment(struct printer *p, const struct model *model)
{
    if (!model->env_count)
        return true;
    struct map taken = { 0 };
    open_block(p, "env");
    for (const struct env_entry *entry = model->env; entry < model->env + model->env_count; entry++) {
        const char *key = tsdl_claim_identifier(p->l, &taken, entry->name);
        if (!key)
            return false;
        put_text(p, key, entry->text);
        if (entry->text)
            continue;
        int64_t number;
        const char *quote = integer_to_i64(&entry->number, &number) ? "" : "\"";
        indent(p);
        buffer_printf(p->out, "%s = %s", key, quote);
        integer_print(p->out, &entry->number);
        buffer_printf(p->out, "%s;\n", quote);
    }
    close_block(p);
    return true;
}

static bool put_clock(struct printer *p, const struct clock_class *clock, struct map *taken)
{
    const char *name =
        tsdl_claim_identifier(p->l, taken, clock->identity.name ? clock->identity.name : clock->id);
    if (!name || !map_put_text(&p->clock_names, &p->l->arena, clock->id, name, p->l->err))
        return false;
    open_block(p, "clock");
    put_line(p, "name = %s;", name);
    uint8_t uuid[UUID_BYTES];
    if (clock->identity.uid && uuid_parse(clock->identity.uid, uuid))
        put_uuid(p, uuid);
    put_text(p, "description", clock->description);
    put_line(p, "freq = %" PRIu64 ";", clock->frequency);
    if (clock->has_precision)
        put_line(p, "precision = %" PRIu64 ";", clock->precision);
    put_line(p, "offset_s = %" PRId64 ";", clock->offset_seconds);
    put_line(p, "offset = %" PRIu64 ";", clock->offset_cycles);
    put_line(p, "absolute = %s;", clock->origin == ORIGIN_UNIX_EPOCH ? "true" : "false");
    close_block(p);
    return true;
}

/* Babeltrace refuses a stream's id unless packets have a field for it. */
static bool has_stream_ids(const struct model *model)
{
    return field_with_role(model->packet_header, ROLE_STREAM_CLASS_ID) != NULL;
}

static void put_stream(struct printer *p, const struct stream_class *stream)
{
    open_block(p, "stream");
    if (has_stream_ids(stream->model))
        put_line(p, "id = %" PRIu64 ";", stream->id);
    put_scope(p, "packet.context", stream->packet_context);
    put_scope(p, "event.header", stream->event_header);
    put_scope(p, "event.context", stream->common_context);
    close_block(p);
}

static void put_event(struct printer *p, const struct event_class *event)
{
    open_block(p, "event");
    put_text(p, "name", event->identity.name ? event->identity.name : "<unknown>");
    put_line(p, "id = %" PRIu64 ";", event->id);
    if (has_stream_ids(event->stream->model))
        put_line(p, "stream_id = %" PRIu64 ";", event->stream->id);
    if (event->has_log_level)
        put_line(p, "loglevel = %" PRId64 ";", event->log_level);
    put_text(p, "model.emf.uri", event->emf_uri);
    put_scope(p, "context", event->specific_context);
    put_scope(p, "fields", event->payload);
    close_block(p);
}

static const struct field_class *first_with_byte_order(const struct field_class *cls)
{
    if (!cls || (field_has_fixed_bits(cls) && cls->bits != 8))
        return cls;
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < cls->member_count; i++)
        found = first_with_byte_order(cls->members[i].cls);
    return found;
}

/* The byte order depends on no event class, so that it holds for those appended later. */
static struct printer printer_for(struct lowering *l, struct buffer *out)
{
    const struct model *model = l->model;
    const struct field_class *first = first_with_byte_order(model->packet_header);
    if (!first && model->stream_count)
        first = first_with_byte_order(model->streams[0]->packet_context);
    if (!first && model->stream_count)
        first = first_with_byte_order(model->streams[0]->event_header);
    return (struct printer){ .l = l, .out = out, .big_endian = first && first->big_endian };
}

static bool write_event(struct lowering *l, const struct event_class *event, struct buffer *out)
{
    struct printer printer = printer_for(l, out);
    put_event(&printer, event);
    return true;
}

static bool write_model(struct lowering *l, struct buffer *out)
{
    const struct model *model = l->model;
    if (model->stream_count > 1 && !has_stream_ids(model))
        return fail(
            l->err, RUNNEL_UNSUPPORTED,
            "CTF 1.8 cannot describe several stream classes without a field \"stream_id\" in the packet "
            "header; \"runnel convert\" rewrites the data too");
    struct printer printer = printer_for(l, out);
    put_trace(&printer, model);
    if (!put_environment(&printer, model))
        return false;
    struct map taken = { 0 };
    for (size_t i = 0; i < model->clock_count && !tsdl_omits_clock(model); i++)
        if (!put_clock(&printer, model->clocks[i], &taken))
            return false;
    for (size_t i = 0; i < model->stream_count; i++)
        put_stream(&printer, model->streams[i]);
    for (size_t i = 0; i < model->event_count && out->size <= l->most_output; i++)
        put_event(&printer, model->events[i]);
    return true;
}

const struct language tsdl_language = {
    .name = "CTF 1.8",
    .features = HAS_ANY_FLOAT | HAS_OPTION_PATHS,
    .roles = {
        [SCOPE_PACKET_HEADER] = ROLE_MAGIC | ROLE_UUID | ROLE_STREAM_CLASS_ID | ROLE_STREAM_ID,
        [SCOPE_PACKET_CONTEXT] = ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH | ROLE_TIMESTAMP | ROLE_END_TIMESTAMP |
                                 ROLE_DISCARDED | ROLE_SEQUENCE | ROLES_PROTECTION,
        [SCOPE_EVENT_HEADER] = ROLE_EVENT_CLASS_ID | ROLE_TIMESTAMP | ROLE_MISSING_FIELDS,
        [SCOPE_COMMON_CONTEXT] = ROLE_MISSING_FIELDS,
        [SCOPE_SPECIFIC_CONTEXT] = ROLE_MISSING_FIELDS,
    },
    .is_option_name = tsdl_is_identifier,
    .finish_scope = tsdl_name_scope,
    .write_model = write_model,
    .write_event = write_event,
};
