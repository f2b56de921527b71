#include "rt/sites.h"

#include "rt/threads.h"
#include "rt/tsdl.h"

#include <pthread.h>
#include <string.h>

/* Longer names are chosen only as they were given, and not with their suffixes. */
enum { SPAN_NAME_BYTES = 256 };

/* What a runnel_rt_module holds. */
struct __attribute__((may_alias)) module {
    struct module *next;
    runnel_rt_site *sites;
    size_t source_files;
};

_Static_assert(sizeof(struct module) <= sizeof(runnel_rt_module), "a runnel_rt_module must hold a module");

runnel_rt_tracer macro_tracer = { .version = MACRO_TRACER_VERSION, .metadata = tsdl_preamble };

/* A signal handler may wait for this mutex, whatever it has interrupted. That is safe because its holder has
 * signals blocked, and neither allocates nor takes another lock. */
static struct {
    pthread_mutex_t mutex;
    struct module *modules;
    struct ring *ring; /* NULL while nothing records. */
    const struct selection *selection;
    size_t published_bytes; /* Of the classes' text, in the ring file. */
} sites = { .mutex = PTHREAD_MUTEX_INITIALIZER };

/* This thread holds the mutex, while the fork handlers of others run. */
static RT_THREAD_LOCAL bool is_forking;

void sites_before_fork(void)
{
    pthread_mutex_lock(&sites.mutex);
    is_forking = true;
}

void sites_after_fork(void)
{
    is_forking = false;
    pthread_mutex_unlock(&sites.mutex);
}

static void unresolve(const struct module *module)
{
    for (runnel_rt_site *site = module->sites; site; site = site->next)
        __atomic_store_n(&site->state, RUNNEL_RT_UNRESOLVED, __ATOMIC_RELAXED);
}

void sites_add_module(runnel_rt_module *handle)
{
    struct module *module = (struct module *)handle;
    pthread_mutex_lock(&sites.mutex);
    if (!module->source_files++) {
        module->next = sites.modules;
        sites.modules = module;
        unresolve(module); /* An earlier constructor may have reached some. */
    }
    pthread_mutex_unlock(&sites.mutex);
}

void sites_remove_module(runnel_rt_module *handle)
{
    struct module *module = (struct module *)handle;
    pthread_mutex_lock(&sites.mutex);
    if (module->source_files && !--module->source_files) {
        struct module **link = &sites.modules;
        while (*link != module)
            link = &(*link)->next;
        *link = module->next;
    }
    pthread_mutex_unlock(&sites.mutex);
}

static bool publish_classes(void)
{
    size_t size;
    const char *text = classes_text(&size);
    if (size > sites.published_bytes &&
        !ring_add_metadata(sites.ring, text + sites.published_bytes, size - sites.published_bytes))
        return false;
    sites.published_bytes = size;
    return true;
}

static bool set_ring(struct ring *ring, const struct selection *selection)
{
    pthread_mutex_lock(&sites.mutex);
    sites.ring = ring;
    sites.selection = selection;
    sites.published_bytes = 0;
    if (ring && !publish_classes())
        sites.ring = NULL;
    for (const struct module *module = sites.modules; module; module = module->next)
        unresolve(module);
    bool ok = sites.ring == ring;
    pthread_mutex_unlock(&sites.mutex);
    return ok;
}

bool sites_attach(struct ring *ring, const struct selection *selection, runnel_error *err)
{
    return set_ring(ring, selection) || rt_fail_errno(err, "write a ring file", ring->path);
}

void sites_detach(void)
{
    set_ring(NULL, NULL);
}

static const char *with_suffix(char joined[SPAN_NAME_BYTES], const char *name, const char *suffix)
{
    if (strlen(name) + strlen(suffix) >= SPAN_NAME_BYTES)
        return name;
    stpcpy(stpcpy(joined, name), suffix);
    return joined;
}

/* The two ends of a span are chosen together, by its name or by either event's. */
static bool is_wanted(const runnel_rt_description *site)
{
    char begin[SPAN_NAME_BYTES], end[SPAN_NAME_BYTES];
    const char *names[4] = { site->kind == RUNNEL_RT_LOG ? "log" : site->name };
    if (site->kind == RUNNEL_RT_SCOPE || site->kind == RUNNEL_RT_BEGIN || site->kind == RUNNEL_RT_END) {
        names[1] = with_suffix(begin, site->name, "_begin");
        names[2] = with_suffix(end, site->name, "_end");
    }
    return site->kind == RUNNEL_RT_STATE || selection_wants(sites.selection, names, site->level);
}

/* The class is in the ring file before any thread can trace an event of it. */
static uint32_t find_state(const runnel_rt_description *site)
{
    if (!sites.ring || !is_wanted(site))
        return RUNNEL_RT_OFF;
    uint32_t state = classes_declare(site);
    return publish_classes() ? state : NO_CLASS_STATE;
}

uint32_t runnel_rt_resolve(runnel_rt_site *site, const runnel_rt_description *description)
{
    if (is_forking)
        return RUNNEL_RT_OFF;
    struct saved_state saved;
    struct module *module = (struct module *)description->module;
    save_thread_state(&saved, true);
    pthread_mutex_lock(&sites.mutex);
    if (!site->is_listed) {
        site->is_listed = true;
        site->next = module->sites;
        module->sites = site;
    }
    uint32_t state = find_state(description);
    __atomic_store_n(&site->state, state, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&sites.mutex);
    restore_thread_state(&saved);
    return state;
}
