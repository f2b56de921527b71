#include "table/scope_json.h"

#include "base/number.h"
#include "ctf/decode/steps.h"
#include "table/values.h"

#include <math.h>

/* Literals are copied this many bytes at a time, and are padded to allow it. */
enum { TEXT_STEP = 32, REMEMBERED_VALUES = 32 };

enum part_kind {
    PART_WORD,     /* An integer with no labels that one load reads from the event. */
    PART_INTEGER,  /* Any other of up to 64 bits. */
    PART_FLOAT,    /* binary32 or binary64. */
    PART_LABELLED, /* A boolean or an enumeration. It has few values, whose text is remembered. */
    PART_STRING,   /* Of bytes. */
    PART_INTEGERS, /* An array of either kind of integer. */
    PART_OTHER,
    PART_END,
};

struct padded_text {
    const char *bytes;
    size_t size;
};

struct remembered_value {
    uint64_t number;
    struct padded_text text; /* Its bytes are NULL while the slot is free. */
};

struct json_part {
    struct padded_text before;
    enum part_kind kind;
    struct locator locator;
    uint64_t mask, sign; /* Of PART_WORD, as in a probe. */
    struct remembered_value *remembered;
};

struct json_template {
    struct json_part *parts;
    size_t count;
    size_t room; /* For the literals and the integers. */
    bool needs_marks, needs_decoder;
};

struct scope_templates {
    struct json_template *by_scope[SCOPE_COUNT];
};

struct json_compiler {
    struct scope_writer *writer; /* Its text collects the literal before the next part. */
    const struct plan *plan;
    struct json_template *template;
    runnel_error err;
};

static struct padded_text take_text(struct scope_writer *writer, runnel_error *err)
{
    const size_t size = writer->text.size;
    char *copy =
        buffer_check(&writer->text, err) ? ARENA_NEW(&writer->arena, char, size + TEXT_STEP, err) : NULL;
    if (copy && size)
        memcpy(copy, writer->text.data, size);
    writer->text.size = 0;
    return (struct padded_text){ copy, size };
}

static bool is_bare_integer(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER && field_is_narrow(cls) && !cls->mapping_count;
}

static enum part_kind kind_of(const struct field_class *cls)
{
    if (field_is_byte_string(cls))
        return PART_STRING;
    if (cls->kind == FIELD_ARRAY)
        return is_bare_integer(field_element(cls)) && !field_is_text(cls) ? PART_INTEGERS : PART_OTHER;
    if (cls->kind == FIELD_FLOAT)
        return field_is_binary32(cls) || field_is_binary64(cls) ? PART_FLOAT : PART_OTHER;
    return is_bare_integer(cls) ? PART_INTEGER : field_is_narrow(cls) ? PART_LABELLED : PART_OTHER;
}

static void add_part(struct json_compiler *compiler, enum part_kind kind, struct locator locator)
{
    struct arena *arena = &compiler->writer->arena;
    struct json_template *template = compiler->template;
    struct json_part part = { take_text(compiler->writer, &compiler->err), kind, .locator = locator };
    if (kind == PART_INTEGER && locator.reach != REACH_HEAD && field_takes_one_load(locator.cls)) {
        part.kind = PART_WORD;
        part.mask = low_mask(locator.cls->bits);
        part.sign = (uint64_t)locator.cls->is_signed << (locator.cls->bits - 1);
    }
    template->room += part.before.size + TEXT_STEP + NUMBER_ROOM;
    if (kind == PART_LABELLED)
        part.remembered = ARENA_NEW(arena, struct remembered_value, REMEMBERED_VALUES, &compiler->err);
    template->needs_marks |= locator.reach == REACH_MARK || locator.reach == REACH_STEP;
    template->needs_decoder |= locator.reach == REACH_DECODER;
    ARENA_PUSH(arena, template->parts, template->count, part, &compiler->err);
}

static void compile_object(struct json_compiler *compiler, const struct field_class *cls)
{
    struct buffer *text = &compiler->writer->text;
    const char *separator = "";
    buffer_add_char(text, '{');
    for (size_t i = 0; cls && i < cls->member_count && !compiler->template->needs_decoder; i++) {
        const struct member *member = &cls->members[i];
        if (!member_is_shown(member))
            continue;
        buffer_add_text(text, separator);
        json_add_string(text, member->name);
        buffer_add_char(text, ':');
        if (member->cls->kind == FIELD_STRUCT)
            compile_object(compiler, member->cls);
        else
            add_part(compiler, kind_of(member->cls), locator_for(compiler->plan, member->cls));
        separator = ",";
    }
    buffer_add_char(text, '}');
}

/* NULL for lack of memory. */
static NEVER_INLINE const struct json_template *compile_scope(struct scope_writer *writer,
                                                              const struct plan *plan, enum scope scope)
{
    const struct field_class *root = event_scope(plan->cls, scope);
    struct scope_templates *templates = SHARED_CACHE_ADD(&writer->templates, struct scope_templates, plan);
    struct json_compiler compiler = { writer, .plan = plan };
    if (!templates ||
        !(compiler.template = ARENA_NEW(&writer->arena, struct json_template, 1, &compiler.err)))
        return NULL;
    compiler.template->needs_decoder = root && (plan->is_general || root->kind != FIELD_STRUCT);
    compile_object(&compiler, root);
    add_part(&compiler, PART_END, (struct locator){ 0 });
    return templates->by_scope[scope] = failed(&compiler.err) ? NULL : compiler.template;
}

static ALWAYS_INLINE char *put_text(char *to, struct padded_text text)
{
    memcpy(to, text.bytes, TEXT_STEP);
    for (size_t done = TEXT_STEP; UNLIKELY(done < text.size); done += TEXT_STEP)
        memcpy(to + done, text.bytes + done, TEXT_STEP);
    return to + text.size;
}

/* A sign is as often there as not, so it takes no branch. */
static ALWAYS_INLINE char *put_integer(char *to, uint64_t number, bool is_signed)
{
    const uint64_t sign = 0 - (number >> 63 & is_signed);
    if (LIKELY(!((number ^ sign) >> 63))) {
        *to = '-';
        return put_u64(to + (sign & 1), (number ^ sign) - sign);
    }
    *to = '"';
    to = put_u64(to + 1, number);
    *to = '"';
    return to + 1;
}

/* The calls that return a bool give false for a value that is to be written the general way. */
static bool add_float(struct buffer *out, const struct value *value)
{
    const uint64_t bits = field_read(value->cls, value->base, value->position);
    const bool is_double = field_is_binary64(value->cls);
    const double number = is_double ? double_from_bits(bits) : float_from_bits(bits);
    char *to = isfinite(number) ? buffer_reserve(out, FLOAT_ROOM) : NULL;
    if (to)
        buffer_commit(out,
                      is_double ? put_double_shortest(to, number) : put_float_shortest(to, (float)number));
    return to != NULL;
}

static NEVER_INLINE void remember(struct scope_writer *writer, struct remembered_value *slot,
                                  const struct value *value, uint64_t number)
{
    runnel_error err = { 0 };
    json_add_value(&(struct pen){ &writer->text, .quotes_wide_integers = true }, value);
    *slot = (struct remembered_value){ number, take_text(writer, &err) };
}

static bool add_labelled(struct scope_writer *writer, struct buffer *out, const struct json_part *part,
                         const struct value *value)
{
    const uint64_t number = field_read(value->cls, value->base, value->position);
    struct remembered_value *slot = &part->remembered[number % REMEMBERED_VALUES];
    if (!slot->text.bytes) {
        remember(writer, slot, value, number);
        out->exhausted |= !slot->text.bytes;
    }
    char *to =
        slot->text.bytes && slot->number == number ? buffer_reserve(out, slot->text.size + TEXT_STEP) : NULL;
    if (to)
        buffer_commit(out, put_text(to, slot->text));
    return to != NULL;
}

/* It copies while it looks for the end, and gives up at anything that may need an escape. */
static bool add_plain_string(struct buffer *out, const struct value *value)
{
    const uint8_t *text = value_bytes(value);
    const size_t room = (size_t)value->count;
    char *to = buffer_reserve(out, room + SCAN_WIDTH + 2);
    size_t size = 0;
    if (!to)
        return false;
    *to++ = '"';
    for (unsigned plain = SCAN_WIDTH; plain == SCAN_WIDTH && size < room; size += plain) {
        const byte_vector bytes = vector_load(text + size);
        memcpy(to + size, &bytes, sizeof bytes);
        plain = vector_first(escape_candidates(ESCAPE_JSON, bytes));
    }
    if (size < room && text[size])
        return false;
    to += MIN(size, room);
    *to = '"';
    buffer_commit(out, to + 1);
    return true;
}

static bool add_integers(struct buffer *out, const struct value *array)
{
    const struct field_class *element = field_element(array->cls);
    const uint64_t stride = field_stride(element);
    for (uint64_t i = 0; i < array->count; i++) {
        const uint64_t number = field_read(element, array->base, array->position + i * stride);
        char *to = buffer_reserve(out, (size_t)2 * NUMBER_ROOM);
        if (!to)
            return true;
        *to = i ? ',' : '[';
        buffer_commit(out, put_integer(to + 1, number, element->is_signed));
    }
    if (array->count)
        buffer_add_char(out, ']');
    return array->count != 0;
}

static void add_part_value(struct scope_writer *writer, const struct pen *pen, const struct json_part *part,
                           const struct value *value)
{
    const bool is_written = part->kind == PART_STRING     ? add_plain_string(pen->out, value)
                            : part->kind == PART_LABELLED ? add_labelled(writer, pen->out, part, value)
                            : part->kind == PART_FLOAT    ? add_float(pen->out, value)
                            : part->kind == PART_INTEGERS ? add_integers(pen->out, value)
                                                          : false;
    if (!is_written)
        json_add_value(pen, value);
}

static struct value part_value(const struct locator *locator, const struct packet *packet,
                               const struct mark *marks)
{
    const struct place place = locator->place;
    if (locator->reach == REACH_HEAD)
        return value_at(locator->cls, packet->head, place.offset);
    return locator->reach == REACH_STEP
               ? value_from_mark(locator->cls, packet->base, &marks[place.mark])
               : value_at(locator->cls, packet->base, marks[place.mark].end + place.offset);
}

static void run_template(struct scope_writer *writer, const struct pen *pen,
                         const struct json_template *template, const struct packet *packet,
                         const struct mark *marks)
{
    const uint8_t *base = packet->base;
    char *to = buffer_reserve(pen->out, template->room);
    for (const struct json_part *part = template->parts; to; part++) {
        to = put_text(to, part->before);
        if (LIKELY(part->kind == PART_WORD)) {
            const struct place place = part->locator.place;
            const uint64_t bits = load_from_bit(base, marks[place.mark].end + place.offset) & part->mask;
            to = put_integer(to, extend_sign_bit(bits, part->sign), part->sign);
            continue;
        }
        buffer_commit(pen->out, to);
        if (part->kind == PART_END)
            return;
        const struct value value = part_value(&part->locator, packet, marks);
        if (part->kind == PART_INTEGER) {
            to = put_integer(to, field_read(value.cls, value.base, value.position), value.cls->is_signed);
        } else {
            add_part_value(writer, pen, part, &value);
            to = buffer_reserve(pen->out, template->room);
        }
    }
}

void scope_add_json(struct scope_writer *writer, struct buffer *out, struct field_access *access,
                    const runnel_event *event, enum scope scope)
{
    const struct pen pen = { out, &access->scratch, .quotes_wide_integers = true };
    const struct plan *plan = event->plan;
    const struct packet *packet = event->packet;
    const struct json_template *template =
        shared_cache_has(&writer->templates, plan)
            ? SHARED_CACHE_GET(&writer->templates, struct scope_templates, plan)->by_scope[scope]
            : NULL;
    struct mark marks[PLAN_MOST_MARKS];
    marks[0].end = event->body;
    if (UNLIKELY(!template))
        template = compile_scope(writer, plan, scope);
    if (template && !template->needs_decoder &&
        (!template->needs_marks ||
         plan_run(plan, packet->base, event->body, packet->limit, marks) <= packet->limit))
        run_template(writer, &pen, template, packet, marks);
    else if (template && field_access_decode(access, event))
        json_add_value(&pen, &access->decoder.scopes[scope]);
    else
        out->exhausted = true;
}

void scope_writer_free(struct scope_writer *writer)
{
    arena_free(&writer->arena);
    plan_cache_free(&writer->templates);
    buffer_free(&writer->text);
}
