#include "support/random_fields.h"

#include "base/bits.h"
#include "base/integer.h"

#include <inttypes.h>
#include <math.h>

enum { DEEPEST = 4, MOST_CHILDREN = 10, MOST_WORDS = 5 };

struct recipe {
    runnel_kind kind;
    runnel_layout_opts opts;
    const char *name;
    bool is_key; /* The next member depends on it. */
    bool has_key;
    struct recipe *children[MOST_CHILDREN];
    size_t child_count;
};

static uint32_t roll(struct dice *dice, uint32_t sides)
{
    return (uint32_t)random_below(&dice->seed, sides);
}

static void *take(struct dice *dice, size_t count, size_t size)
{
    runnel_error err = { 0 };
    void *memory = arena_alloc(&dice->arena, count + 1, size, &err);
    CHECK_OK("memory", &err);
    return memory;
}

static struct recipe *new_recipe(struct dice *dice, runnel_kind kind, bool is_named)
{
    struct recipe *recipe = take(dice, 1, sizeof *recipe);
    char *name = take(dice, 16, 1);
    snprintf(name, 16, "f%u", dice->name_count++);
    *recipe =
        (struct recipe){ .kind = kind, .opts.size = sizeof recipe->opts, .name = is_named ? name : NULL };
    return recipe;
}

static void roll_placement(struct dice *dice, struct recipe *recipe)
{
    static const uint32_t orders[] = { 0, 0, RUNNEL_LAYOUT_LITTLE_ENDIAN, RUNNEL_LAYOUT_BIG_ENDIAN };
    recipe->opts.alignment = roll(dice, 2) ? 0 : 1U << roll(dice, 8);
    recipe->opts.flags = orders[roll(dice, 4)] | (roll(dice, 8) ? 0 : RUNNEL_LAYOUT_REVERSE_BITS);
}

static void roll_number(struct dice *dice, struct recipe *recipe, uint32_t least_bits)
{
    static const uint32_t floats[][2] = {
        { 16, 0 }, { 32, 0 }, { 64, 0 }, { 128, 0 }, { 24, 7 }, { 80, 15 }
    };
    bool is_integer = recipe->kind == RUNNEL_KIND_UNSIGNED || recipe->kind == RUNNEL_KIND_SIGNED;
    if (is_integer && !roll(dice, 6)) {
        recipe->opts.flags = RUNNEL_LAYOUT_LEB128;
        return;
    }
    roll_placement(dice, recipe);
    recipe->opts.bits =
        roll(dice, 2) ? 8U << roll(dice, 4) : least_bits + roll(dice, roll(dice, 4) ? 64 : 200);
    if (recipe->kind == RUNNEL_KIND_FLOAT) {
        const uint32_t *format = floats[roll(dice, COUNT_OF(floats))];
        recipe->opts.bits = format[0];
        recipe->opts.exponent_bits = format[1];
    }
}

static runnel_layout *add(runnel_layout *layout, struct recipe *parent, struct recipe *child)
{
    runnel_error err = { 0 };
    runnel_layout *added = runnel_layout_add(layout, child->name, child->kind, &child->opts, &err);
    CHECK_OK("adding a field", &err);
    parent->children[parent->child_count++] = child;
    return added;
}

static runnel_layout *add_field(struct dice *dice, runnel_layout *layout, struct recipe *parent,
                                runnel_kind kind, unsigned depth);

static runnel_kind roll_kind(struct dice *dice, unsigned depth)
{
    return (runnel_kind)roll(dice, depth < DEEPEST ? RUNNEL_KIND_OPTIONAL + 1 : RUNNEL_KIND_BLOB + 1);
}

/* Without a key, the value alone must tell which option is meant. */
static void add_options(struct dice *dice, runnel_layout *layout, struct recipe *variant, runnel_layout *key,
                        unsigned depth)
{
    static const runnel_kind distinct[] = { RUNNEL_KIND_UNSIGNED, RUNNEL_KIND_STRING, RUNNEL_KIND_ARRAY };
    runnel_error err = { 0 };
    bool is_by_label = roll(dice, 2);
    for (size_t i = 0, count = 1 + roll(dice, 3); i < count; i++) {
        runnel_layout *option =
            add_field(dice, layout, variant, key ? roll_kind(dice, depth) : distinct[i % 3], depth);
        const runnel_datum value = runnel_datum_u64(i);
        if (key && is_by_label)
            runnel_layout_add_label(key, variant->children[i]->name, value, value, &err);
        else if (key)
            runnel_layout_add_selector_range(option, value, value, &err);
    }
    CHECK_OK("options", &err);
}

static void add_content(struct dice *dice, runnel_layout *layout, struct recipe *optional, bool has_ranges,
                        unsigned depth)
{
    runnel_error err = { 0 };
    runnel_kind kind = (runnel_kind)(1 + roll(dice, depth < DEEPEST ? RUNNEL_KIND_ARRAY : RUNNEL_KIND_BLOB));
    runnel_layout *content = add_field(dice, layout, optional, kind, depth);
    if (has_ranges)
        runnel_layout_add_selector_range(content, runnel_datum_u64(1), runnel_datum_u64(3), &err);
    CHECK_OK("an optional", &err);
}

static void add_members(struct dice *dice, runnel_layout *layout, struct recipe *structure, unsigned depth)
{
    for (size_t count = roll(dice, MOST_CHILDREN / 2 + 1); count; count--)
        add_field(dice, layout, structure, roll_kind(dice, depth), depth);
}

static runnel_layout *add_field(struct dice *dice, runnel_layout *layout, struct recipe *parent,
                                runnel_kind kind, unsigned depth)
{
    struct recipe *recipe =
        new_recipe(dice, kind, parent->kind != RUNNEL_KIND_ARRAY && parent->kind != RUNNEL_KIND_OPTIONAL);
    bool is_counted = kind == RUNNEL_KIND_STRING || kind == RUNNEL_KIND_BLOB || kind == RUNNEL_KIND_ARRAY;
    struct recipe *key = NULL;
    runnel_layout *key_layout = NULL;
    if ((is_counted || kind >= RUNNEL_KIND_VARIANT) && parent->kind == RUNNEL_KIND_STRUCT && roll(dice, 2)) {
        key = new_recipe(
            dice, kind == RUNNEL_KIND_OPTIONAL && roll(dice, 2) ? RUNNEL_KIND_BOOLEAN : RUNNEL_KIND_UNSIGNED,
            true);
        roll_number(dice, key, 6);
        key_layout = add(layout, parent, key);
        recipe->has_key = key->is_key = true;
        recipe->opts.source = key->name;
    } else if (is_counted && roll(dice, 2)) {
        recipe->opts.length = kind == RUNNEL_KIND_STRING ? 40 : 1 + roll(dice, 3);
    }
    if (kind >= RUNNEL_KIND_BOOLEAN && kind <= RUNNEL_KIND_FLOAT)
        roll_number(dice, recipe, 1);
    if (kind == RUNNEL_KIND_STRING && !roll(dice, 3))
        recipe->opts.unit_bits = 16U << roll(dice, 2);
    if (kind >= RUNNEL_KIND_STRUCT && kind <= RUNNEL_KIND_ARRAY && !roll(dice, 3))
        recipe->opts.alignment = 1U << roll(dice, 8);
    runnel_layout *added = add(layout, parent, recipe);
    if (kind == RUNNEL_KIND_STRUCT || kind == RUNNEL_KIND_UNION)
        add_members(dice, added, recipe, depth + 1);
    else if (kind == RUNNEL_KIND_ARRAY)
        add_field(dice, added, recipe, roll_kind(dice, depth + 1), depth + 1);
    else if (kind == RUNNEL_KIND_VARIANT)
        add_options(dice, added, recipe, key_layout, depth + 1);
    else if (kind == RUNNEL_KIND_OPTIONAL)
        add_content(dice, added, recipe, key && key->kind == RUNNEL_KIND_UNSIGNED, depth + 1);
    return added;
}

const struct recipe *random_layout(struct dice *dice, runnel_layout *layout)
{
    struct recipe *root = new_recipe(dice, RUNNEL_KIND_STRUCT, false);
    add_members(dice, layout, root, 1);
    return root;
}

/* `words` are in two's complement, and are changed. */
static void add_integer(struct buffer *out, uint64_t *words, size_t count, bool is_signed)
{
    bool negative = is_signed && words[count - 1] >> 63, carry = true;
    for (size_t i = 0; negative && i < count; i++) {
        words[i] = ~words[i] + carry;
        carry = carry && !words[i];
    }
    const struct integer value = integer_from_words(words, count, negative);
    integer_print(out, &value);
    buffer_add_char(out, ' ');
}

static runnel_datum roll_integer(struct dice *dice, const struct recipe *recipe, struct buffer *leaves)
{
    bool is_signed = recipe->kind == RUNNEL_KIND_SIGNED;
    uint32_t bits = recipe->kind == RUNNEL_KIND_BOOLEAN ? 1
                    : recipe->opts.bits                 ? recipe->opts.bits
                                                        : 1 + roll(dice, 64);
    uint64_t words[MOST_WORDS] = { 0 };
    size_t count = (bits + 63) / 64, start = leaves->size;
    for (size_t i = 0; i < count; i++)
        words[i] = roll(dice, 4) ? random_next(&dice->seed) : 0 - (uint64_t)roll(dice, 2);
    unsigned top = (bits - 1) % 64 + 1;
    const uint64_t last = words[count - 1] =
        is_signed ? (uint64_t)sign_extend(words[count - 1], top) : words[count - 1] & low_mask(top);
    add_integer(leaves, words, count, is_signed);
    if (count == 1 && roll(dice, 4))
        return is_signed ? runnel_datum_i64((int64_t)last) : runnel_datum_u64(last);
    size_t size = leaves->size - start - 1;
    return (runnel_datum){ .kind = RUNNEL_DATUM_DECIMAL,
                           .as.text = memcpy(take(dice, size, 1), leaves->data + start, size),
                           .size = size };
}

/* Sets `*length` to its bytes in the field. */
static runnel_datum roll_text(struct dice *dice, const struct recipe *recipe, uint64_t *length,
                              struct buffer *leaves)
{
    static const char *const characters[] = { "a", "\"", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x90\x9F" };
    char *text = take(dice, 32, 1);
    size_t size = 0;
    *length = 0;
    for (size_t count = roll(dice, 8); count; count--) {
        const char *character = characters[roll(dice, COUNT_OF(characters))];
        size_t bytes = strlen(character);
        memcpy(text + size, character, bytes + 1);
        size += bytes;
        *length += recipe->opts.unit_bits && bytes < 4 ? recipe->opts.unit_bits / 8 : bytes;
    }
    buffer_printf(leaves, "'%s' ", text);
    return runnel_datum_text(text);
}

static runnel_datum roll_value(struct dice *dice, const struct recipe *recipe, uint64_t *key,
                               struct buffer *leaves);

static runnel_datum roll_run(struct dice *dice, const struct recipe *recipe, uint64_t *length,
                             struct buffer *leaves)
{
    size_t count = recipe->opts.length ? recipe->opts.length : roll(dice, 4);
    runnel_datum *items = take(dice, count, sizeof *items);
    uint8_t *bytes = take(dice, count, 1);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)roll(dice, 256);
        if (recipe->kind == RUNNEL_KIND_BLOB)
            buffer_printf(leaves, "%u ", bytes[i]);
        else
            items[i] = roll_value(dice, recipe->children[0], length, leaves);
    }
    *length = count;
    return recipe->kind == RUNNEL_KIND_BLOB ? runnel_datum_bytes(bytes, count)
                                            : runnel_datum_list(items, count);
}

/* `*key` becomes the length or the selector that goes with the value. */
static runnel_datum roll_value(struct dice *dice, const struct recipe *recipe, uint64_t *key,
                               struct buffer *leaves)
{
    uint64_t inner;
    double number;
    switch (recipe->kind) {
    case RUNNEL_KIND_NULL:
        return runnel_datum_text(NULL);
    case RUNNEL_KIND_FLOAT:
        number = ldexp((double)roll(dice, 2048) - 1024, (int)roll(dice, 12) - 8);
        buffer_printf(leaves, "%a ", number);
        return runnel_datum_double(number);
    case RUNNEL_KIND_STRING:
        return roll_text(dice, recipe, key, leaves);
    case RUNNEL_KIND_BLOB:
    case RUNNEL_KIND_ARRAY:
        return roll_run(dice, recipe, key, leaves);
    case RUNNEL_KIND_STRUCT:
    case RUNNEL_KIND_UNION:
        return random_values(dice, recipe, leaves);
    case RUNNEL_KIND_VARIANT:
        *key = roll(dice, (uint32_t)recipe->child_count);
        return roll_value(dice, recipe->children[*key], &inner, leaves);
    case RUNNEL_KIND_OPTIONAL:
        *key = roll(dice, 2);
        return *key ? roll_value(dice, recipe->children[0], &inner, leaves) : runnel_datum_text(NULL);
    default:
        return roll_integer(dice, recipe, leaves);
    }
}

runnel_datum random_values(struct dice *dice, const struct recipe *recipe, struct buffer *leaves)
{
    size_t count = recipe->child_count;
    runnel_datum *items = take(dice, count, sizeof *items);
    struct buffer own = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct recipe *member = recipe->children[i];
        uint64_t key = 0;
        own.size = 0;
        if (!member->is_key)
            items[i] = roll_value(dice, member, &key, &own);
        if (member->has_key)
            buffer_printf(leaves, "%" PRIu64 " ", key);
        if (member->has_key && (member->kind == RUNNEL_KIND_VARIANT || roll(dice, 2)))
            items[i - 1] = runnel_datum_u64(key);
        buffer_add(leaves, own.data, own.size);
    }
    buffer_free(&own);
    bool is_named = roll(dice, 2);
    for (size_t i = 0; is_named && i < count; i++) {
        size_t other = roll(dice, (uint32_t)i + 1);
        runnel_datum item = items[i];
        item.name = recipe->children[i]->name;
        items[i] = items[other];
        items[other] = item;
    }
    return runnel_datum_list(items, count);
}

static bool was_given(runnel_value member)
{
    const char *name = runnel_field_class_name(runnel_value_class(member));
    return name && (strcmp(name, "value") == 0 || (name[0] == 'f' && !strchr(name, '_')));
}

void add_leaves(struct buffer *leaves, runnel_value value)
{
    runnel_kind kind = runnel_value_kind(value);
    uint64_t words[MOST_WORDS];
    const char *text;
    const uint8_t *bytes;
    size_t size;
    double number;
    if (kind >= RUNNEL_KIND_BOOLEAN && kind <= RUNNEL_KIND_BITS)
        add_integer(leaves, words, runnel_value_words(value, words, MOST_WORDS), kind == RUNNEL_KIND_SIGNED);
    if (kind == RUNNEL_KIND_FLOAT && runnel_value_double(value, &number))
        buffer_printf(leaves, "%a ", number);
    if (kind == RUNNEL_KIND_STRING && runnel_value_string(value, &text, &size))
        buffer_printf(leaves, "'%.*s' ", (int)size, text);
    if (kind == RUNNEL_KIND_BLOB && runnel_value_blob(value, &bytes, &size))
        for (size_t i = 0; i < size; i++)
            buffer_printf(leaves, "%u ", bytes[i]);
    for (uint64_t i = 0; kind >= RUNNEL_KIND_STRUCT && i < runnel_value_count(value); i++)
        if (kind > RUNNEL_KIND_UNION || was_given(runnel_value_child(value, i)))
            add_leaves(leaves, runnel_value_child(value, i));
}
