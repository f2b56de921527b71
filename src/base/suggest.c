#include "base/suggest.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 80 };

static int fold(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c == '-' ? '_' : c;
}

/* Insertions, deletions, replacements and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST_NAME + 1] = { { 0 } };
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            size_t skipped = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, skipped);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void suggest(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_size = strnlen(suggestion->typed, LONGEST_NAME + 1);
    size_t size = candidate ? strnlen(candidate, LONGEST_NAME + 1) : 0;
    if (!size || typed_size > LONGEST_NAME || size > LONGEST_NAME ||
        strcmp(candidate, suggestion->typed) == 0)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_size, candidate, size);
    if (distance > (typed_size + 1) / 3)
        return;
    /* Ties go by spelling, so the order of the candidates does not matter. */
    if (!suggestion->best || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_hint(struct suggestion *suggestion)
{
    if (!suggestion->best)
        return "";
    snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean \"%s\"?", suggestion->best);
    return suggestion->hint;
}
