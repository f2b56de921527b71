#include "ctf/encode/encoder.h"

#include "base/suggest.h"
#include "ctf/decode/value.h"

#include <inttypes.h>

static const runnel_datum nothing = { .kind = RUNNEL_DATUM_NULL };

static bool encode(struct encoder *encoder, const struct field_class *cls, const runnel_datum *datum,
                   runnel_error *err);

static bool encode_integer(struct encoder *encoder, const struct field_class *cls,
                           const struct field_class *to, const runnel_datum *datum, runnel_error *err)
{
    struct key *key = keys_at(&encoder->keys, cls);
    struct integer value = { 0 };
    key->is_blank = cls->is_target && datum->kind == RUNNEL_DATUM_NULL;
    if (key->is_blank) {
        key->value = value;
        key->to = to;
        return put_blank(encoder->out, to, &key->position, err);
    }
    if (!datum_to_integer(datum, cls, &encoder->arena, &value, err))
        return false;
    if (field_is_boolean(cls) && !integer_fits(&value, 1, false))
        return fail_field(err, RUNNEL_INVALID, cls, "is a boolean, and takes only 0 or 1");
    if (cls->is_target && value.high_count)
        return fail_field(err, RUNNEL_LIMIT, cls, "is a length or a selector, and must fit 64 bits");
    key->value = value;
    return put_integer(encoder->out, to, &value, err);
}

static bool find_key(struct encoder *encoder, const struct field_class *cls, struct key **key,
                     runnel_error *err)
{
    *key = keys_find(&encoder->keys, cls);
    /* The packet's header and context have been written by now, so a key that was left blank in them stays
     * zero. */
    if (*key && cls->scope != SCOPE_PACKET_CONTEXT &&
        cls->location->targets[0]->scope == SCOPE_PACKET_CONTEXT)
        (*key)->is_blank = false;
    return *key || placement_of(encoder->scope, cls)->key ||
           fail_field(err, RUNNEL_INVALID, cls, "depends on a field that is absent");
}

/* Sets `*length` to the length that the field must have. Only text may be given shorter. */
static bool settle_length(struct encoder *encoder, const struct field_class *cls, size_t given,
                          uint64_t *length, runnel_error *err)
{
    struct key *key = NULL;
    *length = cls->length_kind == LENGTH_STATIC ? cls->length : given;
    if (cls->length_kind == LENGTH_DYNAMIC && !find_key(encoder, cls, &key, err))
        return false;
    if (key && key->is_blank)
        return keys_fill(&encoder->keys, key, &(struct integer){ .low = given }, encoder->out, err);
    if (key && !integer_to_u64(&key->value, length))
        return fail_field(err, RUNNEL_INVALID, cls, "cannot have a negative length");
    bool is_text = field_is_text(cls);
    return given == *length || (is_text && given < *length) ||
           fail_field(err, RUNNEL_INVALID, cls, "has %s%" PRIu64 " %s%s, but was given %zu",
                      is_text ? "room for " : "", *length,
                      is_text || cls->kind == FIELD_BLOB ? "byte" : "element", *length == 1 ? "" : "s",
                      given);
}

static bool encode_bytes(struct encoder *encoder, const struct field_class *cls,
                         const struct placement *placement, const runnel_datum *datum, runnel_error *err)
{
    const struct field_class *to = placement->to;
    bool is_text = cls->kind != FIELD_BLOB;
    runnel_datum bytes;
    uint64_t length;
    /* The length is checked in the source's encoding, though the written one may differ. */
    if (!datum_to_bytes(datum, cls, &encoder->scratch, &bytes, err) ||
        !settle_length(encoder, cls, bytes.size, &length, err))
        return false;
    if (is_text && is_recoded(cls, to))
        bytes = *datum;
    if (to->length_kind == LENGTH_TERMINATED)
        length = (uint64_t)bytes.size + encoding_unit_bytes(to->encoding);
    else if (is_text && bytes.size + length % encoding_unit_bytes(to->encoding) == length &&
             bytes.size < length)
        return fail_field(err, RUNNEL_INVALID, cls, "would end inside a code unit");
    return put_lead(encoder->out, placement, length, err) &&
           put_bytes(encoder->out, bytes.as.bytes, bytes.size, length, err);
}

static bool count_values(struct encoder *encoder, const struct field_class *cls, size_t count,
                         runnel_error *err)
{
    encoder->value_count += count;
    return encoder->value_count <= LIMIT_EVENT_VALUES ||
           fail_field(err, RUNNEL_LIMIT, cls, "takes the event past the limit of %d values",
                      LIMIT_EVENT_VALUES);
}

static bool encode_array(struct encoder *encoder, const struct field_class *cls,
                         const struct placement *placement, const runnel_datum *datum, runnel_error *err)
{
    const struct field_class *element = field_element(cls);
    bool takes_bytes =
        datum->kind == RUNNEL_DATUM_BYTES && element->kind == FIELD_INTEGER && element->bits == 8;
    if (datum->kind != RUNNEL_DATUM_LIST && !takes_bytes)
        return fail_mismatch(err, cls, "a list", datum);
    uint64_t length;
    if (!settle_length(encoder, cls, datum->size, &length, err) ||
        !put_lead(encoder->out, placement, length, err) ||
        !count_values(encoder, cls, element->fixed_bits == FIELD_SIZE_VARIES ? datum->size : 0, err))
        return false;
    for (size_t i = 0; i < datum->size; i++) {
        uint64_t before = encoder->out->position;
        if (takes_bytes ? !put_low_bits(encoder->out, field_element(placement->to),
                                        ((const uint8_t *)datum->as.bytes)[i], err)
                        : !encode(encoder, element, &datum->as.items[i], err))
            return false;
        if (encoder->out->position == before && ++encoder->empty_elements > LIMIT_EMPTY_ELEMENTS)
            return fail_field(err, RUNNEL_LIMIT, cls,
                              "takes the event past the limit of %d elements of no bits",
                              LIMIT_EMPTY_ELEMENTS);
    }
    return true;
}

static bool is_named(const runnel_datum *list)
{
    return list->size && list->as.items[0].name;
}

bool pairing_begin(struct encoder *encoder, struct member_pairing *pairing, const struct field_class *cls,
                   const runnel_datum *list, runnel_error *err)
{
    *pairing = (struct member_pairing){ .cls = cls, .list = list };
    if (!cls->parent)
        keys_enter(&encoder->keys, cls);
    return (list->kind == RUNNEL_DATUM_LIST || fail_mismatch(err, cls, "a list of its members", list)) &&
           count_values(encoder, cls, cls->fixed_bits == FIELD_SIZE_VARIES ? cls->member_count : 0, err);
}

/* Named items nearly always come in order too, so the search starts where the last one ended. */
static const runnel_datum *take_item(struct member_pairing *pairing, const char *name)
{
    const runnel_datum *list = pairing->list;
    if (!is_named(list))
        return pairing->used < list->size ? &list->as.items[pairing->used++] : &nothing;
    for (size_t i = 0; i < list->size; i++) {
        const runnel_datum *item = &list->as.items[pairing->next];
        pairing->next = pairing->next + 1 < list->size ? pairing->next + 1 : 0;
        if (item->name && strcmp(item->name, name) == 0) {
            pairing->used++;
            return item;
        }
    }
    return &nothing;
}

static void report_stray_item(const struct member_pairing *pairing, runnel_error *err)
{
    const struct field_class *cls = pairing->cls;
    const runnel_datum *list = pairing->list;
    for (size_t i = 0; is_named(list) && i < list->size; i++) {
        struct suggestion suggestion = { .typed = list->as.items[i].name };
        if (!suggestion.typed || field_member(cls, suggestion.typed))
            continue;
        for (size_t j = 0; j < cls->member_count; j++)
            suggest(&suggestion, cls->members[j].name);
        report_field(err, RUNNEL_INVALID, cls, "has no member \"%.60s\"%s", suggestion.typed,
                     suggestion_hint(&suggestion));
        return;
    }
}

bool encode_member(struct encoder *encoder, struct member_pairing *pairing, size_t index, runnel_error *err)
{
    const struct member *member = &pairing->cls->members[index];
    const struct placement *placement = placement_of(encoder->scope, member->cls);
    if (!placement->to)
        return true;
    const runnel_datum *datum = member->name ? take_item(pairing, member->name) : &nothing;
    if (placement->presence && datum->kind == RUNNEL_DATUM_NULL)
        return put_absence(encoder->out, placement, err);
    if (encode(encoder, member->cls, datum, err))
        return true;
    /* If an item's name is misspelt, reporting that helps more than reporting the member that has no
     * value. */
    runnel_error stray = { 0 };
    if (datum == &nothing && err->code == RUNNEL_INVALID)
        report_stray_item(pairing, &stray);
    if (failed(&stray))
        *err = stray;
    return false;
}

bool pairing_end(const struct member_pairing *pairing, runnel_error *err)
{
    if (pairing->used == pairing->list->size)
        return true;
    report_stray_item(pairing, err);
    return fail_field(err, RUNNEL_INVALID, pairing->cls, "takes %zu of the %zu values that it was given",
                      pairing->used, pairing->list->size);
}

static bool encode_members(struct encoder *encoder, const struct field_class *cls, const runnel_datum *datum,
                           runnel_error *err)
{
    struct member_pairing pairing;
    if (!pairing_begin(encoder, &pairing, cls, datum, err))
        return false;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!encode_member(encoder, &pairing, i, err))
            return false;
    return pairing_end(&pairing, err);
}

/* `option` is NULL for an optional that is absent. */
static bool encode_option(struct encoder *encoder, const struct field_class *cls, struct key *key,
                          const struct member *option, const runnel_datum *datum, runnel_error *err)
{
    struct integer value;
    if (key && key->is_blank) {
        if (!value_for_choice(cls, option, key->to, &value))
            return fail_field(err, RUNNEL_INVALID, cls, "has no selector value that chooses this");
        if (!keys_fill(&encoder->keys, key, &value, encoder->out, err))
            return false;
    }
    uint64_t added_key = cls->kind == FIELD_VARIANT ? (uint64_t)(option - cls->members) : option != NULL;
    if (!put_lead(encoder->out, placement_of(encoder->scope, cls), added_key, err))
        return false;
    if (!option)
        return datum->kind == RUNNEL_DATUM_NULL ||
               fail_mismatch(err, cls, "no value, as its selector says", datum);
    return count_values(encoder, cls, 1, err) && encode(encoder, option->cls, datum, err);
}

/* The option that a list's only item is named after, or NULL. */
static const struct member *named_option(const struct field_class *cls, const runnel_datum *datum)
{
    bool has_one_name = datum->kind == RUNNEL_DATUM_LIST && datum->size == 1 && is_named(datum);
    return has_one_name ? field_member(cls, datum->as.items[0].name) : NULL;
}

static NEVER_INLINE bool encode_first_fit(struct encoder *encoder, const struct field_class *cls,
                                          struct key *key, const runnel_datum *datum, runnel_error *err)
{
    const struct bit_mark mark = bits_mark(encoder->out);
    const size_t filled = encoder->keys.filled.size;
    for (size_t i = 0; i < cls->member_count; i++) {
        if (encode_option(encoder, cls, key, &cls->members[i], datum, err))
            return true;
        if (err->code != RUNNEL_INVALID)
            return false;
        *err = (runnel_error){ 0 };
        bits_rewind(encoder->out, mark);
        keys_undo(&encoder->keys, filled, encoder->out);
    }
    const struct member *option = named_option(cls, datum);
    return option ? encode_option(encoder, cls, key, option, datum->as.items, err)
                  : fail_mismatch(err, cls, "what suits one of its options", datum);
}

static bool encode_choice(struct encoder *encoder, const struct field_class *cls, const runnel_datum *datum,
                          runnel_error *err)
{
    struct key *key;
    if (!find_key(encoder, cls, &key, err))
        return false;
    bool is_free = !key || key->is_blank;
    if (is_free && cls->kind == FIELD_VARIANT)
        return encode_first_fit(encoder, cls, key, datum, err);
    const struct member *option = datum->kind == RUNNEL_DATUM_NULL ? NULL : cls->members;
    if (!is_free)
        option = choice_by_value(cls, &key->value);
    if (!option && cls->kind == FIELD_VARIANT)
        return fail_field(err, RUNNEL_INVALID, cls, "has no option for the selector %s%" PRIu64,
                          key->value.negative ? "-" : "", key->value.low);
    return encode_option(encoder, cls, key, option, datum, err);
}

static bool encode(struct encoder *encoder, const struct field_class *cls, const runnel_datum *datum,
                   runnel_error *err)
{
    const struct placement *placement = placement_of(encoder->scope, cls);
    if (!placement->to)
        return true;
    keys_enter(&encoder->keys, cls);
    if (cls->kind == FIELD_BLOB || field_is_text(cls))
        return encode_bytes(encoder, cls, placement, datum, err);
    if (cls->kind == FIELD_ARRAY)
        return encode_array(encoder, cls, placement, datum, err);
    if (is_choice(cls))
        return encode_choice(encoder, cls, datum, err);
    if (!put_lead(encoder->out, placement, 0, err))
        return false;
    if (cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION)
        return encode_members(encoder, cls, datum, err);
    if (cls->kind == FIELD_NULL)
        return datum->kind == RUNNEL_DATUM_NULL || fail_mismatch(err, cls, "no value", datum);
    if (cls->kind == FIELD_FLOAT)
        return datum_put_float(datum, cls, placement->to, encoder->out, err);
    return encode_integer(encoder, cls, placement->to, datum, err);
}

bool encoder_begin(struct encoder *encoder, size_t field_end, runnel_error *err)
{
    encoder->value_count = encoder->empty_elements = 0;
    arena_reset(&encoder->arena);
    return keys_reserve(&encoder->keys, field_end, err);
}

bool encode_scope(struct encoder *encoder, const struct scope_translation *scope, enum scope which,
                  const runnel_datum *members, runnel_error *err)
{
    static const runnel_datum no_members = { .kind = RUNNEL_DATUM_LIST };
    members = members->kind == RUNNEL_DATUM_NULL ? &no_members : members;
    encoder->scope = scope;
    if (scope->from)
        return encode(encoder, scope->from, members, err);
    return (members->kind == RUNNEL_DATUM_LIST && !members->size) ||
           fail(err, RUNNEL_INVALID, "values were given for a %s, but the class has none", scope_name(which));
}

void encoder_free(struct encoder *encoder)
{
    keys_free(&encoder->keys);
    arena_free(&encoder->arena);
    buffer_free(&encoder->scratch);
    *encoder = (struct encoder){ 0 };
}
