/* LTTng's index/NAME.idx: a header, then one big-endian entry for each packet. */
#include "source/span.h"

#include "encode/trace_files.h"
#include "source/folder.h"

#include <sys/stat.h>

enum { HEADER_BYTES = 16, LEAST_ENTRY_BYTES = 56, MOST_ENTRY_BYTES = 1024, CHECKED_ENTRIES = 8 };

/* The 64-bit members of an entry. The last two came with version 1.1. */
enum { AT_OFFSET, AT_BITS, AT_CONTENT, AT_BEGIN, AT_END, AT_DISCARDED, AT_CLASS, AT_STREAM, AT_SEQUENCE };

struct index {
    struct window window;
    size_t entry_bytes;
    uint64_t count;
};

static bool read_header(struct index *index, runnel_error *err)
{
    struct window *window = &index->window;
    if (window->file_end < HEADER_BYTES || !window_cover(window, 0, HEADER_BYTES, err))
        return false;
    const uint8_t *header = window_at(window, 0);
    index->entry_bytes = load_u32(header + 12, true);
    if (load_u32(header, true) != INDEX_MAGIC || load_u32(header + 4, true) != 1 ||
        index->entry_bytes < LEAST_ENTRY_BYTES || index->entry_bytes > MOST_ENTRY_BYTES)
        return false;
    index->count = (window->file_end - HEADER_BYTES) / index->entry_bytes;
    return index->count != 0;
}

static uint64_t member(const uint8_t *entry, size_t at)
{
    return load_be64(entry + 8 * at);
}

/* Turns the frame of one packet into that of the next. */
static bool read_entry(struct index *index, uint64_t number, struct frame *frame, runnel_error *err)
{
    uint64_t at = HEADER_BYTES + number * index->entry_bytes;
    if (!window_cover(&index->window, at, index->entry_bytes, err))
        return false;
    const uint8_t *entry = window_at(&index->window, at);
    struct packet_facts *facts = &frame->facts;
    frame->offset = frame->stop;
    frame->stop = add_saturating(frame->offset, member(entry, AT_BITS) / 8);
    facts->begin = member(entry, AT_BEGIN);
    facts->end = member(entry, AT_END);
    if (facts->sequence_mask && index->entry_bytes > (size_t)8 * AT_SEQUENCE + 7)
        facts->sequence = member(entry, AT_SEQUENCE);
    else if (facts->sequence_mask && number)
        facts->sequence++;
    return member(entry, AT_OFFSET) == frame->offset && frame->stop > frame->offset &&
           member(entry, AT_CLASS) == facts->stream->id;
}

static bool agrees(struct reading *reading, const struct data_file *file, const struct frame *claimed,
                   runnel_error *err)
{
    struct frame real;
    return span_probe(reading, file, claimed->offset, &real, err) && real.stop == claimed->stop &&
           real.facts.begin == claimed->facts.begin && real.facts.end == claimed->facts.end &&
           real.facts.sequence == claimed->facts.sequence;
}

static bool read_entries(struct index *index, const struct data_file *file, uint64_t span_bytes,
                         struct span_list *list, runnel_error *err)
{
    struct reading *reading = index->window.reading;
    if (!read_header(index, err) || !span_probe(reading, file, 0, &list->first, err))
        return false;
    struct frame frame = { .facts = list->first.facts };
    uint64_t spacing = index->count / CHECKED_ENTRIES + 1;
    for (uint64_t i = 0; i < index->count; i++) {
        if (!read_entry(index, i, &frame, err) || frame.stop > file->size)
            return false;
        if ((i % spacing == 0 || i + 1 == index->count) && !agrees(reading, file, &frame, err))
            return false;
        if (!span_list_add_packet(list, file, &frame, span_bytes, err))
            return false;
    }
    list->is_whole = frame.stop == file->size;
    return list->is_whole;
}

bool spans_from_index(struct reading *reading, const struct data_file *file, uint64_t span_bytes,
                      struct span_list *list, runnel_error *err)
{
    struct arena arena = { 0 };
    const char *folder = path_folder(&arena, file->path, err);
    const char *path =
        folder ? arena_printf(&arena, err, "%sindex/%s.idx", folder, path_base_name(file->path)) : NULL;
    struct stat status;
    bool is_usable = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_usable) {
        const struct data_file index_file = { .path = path, .size = (uint64_t)status.st_size };
        struct index index;
        runnel_error trouble = { 0 };
        window_open(&index.window, reading, &index_file, 1 << 16);
        is_usable = read_entries(&index, file, span_bytes, list, &trouble);
        window_close(&index.window);
        if (trouble.code == RUNNEL_NO_MEMORY)
            fail_memory(err);
    }
    if (!is_usable)
        span_list_free(list);
    arena_free(&arena);
    return is_usable;
}
