#include "options.h"

#include "base/buffer.h"
#include "base/suggest.h"
#include "trace/time_bound.h"

#include <errno.h>
#include <stdlib.h>

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

struct option_parser {
    const struct option_group *groups;
    size_t group_count;
    char *const *next;
    runnel_error *err;
};

/* An option, and the settings of its group. */
struct match {
    const struct cli_option *option;
    void *settings;
};

bool word_list_add(struct word_list *list, const char *word, runnel_error *err)
{
    if (!ARRAY_AT(&list->room, const char *, list->count))
        return fail_memory(err);
    list->words = (const char **)list->room.items;
    list->words[list->count++] = word;
    return true;
}

void word_list_free(struct word_list *list)
{
    array_free(&list->room);
    *list = (struct word_list){ 0 };
}

bool take_flag(void *target, const char *text, runnel_error *err)
{
    *(bool *)target = true;
    return take_nothing(target, text, err);
}

bool take_text(void *target, const char *text, runnel_error *err)
{
    *(const char **)target = text;
    return *text || fail(err, RUNNEL_USAGE, "its value is empty");
}

bool take_texts(void *target, const char *text, runnel_error *err)
{
    return word_list_add(target, text, err);
}

bool take_nothing(void *target, const char *text, runnel_error *err)
{
    (void)target, (void)text, (void)err;
    return true;
}

bool take_u64(void *target, const char *text, runnel_error *err)
{
    char *end;
    errno = 0;
    *(uint64_t *)target = strtoull(text, &end, 10);
    return (*text >= '0' && *text <= '9' && !*end && !errno) ||
           fail(err, RUNNEL_USAGE, "expected a whole number, 0 or more, and found \"%s\"", text);
}

bool take_i64(void *target, const char *text, runnel_error *err)
{
    char *end;
    errno = 0;
    *(int64_t *)target = strtoll(text, &end, 10);
    return (end != text && !*end && !errno) ||
           fail(err, RUNNEL_USAGE, "expected a whole number and found \"%s\"", text);
}

bool take_jobs(void *target, const char *text, runnel_error *err)
{
    return take_u64(target, text, err) && (*(uint64_t *)target || fail(err, RUNNEL_USAGE, "the least is 1"));
}

bool take_optional_count(void *target, const char *text, runnel_error *err)
{
    struct optional_count *count = target;
    count->is_given = true;
    return take_u64(&count->value, text, err);
}

bool take_bound(void *target, const char *text, runnel_error *err)
{
    return time_bound_parse(text, strlen(text), target, err);
}

bool parse_wait(const char *text, uint64_t bare_unit, uint64_t *wait, runnel_error *err)
{
    const uint64_t century = UINT64_C(100) * 365 * 24 * 3600 * 1000000000;
    struct wide duration;
    if (!duration_parse(text, bare_unit, &duration, err))
        return false;
    *wait = duration.low;
    return (!duration.high && *wait >= 1000 && *wait <= century) ||
           fail(err, RUNNEL_USAGE, "expected from 1us to 100 years, and found \"%s\"", text);
}

bool take_each(void *target, const char *list, option_taker *take, runnel_error *err)
{
    do {
        size_t size = strcspn(list, ",");
        char *item = strndup(list, size);
        bool is_taken = item ? take(target, item, err) : fail_memory(err);
        free(item);
        if (!is_taken)
            return false;
        list += size;
    } while (*list++);
    return true;
}

bool choose_word(const char *text, const char *const *choices, size_t *index, runnel_error *err)
{
    for (*index = 0; choices[*index]; ++*index)
        if (strcmp(text, choices[*index]) == 0)
            return true;
    struct buffer list = { 0 };
    for (size_t i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    error_set(err, RUNNEL_USAGE, "expected %s, and found \"%s\"", buffer_text(&list), text);
    buffer_free(&list);
    return false;
}

/* By letter if `name` is NULL. */
static struct match find(const struct option_group *groups, size_t count, char letter, const char *name,
                         size_t size)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < groups[i].count; j++) {
            const struct cli_option *option = &groups[i].options[j];
            if (name ? strlen(option->name) == size && memcmp(option->name, name, size) == 0
                     : option->letter == letter)
                return (struct match){ option, groups[i].settings };
        }
    return (struct match){ 0 };
}

/* Reports have --json and lists have --format, so people try the one where a command has the other. */
static const char *counterpart(const struct option_parser *parser, const char *typed)
{
    const char *other = strcmp(typed, "json") == 0 ? "format" : strcmp(typed, "format") == 0 ? "json" : NULL;
    return other && find(parser->groups, parser->group_count, 0, other, strlen(other)).option ? other : NULL;
}

static bool fail_unknown(const struct option_parser *parser, const char *name, size_t size)
{
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)MIN(size, sizeof typed), name);
    struct suggestion suggestion = { .typed = typed };
    const char *meant = counterpart(parser, typed);
    for (size_t i = 0; i < parser->group_count; i++)
        for (size_t j = 0; j < parser->groups[i].count; j++) {
            const char *candidate = parser->groups[i].options[j].name;
            suggest(&suggestion, candidate);
            if (!meant && size > 2 && strncmp(candidate, typed, size) == 0)
                meant = candidate;
        }
    if (meant || suggestion.best)
        return fail(parser->err, RUNNEL_USAGE, "unknown option --%s; did you mean --%s?", typed,
                    meant ? meant : suggestion.best);
    return fail(parser->err, RUNNEL_USAGE, "unknown option --%s; --help lists the options", typed);
}

static bool take(struct option_parser *parser, struct match match, const char *text)
{
    const struct cli_option *option = match.option;
    if (option->argument && !text && !(text = *parser->next))
        return fail(parser->err, RUNNEL_USAGE, "--%s needs a value: %s", option->name, option->argument);
    if (!option->argument && text)
        return fail(parser->err, RUNNEL_USAGE, "--%s takes no value", option->name);
    parser->next += text && text == *parser->next;
    runnel_error cause = { 0 };
    return option->take((char *)match.settings + option->target.offset, text, &cause) ||
           fail(parser->err, cause.code, "--%s: %s", option->name, cause.message);
}

static bool take_long(struct option_parser *parser, const char *name)
{
    size_t size = strcspn(name, "=");
    const struct match match = find(parser->groups, parser->group_count, 0, name, size);
    return match.option ? take(parser, match, name[size] ? name + size + 1 : NULL)
                        : fail_unknown(parser, name, size);
}

static bool take_letters(struct option_parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const struct match match = find(parser->groups, parser->group_count, *letters, NULL, 0);
        if (!match.option)
            return fail(parser->err, RUNNEL_USAGE, "unknown option -%c; --help lists the options", *letters);
        if (match.option->argument)
            return take(parser, match, letters[1] ? letters + 1 : NULL);
        if (!take(parser, match, NULL))
            return false;
    }
    return true;
}

bool options_parse(const struct option_group *groups, size_t group_count, char *const *words,
                   struct word_list *operands, size_t *before_dashes, runnel_error *err)
{
    struct option_parser parser = { groups, group_count, words, err };
    bool has_options = true;
    *before_dashes = 0;
    while (*parser.next && !failed(err)) {
        const char *word = *parser.next++;
        if (!has_options || word[0] != '-' || !word[1])
            *before_dashes += word_list_add(operands, word, err) && has_options;
        else if (strcmp(word, "--") == 0)
            has_options = false;
        else if (word[1] == '-')
            take_long(&parser, word + 2);
        else
            take_letters(&parser, word + 1);
    }
    return !failed(err);
}

void options_free(const struct option_group *groups, size_t group_count)
{
    for (size_t i = 0; i < group_count; i++)
        for (size_t j = 0; groups[i].settings && j < groups[i].count; j++) {
            const struct option_target *target = &groups[i].options[j].target;
            if (target->is_word_list)
                word_list_free((struct word_list *)((char *)groups[i].settings + target->offset));
        }
}

static void print_option(const struct cli_option *option, FILE *to)
{
    int column = option->letter ? fprintf(to, "  -%c, ", option->letter) : fprintf(to, "      ");
    column += fprintf(to, "--%s%s%s", option->name, option->argument ? " " : "",
                      option->argument ? option->argument : "");
    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int size = (int)strcspn(word, " ");
        if (word == option->help ? column + 2 > HELP_COLUMN : column + 1 + size > HELP_WIDTH)
            column = fprintf(to, "\n") - 1;
        column += fprintf(to, "%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", size, word);
        word += size;
    }
    fputc('\n', to);
}

void options_print(const struct option_group *groups, size_t group_count, FILE *to)
{
    for (size_t i = 0; i < group_count; i++) {
        if (groups[i].count)
            fprintf(to, "\n%s:\n", groups[i].title);
        for (size_t j = 0; j < groups[i].count; j++) {
            const struct cli_option *option = &groups[i].options[j];
            if (!find(groups, i, 0, option->name, strlen(option->name)).option)
                print_option(option, to);
        }
    }
}
