/* The texts that a dictionary-encoded column points to. Batches share them, so that readers see one set. */
#ifndef OUTPUT_ARROW_DICTIONARY_H
#define OUTPUT_ARROW_DICTIONARY_H

#include "base/buffer.h"
#include "base/map.h"
#include "base/utf8.h"

#include <stdatomic.h>

struct dictionary {
    atomic_size_t users;
    struct dictionary *next; /* In its owner's list. */
    struct buffer offsets, bytes;
    uint32_t count;
};

/* A dictionary under construction. Zeroed, it is empty. */
struct labels {
    struct dictionary *dictionary;
    struct map indexes;
};

/* A copy of `base`, which may be NULL, with one user. */
struct dictionary *dictionary_new(const struct dictionary *base, runnel_error *err);
struct dictionary *dictionary_share(struct dictionary *dictionary);
/* `dictionary` may be NULL. */
void dictionary_release(struct dictionary *dictionary);

bool labels_find(const struct labels *labels, const char *text, uint32_t *index);

/* Finds the text, or adds it. `labels` must have a dictionary. */
bool labels_add(struct labels *labels, struct arena *arena, const char *text, uint32_t *index,
                runnel_error *err);

#endif
