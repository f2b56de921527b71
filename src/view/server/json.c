#include "view/server/json.h"

#include "view/index/index.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CELL_BYTES = 4096 };

void json_put_time(struct json_writer *w, const char *key, int64_t time)
{
    if (time == TIME_NONE)
        json_put_null(w, key);
    else
        buffer_printf(json_begin_value(w, key), "\"%" PRId64 "\"", time);
}

void json_put_track(struct json_writer *w, const char *key, uint32_t track)
{
    json_put_i64_or_null(w, key, track, NO_TRACK);
}

void json_put_real(struct json_writer *w, const char *key, double value)
{
    if (isfinite(value))
        buffer_printf(json_begin_value(w, key), "%.17g", value);
    else
        json_put_null(w, key);
}

void json_put_cell_text(struct json_writer *w, const char *key, const char *text, size_t size)
{
    char cut[MOST_CELL_BYTES + sizeof "…"];
    if (size > MOST_CELL_BYTES) {
        for (size = MOST_CELL_BYTES; size && (text[size] & 0xC0) == 0x80;)
            size--;
        memcpy(mempcpy(cut, text, size), "…", sizeof "…");
        size += strlen("…");
        text = cut;
    }
    json_put_sized_text(w, key, text, size);
}

void json_put_error(struct json_writer *w, const char *key, const runnel_error *error)
{
    char text[sizeof error->file + sizeof error->message + 32];
    if (error->line)
        snprintf(text, sizeof text, "%s:%" PRIu32 ":%" PRIu32 ": %s", error->file, error->line, error->column,
                 error->message);
    else
        snprintf(text, sizeof text, "%s%s%s", error->file, *error->file ? ": " : "", error->message);
    json_put_text_or_null(w, key, failed(error) ? text : NULL);
}
