/* Making the tail of each ring file continue the streams that were stored. */
#include "input/rings/rings.h"

#include "base/path.h"
#include "input/rings/tail.h"
#include "rt/store.h"

#include <inttypes.h>
#include <runnel_rt.h>
#include <stdlib.h>

/* One stream of a tail may be read by another process, while a collector goes on storing. So its path is the
 * ring file's, with one more component that gives the stream and where its stored packets ended. */
#define PART_FORMAT "%" PRIu32 ":%" PRIu32 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64
enum { PART_NUMBERS = 7 };

/* A stored file that ends inside a packet, because its collector was killed or is writing. */
struct cut_file {
    struct data_file *file;
    struct stored_end end;
};

struct attachment {
    struct catalog *catalog;
    const struct discovery_request *request;
    const char *path;
    struct tail tail;
    const struct trace_folder *trace; /* The last of those that the ring file's metadata describes. */
    unsigned long chunk;              /* Its number, or 0. */
    bool has_later_chunk;
    struct arena scratch;
    struct cut_file *cuts;
    size_t cut_count;
};

bool trace_is_stored_from(const struct trace_folder *folder, const struct view *view)
{
    const struct buffer *text = &folder->model->text;
    const bool may_be_start = ring_metadata_grows(&view->header) && text->size < view->metadata.size;
    return text->size && (text->size == view->metadata.size || may_be_start) &&
           memcmp(text->data, view->metadata.bytes, text->size) == 0;
}

/* 0 if the name is not a chunk's. */
static unsigned long chunk_number(const char *name)
{
    const size_t size = strlen(CHUNK_PREFIX);
    return strncmp(name, CHUNK_PREFIX, size) == 0 ? strtoul(name + size, NULL, 10) : 0;
}

/* Returns the trace's folder, as an absolute path, or "" if there is none. */
static char *folder_of(const struct trace_folder *trace, char folder[PATH_MAX])
{
    *(entry_real_path(trace->metadata_path, folder) ? strrchr(folder, '/') : folder) = '\0';
    return folder;
}

static void find_last_trace(struct attachment *job)
{
    char folder[PATH_MAX];
    for (size_t i = 0; i < job->catalog->folder_count; i++) {
        const struct trace_folder *trace = job->catalog->folders[i];
        if (!trace_is_stored_from(trace, &job->tail.view))
            continue;
        unsigned long chunk = chunk_number(path_base_name(folder_of(trace, folder)));
        if (!job->trace || chunk > job->chunk) {
            job->trace = trace;
            job->chunk = chunk;
        }
    }
}

static bool has_metadata(const char *folder)
{
    char path[PATH_MAX];
    struct entry entry;
    runnel_error ignored = { 0 };
    return rt_path(path, &ignored, "%s/metadata", folder) && entry_examine(path, &entry, NULL);
}

/* Earlier chunks count even if they are not read, and the tail belongs to the last. */
static bool examine_chunk(void *context, const char *path, const char *name, runnel_error *err)
{
    struct attachment *job = context;
    unsigned long chunk = chunk_number(name);
    job->has_later_chunk |= chunk > job->chunk && has_metadata(path);
    return !chunk || chunk >= job->chunk || tail_resume_after_folder(&job->tail, path, err);
}

static bool resume_after_chunks(struct attachment *job, runnel_error *err)
{
    char folder[PATH_MAX];
    runnel_error failure = { 0 };
    if (!drain_resume_after_notes(&job->tail.drain, (uint32_t)MIN(job->chunk, UINT32_MAX), err))
        return false;
    char *slash = job->chunk ? strrchr(folder_of(job->trace, folder), '/') : NULL;
    if (slash) {
        slash[1] = '\0';
        folder_visit(folder, examine_chunk, job, &failure);
    }
    return failure.code != RUNNEL_NO_MEMORY || fail_memory(err);
}

/* Only as much of a file counts as the catalog saw, since it may have grown. */
static bool resume_after_files(struct attachment *job, runnel_error *err)
{
    for (size_t i = 0; i < job->catalog->file_count && !failed(err); i++) {
        struct data_file *file = job->catalog->files[i];
        if (file->origin.model != job->trace->model || file->read)
            continue;
        const struct cut_file cut = { file, stored_end_of_file(file->path, file->size) };
        if (cut.end.has_packet)
            tail_resume_after(&job->tail, &cut.end.last, err);
        if (cut.end.is_cut && file->folder == job->trace)
            ARENA_PUSH(&job->scratch, job->cuts, job->cut_count, cut, err);
    }
    return !failed(err);
}

static bool read_from_memory(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                             runnel_error *err)
{
    (void)err;
    memcpy(to, (const uint8_t *)file->keeper + offset, size);
    return true;
}

static bool add_stream(struct attachment *job, uint32_t index, runnel_error *err)
{
    struct catalog *catalog = job->catalog;
    struct arena *arena = &catalog->arena;
    const struct trace_folder *folder = job->trace;
    struct tail_stream *stream = &job->tail.streams[index];
    const struct progress *start = &stream->start;
    const char *name = arena_printf(arena, err, "%s" STREAM_PREFIX "%" PRIu32, folder->name, index);
    struct data_file *file =
        catalog_add_file(catalog, job->request, folder, job->path, name, stream->packets.size, err);
    if (!file)
        return false;
    file->part_path =
        arena_printf(arena, err, "%s/" PART_FORMAT, job->path, index, start->segment_bytes, start->time,
                     start->sequence, start->events, start->skipped, start->reported);
    file->read = read_from_memory;
    file->keeper = arena_copy(arena, stream->packets.data, stream->packets.size, err);
    buffer_free(&stream->packets);
    return !failed(err);
}

static bool is_being_collected(struct attachment *job, runnel_error *err)
{
    const char *folder = path_folder(&job->scratch, job->path, err);
    return folder && !path_is_in_archive(job->path) &&
           le32_get(&job->tail.view.header.mode) != RUNNEL_RT_OVERWRITE && is_locked(folder);
}

/* `fault` is for what is wrong with the ring file. */
static void attach(struct attachment *job, runnel_error *fault, runnel_error *err)
{
    if (!tail_open(&job->tail, job->path, fault))
        return;
    find_last_trace(job);
    if (!job->trace) {
        error_set(fault, RUNNEL_INVALID, "not read: the metadata of its trace differs from the ring file's");
        error_locate(fault, job->path, RUNNEL_NO_OFFSET);
        return;
    }
    const bool is_collected = is_being_collected(job, err);
    if (!resume_after_chunks(job, err) || job->has_later_chunk || !resume_after_files(job, err))
        return;
    tail_take(&job->tail, fault);
    if (!catalog_extend_model(job->catalog, job->trace, &job->tail.view.metadata, job->path, fault))
        return;
    for (size_t i = 0; i < job->cut_count; i++)
        if (is_collected || tail_completes(&job->tail, job->cuts[i].file->path))
            job->cuts[i].file->size = job->cuts[i].end.whole_bytes;
    /* If a collector is running, a gap only means that it has stored more since the files were listed. */
    for (uint32_t i = 0; i < TAIL_STREAMS && !failed(err); i++)
        if (job->tail.streams[i].packets.size && !(is_collected && job->tail.streams[i].has_gap))
            add_stream(job, i, err);
}

void ring_report_fault(const struct notice_sink *sink, runnel_notice *notice, runnel_error *err)
{
    if (notice->report.code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    else if (failed(&notice->report) && notice->report.code != RUNNEL_NOT_FOUND)
        notice_send(sink, notice, GRAVITY_ERROR);
}

bool rings_attach(struct catalog *catalog, const struct discovery_request *request, runnel_error *err)
{
    catalog_catch_up(catalog, err);
    for (size_t i = 0; i < catalog->ring_count && !failed(err); i++) {
        struct attachment job = { .catalog = catalog, .request = request, .path = catalog->rings[i].path };
        runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
        if (catalog->rings[i].is_repeat)
            continue;
        attach(&job, &notice.report, err);
        notice.kind = job.trace ? RUNNEL_NOTICE_DAMAGE : RUNNEL_NOTICE_UNREADABLE;
        /* A trace that could not be loaded has been reported. */
        if (job.trace || !catalog->rings[i].is_trace || notice.report.code == RUNNEL_NO_MEMORY)
            ring_report_fault(&request->sink, &notice, err);
        tail_close(&job.tail);
        arena_free(&job.scratch);
    }
    return !failed(err);
}

static bool parse_part(const char *text, struct packet_head *head)
{
    uint64_t numbers[PART_NUMBERS];
    for (size_t i = 0; i < PART_NUMBERS; i++) {
        char *end;
        numbers[i] = strtoull(text, &end, 10);
        if (end == text || *end != (i + 1 < PART_NUMBERS ? ':' : '\0'))
            return false;
        text = end + 1;
    }
    *head = (struct packet_head){ 0 };
    le32_set(&head->stream, (uint32_t)numbers[0]);
    le32_set(&head->segment_bytes, (uint32_t)numbers[1]);
    le64_set(&head->end_time, numbers[2]);
    le64_set(&head->sequence, numbers[3] - 1);
    le64_set(&head->events_before, numbers[4]);
    le64_set(&head->events_skipped, numbers[5]);
    le64_set(&head->discarded, numbers[6]);
    return numbers[0] < TAIL_STREAMS && numbers[1] <= MOST_PACKET_BYTES;
}

bool path_is_ring_part(const char *path)
{
    struct packet_head head;
    return strstr(path, RING_SUFFIX "/") && parse_part(path_base_name(path), &head);
}

bool rings_attach_part(struct catalog *catalog, const struct discovery_request *request,
                       const struct trace_folder *folder, const char *path, runnel_error *err)
{
    struct attachment job = { .catalog = catalog, .request = request, .trace = folder };
    struct packet_head head;
    runnel_error damage = { 0 }; /* This was reported when the parts were planned. */
    const char *place = path_base_name(path);
    job.path = arena_copy(&catalog->arena, path, (size_t)(place - path) - 1, err);
    if (job.path && parse_part(place, &head) && tail_open(&job.tail, job.path, err) &&
        tail_resume_after(&job.tail, &head, err)) {
        if ((tail_take(&job.tail, &damage) || damage.code != RUNNEL_NO_MEMORY || fail_memory(err)) &&
            catalog_extend_model(catalog, folder, &job.tail.view.metadata, job.path, err))
            add_stream(&job, le32_get(&head.stream), err);
    }
    tail_close(&job.tail);
    return !failed(err);
}
