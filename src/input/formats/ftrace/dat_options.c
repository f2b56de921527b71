/* The options of a trace.dat that describe the machine, its clock and its losses. */
#include "input/formats/ftrace/dat_file.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    OPTION_DATE = 1,
    OPTION_CPU_STATS = 2,
    OPTION_TRACE_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_TIME_SHIFT = 12,
    OPTION_TSC_TO_NANOSECONDS = 14,
};

enum { STATS_KEY_BYTES = 300 };

static const char *stats_key(const char *buffer, uint32_t cpu, char key[STATS_KEY_BYTES])
{
    snprintf(key, STATS_KEY_BYTES, "%" PRIu32 " %s", cpu, buffer);
    return key;
}

struct dat_stats dat_cpu_stats(const struct dat_file *file, const char *buffer, uint32_t cpu)
{
    char key[STATS_KEY_BYTES];
    const struct dat_stats *stats = map_get_text(&file->stats, stats_key(buffer, cpu, key));
    return stats ? *stats : (struct dat_stats){ 0 };
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* An instance's statistics follow an option that holds only "Buffer: NAME". */
static bool read_stats(struct dat_file *file, const char *text, runnel_error *err)
{
    const char *name = strstr(text, "Buffer: ");
    if (name) {
        name += strlen("Buffer: ");
        return (file->stats_buffer = arena_copy(&file->arena, name, strcspn(name, "\n"), err)) != NULL;
    }
    char key[STATS_KEY_BYTES];
    const uint32_t cpu = (uint32_t)number_after(text, "CPU: ");
    const struct dat_stats stats = { number_after(text, "\noverrun: "),
                                     number_after(text, "\ndropped events: ") };
    const char *kept_key =
        arena_strdup(&file->arena, stats_key(file->stats_buffer ? file->stats_buffer : "", cpu, key), err);
    const void *kept = arena_copy(&file->arena, &stats, sizeof stats, err);
    if (!kept_key || !kept || !map_put_text(&file->stats, &file->arena, kept_key, kept, err))
        return false;
    return file->stats_buffer || !number_after(text, "\nread events: ") ||
           ARENA_PUSH(&file->arena, file->busy_cpus, file->busy_cpu_count, cpu, err);
}

const char *dat_chosen_clock(struct dat_file *file, struct byte_run text, runnel_error *err)
{
    const uint8_t *open = text.size ? memchr(text.data, '[', text.size) : NULL;
    const uint8_t *close = open ? memchr(open, ']', (size_t)(text.data + text.size - open)) : NULL;
    return close ? arena_copy(&file->arena, open + 1, (size_t)(close - open - 1), err) : NULL;
}

static bool read_text_option(struct dat_file *file, unsigned id, struct byte_run data, runnel_error *err)
{
    const char *text = data.size ? arena_copy(&file->arena, data.data, data.size, err) : "";
    if (!text)
        return false;
    if (id == OPTION_CPU_STATS)
        return read_stats(file, text, err);
    if (id == OPTION_UNAME) {
        file->uname = text;
        return true;
    }
    /* A date counts microseconds. Both may be negative, and so wrap. */
    file->correction.offset += strtoull(text, NULL, 0) * (id == OPTION_DATE ? 1000 : 1);
    file->correction.is_from_epoch |= id == OPTION_DATE;
    return true;
}

bool dat_read_option(struct dat_file *file, unsigned id, struct byte_cursor *data, runnel_error *err)
{
    switch (id) {
    case OPTION_DATE:
    case OPTION_CPU_STATS:
    case OPTION_UNAME:
    case OPTION_OFFSET:
        return read_text_option(file, id, data->rest, err);
    case OPTION_TRACE_CLOCK:
        /* Old files leave the option empty, and have the text after the table of CPUs. */
        file->clock = dat_chosen_clock(file, data->rest, err);
        file->clock = file->clock ? file->clock : "local";
        return !failed(err);
    case OPTION_TIME_SHIFT:
        return time_correction_read_shifts(&file->correction, data, &file->arena, err);
    case OPTION_TSC_TO_NANOSECONDS:
        file->correction.multiplier = (uint32_t)take_number(data, 4);
        file->correction.shift = (uint32_t)take_number(data, 4);
        return true;
    default:
        return true;
    }
}
