#include "support/outline.h"

#include "base/bits.h"

#include <inttypes.h>

static void outline_ranges(struct buffer *out, const struct range_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        buffer_add_char(out, i ? '|' : '=');
        integer_print(out, &set->ranges[i].low);
        if (integer_compare(&set->ranges[i].low, &set->ranges[i].high) == 0)
            continue;
        buffer_add_text(out, "..");
        integer_print(out, &set->ranges[i].high);
    }
}

static const char *number_prefix(const struct field_class *cls)
{
    if (field_is_integer(cls))
        return cls->encoding ? "c" : cls->is_signed ? "s" : "u";
    return field_is_boolean(cls) ? "bool" : "bits";
}

static void outline_number(struct buffer *out, const struct field_class *cls)
{
    if (cls->kind == FIELD_FLOAT)
        buffer_printf(out, "f%" PRIu32 ".%" PRIu32, cls->exponent_bits, cls->bits - cls->exponent_bits);
    else if (field_is_leb128(cls))
        buffer_printf(out, "%sv", number_prefix(cls));
    else
        buffer_printf(out, "%s%" PRIu32, number_prefix(cls), cls->bits);
    buffer_printf(out, "%s%s", cls->big_endian ? "be" : "", cls->reverse_bits ? "-reversed" : "");
    if (cls->unit_bits)
        buffer_printf(out, "/%" PRIu32, cls->unit_bits);
    else if (cls->alignment != (cls->bits % 8 ? 1U : 8U))
        buffer_printf(out, "@%" PRIu32, cls->alignment);
    if (cls->base != 10)
        buffer_printf(out, "#%d", cls->base);
    if (cls->clock)
        buffer_printf(out, "~%s", cls->clock->id);
    for (size_t i = 0; i < cls->mapping_count; i++) {
        buffer_printf(out, "%c%s", i ? ' ' : '(', cls->mappings[i].label);
        outline_ranges(out, &cls->mappings[i].set);
    }
    buffer_add_text(out, cls->mapping_count ? ")" : "");
}

static void outline_target(struct buffer *out, const struct field_class *cls)
{
    const struct field_class *target = cls->location->targets[0];
    if (target->scope != cls->scope)
        buffer_printf(out, "%s ", scope_name(target->scope));
    field_print_path(out, target);
}

static void outline_length(struct buffer *out, const struct field_class *cls)
{
    if (cls->length_kind == LENGTH_TERMINATED)
        return;
    buffer_add_char(out, '[');
    if (cls->length_kind == LENGTH_STATIC) {
        buffer_printf(out, "%" PRIu64, cls->length);
    } else if (cls->length_kind == LENGTH_DYNAMIC) {
        outline_target(out, cls);
    } else if (cls->length_kind == LENGTH_INLINE) {
        buffer_add_char(out, '<');
        outline_field(out, cls->inline_length);
        buffer_add_char(out, '>');
    }
    buffer_add_char(out, ']');
}

static void outline_members(struct buffer *out, const struct field_class *cls)
{
    if (cls->kind != FIELD_STRUCT && cls->kind != FIELD_VARIANT)
        buffer_add_text(out, cls->kind == FIELD_UNION  ? "union"
                             : cls->kind == FIELD_NULL ? "null"
                                                       : "optional");
    if (cls->location) {
        buffer_add_char(out, '<');
        outline_target(out, cls);
        buffer_add_char(out, '>');
    }
    buffer_add_char(out, '{');
    for (size_t i = 0; i < cls->member_count; i++) {
        buffer_printf(out, "%s%s", i ? " " : "", cls->members[i].name ? cls->members[i].name : "");
        outline_ranges(out, &cls->members[i].selector);
        buffer_add_char(out, ':');
        outline_field(out, cls->members[i].cls);
    }
    buffer_add_char(out, '}');
    if (cls->alignment > 8)
        buffer_printf(out, "@%" PRIu32, cls->alignment);
}

void outline_field(struct buffer *out, const struct field_class *cls)
{
    static const char *const roles[] = {
        "magic",   "uuid",        "identity",   "class",           "stream",   "total",         "content",
        "time",    "end",         "late",       "discarded",       "sequence", "sequence-bits", "id",
        "missing", "compression", "encryption", "checksum-scheme", "checksum", "reserved"
    };
    static const char *const encodings[] = { "blob", "text", "utf16be", "utf16le", "utf32be", "utf32le" };
    if (field_has_fixed_bits(cls) || field_is_leb128(cls)) {
        outline_number(out, cls);
    } else if (cls->kind == FIELD_ARRAY) {
        outline_field(out, field_element(cls));
        outline_length(out, cls);
    } else if (cls->kind == FIELD_STRING || cls->kind == FIELD_BLOB) {
        buffer_add_text(out, encodings[cls->encoding]);
        outline_length(out, cls);
        if (cls->alignment > 8)
            buffer_printf(out, "@%" PRIu32, cls->alignment);
    } else {
        outline_members(out, cls);
    }
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (cls->roles >> i & 1)
            buffer_printf(out, "!%s", roles[i]);
}

static void outline_scope(struct buffer *out, const char *label, const struct field_class *root)
{
    if (!root)
        return;
    buffer_printf(out, " %s=", label);
    outline_field(out, root);
}

static void outline_clock(struct buffer *out, const struct clock_class *clock)
{
    buffer_printf(out, "; clock %s %" PRIu64 "Hz", clock->id, clock->frequency);
    if (clock->offset_seconds || clock->offset_cycles)
        buffer_printf(out, " %" PRId64 "s+%" PRIu64, clock->offset_seconds, clock->offset_cycles);
    buffer_add_text(out, clock->origin == ORIGIN_UNIX_EPOCH ? " epoch" : "");
    buffer_add_text(out, clock->is_implicit ? " implicit" : "");
}

static void outline_stream(struct buffer *out, const struct stream_class *stream)
{
    buffer_printf(out, "; stream %" PRIu64, stream->id);
    if (stream->clock)
        buffer_printf(out, "~%s", stream->clock->id);
    /* Where that is fixed, it says nothing about the metadata. */
    if (!stream->model->streams_by_file_name)
        outline_scope(out, "packet", stream->packet_context);
    outline_scope(out, "header", stream->event_header);
    outline_scope(out, "context", stream->common_context);
    for (size_t i = 0; i < stream->event_count; i++) {
        const struct event_class *event = stream->events[i];
        buffer_printf(out, "; event %" PRIu64 " %s", event->id,
                      event->identity.name ? event->identity.name : "-");
        if (event->has_log_level)
            buffer_printf(out, " level=%" PRId64, event->log_level);
        if (event->emf_uri)
            buffer_printf(out, " uri=%s", event->emf_uri);
        outline_scope(out, "context", event->specific_context);
        outline_scope(out, "fields", event->payload);
    }
}

void outline_model(struct buffer *out, const struct model *model)
{
    buffer_add_text(out, model->dialect);
    if (model->identity.uid)
        buffer_printf(out, " uid=%s", model->identity.uid);
    if (!model->sizes_in_bytes)
        outline_scope(out, "header", model->packet_header);
    for (size_t i = 0; i < model->env_count; i++) {
        buffer_printf(out, "; %s=%s", model->env[i].name, model->env[i].text ? model->env[i].text : "");
        if (!model->env[i].text)
            integer_print(out, &model->env[i].number);
    }
    for (size_t i = 0; i < model->clock_count; i++)
        outline_clock(out, model->clocks[i]);
    for (size_t i = 0; i < model->stream_count; i++)
        outline_stream(out, model->streams[i]);
}

static const runnel_error *first_leniency(const struct model *model, bool is_valid)
{
    for (size_t i = 0; i < model->leniency_count; i++)
        if (model->leniencies[i].is_valid == is_valid)
            return &model->leniencies[i].report;
    return NULL;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void check_report(const struct outline_table *table, const struct outline_row *row,
                         const runnel_error *report, const char *part)
{
    if (!report || !failed(report))
        TEST_FAIL("%s: nothing was reported", row->why);
    CHECK_HOLDS(row->why, report->message, part);
    CHECK_TEXT(row->why, report->file, "metadata");
    const char *caret = strchr(row->text, '^');
    if (caret)
        CHECK_U64(row->why, report->offset - strlen(table->before), caret - row->text);
}

static struct model *parse_row(const struct outline_table *table, const struct outline_row *row,
                               runnel_error *err)
{
    struct buffer text = { 0 };
    struct buffer file = { 0 };
    size_t lead = strcspn(row->text, "^");
    buffer_printf(&text, "%s%.*s%s%s", table->before, (int)lead, row->text,
                  row->text + lead + (row->text[lead] == '^'), table->after);
    if (table->frame)
        table->frame(&file, buffer_text(&text));
    else
        buffer_add(&file, text.data, text.size);
    struct model *model = metadata_parse("metadata", file.data, file.size, NULL, err);
    buffer_free(&text);
    buffer_free(&file);
    return model;
}

static void check_accepted(const struct outline_table *table, const struct outline_row *row,
                           const struct model *model)
{
    if (after(row->want, "lenient: ")) {
        check_report(table, row, first_leniency(model, false), after(row->want, "lenient: "));
        return;
    }
    if (first_leniency(model, false))
        TEST_FAIL("%s: %s", row->why, first_leniency(model, false)->message);
    if (after(row->want, "warning: ")) {
        check_report(table, row, first_leniency(model, true), after(row->want, "warning: "));
        return;
    }
    struct buffer outline = { 0 };
    if (table->whole_model)
        outline_model(&outline, model);
    else
        outline_field(&outline, model->events[model->event_count - 1]->payload);
    CHECK_TEXT(row->why, buffer_text(&outline), row->want);
    buffer_free(&outline);
}

void check_outlines(const struct outline_table *table, const struct outline_row *rows, size_t count)
{
    for (const struct outline_row *row = rows; row < rows + count; row++) {
        runnel_error err = { 0 };
        struct model *model = parse_row(table, row, &err);
        if (after(row->want, "error: ")) {
            check_report(table, row, &err, after(row->want, "error: "));
        } else {
            CHECK_OK(row->why, &err);
            check_accepted(table, row, model);
        }
        model_free(model);
    }
}

void frame_json(struct buffer *file, const char *text)
{
    for (; *text; text++)
        buffer_add(file, *text == '\'' ? "\"" : *text == '|' ? "\x1E" : text, 1);
}

static void put_u32(uint8_t *to, size_t value, bool big_endian)
{
    for (unsigned i = 0; i < 4; i++)
        to[big_endian ? 3 - i : i] = (uint8_t)(value >> 8 * i);
}

void add_metadata_packet(struct buffer *file, enum packet_form form, bool big_endian, const char *text,
                         size_t padding)
{
    static const size_t header_sizes[] = { 48, 68, 35, 37, 44 };
    static const size_t size_places[] = { 8, 56, 24, 24, 24 };
    uint8_t header[68] = { 0 };
    bool is_draft = form < FORM_PRE_1_8;
    size_t content = header_sizes[form] + strlen(text);
    put_u32(header, is_draft ? PACKET_MAGIC : 0x75D11D57, big_endian);
    memset(header + 4, 0xAB, form == FORM_RFC_1_1 ? 4 : UUID_BYTES);
    put_u32(header + size_places[form], content * (is_draft ? 1 : 8), big_endian);
    put_u32(header + size_places[form] + 4, (content + padding) * (is_draft ? 1 : 8), big_endian);
    if (form >= FORM_1_8) {
        header[35] = form == FORM_2 ? 2 : 1;
        header[36] = form == FORM_2 ? 0 : 8;
        put_u32(header + 40, 352, big_endian);
    }
    buffer_add(file, header, header_sizes[form]);
    buffer_add_text(file, text);
    for (size_t i = 0; i < padding; i++)
        buffer_add_char(file, '\0');
}
