/* Laying out a structure with plain members. Bitfields, inline lengths and alignments that the language lacks
 * become larger alignments where that is enough, and hidden members otherwise. */
#include "ctf/metadata/lower/steps.h"

#define EXACT (UINT64_C(1) << 62)

enum { WIDEST_PADDING = 64 };

/* What is known of the position, counted from the structure's start. */
struct layout_position {
    struct lowering *l;
    struct piece *structure;
    uint64_t modulus; /* The offsets are known modulo this power of two. EXACT until a size varies. */
    uint64_t offset;  /* Where the source's members end. */
    uint64_t written; /* Where the pieces end: behind `offset` by the bits that were skipped. */
    bool big_endian;  /* Of those bits. */
};

static void restart(struct layout_position *c, uint64_t modulus)
{
    c->modulus = modulus;
    c->offset = c->written = 0;
}

static bool add_hidden(struct piece *piece, const char *name)
{
    if (!piece || !name)
        return false;
    piece->name = name;
    piece->is_hidden = true;
    piece_append(piece);
    return true;
}

static bool pad_to_offset(struct layout_position *c)
{
    while (c->written < c->offset) {
        uint32_t bits = (uint32_t)MIN(c->offset - c->written, (uint64_t)WIDEST_PADDING);
        struct piece *padding = piece_new_unsigned(c->l, c->structure, bits, 1);
        if (!add_hidden(padding, "padding"))
            return false;
        padding->cls.big_endian = c->big_endian;
        c->written += bits;
    }
    return true;
}

static bool add_aligner(struct layout_position *c, uint32_t alignment)
{
    struct piece *aligner = piece_new(c->l, c->structure, FIELD_STRUCT);
    if (!add_hidden(aligner, "padding"))
        return false;
    aligner->cls.alignment = alignment;
    return true;
}

/* Aligns the position for the next member. Pending padding is written first, unless the alignment skips the
 * same bits anyway. */
static bool align_cursor(struct layout_position *c, uint32_t alignment)
{
    if (alignment > c->modulus) {
        bool ok = pad_to_offset(c);
        restart(c, alignment);
        return ok;
    }
    if (align_up(c->written, alignment) != align_up(c->offset, alignment) && !pad_to_offset(c))
        return false;
    c->offset = c->written = align_up(c->offset, alignment);
    return true;
}

static bool ends_on_byte(const struct field_class *cls)
{
    if (cls->kind == FIELD_ARRAY)
        return cls->alignment >= 8 && field_element(cls)->fixed_bits % 8 == 0 &&
               (!cls->inline_length || cls->inline_length->fixed_bits % 8 == 0);
    return field_is_bytes(cls);
}

static void pass(struct layout_position *c, const struct field_class *cls)
{
    if (cls->fixed_bits == FIELD_SIZE_VARIES)
        restart(c, ends_on_byte(cls) ? 8 : 1);
    else
        c->offset = c->written = MIN(c->offset + cls->fixed_bits, FIELD_SIZE_HUGE);
}

/* Moves `offset` to where a bitfield starts, if that does not depend on the data. */
static bool place_bitfield(struct layout_position *c, const struct field_class *cls)
{
    uint32_t unit = cls->unit_bits;
    c->big_endian = cls->big_endian;
    if (c->modulus == EXACT || c->modulus % unit == 0) {
        c->offset = field_place(cls, c->offset, 0);
        return true;
    }
    bool cannot_cross =
        cls->bits && unit % c->modulus == 0 && c->offset % c->modulus + cls->bits <= c->modulus;
    if (cannot_cross)
        return true;
    bool always_starts_unit =
        cls->bits % unit == 0 && is_power_of_two(unit) && unit <= c->structure->cls.alignment;
    if (!always_starts_unit)
        return refuse(c->l, cls, "it is a bitfield whose place depends on the size of what comes before it");
    return align_cursor(c, unit) && add_aligner(c, unit);
}

static bool add_bitfield(struct layout_position *c, const struct member *member)
{
    if (!place_bitfield(c, member->cls))
        return false;
    if (!member->name) {
        c->offset += member->cls->bits;
        return true;
    }
    struct piece *piece = lower_member(c->l, c->structure, member);
    if (!piece)
        return false;
    uint64_t most = MIN(c->modulus, (uint64_t)c->structure->cls.alignment);
    uint32_t alignment = 1;
    while (alignment <= most && align_up(c->written, alignment) != c->offset)
        alignment *= 2;
    if (alignment > most && !pad_to_offset(c))
        return false;
    piece->cls.alignment = alignment > most ? 1 : alignment;
    piece_append(piece);
    pass(c, member->cls);
    return true;
}

/* The added length field takes the alignment of the whole array. A negative length is damage, and still is
 * when it is read as unsigned. */
static bool add_inline_length(struct layout_position *c, struct piece *array)
{
    struct lowering *l = c->l;
    struct piece *length =
        lower_member(l, c->structure, &(struct member){ .cls = array->source->inline_length });
    array->targets = ARENA_NEW(&l->arena, struct piece *, 1, l->err);
    if (!array->targets || !add_hidden(length, arena_printf(&l->arena, l->err, "%s_length",
                                                            array->name ? array->name : "padding")))
        return false;
    length->cls.alignment = array->cls.alignment;
    length->cls.is_signed = false;
    length->cls.mapping_count = 0;
    array->targets[array->target_count++] = length;
    array->cls.length_kind = LENGTH_DYNAMIC;
    array->cls.alignment = piece_natural_alignment(array);
    return true;
}

/* CTF 2 wants a UUID in a BLOB, which an array of bytes can become only on a byte boundary. */
static void adopt_uuid(const struct layout_position *c, struct piece *piece)
{
    if (!(piece->cls.roles & ROLE_UUID) || !language_has(c->l, HAS_BLOB) || piece->cls.kind == FIELD_BLOB)
        return;
    bool is_on_byte =
        c->modulus >= 8 && c->offset % 8 == 0 && (piece->cls.alignment >= 8 || !c->structure->parent);
    if (!is_on_byte || piece_natural_alignment(piece) > 8) {
        piece->cls.roles = ROLE_RESERVED;
        return;
    }
    piece->cls.kind = FIELD_BLOB;
    piece->cls.alignment = MAX(piece->cls.alignment, 8U);
    piece->first = piece->last = NULL;
}

static bool add_member(struct layout_position *c, const struct member *member)
{
    struct piece *piece = lower_member(c->l, c->structure, member);
    if (!piece)
        return false;
    uint32_t wanted = piece->cls.alignment;
    uint64_t written = c->written;
    bool is_known = wanted <= c->modulus;
    if (!align_cursor(c, wanted))
        return false;
    if (piece->cls.length_kind == LENGTH_INLINE && !add_inline_length(c, piece))
        return false;
    adopt_uuid(c, piece);
    uint32_t natural = piece_natural_alignment(piece);
    if (piece->cls.alignment > natural && !can_align(c->l, piece)) {
        piece->cls.alignment = natural;
        if (!(is_known && align_up(written, natural) == c->offset) && !add_aligner(c, wanted))
            return false;
    }
    if (!piece->name) {
        piece->name = "padding";
        piece->is_hidden = true;
    }
    piece_append(piece);
    pass(c, member->cls);
    return true;
}

static bool name_hidden_members(struct lowering *l, struct piece *structure)
{
    bool has_hidden = false;
    FOR_EACH_PIECE (child, structure)
        has_hidden |= child->is_hidden;
    struct map taken = { 0 };
    for (int hidden = 0; has_hidden && hidden <= 1; hidden++)
        FOR_EACH_PIECE (child, structure)
            if (child->is_hidden == hidden)
                child->name = claim_name(l, &taken, child->name);
    return !failed(l->err);
}

bool lower_structure(struct lowering *l, struct piece *structure)
{
    struct layout_position cursor = { .l = l, .structure = structure, .modulus = EXACT };
    const struct field_class *source = structure->source;
    for (size_t i = 0; i < source->member_count; i++) {
        const struct member *member = &source->members[i];
        if (!(member->cls->unit_bits ? add_bitfield(&cursor, member) : add_member(&cursor, member)))
            return false;
    }
    return pad_to_offset(&cursor) && name_hidden_members(l, structure);
}
