#include "output/sql/row.h"

#include "base/utf8.h"
#include "output/times.h"
#include "table/labels.h"
#include "table/values.h"

static struct sql_cell integer_cell(int64_t number)
{
    return (struct sql_cell){ SQL_INTEGER, .integer = number };
}

static struct sql_cell id_cell(int64_t id)
{
    return (struct sql_cell){ id < 0 ? SQL_NULL : SQL_INTEGER, .integer = id };
}

static struct sql_cell buffer_cell(struct buffer *text)
{
    return (struct sql_cell){ SQL_TEXT, .bytes = buffer_text(text),
                              .size = text->exhausted ? 0 : text->size };
}

static struct sql_cell text_cell(struct row_reader *reader, const char *text, size_t size)
{
    size_t done = 0;
    for (size_t taken; done < size && (taken = utf8_character_size(text + done, size - done)) != 0;)
        done += taken;
    if (done == size)
        return (struct sql_cell){ SQL_TEXT, .bytes = text, .size = size };
    reader->text.size = 0;
    add_valid_text(&reader->text, text, size);
    return buffer_cell(&reader->text);
}

static struct sql_cell name_cell(struct row_reader *reader, const char *name)
{
    return name ? text_cell(reader, name, strlen(name)) : (struct sql_cell){ .type = SQL_NULL };
}

/* SQLite's JSON functions would round an integer that does not fit theirs, so it goes in quotes. */
static struct sql_cell json_cell(struct row_reader *reader, const struct value *value)
{
    reader->text.size = 0;
    json_add_value(&(struct pen){ &reader->text, &reader->access.scratch, .quotes_wide_integers = true },
                   value);
    return buffer_cell(&reader->text);
}

static struct sql_cell value_cell(struct row_reader *reader, const struct value *value)
{
    const struct field_class *cls = value->cls;
    int64_t number;
    size_t size;
    if (field_is_boolean(cls))
        return integer_cell(value_is_true(value));
    if (cls->kind == FIELD_FLOAT)
        return (struct sql_cell){ SQL_REAL, .real = value_double(value) };
    if (cls->kind == FIELD_BLOB)
        return (struct sql_cell){ SQL_BLOB, .bytes = (const char *)value_bytes(value),
                                  .size = (size_t)value->count };
    if (field_is_text(cls)) {
        const char *text = (const char *)value_text(value, &reader->access.scratch, &size);
        return text_cell(reader, text, size);
    }
    if (!value_is_whole_number(value))
        return json_cell(reader, value);
    if (value_i64(value, &number))
        return integer_cell(number);
    reader->text.size = 0;
    add_decimal(&reader->text, value);
    return buffer_cell(&reader->text);
}

static NEVER_INLINE struct sql_cell labels_cell(struct row_reader *reader, const struct value *value)
{
    reader->json.size = 0;
    bool has_any = add_joined_labels(&reader->json, value);
    reader->text.exhausted |= reader->json.exhausted;
    return name_cell(reader, has_any ? buffer_text(&reader->json) : NULL);
}

static const struct probe *probes_for(struct row_reader *reader, const struct relation *relation,
                                      const struct plan *plan, runnel_error *err)
{
    struct probe **probes = PLAN_CACHE_ADD(&reader->probes, struct probe *, plan);
    if (!probes)
        fail_memory(err);
    else if (!*probes && (*probes = ARENA_NEW(&reader->arena, struct probe, relation->column_count, err)))
        relation_bind(relation, plan, *probes, err);
    return probes ? *probes : NULL;
}

static struct sql_cell scope_cell(struct row_reader *reader, const runnel_event *event, enum scope scope)
{
    if (!json_shows_scope(event_scope(event->plan->cls, scope)) ||
        !field_access_decode(&reader->access, event))
        return name_cell(reader, scope == SCOPE_PAYLOAD ? "{}" : NULL);
    return json_cell(reader, &reader->access.decoder.scopes[scope]);
}

static struct sql_cell time_cell(struct row_reader *reader, const runnel_event *event)
{
    int64_t time;
    if (runnel_event_time(event, &time))
        return integer_cell(time);
    if (event->time == TIME_NONE)
        return (struct sql_cell){ .type = SQL_NULL };
    reader->text.size = 0;
    time_add_nanoseconds(&reader->text, event_wide_time(event));
    return buffer_cell(&reader->text);
}

static struct sql_cell common_cell(struct row_reader *reader, const struct sql_column *column,
                                   const struct sql_row *row)
{
    switch (column->source) {
    case FROM_TIME:
        return time_cell(reader, row->event);
    case FROM_NAME:
        return name_cell(reader, runnel_event_name(row->event));
    case FROM_TID:
        return id_cell(row->who->tid);
    case FROM_PID:
        return id_cell(row->who->pid);
    case FROM_CPU:
        return id_cell(row->who->cpu);
    case FROM_PROCNAME:
        return name_cell(reader, row->who->name);
    case FROM_STREAM:
        return name_cell(reader, runnel_event_stream(row->event));
    case FROM_UTID:
        return id_cell(row->who->utid);
    case FROM_UPID:
        return id_cell(row->who->upid);
    case FROM_HOST:
        return name_cell(reader, row->who->host);
    default:
        return scope_cell(reader, row->event, column->scope);
    }
}

static struct sql_cell answer_cell(struct row_reader *reader, const struct column_def *column,
                                   const void *row)
{
    if (column_is_null(column, row))
        return (struct sql_cell){ .type = SQL_NULL };
    if (column->type == COLUMN_REAL)
        return (struct sql_cell){ SQL_REAL, .real = column_real(column, row) };
    return column_holds_text(column) ? name_cell(reader, column_text(column, row))
                                     : integer_cell(column_number(column, row));
}

bool row_read(struct row_reader *reader, const struct relation *relation, size_t column,
              const struct sql_row *row, struct sql_cell *cell, runnel_error *err)
{
    enum sql_source source = relation->columns[column].source;
    const struct probe *probes =
        source < FROM_FIELD ? NULL : probes_for(reader, relation, row->event->plan, err);
    struct value value;
    if (relation->def)
        *cell = answer_cell(reader, &relation->def->columns[column], row->answer);
    else if (source < FROM_FIELD)
        *cell = common_cell(reader, &relation->columns[column], row);
    else if (probes && probe_value(&probes[column], &reader->access, row->event, &value))
        *cell = source == FROM_LABELS ? labels_cell(reader, &value) : value_cell(reader, &value);
    else
        cell->type = SQL_NULL;
    bool is_exhausted =
        reader->text.exhausted || reader->access.is_exhausted || reader->access.scratch.exhausted;
    return !failed(err) && (!is_exhausted || fail_memory(err));
}

void row_reader_free(struct row_reader *reader)
{
    field_access_free(&reader->access);
    arena_free(&reader->arena);
    plan_cache_free(&reader->probes);
    buffer_free(&reader->text);
    buffer_free(&reader->json);
}
