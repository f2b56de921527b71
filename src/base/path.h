/* Joining and splitting paths. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include "base/arena.h"

/* `folder` may be "", and may end in a slash. */
const char *path_join(struct arena *arena, const char *folder, const char *name, runnel_error *err);

const char *path_base_name(const char *path);

/* What comes before the base name, slash included; "" if nothing does. */
const char *path_folder(struct arena *arena, const char *path, runnel_error *err);

#endif
