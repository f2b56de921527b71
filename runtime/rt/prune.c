#include "rt/prune.h"

#include "rt/view.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STAT_BLOCK_BYTES = 512, LISTING_BYTES = 4096 };

struct survey {
    uint64_t bytes;
    char oldest[PATH_MAX]; /* Of the files that no process has; empty if there is none. */
    struct timespec oldest_time;
};

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static void survey_file(struct survey *survey, const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    runnel_error too_long = { 0 };
    if (!is_ring_name(name) || !rt_path(path, &too_long, "%s/%s", folder, name) ||
        lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    survey->bytes += (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
    if ((!*survey->oldest || is_before(status.st_mtim, survey->oldest_time)) && !is_locked(path)) {
        memcpy(survey->oldest, path, sizeof path);
        survey->oldest_time = status.st_mtim;
    }
}

/* opendir() would allocate. */
static void survey_folder(struct survey *survey, const char *folder)
{
    _Alignas(struct dirent64) char entries[LISTING_BYTES];
    *survey = (struct survey){ 0 };
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    for (long size; (size = syscall(SYS_getdents64, descriptor, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            survey_file(survey, folder, entry->d_name);
            at += entry->d_reclen;
        }
    close(descriptor);
}

/* Every event that its threads ever traced, whether the lane still has it or not. */
static uint64_t count_lane(const struct lane *lane, const struct geometry *geometry)
{
    const struct lane_state state = lane_observe(lane, true);
    struct segment_facts open;
    bool is_whole = segment_read(lane, geometry, &state, state.head, &open);
    return state.discarded + (is_whole ? open.first_event + open.event_count : state.count);
}

/* False if it is no ring file that this version knows, which is then left alone. */
static bool count_events(char *path, uint64_t *count)
{
    runnel_error err = { 0 };
    struct view view = { .path = path };
    bool is_known = view_map(&view, &err);
    if (is_known) {
        view_refresh(&view, &err);
        *count = le64_get(&view.header.laneless);
        for (uint32_t i = 0; i < view.lane_count; i++)
            *count += count_lane(view_lane(&view, i), &view.geometry);
    }
    if (view.file)
        munmap(view.file, view.file_bytes);
    return is_known;
}

void prune_rings(struct ring *heir, uint64_t most_bytes)
{
    struct ring_header *header = heir->header;
    for (struct survey survey;;) {
        uint64_t count;
        survey_folder(&survey, heir->folder);
        if (survey.bytes + lane_bytes(&heir->geometry) <= most_bytes || !*survey.oldest)
            return;
        /* Of several processes that prune at once, only the one that removes a file counts its events. */
        if (count_events(survey.oldest, &count) && unlink(survey.oldest) == 0) {
            le64_set(&header->laneless, le64_get(&header->laneless) + count);
            le64_set(&header->laneless_time, le64_get(&header->start_time));
        } else if (access(survey.oldest, F_OK) == 0) {
            return;
        }
    }
}
