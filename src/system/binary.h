/* Reading the symbols and the debugging information of one executable or library, with libdw. */
#ifndef SYSTEM_BINARY_H
#define SYSTEM_BINARY_H

#include "base/arena.h"
#include "system/function_table.h"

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

enum binary_fault { BINARY_SOUND, BINARY_UNREADABLE, BINARY_OTHER_BUILD, BINARY_FAULTS };

/* NULL if the file is missing, is no ELF file, or is another build. The request must outlast the binary. */
struct binary *binary_open(const struct binary_request *request, enum binary_fault *fault);

/* The address of one of the file's bytes. False if no segment loads it. */
bool binary_address_of_offset(struct binary *binary, uint64_t offset, uint64_t *address);

/* The part of the file that is mapped for its code. False unless exactly one segment holds code. */
bool binary_code_segment(struct binary *binary, uint64_t *offset, uint64_t *size);

/* Clears the bit that marks a Thumb function's address, if the file is for Arm. */
uint64_t binary_code_address(const struct binary *binary, uint64_t address);

/* Adds those of its symbol table, or of its separate debugging file's. Their names last until it is closed.
 */
bool binary_list_functions(struct binary *binary, struct function_table *table, runnel_error *err);

/* A symbol's name as its source has it, with no version. NULL for lack of memory. */
const char *binary_demangle(struct arena *arena, const char *name, runnel_error *err);

/* `address` counts from where a position-independent file was loaded, and is otherwise absolute. */
struct binary_place binary_find(struct binary *binary, uint64_t address);

void binary_close(struct binary *binary);

#endif
