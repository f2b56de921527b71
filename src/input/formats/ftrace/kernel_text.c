#include "input/formats/ftrace/kernel_text.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdlib.h>

/* An address further than this from the symbol before it lies in code that the table does not list. */
enum { LARGEST_FUNCTION = 1 << 20 };

static const char *find(const char *at, const char *end, char wanted)
{
    const char *found = memchr(at, wanted, (size_t)(end - at));
    return found ? found : end;
}

/* A symbol is `ffffffff81000000 T name`, with any module after a tab. A string is `0xffff... : "text"`. */
static bool parse_line(const char *at, const char *end, bool is_symbol, struct addressed_text *row)
{
    at += !is_symbol && end - at > 2 ? strlen("0x") : 0;
    for (; at < end && digit_value(*at) < 16; at++)
        row->address = row->address << 4 | digit_value(*at);
    if (end - at < 4 || (is_symbol && (at[1] | 0x20) == 'a'))
        return false;
    row->text = at + (is_symbol ? strlen(" T ") : strlen(" : \""));
    end = is_symbol ? find(row->text, end, '\t') : MAX(row->text, end - 1);
    row->size = (uint32_t)strnlen(row->text, (size_t)MIN(end - row->text, LIMIT_KERNEL_TEXT_BYTES));
    /* Addresses are zero if they were hidden from the recorder. On Arm, "$x" and the like name no function.
     */
    return row->address && (!is_symbol || (row->size && *row->text != '$'));
}

static int compare_rows(const void *left, const void *right)
{
    const struct addressed_text *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->line, b->line);
}

bool kernel_text_load(struct kernel_text *kernel, enum tracepoint_pointee which, runnel_error *err)
{
    const bool is_symbol = which == POINTS_TO_FUNCTION;
    struct address_table *table = is_symbol ? &kernel->symbols : &kernel->strings;
    const struct byte_run text = is_symbol ? kernel->tracing->kallsyms : kernel->tracing->printk_formats;
    if (table->is_loaded || !text.size)
        return true;
    table->is_loaded = true;
    bool is_sorted = true;
    for (const char *at = (const char *)text.data, *end = at + text.size; at < end;) {
        const char *line_end = find(at, end, '\n');
        struct addressed_text row = { .line = (uint32_t)table->count };
        if (parse_line(at, line_end, is_symbol, &row)) {
            if (!ARRAY_RESERVE(table->rows, table->capacity, table->count, err))
                return false;
            is_sorted &= !table->count || table->rows[table->count - 1].address <= row.address;
            table->rows[table->count++] = row;
        }
        at = line_end + (line_end < end);
    }
    if (!is_sorted)
        qsort(table->rows, table->count, sizeof *table->rows, compare_rows);
    return true;
}

void kernel_text_free(struct kernel_text *kernel)
{
    free(kernel->symbols.rows);
    free(kernel->strings.rows);
}

/* Appends the address itself, and returns NULL, if no row is at most `reach` before it. */
static const struct addressed_text *look_up(const struct address_table *table, uint64_t address,
                                            uint64_t reach, struct buffer *out)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && address - table->rows[low - 1].address <= reach)
        return &table->rows[low - 1];
    buffer_printf(out, "0x%" PRIx64, address);
    return NULL;
}

void kernel_add_symbol(const struct kernel_text *kernel, uint64_t address, struct buffer *out)
{
    const struct addressed_text *row = look_up(&kernel->symbols, address, LARGEST_FUNCTION, out);
    if (row)
        buffer_add(out, row->text, row->size);
}

void kernel_add_string(const struct kernel_text *kernel, uint64_t address, struct buffer *out)
{
    const struct addressed_text *row = look_up(&kernel->strings, address, 0, out);
    for (uint32_t i = 0; row && i < row->size; i++) {
        const char next = row->text[i] == '\\' && i + 1 < row->size ? row->text[i + 1] : '\0';
        const char meant = next == 'n' ? '\n' : next == 't' ? '\t' : next == '"' ? '"' : '\0';
        buffer_add_char(out, meant ? meant : row->text[i]);
        i += meant != '\0';
    }
}
