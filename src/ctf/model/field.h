/* Field classes: those of CTF 2, and the few extras that older drafts need.
 *
 * A front end builds *declarations*, which may be shared (an alias is one node used many times). Adding a
 * scope to a model makes an *instance*: a private tree with its locations resolved and the members marked
 * "instance" filled in. Everything past the model sees only instances. */
#ifndef CTF_MODEL_FIELD_H
#define CTF_MODEL_FIELD_H

#include "base/bits.h"
#include "base/integer.h"

/* Only the predicates in this file may rely on the order of the kinds. */
enum field_kind {
    /* Fixed length: `bits`, `big_endian`, `reverse_bits`. */
    FIELD_BIT_ARRAY, /* A bit map if it has mappings, whose ranges are then bit indexes. */
    FIELD_BOOLEAN,
    FIELD_INTEGER, /* An enumeration if it has mappings. */
    FIELD_FLOAT,   /* A sign, `exponent_bits`, and a fraction in the remaining bits. */
    /* LEB128. */
    FIELD_VAR_INTEGER,
    FIELD_VAR_BOOLEAN,
    FIELD_VAR_BIT_ARRAY,
    /* Bytes, counted by `length_kind`. */
    FIELD_STRING,
    FIELD_BLOB,
    /* `members`. An array and an optional have exactly one, with no name. */
    FIELD_STRUCT,
    FIELD_UNION, /* Views of the same bits. */
    FIELD_ARRAY,
    FIELD_VARIANT,
    FIELD_OPTIONAL,
    FIELD_NULL, /* No bits, only an alignment. */
};

enum length_kind {
    LENGTH_STATIC,     /* `length`. */
    LENGTH_DYNAMIC,    /* `location`. */
    LENGTH_TERMINATED, /* A string that ends at a zero code unit. */
    LENGTH_INLINE,     /* An array laid out like struct { inline_length; element[]; }. */
    /* An array in an event header that has one element for each named member of the payload. */
    LENGTH_PAYLOAD,
};

enum encoding {
    ENCODING_NONE,
    ENCODING_UTF8,
    ENCODING_UTF16BE,
    ENCODING_UTF16LE,
    ENCODING_UTF32BE,
    ENCODING_UTF32LE
};

/* In decoding order. */
enum scope {
    SCOPE_PACKET_HEADER,
    SCOPE_PACKET_CONTEXT,
    SCOPE_EVENT_HEADER,
    SCOPE_COMMON_CONTEXT,
    SCOPE_SPECIFIC_CONTEXT,
    SCOPE_PAYLOAD,
    SCOPE_COUNT,
};

/* What a field means to a decoder. Packet roles work in either packet scope; the last field decoded wins. */
enum role {
    ROLE_MAGIC = 1 << 0,
    ROLE_UUID = 1 << 1,     /* A BLOB, or an array of 8-bit integers, of 16 bytes. A mismatch is a warning. */
    ROLE_IDENTITY = 1 << 2, /* A BLOB that must equal the model's `identity`, or the packet is foreign. */
    ROLE_STREAM_CLASS_ID = 1 << 3,
    ROLE_STREAM_ID = 1 << 4,
    ROLE_TOTAL_LENGTH = 1 << 5,
    ROLE_CONTENT_LENGTH = 1 << 6,
    ROLE_TIMESTAMP = 1 << 7, /* Updates `clock`; past the event header, for later events only. */
    ROLE_END_TIMESTAMP = 1 << 8,
    ROLE_LATE_TIMESTAMP = 1 << 9, /* The end time, which also updates `clock` after the last event. */
    ROLE_DISCARDED = 1 << 10,
    ROLE_SEQUENCE = 1 << 11,
    ROLE_SEQUENCE_BITS = 1 << 12, /* How many bits of the sequence number count. */
    ROLE_EVENT_CLASS_ID = 1 << 13,
    ROLE_MISSING_FIELDS = 1 << 14, /* An array of 1-bit integers, one for each named payload member. */
    ROLE_COMPRESSION_SCHEME = 1 << 15,
    ROLE_ENCRYPTION_SCHEME = 1 << 16,
    ROLE_CHECKSUM_SCHEME = 1 << 17,
    ROLE_CHECKSUM = 1 << 18, /* An integer, a BLOB or an array of bytes. */
    ROLE_RESERVED = 1 << 19, /* Belongs to the format, and means nothing to a decoder or a user. */

    ROLES_CLOCK = ROLE_TIMESTAMP | ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP,
};

/* Inclusive. */
struct range {
    struct integer low, high;
};

struct range_set {
    struct range *ranges;
    size_t count;
};

struct mapping {
    const char *label;
    struct range_set set;
};

/* A member of a structure, a view of a union, an option of a variant, or what an array or optional holds. */
struct member {
    const char *name;      /* As shown. NULL in a structure: padding, which is never shown. */
    const char *path_name; /* As locations and labels spell it, if that differs from `name`. */
    struct field_class *cls;
    struct range_set selector; /* The values that choose this option; none for a boolean selector. */
    const char *attributes;    /* A JSON object as text, or NULL. So is every `attributes`. */
    uint32_t source_offset;
};

enum location_start {
    START_SCOPE,    /* At the root of `scope`. */
    START_RELATIVE, /* At the nearest structure around the field; a NULL in `path` steps outward. */
    START_OUTWARD,  /* At the nearest structure, going outward, that has an earlier member path[0]. */
    START_ANYWHERE, /* As START_OUTWARD; failing that, at each earlier scope's root, latest first. */
};

/* Where a length or a selector is. */
struct location {
    enum location_start start;
    enum scope scope;
    const char **path;
    size_t path_size;
    /* For an outward search from inside a type alias: the declared structure in which path[0] was seen
     * where the alias was written. If an instance of it encloses the use, the search starts there. */
    const struct field_class *declared_in;
    bool names_options;   /* The path may name a variant's option, and then means only that option. */
    bool may_fail;        /* A target that is signed, or absent from some option, fails when decoding. */
    bool select_by_label; /* An option's `selector` is the target's mapping of the same name. */
    uint32_t source_offset;

    /* Instance: the fields it may mean, one for each option that it crosses. */
    const struct field_class **targets;
    size_t target_count;
};

struct field_class {
    enum field_kind kind;
    enum length_kind length_kind;
    enum encoding encoding; /* Of a string; also of an 8-bit integer that is a character. */
    uint32_t roles;
    uint32_t alignment; /* Bits. Declared: the least wanted, or 0. Instance: the whole requirement. */

    uint32_t bits;
    uint32_t exponent_bits;
    /* Not 0: a GNU/C bitfield, which never crosses a multiple of `unit_bits` counted from the start of
     * its structure. With `bits` 0 it only closes the unit. A named one aligns that structure. */
    uint32_t unit_bits, unit_alignment;
    uint8_t base; /* 2, 8, 10 or 16; 0 declares 10. */
    bool is_signed;
    bool big_endian;
    bool reverse_bits; /* The bit order is not the one usual for the byte order. */
    struct mapping *mappings;
    size_t mapping_count;
    /* The clock that a clock role acts on; NULL for the stream's. With no role: the clock it counts in. */
    const struct clock_class *clock;

    uint64_t length;           /* Bytes of a string or a BLOB; elements of an array. */
    struct location *location; /* Of the length, or of a variant's or an optional's selector. */
    struct field_class *inline_length;
    struct member *members;
    size_t member_count;

    const char *media_type;
    const char *attributes;
    uint32_t source_offset; /* Where errors about it point, in the metadata text. */
    bool wraps_value;       /* A root made only to hold its one member, at which START_SCOPE then starts. */

    /* Instance. */
    bool is_target; /* It is the length or the selector of some field. */
    /* Not NULL: a string that is stored empty, and shown as this format of printf makes it from the members
     * that follow it. */
    const char *message_format;
    enum scope scope;
    uint32_t index;        /* In preorder, and unique among all six scopes of an event. */
    uint32_t node_count;   /* Itself and all below it, which have the following indexes. */
    uint32_t roles_within; /* Its own and those below it. */
    const struct field_class *parent;
    const struct field_class *declaration;
    uint64_t fixed_bits;     /* Its size once aligned, at most FIELD_SIZE_HUGE; or FIELD_SIZE_VARIES. */
    uint64_t offset;         /* From its parent's start, if that is of a fixed size. */
    uint64_t empty_elements; /* If of a fixed size: how many array elements in it take no bits. */
};

#define FIELD_SIZE_VARIES UINT64_MAX
#define FIELD_SIZE_HUGE (UINT64_C(1) << 60) /* More than any packet holds. */

static inline bool field_has_fixed_bits(const struct field_class *cls)
{
    return cls->kind <= FIELD_FLOAT;
}

/* An integer, a boolean or a bit array of a fixed length. */
static inline bool field_is_fixed_integral(const struct field_class *cls)
{
    return cls->kind < FIELD_FLOAT;
}

/* An integer, a boolean, a bit array or a floating point number, of a fixed or a variable length. */
static inline bool field_is_number(const struct field_class *cls)
{
    return cls->kind <= FIELD_VAR_BIT_ARRAY;
}

/* A number, a string or a BLOB: a value that holds no other fields. A null field has no value, and is none.
 */
static inline bool field_is_scalar(const struct field_class *cls)
{
    return cls->kind <= FIELD_BLOB;
}

/* A string whose code units are single bytes, so that it needs no conversion to UTF-8. */
static inline bool field_is_byte_string(const struct field_class *cls)
{
    return cls->kind == FIELD_STRING && cls->encoding <= ENCODING_UTF8;
}

static inline bool field_is_leb128(const struct field_class *cls)
{
    return cls->kind >= FIELD_VAR_INTEGER && cls->kind <= FIELD_VAR_BIT_ARRAY;
}

static inline bool field_is_integer(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER || cls->kind == FIELD_VAR_INTEGER;
}

static inline bool field_is_boolean(const struct field_class *cls)
{
    return cls->kind == FIELD_BOOLEAN || cls->kind == FIELD_VAR_BOOLEAN;
}

/* Whether it takes whole bytes, and so is aligned on at least one. */
static inline bool field_is_bytes(const struct field_class *cls)
{
    return field_is_leb128(cls) || cls->kind == FIELD_STRING || cls->kind == FIELD_BLOB;
}

/* Whether a path names its members. */
static inline bool field_has_named_members(const struct field_class *cls)
{
    return cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION;
}

/* Whether a selector decides what it holds. */
static inline bool field_is_choice(const struct field_class *cls)
{
    return cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL;
}

/* What an array or an optional holds. */
static inline const struct field_class *field_element(const struct field_class *cls)
{
    return cls->members[0].cls;
}

/* An array of characters that is not laid out like a string, because they are not simply byte-aligned. */
static inline bool field_is_character_array(const struct field_class *cls)
{
    if (cls->kind != FIELD_ARRAY)
        return false;
    const struct field_class *element = field_element(cls);
    return element->kind == FIELD_INTEGER && element->bits == 8 && element->encoding != ENCODING_NONE;
}

/* Whether `inner` is the instance `outer` or lies below it. */
static inline bool field_encloses(const struct field_class *outer, const struct field_class *inner)
{
    return inner->index - outer->index < outer->node_count;
}

/* The distance between elements of a fixed size. */
static inline uint64_t field_stride(const struct field_class *element)
{
    return align_up(element->fixed_bits, element->alignment);
}

/* How many array elements take no bits among `count` elements of a fixed size, and within them. */
static inline uint64_t field_empty_elements(const struct field_class *element, uint64_t count)
{
    return multiply_saturating(count, add_saturating(element->empty_elements, !element->fixed_bits));
}

static inline const char *member_path_name(const struct member *member)
{
    return member->path_name ? member->path_name : member->name;
}

static inline unsigned encoding_unit_bytes(enum encoding encoding)
{
    return encoding >= ENCODING_UTF32BE ? 4 : encoding >= ENCODING_UTF16BE ? 2 : 1;
}

/* A zeroed declaration. An array or an optional gets its one member, whose `cls` is still to be set. */
struct field_class *field_new(struct arena *arena, enum field_kind kind, runnel_error *err);

/* A copy with its own `members` array, for giving a shared declaration a role or another change. */
struct field_class *field_copy(struct arena *arena, const struct field_class *cls, runnel_error *err);

/* The member shown under this name, or NULL. */
const struct member *field_member(const struct field_class *cls, const char *name);

/* The member of its parent that an instance is; NULL for a root or an inline length. */
const struct member *field_own_member(const struct field_class *cls);

/* The member of the instance `cls` that encloses `inner`, or NULL. */
const struct member *field_member_around(const struct field_class *cls, const struct field_class *inner);

/* Where an instance starts, if the field before it ends at `position`. */
uint64_t field_place(const struct field_class *cls, uint64_t position, uint64_t structure_start);

/* The size of `count` elements of a fixed size; at most FIELD_SIZE_HUGE. */
uint64_t field_array_bits(const struct field_class *element, uint64_t count);

/* The first field with one of `roles` in an instance, or NULL. `cls` may be NULL. */
const struct field_class *field_with_role(const struct field_class *cls, uint32_t roles);

/* Whether an instance in a packet's scopes has a role, or holds nothing but fields that have one. */
bool field_is_bookkeeping(const struct field_class *cls);

size_t field_named_member_count(const struct field_class *cls);

/* Appends an instance's dotted path below its root, for messages. */
void field_print_path(struct buffer *out, const struct field_class *cls);

/* The bits of exponent in IEEE 754's format of this width; 0 if there is no such format. */
uint32_t ieee_exponent_bits(uint32_t bits);

bool range_set_holds(const struct range_set *set, const struct integer *value);

/* Whether they have the same ranges in the same order. */
bool range_sets_equal(const struct range_set *a, const struct range_set *b);

/* In words: "packet header", "payload"; "structure", "integer"; "packet size", for the first of `roles`. */
const char *scope_name(enum scope scope);
const char *field_kind_name(enum field_kind kind);
const char *role_name(uint32_t roles);

#endif
