#include "input/formats/format.h"

#include "base/path.h"
#include "input/formats/declare.h"
#include "input/formats/ftrace/ftrace.h"
#include "input/formats/perf/perf.h"

/* A new format is a new row. */
static const struct format *const formats[] = {
    &perf_format,
    &ftrace_format,
};

static const struct format *format_of_start(const uint8_t *start)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->matches(start))
            return formats[i];
    return NULL;
}

const struct format *format_of_file(const char *path, uint64_t size)
{
    uint8_t start[FORMAT_START_BYTES] = { 0 };
    return entry_read_start(path, size, start, sizeof start) ? format_of_start(start) : NULL;
}

/* A pipe of an unknown format is refused before it is stored, since it may never end. */
static const struct format *open_source(struct source *source, const char *path, runnel_error *err)
{
    uint8_t start[FORMAT_START_BYTES] = { 0 };
    if (!source_open(source, path, err) || !source_peek(source, start, sizeof start, err))
        return NULL;
    const struct format *format = format_of_start(start);
    if (!format && strcmp(path, "-") == 0)
        error_set(err, RUNNEL_USAGE, "data on standard input needs its metadata: pass the metadata option");
    else if (!format)
        error_set(err, RUNNEL_NOT_FOUND,
                  "this is not a trace's folder; to read a bare data stream, pass the metadata option");
    return format && source_store(source, start, err) ? format : NULL;
}

static bool transcode(struct recording *recording, const char *path, runnel_error *err)
{
    const struct format *format = open_source(&recording->source, path, err);
    bool ok = format && declare_packet_header(recording->model, err) && format->read(recording, err);
    source_close(&recording->source);
    return ok && spool_finish(recording->spool, err);
}

void recording_free(struct recording *recording)
{
    spool_free(recording->spool);
    recording->spool = NULL;
}

bool recording_load(struct catalog *catalog, const struct discovery_request *request,
                    struct trace_folder *folder, runnel_error *err)
{
    struct arena *arena = &catalog->arena;
    struct recording *recording = ARENA_NEW(arena, struct recording, 1, err);
    if (!recording || !ARENA_PUSH(arena, catalog->recordings, catalog->recording_count, recording, err))
        return false;
    *recording =
        (struct recording){ .model = model_new(err), .spool = spool_new(err), .sink = &request->sink };
    if (failed(err) || !transcode(recording, folder->metadata_path, err) ||
        !ARENA_PUSH(arena, catalog->models, catalog->model_count, recording->model, err)) {
        if (err->code != RUNNEL_USAGE)
            error_locate(err, folder->metadata_path, RUNNEL_NO_OFFSET);
        model_free(recording->model);
        recording_free(recording);
        return false;
    }
    folder->recording = recording;
    folder_set_model(folder, recording->model);
    return folder_set_title(folder, arena, err);
}

static bool read_stream(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                        runnel_error *err)
{
    return spool_stream_read(file->keeper, offset, to, size, err);
}

/* A part names the recording as its metadata, and one of its streams as its data. */
static bool is_wanted(const struct discovery_request *request, const char *path)
{
    for (size_t i = 0; request->metadata_path && i < request->path_count; i++)
        if (strcmp(request->paths[i], path) == 0)
            return true;
    return !request->metadata_path;
}

bool recording_add_files(struct catalog *catalog, const struct discovery_request *request,
                         const struct trace_folder *folder, runnel_error *err)
{
    struct arena *arena = &catalog->arena;
    for (size_t i = 0; i < folder->recording->spool->stream_count; i++) {
        struct spool_stream *stream = folder->recording->spool->streams[i];
        const char *path = path_join(arena, folder->metadata_path, stream->name, err);
        const char *name = path_join(arena, folder->name, stream->name, err);
        if (path && name && (!stream->size || !is_wanted(request, path)))
            continue;
        struct data_file *file = catalog_add_file(catalog, request, folder, path, name, stream->size, err);
        if (!file)
            return false;
        file->read = read_stream;
        file->keeper = stream;
    }
    return true;
}
