#include "gen/cursor.h"

#include "base/bits.h"

#include <inttypes.h>

const char *pass_use(struct gen_value value)
{
    if (value.root)
        value.root->is_used = true;
    return value.text ? value.text : "0";
}

struct gen_value pass_input(struct gen_pass *pass, enum input input)
{
    return (struct gen_value){ .text = pass->inputs[input].name, .root = &pass->inputs[input] };
}

const char *gen_number(struct generator *g, uint64_t value)
{
    if (value > UINT32_MAX)
        return gen_printf(g, "((uint64_t)0x%" PRIx64 "u << 32 | 0x%" PRIx64 "u)", value >> 32,
                          value & UINT32_MAX);
    return gen_printf(g, value > INT16_MAX ? "0x%" PRIx64 "u" : "%" PRIu64, value);
}

static const char *plus(struct generator *g, const char *base, uint64_t offset)
{
    return offset ? gen_printf(g, "%s + %" PRIu64, base, offset) : base;
}

static uint32_t common_alignment(uint32_t known, uint64_t step)
{
    uint64_t both = known | step;
    return (uint32_t)(both & (0 - both));
}

uint32_t cursor_alignment(const struct write_position *cursor)
{
    return common_alignment(cursor->known, cursor->offset);
}

static void count_fixed_bits(struct gen_pass *pass, uint64_t bits)
{
    pass->fixed_bits = add_saturating(pass->fixed_bits, bits);
    if (pass->fixed_bits > MAX_FIXED_BITS)
        error_set(pass->g->err, RUNNEL_LIMIT, "cannot generate a tracer for %s: it takes more than %d MiB",
                  pass->g->subject, MAX_FIXED_BITS >> 23);
}

void cursor_skip(struct gen_pass *pass, uint64_t bits)
{
    count_fixed_bits(pass, bits);
    pass->cursor.offset += bits;
}

void cursor_flush(struct gen_pass *pass)
{
    if (!pass->run.text.size && !pass->run.text.exhausted)
        return;
    if (pass->is_checked)
        code_line(&pass->body, "if (%s > %s)\n    return @TOO_BIG;", plus(pass->g, "at", pass->cursor.offset),
                  pass_use(pass_input(pass, INPUT_LIMIT)));
    code_take(&pass->body, &pass->run);
}

const char *cursor_end(struct gen_pass *pass)
{
    cursor_flush(pass);
    return plus(pass->g, "at", pass->cursor.offset);
}

void cursor_moved(struct gen_pass *pass, uint64_t step)
{
    pass->cursor.known = common_alignment(pass->cursor.known, step);
    pass->cursor.has_pointer = false;
}

void cursor_settle(struct gen_pass *pass)
{
    cursor_flush(pass);
    uint64_t offset = pass->cursor.offset;
    if (!offset)
        return;
    code_line(&pass->body, "at += %" PRIu64 ";", offset);
    pass->cursor.offset = 0;
    cursor_moved(pass, offset);
}

void cursor_align(struct gen_pass *pass, uint32_t alignment)
{
    struct write_position *cursor = &pass->cursor;
    pass->record->alignment = MAX(pass->record->alignment, alignment);
    if (alignment <= cursor->known) {
        cursor_skip(pass, align_up(cursor->offset, MAX(alignment, 1)) - cursor->offset);
        return;
    }
    count_fixed_bits(pass, alignment);
    pass->g->helpers |= HELPER_ALIGN;
    const char *end = cursor_end(pass);
    code_line(&pass->body, "at = $align(%s, %" PRIu32 ");", end, alignment);
    *cursor = (struct write_position){ .known = alignment, .orders = cursor->orders };
}

static void need_pointer(struct gen_pass *pass)
{
    pass->run.depth = pass->body.depth;
    if (pass->cursor.has_pointer)
        return;
    if (!pass->has_pointer_local)
        code_line(&pass->locals, "uint8_t *p;");
    code_line(&pass->run, "p = %s + at / 8;", pass_use(pass_input(pass, INPUT_BUFFER)));
    pass->has_pointer_local = pass->cursor.has_pointer = true;
}

const char *cursor_address(struct gen_pass *pass)
{
    need_pointer(pass);
    return plus(pass->g, "p", pass->cursor.offset / 8);
}

static const char *order_of(const struct field_class *cls)
{
    return cls->big_endian ? "@BE" : "@LE";
}

static bool is_word(const struct field_class *cls, uint64_t at)
{
    return at % 8 == 0 && cls->bits >= 8 && is_power_of_two(cls->bits);
}

static const char *put_word(struct generator *g, const struct field_class *cls, const char *base, uint64_t at,
                            const char *value)
{
    if (cls->bits == 8)
        return gen_printf(g, "%s[%" PRIu64 "] = (uint8_t)%s;", base, at / 8, value);
    g->helpers |= HELPER_WORDS;
    return gen_printf(g, "$put%" PRIu32 "(%s, (uint%" PRIu32 "_t)%s, %s);", cls->bits, plus(g, base, at / 8),
                      cls->bits, value, order_of(cls));
}

static const char *put_bits(struct generator *g, const struct field_class *cls, const char *at,
                            const char *value)
{
    g->helpers |= HELPER_BITS;
    return gen_printf(g, "$put_bits(buf, %s, %" PRIu32 ", (uint64_t)%s, %s);", at, cls->bits, value,
                      order_of(cls));
}

/* One store for each byte. The first store to a byte clears the rest of it, so later fields only set bits. */
static void put_pieces(struct gen_pass *pass, const struct field_class *cls, const char *value)
{
    struct generator *g = pass->g;
    uint64_t at = pass->cursor.offset;
    for (unsigned done = 0, count; done < cls->bits; done += count, at += count) {
        unsigned used = at % 8;
        count = MIN(cls->bits - done, 8 - used);
        unsigned from = cls->big_endian ? cls->bits - done - count : done;
        unsigned to = cls->big_endian ? 8 - used - count : used;
        const char *piece = gen_printf(g, "(uint%d_t)%s", cls->bits > 32 ? 64 : 32, value);
        if (from)
            piece = gen_printf(g, "(%s >> %u)", piece, from);
        if (to + count < 8)
            piece = gen_printf(g, "(%s & 0x%x)", piece, (1U << count) - 1);
        if (to)
            piece = gen_printf(g, "(%s << %u)", piece, to);
        if (used)
            code_line(&pass->run, "p[%" PRIu64 "] = (uint8_t)(p[%" PRIu64 "] | %s);", at / 8, at / 8, piece);
        else
            code_line(&pass->run, "p[%" PRIu64 "] = (uint8_t)%s;", at / 8, piece);
    }
}

static const char *in_bit_order(struct generator *g, const struct field_class *cls, const char *value)
{
    if (!cls->reverse_bits)
        return value;
    g->helpers |= HELPER_REVERSE;
    return gen_printf(g, "$reverse((uint64_t)%s, %" PRIu32 ")", value, cls->bits);
}

const char *gen_put_at(struct generator *g, const struct field_class *cls, uint64_t at, const char *value)
{
    value = in_bit_order(g, cls, value);
    return is_word(cls, at) ? put_word(g, cls, "buf", at, value) : put_bits(g, cls, gen_number(g, at), value);
}

void cursor_put(struct gen_pass *pass, const struct field_class *cls, const char *value)
{
    struct generator *g = pass->g;
    struct write_position *cursor = &pass->cursor;
    value = in_bit_order(g, cls, value);
    if (cursor->known < 8) {
        pass_use(pass_input(pass, INPUT_BUFFER));
        pass->run.depth = pass->body.depth;
        code_line(&pass->run, "%s", put_bits(g, cls, plus(g, "at", cursor->offset), value));
    } else {
        need_pointer(pass);
        if (is_word(cls, cursor->offset))
            code_line(&pass->run, "%s", put_word(g, cls, "p", cursor->offset, value));
        else
            put_pieces(pass, cls, value);
    }
    cursor_skip(pass, cls->bits);
}
