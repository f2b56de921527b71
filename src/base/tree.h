/* Making, going through and removing folders with all that is in them. Links are never followed. */
#ifndef BASE_TREE_H
#define BASE_TREE_H

#include "base/error.h"

/* Functions that recurse through folders stop at this depth, so that the stack cannot overflow. */
enum { TREE_DEEPEST = 300 };

/* Like `mkdir -p`. */
bool tree_make(const char *path, runnel_error *err);

/* Calls `visit` with the path and the name of each entry, hidden ones too, until it returns false. It
 * allocates nothing. */
typedef bool tree_visitor(void *context, const char *path, const char *name, runnel_error *err);
bool tree_visit(const char *folder, tree_visitor *visit, void *context, runnel_error *err);

/* Like `rm -rf`, as far as the system allows, and within one file system. It allocates nothing. */
void tree_remove(const char *path);

/* Waits until a file, or the list of a folder's entries, is on disk. */
bool path_sync(const char *path, runnel_error *err);

/* These two take absolute paths with no link, "." or ".." in them. A path is within itself. */
bool path_is_within(const char *inner, const char *outer);

/* Cuts off the last step. False at the root. */
bool path_go_up(char *path);

#endif
