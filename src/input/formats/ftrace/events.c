/* After a tracepoint's own fields come the texts that its addresses stand for: NAME_symbol for a function,
 * NAME_text for a string, and `message` for trace_printk(). */
#include "input/formats/ftrace/events.h"

#include "base/bits.h"
#include "input/formats/declare.h"

#include <inttypes.h>

struct record_class {
    const struct tracepoint *tracepoint; /* NULL until the first record, and if the format is unusable. */
    const char *fault;                   /* Why it is. */
    const struct tracepoint_field *pid;
    const struct tracepoint_field *next_pid;  /* Of a switch. */
    const struct tracepoint_field *arguments; /* Of trace_printk(). */
    bool has_texts, names_task, is_call;
};

static bool is_own(const struct format_text *format, const struct tracepoint *tracepoint, const char *name)
{
    return strcmp(format->system, "ftrace") == 0 && strcmp(tracepoint->name, name) == 0;
}

static bool declare_text(struct model *model, struct field_class *payload,
                         const struct tracepoint_field *field, bool is_message, runnel_error *err)
{
    const char *suffix = field->pointee == POINTS_TO_STRING ? "text" : field->is_array ? "symbols" : "symbol";
    const char *name =
        is_message ? "message" : arena_printf(&model->arena, err, "%s_%s", field->name, suffix);
    while (name && field_member(payload, name))
        name = arena_printf(&model->arena, err, "%s_", name);
    struct field_class *cls = declare_string(model, err);
    if (field->is_array)
        cls = declare_sequence(model, cls, "caller_size", err);
    return declare_member(model, payload, name, cls, err);
}

/* A symbol is left out if the file has none, but for that of a function graph, which names a span. */
static bool declare_texts(struct event_maker *maker, const struct format_text *format,
                          struct tracepoint *tracepoint, struct record_class *cls,
                          struct field_class *payload, runnel_error *err)
{
    const bool is_printk = is_own(format, tracepoint, "bprint");
    const bool is_message = is_printk || is_own(format, tracepoint, "bputs");
    const bool is_graph = is_own(format, tracepoint, "funcgraph_entry");
    cls->arguments = is_printk ? tracepoint_field(tracepoint, "buf") : NULL;
    tracepoint_find_pointees(tracepoint);
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        struct tracepoint_field *field = &tracepoint->fields[i];
        /* Old kernels declare trace_printk's format as an array, or print it in a way of their own. */
        if (is_printk && !field->is_array && strcmp(field->name, "fmt") == 0)
            field->pointee = POINTS_TO_STRING;
        if (field->place == PLACE_STACK)
            field->pointee = field->is_text ? POINTS_TO_NOTHING : POINTS_TO_FUNCTION;
        if (field->pointee && !kernel_text_load(&maker->kernel, field->pointee, err))
            return false;
        if (field->pointee == POINTS_TO_FUNCTION
                ? (!maker->kernel.symbols.count && !is_graph) || is_own(format, tracepoint, "user_stack")
                : !maker->kernel.strings.count && !is_message)
            field->pointee = POINTS_TO_NOTHING;
        if (field->pointee && !declare_text(maker->model, payload, field,
                                            is_message && field->pointee == POINTS_TO_STRING, err))
            return false;
        cls->has_texts |= field->pointee != POINTS_TO_NOTHING;
    }
    return true;
}

static const struct tracepoint_field *tid_field(struct tracepoint *tracepoint, const char *name)
{
    const struct tracepoint_field *field = tracepoint_field(tracepoint, name);
    return field && !field->is_array && field->size == sizeof(uint32_t) ? field : NULL;
}

/* Whether only a thread that is followed records it. Markers and wake-ups also come from others. */
static bool is_call(const char *name)
{
    return strstr(name, "syscalls:sys_") || strcmp(name, "sched:sched_process_fork") == 0 ||
           strcmp(name, "sched:sched_process_exec") == 0 || strcmp(name, "sched:sched_process_exit") == 0;
}

static bool make_class(struct event_maker *maker, const struct stream_class *stream,
                       const struct format_text *format, struct record_class *cls, runnel_error *err)
{
    struct model *model = maker->model;
    struct tracepoint *tracepoint = tracepoint_parse(&model->arena, (const char *)format->text.data,
                                                     format->text.size, maker->kernel.tracing->abi, err);
    struct event_class event = { .id = format->id, .payload = declare_structure(model, err) };
    if (!event.payload || !tracepoint_find_labels(tracepoint, &model->arena, err) ||
        !tracepoint_declare(tracepoint, model, event.payload, err) ||
        !declare_texts(maker, format, tracepoint, cls, event.payload, err))
        return false;
    event.identity.name = arena_printf(&model->arena, err, "%s:%s", format->system, tracepoint->name);
    if (!event.identity.name || !model_add_event(model, stream, &event, err))
        return false;
    cls->pid = tid_field(tracepoint, "common_pid");
    cls->names_task = strcmp(event.identity.name, "sched:sched_switch") == 0;
    cls->next_pid = cls->names_task ? tid_field(tracepoint, "next_pid") : NULL;
    cls->is_call = is_call(event.identity.name);
    cls->tracepoint = tracepoint;
    return true;
}

static COLD bool meet_class(struct event_maker *maker, const struct stream_class *stream, uint32_t type,
                            struct record_class *cls, runnel_error *err)
{
    const struct format_text *format = tracing_data_format(maker->kernel.tracing, type);
    if (!format)
        return fail(err, RUNNEL_INVALID, "the file has no format for an event of type %" PRIu32, type);
    runnel_error fault = { 0 };
    if (!cls->fault && make_class(maker, stream, format, cls, &fault))
        return true;
    if (!cls->fault && fault.code != RUNNEL_INVALID)
        return fail_with(err, &fault);
    cls->fault = cls->fault ? cls->fault : arena_strdup(&maker->model->arena, fault.message, err);
    return cls->fault &&
           fail(err, RUNNEL_INVALID, "events of type %" PRIu32 " cannot be read: %s", type, cls->fault);
}

static void add_text(struct event_maker *maker, const struct record_class *cls,
                     const struct tracepoint_field *field, uint64_t address, struct byte_run record)
{
    struct buffer *out = &maker->texts;
    if (field->pointee == POINTS_TO_FUNCTION) {
        kernel_add_symbol(&maker->kernel, address, out);
    } else if (cls->arguments) {
        const struct byte_run arguments = { record.data + cls->arguments->offset,
                                            record.size - cls->arguments->offset };
        maker->format.size = 0;
        kernel_add_string(&maker->kernel, address, &maker->format);
        kernel_add_message(&maker->kernel, buffer_text(&maker->format), arguments, out);
    } else {
        kernel_add_string(&maker->kernel, address, out);
    }
    buffer_add_char(out, '\0');
}

static bool make_texts(struct event_maker *maker, const struct record_class *cls, struct byte_run record,
                       runnel_error *err)
{
    const struct tracepoint *tracepoint = cls->tracepoint;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        const size_t count = !field->pointee   ? 0
                             : field->is_array ? tracepoint_stack_depth(field, record.data, record.size)
                                               : 1;
        for (size_t j = 0; j < count && maker->texts.size <= SPOOL_MOST_EVENT_BYTES; j++) {
            const uint8_t *at = record.data + field->offset + j * field->element_size;
            add_text(maker, cls, field, load_unsigned(at, field->element_size, tracepoint->abi.big_endian),
                     record);
        }
    }
    return buffer_check(&maker->texts, err) && buffer_check(&maker->format, err);
}

static COLD bool fail_record(const struct tracepoint *tracepoint, size_t size, runnel_error *err)
{
    return fail(err, RUNNEL_INVALID, "a record of %zu bytes does not fit the format of %s", size,
                tracepoint->name);
}

bool event_maker_add(struct event_maker *maker, struct event_classes *classes, struct spool_stream *stream,
                     uint64_t time, struct byte_run record, runnel_error *err)
{
    const bool big_endian = maker->kernel.tracing->abi.big_endian;
    const uint32_t word = load_u32(record.data, big_endian),
                   type = big_endian ? word >> 16 : word & UINT16_MAX;
    struct record_class *cls = ARRAY_AT(&classes->by_type, struct record_class, type);
    if (UNLIKELY(!cls))
        return fail_memory(err);
    if (UNLIKELY(!cls->tracepoint) && !meet_class(maker, classes->stream, type, cls, err))
        return false;
    const struct tracepoint *tracepoint = cls->tracepoint;
    maker->texts.size = 0;
    if (UNLIKELY(record.size < tracepoint->least_size))
        return fail_record(tracepoint, record.size, err);
    if (cls->has_texts && !make_texts(maker, cls, record, err))
        return false;
    const size_t room = tracepoint_room(tracepoint, record.size) + maker->texts.size;
    if (UNLIKELY(room > SPOOL_MOST_EVENT_BYTES))
        return fail_record(tracepoint, record.size, err);
    uint8_t *to = spool_begin_event(stream, room, err);
    if (UNLIKELY(!to))
        return false;
    if (UNLIKELY(!(to = tracepoint_transcode(tracepoint, record.data, record.size, to))))
        return fail_record(tracepoint, record.size, err);
    if (maker->texts.size)
        memcpy(to, maker->texts.data, maker->texts.size);
    spool_end_event(stream, type, time, to + maker->texts.size);
    if (!cls->pid)
        return true;
    const uint32_t tid = load_u32(record.data + cls->pid->offset, big_endian);
    tasks_see(&maker->tasks, tid, classes->stream->clock, time, cls->names_task);
    if (cls->next_pid)
        return followed_see_switch(&maker->followed, tid,
                                   load_u32(record.data + cls->next_pid->offset, big_endian), err);
    return !cls->is_call || followed_see_call(&maker->followed, tid, err);
}

void event_maker_free(struct event_maker *maker)
{
    kernel_text_free(&maker->kernel);
    followed_free(&maker->followed);
    buffer_free(&maker->texts);
    buffer_free(&maker->format);
}
