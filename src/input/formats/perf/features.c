/* What describes a recording: names, formats, build ids, the machine and the clock. A file keeps these in
 * sections after its records, and a pipe sends them as records. */
#include "input/formats/perf/reading.h"

enum { EVENT_TYPE_NAME_BYTES = 64, UPDATE_NAME = 2, BUILD_ID_FIELD_BYTES = 24 };

bool perf_admit_feature_bytes(struct perf_reading *perf, uint64_t size)
{
    if (size > PERF_MOST_FEATURE_BYTES - perf->feature_bytes)
        return fail(perf->err, RUNNEL_LIMIT,
                    "the recording's descriptions are larger than the limit of %d MiB",
                    PERF_MOST_FEATURE_BYTES >> 20);
    perf->feature_bytes += (size_t)size;
    return true;
}

/* A copy that ends in a zero byte, and lasts for the pass. NULL with `err` set. */
static const char *keep(struct perf_reading *perf, struct byte_run bytes)
{
    return perf_admit_feature_bytes(perf, bytes.size + 1)
               ? arena_copy(&perf->arena, bytes.size ? bytes.data : (const uint8_t *)"", bytes.size,
                            perf->err)
               : NULL;
}

static struct byte_run take_counted(struct byte_cursor *cursor)
{
    return take_bytes(cursor, take_number(cursor, 4));
}

static bool take_tracing_data(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const char *copy = keep(perf, cursor->rest);
    if (!copy)
        return false;
    struct byte_cursor kept = perf_cursor(perf, (const uint8_t *)copy, cursor->rest.size);
    runnel_error fault = { 0 };
    /* Old files end before the names of the tasks, which are not needed. */
    if (tracing_data_read(&perf->tracing, &kept, &perf->arena, &fault) ||
        (fault.code != RUNNEL_NO_MEMORY && perf->tracing.formats.count))
        return true;
    return fault.code == RUNNEL_NO_MEMORY && fail_memory(perf->err);
}

void build_id_print(const uint8_t *id, size_t size, char text[2 * MOST_BUILD_ID_BYTES + 1])
{
    *text = '\0';
    for (size_t i = 0; i < MIN(size, (size_t)MOST_BUILD_ID_BYTES); i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
}

static bool take_build_id(struct perf_reading *perf, uint32_t misc, struct byte_cursor *cursor)
{
    char text[2 * MOST_BUILD_ID_BYTES + 1];
    take_number(cursor, 4); /* The machine's pid. */
    const uint8_t *id = take_bytes(cursor, BUILD_ID_FIELD_BYTES).data;
    if (cursor->is_short)
        return false;
    /* Old files give no size, and pad an id of 16 bytes with zeros. */
    const size_t size = misc & MISC_BUILD_ID_SIZE  ? id[MOST_BUILD_ID_BYTES]
                        : load_u32(id + 16, false) ? MOST_BUILD_ID_BYTES
                                                   : 16;
    build_id_print(id, size, text);
    const char *path = keep(perf, cursor->rest);
    const char *kept = keep(perf, (struct byte_run){ (const uint8_t *)text, strlen(text) });
    return path && kept && map_put_text(&perf->build_ids, &perf->arena, path, kept, perf->err);
}

static bool take_build_ids(struct perf_reading *perf, struct byte_cursor *cursor)
{
    while (cursor->rest.size) {
        take_number(cursor, 4);
        const uint32_t misc = (uint32_t)take_number(cursor, 2);
        const struct byte_run body = take_bytes(cursor, take_number(cursor, 2) - RECORD_HEADER_BYTES);
        struct byte_cursor entry = perf_cursor(perf, body.data, body.size);
        if (!take_build_id(perf, misc, &entry))
            return false;
    }
    return true;
}

static bool take_event_names(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const uint64_t count = take_number(cursor, 4), attribute_bytes = take_number(cursor, 4);
    for (uint64_t i = 0; i < count; i++) {
        take_bytes(cursor, attribute_bytes);
        const uint64_t id_count = take_number(cursor, 4);
        const struct byte_run name = take_counted(cursor), ids = take_bytes(cursor, 8 * id_count);
        if (cursor->is_short)
            return false;
        const struct perf_counter *counter = id_count ? perf_counter(perf, perf_u64(perf, ids.data)) : NULL;
        struct attribute *attribute = counter                          ? counter->attribute
                                      : count == perf->attribute_count ? perf->attributes[i]
                                                                       : NULL;
        if (attribute && !perf_name_attribute(perf, attribute, name))
            return false;
    }
    return true;
}

/* The time of day, and what the recording's clock read then. */
static bool take_clock_data(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const uint64_t version = take_number(cursor, 4);
    take_number(cursor, 4);
    const uint64_t wall_time = take_number(cursor, 8), clock_time = take_number(cursor, 8);
    if (version == 1 && !cursor->is_short && clock_time < wall_time && wall_time <= INT64_MAX)
        perf->recording->epoch_offset = (int64_t)(wall_time - clock_time);
    return true;
}

/* A line for each attribute in turn: its name, type and configuration, with commas between. */
static bool take_simpleperf_names(struct perf_reading *perf, const char *lines)
{
    for (size_t i = 0; *lines && i < perf->attribute_count; i++) {
        const struct byte_run name = { (const uint8_t *)lines, strcspn(lines, ",\n") };
        if (!perf_name_attribute(perf, perf->attributes[i], name))
            return false;
        lines += strcspn(lines, "\n");
        lines += *lines != '\0';
    }
    return true;
}

static bool take_simpleperf_facts(struct perf_reading *perf, struct byte_cursor *cursor)
{
    perf->is_of_simpleperf = true;
    while (cursor->rest.size && !cursor->is_short) {
        const char *key = take_string(cursor), *value = take_string(cursor);
        if (strcmp(key, "event_type_info") == 0 && !take_simpleperf_names(perf, value))
            return false;
    }
    return true;
}

static bool take_folder_mark(struct perf_reading *perf, struct byte_cursor *cursor)
{
    perf->is_folder = take_number(cursor, 8) != 0;
    return true;
}

static const struct known_feature {
    enum feature feature;
    bool (*take)(struct perf_reading *perf, struct byte_cursor *cursor);
    const char *env_name; /* If it is a string for the environment. */
} known_features[] = {
    { FEATURE_TRACING_DATA, take_tracing_data, NULL },
    { FEATURE_BUILD_ID, take_build_ids, NULL },
    { FEATURE_HOSTNAME, NULL, "host" },
    { FEATURE_OS_RELEASE, NULL, "release" },
    { FEATURE_VERSION, NULL, "version" },
    { FEATURE_ARCH, NULL, "machine" },
    { FEATURE_EVENT_DESC, take_event_names, NULL },
    { FEATURE_DIR_FORMAT, take_folder_mark, NULL },
    { FEATURE_CLOCK_DATA, take_clock_data, NULL },
    { FEATURE_SIMPLEPERF_META, take_simpleperf_facts, NULL },
};

static const struct known_feature *find_feature(uint64_t feature)
{
    for (size_t i = 0; i < COUNT_OF(known_features); i++)
        if (known_features[i].feature == feature)
            return &known_features[i];
    return NULL;
}

bool perf_wants_feature(uint64_t feature)
{
    return find_feature(feature) != NULL;
}

bool perf_take_feature(struct perf_reading *perf, uint64_t feature, struct byte_run bytes)
{
    const struct known_feature *known = find_feature(feature);
    struct byte_cursor cursor = perf_cursor(perf, bytes.data, bytes.size);
    if (!known || !bytes.size)
        return true;
    if (known->take)
        return known->take(perf, &cursor) && !cursor.is_short;
    const char *text = keep(perf, take_counted(&cursor));
    return text && !cursor.is_short && declare_env(perf->model, known->env_name, text, perf->err);
}

/* The names that perf wrote until 2013. Each goes to the first attribute of its configuration that has none.
 */
bool perf_take_event_types(struct perf_reading *perf, struct byte_run bytes)
{
    struct byte_cursor cursor = perf_cursor(perf, bytes.data, bytes.size);
    while (cursor.rest.size > sizeof(uint64_t)) {
        const uint64_t config = take_number(&cursor, 8);
        const struct byte_run name =
            take_bytes(&cursor, MIN(cursor.rest.size, (size_t)EVENT_TYPE_NAME_BYTES));
        size_t i = 0;
        while (i < perf->attribute_count &&
               (perf->attributes[i]->name || perf->attributes[i]->config != config))
            i++;
        /* Counting the search as well keeps a file of many names from taking quadratic time. */
        if (!perf_admit_feature_bytes(perf, i / 8) ||
            (i < perf->attribute_count && !perf_name_attribute(perf, perf->attributes[i], name)))
            return false;
    }
    return true;
}

static bool take_attribute(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const uint32_t size = cursor->rest.size >= 8 ? load_u32(cursor->rest.data + 4, perf->big_endian) : 0;
    struct attribute *attribute = perf_add_attribute(perf, take_bytes(cursor, size));
    return attribute && perf_add_ids(perf, attribute, cursor->rest);
}

static bool take_id_index(struct perf_reading *perf, struct byte_cursor *cursor)
{
    for (uint64_t left = take_number(cursor, 8); left && !cursor->is_short; left--) {
        struct perf_counter *counter = perf_counter(perf, take_number(cursor, 8));
        take_number(cursor, 8); /* The buffer's index. */
        const uint64_t cpu = take_number(cursor, 8);
        take_number(cursor, 8); /* The thread. */
        if (counter && cpu < PERF_MOST_CPUS)
            counter->cpu = (uint32_t)cpu;
    }
    return true;
}

static bool take_update(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const uint64_t kind = take_number(cursor, 8);
    const struct perf_counter *counter = perf_counter(perf, take_number(cursor, 8));
    return kind != UPDATE_NAME || !counter || perf_name_attribute(perf, counter->attribute, cursor->rest);
}

/* The ids of counters that simpleperf opened later, as a CPU came online. */
static bool take_later_ids(struct perf_reading *perf, struct byte_cursor *cursor)
{
    for (uint64_t left = take_number(cursor, 8); left; left--) {
        const uint64_t index = take_number(cursor, 8), id = take_number(cursor, 8);
        if (cursor->is_short || index >= perf->attribute_count ||
            !perf_add_id(perf, perf->attributes[index], id))
            return false;
    }
    return true;
}

/* Of the long records that simpleperf splits, only that of the formats is needed. */
static bool take_split(struct perf_reading *perf, const struct perf_record *record)
{
    struct buffer *whole = &perf->split;
    const uint32_t type = whole->size >= RECORD_HEADER_BYTES ? load_u32(whole->data, perf->big_endian) : 0;
    const bool has_formats = type == RECORD_TRACING_DATA || type == RECORD_SIMPLEPERF_TRACING_DATA;
    if (record->type == RECORD_SIMPLEPERF_SPLIT) {
        if ((!whole->size || has_formats) && perf_admit_feature_bytes(perf, record->size))
            buffer_add(whole, record->body, record->size);
        return buffer_check(whole, perf->err) && !failed(perf->err);
    }
    struct byte_cursor cursor = perf_cursor(perf, (const uint8_t *)whole->data, whole->size);
    whole->size = 0;
    return !has_formats || (take_bytes(&cursor, RECORD_HEADER_BYTES).size &&
                            perf_take_feature(perf, FEATURE_TRACING_DATA, take_counted(&cursor)));
}

/* The threads that perf was asked to follow. A single one of -1 stands for all. */
static bool take_thread_map(struct perf_reading *perf, struct byte_cursor *cursor)
{
    const bool has_all = take_number(cursor, 8) == 1 && (uint32_t)take_number(cursor, 8) == UINT32_MAX;
    return !has_all || declare_env(perf->model, "recorded_tasks", "all", perf->err);
}

static bool take_by_type(struct perf_reading *perf, const struct perf_record *record,
                         struct byte_cursor *cursor)
{
    switch (record->type) {
    case RECORD_ATTRIBUTE:
        return take_attribute(perf, cursor);
    case RECORD_EVENT_TYPE:
        return perf_take_event_types(perf, cursor->rest);
    case RECORD_TRACING_DATA:
    case RECORD_SIMPLEPERF_TRACING_DATA:
        return perf_take_feature(perf, FEATURE_TRACING_DATA, take_counted(cursor));
    case RECORD_BUILD_ID:
        return take_build_id(perf, record->misc, cursor);
    case RECORD_ID_INDEX:
        return take_id_index(perf, cursor);
    case RECORD_THREAD_MAP:
        return take_thread_map(perf, cursor);
    case RECORD_EVENT_UPDATE:
        return take_update(perf, cursor);
    case RECORD_FEATURE: {
        const uint64_t feature = take_number(cursor, 8);
        return perf_take_feature(perf, feature, cursor->rest);
    }
    case RECORD_SIMPLEPERF_EVENT_ID:
        return take_later_ids(perf, cursor);
    case RECORD_SIMPLEPERF_SPLIT:
    case RECORD_SIMPLEPERF_SPLIT_END:
        return take_split(perf, record);
    default:
        return true;
    }
}

bool perf_take_description(struct perf_reading *perf, const struct perf_record *record)
{
    struct byte_cursor cursor = perf_cursor(perf, record->body, record->size);
    return take_by_type(perf, record, &cursor) && !cursor.is_short;
}
