/* An index has the items of the tables, and its tiles are what a plain computation makes of those. */
#include "reader/reader.h"
#include "support/allocation.h"
#include "support/whole_table.h"
#include "view/made_machine.h"

#include "analysis/tables.h"
#include "table/table_reader.h"
#include "trace/resume.h"
#include "view/index/index.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <runnel.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANY_EVENTS = 160000, TILES_PER_ZOOM = 2 };

struct subject {
    runnel_reader *reader;
    struct query query;
    struct view_index *index;
    struct index_status status;
};

static void open_subject(struct subject *subject, bool needs_cache)
{
    runnel_error err = { 0 };
    char folder[PATH_MAX];
    setenv("XDG_CACHE_HOME", getcwd(folder, sizeof folder), 1);
    *subject = (struct subject){ runnel_reader_open("trace", NULL, &err), .query = QUERY_ALL };
    CHECK_OK("opening the trace", &err);
    const struct index_request request = { reader_trace(subject->reader), &subject->query, !needs_cache,
                                           .needs_cache = needs_cache };
    subject->index = index_open(&request, &err);
    CHECK_OK("opening the index", &err);
}

static void build_subject(struct subject *subject)
{
    runnel_error err = { 0 };
    index_build(subject->index, &err);
    CHECK_OK("building", &err);
    index_get_status(subject->index, &subject->status);
    CHECK("it is complete", subject->status.is_complete);
}

static void close_subject(struct subject *subject)
{
    index_close(subject->index);
    runnel_reader_close(subject->reader);
}

static struct index_item *read_items(const struct subject *subject, uint32_t number, struct index_lane *lane)
{
    runnel_error err = { 0 };
    CHECK("the lane exists", index_get_lane(subject->index, number, lane));
    struct index_item *items = calloc((size_t)lane->item_count + 1, sizeof *items);
    for (size_t i = 0; i <= lane->item_count; i++) {
        CHECK_U64("an item exists", index_get_item(subject->index, number, i, &items[i], &err),
                  i < lane->item_count);
        CHECK("items do not overlap", !i || i == lane->item_count || items[i - 1].end <= items[i].begin);
    }
    CHECK_OK("reading items", &err);
    return items;
}

/* Rows and items are compared as sets, by the sum of their hashes. */
struct digest {
    uint64_t count, sum;
};

static void add_to_digest(struct digest *digest, int64_t utid, int64_t begin, int64_t length,
                          const char *name)
{
    const int64_t numbers[] = { utid, begin, length };
    digest->count++;
    digest->sum += hash_bytes(hash_bytes(1, (const void *)numbers, sizeof numbers) | 1, (const void *)name,
                              strlen(name));
}

static const struct column_def *column_named(const struct table_def *def, const char *name)
{
    for (size_t i = 0; i < def->column_count; i++)
        if (strcmp(def->columns[i].name, name) == 0)
            return &def->columns[i];
    TEST_FAIL("%s has no column %s", def->name, name);
}

static void digest_table(const struct subject *subject, const char *table, const char *name_column,
                         const char *only_name, struct digest *digest)
{
    runnel_error err = { 0 };
    const struct table_def *def = table_def_named(table, &err);
    const bool is_counter = strcmp(table, "counters") == 0;
    const struct column_def *length = column_named(def, is_counter ? "value" : "duration");
    struct table_reader *rows =
        table_reader_open(def, reader_trace(subject->reader), &subject->query, &WHOLE_TABLE, NULL, &err);
    for (const char *row; (row = table_reader_next(rows, &err));) {
        const char *name = column_text(column_named(def, name_column), row);
        double value;
        memcpy(&value, row + length->offset, sizeof value);
        if (column_number(column_named(def, "tid"), row) && (!only_name || strcmp(name, only_name) == 0))
            add_to_digest(digest, is_counter ? -1 : column_number(column_named(def, "utid"), row),
                          column_number(column_named(def, "time"), row),
                          is_counter ? (int64_t)value : column_number(length, row), name);
    }
    CHECK_OK(table, &err);
    table_reader_close(rows);
}

static void digest_lane(const struct subject *subject, const struct index_lane *lane,
                        const struct index_item *items, struct digest *digest)
{
    for (const struct index_item *item = items; item < items + lane->item_count; item++) {
        const bool is_run = lane->kind == LANE_RUNS;
        struct index_track track;
        CHECK("its track exists",
              index_get_track(subject->index, is_run ? item->related_track : lane->track, &track));
        add_to_digest(digest, track.who.utid, item->begin,
                      lane->kind == LANE_COUNTER ? (int64_t)item->value : item->end - item->begin,
                      is_run ? "running" : index_get_name(subject->index, item->name));
    }
}

/* A column holds the next narrow items, which begin in it or in the column after it. */
static void check_column(const struct tile_column *column, const struct index_item *const *items,
                         bool is_counter, int64_t begin, uint64_t width)
{
    struct tile_column want = { .least = INFINITY, .most = -INFINITY };
    int64_t longest = -1;
    for (size_t i = 0; i < column->count; i++) {
        const struct index_item *item = items[i];
        CHECK("an item moves by at most a column",
              (uint64_t)item->begin - (uint64_t)begin < (i ? 2 : 1) * width);
        want.busy += (uint64_t)(item->end - item->begin);
        want.name = item->end - item->begin > longest ? item->name : want.name;
        longest = MAX(longest, item->end - item->begin);
        want.least = MIN(want.least, item->value);
        want.most = MAX(want.most, item->value);
        want.last = item->value;
    }
    if (is_counter)
        CHECK("a counter's values",
              !column->count ||
                  (column->least == want.least && column->most == want.most && column->last == want.last));
    else
        CHECK("the busy time and the longest item", column->busy == want.busy && column->name == want.name);
}

static void check_tile(const struct tile *tile, const struct index_lane *lane, const struct index_item *items,
                       unsigned zoom, int64_t number)
{
    const int64_t width = INT64_C(1) << zoom, first = number * TILE_COLUMNS * width;
    const int64_t last = first + (TILE_COLUMNS * width - 1);
    const struct index_item **narrow = malloc(((size_t)lane->item_count + 1) * sizeof(void *));
    const struct index_item *before = NULL;
    size_t narrow_count = 0, slice_count = 0, counted = 0;
    for (const struct index_item *item = items; item < items + lane->item_count && item->begin <= last;
         item++) {
        before = item->begin < first ? item : before;
        if (item->end - item->begin <= width && item->begin >= first) {
            narrow[narrow_count++] = item;
        } else if (item->end - item->begin > width && item->end > first) {
            const struct tile_slice *slice = &tile->slices[slice_count++];
            CHECK("a wide item is exact", slice_count <= tile->slice_count && slice->begin == item->begin &&
                                              slice->end == item->end && slice->name == item->name &&
                                              slice->is_open == item->is_open);
        }
    }
    CHECK_U64("slices", tile->slice_count, slice_count);
    for (int64_t i = 0; i < TILE_COLUMNS; counted += (size_t)tile->columns[i++].count) {
        CHECK("no item is counted twice", counted + tile->columns[i].count <= narrow_count);
        check_column(&tile->columns[i], narrow + counted, lane->kind == LANE_COUNTER, first + i * width,
                     (uint64_t)width);
    }
    CHECK_U64("no item is lost", counted, narrow_count);
    CHECK("the value before", lane->kind == LANE_COUNTER && before ? tile->value_before == before->value
                                                                   : isnan(tile->value_before));
    free((void *)narrow);
}

static void check_found(const struct subject *subject, uint32_t lane, const struct index_item *items,
                        size_t count, int64_t time)
{
    runnel_error err = { 0 };
    struct index_item found;
    size_t begun = 0;
    while (begun < count && items[begun].begin <= time)
        begun++;
    CHECK_U64("the last item that has begun",
              index_find_item(subject->index, lane, time, &found, &err) ? found.number + 1 : 0, begun);
}

static void check_zooms(const struct subject *subject, uint32_t number, const struct index_lane *lane,
                        const struct index_item *items, uint64_t *seed)
{
    runnel_error err = { 0 };
    struct tile tile;
    for (unsigned i = 0; lane->item_count && i < (MOST_ZOOM + 1) * TILES_PER_ZOOM; i++) {
        const unsigned zoom = i / TILES_PER_ZOOM;
        const int64_t time = items[i ? random_below(seed, lane->item_count) : 0].begin - 1 + i % 3;
        const int64_t tile_number = (time >> zoom >> 8) + (i % 7 == 6 && zoom < MOST_ZOOM);
        index_get_tile(subject->index, number, zoom, tile_number, &tile, &err);
        CHECK_OK("a tile", &err);
        check_tile(&tile, lane, items, zoom, tile_number);
        check_found(subject, number, items, (size_t)lane->item_count, time);
    }
}

static void check_index(const struct subject *subject, uint64_t instant_count)
{
    struct digest got[LANE_COUNTER + 1] = { 0 }, want[LANE_COUNTER + 1] = { 0 };
    struct index_overview overview;
    uint64_t seed = 7, counted = 0;
    for (uint32_t i = 0; i < subject->status.lane_count; i++) {
        struct index_lane lane;
        struct index_item *items = read_items(subject, i, &lane);
        digest_lane(subject, &lane, items, &got[lane.kind]);
        check_zooms(subject, i, &lane, items, &seed);
        free(items);
    }
    digest_table(subject, "spans", "name", NULL, &want[LANE_SPANS]);
    digest_table(subject, "open_spans", "name", NULL, &want[LANE_SPANS]);
    digest_table(subject, "thread_states", "state", NULL, &want[LANE_STATES]);
    digest_table(subject, "thread_states", "state", "running", &want[LANE_RUNS]);
    digest_table(subject, "counters", "name", NULL, &want[LANE_COUNTER]);
    want[LANE_INSTANTS] = (struct digest){ instant_count, got[LANE_INSTANTS].sum };
    for (size_t kind = 0; kind < COUNT_OF(got); kind++)
        if (got[kind].count != want[kind].count || got[kind].sum != want[kind].sum ||
            (!want[kind].count && kind != LANE_ACTIVITY))
            TEST_FAIL("lanes of kind %zu: %" PRIu64 " items differ from %" PRIu64 " rows", kind,
                      got[kind].count, want[kind].count);
    index_get_overview(subject->index, &overview);
    for (size_t i = 0; i < overview.bin_count; i++)
        counted += overview.counts[i];
    CHECK_U64("the overview has every event", counted, subject->status.event_count);
}

static void test_tiles_agree_with_tables(void **state)
{
    static const size_t sizes[] = { 200, 5000, MANY_EVENTS };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct subject subject;
        const uint64_t instant_count = write_trace(i + 1, sizes[i]);
        open_subject(&subject, false);
        build_subject(&subject);
        check_index(&subject, instant_count);
        close_subject(&subject);
    }
}

static void test_times_of_every_size(void **state)
{
    struct machine machine = { 0 };
    struct subject subject;
    struct index_lane lane;
    (void)state;
    write_trace(1, 0);
    put(&machine, 0, 0);
    for (unsigned bits = 0; bits < 63; bits++) {
        machine.time = (UINT64_C(1) << bits) + bits;
        put_header(&machine, 0, MARK);
    }
    sample_write_file("trace/0", machine.streams[0].data, machine.streams[0].size);
    buffer_free(&machine.streams[0]);
    open_subject(&subject, false);
    build_subject(&subject);
    struct index_item *items = read_items(&subject, 0, &lane);
    CHECK_U64("each is an item", lane.item_count, 63);
    for (unsigned bits = 0; bits < lane.item_count; bits++)
        CHECK_U64("its time", (uint64_t)(items[bits].begin + 1000000000), (UINT64_C(1) << bits) + bits);
    free(items);
    close_subject(&subject);
}

static void test_spans_inside_many_open_ones(void **state)
{
    enum { OPEN = 200, WHOLE = 100 };
    struct machine machine = { .time = 1, .seed = 1 };
    struct subject subject;
    runnel_notice notice;
    size_t whole_count = 0, open_count = 0;
    (void)state;
    write_trace(1, 0);
    put(&machine, 0, 0);
    while (!machine.running[0])
        schedule(&machine, 0);
    for (size_t i = 0; i < OPEN + 2 * WHOLE; i++) {
        machine.time++;
        put_header(&machine, 0, i < OPEN ? ENTRY : i % 2 ? EXIT + 1 : ENTRY + 1);
    }
    sample_write_file("trace/0", machine.streams[0].data, machine.streams[0].size);
    buffer_free(&machine.streams[0]);
    open_subject(&subject, false);
    build_subject(&subject);
    for (uint32_t i = 0; i < subject.status.lane_count; i++) {
        struct index_lane lane;
        struct index_item *items = read_items(&subject, i, &lane);
        for (size_t j = 0; lane.kind == LANE_SPANS && j < lane.item_count; j++)
            *(items[j].is_open ? &open_count : &whole_count) += 1;
        free(items);
    }
    CHECK_U64("every whole span has a lane", whole_count, WHOLE);
    CHECK_U64("the open ones take the rest", open_count, 95);
    CHECK("there is a notice", index_get_notice(subject.index, 0, &notice));
    CHECK_HOLDS("it counts the others", notice.report.message, "no row left for 105 of");
    close_subject(&subject);
}

struct onlooker {
    struct view_index *index;
    struct {
        uint32_t lane;
        int64_t number;
        struct tile tile;
    } seen[64];
    size_t count;
    runnel_error error;
};

enum { ONLOOKER_ZOOM = 26 };

static void *look_on(void *context)
{
    struct onlooker *onlooker = context;
    struct index_status status = { 0 };
    for (uint32_t i = 0; !status.is_complete && onlooker->count < COUNT_OF(onlooker->seen); i++) {
        __typeof__(onlooker->seen[0]) *next = &onlooker->seen[onlooker->count];
        struct index_lane lane;
        struct index_item item;
        index_get_status(onlooker->index, &status);
        next->lane = i % MAX(status.lane_count, 1);
        if (!index_get_lane(onlooker->index, next->lane, &lane) ||
            !index_get_item(onlooker->index, next->lane, lane.item_count * 3 / 4, &item, &onlooker->error))
            continue;
        next->number = item.begin >> ONLOOKER_ZOOM >> 8;
        index_get_tile(onlooker->index, next->lane, ONLOOKER_ZOOM, next->number, &next->tile,
                       &onlooker->error);
        onlooker->count += next->tile.is_final;
    }
    return NULL;
}

static void test_final_tiles_stay_right(void **state)
{
    static struct onlooker onlooker;
    struct subject subject;
    pthread_t thread;
    (void)state;
    write_trace(4, MANY_EVENTS / 4);
    open_subject(&subject, false);
    onlooker.index = subject.index;
    CHECK("starting a thread", pthread_create(&thread, NULL, look_on, &onlooker) == 0);
    build_subject(&subject);
    pthread_join(thread, NULL);
    CHECK_OK("looking on", &onlooker.error);
    for (size_t i = 0; i < onlooker.count; i++) {
        struct index_lane lane;
        struct index_item *items = read_items(&subject, onlooker.seen[i].lane, &lane);
        check_tile(&onlooker.seen[i].tile, &lane, items, ONLOOKER_ZOOM, onlooker.seen[i].number);
        free(items);
    }
    close_subject(&subject);
}

static struct digest digest_events(const struct subject *subject, int64_t begin,
                                   const struct checkpoint *checkpoint)
{
    runnel_error err = { 0 };
    struct digest digest = { 0 };
    struct query query = QUERY_ALL;
    const runnel_event *const *run;
    query.range = range_between(begin, INT64_MAX);
    struct cursor *cursor =
        cursor_open(reader_trace(subject->reader), &query,
                    &(struct cursor_opts){ .follows_threads = true, .checkpoint = checkpoint }, &err);
    for (size_t count; (count = cursor_take(cursor, &run, &err));)
        for (size_t i = 0; i < count; i++)
            add_to_digest(&digest, cursor_threads(cursor, run)[i].who.utid, run[i]->time, 0, "");
    CHECK_OK("reading events", &err);
    cursor_close(cursor);
    return digest;
}

static int64_t first_time_read(const struct subject *subject, int64_t begin)
{
    runnel_error err = { 0 };
    struct query query = QUERY_ALL;
    const runnel_event *const *run;
    const struct cursor_opts opts = { .follows_threads = true, .gives_unselected = true };
    query.range = range_between(begin, INT64_MAX);
    struct cursor *cursor = cursor_open(reader_trace(subject->reader), &query, &opts, &err);
    CHECK("there is an event", cursor_take(cursor, &run, &err));
    const int64_t time = run[0]->time;
    cursor_close(cursor);
    return time;
}

static void check_checkpoints(const struct subject *subject)
{
    runnel_error err = { 0 };
    struct checkpoint checkpoint;
    struct buffer bytes = { 0 };
    CHECK("none is at the start",
          !index_find_checkpoint(subject->index, subject->status.begin, &checkpoint, &bytes, &err));
    CHECK("one is before the end",
          index_find_checkpoint(subject->index, subject->status.end, &checkpoint, &bytes, &err));
    const struct digest got = digest_events(subject, checkpoint.time, &checkpoint);
    const struct digest want = digest_events(subject, checkpoint.time, NULL);
    CHECK("events have the same threads", want.count && got.count == want.count && got.sum == want.sum);
    CHECK("a cursor reads from the start", first_time_read(subject, subject->status.end) < checkpoint.time);
    trace_set_checkpoint_finder(reader_trace(subject->reader), index_find_cached_checkpoint,
                                reader_trace(subject->reader));
    CHECK("unless it can find one", first_time_read(subject, subject->status.end) >= checkpoint.time);
    buffer_free(&bytes);
}

/* Returns whether the index came from the cache. */
static bool use_cache(char path[PATH_MAX])
{
    struct subject subject;
    open_subject(&subject, true);
    build_subject(&subject);
    snprintf(path, PATH_MAX, "%s", index_get_path(subject.index));
    close_subject(&subject);
    return subject.status.is_cached;
}

static void test_cached_index_is_whole(void **state)
{
    struct subject subject;
    struct stat facts;
    char path[PATH_MAX];
    (void)state;
    const uint64_t instant_count = write_trace(5, MANY_EVENTS * 2 / 3);
    CHECK("it is built at first", !use_cache(path));
    CHECK("it is private", stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0600);
    open_subject(&subject, true);
    build_subject(&subject);
    CHECK("it is cached", subject.status.is_cached);
    check_index(&subject, instant_count);
    check_checkpoints(&subject);
    close_subject(&subject);
}

static void test_bad_cache_is_rebuilt(void **state)
{
    char path[PATH_MAX];
    struct stat facts;
    uint64_t seed = 1;
    (void)state;
    write_trace(6, 20000);
    use_cache(path);
    CHECK("it is kept", stat(path, &facts) == 0);
    for (int i = 0; i < 24; i++) {
        const off_t place =
            i < 8 ? facts.st_size - 1 - (off_t)4 * i : (off_t)random_below(&seed, (uint64_t)facts.st_size);
        const int file = open(path, O_RDWR | O_CLOEXEC);
        uint8_t byte = 0;
        CHECK("reading", pread(file, &byte, 1, place) == 1);
        byte ^= (uint8_t)(1 << i % 8);
        CHECK("spoiling",
              i % 4 == 3 && i > 8 ? ftruncate(file, place) == 0 : pwrite(file, &byte, 1, place) == 1);
        close(file);
        CHECK("a damaged index is not believed", !use_cache(path));
        CHECK("the rebuilt one is", use_cache(path));
    }
    write_trace(7, 20000);
    CHECK("nor is a stale one", !use_cache(path));
}

static void index_small_trace(const void *context, runnel_error *err)
{
    runnel_reader *reader = runnel_reader_open("trace", NULL, err);
    const struct index_request request = { reader ? reader_trace(reader) : NULL, &QUERY_ALL,
                                           .avoids_cache = true };
    struct view_index *index = index_open(&request, err);
    (void)context;
    if (index)
        index_build(index, err);
    index_close(index);
    runnel_reader_close(reader);
}

static void test_lack_of_memory(void **state)
{
    (void)state;
    write_trace(8, 700);
    check_every_allocation("indexing", index_small_trace, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_tiles_agree_with_tables), SCRATCH_TEST(test_final_tiles_stay_right),
        SCRATCH_TEST(test_cached_index_is_whole),   SCRATCH_TEST(test_bad_cache_is_rebuilt),
        SCRATCH_TEST(test_lack_of_memory),          SCRATCH_TEST(test_spans_inside_many_open_ones),
        SCRATCH_TEST(test_times_of_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
