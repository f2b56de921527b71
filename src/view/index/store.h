/* The index's pages, which are appended to one file. The file is made only when memory holds too many. */
#ifndef VIEW_INDEX_STORE_H
#define VIEW_INDEX_STORE_H

#include "base/buffer.h"
#include "result/temporary.h"

struct page {
    uint64_t offset;
    uint32_t size, checksum;
};

struct page_store {
    const char *cache_folder; /* Where to make a file that may be kept; NULL for one that has no name. */
    bool stays_in_memory;
    int descriptor;         /* -1 while there is no file. */
    uint64_t file_size;     /* The offset of `recent`. */
    struct buffer recent;   /* Pages that are not yet written. */
    struct temporary draft; /* Holds the file, if that may be kept. */
    char path[PATH_MAX];
};

#define EMPTY_PAGE_STORE ((struct page_store){ .descriptor = -1 })

bool page_store_add(struct page_store *store, const void *bytes, size_t size, struct page *page,
                    runnel_error *err);

/* A page that is too large to hold in memory, and so is added in pieces. No other may be added meanwhile. */
struct open_page {
    struct page page;
    uint64_t hash;
};

struct open_page page_store_begin(const struct page_store *store);

/* Moves bytes from the start of the buffer to the page, if there are enough, or all if they are the last. */
bool page_store_extend(struct page_store *store, struct open_page *open, struct buffer *bytes, bool is_last,
                       runnel_error *err);

/* Replaces the content of `bytes`. It fails with RUNNEL_INVALID if the page is damaged. */
bool page_store_read(const struct page_store *store, const struct page *page, struct buffer *bytes,
                     runnel_error *err);

/* Makes the file if there is none, and writes the recent pages to it. */
bool page_store_flush(struct page_store *store, runnel_error *err);

void page_store_free(struct page_store *store);

#endif
