/* The layout of a perf.data. A file's header locates its attributes and records, and a table after the
 * records locates its features. A pipe has only records. */
#include "input/formats/perf/perf.h"

#include "base/path.h"
#include "base/text.h"
#include "input/formats/perf/reading.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIPE_HEADER_BYTES = 16, OLD_HEADER_BYTES = 72, HEADER_BYTES = 104, SECTION_BYTES = 16 };

struct perf_section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t attribute_bytes; /* With the section of its ids. */
    struct perf_section attributes, records, event_types;
    const uint8_t *features; /* A bit for each. */
};

static bool matches(const uint8_t *start)
{
    return memcmp(start, "PERFILE2", 8) == 0 || memcmp(start, "2ELIFREP", 8) == 0 ||
           memcmp(start, "PERFFILE", 8) == 0;
}

static struct perf_section section_at(const struct perf_reading *perf, const uint8_t *at)
{
    return (struct perf_section){ perf_u64(perf, at), perf_u64(perf, at + 8) };
}

/* The bytes last until `room` is used again. False if the file does not hold them, or with `err` set. */
static bool read_section(struct perf_reading *perf, struct perf_section section, struct buffer *room,
                         struct byte_run *bytes)
{
    const struct source *source = &perf->recording->source;
    if (!source_holds(source, section.offset, section.size) || section.size > PERF_MOST_FEATURE_BYTES)
        return false;
    char *to = buffer_reserve(room, (size_t)section.size);
    *bytes = (struct byte_run){ (const uint8_t *)to, (size_t)section.size };
    return to ? source_read(source, section.offset, to, bytes->size, perf->err) : fail_memory(perf->err);
}

static bool read_attribute(struct perf_reading *perf, struct perf_section place, struct buffer *room)
{
    struct byte_run bytes;
    if (!read_section(perf, place, room, &bytes))
        return false;
    bytes.size -= SECTION_BYTES;
    const struct perf_section ids = section_at(perf, bytes.data + bytes.size);
    struct attribute *attribute = perf_add_attribute(perf, bytes);
    return attribute && read_section(perf, ids, room, &bytes) && perf_add_ids(perf, attribute, bytes);
}

static bool read_attributes(struct perf_reading *perf, const struct file_header *header, struct buffer *room)
{
    const uint64_t step = header->attribute_bytes;
    struct perf_section place = { header->attributes.offset, step };
    uint64_t left = step > SECTION_BYTES ? header->attributes.size / step : 0;
    for (; left && read_attribute(perf, place, room); left--)
        place.offset += step;
    if (perf->attribute_count && !left)
        return true;
    error_set(perf->err, RUNNEL_INVALID,
              "the list of the events that were recorded is %s, so no record can be read",
              source_holds(&perf->recording->source, place.offset, step) ? "damaged" : "cut off");
    error_locate(perf->err, perf->recording->source.path, place.offset);
    return false;
}

/* The bits are in longs, whose size the file does not say. It matters only if they are big-endian. */
static bool has_feature(const struct perf_reading *perf, const uint8_t *bits, unsigned feature)
{
    const unsigned flip = !perf->big_endian                 ? 0
                          : bits[7] >> FEATURE_HOSTNAME & 1 ? 7
                          : bits[3] >> FEATURE_HOSTNAME & 1 ? 3
                                                            : 7;
    return bits[feature / 8 ^ flip] >> feature % 8 & 1;
}

static bool read_features(struct perf_reading *perf, const struct file_header *header, struct buffer *room)
{
    const struct source *source = &perf->recording->source;
    struct perf_section entry = { header->records.offset + header->records.size, SECTION_BYTES };
    uint64_t end = 0;
    for (unsigned feature = 0; feature < FEATURE_COUNT && !failed(perf->err); feature++) {
        struct byte_run bytes;
        if (!has_feature(perf, header->features, feature))
            continue;
        const struct perf_section place =
            read_section(perf, entry, room, &bytes) ? section_at(perf, bytes.data) : entry;
        entry.offset += SECTION_BYTES;
        end = MAX(end, add_saturating(place.offset, place.size));
        if (perf_wants_feature(feature) && source_holds(source, place.offset, place.size) &&
            !(read_section(perf, place, room, &bytes) && perf_take_feature(perf, feature, bytes)) &&
            !failed(perf->err))
            perf_report_damage(perf, source->path, place.offset, place.size,
                               "skipped %" PRIu64 " damaged bytes that describe the recording", place.size);
    }
    if (end > source->size)
        perf_report_damage(perf, source->path, source->size, end - source->size,
                           "the file is cut short: it has every record, but lacks at least %" PRIu64
                           " bytes that describe them",
                           end - source->size);
    return !failed(perf->err);
}

/* perf writes the size of the records, and the features, only as it ends. */
static bool read_file(struct perf_reading *perf, const struct file_header *header, struct buffer *room)
{
    const struct source *source = &perf->recording->source;
    const struct perf_section records = header->records;
    const bool is_whole = source_holds(source, records.offset, records.size);
    struct byte_run names;
    if (!read_attributes(perf, header, room) ||
        (read_section(perf, header->event_types, room, &names) && !perf_take_event_types(perf, names)) ||
        failed(perf->err))
        return false;
    if (is_whole && records.size)
        return read_features(perf, header, room) &&
               perf_read_records(perf, source, records.offset, records.offset + records.size);
    const uint64_t missing = records.size ? add_saturating(records.offset, records.size) - source->size : 0;
    if (records.size)
        perf_report_damage(perf, source->path, source->size, missing,
                           "the file is cut short: it lacks %" PRIu64 " of its %" PRIu64
                           " bytes of records, and the names and formats that follow them",
                           MIN(missing, records.size), records.size);
    else
        perf_report_damage(
            perf, source->path, RUNNEL_NO_OFFSET, 0,
            "perf did not finish this file: it may lack its last records, and has no names or formats");
    perf->is_folder = has_feature(perf, header->features, FEATURE_DIR_FORMAT);
    return perf_read_records(perf, source, records.offset, source->size);
}

static bool read_main_file(struct perf_reading *perf)
{
    const struct source *source = &perf->recording->source;
    uint8_t bytes[HEADER_BYTES] = { 0 };
    if (!source_read(source, 0, bytes, PIPE_HEADER_BYTES, perf->err))
        return false;
    perf->big_endian = bytes[0] == '2' || load_be64(bytes + 8) < load_le64(bytes + 8);
    const uint64_t size = perf_u64(perf, bytes + 8);
    if (size == PIPE_HEADER_BYTES)
        return perf_read_records(perf, source, size, source->size);
    if (size < OLD_HEADER_BYTES)
        return fail(perf->err, RUNNEL_INVALID,
                    "the header of this perf.data gives its own size as %" PRIu64 " bytes", size);
    if (!source_read(source, 0, bytes, (size_t)MIN(size, (uint64_t)HEADER_BYTES), perf->err))
        return false;
    const struct file_header header = { perf_u64(perf, bytes + 16), section_at(perf, bytes + 24),
                                        section_at(perf, bytes + 40), section_at(perf, bytes + 56),
                                        bytes + OLD_HEADER_BYTES };
    struct buffer room = { 0 };
    const bool ok = read_file(perf, &header, &room);
    buffer_free(&room);
    return ok;
}

/* The N of a file named data.N, or -1. */
static long thread_number(const char *name)
{
    static const char prefix[] = "data.";
    if (!starts_with(name, prefix))
        return -1;
    const char *digits = name + strlen(prefix);
    const size_t count = strspn(digits, "0123456789");
    return count && count < 9 && !digits[count] ? strtol(digits, NULL, 10) : -1;
}

static bool read_thread_file(struct perf_reading *perf, const char *path)
{
    struct source source = { 0 };
    struct entry entry;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (entry_examine(path, &entry, &notice.report) && entry.kind != ENTRY_FILE)
        perf_report_damage(perf, path, RUNNEL_NO_OFFSET, 0, "skipped: it is not a regular file");
    else if (!failed(&notice.report) && source_open(&source, path, &notice.report))
        perf_read_records(perf, &source, 0, source.size);
    else
        notice_send(perf->recording->sink, &notice, GRAVITY_ERROR);
    source_close(&source);
    return !failed(perf->err);
}

/* Each thread of `perf record --threads` writes its records to a file beside the main one. */
static bool read_thread_files(struct perf_reading *perf)
{
    const char *main_path = perf->recording->source.path;
    const char *folder = path_folder(&perf->arena, main_path, perf->err);
    struct listing listing = { 0 };
    long count = 0, wanted = 1;
    if (!folder || (strcmp(path_base_name(main_path), perf_format.main_file) == 0 &&
                    !folder_list(folder, &perf->arena, &listing, perf->err)))
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        const long number = thread_number(listing.names[i]);
        if (number < 0)
            continue;
        const char *path = path_join(&perf->arena, folder, listing.names[i], perf->err);
        if (!path || !read_thread_file(perf, path))
            return false;
        count++;
        wanted = MAX(wanted, number + 1);
    }
    if (count < wanted)
        perf_report_damage(perf, main_path, RUNNEL_NO_OFFSET, 0,
                           "the records are in files named data.0, data.1 and so on beside this one, and at "
                           "least %ld of those %s missing",
                           wanted - count, wanted - count == 1 ? "is" : "are");
    return true;
}

#define WARN(perf, ...)                                                                                      \
    notice_report((perf)->recording->sink, (runnel_notice[]){ notice_of(RUNNEL_NOTICE_IRREGULAR) },          \
                  GRAVITY_WARNING, (perf)->recording->source.path, RUNNEL_NO_OFFSET, __VA_ARGS__)

/* Says what the file holds that its events do not show. */
static void report_omissions(struct perf_reading *perf)
{
    size_t undecoded = 0;
    for (size_t i = 0; i < perf->attribute_count; i++)
        undecoded += perf->attributes[i]->type == TYPE_TRACEPOINT && perf->attributes[i]->raw_unit;
    if (undecoded)
        WARN(perf,
             "the file has no format for %zu tracepoint%s, whose fields are given as the bytes of raw_data",
             undecoded, plural(undecoded));
    if (perf->hardware_trace_bytes)
        WARN(perf,
             "skipped %" PRIu64
             " bytes of hardware trace, such as Intel PT; `perf inject --itrace` turns it into samples",
             perf->hardware_trace_bytes);
    if (perf->has_copied_stacks)
        WARN(perf,
             "the call chains lack user space, as its stacks need DWARF unwinding; build with frame pointers "
             "(-fno-omit-frame-pointer), and record with `perf record --call-graph fp`");
    if (perf->has_sample_without_time)
        WARN(perf, "samples were recorded without their time, so they are in the order of the file; `perf "
                   "record -T` records it");
}

/* An event that never happened still has a class, unless perf added it only to get the other records. */
static bool declare_unseen(struct perf_reading *perf)
{
    for (size_t i = 0; i < perf->attribute_count; i++) {
        struct attribute *attribute = perf->attributes[i];
        const bool is_dummy = attribute->type == TYPE_SOFTWARE && attribute->config == SOFTWARE_DUMMY;
        if (!attribute->cls && !is_dummy && !perf_declare_sample(perf, attribute))
            return false;
    }
    return perf_stream_class(perf, false) != NULL;
}

static bool finish(struct perf_reading *perf)
{
    struct model *model = perf->model;
    if (!perf_release_deferred_samples(perf) || !perf_add_last_losses(perf))
        return false;
    report_omissions(perf);
    perf->recording->spool->first_time = perf->last_time ? perf->first_time : 0;
    model->dialect = "perf.data";
    return declare_unseen(perf) && declare_env(model, "sysname", "Linux", perf->err) &&
           declare_env(model, "domain", "kernel", perf->err) &&
           declare_env(model, "tracer_name", "perf", perf->err);
}

static bool read_recording(struct recording *recording, runnel_error *err)
{
    struct perf_reading *perf = calloc(1, sizeof *perf);
    if (!perf)
        return fail_memory(err);
    perf->recording = recording;
    perf->model = recording->model;
    perf->err = err;
    perf->first_time = UINT64_MAX;
    recording->spool->most_bytes = PERF_GRACE_BYTES;
    const bool ok = read_main_file(perf) && (!perf->is_folder || read_thread_files(perf)) && finish(perf);
    for (size_t i = 0; i < DEFERRED_SLOTS; i++)
        buffer_free(&perf->deferred[i].records);
    buffer_free(&perf->split);
    arena_free(&perf->arena);
    free(perf);
    return ok;
}

const struct format perf_format = { matches, read_recording, .main_file = "data" };
