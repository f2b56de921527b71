/* What a trace.dat knows about the kernel's addresses: its symbols, and the strings that events point to. */
#ifndef INPUT_FORMATS_FTRACE_KERNEL_TEXT_H
#define INPUT_FORMATS_FTRACE_KERNEL_TEXT_H

#include "base/buffer.h"
#include "input/formats/tracing_data.h"

enum { LIMIT_KERNEL_TEXT_BYTES = 4096 }; /* Of a symbol, a string or a message. Longer ones are cut. */

struct addressed_text {
    uint64_t address;
    const char *text;
    uint32_t size, line;
};

struct address_table {
    struct addressed_text *rows; /* In order of address. */
    size_t count, capacity;
    bool is_loaded;
};

/* Zeroed but for `tracing`. Each table is made when it is first needed. */
struct kernel_text {
    const struct tracing_data *tracing;
    struct address_table symbols, strings;
};

bool kernel_text_load(struct kernel_text *kernel, enum tracepoint_pointee which, runnel_error *err);
void kernel_text_free(struct kernel_text *kernel);

/* Each of these appends text with no null byte. An address that is not known is shown in hexadecimal. */
void kernel_add_symbol(const struct kernel_text *kernel, uint64_t address, struct buffer *out);
void kernel_add_string(const struct kernel_text *kernel, uint64_t address, struct buffer *out);

/* From printk.c: what trace_printk() meant by a format and its packed arguments. It needs both tables. */
void kernel_add_message(const struct kernel_text *kernel, const char *format, struct byte_run arguments,
                        struct buffer *out);

#endif
