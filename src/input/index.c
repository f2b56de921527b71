#include "input/index.h"

#include "base/path.h"
#include "ctf/encode/trace_files.h"

#include <inttypes.h>

/* A header, then one big-endian entry for each packet. */
enum {
    HEADER_BYTES = 16,
    LEAST_ENTRY_BYTES = 56,
    MOST_ENTRY_BYTES = 1024,
    READ_STEP = 256,
    BULK_STEP = 1 << 16
};

struct index {
    struct window window;
    size_t entry_bytes;
    uint64_t count;
};

struct index_entry {
    uint64_t offset, bytes, begin, end;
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

static bool read_entry(struct index *index, uint64_t number, struct index_entry *entry, runnel_error *err)
{
    uint64_t at = HEADER_BYTES + number * index->entry_bytes;
    if (number >= index->count || !window_cover(&index->window, at, index->entry_bytes, err))
        return false;
    const uint8_t *bytes = window_at(&index->window, at);
    *entry = (struct index_entry){ load_be64(bytes), load_be64(bytes + 8) / 8, load_be64(bytes + 24),
                                   load_be64(bytes + 32) };
    return true;
}

static bool describes(const struct index_entry *entry, const struct frame *frame)
{
    const struct packet_facts *facts = &frame->facts;
    return entry->bytes == facts->total_bytes && !((entry->begin - facts->begin) & facts->begin_mask);
}

/* Whether the file has the last packet that its index lists. For a sound trace, this is the only check of
 * each file. */
static bool has_last_packet(struct index *index, struct data_file *file, runnel_error *err)
{
    struct index_entry last;
    struct frame frame;
    if (!read_entry(index, index->count - 1, &last, err) || !last.offset != (index->count == 1) ||
        last.offset >= file->size || !packet_probe(index->window.reading, file, last.offset, &frame, err) ||
        !describes(&last, &frame))
        return false;
    file->last_packet = last.offset;
    return true;
}

/* Sets the amounts, and leaves them 0 if the index is another file's. Damaged packets are not counted here,
 * since reading reports them. */
static void measure_loss(struct index *index, const struct data_file *file,
                         const struct packet_range_list *found, runnel_notice *notice, runnel_error *err)
{
    uint64_t listed = 0, listed_end = 0, beyond = 0, last_time = 0;
    bool is_own = !found->count, ends_early = false;
    for (struct index_entry entry;
         read_entry(index, listed, &entry, err) && entry.offset == listed_end && entry.bytes; listed++) {
        listed_end = add_saturating(listed_end, entry.bytes);
        beyond += entry.offset >= found->data_end;
        last_time = entry.end;
        is_own = is_own || describes(&entry, &found->first);
        ends_early |= found->count && entry.offset == found->last.offset && describes(&entry, &found->last);
    }
    if (!is_own || listed_end <= found->data_end)
        return;
    notice->packets = found->has_damage ? beyond : listed - MIN(listed, found->packet_count);
    notice->bytes = listed_end - found->data_end;
    const struct packet_facts *last = &found->last.facts;
    if (ends_early && packet_has_full_begin(last)) {
        notice->begin = notice_time(file, last->stream, MAX(last->begin, last->end));
        notice->end = notice_time(file, last->stream, last_time);
    }
}

static void compare_with_data(struct index *index, const struct stream_index *source, runnel_error *err)
{
    struct read_context *reading = index->window.reading;
    struct data_file *file = source->file;
    if (file && has_last_packet(index, file, err))
        return;
    /* A tracer that is still running may have added to both files since the data was listed. */
    struct entry now;
    bool is_there = entry_examine(source->data_path, &now, NULL);
    if (is_there ? now.size > (file ? file->size : 0) : now.kind != ENTRY_ABSENT)
        return;
    const struct packet_range_request request = { .range_bytes = UINT64_MAX, .most_packets = SIZE_MAX };
    struct packet_range_list found = { 0 };
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    if (!file || packet_ranges_find(reading, file, &request, &found, err))
        measure_loss(index, file, &found, &notice, err);
    if (notice.packets && !failed(err))
        notice_report(&reading->sink, &notice, GRAVITY_ERROR, source->data_path, RUNNEL_NO_OFFSET,
                      "%s %" PRIu64 " packet%s that its index lists; lost %" PRIu64 " bytes",
                      is_there ? "the file lacks" : "the file is missing, with the", notice.packets,
                      plural(notice.packets), notice.bytes);
    packet_range_list_free(&found);
}

bool index_check(struct read_context *reading, const struct stream_index *index, runnel_error *err)
{
    const struct data_file file = { .path = index->path, .size = index->size };
    struct index opened;
    runnel_error trouble = { 0 };
    window_open(&opened.window, reading, &file, READ_STEP);
    if (read_header(&opened, &trouble)) {
        if (index->file)
            index->file->is_indexed = true;
        compare_with_data(&opened, index, &trouble);
    }
    window_close(&opened.window);
    return trouble.code != RUNNEL_NO_MEMORY || fail_memory(err);
}

static bool read_outline(struct index *index, const struct packet_range *whole, uint64_t range_bytes,
                         struct packet_range_list *list, runnel_error *err)
{
    struct packet_range range = *whole;
    uint64_t end = 0;
    for (struct index_entry entry; end < whole->file->size; end = add_saturating(end, entry.bytes)) {
        if (!read_entry(index, list->packet_count++, &entry, err) || entry.offset != end)
            return false;
        if (end - range.start < range_bytes)
            continue;
        range.end = end;
        if (!packet_range_list_add(list, &range, err))
            return false;
        range.start = range.first_packet = end;
        range.begin = entry.begin;
    }
    range.end = UINT64_MAX;
    return packet_range_list_add(list, &range, err);
}

bool index_outline(struct read_context *reading, const struct packet_range *whole, uint64_t range_bytes,
                   struct packet_range_list *list, runnel_error *err)
{
    struct arena arena = { 0 };
    const char *name = path_base_name(whole->file->path);
    const char *path = arena_printf(&arena, err, "%.*sindex/%s.idx", (int)(name - whole->file->path),
                                    whole->file->path, name);
    struct entry entry;
    bool is_usable = path && entry_is_file(path, &entry);
    if (is_usable) {
        const struct data_file file = { .path = path, .size = entry.size };
        struct index opened;
        runnel_error trouble = { 0 };
        window_open(&opened.window, reading, &file, BULK_STEP);
        is_usable =
            read_header(&opened, &trouble) && read_outline(&opened, whole, range_bytes, list, &trouble);
        window_close(&opened.window);
        if (trouble.code == RUNNEL_NO_MEMORY)
            fail_memory(err);
    }
    if (!is_usable)
        packet_range_list_free(list);
    arena_free(&arena);
    return is_usable;
}
