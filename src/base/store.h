/* Temporary bytes that are appended once and then read at any offset, by any thread. The first few megabytes
 * stay in memory. The rest go to a file under TMPDIR that has no name, so that no exit leaves it behind. */
#ifndef BASE_STORE_H
#define BASE_STORE_H

#include "base/buffer.h"

/* A zeroed store is empty. */
struct store {
    uint64_t size;

    /* Private. */
    struct buffer start;
    bool has_file;
    int descriptor;
};

bool store_add_bytes(struct store *store, const void *bytes, size_t size, runnel_error *err);
bool store_read(const struct store *store, uint64_t offset, void *to, size_t size, runnel_error *err);
void store_free(struct store *store);

#endif
