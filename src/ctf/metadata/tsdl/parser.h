/* What the parsers of TSDL and of its drafts share: tokens, names and their scopes, and reports. */
#ifndef CTF_METADATA_TSDL_PARSER_H
#define CTF_METADATA_TSDL_PARSER_H

#include "base/limits.h"
#include "ctf/model/model.h"

/* Any other punctuator is its own character. */
enum token_kind {
    TOKEN_END, /* Also after any failure, so that every loop stops. */
    TOKEN_NAME = 256,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_DEFINE,   /* := */
    TOKEN_ELLIPSIS, /* ... */
};

enum keyword {
    KEYWORD_NONE,
    /* These may be part of a type's name. */
    KEYWORD_C_TYPE,
    KEYWORD_CONST,
    /* These open a block. */
    KEYWORD_CALLSITE,
    KEYWORD_CLOCK,
    KEYWORD_ENV,
    KEYWORD_EVENT,
    KEYWORD_STREAM,
    KEYWORD_TRACE,

    KEYWORD_ALIGN,
    KEYWORD_TYPEALIAS,
    KEYWORD_TYPEDEF,
    /* These start a type. */
    KEYWORD_ENUM,
    KEYWORD_FLOATING_POINT,
    KEYWORD_INTEGER,
    KEYWORD_STRING,
    KEYWORD_STRUCT,
    KEYWORD_VARIANT,
};

static inline bool keyword_may_name_type(enum keyword keyword)
{
    return keyword <= KEYWORD_CONST;
}

static inline bool keyword_opens_block(enum keyword keyword)
{
    return keyword >= KEYWORD_CALLSITE && keyword <= KEYWORD_TRACE;
}

static inline bool keyword_starts_type(enum keyword keyword)
{
    return keyword >= KEYWORD_ENUM;
}

/* Whether it cannot be among a declaration's specifiers. */
static inline bool keyword_ends_specifiers(enum keyword keyword)
{
    return keyword_opens_block(keyword) || keyword == KEYWORD_ALIGN || keyword == KEYWORD_TYPEALIAS;
}

enum name_space { NAMES_TYPE, NAMES_STRUCT, NAMES_VARIANT, NAMES_ENUM, NAMES_MEMBER, NAMES_COUNT };

/* One for each spelling, so that names compare by address and find their meaning without a search. */
struct declared_name {
    const char *text; /* In the model's arena. */
    size_t size;
    enum keyword keyword;
    struct name_binding *bindings[NAMES_COUNT]; /* The innermost of each kind. */
    struct declared_name *bare; /* The same without one leading underscore, once it is known. */
};

/* A declaration, and what about it cannot be settled until the whole text is read. */
struct type {
    struct field_class cls;
    bool is_native;          /* It takes the trace's byte order. */
    const char *clock_name;  /* It counts in this clock. */
    const char *env_name;    /* This entry of the environment is its length. */
    uint32_t pending_offset; /* Where either name is. */
    struct type *next_pending;
};

/* A lexical scope. It lives on the C stack. */
struct parse_frame {
    struct parse_frame *outer;
    struct name_binding *bindings; /* The latest. */
    struct type *compound;         /* The structure or variant whose body this is, or NULL. */
    size_t first_member;           /* In the parser's `members`. */
};

struct name_binding {
    struct type *type;
    const struct parse_frame *frame;
    struct declared_name *symbol;
    enum name_space space;
    struct name_binding *hidden;   /* Of the same name, in an outer scope. */
    struct name_binding *previous; /* In the same scope. */
};

struct token {
    int kind;
    uint32_t offset;
    union {
        struct declared_name *symbol;
        uint64_t number;
        const char *text; /* In the model's arena. */
    };
};

/* Blocks may come in any order, so they are gathered first. */
struct classes {
    struct field_class *packet_header;
    struct buffer streams; /* Of struct stream_class. */
    struct buffer events;  /* Of struct event_block. */
    struct map tagged;     /* What roles_give() has worked out. */
    const struct clock_class *implicit_clock;
};

enum { RECENT_SYMBOLS = 256 };

struct parser {
    struct model *model;
    struct arena *arena;  /* The model's. */
    struct arena scratch; /* Ends with the parser. */
    runnel_error *err;

    const char *at; /* Just past `token`. */
    struct token token;
    bool is_peeking;
    struct map symbols;
    struct declared_name
        *recent[RECENT_SYMBOLS]; /* A cache in front of `symbols`, indexed by a very cheap hash. */
    struct buffer text;          /* Where a name or a string is put together. */

    struct parse_frame root, *frame;
    struct name_binding *free_bindings;
    unsigned depth;
    unsigned alias_depth;  /* Not 0 inside a type that can be used again elsewhere. */
    struct buffer members; /* Of every body that is still open. */
    struct map scalars;    /* From the text of an integer's attributes to its type. */
    struct type *pending;
    struct classes classes;

    bool may_relax; /* The relaxations of the pre-1.8 draft apply. */
    bool relaxed;   /* Some relaxation was needed. */
    bool big_endian;
    bool maps_clock; /* Some type is mapped to a clock, whether or not a field has that type. */
};

/* parser.c */

void parser_init(struct parser *p, struct model *model, runnel_error *err);
void parser_free(struct parser *p);

COLD void parser_report(struct parser *p, uint32_t offset, const char *format, ...) PRINTF_LIKE(3);
#define parser_fail(...) (parser_report(__VA_ARGS__), false)
#define parser_fail_null(...) (parser_report(__VA_ARGS__), NULL)
COLD void parser_report_expected(struct parser *p, const char *wanted);
#define parser_fail_expected(p, wanted) (parser_report_expected(p, wanted), false)

#define parser_tolerate(p, ...) model_tolerate((p)->model, (p)->err, __VA_ARGS__)

/* Counts steps of work, and fails once there are too many. A few bytes of text can otherwise demand a great
 * deal. */
static inline bool parser_spend(struct parser *p, uint32_t offset, uint64_t steps)
{
    return model_spend(p->model, offset, steps, p->err);
}

static inline bool parser_spend_on_name(struct parser *p, uint32_t offset, const char *name)
{
    return parser_spend(p, offset, strlen(name) / BYTES_HASHED_PER_STEP);
}

/* Whether a relaxation of the pre-1.8 draft may be used; if so, notes that it was. */
bool parser_relax(struct parser *p);

/* Guards recursion. Each successful descent is matched by `p->depth--`. */
bool parser_descend(struct parser *p);

/* lexer.c */

void lexer_advance(struct parser *p);

/* Reads the token after the current one, and then goes back. */
int lexer_peek(struct parser *p);

static inline bool token_accept(struct parser *p, int kind)
{
    if (p->token.kind != kind)
        return false;
    lexer_advance(p);
    return true;
}

static inline bool token_expect(struct parser *p, char punctuator)
{
    return token_accept(p, punctuator) || parser_fail_expected(p, ((char[]){ '"', punctuator, '"', '\0' }));
}

struct declared_name *token_expect_name(struct parser *p, const char *wanted);

static inline enum keyword token_keyword(const struct parser *p)
{
    return p->token.kind == TOKEN_NAME ? p->token.symbol->keyword : KEYWORD_NONE;
}

static inline bool token_is_word(const struct parser *p, const char *word)
{
    return p->token.kind == TOKEN_NAME && strcmp(p->token.symbol->text, word) == 0;
}

static inline bool token_accept_word(struct parser *p, const char *word)
{
    return token_is_word(p, word) && token_accept(p, TOKEN_NAME);
}

/* names.c */

struct declared_name *symbol_intern(struct parser *p, const char *text, size_t size);

/* The symbol for what `p->text` holds. */
struct declared_name *symbol_from_text(struct parser *p);

enum { MOST_WORDS = 16 };

/* Of a type's name, such as `unsigned long`. */
struct words {
    struct declared_name *items[MOST_WORDS];
    size_t count;
};

/* The symbol for the words with spaces between. */
struct declared_name *symbol_join(struct parser *p, struct declared_name *const *words, size_t count);

/* Makes TSDL's keywords known. */
bool symbol_add_keywords(struct parser *p);
bool tsdl_is_keyword(const char *text);

/* Each successful frame_enter() is matched by a frame_leave(). */
bool frame_enter(struct parser *p, struct parse_frame *frame, struct type *compound);
void frame_leave(struct parser *p);

/* Fails if the current scope has that name already. */
bool name_bind(struct parser *p, enum name_space space, struct declared_name *name, struct type *type,
               uint32_t offset);

static inline struct type *name_find(const struct declared_name *name, enum name_space space)
{
    return name->bindings[space] ? name->bindings[space]->type : NULL;
}

static inline bool name_is_local(const struct parser *p, const struct declared_name *name,
                                 enum name_space space)
{
    return name->bindings[space] && name->bindings[space]->frame == p->frame;
}

/* Fails, and suggests a name of that kind that is in scope. */
COLD void name_report_unknown(struct parser *p, enum name_space space, const char *name, uint32_t offset);

#endif
