/* Reading the symbols and the debugging information of one executable or library, with libdw. */
#ifndef SYSTEM_BINARY_H
#define SYSTEM_BINARY_H

#include "base/arena.h"

struct binary_request {
    const char *path;
    const char *debug_folder;
    const uint8_t *build_id; /* What the traced file had; NULL if the trace does not say. */
    size_t build_id_size;
};

/* Its strings are NULL where nothing is known, and last until the binary is closed. */
struct binary_place {
    const char *function;
    uint64_t function_offset;
    const char *source_path;
    uint64_t line;
};

struct binary;

/* Fails in a build that lacks libdw. */
bool binary_check_support(runnel_error *err);

/* NULL if the file is missing, is no ELF file, or is another build. The request must outlast the binary. */
struct binary *binary_open(const struct binary_request *request);

/* `address` counts from where a position-independent file was loaded, and is otherwise absolute. */
struct binary_place binary_find(struct binary *binary, uint64_t address);

void binary_close(struct binary *binary);

#endif
