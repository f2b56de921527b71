#include "input/strays.h"

#include "base/map.h"

enum { MOST_HEAD_BYTES = 1024 };

/* Whether the packet header would be valid with the right magic number. A header has a zero byte, which text
 * never has. */
static bool has_sound_header(struct window *window, uint8_t *head, size_t size)
{
    const struct data_file *file = window->file;
    const struct magic *magic = &file->folder->magic;
    struct packet_facts facts;
    if (size < magic->offset + MAGIC_BYTES)
        return false;
    memcpy(head + magic->offset, magic->bytes, MAGIC_BYTES);
    if (!packet_read_facts(&window->reading->walker.decoder, file->origin.model, file->named_class, head,
                           size, &facts))
        return false;
    if ((facts.roles & ROLE_UUID) && file->origin.model->has_uuid)
        return !facts.has_other_uuid;
    return facts.total_bytes == window->file_end ||
           (facts.total_bytes < window->file_end && memchr(head, 0, (size_t)(facts.head_bits / 8)));
}

bool starts_like_packet(struct window *window, runnel_error *err)
{
    const struct magic *magic = &window->file->folder->magic;
    uint8_t head[MOST_HEAD_BYTES + READ_SLACK] = { 0 }, bytes[MAGIC_BYTES];
    size_t size = sizeof bytes, head_size = MOST_HEAD_BYTES, same = 0, mirrored = 0;
    if (!window_peek(window, magic->offset, bytes, &size, err) ||
        !window_peek(window, 0, head, &head_size, err))
        return false;
    for (size_t i = 0; i < size; i++) {
        same += bytes[i] == magic->bytes[i];
        mirrored += bytes[i] == magic->bytes[MAGIC_BYTES - 1 - i];
    }
    /* Any two bytes of the magic number include one that UTF-8 never has. */
    return same >= MIN(size, 2) || mirrored == MAGIC_BYTES || has_sound_header(window, head, head_size);
}

/* The size of a path without the number at its end; 0 if it has none. */
static size_t stem_size(const char *path)
{
    size_t size = strlen(path), stem = size;
    while (stem && path[stem - 1] >= '0' && path[stem - 1] <= '9')
        stem--;
    return stem < size ? stem : 0;
}

/* Reports a file that is no data stream. `evidence` says why it is thought to be a damaged stream; NULL makes
 * it only a warning. */
static void report_stray(const struct notice_sink *sink, const struct data_file *file,
                         enum file_verdict verdict, const char *evidence)
{
    const char *fault = verdict == FILE_IS_UNNAMED ? "its name is not that of a section in the metadata"
                        : evidence                 ? "it holds no packet's magic number"
                                   : "it is not a data stream, as it holds no packet's magic number";
    runnel_notice notice = notice_of(evidence ? RUNNEL_NOTICE_UNREADABLE : RUNNEL_NOTICE_IRREGULAR);
    notice.bytes = evidence && !file_is_pipe(file) ? file->size : 0;
    notice_report(sink, &notice, evidence ? GRAVITY_ERROR : GRAVITY_IRREGULAR, file->path, RUNNEL_NO_OFFSET,
                  "skipped: %s%s", fault, evidence ? evidence : "");
}

bool strays_report(const struct notice_sink *sink, const struct trace_folder *folder,
                   struct data_file *const *files, const enum file_verdict *verdicts, size_t count,
                   runnel_error *err)
{
    struct arena arena = { 0 };
    struct map stems = { 0 };
    bool lacks_data = !folder->has_traces_below;
    for (size_t i = 0; i < count && !failed(err); i++) {
        size_t stem = stem_size(files[i]->path);
        lacks_data &= verdicts[i] != FILE_IS_READ;
        if (verdicts[i] == FILE_IS_READ && stem)
            map_put(&stems, &arena, files[i]->path, stem, files[i], err);
    }
    for (size_t i = 0; i < count && !failed(err); i++) {
        const struct data_file *file = files[i];
        if (verdicts[i] != FILE_IS_READ)
            report_stray(sink, file, verdicts[i],
                         file->is_indexed ? ", though it has an index"
                         : lacks_data     ? ", and the trace has no other data"
                         : map_get(&stems, file->path, stem_size(file->path))
                             ? ", though it is named like a data stream"
                             : NULL);
    }
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (lacks_data && !count && folder->has_skipped_file)
        notice_report(sink, &notice, GRAVITY_ERROR, folder->metadata_path, RUNNEL_NO_OFFSET,
                      "every file of this trace was skipped");
    arena_free(&arena);
    return !failed(err);
}
