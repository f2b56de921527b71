/* Labels from a print format's calls of __print_symbolic and __print_flags. Their tables hold constant
 * expressions in C; an entry that uses a name which the kernel left unresolved is passed over. */
#include "input/formats/tracepoint.h"

#include "base/limits.h"
#include "base/text.h"

#include <stdlib.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MOST_LABELS = 4096 };

struct label_scanner {
    const char *at;
    unsigned depth;
    bool is_stuck;
};

static bool accept_token(struct label_scanner *s, const char *token)
{
    s->at += strspn(s->at, " \t\n");
    if (!starts_with(s->at, token))
        return false;
    s->at += strlen(token);
    return true;
}

/* After an opening parenthesis: passes the rest of a cast, if it is one and has an operand. */
static bool accept_cast(struct label_scanner *s)
{
    const char *start = s->at + strspn(s->at, " ");
    const char *end = start + strspn(start, WORD_CHARACTERS " *");
    if (end == start || digit_value(*start) < 10 || *end != ')')
        return false;
    char next = end[1 + strspn(end + 1, " ")];
    if (next != '(' && next != '~' && next != 'R' && digit_value(next) >= 10)
        return false;
    s->at = end + 1;
    return true;
}

static uint64_t evaluate(struct label_scanner *s, unsigned least_precedence);

static uint64_t evaluate_operand(struct label_scanner *s)
{
    enum { ABOVE_ALL = 99 };
    if (accept_token(s, "-"))
        return 0 - evaluate(s, ABOVE_ALL);
    if (accept_token(s, "~"))
        return ~evaluate(s, ABOVE_ALL);
    if (accept_token(s, "(")) {
        if (accept_cast(s))
            return evaluate(s, ABOVE_ALL);
        uint64_t value = evaluate(s, 0);
        s->is_stuck |= !accept_token(s, ")");
        return value;
    }
    s->is_stuck |= digit_value(*s->at) >= 10;
    char *end;
    uint64_t value = strtoull(s->at, &end, 0);
    s->at = end + strspn(end, "uUlL");
    return value;
}

static uint64_t apply(char sign, uint64_t a, uint64_t b)
{
    switch (sign) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '<':
        return b < 64 ? a << b : 0;
    case '>':
        return b < 64 ? a >> b : 0;
    case '+':
        return a + b;
    case '-':
        return a - b;
    default:
        return a * b;
    }
}

static uint64_t evaluate(struct label_scanner *s, unsigned least_precedence)
{
    static const struct {
        const char *token;
        unsigned precedence;
    } operators[] = { { "|", 1 },  { "^", 2 }, { "&", 3 }, { "<<", 4 },
                      { ">>", 4 }, { "+", 5 }, { "-", 5 }, { "*", 6 } };
    s->is_stuck |= s->depth == LIMIT_NESTING;
    if (s->is_stuck)
        return 0;
    s->depth++;
    uint64_t value = evaluate_operand(s);
    for (size_t i = 0; i < COUNT_OF(operators) && !s->is_stuck;) {
        if (operators[i].precedence >= least_precedence && accept_token(s, operators[i].token)) {
            value = apply(operators[i].token[0], value, evaluate(s, operators[i].precedence + 1));
            i = 0;
        } else {
            i++;
        }
    }
    s->depth--;
    return value;
}

/* Moves to the next of `stops` that is outside brackets and strings, or to the bracket that closes. */
static void skip_to(struct label_scanner *s, const char *stops)
{
    bool in_string = false;
    for (size_t depth = 0; *s->at; s->at++) {
        char c = *s->at;
        if (in_string && c == '\\' && s->at[1])
            s->at++;
        else if (c == '"')
            in_string = !in_string;
        else if (!in_string && (c == '(' || c == '{'))
            depth++;
        else if (!in_string && ((c == ')' || c == '}') ? !depth-- : !depth && strchr(stops, c)))
            return;
    }
}

struct labelling {
    const struct tracepoint *tracepoint;
    struct arena *arena;
    struct tracepoint_field *field;
    runnel_error *err;
};

/* Reads "REC->name", in any parentheses. NULL if that is not next, or is no single integer. */
static struct tracepoint_field *accept_field(struct label_scanner *s, const struct tracepoint *tracepoint)
{
    size_t open = 0;
    while (accept_token(s, "("))
        open += !accept_cast(s);
    if (!accept_token(s, "REC->"))
        return NULL;
    char name[128] = "";
    size_t length = strspn(s->at, WORD_CHARACTERS);
    memcpy(name, s->at, MIN(length, sizeof name - 1));
    s->at += length;
    while (open && accept_token(s, ")"))
        open--;
    struct tracepoint_field *field = tracepoint_field(tracepoint, name);
    return field && !field->is_array && !open ? field : NULL;
}

/* A label that several values share is one mapping. */
static bool add_label(const struct labelling *job, const char *label, uint64_t bits)
{
    struct tracepoint_field *field = job->field;
    unsigned width = field->size * 8;
    bool fits = !(bits & ~low_mask(width)) || (uint64_t)sign_extend(bits, width) == bits;
    if (!label || !*label || !fits || field->label_count == MOST_LABELS)
        return label != NULL;
    struct integer value = field->is_signed ? integer_from_i64(sign_extend(bits, width))
                                            : integer_from_u64(bits & low_mask(width));
    struct mapping *mapping = NULL;
    for (size_t i = 0; i < field->label_count && !mapping; i++)
        mapping = strcmp(field->labels[i].label, label) == 0 ? &field->labels[i] : NULL;
    if (!mapping &&
        !(mapping = ARENA_APPEND(job->arena, struct mapping, field->labels, field->label_count, job->err)))
        return false;
    mapping->label = label;
    struct range range = { value, value };
    return mapping->set.count == MOST_LABELS || range_set_holds(&mapping->set, &value) ||
           ARENA_PUSH(job->arena, mapping->set.ranges, mapping->set.count, range, job->err);
}

/* Reads a string with no escapes. "" if none is next, and NULL for lack of memory. */
static const char *accept_string(struct label_scanner *s, const struct labelling *job)
{
    if (!accept_token(s, "\""))
        return "";
    const char *start = s->at;
    size_t length = strcspn(start, "\"\\");
    if (start[length] != '"') {
        s->at--;
        return "";
    }
    s->at += length + 1;
    return arena_copy(job->arena, start, length, job->err);
}

static bool read_table(struct label_scanner *s, const struct labelling *job)
{
    for (skip_to(s, ","); accept_token(s, ","); skip_to(s, ",")) {
        struct label_scanner entry = { .at = s->at };
        if (!accept_token(&entry, "{"))
            continue;
        uint64_t value = evaluate(&entry, 0);
        if (!entry.is_stuck && accept_token(&entry, ",") &&
            !add_label(job, accept_string(&entry, job), value))
            return false;
    }
    return true;
}

/* sched_switch has `... ? __print_flags(...) : "R", REC->prev_state & PREEMPTED ? "+" : ""`. */
static bool read_no_flags(struct label_scanner s, const struct labelling *job)
{
    if (!accept_token(&s, ")") || !accept_token(&s, ":"))
        return true;
    const char *label = accept_string(&s, job);
    if (!add_label(job, label, 0))
        return false;
    if (!accept_token(&s, ",") || accept_field(&s, job->tracepoint) != job->field || !accept_token(&s, "&"))
        return true;
    uint64_t flag = evaluate(&s, 0);
    if (s.is_stuck || !accept_token(&s, "?"))
        return true;
    const char *suffix = accept_string(&s, job);
    return suffix && add_label(job, arena_printf(job->arena, job->err, "%s%s", label, suffix), flag);
}

bool tracepoint_find_labels(struct tracepoint *tracepoint, struct arena *arena, runnel_error *err)
{
    struct label_scanner s = { .at = tracepoint->print_format };
    while ((s.at = strstr(s.at, "__print_"))) {
        s.at += strlen("__print_");
        bool is_flags = accept_token(&s, "flags");
        if (!is_flags && !accept_token(&s, "symbolic"))
            continue;
        (void)accept_token(&s, "_u64");
        struct labelling job = { tracepoint, arena, NULL, err };
        if (!accept_token(&s, "(") || !(job.field = accept_field(&s, tracepoint)) || job.field->label_count)
            continue;
        /* The table must be about the field's own value. A mask leaves the meaning of a flag as it is. */
        s.at += strspn(s.at, " ");
        if (*s.at != ',' && !(is_flags && *s.at == '&'))
            continue;
        if (!read_table(&s, &job) || (is_flags && !read_no_flags(s, &job)))
            return false;
    }
    return true;
}

/* Each conversion of the format's text takes the next argument, and a `*` in it takes one more. */
void tracepoint_find_pointees(struct tracepoint *tracepoint)
{
    struct label_scanner arguments = { .at = tracepoint->print_format };
    skip_to(&arguments, ",");
    const char *end = arguments.at;
    for (const char *at = tracepoint->print_format; (at = memchr(at, '%', (size_t)(end - at))); at++) {
        size_t length = strspn(++at, "#0-+ 123456789.*hlLzZjt");
        for (; length; length--)
            if (*at++ == '*' && accept_token(&arguments, ","))
                skip_to(&arguments, ",");
        if (at >= end || (*at != '%' && !accept_token(&arguments, ",")))
            return;
        struct label_scanner argument = arguments;
        skip_to(&arguments, ",");
        struct tracepoint_field *field = accept_field(&argument, tracepoint);
        if (!field || argument.at + strspn(argument.at, " \n") != arguments.at)
            continue;
        if (*at == 's')
            field->pointee = POINTS_TO_STRING;
        else if (*at == 'p' && at[1] && strchr("sSfF", at[1]))
            field->pointee = POINTS_TO_FUNCTION;
    }
}
