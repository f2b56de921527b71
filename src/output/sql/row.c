/* The calls here fill in a cell and do not return one: copying a structure that was just written member by
 * member stalls the processor for longer than reading most columns takes. */
#include "output/sql/row.h"

#include "base/utf8.h"
#include "output/times.h"
#include "table/labels.h"
#include "table/values.h"

static void set_integer(struct sql_cell *cell, int64_t number)
{
    cell->type = SQL_INTEGER;
    cell->integer = number;
}

static void set_real(struct sql_cell *cell, double number)
{
    cell->type = SQL_REAL;
    cell->real = number;
}

static void set_bytes(struct sql_cell *cell, enum sql_type type, const void *bytes, size_t size)
{
    cell->type = type;
    cell->bytes = bytes;
    cell->size = size;
}

static void set_written_text(struct sql_cell *cell, struct buffer *text)
{
    set_bytes(cell, SQL_TEXT, text->size ? text->data : "", text->exhausted ? 0 : text->size);
}

static bool is_ascii(const char *text, size_t size)
{
    uint64_t seen = size < 8 ? 0 : load_le64(text + size - 8);
    for (size_t done = 0; done + 8 < size; done += 8)
        seen |= load_le64(text + done);
    for (size_t i = 0; size < 8 && i < size; i++)
        seen |= (uint8_t)text[i];
    return !(seen & UINT64_C(0x8080808080808080));
}

static void set_text(struct sql_cell *cell, struct row_reader *reader, const char *text, size_t size)
{
    if (is_ascii(text, size)) {
        set_bytes(cell, SQL_TEXT, text, size);
        return;
    }
    add_valid_text(&reader->text, text, size);
    set_written_text(cell, &reader->text);
}

static void set_name(struct sql_cell *cell, struct row_reader *reader, const char *name)
{
    if (name)
        set_text(cell, reader, name, strlen(name));
}

static void set_value(struct sql_cell *cell, struct row_reader *reader, const struct value *value)
{
    const struct field_class *cls = value->cls;
    int64_t number;
    size_t size;
    if (field_is_boolean(cls)) {
        set_integer(cell, value_is_true(value));
    } else if (cls->kind == FIELD_FLOAT) {
        set_real(cell, value_double(value));
    } else if (cls->kind == FIELD_BLOB) {
        set_bytes(cell, SQL_BLOB, value_bytes(value), (size_t)value->count);
    } else if (field_is_text(cls)) {
        const char *text = (const char *)value_text(value, &reader->access.scratch, &size);
        set_text(cell, reader, text, size);
    } else if (!value_is_whole_number(value)) {
        /* SQLite's JSON functions would round an integer that does not fit theirs, so it goes in quotes. */
        json_add_value(&(struct pen){ &reader->text, &reader->access.scratch, .quotes_wide_integers = true },
                       value);
        set_written_text(cell, &reader->text);
    } else if (value_i64(value, &number)) {
        set_integer(cell, number);
    } else {
        add_decimal(&reader->text, value);
        set_written_text(cell, &reader->text);
    }
}

static NEVER_INLINE void set_labels(struct sql_cell *cell, struct row_reader *reader,
                                    const struct value *value)
{
    reader->labels.size = 0;
    if (add_joined_labels(&reader->labels, value))
        set_name(cell, reader, buffer_text(&reader->labels));
    reader->text.exhausted |= reader->labels.exhausted;
}

static const struct probe *probes_for(struct row_reader *reader, const struct relation *relation,
                                      const struct plan *plan, runnel_error *err)
{
    struct probe **probes = SHARED_CACHE_ADD(&reader->probes, struct probe *, plan);
    if (!probes)
        fail_memory(err);
    else if (!*probes && (*probes = ARENA_NEW(&reader->arena, struct probe, relation->column_count, err)))
        relation_bind(relation, plan, *probes, err);
    return probes ? *probes : NULL;
}

static NEVER_INLINE void set_field(struct sql_cell *cell, struct row_reader *reader,
                                   const struct relation *relation, size_t column, const runnel_event *event,
                                   runnel_error *err)
{
    const struct probe *probes = probes_for(reader, relation, event->plan, err);
    const bool wants_labels = relation->columns[column].source == FROM_LABELS;
    struct value value;
    uint64_t bits;
    if (!probes)
        return;
    const struct probe *probe = &probes[column];
    if (!wants_labels && probe->way == PROBE_WORD && probe->locator.cls->kind == FIELD_INTEGER &&
        probe_bits(probe, &reader->access, event, &bits) && (probe->sign || bits <= INT64_MAX))
        set_integer(cell, (int64_t)bits);
    else if (probe_value(probe, &reader->access, event, &value))
        (wants_labels ? set_labels : set_value)(cell, reader, &value);
}

static NEVER_INLINE void set_scope(struct sql_cell *cell, struct row_reader *reader,
                                   const runnel_event *event, enum scope scope)
{
    if (scope != SCOPE_PAYLOAD && !json_shows_scope(event_scope(event->plan->cls, scope)))
        return;
    scope_add_json(&reader->scopes, &reader->text, &reader->access, event, scope);
    set_written_text(cell, &reader->text);
}

static NEVER_INLINE void set_unusual_time(struct sql_cell *cell, struct row_reader *reader,
                                          const runnel_event *event)
{
    int64_t time;
    if (runnel_event_time(event, &time)) {
        set_integer(cell, time);
    } else if (event->time != TIME_NONE) {
        time_add_nanoseconds(&reader->text, event_wide_time(event));
        set_written_text(cell, &reader->text);
    }
}

static void set_common(struct sql_cell *cell, struct row_reader *reader, const struct sql_column *column,
                       const struct sql_row *row)
{
    const enum sql_source source = column->source;
    if (source == FROM_TIME && LIKELY(row->event->time != TIME_NONE && row->event->time != TIME_WIDE))
        set_integer(cell, row->event->time);
    else if (source == FROM_TIME)
        set_unusual_time(cell, reader, row->event);
    else if (source == FROM_SCOPE)
        set_scope(cell, reader, row->event, column->scope);
    else if (column->type == SQL_TEXT)
        set_name(cell, reader, row_name(row, source));
    else if (row_thread_number(row, source) >= 0)
        set_integer(cell, row_thread_number(row, source));
}

static void set_answer(struct sql_cell *cell, struct row_reader *reader, const struct column_def *column,
                       const void *row)
{
    if (column_is_null(column, row))
        return;
    if (column->type == COLUMN_REAL)
        set_real(cell, column_real(column, row));
    else if (column_holds_text(column))
        set_name(cell, reader, column_text(column, row));
    else
        set_integer(cell, column_number(column, row));
}

bool row_read(struct row_reader *reader, const struct relation *relation, size_t column,
              const struct sql_row *row, struct sql_cell *cell, runnel_error *err)
{
    cell->type = SQL_NULL;
    reader->text.size = 0;
    if (relation->def)
        set_answer(cell, reader, &relation->def->columns[column], row->answer);
    else if (relation->columns[column].source < FROM_FIELD)
        set_common(cell, reader, &relation->columns[column], row);
    else
        set_field(cell, reader, relation, column, row->event, err);
    bool is_exhausted =
        reader->text.exhausted || reader->access.is_exhausted || reader->access.scratch.exhausted;
    return !failed(err) && (!is_exhausted || fail_memory(err));
}

void row_reader_free(struct row_reader *reader)
{
    field_access_free(&reader->access);
    arena_free(&reader->arena);
    plan_cache_free(&reader->probes);
    scope_writer_free(&reader->scopes);
    buffer_free(&reader->text);
    buffer_free(&reader->labels);
}
