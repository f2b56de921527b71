/* Temporary copies of data files, encrypted with a key that only this process has. */
#ifndef INPUT_SCRATCH_H
#define INPUT_SCRATCH_H

#include "input/trace_folder.h"

/* Encrypts, in place, bytes that are to be written at `offset` of an existing file. `key` may be NULL. */
bool scratch_encrypt(const struct packet_key *key, const char *path, uint64_t offset, uint8_t *bytes,
                     size_t size, runnel_error *err);

/* Makes reading the file undo that. Any thread may then read it. */
void scratch_attach(struct data_file *file, const struct packet_key *key);

#endif
