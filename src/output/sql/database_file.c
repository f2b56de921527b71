#include "output/sql/database_file.h"

#include <fcntl.h>
#include <unistd.h>

/* The format fixes all these but the page's size. */
enum {
    PAGE_BYTES = 4096,
    FILE_HEADER_BYTES = 100, /* The start of page 1, which is also the root of the schema. */
    LEAF_PAGE = 13,
    INTERIOR_PAGE = 5,
    LEAF_HEADER_BYTES = 8,
    INTERIOR_HEADER_BYTES = 12,
    CELL_POINTER_BYTES = 2,
    PAGE_NUMBER_BYTES = 4,
    OVERFLOW_BYTES = PAGE_BYTES - PAGE_NUMBER_BYTES,
    MOST_LOCAL_BYTES = PAGE_BYTES - 35, /* Of a record, in its leaf. */
    LEAST_LOCAL_BYTES = (PAGE_BYTES - 12) * 32 / 255 - 23,
    LOCK_PAGE = (1 << 30) / PAGE_BYTES + 1, /* SQLite locks bytes of it, so it holds nothing. */
};

/* The limits that SQLite is built with by default. */
enum { MOST_PAGES = (1 << 30) - 1, MOST_RECORD_BYTES = 1000000000 };

/* An interior page needs two children, so that many are left over whenever one is written. A page has room
 * for one more than CHILDREN, whatever their keys. */
enum { CHILDREN = 256, LEAST_CHILDREN = 2 };

struct child_page {
    uint64_t last_row;
    uint32_t number;
};

static void store_big_endian(char *to, uint32_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = (char)(number >> 8 * (size - 1 - i));
}

static uint32_t next_page_number(const struct database_file *file)
{
    return file->page_count + 1 + (file->page_count + 1 == LOCK_PAGE);
}

/* A zeroed page, which lasts until the next. Its number is `page_count`. NULL with `err` set. */
static char *add_page(struct database_file *file, runnel_error *err)
{
    const uint32_t number = next_page_number(file);
    const size_t size = (size_t)(number - file->page_count) * PAGE_BYTES;
    if (number > MOST_PAGES)
        error_set(err, RUNNEL_LIMIT, "a database holds at most 4 TiB; export a part of the trace");
    if (failed(err) || !sink_offer(&file->sink, &file->pages, err))
        return NULL;
    char *start = buffer_reserve(&file->pages, size);
    if (!start) {
        fail_memory(err);
        return NULL;
    }
    memset(start, 0, size);
    file->pages.size += size;
    file->page_count = number;
    return start + size - PAGE_BYTES;
}

/* In the calls that fill a page, `header` is its start, or in page 1 the end of the file's header. */
static void put_page_header(char *header, char type, size_t cell_count, size_t first_cell)
{
    header[0] = type;
    store_big_endian(header + 3, (uint32_t)cell_count, 2);
    store_big_endian(header + 5, (uint32_t)first_cell, 2);
}

static size_t leaf_size(const struct table_tree *table)
{
    return LEAF_HEADER_BYTES + table->cell_starts.size + table->cells.size;
}

static void fill_leaf(char *page, char *header, struct table_tree *table)
{
    const size_t count = table->cell_starts.size / sizeof(uint16_t), first = PAGE_BYTES - table->cells.size;
    put_page_header(header, LEAF_PAGE, count, first);
    for (size_t i = 0; i < count; i++) {
        uint16_t start;
        memcpy(&start, table->cell_starts.data + i * sizeof start, sizeof start);
        store_big_endian(header + LEAF_HEADER_BYTES + i * CELL_POINTER_BYTES, (uint32_t)first + start,
                         CELL_POINTER_BYTES);
    }
    if (count)
        memcpy(page + first, table->cells.data, table->cells.size);
    table->cells.size = table->cell_starts.size = 0;
}

static size_t child_count(const struct buffer *children)
{
    return children->size / sizeof(struct child_page);
}

static struct child_page child_at(const struct buffer *children, size_t index)
{
    struct child_page child;
    memcpy(&child, children->data + index * sizeof child, sizeof child);
    return child;
}

/* Takes the first `count` children. Each has a cell but the last, which the header points to. */
static void fill_interior(char *page, char *header, struct buffer *children, size_t count)
{
    size_t first = PAGE_BYTES;
    for (size_t i = 0; i + 1 < count; i++) {
        const struct child_page child = child_at(children, i);
        first -= PAGE_NUMBER_BYTES + varint_size(child.last_row);
        store_big_endian(page + first, child.number, PAGE_NUMBER_BYTES);
        put_varint(page + first + PAGE_NUMBER_BYTES, child.last_row);
        store_big_endian(header + INTERIOR_HEADER_BYTES + i * CELL_POINTER_BYTES, (uint32_t)first,
                         CELL_POINTER_BYTES);
    }
    put_page_header(header, INTERIOR_PAGE, count - 1, first);
    store_big_endian(header + LEAF_HEADER_BYTES, child_at(children, count - 1).number, PAGE_NUMBER_BYTES);
    children->size -= count * sizeof(struct child_page);
    memmove(children->data, children->data + count * sizeof(struct child_page), children->size);
}

/* Notes the page that was added last as a child at that level. */
static bool add_child(const struct database_file *file, struct table_tree *table, size_t level,
                      uint64_t last_row, runnel_error *err)
{
    buffer_add(&table->children[level], &(struct child_page){ last_row, file->page_count },
               sizeof(struct child_page));
    return buffer_check(&table->children[level], err);
}

static bool write_interior(struct database_file *file, struct table_tree *table, size_t level, size_t count,
                           runnel_error *err)
{
    const uint64_t last_row = child_at(&table->children[level], count - 1).last_row;
    char *page = add_page(file, err);
    if (!page)
        return false;
    fill_interior(page, page, &table->children[level], count);
    return level + 1 == MOST_TREE_LEVELS || add_child(file, table, level + 1, last_row, err);
}

static bool write_full_interiors(struct database_file *file, struct table_tree *table, runnel_error *err)
{
    for (size_t level = 0; level < MOST_TREE_LEVELS; level++)
        if (child_count(&table->children[level]) == CHILDREN + LEAST_CHILDREN &&
            !write_interior(file, table, level, CHILDREN, err))
            return false;
    return true;
}

static bool write_leaf(struct database_file *file, struct table_tree *table, runnel_error *err)
{
    char *page = add_page(file, err);
    if (!page)
        return false;
    fill_leaf(page, page, table);
    return add_child(file, table, 0, table->row_count, err) && write_full_interiors(file, table, err);
}

/* Writes all the pages that are left but the root, and gives the children of that. NULL with `err` set. */
static struct buffer *write_below_root(struct database_file *file, struct table_tree *table,
                                       runnel_error *err)
{
    size_t level = 0;
    if (!write_leaf(file, table, err))
        return NULL;
    for (; level + 1 < MOST_TREE_LEVELS && table->children[level + 1].size; level++)
        if (!write_interior(file, table, level, child_count(&table->children[level]), err) ||
            !write_full_interiors(file, table, err))
            return NULL;
    return &table->children[level];
}

/* The root is the last page that it adds. */
static bool write_rest(struct database_file *file, struct table_tree *table, runnel_error *err)
{
    struct buffer *children = write_below_root(file, table, err);
    if (!children || child_count(children) == 1)
        return children != NULL;
    char *root = add_page(file, err);
    if (root)
        fill_interior(root, root, children, child_count(children));
    return root != NULL;
}

/* How much of a record stays in its leaf. */
static size_t local_size(size_t size)
{
    if (size <= MOST_LOCAL_BYTES)
        return size;
    const size_t rest = LEAST_LOCAL_BYTES + (size - LEAST_LOCAL_BYTES) % OVERFLOW_BYTES;
    return rest <= MOST_LOCAL_BYTES ? rest : LEAST_LOCAL_BYTES;
}

/* Puts the start of the record at `to`, and the rest in a chain of overflow pages. */
static bool put_long_record(struct database_file *file, struct sql_record *record, char *to,
                            runnel_error *err)
{
    const size_t size = sql_record_size(record);
    size_t done = local_size(size);
    char *bytes = buffer_reserve(&file->long_record, size);
    if (!bytes)
        return fail_memory(err);
    sql_record_take(record, bytes);
    memcpy(to, bytes, done);
    store_big_endian(to + done, next_page_number(file), PAGE_NUMBER_BYTES);
    while (done < size) {
        const size_t part = MIN(size - done, (size_t)OVERFLOW_BYTES);
        char *page = add_page(file, err);
        if (!page)
            return false;
        memcpy(page + PAGE_NUMBER_BYTES, bytes + done, part);
        done += part;
        store_big_endian(page, done < size ? next_page_number(file) : 0, PAGE_NUMBER_BYTES);
    }
    return true;
}

bool database_file_add_row(struct database_file *file, struct table_tree *table, struct sql_record *record,
                           runnel_error *err)
{
    const size_t size = sql_record_size(record), local = local_size(size);
    const size_t cell_size = varint_size(size) + varint_size(table->row_count + 1) + local +
                             (local < size ? PAGE_NUMBER_BYTES : 0);
    if (!buffer_check(&record->types, err) || !buffer_check(&record->values, err))
        return false;
    if (size > MOST_RECORD_BYTES)
        return fail(err, RUNNEL_LIMIT, "a row has %zu bytes, and SQLite reads at most %d", size,
                    MOST_RECORD_BYTES);
    if (leaf_size(table) + CELL_POINTER_BYTES + cell_size > PAGE_BYTES && !write_leaf(file, table, err))
        return false;
    buffer_add(&table->cell_starts, &(uint16_t){ (uint16_t)table->cells.size }, sizeof(uint16_t));
    char *to = buffer_reserve(&table->cells, cell_size);
    if (!to || table->cell_starts.exhausted)
        return fail_memory(err);
    table->cells.size += cell_size;
    to = put_varint(put_varint(to, size), ++table->row_count);
    if (local < size)
        return put_long_record(file, record, to, err);
    sql_record_take(record, to);
    return true;
}

static void add_text(struct sql_record *record, const char *text)
{
    sql_record_add(record, &(struct sql_cell){ SQL_TEXT, .bytes = text, .size = strlen(text) });
}

bool database_file_declare(struct database_file *file, const char *name, const char *statement,
                           struct table_tree *table, runnel_error *err)
{
    struct sql_record record = { 0 };
    if (failed(err) || (table && !write_rest(file, table, err)))
        return false;
    /* The columns of sqlite_schema: type, name, tbl_name, rootpage and sql. */
    add_text(&record, table ? "table" : "view");
    add_text(&record, name);
    add_text(&record, name);
    sql_record_add(&record, &(struct sql_cell){ SQL_INTEGER, .integer = table ? file->page_count : 0 });
    add_text(&record, statement);
    database_file_add_row(file, &file->schema, &record, err);
    sql_record_free(&record);
    return !failed(err);
}

bool database_file_open(struct database_file *file, const char *path, runnel_error *err)
{
    *file = (struct database_file){ .sink = { open(path, O_WRONLY | O_CLOEXEC), .name = path } };
    /* Page 1 is filled in last. */
    return file->sink.descriptor < 0 ? fail_errno(err, "open", path) : add_page(file, err) != NULL;
}

static void put_file_header(char *page, uint32_t page_count)
{
    static const char magic[] = "SQLite format 3";
    const struct {
        uint8_t offset, size;
        uint32_t value;
    } fields[] = {
        { 16, 2, PAGE_BYTES }, { 18, 2, 0x0101 }, /* It is written and read with a rollback journal. */
        { 21, 3, 0x402020 }, /* The shares of a page that a record may take, which are fixed. */
        { 24, 4, 1 },        /* How often the file was changed. */
        { 28, 4, page_count }, { 40, 4, 1 }, /* How often the schema was changed. */
        { 44, 4, 4 },                        /* The schema's format, in which 0 and 1 take no bytes. */
        { 56, 4, 1 },                        /* Text is UTF-8. */
        { 92, 4, 1 },                        /* The change for which the count of pages holds. */
    };
    memcpy(page, magic, sizeof magic);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_big_endian(page + fields[i].offset, fields[i].value, fields[i].size);
}

/* The root of the schema is always an interior page: unlike any other, page 1 may have a single child. */
static bool write_first_page(struct database_file *file, runnel_error *err)
{
    char page[PAGE_BYTES] = { 0 };
    struct buffer *children = write_below_root(file, &file->schema, err);
    if (!children || !sink_write(&file->sink, &file->pages, err))
        return false;
    put_file_header(page, file->page_count);
    fill_interior(page, page + FILE_HEADER_BYTES, children, child_count(children));
    if (lseek(file->sink.descriptor, 0, SEEK_SET) != 0)
        return fail_errno(err, "write", file->sink.name);
    buffer_add(&file->pages, page, sizeof page);
    return sink_write(&file->sink, &file->pages, err);
}

bool database_file_close(struct database_file *file, runnel_error *err)
{
    if (!failed(err))
        write_first_page(file, err);
    if (file->sink.descriptor >= 0 && close(file->sink.descriptor) != 0)
        fail_errno(err, "write", file->sink.name);
    table_tree_free(&file->schema);
    buffer_free(&file->pages);
    buffer_free(&file->long_record);
    return !failed(err);
}

void table_tree_free(struct table_tree *table)
{
    buffer_free(&table->cells);
    buffer_free(&table->cell_starts);
    for (size_t level = 0; level < MOST_TREE_LEVELS; level++)
        buffer_free(&table->children[level]);
}
