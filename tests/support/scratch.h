/* A temporary folder for a test's files. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include "support/test.h"

#include "base/buffer.h"

/* cmocka fixtures: the folder is the working folder in between, and is then removed. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* Makes the folders on the way too. */
void scratch_write(const char *path, const char *text);

/* Every path below a folder, hidden ones too, sorted and joined by spaces. It lasts until the next call. */
const char *scratch_list(const char *folder);

#endif
