/* Python objects made once for things that last as long as a reader, such as names and classes. */
#ifndef MEMO_H
#define MEMO_H

#include "native.h"

enum { MEMO_RECENT_BITS = 7 };

/* Zeroed, it is empty. */
struct object_memo {
    PyObject *by_address;
    struct memo_entry {
        const void *key;
        PyObject *object;
    } recent[1 << MEMO_RECENT_BITS];
};

typedef PyObject *memo_maker(const void *key);

PyObject *memo_find(struct object_memo *memo, struct memo_entry *entry, const void *key, memo_maker *make);

/* A borrowed reference; NULL if `make` failed. `key` is not NULL. */
static inline PyObject *memo_get(struct object_memo *memo, const void *key, memo_maker *make)
{
    struct memo_entry *entry =
        &memo->recent[(uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - MEMO_RECENT_BITS)];
    return entry->key == key ? entry->object : memo_find(memo, entry, key, make);
}

/* The same for the str of a name. */
PyObject *memo_name(struct object_memo *memo, const char *name);

#endif
