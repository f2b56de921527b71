/* Making, going through and removing folders with all that is in them. Links are never followed. */
#ifndef BASE_TREE_H
#define BASE_TREE_H

#include "base/error.h"

/* Like `mkdir -p`. */
bool tree_make(const char *path, runnel_error *err);

/* Calls `visit` with the path and the name of each entry, hidden ones too, until it returns false. */
typedef bool tree_visitor(void *context, const char *path, const char *name, runnel_error *err);
bool tree_visit(const char *folder, tree_visitor *visit, void *context, runnel_error *err);

/* Like `rm -rf`, as far as the system allows. */
void tree_remove(const char *path);

#endif
