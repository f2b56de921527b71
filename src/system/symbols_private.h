/* What symbols.c, which reads the files, gives to symbol_finder.c, which remembers its answers. Any thread
 * may call these. They give NULL for lack of memory. */
#ifndef SYSTEM_SYMBOLS_PRIVATE_H
#define SYSTEM_SYMBOLS_PRIVATE_H

#include "system/symbols.h"

/* `load` is NULL if the maps have nothing at the address. */
const struct symbol *symbols_describe(struct symbols *symbols, const struct load *load, uint64_t address);
const struct function *symbols_function(struct symbols *symbols, const struct load *load, uint64_t address,
                                        bool must_be_start);

/* `map` holds the kernel's mappings, and may be NULL. */
const struct function *symbols_kernel_function(struct symbols *symbols, const struct address_map *map,
                                               uint64_t address);

#endif
