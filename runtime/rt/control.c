/* The state of the process: its tracers, whether they are recorded, and the thread that collects. */
#include "rt/blanks.h"
#include "rt/collector.h"
#include "rt/prune.h"
#include "rt/settings.h"
#include "rt/sites.h"
#include "rt/snapshot.h"
#include "rt/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    pthread_mutex_t mutex;
    struct saved_state saved; /* Of the thread that has the mutex. */
    bool is_prepared, has_read_environment, has_macros, is_recording;
    runnel_rt_tracer *tracers;
    runnel_rt_opts settings; /* Its `rings` is the one below, and it has no other text. */
    struct selection selection;
    char rings[PATH_MAX];
    int64_t epoch;

    struct collector *collector;
    bool has_thread; /* A forked child has none: its parent collects for it. */
    bool thread_must_end;
    pthread_t thread;
} process = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static runnel_rt_tracer *next_tracer(const runnel_rt_tracer *tracer)
{
    return tracer->own[1];
}

/* Prints a failure that there is no caller to return to. */
static void complain(const runnel_error *err)
{
    if (err->code != RUNNEL_OK)
        dprintf(STDERR_FILENO, "runnel-rt: %s%s%s\n", err->file, *err->file ? ": " : "", err->message);
}

static void set_switches(runnel_rt_tracer *tracer, bool is_recording)
{
    if (tracer->version != TRACER_VERSION)
        return;
    for (runnel_rt_switch *event = ((runnel_rt_switched_tracer *)tracer)->switches; event->name; event++) {
        const char *const names[] = { event->name, NULL };
        bool is_wanted = is_recording && selection_wants(&process.selection, names, event->log_level);
        __atomic_store_n(&event->recording, is_wanted, __ATOMIC_RELAXED);
    }
}

/* Returns the ring that it had, or NULL. */
static struct ring *switch_off(runnel_rt_tracer *tracer)
{
    struct ring *ring = tracer_ring(tracer);
    if (tracer == &macro_tracer)
        sites_detach();
    set_switches(tracer, false);
    tracer_set_ring(tracer, NULL);
    return ring;
}

static bool record_tracer(runnel_rt_tracer *tracer, runnel_error *err)
{
    struct ring *ring = ring_create(tracer, &process.settings, process.epoch, err);
    if (!ring)
        return false;
    if (tracer == &macro_tracer && !sites_attach(ring, &process.selection, err)) {
        ring_close(ring);
        return false;
    }
    if (process.settings.max_bytes)
        prune_rings(ring, process.settings.max_bytes);
    if (tracer->version == UNSWITCHED_TRACER_VERSION && !selection_wants_all(&process.selection))
        dprintf(STDERR_FILENO,
                "runnel-rt: a tracer from runnel 1.0 records all its events; to choose among them, "
                "generate it again\n");
    tracer_set_ring(tracer, ring);
    set_switches(tracer, true);
    return true;
}

static void release_tracer(runnel_rt_tracer *tracer)
{
    struct ring *ring = switch_off(tracer);
    if (ring)
        ring_close(ring);
}

static void *collect(void *collector)
{
    while (!__atomic_load_n(&process.thread_must_end, __ATOMIC_RELAXED))
        pause_for(collector_poll(collector));
    return NULL;
}

/* The thread starts while the lock blocks all signals. It inherits that mask, and so takes none of the
 * program's signals. */
static bool start_thread(runnel_error *err)
{
    process.thread_must_end = false;
    int status = pthread_create(&process.thread, NULL, collect, process.collector);
    process.has_thread = status == 0;
    if (process.has_thread)
        pthread_setname_np(process.thread, "runnel-rt");
    errno = status;
    return process.has_thread || rt_fail_errno(err, "start a thread", NULL);
}

static void stop(runnel_error *err)
{
    for (runnel_rt_tracer *tracer = process.tracers; tracer; tracer = next_tracer(tracer))
        release_tracer(tracer);
    process.is_recording = false;
    if (!process.has_thread)
        return;
    __atomic_store_n(&process.thread_must_end, true, __ATOMIC_RELAXED);
    pthread_join(process.thread, NULL);
    process.has_thread = false;
    collector_close(process.collector, NULL, err);
}

static bool start_collector(runnel_error *err)
{
    process.collector = collector_open(&process.settings, err);
    if (!process.collector)
        return false;
    if (rt_path(process.rings, err, "%s", collector_rings(process.collector)) && start_thread(err))
        return true;
    collector_close(process.collector, NULL, err);
    return false;
}

/* Signals are blocked while the lock is held. A handler could call exit() or fork(), which take the lock too;
 * and in a child it could trace while the lanes are still the parent's. */
static void lock(void)
{
    struct saved_state saved;
    save_thread_state(&saved, true);
    pthread_mutex_lock(&process.mutex);
    process.saved = saved;
}

static void unlock(void)
{
    const struct saved_state saved = process.saved;
    pthread_mutex_unlock(&process.mutex);
    restore_thread_state(&saved);
}

static void before_fork(void)
{
    lock();
    sites_before_fork();
}

static void after_fork_in_parent(void)
{
    sites_after_fork();
    unlock();
}

/* The child gets its ring files now, while it still has the rights of its parent. */
static void after_fork_in_child(void)
{
    bool is_in_event = threads_forget();
    sites_after_fork();
    if (process.has_thread)
        collector_disown(process.collector);
    process.has_thread = false;
    for (runnel_rt_tracer *tracer = process.tracers; tracer; tracer = next_tracer(tracer)) {
        runnel_error err = { 0 };
        struct ring *ring = switch_off(tracer);
        if (ring)
            ring_disown(ring, is_in_event);
        /* A parent that exits at once, as a daemon's does, may have removed the folder by now. If the output
         * has gone too, nobody wants the events. */
        if (ring)
            mkdir(process.rings, S_IRWXU);
        if (ring && !record_tracer(tracer, &err) && err.code != RUNNEL_NOT_FOUND)
            complain(&err);
    }
    unlock();
}

/* The first tracer does this, so that a child has its own rings before other fork handlers can trace. */
static bool prepare(runnel_error *err)
{
    if (!process.is_prepared)
        process.is_prepared =
            threads_prepare() && pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
    return process.is_prepared || rt_fail_memory(err);
}

static bool start(const runnel_rt_opts *opts, runnel_error *err)
{
    if (process.is_recording)
        return rt_fail(err, RUNNEL_USAGE, NULL, "the process is being recorded already");
    runnel_rt_opts *settings = &process.settings;
    if (!prepare(err) || !settings_complete(opts, settings, err) ||
        !selection_set(&process.selection, settings, err) ||
        !(opts->output ? start_collector(err) : rt_make_folder(opts->rings, process.rings, err)))
        return false;
    settings->max_bytes = opts->output ? 0 : settings->max_bytes; /* A collector bounds its chunks. */
    settings->output = settings->events = settings->exclude = settings->log_level = NULL;
    settings->rings = process.rings;
    process.epoch = measure_epoch();
    process.is_recording = true;
    for (runnel_rt_tracer *tracer = process.tracers; tracer && process.is_recording;
         tracer = next_tracer(tracer))
        if (!record_tracer(tracer, err))
            stop(err);
    return process.is_recording;
}

bool runnel_rt_start(const runnel_rt_opts *opts, runnel_error *err)
{
    if (err->code != RUNNEL_OK)
        return false;
    lock();
    bool ok = start(opts, err);
    unlock();
    return ok;
}

bool runnel_rt_stop(runnel_error *err)
{
    lock();
    stop(err);
    unlock();
    return err->code == RUNNEL_OK;
}

bool runnel_rt_snapshot(const char *folder, runnel_error *err)
{
    if (err->code != RUNNEL_OK)
        return false;
    lock();
    if (!process.is_recording || !folder || !*folder)
        rt_fail(err, RUNNEL_USAGE, NULL, "a snapshot needs a folder, and a process that is being recorded");
    for (const runnel_rt_tracer *tracer = process.tracers; tracer && err->code == RUNNEL_OK;
         tracer = next_tracer(tracer)) {
        struct snapshot snapshot;
        if (!tracer_ring(tracer))
            continue;
        if (snapshot_open(&snapshot, tracer_ring(tracer)->path, folder, err)) {
            if (store_begin(&snapshot.store))
                drain_snapshot(&snapshot.drain, err);
            if (err->code != RUNNEL_OK)
                store_remove(&snapshot.store, 0);
        }
        snapshot_close(&snapshot);
    }
    unlock();
    return err->code == RUNNEL_OK;
}

static void start_from_environment(runnel_error *err)
{
    runnel_rt_opts opts;
    process.has_read_environment = true;
    if (settings_from_environment(&opts, err) && (opts.output || opts.rings))
        start(&opts, err);
}

static void add_tracer(runnel_rt_tracer *tracer)
{
    runnel_error err = { 0 };
    if (tracer->version > TRACER_VERSION) {
        rt_fail(&err, RUNNEL_UNSUPPORTED, NULL, "a tracer needs a newer librunnel-rt, and is not recorded");
    } else if (prepare(&err)) {
        tracer->own[1] = process.tracers;
        process.tracers = tracer;
        if (process.is_recording)
            record_tracer(tracer, &err);
        else if (!process.has_read_environment)
            start_from_environment(&err);
    }
    complain(&err);
}

void runnel_rt_register(runnel_rt_tracer *tracer)
{
    lock();
    add_tracer(tracer);
    unlock();
}

/* The macros' tracer is the library's own, and stays when the last module has gone. */
void runnel_rt_add_module(runnel_rt_module *module)
{
    lock();
    sites_add_module(module);
    if (!process.has_macros)
        add_tracer(&macro_tracer);
    process.has_macros = true;
    unlock();
}

void runnel_rt_remove_module(runnel_rt_module *module)
{
    lock();
    sites_remove_module(module);
    unlock();
}

void runnel_rt_unregister(runnel_rt_tracer *tracer)
{
    lock();
    release_tracer(tracer);
    if (process.tracers == tracer)
        process.tracers = next_tracer(tracer);
    for (runnel_rt_tracer *other = process.tracers; other; other = next_tracer(other))
        if (next_tracer(other) == tracer)
            other->own[1] = next_tracer(tracer);
    unlock();
}

/* With this priority it comes after the program's own destructors, which may still trace. */
__attribute__((destructor(101))) static void stop_at_exit(void)
{
    runnel_error err = { 0 };
    runnel_rt_stop(&err);
    complain(&err);
}
