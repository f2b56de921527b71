/* Opening an address in the user's browser. */
#ifndef CLI_BROWSER_H
#define CLI_BROWSER_H

#include "result/temporary.h"

/* Every user can see a program's arguments. So the browser is given a file in a private folder, and that file
 * leads on to the address. Remove the folder when the address is no longer served. */
bool browser_open(const char *address, struct temporary *folder, runnel_error *err);

#endif
