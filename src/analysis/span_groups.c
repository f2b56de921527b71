#include "analysis/span_groups.h"

#include "base/text.h"
#include "table/labels.h"
#include "table/values.h"
#include "trace/field_check.h"

#include <inttypes.h>
#include <stdlib.h>

/* The first character of a value, in a key and in a begin's note. */
enum { MARK_TEXT = 't', MARK_JSON = 'j' };

struct grouped_class {
    bool is_bound;
    struct probe value, bytes;
};

static bool moves_bytes(const char *span_name)
{
    static const char *const calls[] = {
        "read",    "write",   "pread64",  "pwrite64", "readv",      "writev",          "preadv",
        "pwritev", "preadv2", "pwritev2", "send",     "recv",       "sendto",          "recvfrom",
        "sendmsg", "recvmsg", "splice",   "sendfile", "sendfile64", "copy_file_range",
    };
    static const char prefix[] = "syscall:";
    for (size_t i = 0; i < COUNT_OF(calls) && starts_with(span_name, prefix); i++)
        if (strcmp(span_name + strlen(prefix), calls[i]) == 0)
            return true;
    return false;
}

bool span_grouper_check(const struct span_grouper *grouper, struct trace *trace, runnel_error *err)
{
    runnel_error as_text = { 0 };
    /* A value of any type makes a group, so only a missing field is a mistake. */
    if (!field_check(trace_catalog(trace), "*", grouper->field, RUNNEL_STRING, &as_text) &&
        as_text.code == RUNNEL_NOT_FOUND)
        fail_with(err, &as_text);
    else if (grouper->bytes_field)
        field_check(trace_catalog(trace), "*", grouper->bytes_field, RUNNEL_U64, err);
    return !failed(err) || trace_excuse(trace, err);
}

static const struct grouped_class *class_of(struct span_grouper *grouper, const struct plan *plan,
                                            runnel_error *err)
{
    struct grouped_class *own = PLAN_CACHE_ADD(&grouper->classes, struct grouped_class, plan);
    const char *bytes_field = grouper->bytes_field ? grouper->bytes_field : "ret";
    if (!own)
        fail_memory(err);
    else if (!own->is_bound)
        *own = (struct grouped_class){ true, probe_for(plan, event_field_at_path(plan->cls, grouper->field)),
                                       probe_for(plan, event_field_at_path(plan->cls, bytes_field)) };
    return own;
}

/* A negative count is an error's code, and no bytes. -1 if the event has no count. */
static int64_t read_bytes(struct span_grouper *grouper, const struct grouped_class *own,
                          const runnel_event *event)
{
    uint64_t bits;
    return probe_bits(&own->bytes, &grouper->access, event, &bits) ? MAX((int64_t)bits, 0) : -1;
}

/* Appends a mark and the value, if the event has one. */
static void add_value(struct span_grouper *grouper, const struct grouped_class *own,
                      const runnel_event *event)
{
    struct buffer *out = &grouper->text;
    struct value value;
    const char *text;
    size_t size, mark = out->size;
    if (probe_exists(&own->value) && probe_text(&own->value, &grouper->access, event, &text, &size)) {
        buffer_add_char(out, MARK_TEXT);
        buffer_add(out, text, size);
        return;
    }
    if (!probe_value(&own->value, &grouper->access, event, &value))
        return;
    buffer_add_char(out, MARK_TEXT);
    if (value.cls->mapping_count && add_joined_labels(out, &value))
        return;
    out->size = mark;
    buffer_add_char(out, MARK_JSON);
    if (value.cls->mapping_count)
        add_decimal(out, &value);
    else
        json_add_value(&(struct pen){ .out = out, .scratch = &grouper->access.scratch }, &value);
}

static bool check_text(struct span_grouper *grouper, runnel_error *err)
{
    buffer_text(&grouper->text);
    return grouper->access.is_exhausted ? fail_memory(err) : buffer_check(&grouper->text, err);
}

/* A note is the count of bytes, and then the marked value if there is one. */
char *span_grouper_note(struct span_grouper *grouper, const runnel_event *begin, runnel_error *err)
{
    const struct grouped_class *own = class_of(grouper, begin->plan, err);
    if (!own)
        return NULL;
    grouper->text.size = 0;
    buffer_printf(&grouper->text, "%" PRId64, grouper->bytes_field ? read_bytes(grouper, own, begin) : -1);
    add_value(grouper, own, begin);
    char *note = check_text(grouper, err) ? strdup(grouper->text.data) : NULL;
    if (!note)
        fail_memory(err);
    return note;
}

/* `grouper->text` has the key: the index of the span's name, and the marked value. */
static const struct span_group *add_group(struct span_grouper *grouper, const struct span_name *name,
                                          runnel_error *err)
{
    if (grouper->count == MOST_SPAN_GROUPS) {
        error_set(err, RUNNEL_LIMIT,
                  "\"%s\" makes more than %d groups of spans; select fewer spans, or use SQL", grouper->field,
                  MOST_SPAN_GROUPS);
        return NULL;
    }
    const char *key = arena_copy(&grouper->arena, grouper->text.data, grouper->text.size, err);
    struct span_group *group = key ? ARENA_NEW(&grouper->arena, struct span_group, 1, err) : NULL;
    if (!group)
        return NULL;
    const char *marked = key + sizeof name->index;
    *group =
        (struct span_group){ grouper->count++, marked + 1, *marked == MARK_TEXT, moves_bytes(name->text) };
    return map_put(&grouper->by_key, &grouper->arena, key, grouper->text.size, group, err) ? group : NULL;
}

const struct span_group *span_grouper_find(struct span_grouper *grouper, const struct open_span *span,
                                           const runnel_event *end, int64_t *bytes, runnel_error *err)
{
    const struct grouped_class *own = span->fields ? class_of(grouper, end->plan, err) : NULL;
    struct buffer *key = &grouper->text;
    char *begin_value;
    if (!own)
        return NULL;
    *bytes = strtoll(span->fields, &begin_value, 10);
    key->size = 0;
    buffer_add(key, &span->name->index, sizeof span->name->index);
    if (*begin_value)
        buffer_add_text(key, begin_value);
    else
        add_value(grouper, own, end);
    if (!check_text(grouper, err) || key->size == sizeof span->name->index)
        return NULL;
    const struct span_group *group = map_get(&grouper->by_key, key->data, key->size);
    group = group ? group : add_group(grouper, span->name, err);
    if (group && *bytes < 0 && (grouper->bytes_field || group->moves_bytes))
        *bytes = read_bytes(grouper, own, end);
    return group;
}

void span_grouper_free(struct span_grouper *grouper)
{
    plan_cache_free(&grouper->classes);
    field_access_free(&grouper->access);
    buffer_free(&grouper->text);
    arena_free(&grouper->arena);
}
