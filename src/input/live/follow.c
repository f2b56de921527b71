/* The feed of a folder or a file. It polls, which works on any file system. Files are known by inode, since
 * tracers rename them and their folders. */
#include "base/file.h"
#include "base/path.h"
#include "input/live/leftovers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPENING_BYTES = 128,
    /* The pause between polls, over the time that one takes. So a large tree is polled less often. */
    REST_PER_WORK = 20,
};

#define LEAST_PERIOD (10 * MILLISECOND)
#define MOST_PERIOD SECOND
#define LONGEST_ABSENCE (60 * SECOND)

/* librunnel-rt writes each thread's events at least every 50 ms. */
#define ORDER_WAIT (60 * MILLISECOND)

struct inode {
    uint64_t id[2];
    uint64_t last_seen;
    const char *path;
    struct growing_trace *trace;     /* Of a folder. */
    struct live_stream *live_stream; /* Of a file. */
    struct inode *next_file;
    bool is_listed, was_reported;
    struct timespec modified;
    size_t opening_size; /* A file whose first bytes change has been written anew. */
    uint8_t opening[OPENING_BYTES];
};

struct folder_watcher {
    struct feed feed;
    const char *path, *name;
    struct growing_trace *named_trace;
    struct map inodes;
    struct inode *files;
    struct leftovers leftovers;
    uint64_t now;         /* When this poll began. */
    uint64_t all_busy_at; /* The last poll that could free no descriptor. */
    struct arena scratch;
    runnel_error *err;
};

/* NULL if this poll has seen the inode already, or on failure. */
static struct inode *meet(struct folder_watcher *watcher, const struct stat *status, const char *path,
                          bool *has_moved)
{
    struct arena *arena = &watcher->feed.hub->catalog->arena;
    const uint64_t id[] = { status->st_dev, status->st_ino };
    struct inode *inode = map_get(&watcher->inodes, id, sizeof id);
    if (!inode) {
        if (!(inode = ARENA_NEW(arena, struct inode, 1, watcher->err)))
            return NULL;
        memcpy(inode->id, id, sizeof id);
        if (!map_put(&watcher->inodes, arena, inode->id, sizeof id, inode, watcher->err))
            return NULL;
    }
    if (inode->last_seen == watcher->now)
        return NULL;
    inode->last_seen = watcher->now;
    *has_moved = !inode->path || strcmp(inode->path, path) != 0;
    if (*has_moved)
        inode->path = arena_strdup(arena, path, watcher->err);
    return inode->path ? inode : NULL;
}

static void tell_once(struct folder_watcher *watcher, struct inode *inode, const runnel_error *report,
                      uint64_t bytes)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.report = *report;
    notice.bytes = bytes;
    if (report->code == RUNNEL_NOT_FOUND)
        return; /* It has just been renamed or removed. */
    if (report->code == RUNNEL_NO_MEMORY)
        fail_memory(watcher->err);
    else if (!inode->was_reported)
        notice_send(&watcher->feed.hub->request.sink, &notice, GRAVITY_ERROR);
    inode->was_reported = true;
}

/* Whether the file still starts with the same bytes. Bytes that were zero may have been filled in since. */
static bool keeps_opening(struct inode *inode, int descriptor)
{
    uint8_t opening[OPENING_BYTES];
    ssize_t size = pread(descriptor, opening, sizeof opening, 0);
    if (size < 0)
        return true;
    bool is_same = (size_t)size >= inode->opening_size;
    for (size_t i = 0; is_same && i < inode->opening_size; i++)
        is_same = !inode->opening[i] || inode->opening[i] == opening[i];
    memcpy(inode->opening, opening, inode->opening_size = (size_t)size);
    return is_same;
}

/* What has not been read of the old content is gone. */
static void end_rewritten(struct folder_watcher *watcher, struct inode *inode)
{
    struct live_stream *live_stream = inode->live_stream;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (live_stream->descriptor >= 0 && live_stream->passed)
        notice_report(&watcher->feed.hub->request.sink, &notice, GRAVITY_WARNING, inode->path,
                      RUNNEL_NO_OFFSET, "the file was written anew, and is read again from its start");
    live_stream->is_whole = live_stream->is_void = true;
    live_stream_wake(live_stream);
    inode->live_stream = NULL;
}

static void begin_file(struct folder_watcher *watcher, struct inode *inode, struct growing_trace *trace,
                       const char *name)
{
    inode->live_stream = hub_add_live_stream(&watcher->feed, trace, inode->path, name, watcher->err);
    if (!inode->live_stream)
        return;
    inode->live_stream->is_on_disk = true;
    memcpy(inode->live_stream->inode, inode->id, sizeof inode->id);
    if (!inode->is_listed) {
        inode->next_file = watcher->files;
        watcher->files = inode;
    }
    inode->is_listed = true;
}

/* Takes the descriptor of the oldest file that has been read to its end. */
static bool free_descriptor(struct folder_watcher *watcher)
{
    struct live_stream *oldest = NULL;
    if (watcher->all_busy_at == watcher->now)
        return false;
    for (const struct inode *inode = watcher->files; inode; inode = inode->next_file)
        if (inode->live_stream && inode->live_stream->descriptor >= 0 &&
            live_stream_is_at_rest(inode->live_stream))
            oldest = inode->live_stream;
    if (oldest)
        live_stream_close_file(oldest);
    else
        watcher->all_busy_at = watcher->now;
    return oldest != NULL;
}

/* A file that is held open can be read to its end after it has been renamed or removed. */
static void keep_or_close(struct folder_watcher *watcher, struct live_stream *live_stream, int descriptor)
{
    struct hub *hub = watcher->feed.hub;
    if (live_stream &&
        (hub->descriptor_count < hub->reading->settings.most_descriptors || free_descriptor(watcher))) {
        live_stream->descriptor = descriptor;
        hub->descriptor_count++;
    } else {
        close(descriptor);
    }
}

static void grow_to(struct live_stream *live_stream, uint64_t size)
{
    live_stream_grow(live_stream, size - MIN(size, live_stream->file->size));
}

static bool has_changed(const struct inode *inode, const struct stat *status)
{
    return (uint64_t)status->st_size != inode->live_stream->file->size ||
           status->st_mtim.tv_sec != inode->modified.tv_sec ||
           status->st_mtim.tv_nsec != inode->modified.tv_nsec;
}

static void look_at_file(struct folder_watcher *watcher, struct growing_trace *trace, const char *path,
                         const char *name, const struct stat *status)
{
    bool has_moved;
    struct inode *inode = meet(watcher, status, path, &has_moved);
    uint64_t size = (uint64_t)status->st_size;
    if (!inode || (inode->live_stream ? !has_moved && !has_changed(inode, status) : !size))
        return;
    inode->modified = status->st_mtim;
    int descriptor = inode->live_stream ? inode->live_stream->descriptor : -1;
    if (descriptor < 0 && (descriptor = file_open(path)) < 0) {
        runnel_error report = { 0 };
        error_set_errno(&report, "open", path);
        tell_once(watcher, inode, &report, size);
        return;
    }
    bool is_borrowed = inode->live_stream && inode->live_stream->descriptor == descriptor;
    bool is_same = keeps_opening(inode, descriptor);
    /* A writer may truncate what follows the packets that were taken: a packet that it could not finish, or
     * room that it did not use. */
    if (inode->live_stream && (!is_same || size < inode->live_stream->passed))
        end_rewritten(watcher, inode);
    else if (!inode->live_stream)
        begin_file(watcher, inode, trace, name);
    if (!is_borrowed)
        keep_or_close(watcher, inode->live_stream, descriptor);
    struct live_stream *live_stream = inode->live_stream;
    if (!live_stream)
        return;
    live_stream->path = inode->path;
    if (size > live_stream->file->size) {
        grow_to(live_stream, size);
    } else if (live_stream->passed < live_stream->file->size) {
        live_stream->file->size = size;
        live_stream_note_overwrite(live_stream);
    }
}

static bool is_metadata(const struct growing_trace *trace, const char *path, const struct stat *status)
{
    struct stat own;
    return strcmp(path_base_name(path), "metadata") == 0 ||
           (strcmp(path_base_name(trace->trace.metadata_path), "metadata") != 0 &&
            stat(trace->trace.metadata_path, &own) == 0 && own.st_dev == status->st_dev &&
            own.st_ino == status->st_ino);
}

/* NULL if the folder is not a trace. */
static struct growing_trace *find_trace(struct folder_watcher *watcher, struct inode *folder,
                                        const char *name, bool has_moved)
{
    struct hub *hub = watcher->feed.hub;
    struct stat status;
    const char *path = path_join(&watcher->scratch, folder->path, "metadata", watcher->err);
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return folder->trace = NULL;
    if (folder->trace && !has_moved) {
        if (folder->trace->fault && trace_refresh(hub, folder->trace, watcher->err) &&
            !folder->trace->is_empty)
            trace_tell_fault(hub, folder->trace, false);
        return folder->trace;
    }
    if (folder->trace && folder->trace->disk_state[0] == status.st_ino) {
        const char *kept = arena_strdup(&hub->catalog->arena, path, watcher->err);
        folder->trace->trace.metadata_path = kept ? kept : folder->trace->trace.metadata_path;
        return folder->trace;
    }
    if (!(folder->trace = hub_add_trace(hub, path, name, watcher->err)))
        return NULL;
    folder->trace->is_on_disk = true;
    folder->trace->trace.below += strlen(watcher->name);
    trace_refresh(hub, folder->trace, watcher->err);
    return folder->trace;
}

static bool was_followed(const struct folder_watcher *watcher, const struct stat *status)
{
    const uint64_t id[] = { status->st_dev, status->st_ino };
    const struct inode *inode = map_get(&watcher->inodes, id, sizeof id);
    return inode && inode->live_stream;
}

static void look_at_folder(struct folder_watcher *watcher, const char *path, const char *name,
                           const struct stat *status, unsigned depth)
{
    struct arena *scratch = &watcher->scratch;
    bool has_moved;
    struct inode *folder = meet(watcher, status, path, &has_moved);
    runnel_error report = { 0 };
    if (!folder)
        return;
    if (!folder_may_be_searched(path, depth, &report)) {
        tell_once(watcher, folder, &report, 0);
        return;
    }
    struct growing_trace *trace =
        watcher->named_trace ? watcher->named_trace : find_trace(watcher, folder, name, has_moved);
    struct catalog rings = { 0 };
    const struct ring_search search = { .path = path,
                                        .name = name,
                                        .prefix_size = strlen(watcher->name),
                                        .is_named = !depth,
                                        .is_trace = trace != NULL };
    if (!watcher->named_trace && (!trace || !depth))
        leftovers_find(&watcher->leftovers, &watcher->feed, search, &rings, watcher->err);
    struct listing listing;
    bool is_listed = folder_list(path, scratch, &listing, &report);
    for (size_t i = 0; is_listed && !failed(watcher->err) && i < listing.count; i++) {
        const char *child = path_join(scratch, path, listing.names[i], watcher->err);
        struct stat own;
        if (!child || stat(child, &own) != 0) {
            if (child && errno == EACCES)
                error_set_errno(&report, "open", child);
            continue;
        }
        const char *child_name = arena_printf(scratch, watcher->err, "%s%s%s", name, listing.names[i],
                                              S_ISDIR(own.st_mode) ? "/" : "");
        if (child_name && S_ISDIR(own.st_mode) && !watcher->named_trace)
            look_at_folder(watcher, child, child_name, &own, depth + 1);
        else if (child_name && trace && S_ISREG(own.st_mode) && !is_metadata(trace, child, &own))
            look_at_file(watcher, trace, child, child_name, &own);
        else if (!trace && S_ISREG(own.st_mode) && hub_is_ending(watcher->feed.hub) &&
                 !was_followed(watcher, &own))
            report_orphan(&watcher->feed.hub->request.sink, child, (uint64_t)own.st_size);
    }
    leftovers_take(&watcher->leftovers, &watcher->feed, &rings, watcher->err);
    if (failed(&report))
        tell_once(watcher, folder, &report, 0);
}

/* Tracers hide a folder for a while as they rotate it, so a file that is no longer listed may still grow, or
 * come back. */
static bool has_vanished(const struct inode *inode, uint64_t now)
{
    struct live_stream *live_stream = inode->live_stream;
    struct stat status;
    if (live_stream->descriptor < 0 || fstat(live_stream->descriptor, &status) != 0)
        return now - inode->last_seen > LONGEST_ABSENCE;
    grow_to(live_stream, (uint64_t)status.st_size);
    return !status.st_nlink;
}

static void end_vanished(struct folder_watcher *watcher)
{
    for (struct inode **link = &watcher->files, *inode; (inode = *link);) {
        if (inode->live_stream && (inode->last_seen == watcher->now || !has_vanished(inode, watcher->now))) {
            link = &inode->next_file;
            continue;
        }
        if (inode->live_stream) {
            inode->live_stream->is_whole = true;
            live_stream_wake(inode->live_stream);
            leftovers_note_removal(&watcher->leftovers, inode->live_stream, watcher->err);
        }
        inode->live_stream = NULL;
        inode->is_listed = false;
        *link = inode->next_file;
    }
}

static void look(struct feed *feed, int milliseconds, runnel_error *err)
{
    struct folder_watcher *watcher = (struct folder_watcher *)feed;
    struct stat status;
    uint64_t work = nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
    size_t traces = feed->hub->catalog->folder_count;
    (void)milliseconds;
    watcher->err = err;
    watcher->now = MAX(monotonic_now(), watcher->now + 1);
    if (stat(*watcher->path ? watcher->path : ".", &status) != 0)
        status.st_mode = 0;
    if (S_ISDIR(status.st_mode))
        look_at_folder(watcher, watcher->path, watcher->name, &status, 0);
    else if (S_ISREG(status.st_mode) && watcher->named_trace)
        look_at_file(watcher, watcher->named_trace, watcher->path,
                     *watcher->name ? watcher->path : path_base_name(watcher->path), &status);
    end_vanished(watcher);
    arena_reset(&watcher->scratch);
    /* A poll that parsed a new trace's metadata is no measure of what the next poll will cost. */
    work = traces == feed->hub->catalog->folder_count ? nanoseconds_of(CLOCK_THREAD_CPUTIME_ID) - work : 0;
    feed->due = monotonic_now() + MIN(MAX(work * REST_PER_WORK, LEAST_PERIOD), MOST_PERIOD);
    if (feed->hub->settings.follows)
        return;
    feed->has_ended = true;
    for (struct inode *inode = watcher->files; inode; inode = inode->next_file)
        inode->live_stream->is_whole = true;
}

static void finish_file(struct feed *feed, struct live_stream *live_stream, runnel_error *err)
{
    struct stat status;
    (void)feed;
    if (fstat(live_stream->descriptor, &status) != 0)
        fail_errno(err, "read", live_stream->path);
    else
        grow_to(live_stream, (uint64_t)status.st_size);
}

static void close_watcher(struct feed *feed)
{
    arena_free(&((struct folder_watcher *)feed)->scratch);
    free(feed);
}

static const struct feed_kind kind = {
    .poll = look, .finish = finish_file, .close = close_watcher, .hides_live_streams = true
};

bool follow_open(struct hub *hub, const char *path, struct growing_trace *trace, bool is_alone,
                 runnel_error *err)
{
    struct arena *arena = &hub->catalog->arena;
    struct stat status;
    bool names_file = !trace && stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    if (names_file && strcmp(path_base_name(path), "metadata") != 0)
        return fail_in_file(err, path, RUNNEL_NOT_FOUND,
                            "to follow a bare data stream, pass the metadata option");
    struct folder_watcher *watcher = hub_add_feed(hub, &kind, sizeof *watcher, ORDER_WAIT, err);
    if (!watcher)
        return false;
    watcher->named_trace = trace;
    watcher->path = names_file ? path_folder(arena, path, err) : arena_strdup(arena, path, err);
    watcher->name = is_alone || failed(err) ? "" : path_join(arena, watcher->path, "", err);
    if (!failed(err))
        look(&watcher->feed, 0, err);
    return !failed(err);
}
