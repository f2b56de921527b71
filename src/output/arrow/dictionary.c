#include "output/arrow/dictionary.h"

#include <stdlib.h>

static bool is_whole(const struct dictionary *dictionary, runnel_error *err)
{
    return buffer_check(&dictionary->offsets, err) && buffer_check(&dictionary->bytes, err);
}

struct dictionary *dictionary_new(const struct dictionary *base, runnel_error *err)
{
    struct dictionary *dictionary = calloc(1, sizeof *dictionary);
    if (!dictionary) {
        fail_memory(err);
        return NULL;
    }
    atomic_init(&dictionary->users, 1);
    const int32_t start = 0;
    buffer_add(&dictionary->offsets, base ? base->offsets.data : (const char *)&start,
               base ? base->offsets.size : sizeof start);
    buffer_add(&dictionary->bytes, base ? base->bytes.data : "", base ? base->bytes.size : 0);
    dictionary->count = base ? base->count : 0;
    if (is_whole(dictionary, err))
        return dictionary;
    dictionary_release(dictionary);
    return NULL;
}

struct dictionary *dictionary_share(struct dictionary *dictionary)
{
    dictionary->users++;
    return dictionary;
}

void dictionary_release(struct dictionary *dictionary)
{
    if (!dictionary || --dictionary->users)
        return;
    buffer_free(&dictionary->offsets);
    buffer_free(&dictionary->bytes);
    free(dictionary);
}

bool labels_find(const struct labels *labels, const char *text, uint32_t *index)
{
    const uint32_t *found = map_get_text(&labels->indexes, text);
    if (found)
        *index = *found;
    return found != NULL;
}

bool labels_add(struct labels *labels, struct arena *arena, const char *text, uint32_t *index,
                runnel_error *err)
{
    struct dictionary *dictionary = labels->dictionary;
    if (labels_find(labels, text, index))
        return true;
    const char *key = arena_strdup(arena, text, err);
    uint32_t *slot = key ? ARENA_NEW(arena, uint32_t, 1, err) : NULL;
    if (!slot || !map_put_text(&labels->indexes, arena, key, slot, err))
        return false;
    add_valid_text(&dictionary->bytes, text, strlen(text));
    if (dictionary->bytes.size > INT32_MAX)
        return fail(err, RUNNEL_LIMIT, "the labels of one column take more than 2 GiB");
    const int32_t end = (int32_t)dictionary->bytes.size;
    buffer_add(&dictionary->offsets, &end, sizeof end);
    *index = *slot = dictionary->count++;
    return is_whole(dictionary, err);
}
