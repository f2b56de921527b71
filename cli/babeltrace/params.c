#include "params.h"

#include "../options.h"

#include <errno.h>
#include <stdlib.h>

#define SPACE " \t\r\n"

/* Moves past the character if it comes next, and past the white space around it. */
static bool skip(const char **rest, char wanted)
{
    *rest += strspn(*rest, SPACE);
    if (**rest != wanted)
        return false;
    *rest += 1 + strspn(*rest + 1, SPACE);
    return true;
}

static bool fail_expecting(const char *what, const char *rest, runnel_error *err)
{
    return *rest ? fail(err, RUNNEL_USAGE, "expected %s at \"%.40s\"", what, rest)
                 : fail(err, RUNNEL_USAGE, "expected %s at the end", what);
}

static const char *read_word(const char **rest, const char *what, struct arena *arena, runnel_error *err)
{
    size_t size = strcspn(*rest, SPACE "=,\"[]{}");
    if (!size && !fail_expecting(what, *rest, err))
        return NULL;
    *rest += size;
    return arena_copy(arena, *rest - size, size, err);
}

static char unescape(char letter)
{
    static const char letters[] = "bfnrt", codes[] = "\b\f\n\r\t";
    const char *found = strchr(letters, letter);
    return *(found ? &codes[found - letters] : &letter);
}

/* `*rest` is at the opening quote. */
static const char *read_string(const char **rest, struct arena *arena, runnel_error *err)
{
    const char *start = *rest + 1, *end = start;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end && !fail_expecting("a closing quote", end, err))
        return NULL;
    char *text = ARENA_NEW(arena, char, (size_t)(end - start) + 1, err);
    for (char *to = text; to && start < end; start++, to++) {
        *to = *start;
        if (*start == '\\')
            *to = unescape(*++start);
    }
    *rest = end + 1;
    return text;
}

static const char *read_value(const char **rest, struct arena *arena, runnel_error *err)
{
    return **rest == '"' ? read_string(rest, arena, err) : read_word(rest, "a value", arena, err);
}

static bool read_items(const char **rest, struct arena *arena, struct param *param, runnel_error *err)
{
    while (!skip(rest, ']')) {
        const char *item = read_value(rest, arena, err);
        if (!item || !ARENA_PUSH(arena, param->items, param->item_count, item, err))
            return false;
        if (!skip(rest, ',') && **rest != ']')
            return fail_expecting("a comma or ]", *rest, err);
    }
    return true;
}

bool param_next(const char **rest, struct arena *arena, struct param *param, runnel_error *err)
{
    *rest += strspn(*rest, SPACE);
    if (!**rest || failed(err))
        return false;
    *param = (struct param){ .name = read_word(rest, "a parameter's name", arena, err) };
    if (!param->name || (!skip(rest, '=') && !fail_expecting("=", *rest, err)))
        return false;
    if (skip(rest, '['))
        read_items(rest, arena, param, err);
    else
        param->text = read_value(rest, arena, err);
    return !failed(err) && (skip(rest, ',') || !**rest || fail_expecting("a comma", *rest, err));
}

bool param_as_flag(const struct param *param, bool *flag, runnel_error *err)
{
    static const char *const words[] = { "no", "yes", "false", "true", "NO", "YES", "FALSE", "TRUE", NULL };
    size_t index;
    if (!choose_word(param->text, words, &index, err))
        return false;
    *flag = index % 2;
    return true;
}

bool param_as_integer(const struct param *param, int64_t *number, runnel_error *err)
{
    char *end;
    errno = 0;
    *number = strtoll(param->text, &end, 0);
    return (end != param->text && !*end && !errno) ||
           fail(err, RUNNEL_USAGE, "expected a whole number and found \"%s\"", param->text);
}
