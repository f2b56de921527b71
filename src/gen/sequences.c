/* The pass over strings, BLOBs and arrays. */
#include "gen/fields.h"

#include "base/bits.h"
#include "gen/cursor.h"
#include "gen/types.h"

#include <inttypes.h>

/* Whether the number of items is known here, and if so, what it is. */
static bool has_constant_count(const struct gen_pass *pass, const struct field_class *cls, uint64_t *count)
{
    const struct event_class *event = pass->record->event;
    *count =
        cls->length_kind == LENGTH_PAYLOAD && event ? field_named_member_count(event->payload) : cls->length;
    return cls->length_kind == LENGTH_STATIC || cls->length_kind == LENGTH_PAYLOAD;
}

static const char *count_of(struct gen_pass *pass, const struct field_class *cls)
{
    const struct field_class *target;
    uint64_t count;
    return has_constant_count(pass, cls, &count) ? gen_number(pass->g, count)
                                                 : pass_located(pass, cls, &target);
}

static const char *skipped(struct gen_pass *pass, const char *count, uint64_t bits)
{
    pass->g->helpers |= HELPER_SKIP;
    return gen_printf(pass->g, "$skip(at, (uint64_t)%s, %" PRIu64 ")", count, MIN(bits, MAX_PACKET_BITS + 1));
}

static void check_room(struct gen_pass *pass, const char *count, uint64_t bits)
{
    if (pass->is_checked)
        code_line(&pass->body, "if (%s > %s)\n    return @TOO_BIG;", skipped(pass, count, bits),
                  pass_use(pass_input(pass, INPUT_LIMIT)));
}

/* Items of `bits` each that one call copies: FUNCTION(to, from, count REST). */
static void pass_block(struct gen_pass *pass, const struct field_class *cls, struct gen_value value,
                       uint64_t bits, const char *function, const char *rest)
{
    const char *count = count_of(pass, cls);
    uint64_t length;
    if (has_constant_count(pass, cls, &length)) {
        if (pass->is_writing && length) {
            const char *address = cursor_address(pass);
            code_line(&pass->run, "%s(%s, %s, %s%s);", function, address, pass_use(value), count, rest);
        }
        cursor_skip(pass, multiply_saturating(length, bits));
        return;
    }
    cursor_settle(pass);
    check_room(pass, count, bits);
    if (pass->is_writing)
        code_line(&pass->body, "%s(%s + at / 8, %s, (size_t)%s%s);\nat += (uint32_t)%s * %" PRIu64 ";",
                  function, pass_use(pass_input(pass, INPUT_BUFFER)), pass_use(value), count, rest, count,
                  bits);
    else
        code_line(&pass->body, "at = %s;", skipped(pass, count, bits));
    cursor_moved(pass, bits);
}

static void pass_terminated(struct gen_pass *pass, struct gen_value value)
{
    struct generator *g = pass->g;
    struct parameter *measured = value.root && !value.is_indirect ? value.root->length : NULL;
    const char *length = "length";
    if (!value.text)
        value.text = "\"\"";
    cursor_settle(pass);
    if (measured) {
        length = pass_use((struct gen_value){ .text = measured->name, .root = measured });
    } else {
        value.text = gen_printf(g, "$text(%s)", value.text);
        if (!pass->has_length_local)
            code_line(&pass->locals, "size_t length;");
        pass->has_length_local = pass->record->write_may_fail = true;
        code_line(&pass->body, "length = strlen(%s);", pass_use(value));
    }
    const char *size = gen_printf(g, "%s + 1", length);
    check_room(pass, size, 8);
    if (pass->is_writing)
        code_line(&pass->body, "at = $put_string(%s, at, %s, %s);", pass_use(pass_input(pass, INPUT_BUFFER)),
                  pass_use(value), length);
    else
        code_line(&pass->body, "at = %s;", skipped(pass, size, 8));
    cursor_moved(pass, 8);
}

void pass_bytes(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    bool is_text = cls->kind == FIELD_STRING && encoding_unit_bytes(cls->encoding) == 1;
    pass->g->helpers |= is_text ? HELPER_STRINGS : HELPER_BYTES;
    if (cls->length_kind != LENGTH_TERMINATED)
        pass_block(pass, cls, value, 8, is_text ? "$put_text" : "$put_bytes", "");
    else if (is_text)
        pass_terminated(pass, value);
    else
        gen_refuse(pass->g, cls, "text in UTF-16 or UTF-32 needs a length");
}

/* Whether elements lie in a packet as they do in memory, byte order aside. */
static bool is_copyable(const struct gen_pass *pass, const struct field_class *element)
{
    return field_has_fixed_bits(element) && !field_is_boolean(element) && !element->reverse_bits &&
           !element->unit_bits && element->bits == gen_type_bits(element) &&
           element->alignment <= element->bits && cursor_alignment(&pass->cursor) >= 8;
}

/* The largest power of two that divides the size of every part of the field. */
static uint64_t step_of(const struct field_class *cls)
{
    uint64_t sizes = MAX_PACKET_BITS;
    if (field_has_fixed_bits(cls))
        sizes |= cls->bits;
    else if (field_is_scalar(cls))
        sizes |= 8;
    if (cls->unit_bits)
        sizes |= cls->unit_bits;
    if (cls->inline_length)
        sizes |= step_of(cls->inline_length);
    for (size_t i = 0; i < cls->member_count; i++)
        sizes |= step_of(cls->members[i].cls);
    return sizes & (0 - sizes);
}

/* What each turn of a loop over elements adds is a multiple of this. */
static uint64_t element_step(const struct field_class *element)
{
    return element->fixed_bits == FIELD_SIZE_VARIES ? step_of(element) : element->fixed_bits;
}

/* The byte orders that the last number in a field may have. */
static unsigned last_orders(const struct field_class *cls)
{
    unsigned orders = field_has_fixed_bits(cls) ? order_flag(cls) : 0;
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct field_class *inner = cls->members[i].cls;
        if (cls->kind == FIELD_STRUCT && field_is_scalar(inner))
            orders = 0;
        orders |= last_orders(inner);
    }
    return orders;
}

static void measure_fixed_elements(struct gen_pass *pass, const struct field_class *cls)
{
    const struct field_class *element = field_element(cls);
    uint64_t length;
    if (has_constant_count(pass, cls, &length)) {
        cursor_skip(pass, field_array_bits(element, length));
        return;
    }
    uint64_t size = MIN(element->fixed_bits, MAX_PACKET_BITS), stride = align_up(size, element->alignment);
    const char *count = count_of(pass, cls);
    cursor_settle(pass);
    if (stride == size)
        code_line(&pass->body, "at = %s;", skipped(pass, count, stride));
    else /* No padding follows the last element. */
        code_line(&pass->body, "if (%s)\n    at = %s - %" PRIu64 ";", count, skipped(pass, count, stride),
                  stride - size);
    cursor_moved(pass, size);
}

static void pass_loop(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    struct generator *g = pass->g;
    const struct field_class *element = field_element(cls);
    const char *count = count_of(pass, cls), *index = gen_printf(g, "i%u", pass->loop_depth);
    if (++pass->loop_depth > pass->loop_counters) {
        pass->loop_counters++;
        code_line(&pass->locals, "uint32_t %s;", index);
    }
    struct write_position joined = NO_BRANCH;
    pass_end_branch(pass, &joined);
    cursor_moved(pass, element_step(element));
    pass->cursor.orders = joined.orders | last_orders(element);

    /* If elements take no bits, a huge count must not make the loop run nearly forever. */
    if (cls->length_kind != LENGTH_STATIC && (!pass->is_writing || pass->is_checked))
        code_line(&pass->body, "if (%s > @MAX_BITS)\n    return @TOO_BIG;", skipped(pass, count, 1));
    code_line(&pass->body, "for (%s = 0; %s < (uint32_t)%s; %s++) {", index, index, count, index);
    if (!pass->is_writing || pass->is_checked)
        code_line(&pass->body, "if (at > @MAX_BITS)\n    return @TOO_BIG;");
    if (value.text)
        value = (struct gen_value){ gen_printf(g, "%s[%s]", value.text, index), value.root, true, false };
    pass_field(pass, element, value);
    pass_end_branch(pass, &joined);
    pass_join(pass, joined);
    pass->loop_depth--;
}

void pass_array(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    struct generator *g = pass->g;
    const struct field_class *element = field_element(cls);
    uint64_t length;
    if (cls->inline_length) {
        pass_field(pass, cls->inline_length, value_member(g, value, "length"));
        cursor_align(pass, element->alignment);
        value = member_has_value(cls, &cls->members[0]) ? value_member(g, value, "items")
                                                        : (struct gen_value){ 0 };
    }
    if (!element->fixed_bits || (has_constant_count(pass, cls, &length) && !length))
        return;
    if (cls->length_kind == LENGTH_STATIC && cls->length > MAX_FIXED_BITS) {
        cursor_skip(pass, cls->length);
    } else if (is_copyable(pass, element)) {
        const char *rest =
            gen_printf(g, ", %" PRIu32 ", %s", element->bits / 8, element->big_endian ? "@BE" : "@LE");
        g->helpers |= element->bits == 8 ? HELPER_BYTES : HELPER_ARRAYS;
        pass_block(pass, cls, value, element->bits, element->bits == 8 ? "$put_bytes" : "$put_array",
                   element->bits == 8 ? "" : rest);
    } else if (!pass->is_writing && element->fixed_bits != FIELD_SIZE_VARIES) {
        measure_fixed_elements(pass, cls);
    } else {
        pass_loop(pass, cls, value);
    }
}
