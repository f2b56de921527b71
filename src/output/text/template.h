/* An event class compiled for one format: literal text, then a field, and so on. */
#ifndef OUTPUT_TEXT_TEMPLATE_H
#define OUTPUT_TEXT_TEMPLATE_H

#include "output/text/text_value.h"
#include "system/symbols.h"

/* Literals are copied this many bytes at a time, and are padded to allow it. */
enum { LITERAL_STEP = 32, MEMO_SLOTS = 64 };

/* The largest common context whose text is remembered. */
enum { KEPT_CONTEXT_BYTES = READ_SLACK };

enum op_kind {
    /* Little-endian numbers that one load reads. */
    OP_UNSIGNED,
    OP_SIGNED,
    OP_HEX,
    /* Others of up to 64 bits. */
    OP_DECIMAL,
    OP_GENERAL_FLOAT,
    OP_SHORTEST_FLOAT,
    OP_MEMO, /* Has few values, whose text is remembered. */

    OP_FIXED_STRING,
    OP_MARKED_STRING,
    OP_NUMBERS, /* An array of plain decimal integers. */
    OP_VALUE,   /* Anything. */
    OP_PACKET,  /* What the format shows of the stream and the packet. */
    OP_TRACE_TITLE,
    /* Around the ops of a common context. If its bytes repeat, the first copies its text and skips them. */
    OP_RECALL_CONTEXT,
    OP_KEEP_CONTEXT,
    OP_SYMBOL, /* One part of the debugging information. */
    OP_END,
};

struct literal {
    const char *text;
    size_t size;
};

struct memo {
    uint64_t number;
    struct literal literal; /* Its text is NULL while the slot is free. */
};

typedef void value_writer(const struct pen *pen, const struct value *value);

struct op {
    struct literal before;
    enum op_kind kind;
    unsigned spare_bits; /* 64 minus the number's bits. */
    struct locator locator;
    unsigned argument; /* Which part of a symbol; or how many ops a recalled context skips. */
    value_writer *write;
    struct memo *memos;
};

struct template
{
    struct op *ops;
    size_t op_count;
    size_t room; /* Enough for the literals and the numbers. */
    bool needs_marks;
};

struct builder {
    struct arena *arena;
    const struct plan *plan;
    bool is_general; /* Every field goes through the decoder. */
    struct pen pen;  /* Collects the literal before the next op. */
    struct template *template;
    runnel_error *err;
};

/* What a format is made of. */
struct line_format {
    enum escaping escaping;
    void (*compile)(struct builder *builder); /* All of a line but the time that starts it. */
    void (*write_packet)(const struct pen *pen, const struct packet *packet, const struct value *context);
};

extern const struct line_format text_format, jsonl_format, csv_format;

struct template *template_compile(struct arena *arena, const struct style *style,
                                  const struct line_format *format, const struct plan *plan, bool is_general,
                                  runnel_error *err);

/* These are for formats. */

static inline void builder_add_text(struct builder *builder, const char *text)
{
    buffer_add_text(builder->pen.out, text);
}

/* `cls` may be NULL. `write` is for the kinds that need it. */
void builder_add_op(struct builder *builder, enum op_kind kind, const struct field_class *cls,
                    value_writer *write);

/* The quickest kind for a field whose format writes integers in decimal and floats as `float_kind`. */
enum op_kind builder_choose(const struct builder *builder, const struct field_class *cls,
                            enum op_kind float_kind);

/* The name of the member that holds debugging information, and those of its own members. */
extern const char symbol_member_name[], *const symbol_part_names[SYMBOL_PARTS];

/* Whether that member follows those of `cls`. */
bool builder_wants_symbol(const struct builder *builder, const struct field_class *cls);
void builder_add_symbol(struct builder *builder, unsigned part);

/* Has `compile` add a scope. A common context seldom changes within a stream, so its text is remembered. */
void builder_add_scope(struct builder *builder, const struct field_class *root,
                       void (*compile)(struct builder *builder, const struct field_class *cls));

/* Whether a field is a structure whose members each get an op. */
static inline bool builder_splits(const struct builder *builder, const struct field_class *cls)
{
    /* Only the payload as a whole knows which of its members are flagged as missing. */
    return cls->kind == FIELD_STRUCT && !(builder->is_general && cls->scope == SCOPE_PAYLOAD);
}

/* A copy with the padding that a literal needs. */
bool literal_copy(struct arena *arena, const struct buffer *text, struct literal *literal, runnel_error *err);

#endif
