/* Building field classes in code. */
#include "ctf/encode/writer.h"

#include "base/limits.h"
#include "base/options.h"

/* The selector of a choice that names none. It is never written, so the translation adds one where needed. */
#define NO_SELECTOR "no.selector"

enum { ORDER_FLAGS = RUNNEL_LAYOUT_LITTLE_ENDIAN | RUNNEL_LAYOUT_BIG_ENDIAN };

struct runnel_layout {
    struct field_class cls;
    runnel_writer *writer;
    struct runnel_layout *parent, *root;
    size_t index; /* Among its parent's members. */
    unsigned depth;
    bool selects_itself;
    struct map labels; /* To positions among the mappings. */
    /* These two are set only in a root. */
    bool is_finished, holds_self_selected;
};

enum option_group {
    TAKES_BITS = 1 << 0,
    TAKES_BASE = 1 << 1,
    TAKES_EXPONENT = 1 << 2,
    TAKES_LENGTH = 1 << 3,
    TAKES_SOURCE = 1 << 4,
    TAKES_UNITS = 1 << 5,
    TAKES_MEDIA_TYPE = 1 << 6,
    TAKES_ORDER = 1 << 7,
    TAKES_LEB128 = 1 << 8,
    TAKES_ALIGNMENT = 1 << 9,
    NUMBER = TAKES_BITS | TAKES_ORDER | TAKES_ALIGNMENT,
    COUNTED = TAKES_LENGTH | TAKES_SOURCE,
};

static const struct {
    enum field_kind kind;
    unsigned options;
} kinds[] = {
    [RUNNEL_KIND_NULL] = { FIELD_NULL, 0 },
    [RUNNEL_KIND_BOOLEAN] = { FIELD_BOOLEAN, NUMBER },
    [RUNNEL_KIND_UNSIGNED] = { FIELD_INTEGER, NUMBER | TAKES_BASE | TAKES_LEB128 },
    [RUNNEL_KIND_SIGNED] = { FIELD_INTEGER, NUMBER | TAKES_BASE | TAKES_LEB128 },
    [RUNNEL_KIND_BITS] = { FIELD_BIT_ARRAY, NUMBER },
    [RUNNEL_KIND_FLOAT] = { FIELD_FLOAT, NUMBER | TAKES_EXPONENT },
    [RUNNEL_KIND_STRING] = { FIELD_STRING, COUNTED | TAKES_UNITS | TAKES_ORDER },
    [RUNNEL_KIND_BLOB] = { FIELD_BLOB, COUNTED | TAKES_MEDIA_TYPE },
    [RUNNEL_KIND_STRUCT] = { FIELD_STRUCT, TAKES_ALIGNMENT },
    [RUNNEL_KIND_UNION] = { FIELD_UNION, TAKES_ALIGNMENT },
    [RUNNEL_KIND_ARRAY] = { FIELD_ARRAY, COUNTED | TAKES_ALIGNMENT },
    [RUNNEL_KIND_VARIANT] = { FIELD_VARIANT, TAKES_SOURCE },
    [RUNNEL_KIND_OPTIONAL] = { FIELD_OPTIONAL, TAKES_SOURCE },
};

static struct arena *arena_of(const runnel_layout *layout)
{
    return &layout->writer->model->arena;
}

static bool can_change(const runnel_layout *layout, runnel_error *err)
{
    return writer_is_usable(layout ? layout->writer : NULL, err) && layout &&
           (!layout->root->is_finished ||
            fail(err, RUNNEL_USAGE, "a class uses this layout, so it cannot change"));
}

static bool check_options(runnel_kind kind, const runnel_layout_opts *opts, runnel_error *err)
{
    if ((size_t)kind >= COUNT_OF(kinds) ||
        (opts->flags & ~(uint32_t)(ORDER_FLAGS | RUNNEL_LAYOUT_REVERSE_BITS | RUNNEL_LAYOUT_LEB128)))
        return fail(err, RUNNEL_UNSUPPORTED, "this version of runnel does not know the kind or a flag");
    unsigned allowed =
        opts->flags & RUNNEL_LAYOUT_LEB128 ? kinds[kind].options & ~(unsigned)NUMBER : kinds[kind].options;
    const struct {
        const char *name;
        enum option_group group;
        bool is_set, is_valid;
    } uses[] = {
        { "RUNNEL_LAYOUT_LEB128", TAKES_LEB128, opts->flags & RUNNEL_LAYOUT_LEB128, true },
        { "bits", TAKES_BITS, opts->bits, true },
        { "RUNNEL_LAYOUT_REVERSE_BITS", TAKES_BITS, opts->flags & RUNNEL_LAYOUT_REVERSE_BITS, true },
        { "byte order", TAKES_ORDER, opts->flags & ORDER_FLAGS, (opts->flags & ORDER_FLAGS) != ORDER_FLAGS },
        { "alignment", TAKES_ALIGNMENT, opts->alignment, true },
        { "base", TAKES_BASE, opts->base,
          opts->base == 2 || opts->base == 8 || opts->base == 10 || opts->base == 16 },
        { "exponent_bits", TAKES_EXPONENT, opts->exponent_bits, true },
        { "length", TAKES_LENGTH, opts->length, !opts->source },
        { "source", TAKES_SOURCE, opts->source, true },
        { "unit_bits", TAKES_UNITS, opts->unit_bits,
          opts->unit_bits == 8 || opts->unit_bits == 16 || opts->unit_bits == 32 },
        { "media_type", TAKES_MEDIA_TYPE, opts->media_type, true },
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (uses[i].is_set && !((allowed & uses[i].group) && uses[i].is_valid))
            return fail(err, RUNNEL_USAGE, "this %s cannot take the option \"%s\" as it is given",
                        field_kind_name(kinds[kind].kind), uses[i].name);
    return true;
}

static void describe_number(struct field_class *cls, runnel_kind kind, const runnel_layout_opts *opts)
{
    cls->is_signed = kind == RUNNEL_KIND_SIGNED;
    cls->base = (uint8_t)opts->base;
    if (opts->flags & RUNNEL_LAYOUT_LEB128) {
        cls->kind = FIELD_VAR_INTEGER;
        return;
    }
    cls->bits = opts->bits ? opts->bits : kind == RUNNEL_KIND_BOOLEAN ? 8 : 64;
    cls->alignment = opts->alignment ? opts->alignment : cls->bits % 8 ? 1 : 8;
    cls->reverse_bits = opts->flags & RUNNEL_LAYOUT_REVERSE_BITS;
    if (kind == RUNNEL_KIND_FLOAT)
        cls->exponent_bits = opts->exponent_bits ? opts->exponent_bits : ieee_exponent_bits(cls->bits);
}

static struct location *new_location(struct arena *arena, const char *path, bool splits, runnel_error *err)
{
    struct location *location = ARENA_NEW(arena, struct location, 1, err);
    for (size_t size = 0; location; path += size + 1) {
        size = splits ? strcspn(path, ".") : strlen(path);
        const char **step = ARENA_APPEND(arena, const char *, location->path, location->path_size, err);
        if (!step)
            return NULL;
        *step = arena_copy(arena, path, size, err);
        location->start = START_ANYWHERE;
        if (!*step || !path[size])
            return *step ? location : NULL;
    }
    return NULL;
}

static struct field_class *new_counter(struct arena *arena, runnel_error *err)
{
    struct field_class *cls = field_new(arena, FIELD_INTEGER, err);
    if (cls)
        cls->bits = 32;
    return cls;
}

static bool describe_dependence(runnel_layout *layout, const runnel_layout_opts *opts, runnel_error *err)
{
    struct field_class *cls = &layout->cls;
    cls->length = opts->length;
    layout->selects_itself = is_choice(cls) && !opts->source;
    layout->root->holds_self_selected |= layout->selects_itself;
    if (is_choice(cls) || opts->source) {
        cls->length_kind = is_choice(cls) ? LENGTH_STATIC : LENGTH_DYNAMIC;
        cls->location = new_location(arena_of(layout), opts->source ? opts->source : NO_SELECTOR,
                                     opts->source != NULL, err);
        if (cls->location)
            cls->location->select_by_label = cls->kind == FIELD_VARIANT && opts->source;
    } else if (!opts->length) {
        cls->length_kind = cls->kind == FIELD_STRING ? LENGTH_TERMINATED : LENGTH_INLINE;
        cls->inline_length = cls->kind == FIELD_STRING ? NULL : new_counter(arena_of(layout), err);
    }
    return !failed(err);
}

static bool describe(runnel_layout *layout, runnel_kind kind, const runnel_layout_opts *opts,
                     runnel_error *err)
{
    struct field_class *cls = &layout->cls;
    bool big_endian = opts->flags & ORDER_FLAGS ? opts->flags & RUNNEL_LAYOUT_BIG_ENDIAN
                                                : layout->writer->translation.options.big_endian;
    cls->kind = kinds[kind].kind;
    cls->alignment = opts->alignment;
    if (kinds[kind].options & TAKES_BITS) {
        cls->big_endian = big_endian;
        describe_number(cls, kind, opts);
    }
    if (kind == RUNNEL_KIND_STRING)
        cls->encoding = opts->unit_bits == 32   ? (big_endian ? ENCODING_UTF32BE : ENCODING_UTF32LE)
                        : opts->unit_bits == 16 ? (big_endian ? ENCODING_UTF16BE : ENCODING_UTF16LE)
                                                : ENCODING_UTF8;
    cls->media_type = opts->media_type ? arena_strdup(arena_of(layout), opts->media_type, err) : NULL;
    return !failed(err) && (!(kinds[kind].options & TAKES_SOURCE) || describe_dependence(layout, opts, err));
}

runnel_layout *runnel_layout_new(runnel_writer *writer, runnel_error *err)
{
    runnel_layout *layout =
        writer_is_usable(writer, err) ? ARENA_NEW(&writer->model->arena, runnel_layout, 1, err) : NULL;
    if (layout)
        *layout = (runnel_layout){ .cls.kind = FIELD_STRUCT, .writer = writer, .root = layout, .depth = 1 };
    return layout;
}

static bool holds_one(const struct field_class *cls)
{
    return cls->kind == FIELD_ARRAY || cls->kind == FIELD_OPTIONAL;
}

static bool check_place(const runnel_layout *parent, const char *name, runnel_error *err)
{
    const struct field_class *cls = &parent->cls;
    if (field_is_scalar(cls) || cls->kind == FIELD_NULL)
        return fail(err, RUNNEL_USAGE, "this %s cannot hold other fields", field_kind_name(cls->kind));
    if (holds_one(cls) ? name || cls->member_count : !name)
        return fail(err, RUNNEL_USAGE, "this %s holds %s", field_kind_name(cls->kind),
                    holds_one(cls) ? "one field, with no name" : "only fields with names");
    return parent->depth < LIMIT_NESTING ||
           fail(err, RUNNEL_LIMIT, "field classes are nested deeper than the limit of %d", LIMIT_NESTING);
}

static bool add_range(struct arena *arena, struct range_set *set, const struct range *range,
                      runnel_error *err)
{
    return ARENA_PUSH(arena, set->ranges, set->count, *range, err);
}

runnel_layout *runnel_layout_add(runnel_layout *parent, const char *name, runnel_kind kind,
                                 const runnel_layout_opts *given, runnel_error *err)
{
    runnel_layout_opts opts;
    if (!options_copy(&opts, sizeof opts, given, err) || !can_change(parent, err) ||
        !check_place(parent, name, err) || !check_options(kind, &opts, err))
        return NULL;
    struct arena *arena = arena_of(parent);
    runnel_layout *layout = ARENA_NEW(arena, runnel_layout, 1, err);
    if (!layout)
        return NULL;
    *layout = (runnel_layout){ .writer = parent->writer,
                               .parent = parent,
                               .root = parent->root,
                               .index = parent->cls.member_count,
                               .depth = parent->depth + 1 };
    struct member member = { .name = name ? arena_strdup(arena, name, err) : NULL, .cls = &layout->cls };
    const struct range own = { integer_from_u64(layout->index), integer_from_u64(layout->index) };
    if (!describe(layout, kind, &opts, err) ||
        (parent->selects_itself && !add_range(arena, &member.selector, &own, err)))
        return NULL;
    struct member *slot =
        ARENA_APPEND(arena, struct member, parent->cls.members, parent->cls.member_count, err);
    if (slot)
        *slot = member;
    return slot ? layout : NULL;
}

static bool read_range(struct arena *arena, runnel_datum low, runnel_datum high, struct range *range,
                       runnel_error *err)
{
    return (datum_is_integer(&low, arena, &range->low, err) &&
            datum_is_integer(&high, arena, &range->high, err) &&
            integer_compare(&range->low, &range->high) <= 0) ||
           fail(err, RUNNEL_USAGE, "a range needs two integers, the lower one first");
}

static bool can_label(const struct field_class *cls, const struct range *range)
{
    if (cls->kind == FIELD_BIT_ARRAY)
        return !range->low.negative && !range->high.high_count && range->high.low < cls->bits;
    uint64_t bits = cls->bits ? cls->bits : LIMIT_FIELD_BITS;
    return field_is_integer(cls) && integer_fits(&range->low, bits, cls->is_signed) &&
           integer_fits(&range->high, bits, cls->is_signed);
}

bool runnel_layout_add_label(runnel_layout *layout, const char *label, runnel_datum low, runnel_datum high,
                             runnel_error *err)
{
    struct range range;
    if (!can_change(layout, err) || !read_range(arena_of(layout), low, high, &range, err))
        return false;
    struct arena *arena = arena_of(layout);
    struct field_class *cls = &layout->cls;
    if (!label || !can_label(cls, &range))
        return fail(err, RUNNEL_USAGE,
                    "a label names values that an integer can hold, or bits that a bit array has");
    const size_t *position = map_get_text(&layout->labels, label);
    if (position && *position < cls->mapping_count)
        return add_range(arena, &cls->mappings[*position].set, &range, err);
    struct mapping mapping = { .label = arena_strdup(arena, label, err) };
    position = arena_copy(arena, &cls->mapping_count, sizeof *position, err);
    struct mapping *slot = !failed(err) && add_range(arena, &mapping.set, &range, err)
                               ? ARENA_APPEND(arena, struct mapping, cls->mappings, cls->mapping_count, err)
                               : NULL;
    if (slot)
        *slot = mapping;
    return slot && map_put_text(&layout->labels, arena, mapping.label, position, err);
}

bool runnel_layout_add_selector_range(runnel_layout *layout, runnel_datum low, runnel_datum high,
                                      runnel_error *err)
{
    struct range range;
    if (!can_change(layout, err) || !read_range(arena_of(layout), low, high, &range, err))
        return false;
    struct field_class *choice = layout->parent ? &layout->parent->cls : NULL;
    if (!choice || !is_choice(choice) || layout->parent->selects_itself)
        return fail(err, RUNNEL_USAGE,
                    "only what a variant or an optional with a source holds has selector ranges");
    choice->location->select_by_label = false;
    return add_range(arena_of(layout), &choice->members[layout->index].selector, &range, err);
}

static bool check_whole(const struct field_class *cls, runnel_error *err)
{
    if (holds_one(cls) && !cls->member_count)
        return fail(err, RUNNEL_USAGE, "an %s was given nothing to hold", field_kind_name(cls->kind));
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        if (cls->kind == FIELD_VARIANT && !cls->location->select_by_label && !member->selector.count)
            return fail(err, RUNNEL_USAGE, "the option \"%.100s\" has no selector range, though another has",
                        member->name);
        if (!check_whole(member->cls, err))
            return false;
    }
    return true;
}

static bool add_unwritten_selector(struct arena *arena, struct field_class *root, runnel_error *err)
{
    struct field_class *selector = new_counter(arena, err);
    if (!selector || !ARENA_APPEND(arena, struct member, root->members, root->member_count, err))
        return false;
    selector->roles = ROLE_RESERVED;
    memmove(root->members + 1, root->members, (root->member_count - 1) * sizeof *root->members);
    root->members[0] = (struct member){ .path_name = NO_SELECTOR, .cls = selector };
    return true;
}

bool layout_finish(const runnel_layout *layout, const runnel_writer *writer, struct field_class **root,
                   runnel_error *err)
{
    *root = layout ? &layout->root->cls : NULL;
    if (!layout)
        return true;
    if (layout->parent || layout->writer != writer)
        return fail(err, RUNNEL_USAGE,
                    "a context or a payload must come from runnel_layout_new(), on the same writer");
    if (layout->is_finished)
        return true;
    if (!check_whole(*root, err) ||
        (layout->holds_self_selected && !add_unwritten_selector(arena_of(layout), *root, err)))
        return false;
    layout->root->is_finished = true;
    return true;
}
