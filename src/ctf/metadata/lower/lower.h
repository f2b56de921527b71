/* Lowering: restating a model's fields with only what one metadata language has, so that they cover the same
 * bits. A writer then only prints the result. */
#ifndef CTF_METADATA_LOWER_LOWER_H
#define CTF_METADATA_LOWER_LOWER_H

#include "ctf/model/model.h"

enum feature {
    HAS_LEB128 = 1 << 0,
    HAS_LEB128_BITS = 1 << 1, /* Variable-length booleans and bit arrays. */
    HAS_BIT_ORDER = 1 << 2,
    HAS_WIDE_TEXT = 1 << 3,
    HAS_ANY_FLOAT = 1 << 4,
    HAS_BOOLEAN = 1 << 5, /* And bit arrays. */
    HAS_BLOB = 1 << 6,
    HAS_OPTIONAL = 1 << 7,
    HAS_UNION = 1 << 8, /* And null fields. */
    HAS_ARRAY_ALIGNMENT = 1 << 9,
    HAS_ANY_ALIGNMENT = 1 << 10,
    HAS_SELECTOR_RANGES = 1 << 11, /* Otherwise an option is chosen by a label of its name. */
    HAS_LOOSE_PATHS = 1 << 12,     /* A length may be signed, or be absent from some options. */
    HAS_OPTION_PATHS = 1 << 13,    /* A path names the options that it crosses. */
    HAS_SEVERAL_CLOCKS = 1 << 14,
    /* Attributes can record how a field is shown, so no rewriting may change that. */
    HAS_ATTRIBUTES = 1 << 15,
    HAS_ANY_RANGE = 1 << 16, /* A label may have values that its field cannot hold. */
};

enum {
    ROLES_PROTECTION =
        ROLE_COMPRESSION_SCHEME | ROLE_ENCRYPTION_SCHEME | ROLE_CHECKSUM_SCHEME | ROLE_CHECKSUM,
};

/* A field as it will be written. */
struct piece {
    struct field_class cls; /* Its members, location and other links are the source's: ignore them. */
    const struct field_class *source; /* NULL if it was added. */
    const char *name;                 /* NULL for an element, and for an option that needs none. */
    const char *attributes;           /* Of the member. */
    bool is_hidden;                   /* Only there for the layout. */
    bool is_named;                    /* For a language that spells names anew: this one is final. */
    struct range_set selector;
    struct piece *parent, *first, *last, *next;
    struct piece **targets; /* Its length or selector; several if that is in the options of a variant. */
    size_t target_count;
    const char *alias;           /* The name that stands for its class, if a writer has given it one. */
    const struct piece *visitor; /* The last field whose path led through it. */
};

#define FOR_EACH_PIECE(child, parent)                                                                        \
    for (struct piece * (child) = (parent)->first; (child); (child) = (child)->next)

struct lowering;
struct json_spelling;

struct language {
    const char *name;
    unsigned features;
    uint32_t roles[SCOPE_COUNT];
    bool (*is_option_name)(const char *label);                    /* NULL if every label is one. */
    bool (*finish_scope)(struct lowering *l, struct piece *root); /* May be NULL. */
    bool (*write_model)(struct lowering *l, struct buffer *out);
    bool (*write_event)(struct lowering *l, const struct event_class *event, struct buffer *out);
    const struct json_spelling *json; /* NULL unless it is JSON. */
};

struct lowering {
    const struct model *model;
    const struct language *language;
    runnel_error *err;
    struct arena arena;
    const struct stream_class *stream; /* The classes being worked on, or NULL. */
    const struct event_class *event;
    bool stream_is_written; /* Its pieces can no longer change. */
    struct map pieces;
    uint64_t steps;
    bool is_terse;      /* The text should be short rather than easy to read. */
    size_t most_output; /* Aliases are expanded, so a writer must stop once its buffer is past this size. */
};

bool lower_model(struct lowering *l);

/* Only what is needed to append one event class to metadata that has its stream class. */
bool lower_one_event(struct lowering *l, const struct event_class *event);

/* What a scope's root, a length or a selector became. NULL for NULL. */
struct piece *piece_of(const struct lowering *l, const struct field_class *cls);

/* Fails with RUNNEL_UNSUPPORTED, naming the field and then giving the reason. */
COLD void report_refusal(struct lowering *l, const struct field_class *cls, const char *format, ...)
    PRINTF_LIKE(3);
#define refuse(l, ...) (report_refusal(l, __VA_ARGS__), false)

/* Counts steps of work whose amount the trace controls, and fails once there are too many. */
bool lowering_spend(struct lowering *l, uint64_t steps);

/* `wanted`, or else that and a number, which is then put in `taken`. NULL on failure. */
const char *claim_name(struct lowering *l, struct map *taken, const char *wanted);

/* Whether a field's length or selector is a member of the nearest structure around it, with no variant
 * between them: a name alone then finds it, in every language. */
bool piece_targets_sibling(const struct piece *piece);

/* The alignment that a piece has without asking for any. */
uint32_t piece_natural_alignment(const struct piece *piece);

/* The id under which a stream class is written. */
uint64_t written_stream_id(const struct stream_class *stream);

static inline bool language_has(const struct lowering *l, enum feature feature)
{
    return l->language->features & feature;
}

#endif
