/* Putting a recording on the clock of the traces that it is read with. */
#include "base/text.h"
#include "input/formats/format.h"

#define SECOND INT64_C(1000000000)

/* LTTng reads CLOCK_MONOTONIC, and adds its own measure of the offset to the epoch. A recording of the same
 * boot takes that very offset, so that the order of their events is exact. */
static bool is_of_same_boot(const struct recording *recording, const struct model *model,
                            const struct clock_class *clock)
{
    if (!recording->is_monotonic || !texts_are_equal(clock->identity.name, "monotonic") ||
        clock->frequency != SECOND)
        return false;
    const int64_t own_seconds = recording->epoch_offset / SECOND;
    if (recording->epoch_offset)
        return clock->offset_seconds >= own_seconds - 1 && clock->offset_seconds <= own_seconds + 1;
    const char *host = model_host_name(recording->model);
    return !host || texts_are_equal(host, model_env_text(model, "hostname"));
}

static void move_to_epoch(struct recording *recording, int64_t seconds, uint64_t nanoseconds)
{
    /* Nothing has used the clock yet. */
    struct clock_class *clock = (struct clock_class *)recording->model->clocks[0];
    clock->offset_seconds = seconds;
    clock->offset_cycles = nanoseconds;
    clock->origin = ORIGIN_UNIX_EPOCH;
    recording->is_aligned = true;
}

static void align(const struct catalog *catalog, struct recording *recording)
{
    bool has_epoch = false;
    for (size_t i = 0; i < catalog->folder_count; i++) {
        const struct model *model = catalog->folders[i]->model;
        for (size_t j = 0; j < model->clock_count; j++) {
            const struct clock_class *clock = model->clocks[j];
            if (clock->origin != ORIGIN_UNIX_EPOCH)
                continue;
            has_epoch = true;
            if (is_of_same_boot(recording, model, clock)) {
                move_to_epoch(recording, clock->offset_seconds, clock->offset_cycles);
                return;
            }
        }
    }
    if (has_epoch && recording->epoch_offset)
        move_to_epoch(recording, recording->epoch_offset / SECOND,
                      (uint64_t)(recording->epoch_offset % SECOND));
}

void recordings_align_clocks(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->folder_count; i++) {
        struct recording *recording = catalog->folders[i]->recording;
        const struct model *model = recording ? recording->model : NULL;
        if (model && model->clock_count == 1 && model->clocks[0]->origin == ORIGIN_UNKNOWN &&
            model->clocks[0]->frequency == SECOND)
            align(catalog, recording);
    }
}
