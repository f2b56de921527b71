/* Swapping the content of a folder for a new one, which waits in a temporary folder inside it.
 *
 * Where the two cannot change places in one step, their entries move one by one. The names in the temporary
 * folder then tell how far the swap has come, so that a later run can finish or undo it:
 *
 *   new        the new content, or what has not moved in yet
 *   old        the old content while it is moving out; it goes back
 *   replaced   the old content once it is all out; the new content goes in
 *   discarded  the old content once the new is on disk
 *
 * Nothing here allocates. Each `temporary` is the absolute path of a temporary folder. */
#ifndef RESULT_SWAP_H
#define RESULT_SWAP_H

#include "base/error.h"

#define SWAP_NEW "new"

/* Whether a folder holds anything but temporary folders. */
bool folder_has_content(const char *folder);

/* The new content takes the old one's place, and is there on disk. After a failure the old one is back. */
bool swap_content(const char *temporary, runnel_error *err);

/* For new content that is written in place: moves the old content out. It comes back when the swap is
 * settled, if the folder is still empty then and swap_commit() was not called. */
bool swap_set_aside(const char *temporary, runnel_error *err);
bool swap_commit(const char *temporary, runnel_error *err);

/* Finishes or undoes a swap that stopped halfway, if there is one. Returns whether the temporary folder then
 * holds nothing that is needed. */
bool swap_settle(const char *temporary);

#endif
