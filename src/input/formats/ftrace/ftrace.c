/* The model of a trace.dat, with a stream for each CPU of each buffer. */
#include "input/formats/ftrace/ftrace.h"

#include "base/unique_name.h"
#include "input/formats/declare.h"
#include "input/formats/ftrace/pages.h"

#include <inttypes.h>

struct ftrace_reader {
    struct dat_file file;
    struct event_maker maker;
    struct event_classes *classes; /* One for each clock, and again for streams whose CPU is not known. */
    size_t class_count;
    struct map stream_names;
    uint64_t stored_budget, inflated_budget;
};

/* trace-cmd joins the system's name, the host's, the release and the machine with spaces. */
static bool declare_environment(struct model *model, const char *uname, runnel_error *err)
{
    char sysname[65] = "Linux", hostname[65] = "", release[65] = "", machine[65] = "";
    if (uname && sscanf(uname, "%64s %64s %64s %64s", sysname, hostname, release, machine) != 4)
        hostname[0] = release[0] = '\0';
    declare_env(model, "hostname", hostname, err);
    declare_env(model, "sysname", sysname, err);
    declare_env(model, "release", release, err);
    declare_env(model, "machine", machine, err);
    declare_env(model, "domain", "kernel", err);
    return declare_env(model, "tracer_name", "ftrace", err);
}

static const struct clock_class *find_clock(struct ftrace_reader *reader, const struct dat_buffer *buffer,
                                            runnel_error *err)
{
    const struct recording *recording = reader->file.recording;
    const char *name = buffer->clock && *buffer->clock ? buffer->clock : "local";
    const size_t known = recording->model->clock_count;
    const struct clock_class *clock =
        trace_clock_declare(recording->model, name, &reader->file.correction, err);
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    if (recording->model->clock_count > known && trace_clock_lacks_unit(name, &reader->file.correction))
        notice_report(
            recording->sink, &notice, GRAVITY_WARNING, recording->source.path, RUNNEL_NO_OFFSET,
            "the file does not say how fast the clock \"%s\" ticks, so a tick is shown as a nanosecond",
            name);
    return clock;
}

static bool has_cpu(const struct stream_class *stream)
{
    return field_member(stream->packet_context, "cpu_id") != NULL;
}

static struct event_classes *find_classes(struct ftrace_reader *reader, const struct clock_class *clock,
                                          bool knows_cpu, runnel_error *err)
{
    for (size_t i = 0; i < reader->class_count; i++) {
        const struct stream_class *stream = reader->classes[i].stream;
        if (stream->clock == clock && has_cpu(stream) == knows_cpu)
            return &reader->classes[i];
    }
    const struct event_classes classes = { .stream = declare_stream_class(reader->maker.model, clock,
                                                                          knows_cpu, err) };
    return classes.stream &&
                   ARENA_PUSH(&reader->file.arena, reader->classes, reader->class_count, classes, err)
               ? &reader->classes[reader->class_count - 1]
               : NULL;
}

/* It becomes a file's name in a converted trace, so the instance's name must not make it a path, or hidden.
 */
static const char *stream_name(struct ftrace_reader *reader, const char *instance, uint32_t cpu,
                               runnel_error *err)
{
    char name[96];
    int length = snprintf(name, sizeof name, "%.64s%scpu", instance, *instance ? "_" : "");
    snprintf(name + length, sizeof name - (size_t)length, cpu == SPOOL_NO_CPU ? "_unknown" : "%" PRIu32, cpu);
    for (char *at = name; *at; at++)
        if (*at == '/' || *at == '.' || (unsigned char)*at < ' ')
            *at = '_';
    return unique_name(&reader->stream_names, &reader->file.arena, name, err);
}

static bool read_cpu(struct ftrace_reader *reader, const struct dat_buffer *buffer, const struct dat_cpu *cpu,
                     runnel_error *err)
{
    struct spool *spool = reader->file.recording->spool;
    const struct clock_class *clock = find_clock(reader, buffer, err);
    /* Names of tasks must come before other events of their time, so they get the lower class and the id 0.
     */
    struct event_classes *classes = clock && find_classes(reader, clock, false, err)
                                        ? find_classes(reader, clock, cpu->id != SPOOL_NO_CPU, err)
                                        : NULL;
    const char *name = classes ? stream_name(reader, buffer->name, cpu->id, err) : NULL;
    const uint32_t id = (uint32_t)spool->stream_count + 1;
    const struct page_request request = {
        .file = &reader->file,
        .buffer = buffer,
        .cpu = cpu,
        .maker = &reader->maker,
        .classes = classes,
        .stream = name ? spool_add_stream(spool, classes->stream, name, id, cpu->id, err) : NULL,
        .stored_budget = &reader->stored_budget,
        .inflated_budget = &reader->inflated_budget,
    };
    followed_forget_running(&reader->maker.followed);
    return request.stream && pages_read(&request, err);
}

static bool read_buffers(struct ftrace_reader *reader, runnel_error *err)
{
    struct dat_file *file = &reader->file;
    struct recording *recording = file->recording;
    if (!declare_environment(recording->model, file->uname, err) ||
        !tasks_load(&reader->maker.tasks, file->tracing.task_names, &file->arena, err))
        return false;
    for (size_t i = 0; i < file->buffer_count; i++)
        for (size_t j = 0; j < file->buffers[i].cpu_count; j++)
            if (!read_cpu(reader, &file->buffers[i], &file->buffers[i].cpus[j], err))
                return false;
    for (size_t i = 0; i < reader->class_count; i++)
        if (!has_cpu(reader->classes[i].stream) &&
            !tasks_spool(&reader->maker.tasks, recording->model, reader->classes[i].stream, recording->spool,
                         err))
            return false;
    if (!followed_declare(&reader->maker.followed, recording->model, err))
        return false;
    recording->is_monotonic = model_clock(recording->model, "monotonic") && !file->correction.offset &&
                              !time_correction_is_needed(&file->correction);
    if (!file->is_text)
        return true;
    static const char text_only[] = "holds only the text of a latency tracer, which `trace-cmd report` shows";
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (!recording->spool->stream_count)
        return fail(err, RUNNEL_UNSUPPORTED, "this trace.dat %s", text_only);
    notice_report(recording->sink, &notice, GRAVITY_ERROR, recording->source.path, RUNNEL_NO_OFFSET,
                  "one buffer is left out: it %s", text_only);
    return true;
}

static bool ftrace_read(struct recording *recording, runnel_error *err)
{
    const uint64_t size = recording->source.size;
    struct ftrace_reader reader = {
        .file = { .recording = recording, .arena.limit = 2 * (size_t)LIMIT_DAT_HEADER_BYTES },
        .maker = { .model = recording->model, .kernel.tracing = &reader.file.tracing },
        .stored_budget = size,
        .inflated_budget = dat_inflation_limit(size),
    };
    recording->model->dialect = "trace.dat";
    const bool ok = dat_file_read(&reader.file, err) && read_buffers(&reader, err);
    if (!ok)
        error_locate(err, recording->source.path, RUNNEL_NO_OFFSET);
    for (size_t i = 0; i < reader.class_count; i++)
        array_free(&reader.classes[i].by_type);
    event_maker_free(&reader.maker);
    dat_file_free(&reader.file);
    return ok;
}

static bool ftrace_matches(const uint8_t *start)
{
    return memcmp(start, TRACING_MAGIC, strlen(TRACING_MAGIC)) == 0;
}

const struct format ftrace_format = { .matches = ftrace_matches, .read = ftrace_read };
