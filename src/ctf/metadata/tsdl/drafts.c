#include "ctf/metadata/tsdl/drafts.h"

#include "base/bits.h"
#include "base/text.h"

enum { MOST_MEMBERS = 4 };

void draft_init(struct parser *p, struct model *model, const struct framing *framing, runnel_error *err)
{
    parser_init(p, model, err);
    p->may_relax = true;
    p->big_endian = framing->big_endian;
    memcpy(model->packet_identity, framing->identity, UUID_BYTES);
    model->major_version = 1;
    model->sizes_in_bytes = true;
    model->discarded_before = true;
    lexer_advance(p);
}

uint32_t draft_predefined_bits(const char *name)
{
    if (!starts_with(name, "uint"))
        return 0;
    const char *at = name + strlen("uint");
    if (!*at)
        return 32;
    uint32_t bits = 0;
    for (; digit_value(*at) < 10 && bits <= LIMIT_FIELD_BITS; at++)
        bits = bits * 10 + digit_value(*at);
    return strcmp(at, "_t") == 0 && bits <= LIMIT_FIELD_BITS ? bits : 0;
}

bool draft_is_header_name(const char *name)
{
    return strcmp(name, "packet_header") == 0 || starts_with(name, "event_header_");
}

const char *draft_word_name(int word)
{
    static const char *const names[WORD_COUNT] = { "uint16_t", "uint32_t", "uint64_t" };
    return names[word];
}

/* The builders below give NULL on failure, and take a NULL as a failure that is already reported. */

static struct field_class *compound(struct parser *p, enum field_kind kind, const struct member *members,
                                    size_t count, uint32_t offset)
{
    struct type *type = failed(p->err) ? NULL : type_new(p, kind, offset);
    if (!type)
        return NULL;
    type->cls.members = arena_copy(p->arena, members, count * sizeof *members, p->err);
    type->cls.member_count = count;
    return type->cls.members ? &type->cls : NULL;
}

static struct member number(struct parser *p, const char *name, uint32_t bits, uint32_t alignment,
                            uint32_t offset)
{
    struct type *type = type_plain_integer(p, bits, false, offset);
    if (type)
        type->cls.alignment = alignment;
    return (struct member){ .name = name, .cls = type ? &type->cls : NULL, .source_offset = offset };
}

struct field_class *draft_fixed_structure(struct parser *p, const struct fixed_member *members, size_t count)
{
    struct member *built = ARENA_NEW(&p->scratch, struct member, count, p->err);
    for (size_t i = 0; built && i < count; i++) {
        built[i] = number(p, members[i].name, members[i].bits, 8, 0);
        if (built[i].cls && strcmp(members[i].name, "identity") == 0)
            *built[i].cls = (struct field_class){ .kind = FIELD_BLOB,
                                                  .length = members[i].bits / 8,
                                                  .roles = ROLE_IDENTITY };
    }
    return built ? compound(p, FIELD_STRUCT, built, count, 0) : NULL;
}

/* The compact id, whose highest value says that an extended header follows. */
static struct member compact_id(struct parser *p, uint32_t bits, uint32_t alignment, uint32_t offset)
{
    struct tsdl_value zero = { .kind = VALUE_NUMBER };
    struct tsdl_value last = { .kind = VALUE_NUMBER, .number = integer_from_u64(low_mask(bits) - 1) };
    struct tsdl_value escape = { .kind = VALUE_NUMBER, .number = integer_from_u64(low_mask(bits)) };
    struct type *container = type_plain_integer(p, bits, false, offset);
    struct enumeration id;
    if (!container || !enumeration_start(p, &id, container, offset) ||
        !enumeration_add(p, &id, "compact", &zero, &last) ||
        !enumeration_add(p, &id, "extended", &escape, &escape))
        return (struct member){ 0 };
    id.type->cls.alignment = alignment;
    return (struct member){ .name = "id", .cls = &id.type->cls, .source_offset = offset };
}

/* A variant on the compact id. With no `compact`, it has only the other option. */
static struct member by_id(struct parser *p, struct field_class *compact, struct field_class *extended,
                           uint32_t offset)
{
    static const char *const path[] = { "id" };
    const struct location id = { .start = START_SCOPE,
                                 .scope = SCOPE_EVENT_HEADER,
                                 .path = (const char **)path,
                                 .path_size = 1,
                                 .select_by_label = true,
                                 .source_offset = offset };
    const struct member options[] = { { .name = "compact", .cls = compact },
                                      { .name = "extended", .cls = extended } };
    struct field_class *variant = compound(p, FIELD_VARIANT, options + !compact, compact ? 2 : 1, offset);
    if (variant)
        variant->location = arena_copy(p->arena, &id, sizeof id, p->err);
    return (struct member){ .name = "v", .cls = variant, .source_offset = offset };
}

/* Makes members that each align themselves, while the whole is aligned only like the first. A structure would
 * take the largest of their alignments. So from the first stricter member on, they are put in a variant,
 * whose alignment is always 1. */
static struct field_class *in_a_row(struct parser *p, const struct member *members, size_t count,
                                    uint32_t offset)
{
    if (failed(p->err))
        return NULL;
    struct member row[MOST_MEMBERS];
    size_t used = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a NULL class comes with an error */
    for (; used < count && members[used].cls->alignment <= members[0].cls->alignment; used++)
        row[used] = members[used];
    if (used < count) {
        row[used] = by_id(p, NULL, in_a_row(p, members + used, count - used, offset), offset);
        used++;
    }
    return compound(p, FIELD_STRUCT, row, used, offset);
}

static struct member missing_fields(struct parser *p, uint32_t offset)
{
    struct member flag = number(p, NULL, 1, 1, offset);
    struct field_class *array = compound(p, FIELD_ARRAY, &flag, 1, offset);
    if (array)
        array->length_kind = LENGTH_PAYLOAD;
    return (struct member){ .name = "missing_fields", .cls = array, .source_offset = offset };
}

static struct field_class *extended_header(struct parser *p, const struct header_choice *choice)
{
    uint32_t offset = choice->offset;
    struct member members[MOST_MEMBERS];
    size_t count = 0;
    if (choice->compact == 1)
        members[count++] = number(p, "unused", 27, 1, offset);
    members[count + (choice->extended == 2)] = number(p, "id", 32, choice->alignments[WORD_32], offset);
    members[count + (choice->extended == 1)] =
        number(p, "timestamp", 64, choice->alignments[WORD_64], offset);
    count += 2;
    if (choice->has_missing_fields)
        members[count++] = missing_fields(p, offset);
    return in_a_row(p, members, count, offset);
}

struct field_class *draft_event_header(struct parser *p, const struct header_choice *choice)
{
    uint32_t offset = choice->offset;
    struct field_class *extended = extended_header(p, choice);
    if (choice->compact == 1) {
        struct member timestamp = number(p, "timestamp", 27, 1, offset);
        struct member members[2];
        members[0] = compact_id(p, 5, choice->alignments[WORD_32], offset);
        members[1] = by_id(p, compound(p, FIELD_STRUCT, &timestamp, 1, offset), extended, offset);
        return compound(p, FIELD_STRUCT, members, COUNT_OF(members), offset);
    }
    /* The extended timestamp has all 64 bits, so it undoes whatever the compact one did to the clock. */
    struct member members[3];
    members[0] = number(p, "timestamp", 32, choice->alignments[WORD_32], offset);
    members[1] = compact_id(p, 16, choice->alignments[WORD_16], offset);
    members[2] = by_id(p, compound(p, FIELD_STRUCT, members, 0, offset), extended, offset);
    return compound(p, FIELD_STRUCT, members, COUNT_OF(members), offset);
}
