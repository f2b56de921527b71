#include "input/formats/tracing_data.h"

static bool check_whole(const struct byte_cursor *cursor, runnel_error *err)
{
    return !cursor->is_short || fail(err, RUNNEL_INVALID, "the description of the tracepoints is cut short");
}

bool tracing_data_read_start(struct tracing_data *data, struct byte_cursor *cursor, runnel_error *err)
{
    struct byte_run magic = take_bytes(cursor, strlen(TRACING_MAGIC));
    if (magic.size && memcmp(magic.data, TRACING_MAGIC, magic.size) != 0)
        return fail(err, RUNNEL_INVALID, "the description of the tracepoints has the wrong magic number");
    data->version = take_string(cursor);
    data->abi.big_endian = cursor->big_endian = take_number(cursor, 1) != 0;
    data->abi.long_size = take_number(cursor, 1) == 4 ? 4 : 8;
    data->page_size = (uint32_t)take_number(cursor, 4);
    return check_whole(cursor, err);
}

/* The file's start has the recorder's size of a long, and a 32-bit recorder may run on a 64-bit kernel. The
 * page header's `commit` is a long of the kernel's. */
void tracing_data_read_headers(struct tracing_data *data, struct byte_cursor *cursor)
{
    (void)take_string(cursor);
    struct byte_run page = take_bytes(cursor, take_number(cursor, 8));
    (void)take_string(cursor);
    (void)take_bytes(cursor, take_number(cursor, 8));
    char text[512] = "";
    if (page.size)
        memcpy(text, page.data, MIN(page.size, sizeof text - 1));
    const char *commit = strstr(text, " commit;");
    const char *size = commit ? strstr(commit, "size:") : NULL;
    if (size)
        data->abi.long_size = size[strlen("size:")] == '4' ? 4 : 8;
}

bool tracing_data_read_system(struct tracing_data *data, struct byte_cursor *cursor, const char *system,
                              struct arena *arena, runnel_error *err)
{
    for (uint64_t left = take_number(cursor, 4); left && !cursor->is_short; left--) {
        struct format_text found = { .system = system, .text = take_bytes(cursor, take_number(cursor, 8)) };
        if (!found.text.size ||
            !tracepoint_peek_id((const char *)found.text.data, found.text.size, &found.id))
            continue;
        const struct format_text *format = arena_copy(arena, &found, sizeof found, err);
        if (!format || !map_put(&data->formats, arena, &format->id, sizeof format->id, format, err))
            return false;
    }
    return check_whole(cursor, err);
}

bool tracing_data_read_systems(struct tracing_data *data, struct byte_cursor *cursor, struct arena *arena,
                               runnel_error *err)
{
    for (uint64_t left = take_number(cursor, 4); left; left--)
        if (!tracing_data_read_system(data, cursor, take_string(cursor), arena, err))
            return false;
    return check_whole(cursor, err);
}

bool tracing_data_read(struct tracing_data *data, struct byte_cursor *cursor, struct arena *arena,
                       runnel_error *err)
{
    if (!tracing_data_read_start(data, cursor, err))
        return false;
    tracing_data_read_headers(data, cursor);
    if (!tracing_data_read_system(data, cursor, "ftrace", arena, err) ||
        !tracing_data_read_systems(data, cursor, arena, err))
        return false;
    data->kallsyms = take_bytes(cursor, take_number(cursor, 4));
    data->printk_formats = take_bytes(cursor, take_number(cursor, 4));
    if (strcmp(data->version, "0.5") != 0)
        data->task_names = take_bytes(cursor, take_number(cursor, 8));
    return check_whole(cursor, err);
}
