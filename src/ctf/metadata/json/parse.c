/* Builds the tree from yajl's callbacks. No other file knows of yajl. */
#include "base/limits.h"
#include "base/utf8.h"
#include "ctf/metadata/json/json.h"

#include <setjmp.h>
#include <string.h>
#include <yajl/yajl_parse.h>

/* One level of field classes takes up to three of JSON: a class, its members, one member. */
enum { DEEPEST = 4 * LIMIT_NESTING };

struct tree_builder {
    const struct source_text *source;
    size_t start, end;
    const char *text; /* What yajl is given: the source from `start` on, or a tidied copy of it. */
    size_t position;  /* In `text`, just past the last token. */
    struct arena *arena;
    runnel_error *err;
    yajl_handle handle;
    bool is_finishing;
    jmp_buf out_of_memory;

    /* While a container is open, its `next` is the container around it. */
    struct json *open;
    struct json **link; /* Where the next value goes. */
    size_t depth;
    struct json *root;
    struct json *keyed; /* Made for a key whose value is still to come. */
};

/* yajl never checks for a failed allocation, so a failure jumps out of it. Its memory is the arena's, so
 * nothing leaks. */
static void *allocate(void *context, size_t size)
{
    struct tree_builder *b = context;
    uint64_t *block = arena_alloc(b->arena, 1, sizeof *block + size, b->err);
    if (!block)
        longjmp(b->out_of_memory, 1);
    *block = size;
    return block + 1;
}

static void *reallocate(void *context, void *old, size_t size)
{
    void *larger = allocate(context, size);
    if (old)
        memcpy(larger, old, (size_t)MIN(((const uint64_t *)old)[-1], size));
    return larger;
}

static void release(void *context, void *block)
{
    (void)context;
    (void)block;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* yajl tells only where a token ends, so its start is found from the end of the one before. */
static size_t next_token(const struct tree_builder *b)
{
    size_t at = b->position;
    while (b->start + at < b->end && (is_space(b->text[at]) || b->text[at] == ',' || b->text[at] == ':'))
        at++;
    return b->start + at;
}

static uint32_t pass_token(struct tree_builder *b)
{
    size_t offset = next_token(b);
    /* A number that ends the text is reported later, and counted from elsewhere. */
    b->position = b->is_finishing ? b->end - b->start : yajl_get_bytes_consumed(b->handle);
    return (uint32_t)offset;
}

static struct json *add_value(struct tree_builder *b, enum json_kind kind)
{
    struct json *value = b->keyed ? b->keyed : ARENA_NEW(b->arena, struct json, 1, b->err);
    if (!value)
        return NULL;
    b->keyed = NULL;
    value->kind = kind;
    value->offset = pass_token(b);
    *b->link = value;
    b->link = &value->next;
    if (b->open)
        b->open->size++;
    return value;
}

static const char *copy_text(struct tree_builder *b, const void *text, size_t size, size_t offset)
{
    for (size_t at = 0, step; at < size; at += step) {
        step = utf8_character_size((const char *)text + at, size - at);
        if (!step) {
            (void)fail_in_text(b->err, b->source, offset, "this string is not valid UTF-8");
            return NULL;
        }
    }
    return arena_copy(b->arena, text, size, b->err);
}

static int add_text(struct tree_builder *b, enum json_kind kind, const void *text, size_t size)
{
    struct json *value = add_value(b, kind);
    if (!value)
        return false;
    value->text = copy_text(b, text, size, value->offset);
    value->size = size;
    return value->text != NULL;
}

static int open_container(struct tree_builder *b, enum json_kind kind)
{
    if (++b->depth > DEEPEST)
        return fail(b->err, RUNNEL_LIMIT, "JSON is nested deeper than the limit of %d levels", DEEPEST);
    struct json *value = add_value(b, kind);
    if (!value)
        return false;
    value->next = b->open;
    b->open = value;
    b->link = &value->first;
    return true;
}

static int on_close(void *context)
{
    struct tree_builder *b = context;
    struct json *closed = b->open;
    pass_token(b);
    b->depth--;
    b->open = closed->next;
    closed->next = NULL;
    b->link = &closed->next;
    return true;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct tree_builder *b = context;
    struct json *member = b->keyed = ARENA_NEW(b->arena, struct json, 1, b->err);
    if (!member)
        return false;
    member->key_offset = pass_token(b);
    member->key_size = (uint32_t)size;
    member->key = copy_text(b, text, size, member->key_offset);
    return member->key != NULL;
}

static int on_null(void *context)
{
    return add_value(context, JSON_NULL) != NULL;
}

static int on_boolean(void *context, int value)
{
    return add_value(context, value ? JSON_TRUE : JSON_FALSE) != NULL;
}

static int on_number(void *context, const char *text, size_t size)
{
    return add_text(context, JSON_NUMBER, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    return add_text(context, JSON_STRING, text, size);
}

static int on_object(void *context)
{
    return open_container(context, JSON_OBJECT);
}

static int on_array(void *context)
{
    return open_container(context, JSON_ARRAY);
}

/* Whether `\uD` and then one of `third_digits` start here. */
static bool is_surrogate(const char *at, const char *end, const char *third_digits)
{
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' && (at[2] == 'd' || at[2] == 'D') && at[3] &&
           strchr(third_digits, at[3]);
}

/* After half a surrogate pair, yajl drops a character and can run past the end of the string. */
static bool check_surrogates(const struct tree_builder *b)
{
    const char *end = b->source->text + b->end;
    const char *at = b->source->text + b->start;
    while ((at = memchr(at, '\\', (size_t)(end - at))) && end - at > 2) {
        if (is_surrogate(at, end, "89abAB") && !is_surrogate(at + 6, end, "cdefCDEF"))
            return fail_in_text(b->err, b->source, (size_t)(at - b->source->text),
                                "this escape is only half of a UTF-16 surrogate pair");
        at += 2;
    }
    return true;
}

/* A copy with a space for each comma that stands between a value and a closing bracket. */
static char *without_trailing_commas(const struct tree_builder *b)
{
    size_t size = b->end - b->start;
    char *text = arena_copy(b->arena, b->text, size, b->err);
    char *comma = NULL;
    char previous = ',';
    bool in_string = false;
    for (size_t i = 0; text && i < size; i++) {
        char c = text[i];
        if (in_string) {
            i += c == '\\';
            in_string = c != '"';
        } else if (!is_space(c)) {
            if (comma && (c == ']' || c == '}'))
                *comma = ' ';
            comma = c == ',' && !strchr("[{,:", previous) ? text + i : NULL;
            in_string = c == '"';
            previous = c;
        }
    }
    return text;
}

/* Python, for one, writes these words where JSON has no number. */
static bool is_at_nonfinite(const struct tree_builder *b, size_t offset)
{
    static const char *const words[] = { "NaN", "Infinity", "-Infinity" };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (b->end - offset >= strlen(words[i]) &&
            !memcmp(b->source->text + offset, words[i], strlen(words[i])))
            return true;
    return false;
}

static void explain_syntax(struct tree_builder *b)
{
    if (failed(b->err))
        return;
    const char *report = (const char *)yajl_get_error(b->handle, 0, NULL, 0);
    const char *cause = strstr(report, ": ");
    cause = cause ? cause + 2 : report;
    size_t size = strlen(cause);
    while (size && (is_space(cause[size - 1]) || cause[size - 1] == '.'))
        size--;
    size_t offset = next_token(b);
    if (is_at_nonfinite(b, offset))
        (void)fail_in_text(b->err, b->source, offset,
                           "JSON has no NaN or Infinity; write null, or the word in quotes");
    else if (b->is_finishing && b->open)
        (void)fail_in_text(b->err, b->source, b->open->offset, "invalid JSON: this %s is never closed",
                           b->open->kind == JSON_ARRAY ? "array" : "object");
    else if (b->is_finishing && offset == b->end)
        (void)fail_in_text(b->err, b->source, offset, "expected a JSON value");
    else
        (void)fail_in_text(b->err, b->source, offset, "invalid JSON: %.*s", (int)size, cause);
}

static void run(struct tree_builder *b)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    yajl_alloc_funcs memory = { allocate, reallocate, release, b };
    if (setjmp(b->out_of_memory))
        return;
    b->handle = yajl_alloc(&callbacks, &memory, b);
    /* yajl's own check of UTF-8 accepts overlong forms. */
    yajl_config(b->handle, yajl_dont_validate_strings, 1);
    b->is_finishing =
        yajl_parse(b->handle, (const unsigned char *)b->text, b->end - b->start) == yajl_status_ok;
    if (!b->is_finishing || yajl_complete_parse(b->handle) != yajl_status_ok)
        explain_syntax(b);
    else if (next_token(b) < b->end) /* yajl overlooks a last string that is never closed. */
        (void)fail_in_text(b->err, b->source, next_token(b), "invalid JSON: trailing garbage");
}

struct json *json_parse(const struct source_text *source, size_t start, size_t end, enum json_syntax syntax,
                        struct arena *arena, runnel_error *err)
{
    struct tree_builder b = {
        .source = source, .start = start, .end = end, .text = source->text + start, .arena = arena, .err = err
    };
    b.link = &b.root;
    if (failed(err) || !check_surrogates(&b))
        return NULL;
    if (syntax == JSON_TRAILING_COMMAS)
        b.text = without_trailing_commas(&b);
    if (b.text)
        run(&b);
    if (!failed(err))
        return b.root;
    error_locate_in_text(err, source, start + b.position);
    return NULL;
}
