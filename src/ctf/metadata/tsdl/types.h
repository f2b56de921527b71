/* Building declarations, for TSDL and its drafts. Each call that returns a type returns NULL on failure. */
#ifndef CTF_METADATA_TSDL_TYPES_H
#define CTF_METADATA_TSDL_TYPES_H

#include "ctf/metadata/tsdl/value.h"

/* types.c */

struct type *type_new(struct parser *p, enum field_kind kind, uint32_t offset);

/* A copy that shares its members and mappings. */
struct type *type_derive(struct parser *p, const struct type *base, uint32_t offset);

/* Leaves a type to be completed by types_settle(). */
void type_defer(struct parser *p, struct type *type);

/* Fills in byte orders, clocks and lengths from the environment, once those are all known. */
bool types_settle(struct parser *p);

/* With a static length of 0 and no element yet. */
struct type *type_array(struct parser *p, uint32_t offset);

/* An array of characters becomes a string here, so its length must be set first. */
void array_set_element(struct type *array, struct type *element);
bool array_set_inline_length(struct parser *p, struct type *array, struct type *length, uint32_t offset);

/* `length` is a number, or the type of a length that is stored just before the elements. */
struct type *type_array_of(struct parser *p, struct type *element, const struct tsdl_value *length,
                           uint32_t offset);

/* A GNU/C bitfield of `width` bits. Only a nameless one may have none. */
struct type *type_bitfield(struct parser *p, const struct type *unit, const struct tsdl_value *width,
                           bool is_named);

/* The same, from the width that follows a colon. */
struct type *type_parse_bitfield(struct parser *p, const struct type *unit, bool is_named);

/* Adds a member to the body that is open. With no name it is padding. */
bool compound_add(struct parser *p, struct declared_name *name, struct type *type, uint32_t offset);

/* Parses a body from after its opening brace. Each call of `parse_members` reads one item of it. */
typedef bool member_parser(struct parser *p);
struct type *compound_parse(struct parser *p, enum field_kind kind, uint32_t offset,
                            member_parser *parse_members);

/* scalar.c */

/* Each kind of scalar uses some of these keys, at the same indexes. */
enum {
    SCALAR_SIZE,
    SCALAR_ALIGN,
    SCALAR_SIGNED,
    SCALAR_ENCODING,
    SCALAR_BASE,
    SCALAR_BYTE_ORDER,
    SCALAR_MAP,
    SCALAR_EXP_DIG,
    SCALAR_MANT_DIG,
    SCALAR_KEYS,
};

/* An empty block for FIELD_INTEGER, FIELD_FLOAT or FIELD_STRING. */
struct attributes scalar_attributes(enum field_kind kind, struct tsdl_value values[SCALAR_KEYS],
                                    uint32_t offset);
struct type *type_scalar(struct parser *p, enum field_kind kind, const struct attributes *block);

/* These have the trace's byte order and the default alignment. */
struct type *type_plain_integer(struct parser *p, uint32_t bits, bool is_signed, uint32_t offset);
struct type *type_plain_float(struct parser *p, uint32_t exponent_bits, uint32_t bits, uint32_t offset);
struct type *type_plain_string(struct parser *p, uint32_t offset);

/* Sets the trace's own byte order. */
bool scalar_set_native_order(struct parser *p, const struct tsdl_value *value);

/* enumeration.c */

struct enumeration {
    struct type *type;
    struct map labels; /* To the index of each one's mapping. */
};

bool enumeration_start(struct parser *p, struct enumeration *enumeration, const struct type *container,
                       uint32_t offset);
bool enumeration_add(struct parser *p, struct enumeration *enumeration, const char *label,
                     const struct tsdl_value *low, const struct tsdl_value *high);

/* Parses `{ A, B = 1, "c" = 2 ... 3 }`. */
struct type *enumeration_parse(struct parser *p, const struct type *container, uint32_t offset);

#endif
