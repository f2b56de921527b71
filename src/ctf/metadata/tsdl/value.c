#include "ctf/metadata/tsdl/value.h"

#include "base/bits.h"
#include "base/suggest.h"

#include <inttypes.h>

struct declared_name *value_parse_path(struct parser *p, const char *wanted)
{
    bool has_leading_dot = token_accept(p, '.');
    struct declared_name *name = token_expect_name(p, wanted);
    if (!name || (!has_leading_dot && p->token.kind != '.'))
        return name;
    /* The lexer uses `p->text` too. */
    struct buffer path = { 0 };
    buffer_add(&path, ".", has_leading_dot);
    while (name) {
        buffer_add(&path, name->text, name->size);
        if (!token_accept(p, '.'))
            break;
        buffer_add_char(&path, '.');
        name = token_expect_name(p, "a name after the dot");
    }
    name = name && buffer_check(&path, p->err) ? symbol_intern(p, path.data, path.size) : NULL;
    buffer_free(&path);
    return name;
}

static bool parse_primary(struct parser *p, struct tsdl_value *value)
{
    if (p->token.kind == TOKEN_NUMBER) {
        value->kind = VALUE_NUMBER;
        value->number = integer_from_u64(p->token.number);
        return token_accept(p, TOKEN_NUMBER);
    }
    if (p->token.kind == TOKEN_STRING) {
        value->kind = VALUE_STRING;
        value->text = p->token.text;
        return token_accept(p, TOKEN_STRING);
    }
    if (token_accept(p, '(')) {
        if (!parser_descend(p))
            return false;
        bool parsed = value_parse(p, value->key, value);
        p->depth--;
        return parsed && token_expect(p, ')');
    }
    value->symbol = value_parse_path(p, "a value");
    if (!value->symbol)
        return false;
    value->kind = VALUE_NAME;
    value->text = value->symbol->text;
    return true;
}

bool value_parse(struct parser *p, const char *key, struct tsdl_value *value)
{
    *value = (struct tsdl_value){ .key = key, .offset = p->token.offset };
    bool negate = token_accept(p, '-');
    bool has_sign = negate || token_accept(p, '+');
    if (!parse_primary(p, value))
        return false;
    if (has_sign && value->kind != VALUE_NUMBER)
        return parser_fail(p, value->offset, "only a number can have a sign");
    value->number.negative = value->number.low && value->number.negative != negate;
    return true;
}

static bool fail_value(struct parser *p, const struct tsdl_value *value, const char *wanted)
{
    return parser_fail(p, value->offset, "\"%s\" must be %s", value->key, wanted);
}

bool value_unsigned(struct parser *p, const struct tsdl_value *value, uint64_t least, uint64_t most,
                    uint64_t *out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    if (value->kind != VALUE_NUMBER)
        return fail_value(p, value, "a number");
    if (value->number.negative || value->number.low < least)
        return parser_fail(p, value->offset, "\"%s\" must be at least %" PRIu64, value->key, least);
    if (value->number.low > most)
        return parser_fail(p, value->offset, "\"%s\" must be at most %" PRIu64, value->key, most);
    *out = value->number.low;
    return true;
}

bool value_signed(struct parser *p, const struct tsdl_value *value, int64_t *out)
{
    return value->kind == VALUE_ABSENT ||
           (value->kind == VALUE_NUMBER && integer_to_i64(&value->number, out)) ||
           fail_value(p, value, "a signed 64-bit number");
}

bool value_choice(struct parser *p, const struct tsdl_value *value, const struct choice *choices,
                  const char *wanted, int *out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    if (value->kind != VALUE_NAME && value->kind != VALUE_STRING)
        return fail_value(p, value, wanted);
    for (const struct choice *choice = choices; choice->word; choice++) {
        if (strcmp(choice->word, value->text) == 0) {
            *out = choice->meaning;
            return value->kind == VALUE_NAME ||
                   parser_tolerate(p, TOLERATE_QUIETLY, value->offset, "\"%s\" must be %s, without quotes",
                                   value->key, wanted);
        }
    }
    struct suggestion suggestion = { .typed = value->text };
    for (const struct choice *choice = choices; choice->word; choice++)
        suggest(&suggestion, choice->word);
    return parser_fail(p, value->offset, "\"%s\" must be %s%s", value->key, wanted,
                       suggestion_hint(&suggestion));
}

bool value_boolean(struct parser *p, const struct tsdl_value *value, bool *out)
{
    static const struct choice words[] = {
        { "false", 0 }, { "true", 1 }, { "FALSE", 0 }, { "TRUE", 1 }, { 0 }
    };
    int meaning = *out;
    if (value->kind == VALUE_NUMBER && !value->number.negative && value->number.low <= 1)
        meaning = (int)value->number.low;
    else if (!value_choice(p, value, words, "true, false, 1 or 0", &meaning))
        return false;
    *out = meaning;
    return true;
}

bool value_alignment(struct parser *p, const struct tsdl_value *value, uint32_t *out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    uint64_t bits = 0;
    if (!value_unsigned(p, value, 1, LIMIT_ALIGNMENT_BITS, &bits))
        return false;
    *out = (uint32_t)bits;
    return is_power_of_two(bits) || fail_value(p, value, "a power of two");
}

bool value_name_or_string(struct parser *p, const struct tsdl_value *value, const char **out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    *out = value->text;
    return value->text || fail_value(p, value, "a string or a name");
}

bool value_string(struct parser *p, const struct tsdl_value *value, const char **out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    *out = value->text;
    return value->kind == VALUE_STRING || fail_value(p, value, "a string in quotes");
}

bool value_uuid(struct parser *p, const struct tsdl_value *value, uint8_t out[UUID_BYTES], const char **text)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    if (value->kind != VALUE_STRING || !uuid_parse(value->text, out))
        return fail_value(p, value, "a string of 8, 4, 4, 4 and 12 hexadecimal digits, joined by dashes");
    char canonical[UUID_TEXT_SIZE];
    uuid_print(out, canonical);
    *text = arena_strdup(p->arena, canonical, p->err);
    return *text != NULL;
}

bool value_trace_uuid(struct parser *p, const struct tsdl_value *value)
{
    p->model->has_uuid = value->kind != VALUE_ABSENT;
    return value_uuid(p, value, p->model->uuid, &p->model->identity.uid);
}

bool value_structure(struct parser *p, const struct tsdl_value *value, struct field_class **out)
{
    if (value->kind == VALUE_ABSENT)
        return true;
    if (value->kind != VALUE_TYPE || value->type->cls.kind != FIELD_STRUCT)
        return fail_value(p, value, "a structure");
    *out = &value->type->cls;
    return true;
}

size_t attribute_index(const struct attributes *block, const char *key)
{
    size_t i = 0;
    while (i < block->count &&
           !(block->keys[i] && block->keys[i][0] == key[0] && strcmp(block->keys[i], key) == 0))
        i++;
    return i;
}

static bool warn_of_unknown_key(struct parser *p, const struct attributes *block, const char *key,
                                uint32_t offset)
{
    if (!model_wants_leniency(p->model, true))
        return true;
    struct suggestion suggestion = { .typed = key };
    for (size_t i = 0; i < block->count; i++)
        suggest(&suggestion, block->keys[i]);
    return parser_tolerate(p, suggestion.best ? TOLERATE_TYPO : TOLERATE_VALID, offset,
                           "the unknown attribute \"%s\" of %s is ignored%s", key, block->owner,
                           suggestion_hint(&suggestion));
}

bool attribute_set(struct parser *p, struct attributes *block, const struct tsdl_value *value,
                   uint32_t key_offset)
{
    size_t index = attribute_index(block, value->key);
    if (index == block->count) {
        block->stray_key = value->key;
        return warn_of_unknown_key(p, block, value->key, key_offset);
    }
    struct tsdl_value *kept = &block->values[index];
    if (kept->kind != VALUE_ABSENT)
        return parser_fail(p, key_offset, "%s has \"%s\" twice", block->owner, value->key);
    *kept = *value;
    return true;
}

bool attribute_require(struct parser *p, const struct attributes *block, size_t index)
{
    if (block->values[index].kind != VALUE_ABSENT)
        return true;
    struct suggestion suggestion = { .typed = block->stray_key };
    if (block->stray_key)
        suggest(&suggestion, block->keys[index]);
    if (suggestion.best)
        return parser_fail(p, block->offset, "%s has \"%s\" but no \"%s\"%s", block->owner, block->stray_key,
                           block->keys[index], suggestion_hint(&suggestion));
    return parser_fail(p, block->offset, "%s has no \"%s\"", block->owner, block->keys[index]);
}
