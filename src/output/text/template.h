/* An event class compiled for one format: literal text, then a field, and so on. */
#ifndef OUTPUT_TEXT_TEMPLATE_H
#define OUTPUT_TEXT_TEMPLATE_H

#include "output/text/text_value.h"
#include "system/symbols.h"

/* Literals are copied one or two steps at a time, and are padded to allow it. */
enum { LITERAL_STEP = 32, LITERAL_PADDING = 2 * LITERAL_STEP, MEMO_SLOTS = 64 };

/* The largest common context whose text events share. */
enum { KEPT_CONTEXT_BYTES = READ_SLACK };

enum op_kind {
    /* Little-endian numbers that one load reads. */
    OP_SMALL, /* Unsigned, and of at most three digits. */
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
    OP_NUMBERS, /* An array of plain integers, in decimal or in hexadecimal. */
    OP_VALUE,   /* Anything. */
    OP_PACKET,  /* What the format shows of the stream and the packet. */
    OP_TRACE_TITLE,
    OP_PROCESS, /* What text shows of the environment, where traces share a template. */
    OP_CONTEXT, /* The text of the common context, which has a template of its own. */
    OP_SYMBOL,  /* One part of the debugging information. */
    OP_LITERAL, /* Only its literal. */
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
    struct literal before; /* Of at most LITERAL_STEP bytes. */
    enum op_kind kind;
    unsigned spare_bits; /* 64 minus the number's bits. */
    struct locator locator;
    unsigned symbol_part;
    bool has_indexes, is_hex; /* Of OP_NUMBERS. */
    const struct step *step;  /* Of a string or a sequence, if the template follows steps. */
    size_t room;              /* Enough for the literals and the numbers from this op on. */
    value_writer *write;
    struct memo *memos;
};

static inline bool op_counts_from_mark(const struct op *op)
{
    return op->locator.cls && (op->locator.reach == REACH_OFFSET || op->locator.reach == REACH_MARK);
}

/* A line is its time, `head`, its packet's text, `middle`, its context's text, what the ops write, and
 * `tail`. All but the work of the ops is copied only as lines are joined, which saves copying it twice. */
struct template
{
    struct literal head, middle, tail;
    bool joins_packet, joins_context; /* Otherwise the literal before that text is absent too. */
    bool shows_packet;
    struct op *ops;
    size_t op_count;
    size_t mark_count; /* How many of the plan's marks its ops use; 1 if the plan need not run. */
    /* Its ops meet each step that they need in order, and all in whole bytes, so they can do without marks.
     */
    bool follows_steps;
    bool needs_whole_events;  /* Several ops share the decoding of an event, so events take turns. */
    struct template *context; /* Writes the text of the common context, or is NULL. */
    /* Of a context's own template: the size of that context, and a byte of ones for each of its bytes. */
    size_t context_size;
    const uint8_t *context_mask;

    /* Its formatter's. */
    struct line *waiting; /* The lines of this batch that it has yet to write. */
    size_t line_room;     /* What a line gets at first. It grows with the lines that needed more. */
};

struct builder {
    struct arena *arena;
    struct map *contexts;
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

/* `contexts` keeps the template of each common context, so that the classes of a stream share it. */
struct template *template_compile(struct arena *arena, struct map *contexts, const struct style *style,
                                  const struct line_format *format, const struct plan *plan, bool is_general,
                                  runnel_error *err);

/* From text.c. Writes what OP_PROCESS stands for. */
void text_add_process(const struct pen *pen, const struct stream_class *stream);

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

/* Whether OP_NUMBERS writes such elements in hexadecimal. */
static inline bool builder_shows_hex(const struct builder *builder, const struct field_class *element)
{
    return builder->pen.style->format == FORMAT_TEXT && element->base == 16 && !element->is_signed &&
           field_takes_one_load(element);
}

/* The name of the member that holds debugging information, and those of its own members. */
extern const char symbol_member_name[], *const symbol_part_names[SYMBOL_PARTS];

/* Whether that member follows those of `cls`. */
bool builder_wants_symbol(const struct builder *builder, const struct field_class *cls);
void builder_add_symbol(struct builder *builder, unsigned part);

/* Has `compile` add a scope. A common context seldom changes within a stream, so events share its text. */
void builder_add_scope(struct builder *builder, const struct field_class *root,
                       void (*compile)(struct builder *builder, const struct field_class *cls));

/* Whether a field is a structure whose members each get an op. */
static inline bool builder_splits(const struct builder *builder, const struct field_class *cls)
{
    /* Only the payload as a whole knows which of its members are flagged as missing. */
    return cls->kind == FIELD_STRUCT && !(builder->is_general && cls->scope == SCOPE_PAYLOAD);
}

static ALWAYS_INLINE void put_step(char *to, const char *text)
{
    /* Unlike memcpy(), this type is moved in one instruction where there is one. */
    typedef char step __attribute__((vector_size(LITERAL_STEP), aligned(1), may_alias));
    *(step *)to = *(const step *)text;
}

static ALWAYS_INLINE char *put_literal(char *to, const char *text, size_t size)
{
    put_step(to, text);
    for (size_t done = LITERAL_STEP; UNLIKELY(done < size); done += LITERAL_STEP)
        put_step(to + done, text + done);
    return to + size;
}

/* The same where sizes differ from call to call. Two steps spare most texts a branch that could not be
 * predicted. */
static ALWAYS_INLINE char *put_any_literal(char *to, const char *text, size_t size)
{
    put_step(to, text);
    put_step(to + LITERAL_STEP, text + LITERAL_STEP);
    for (size_t done = LITERAL_PADDING; UNLIKELY(done < size); done += LITERAL_PADDING) {
        put_step(to + done, text + done);
        put_step(to + done + LITERAL_STEP, text + done + LITERAL_STEP);
    }
    return to + size;
}

/* A copy with the padding that a literal needs. */
bool literal_copy(struct arena *arena, const struct buffer *text, struct literal *literal, runnel_error *err);

#endif
