#include "rt/selection.h"

#include "rt/system.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int32_t number;
} levels[] = {
    { "emergency", 0 }, { "alert", 1 },  { "critical", 2 }, { "error", 3 },
    { "warning", 4 },   { "notice", 5 }, { "info", 6 },     { "debug", 14 },
};

static bool parse_level(const char *text, int32_t *level, runnel_error *err)
{
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        *level = levels[i].number;
        if (strcasecmp(text, levels[i].name) == 0)
            return true;
    }
    char *rest;
    unsigned long number = strtoul(text, &rest, 10);
    *level = (int32_t)number;
    return (*text >= '0' && *text <= '9' && !*rest && number < INT32_MAX) ||
           rt_fail(err, RUNNEL_USAGE, NULL,
                   "the log level is \"%.40s\"; expected emergency, alert, critical, error, warning, notice, "
                   "info, debug or a number",
                   text);
}

static bool copy_patterns(char to[MOST_PATTERN_BYTES + 1], const char *patterns, runnel_error *err)
{
    return snprintf(to, MOST_PATTERN_BYTES + 1, "%s", patterns ? patterns : "") <= MOST_PATTERN_BYTES ||
           rt_fail(err, RUNNEL_LIMIT, NULL, "the patterns of events pass the limit of %d bytes",
                   MOST_PATTERN_BYTES);
}

bool selection_set(struct selection *selection, const runnel_rt_opts *opts, runnel_error *err)
{
    selection->log_level = INT32_MAX;
    return copy_patterns(selection->events, opts->events, err) &&
           copy_patterns(selection->exclude, opts->exclude, err) &&
           (!opts->log_level || parse_level(opts->log_level, &selection->log_level, err));
}

bool selection_wants_all(const struct selection *selection)
{
    return !*selection->events && !*selection->exclude && selection->log_level == INT32_MAX;
}

/* `first` and `end` enclose what is between the brackets. */
static bool is_in_set(const char *first, const char *end, char c)
{
    bool is_negated = *first == '!' || *first == '^', is_listed = false;
    for (const char *at = first + is_negated; at < end; at++) {
        char low = *at;
        if (at + 2 < end && at[1] == '-')
            at += 2;
        is_listed |= (unsigned char)c >= (unsigned char)low && (unsigned char)c <= (unsigned char)*at;
    }
    return is_listed != is_negated;
}

/* Returns what follows the pattern's first element if that matches `c`, and otherwise NULL. */
static const char *match_one(const char *pattern, const char *end, char c)
{
    const char *close = *pattern == '[' ? memchr(pattern, ']', (size_t)(end - pattern)) : NULL;
    if (close)
        return is_in_set(pattern + 1, close, c) ? close + 1 : NULL;
    if (*pattern == '\\' && pattern + 1 < end)
        return pattern[1] == c ? pattern + 2 : NULL;
    return *pattern == '?' || *pattern == c ? pattern + 1 : NULL;
}

/* fnmatch() may allocate, which a signal handler must not. */
static bool matches(const char *pattern, const char *end, const char *name)
{
    const char *after_star = NULL, *star_end = NULL;
    while (*name || pattern < end) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            star_end = name;
        } else if (*name && pattern < end && (pattern = match_one(pattern, end, *name))) {
            name++;
        } else if (after_star && *star_end) {
            pattern = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    return true;
}

static bool any_matches(const char *patterns, const char *const *names)
{
    for (const char *end; *patterns; patterns = end + (*end == ',')) {
        end = patterns + strcspn(patterns, ",");
        for (const char *const *name = names; *name; name++)
            if (matches(patterns, end, *name))
                return true;
    }
    return false;
}

bool selection_wants(const struct selection *selection, const char *const *names, int32_t log_level)
{
    return log_level <= selection->log_level &&
           (!*selection->events || any_matches(selection->events, names)) &&
           !any_matches(selection->exclude, names);
}
