/* Unpacking tar, zip and single compressed files, with libarchive. */
#ifndef INPUT_ARCHIVE_UNPACK_H
#define INPUT_ARCHIVE_UNPACK_H

#include "input/archive/members.h"

enum { ARCHIVE_START_BYTES = 512 };

/* By a file's first bytes, padded with zeros. */
bool archive_matches(const uint8_t start[ARCHIVE_START_BYTES]);

/* Reads the open file at `path`, of `size` bytes, once. Damage goes in the members' faults, and is a failure
 * only if nothing survives. Whatever happens, call members_free(). */
bool archive_unpack(int descriptor, const char *path, uint64_t size, struct archive_members *members,
                    runnel_error *err);

#endif
