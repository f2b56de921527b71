/* The input is a list of changes to the directory of a cached index, whose checksum is then mended. Each has
 * two bytes for a place and one for what to put there. Whatever still loads is queried in every way. */
#include "fuzz/written_trace.h"
#include "reader/reader.h"

#include "base/bits.h"
#include "trace/seek_table.h"
#include "view/index/index.h"
#include "view/index/store.h"

/* So many packets that opening the trace does not read their headers, and the index keeps a table of them. */
enum { PACKETS = 4500, PACKET_BYTES = 32, ZOOM_STEP = 3, MOST_FUZZED_ZOOM = 15 };

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16;"
    "trace { major = 1; minor = 8; byte_order = le; }; env { domain = \"kernel\"; }; clock { name = c; };"
    "typealias integer { size = 64; map = clock.c.value; } := stamp;"
    "stream { event.header := struct { u8 id; }; packet.context := struct { stamp timestamp_begin;"
    "stamp timestamp_end; u16 packet_size; u16 content_size; u8 cpu_id; }; };"
    "event { id = 0; name = sched_switch; fields := struct { u8 prev_tid; u8 next_tid; }; };"
    "event { id = 1; name = job_entry; fields := struct { u16 n; }; };"
    "event { id = 2; name = level; fields := struct { u16 counter_value; }; };"
    "event { id = 3; name = job_exit; fields := struct { u16 n; }; };";

static struct workplace place;
static char index_path[PATH_MAX];
static struct buffer sound_file;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_trace(void)
{
    static uint8_t packets[PACKETS][PACKET_BYTES];
    char path[PATH_MAX];
    for (size_t i = 0; i < PACKETS; i++) {
        const uint8_t turn = i / 4 % 2;
        const uint8_t rest[] = { 0, 1, 24 * 8, 0, 0, i % 4, (uint8_t)(1 + turn), (uint8_t)(2 - turn) };
        store_le64(packets[i], i / 16);
        store_le64(packets[i] + 8, i / 16);
        memcpy(packets[i] + 16, rest, sizeof rest);
    }
    workplace_add(&place, "metadata", metadata, sizeof metadata - 1, path);
    workplace_add(&place, "stream", packets, sizeof packets, path);
}

static struct view_index *open_index(runnel_reader **reader)
{
    runnel_error err = { 0 };
    *reader = runnel_reader_open(place.folder,
                                 &(runnel_reader_opts){ sizeof(runnel_reader_opts), .threads = 1 }, &err);
    struct view_index *index = index_open(
        &(struct index_request){ *reader ? reader_trace(*reader) : NULL, &QUERY_ALL, .needs_cache = true },
        &err);
    /* No cached file can keep the index from opening. */
    if (runnel_error_report(&err, stderr))
        abort();
    return index;
}

static void clean_up(void)
{
    tree_remove(place.folder);
}

static void prepare(void)
{
    runnel_error err = { 0 };
    runnel_reader *reader;
    workplace_open(&place);
    atexit(clean_up);
    setenv("XDG_CACHE_HOME", place.result, 1);
    write_trace();
    struct view_index *index = open_index(&reader);
    if (!trace_prepare_seeking(reader_trace(reader), NULL, &err) || !index_build(index, &err) ||
        !file_read(index_get_path(index), SIZE_MAX / 2, &sound_file, &err))
        abort();
    snprintf(index_path, sizeof index_path, "%s", index_get_path(index));
    index_close(index);
    runnel_reader_close(reader);
}

/* The file ends with the place of its directory. */
static void write_changed_file(const uint8_t *changes, size_t size)
{
    runnel_error err = { 0 };
    struct buffer file = { 0 };
    struct page_store store = EMPTY_PAGE_STORE;
    struct page directory, mended;
    buffer_add(&file, sound_file.data, sound_file.size);
    char *last_page = file.data + file.size - sizeof directory;
    memcpy(&directory, last_page, sizeof directory);
    for (; size >= 3; changes += 3, size -= 3)
        file.data[directory.offset + (changes[0] + 256U * changes[1]) % directory.size] = (char)changes[2];
    page_store_add(&store, file.data + directory.offset, directory.size, &mended, &err);
    directory.checksum = mended.checksum;
    memcpy(last_page, &directory, sizeof directory);
    if (!file_replace(index_path, file.data, file.size, &err))
        abort();
    page_store_free(&store);
    buffer_free(&file);
}

static void query_lane(struct view_index *index, uint32_t number)
{
    static struct tile tile;
    runnel_error err = { 0 };
    struct index_lane lane;
    struct index_track track;
    struct index_item item;
    if (!index_get_lane(index, number, &lane) || !index_get_track(index, lane.track, &track))
        abort();
    for (unsigned zoom = 0; zoom <= MOST_FUZZED_ZOOM; zoom += ZOOM_STEP)
        index_get_tile(index, number, zoom, 0, &tile, &err);
    err = (runnel_error){ 0 };
    index_find_item(index, number, PACKETS / 32, &item, &err);
    index_get_item(index, number, lane.item_count - 1, &item, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    runnel_error err = { 0 };
    struct index_status status;
    runnel_notice notice;
    runnel_reader *reader;
    if (!sound_file.size)
        prepare();
    write_changed_file(data, size);
    struct view_index *index = open_index(&reader);
    index_get_status(index, &status);
    if (size < 3 && !status.is_cached)
        abort();
    for (uint32_t i = 0; i < status.lane_count; i++)
        query_lane(index, i);
    for (uint32_t i = 0; index_get_notice(index, i, &notice); i++)
        continue;
    runnel_reader_select_time(reader, PACKETS / 20, PACKETS / 19, &err);
    runnel_reader_count(reader, &err);
    index_close(index);
    runnel_reader_close(reader);
    return 0;
}
