/* What the parts of the parser of RFC 1.1 share. */
#ifndef CTF_METADATA_RFC11_PARSER_H
#define CTF_METADATA_RFC11_PARSER_H

#include "ctf/metadata/tsdl/drafts.h"

/* The attributes of a type, after those of any scalar. */
enum {
    RFC_PARENT = SCALAR_KEYS,
    RFC_UNIT_SIZE,
    RFC_MAP,
    RFC_FIELDS,
    RFC_LENGTH,
    RFC_LENGTH_TYPE,
    RFC_ELEM_TYPE,
    RFC_KEYS,
};

enum rfc_class {
    RFC_NO_CLASS,
    RFC_INTEGER,
    RFC_BITFIELD,
    RFC_ENUM,
    RFC_FLOAT,
    RFC_STRING,
    RFC_STRUCT,
    RFC_ARRAY,
    RFC_SEQUENCE,
};

struct rfc_label {
    const char *text;
    struct tsdl_value value;
};

/* A type's own attributes and those it inherits. They need to be complete only once a field has the type. */
struct type_spec {
    enum rfc_class class;
    struct tsdl_value values[RFC_KEYS];
    struct rfc_label *labels; /* The value of "map". */
    size_t label_count;
    uint32_t offset;
    uint32_t block_offset; /* Just inside the block that declares it; 0 at the top level. */
    struct type *built;
};

struct rfc11 {
    struct parser parser;
    struct map type_specs; /* By name. */
    struct map sections;   /* From a name to the id that it is given. */

    struct type *last_structure; /* Declared in the open section. */
};

static inline struct rfc11 *rfc11_of(struct parser *p)
{
    return (struct rfc11 *)p;
}

/* type_spec.c */

/* Copies the type of that name, be it declared, predefined or a built-in class. False if there is none. */
bool type_spec_find(const struct rfc11 *draft, const char *name, uint32_t offset, struct type_spec *spec);
COLD void type_spec_report_unknown(struct rfc11 *draft, const char *name, uint32_t offset);

/* Fills in what the child does not say itself. */
void type_spec_inherit(struct type_spec *child, const struct type_spec *parent);

struct attributes type_spec_attributes(struct type_spec *spec);
struct type *type_spec_build(struct parser *p, struct type_spec *spec);
struct type *type_spec_build_named(struct rfc11 *draft, const char *name, uint32_t offset);

/* bodies.c */

/* Parses a body. Types declared in it are kept, and the attributes of blocks inside it count as its own. */
bool rfc11_parse_block(struct rfc11 *draft, struct attributes *block);

/* Parses `type NAME { ... }` or the same with `abstract_type`. */
bool rfc11_starts_declaration(struct parser *p);
bool rfc11_parse_declaration(struct rfc11 *draft, uint32_t block_offset);

#endif
