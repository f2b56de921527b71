#include "rt/collector.h"

#include "rt/abandoned.h"
#include "rt/sender.h"
#include "rt/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LEAST_PAUSE (MILLISECOND / 20)
#define MOST_PAUSE (5 * MILLISECOND)
#define FLUSH_PERIOD (50 * MILLISECOND) /* How long an event may wait in an open segment. */
#define REPEAT_PERIOD (500 * MILLISECOND)

/* No later datagram can make up for the loss of a sender's last ones, so those are sent several times. */
enum { FAREWELLS = 5 };

struct collected_ring {
    struct collected_ring *next;
    enum { SOURCE_LIVE, SOURCE_ENDING, SOURCE_UNUSABLE } stage;
    unsigned farewells;
    char name[TRACE_NAME_BYTES];
    char file_name[NAME_MAX + 1];
    struct view view;
    struct drain drain;
    struct trace_store store;
    struct sender sender;
    runnel_error error;
};

struct collector {
    char output[PATH_MAX], rings[PATH_MAX];
    char link[PATH_MAX]; /* The link to `rings` in the output folder; empty if there is none. */
    uint64_t rotate_bytes;
    struct quota quota; /* Unused if it has no `most_bytes`. */
    int lock, socket;   /* Or -1. */
    struct address to;
    struct collected_ring *sources;
    uint64_t pause, next_search, next_flush, next_repeat;
    struct collector_totals totals;
    runnel_error error;
};

static bool open_output(struct collector *collector, const char *output, runnel_error *err)
{
    if (!address_is_udp(output))
        return rt_make_folder(output, collector->output, err);
    if (!rt_path(collector->output, err, "%s", output) ||
        !address_resolve(output, false, &collector->to, err))
        return false;
    collector->socket = socket(collector->to.socket.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return collector->socket >= 0 || rt_fail_errno(err, "open a socket", output);
}

/* Readers of the output look there for the events that a crash left in the rings. */
static void link_to_rings(struct collector *collector)
{
    runnel_error too_long = { 0 };
    if (!rt_path(collector->link, &too_long, "%s%s", collector->output, strrchr(collector->rings, '/')) ||
        symlink(collector->rings, collector->link) != 0)
        *collector->link = '\0';
}

static bool open_rings(struct collector *collector, const char *wanted, runnel_error *err)
{
    char parent[PATH_MAX];
    const char *temporary = secure_getenv("TMPDIR");
    const bool is_temporary = !wanted && collector->socket >= 0;
    if (!wanted)
        wanted = !is_temporary ? collector->output : temporary && *temporary ? temporary : P_tmpdir;
    if (!rt_make_folder(wanted, parent, err) ||
        !rt_path(collector->rings, err, "%s/%sXXXXXX", parent,
                 is_temporary ? TEMPORARY_RINGS_PREFIX : RINGS_PREFIX))
        return false;
    if (is_temporary)
        name_abandoned_rings(parent);
    if (!mkdtemp(collector->rings))
        return rt_fail_errno(err, "make a folder for ring files", parent);
    collector->lock = open(collector->rings, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (collector->lock >= 0 && flock(collector->lock, LOCK_EX) == 0) {
        if (collector->socket < 0 && strcmp(parent, collector->output) != 0)
            link_to_rings(collector);
        return true;
    }
    rt_fail_errno(err, "lock", collector->rings);
    rmdir(collector->rings);
    return false;
}

void collector_disown(struct collector *collector)
{
    if (collector->lock >= 0)
        close(collector->lock);
    if (collector->socket >= 0)
        close(collector->socket);
    collector->lock = collector->socket = -1;
}

struct collector *collector_open(const runnel_rt_opts *settings, runnel_error *err)
{
    struct collector *collector = calloc(1, sizeof *collector);
    if (!collector) {
        rt_fail_memory(err);
        return NULL;
    }
    collector->lock = collector->socket = -1;
    collector->rotate_bytes = settings->rotate_bytes;
    collector->pause = LEAST_PAUSE;
    if (open_output(collector, settings->output, err) &&
        (!settings->max_bytes ||
         quota_begin(&collector->quota, collector->output, settings->max_bytes, err)) &&
        open_rings(collector, settings->rings, err))
        return collector;
    collector_disown(collector);
    free(collector);
    return NULL;
}

const char *collector_rings(const struct collector *collector)
{
    return collector->rings;
}

static bool store_and_note(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct collected_ring *source = context;
    if (!store_packet(&source->store, head, events, size))
        return false;
    if (source->store.rotate_bytes)
        drain_note_stored(&source->drain, head, source->store.chunk_count);
    return true;
}

static void connect_source(struct collector *collector, struct collected_ring *source)
{
    const struct view *view = &source->view;
    bool is_sent = collector->socket >= 0;
    trace_name(&view->header, source->name);
    source->drain = (struct drain){ .view = &source->view,
                                    .handler = is_sent ? sender_packet : store_and_note,
                                    .context = is_sent ? (void *)&source->sender : source };
    source->store = (struct trace_store){ .parent = collector->output,
                                          .name = source->name,
                                          .metadata = &view->metadata,
                                          .rotate_bytes = collector->rotate_bytes,
                                          .quota = collector->quota.most_bytes ? &collector->quota : NULL,
                                          .err = &source->error };
    source->sender = (struct sender){ .socket = collector->socket,
                                      .to = &collector->to,
                                      .url = collector->output,
                                      .drain = &source->drain,
                                      .err = &source->error };
}

static void add_source(struct collector *collector, const char *file_name)
{
    char path[PATH_MAX];
    for (const struct collected_ring *known = collector->sources; known; known = known->next)
        if (!strcmp(known->file_name, file_name))
            return;
    struct collected_ring *source = calloc(1, sizeof *source);
    if (!source) {
        rt_fail_memory(&collector->error);
        return;
    }
    snprintf(source->file_name, sizeof source->file_name, "%s", file_name);
    source->next = collector->sources;
    collector->sources = source;
    if (rt_path(path, &source->error, "%s/%s", collector->rings, file_name) &&
        view_open(&source->view, path, true, &source->error)) {
        connect_source(collector, source);
    } else if (source->error.code == RUNNEL_NOT_FOUND) { /* It was empty, and its process removed it. */
        source->error.code = RUNNEL_OK;
        source->stage = SOURCE_ENDING;
    } else {
        source->stage = SOURCE_UNUSABLE;
    }
}

static void search(struct collector *collector)
{
    DIR *folder = opendir(collector->rings);
    if (!folder) {
        rt_fail_errno(&collector->error, "list the ring files", collector->rings);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_ring_name(entry->d_name))
            add_source(collector, entry->d_name);
    closedir(folder);
}

static bool overwrites(const struct collected_ring *source)
{
    return le32_get(&source->view.header.mode) == RUNNEL_RT_OVERWRITE;
}

static bool has_ended(const struct collected_ring *source)
{
    return le32_get(&view_live_header(&source->view)->is_finished) || !is_locked(source->view.path);
}

/* The ring file stays for `runnel recover` unless all of it is safe in the output. */
static void end_source(struct collector *collector, struct collected_ring *source, bool is_over)
{
    /* The chunk that last told of a quiet thread's losses may be dropped. */
    if (source->store.quota)
        drain_repeat_losses(&source->drain);
    if (overwrites(source))
        drain_snapshot(&source->drain, &source->error);
    else
        drain_collect(&source->drain, REACH_LAST, &source->error);
    uint64_t lost_events = 0;
    drain_add_totals(&source->drain, &collector->totals.events, &lost_events);
    collector->totals.lost_events += lost_events;
    bool is_kept = !is_over || source->error.code != RUNNEL_OK || !store_end(&source->store, lost_events);
    if (!is_kept)
        unlink(source->view.path);
    source->farewells = source->sender.has_begun ? FAREWELLS : 0;
    source->stage = is_kept ? SOURCE_UNUSABLE : SOURCE_ENDING;
}

static void free_source(struct collector *collector, struct collected_ring *source)
{
    if (collector->error.code == RUNNEL_OK)
        collector->error = source->error;
    collector->totals.rings_left += source->stage == SOURCE_UNUSABLE;
    drain_free(&source->drain);
    view_close(&source->view);
    free(source);
}

/* Sends the final tallies once more, and forgets the sources that have sent them often enough. Returns
 * whether more rounds are due. */
static bool send_farewells(struct collector *collector)
{
    bool has_more = false;
    for (struct collected_ring **link = &collector->sources, *source; (source = *link);) {
        if (source->farewells) {
            sender_repeat(&source->sender, true);
            has_more |= --source->farewells > 0;
        }
        if (source->stage == SOURCE_ENDING && !source->farewells) {
            *link = source->next;
            free_source(collector, source);
        } else {
            link = &source->next;
        }
    }
    return has_more;
}

static bool is_due(uint64_t now, uint64_t *next, uint64_t period)
{
    if (now < *next)
        return false;
    *next = now + period;
    return true;
}

uint64_t collector_poll(struct collector *collector)
{
    uint64_t now = monotonic_now();
    bool flushes = is_due(now, &collector->next_flush, FLUSH_PERIOD), is_busy = false;
    bool repeats = is_due(now, &collector->next_repeat, REPEAT_PERIOD);
    if (is_due(now, &collector->next_search, MOST_PAUSE / 2)) {
        send_farewells(collector);
        search(collector);
    }
    for (struct collected_ring *source = collector->sources; source; source = source->next) {
        if (source->stage == SOURCE_LIVE && flushes && has_ended(source))
            end_source(collector, source, true);
        if (source->stage != SOURCE_LIVE || overwrites(source))
            continue;
        is_busy |= drain_collect(&source->drain, flushes ? REACH_ALL : REACH_ENDED_SEGMENTS, &source->error);
        if (repeats)
            sender_repeat(&source->sender, false);
    }
    uint64_t longer = collector->pause + collector->pause / 2;
    collector->pause = is_busy ? LEAST_PAUSE : longer < MOST_PAUSE ? longer : MOST_PAUSE;
    return collector->pause;
}

/* A broken link would tell readers that events are missing, so the link is removed first. */
static void remove_rings(struct collector *collector)
{
    const bool has_link = *collector->link && unlink(collector->link) == 0;
    if (rmdir(collector->rings) != 0 && has_link)
        link_to_rings(collector);
}

bool collector_close(struct collector *collector, struct collector_totals *totals, runnel_error *err)
{
    search(collector);
    for (struct collected_ring *source = collector->sources; source; source = source->next)
        if (source->stage == SOURCE_LIVE)
            end_source(collector, source, has_ended(source));
    while (send_farewells(collector))
        pause_for(MOST_PAUSE);
    for (struct collected_ring *source; (source = collector->sources);) {
        collector->sources = source->next;
        free_source(collector, source);
    }
    remove_rings(collector);
    collector_disown(collector);
    bool ok = collector->error.code == RUNNEL_OK;
    if (!ok && err->code == RUNNEL_OK)
        *err = collector->error;
    collector->totals.dropped_events = collector->quota.dropped_events;
    quota_free(&collector->quota);
    if (totals)
        *totals = collector->totals;
    free(collector);
    return ok;
}
