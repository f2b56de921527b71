/* The phrase grammar of TSDL. */
#ifndef CTF_METADATA_TSDL_GRAMMAR_H
#define CTF_METADATA_TSDL_GRAMMAR_H

#include "ctf/metadata/tsdl/types.h"

/* What a declaration says before its declarators. */
struct specifiers {
    struct type *type; /* NULL if there is only a `name`, which declarators may still add stars to. */
    struct declared_name *name; /* Its words, with spaces between. */
    struct declared_name
        *tag; /* The x of `struct x`, `variant x` or `enum x`, which `tag_space` tells apart. */
    enum name_space tag_space;
    uint32_t offset;
    bool is_typedef;
    bool has_several; /* Of types with a body, which is allowed only with no declarator. */
};

/* specifier.c */

/* With `before_name`, the last of several words is left for the declarator. */
bool tsdl_parse_specifiers(struct parser *p, bool before_name, struct specifiers *specifiers);

/* The name that the specifiers and so many stars spell. */
struct declared_name *tsdl_type_name(struct parser *p, const struct specifiers *specifiers, unsigned stars);

/* The type that they mean. */
struct type *tsdl_specified_type(struct parser *p, const struct specifiers *specifiers, unsigned stars);

/* declaration.c */

/* Parses a typedef, a typealias or a named type, or else members if a body is open; and the semicolon. */
bool tsdl_parse_declaration(struct parser *p);

/* Parses `{ key = value; key := type; typedef ...; }`. Each attribute goes to `take`. */
typedef bool attribute_taker(struct parser *p, struct attributes *block, const struct tsdl_value *value,
                             uint32_t key_offset);
bool tsdl_parse_attributes(struct parser *p, struct attributes *block, attribute_taker *take);

/* reference.c */

/* Parse what is between an array's brackets, and between a variant's angle brackets. */
bool tsdl_parse_length(struct parser *p, struct type *array);
struct location *tsdl_parse_tag(struct parser *p);

#endif
