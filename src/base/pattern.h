/* Matching names against the patterns that users give. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* Patterns are the shell's, and any name matches itself. */
static inline bool name_matches(const char *name, const char *pattern)
{
    /* Most names differ from the pattern before its first special character, and fnmatch() is slow to start.
     */
    if (strncmp(name, pattern, strcspn(pattern, "*?[\\")) != 0)
        return false;
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

#endif
