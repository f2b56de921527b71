#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/groups.h"

#include <stdlib.h>

/* The groups go to the database, and start again empty, when they are this large or this many. */
enum { MOST_BYTES = 4 << 20, MOST_GROUPS = 1 << 15 };

enum { RECENT_BITS = 12 };

struct row_group {
    struct row_group *next;
    const char *key; /* Packed cells, as are the rows. */
    struct buffer rows;
    int64_t row_count, last_time;
};

/* Finds a group with no look at text: a name is known by its address. */
struct recent_group {
    uint64_t identities[MOST_ORDER_KEYS];
    struct row_group *group;
};

struct row_groups {
    struct session *session;
    const struct relation *relation;
    struct search_order keys;
    struct arena arena;
    size_t *packed_columns, packed_count; /* Those that are used and are no keys. */
    bool keeps_times, keeps_ids;
    struct sql_cell *cells;
    char table[32];
    sqlite3_stmt *statement; /* It inserts lists, and later selects them. */

    /* While rows are gathered. */
    struct arena group_arena;
    struct map by_key;
    struct row_group *first;
    struct buffer key;
    size_t bytes;
    struct recent_group recent[1 << RECENT_BITS];

    /* While they are given. */
    const char *next_row;
    int64_t rows_left, last_time;
};

/* A packed cell is a byte with its type and the length of a word, that word, and any text. The word is the
 * number, or the text's size. Reading it loads 8 bytes, so that many must follow the last cell. */
static ALWAYS_INLINE void pack_cell(struct buffer *out, const struct sql_cell *cell)
{
    const bool has_bytes = cell->type == SQL_TEXT || cell->type == SQL_BLOB;
    uint64_t word = has_bytes ? cell->size : cell->type == SQL_INTEGER ? (uint64_t)cell->integer : 0;
    if (cell->type == SQL_REAL)
        memcpy(&word, &cell->real, sizeof word);
    const unsigned length = (unsigned)(71 - __builtin_clzll(word | 1)) / 8;
    char *to = buffer_reserve(out, 1 + sizeof word);
    if (!to)
        return;
    *to = (char)((unsigned)cell->type << 4 | length);
    store_le64(to + 1, word);
    buffer_commit(out, to + 1 + length);
    if (has_bytes)
        buffer_add(out, cell->bytes, cell->size);
}

/* Gives the next cell's place. */
static ALWAYS_INLINE const char *unpack_cell(const char *from, struct sql_cell *cell)
{
    const enum sql_type type = (enum sql_type)((uint8_t)*from >> 4);
    const unsigned length = *from & 15;
    const uint64_t word = load_le64(from + 1) & low_mask(8 * length);
    const size_t size = type == SQL_TEXT || type == SQL_BLOB ? (size_t)word : 0;
    *cell = (struct sql_cell){ type, (int64_t)word, double_from_bits(word), from + 1 + length, size };
    return cell->bytes + size;
}

static bool end_cells(struct buffer *cells, runnel_error *err)
{
    buffer_add(cells, &(uint64_t){ 0 }, sizeof(uint64_t));
    return buffer_check(cells, err);
}

static bool store_group(struct row_groups *groups, struct row_group *group, runnel_error *err)
{
    sqlite3 *database = groups->session->copies;
    const char *key = group->key;
    struct sql_cell cell;
    if (!end_cells(&group->rows, err))
        return false;
    sql_check(database, sqlite3_bind_int64(groups->statement, 1, group->row_count), err);
    sql_check(database, sqlite3_bind_blob64(groups->statement, 2, group->rows.data, group->rows.size, NULL),
              err);
    for (int i = 0; i < groups->keys.count; i++) {
        key = unpack_cell(key, &cell);
        sql_check(database, sql_bind_cell(groups->statement, 3 + i, &cell), err);
    }
    if (!failed(err))
        sql_check(database, sqlite3_step(groups->statement), err);
    sqlite3_reset(groups->statement);
    return !failed(err);
}

/* With `err` set, it only frees them. */
static bool store_groups(struct row_groups *groups, runnel_error *err)
{
    for (struct row_group *group = groups->first; group; group = group->next) {
        if (!failed(err))
            store_group(groups, group, err);
        buffer_free(&group->rows);
    }
    arena_reset(&groups->group_arena);
    memset(groups->recent, 0, sizeof groups->recent);
    groups->by_key = (struct map){ 0 };
    groups->first = NULL;
    groups->bytes = 0;
    return !failed(err);
}

static NEVER_INLINE struct row_group *find_group(struct row_groups *groups, struct table_scan *scan,
                                                 runnel_error *err)
{
    struct buffer *key = &groups->key;
    struct sql_cell cell;
    key->size = 0;
    for (int i = 0; i < groups->keys.count; i++)
        if (row_read(&scan->rows, scan->relation, (size_t)groups->keys.keys[i].iColumn, &scan->row, &cell,
                     err))
            pack_cell(key, &cell);
    if (failed(err) || !end_cells(key, err))
        return NULL;
    struct row_group *group = map_get(&groups->by_key, key->data, key->size);
    if (group)
        return group;
    const struct row_group made = { groups->first,
                                    .key = arena_copy(&groups->group_arena, key->data, key->size, err) };
    group = made.key ? arena_copy(&groups->group_arena, &made, sizeof made, err) : NULL;
    if (!group || !map_put(&groups->by_key, &groups->group_arena, made.key, key->size, group, err))
        return NULL;
    return groups->first = group;
}

/* Rows with one identity have one value. */
static ALWAYS_INLINE uint64_t identity_of(const struct sql_column *column, const struct sql_row *row)
{
    return column->type == SQL_TEXT ? (uintptr_t)row_name(row, column->source)
                                    : (uint64_t)row_thread_number(row, column->source);
}

static ALWAYS_INLINE struct row_group *group_of(struct row_groups *groups, struct table_scan *scan,
                                                runnel_error *err)
{
    uint64_t identities[MOST_ORDER_KEYS], hash = 0, difference = 0;
    const int count = groups->keys.count;
    for (int i = 0; i < count; i++) {
        identities[i] = identity_of(&scan->relation->columns[groups->keys.keys[i].iColumn], &scan->row);
        hash = (hash + identities[i]) * UINT64_C(0x9E3779B97F4A7C15);
    }
    struct recent_group *recent = &groups->recent[hash >> (64 - RECENT_BITS)];
    for (int i = 0; i < count; i++) {
        difference |= recent->identities[i] ^ identities[i];
        recent->identities[i] = identities[i];
    }
    if (UNLIKELY(difference || !recent->group))
        recent->group = find_group(groups, scan, err);
    return recent->group;
}

/* Times take few bytes as their differences from the one before in the list. */
static ALWAYS_INLINE void subtract_last(struct sql_cell *time, int64_t *last)
{
    if (time->type != SQL_INTEGER)
        return;
    const int64_t before = *last;
    *last = time->integer;
    time->integer = (int64_t)((uint64_t)time->integer - (uint64_t)before);
}

static ALWAYS_INLINE void add_last(struct sql_cell *time, int64_t *last)
{
    if (time->type == SQL_INTEGER)
        time->integer = *last = (int64_t)((uint64_t)time->integer + (uint64_t)*last);
}

static bool add_row(struct row_groups *groups, struct table_scan *scan, runnel_error *err)
{
    struct row_group *group = group_of(groups, scan, err);
    struct sql_cell cell;
    if (!group)
        return false;
    const size_t size = group->rows.size;
    for (size_t i = 0; i < groups->packed_count; i++) {
        if (!row_read(&scan->rows, scan->relation, groups->packed_columns[i], &scan->row, &cell, err))
            return false;
        if (!i && groups->keeps_times)
            subtract_last(&cell, &group->last_time);
        pack_cell(&group->rows, &cell);
    }
    if (groups->keeps_ids)
        pack_cell(&group->rows, &(struct sql_cell){ SQL_INTEGER, .integer = table_scan_row_id(scan) });
    group->row_count++;
    groups->bytes += group->rows.size - size;
    return (groups->bytes < MOST_BYTES && groups->by_key.count < MOST_GROUPS) || store_groups(groups, err);
}

static bool choose_columns(struct row_groups *groups, uint64_t used, runnel_error *err)
{
    const size_t count = groups->relation->column_count;
    groups->cells = ARENA_NEW(&groups->arena, struct sql_cell, count + 1, err);
    for (size_t i = 0; i < count; i++)
        if (column_is_used(used, i) && !order_has_key(&groups->keys, (int)i))
            ARENA_PUSH(&groups->arena, groups->packed_columns, groups->packed_count, i, err);
    groups->keeps_times = column_is_used(used, 0) && column_is_time(groups->relation, 0);
    groups->keeps_ids = groups->session->guard.reads_row_ids;
    return !failed(err);
}

static void add_keys(struct buffer *text, const struct search_order *keys, bool has_directions)
{
    for (int i = 0; i < keys->count; i++)
        buffer_printf(text, "%skey%d%s", i ? "," : "", i,
                      has_directions && keys->keys[i].desc ? " DESC" : "");
}

/* The keys are in an index, so that sorting does not move the lists. */
static bool create_table(struct row_groups *groups, runnel_error *err)
{
    struct buffer text = { 0 };
    if (!session_name_copy(groups->session, groups->table, sizeof groups->table, err))
        return false;
    buffer_printf(&text, "CREATE TABLE %s(row_count,cells,", groups->table);
    add_keys(&text, &groups->keys, false);
    buffer_printf(&text, "); CREATE INDEX %s_index ON %s(", groups->table, groups->table);
    add_keys(&text, &groups->keys, true);
    buffer_add_char(&text, ')');
    if (sql_execute(groups->session->copies, &text, err))
        groups->statement =
            sql_prepare_insert(groups->session->copies, groups->table, 2 + (size_t)groups->keys.count, err);
    return !failed(err);
}

static bool select_groups(struct row_groups *groups, runnel_error *err)
{
    struct buffer text = { 0 };
    buffer_printf(&text, "SELECT * FROM %s ORDER BY ", groups->table);
    add_keys(&text, &groups->keys, true);
    buffer_add_text(&text, ",rowid");
    sqlite3_finalize(groups->statement);
    groups->statement = sql_prepare(groups->session->copies, &text, err);
    return !failed(err);
}

struct row_groups *row_groups_gather(struct session *session, struct table_scan *scan,
                                     const struct search_order *keys, runnel_error *err)
{
    struct row_groups *groups = calloc(1, sizeof *groups);
    if (!groups) {
        fail_memory(err);
        return NULL;
    }
    groups->session = session;
    groups->relation = scan->relation;
    groups->keys = *keys;
    if (choose_columns(groups, scan->used, err) && create_table(groups, err))
        while (table_scan_next(scan, err) && add_row(groups, scan, err))
            continue;
    if (store_groups(groups, err) && select_groups(groups, err))
        return groups;
    row_groups_free(groups);
    return NULL;
}

static NEVER_INLINE bool next_list(struct row_groups *groups, runnel_error *err)
{
    sqlite3 *database = groups->session->copies;
    const int status = sqlite3_step(groups->statement);
    if (!sql_check(database, status, err) || status != SQLITE_ROW)
        return false;
    groups->rows_left = sqlite3_column_int64(groups->statement, 0);
    groups->last_time = 0;
    groups->next_row = sqlite3_column_blob(groups->statement, 1);
    for (int i = 0; i < groups->keys.count; i++)
        groups->cells[groups->keys.keys[i].iColumn] = sql_column_cell(groups->statement, 2 + i);
    return (groups->next_row && sqlite3_errcode(database) != SQLITE_NOMEM) || fail_memory(err);
}

bool row_groups_next(struct row_groups *groups, runnel_error *err)
{
    if (UNLIKELY(!groups->rows_left) && !next_list(groups, err))
        return false;
    groups->rows_left--;
    for (size_t i = 0; i < groups->packed_count; i++)
        groups->next_row = unpack_cell(groups->next_row, &groups->cells[groups->packed_columns[i]]);
    if (groups->keeps_times)
        add_last(&groups->cells[0], &groups->last_time);
    if (groups->keeps_ids)
        groups->next_row = unpack_cell(groups->next_row, &groups->cells[groups->relation->column_count]);
    return true;
}

const struct sql_cell *row_groups_cells(const struct row_groups *groups)
{
    return groups->cells;
}

void row_groups_free(struct row_groups *groups)
{
    if (!groups)
        return;
    sqlite3_finalize(groups->statement);
    arena_free(&groups->arena);
    arena_free(&groups->group_arena);
    buffer_free(&groups->key);
    free(groups);
}

#endif
