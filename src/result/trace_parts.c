#include "result/trace_parts.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/tree.h"
#include "ctf/encode/trace_files.h"
#include "ctf/metadata/metadata.h"
#include "trace/rules/rules.h"

#include <ctype.h>
#include <fcntl.h>
#include <runnel/reader.h>
#include <sys/stat.h>
#include <unistd.h>

enum content {
    CONTENT_UNREADABLE,
    CONTENT_EMPTY,
    CONTENT_PACKETS,
    CONTENT_INDEX,
    CONTENT_TEXT,
    CONTENT_BINARY,
};

static bool starts_with(const uint8_t *bytes, size_t size, uint32_t magic)
{
    return size >= sizeof magic && (load_u32(bytes, true) == magic || load_u32(bytes, false) == magic);
}

/* Classifies a file by its first bytes. */
static enum content content_of(const char *path)
{
    uint8_t start[4096];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = descriptor < 0 ? -1 : read(descriptor, start, sizeof start);
    if (descriptor >= 0)
        close(descriptor);
    if (got <= 0)
        return got ? CONTENT_UNREADABLE : CONTENT_EMPTY;
    const size_t size = (size_t)got;
    if (starts_with(start, size, PACKET_MAGIC))
        return CONTENT_PACKETS;
    if (starts_with(start, size, INDEX_MAGIC))
        return CONTENT_INDEX;
    for (size_t i = 0; i < size; i++)
        if (start[i] < ' ' && !isspace(start[i]) && start[i] != '\033')
            return CONTENT_BINARY;
    return CONTENT_TEXT;
}

static bool is_structured(const struct model *model)
{
    for (size_t i = 0; i < model->stream_count; i++)
        if (!field_with_role(model->streams[i]->packet_context, ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH) &&
            !field_with_role(model->streams[i]->event_header, ROLE_EVENT_CLASS_ID))
            return false;
    return model->stream_count > 0;
}

static void describe(struct examined_folder *folder, const struct model *model)
{
    const struct env_entry *tracer = model_env(model, "tracer_name");
    folder->is_generated = tracer && tracer->text &&
                           (strcmp(tracer->text, "runnel") == 0 || strcmp(tracer->text, "barectf") == 0);
    folder->streams = field_with_role(model->packet_header, ROLE_MAGIC) ? STREAMS_MARKED
                      : is_structured(model)                            ? STREAMS_STRUCTURED
                                                                        : STREAMS_ANY_BYTES;
}

bool examined_folder_read(struct examined_folder *trace, const char *folder, runnel_error *err)
{
    *trace = (struct examined_folder){ .streams = STREAMS_NONE };
    char *path = trace->metadata_path;
    struct buffer bytes = { 0 };
    runnel_error fault = { 0 };
    struct stat status;
    if (snprintf(path, PATH_MAX, "%s/metadata", folder) < PATH_MAX && stat(path, &status) == 0 &&
        S_ISREG(status.st_mode) && file_read(path, LIMIT_METADATA_BYTES, &bytes, &fault)) {
        struct model *model = metadata_parse(path, bytes.data, bytes.size, NULL, &fault);
        if (model)
            describe(trace, model);
        model_free(model);
    }
    buffer_free(&bytes);
    return fault.code != RUNNEL_NO_MEMORY || fail_memory(err);
}

/* Whether a file has events, and no damage: in the whole of it, or else among its first events. */
static bool decodes(const struct examined_folder *folder, const char *path, bool must_be_whole,
                    runnel_error *err)
{
    enum { ENOUGH_EVENTS = 4 };
    const runnel_reader_opts opts = {
        .size = sizeof opts, .metadata_path = folder->metadata_path, .flags = RUNNEL_STRICT, .threads = 1
    };
    runnel_error fault = { 0 };
    runnel_reader *reader = runnel_reader_open(path, &opts, &fault);
    uint64_t count = must_be_whole ? runnel_reader_count(reader, &fault) : 0;
    while (!must_be_whole && count < ENOUGH_EVENTS && runnel_reader_next(reader, &fault))
        count++;
    runnel_reader_close(reader);
    if (fault.code == RUNNEL_NO_MEMORY)
        return fail_memory(err);
    return count && !failed(&fault);
}

/* Where almost any file would decode, a file that is executable or has an extension is taken to be no
 * stream. */
static bool is_named_like_stream(const struct examined_folder *folder, const char *path)
{
    struct stat status;
    return folder->streams != STREAMS_ANY_BYTES ||
           (!strchr(path_base_name(path), '.') && stat(path, &status) == 0 && !(status.st_mode & S_IXUSR));
}

bool is_surely_stream(const struct examined_folder *folder, const char *path, runnel_error *err)
{
    if (folder->streams == STREAMS_NONE || path_base_name(path)[0] == '.')
        return false;
    const enum content content = content_of(path);
    if (folder->streams == STREAMS_MARKED)
        return content == CONTENT_EMPTY || content == CONTENT_PACKETS;
    if (content == CONTENT_EMPTY)
        return !strchr(path_base_name(path), '.');
    return (content == CONTENT_BINARY || content == CONTENT_PACKETS) && is_named_like_stream(folder, path) &&
           decodes(folder, path, true, err);
}

bool is_surely_index(const char *path)
{
    const enum content content = content_of(path);
    return content == CONTENT_EMPTY || content == CONTENT_INDEX;
}

bool may_be_trace_part(const char *path, runnel_error *err)
{
    const enum content content = content_of(path);
    const char *name = path_base_name(path);
    if (content == CONTENT_PACKETS || content == CONTENT_INDEX || strcmp(name, "metadata") == 0 ||
        strcmp(name, RULES_FILE_NAME) == 0)
        return true;
    char folder[PATH_MAX];
    struct examined_folder trace;
    snprintf(folder, sizeof folder, "%s", path);
    path_go_up(folder);
    if (name[0] == '.' || !examined_folder_read(&trace, folder, err) ||
        access(trace.metadata_path, F_OK) != 0)
        return false;
    if (content == CONTENT_EMPTY)
        return !strchr(name, '.');
    return content != CONTENT_TEXT ||
           (trace.streams > STREAMS_MARKED && !strchr(name, '.') && decodes(&trace, path, true, err));
}

static bool is_no_data(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct examined_folder *folder = context;
    struct stat status;
    if (name[0] == '.' || strcmp(name, "metadata") == 0 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;
    const enum content content = content_of(path);
    bool may_decode =
        content == CONTENT_BINARY && folder->streams > STREAMS_MARKED && is_named_like_stream(folder, path);
    return content != CONTENT_PACKETS && !(may_decode && decodes(folder, path, false, err));
}

bool trace_folder_has_data(const struct examined_folder *trace, const char *folder, runnel_error *err)
{
    runnel_error fault = { 0 };
    bool has_data = !tree_visit(folder, is_no_data, (void *)trace, &fault);
    return fault.code == RUNNEL_NO_MEMORY ? fail_memory(err) : has_data;
}
