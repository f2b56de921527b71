/* The system's libraries that one feature needs are loaded when it is first used. Loading them all would be
 * most of the time that a short command takes. */
#ifndef BASE_LIBRARY_H
#define BASE_LIBRARY_H

#include "base/error.h"

#include <stdatomic.h>

/* cmake/Dependencies.cmake knows them by the same names, and finds the name of each one's file. */
enum library_id {
    LIBRARY_ARCHIVE,
    LIBRARY_BZIP2,
    LIBRARY_CRYPTO,
    LIBRARY_CXX,
    LIBRARY_DW,
    LIBRARY_EVENT,
    LIBRARY_SQLITE,
    LIBRARY_XZ,
    LIBRARY_YAML,
    LIBRARY_ZLIB,
    LIBRARY_ZSTD,
    LIBRARY_COUNT,
};

struct library {
    enum library_id id;
    const char *purpose; /* For the message, as in "reading an archive". */
    const char *names;   /* Of its functions. Each ends with a null byte, and an empty one is last. */
    void *functions;     /* A pointer for each name. */
    atomic_bool is_loaded;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member. */
#define LIBRARY_POINTER(function) __typeof__(function) *function;
#define LIBRARY_NAME(function) #function "\0"

/* `FUNCTIONS(X)` applies X to the name of each function. After library_load(&NAME_library), NAME.f() calls
 * f().
 */
#define DEFINE_LIBRARY(name, id, purpose, FUNCTIONS)                                                         \
    static struct {                                                                                          \
        FUNCTIONS(LIBRARY_POINTER)                                                                           \
    }(name);                                                                                                 \
    static struct library name##_library = { id, purpose, FUNCTIONS(LIBRARY_NAME), &(name), false }

/* Any thread may call it, at little cost once it has succeeded. A library is never unloaded. */
bool library_load(struct library *library, runnel_error *err);

#endif
