/* The system still says who a thread is, so that both ways agree. It is asked only when an event's fields
 * differ from those of the last event of its packet. */
#include "system/own_threads.h"

#include "ctf/decode/plan_cache.h"
#include "ctf/decode/probe.h"

#include <stdlib.h>

enum { MOST_WORDS = 8, RECENT_STREAMS = 64 };

/* Where the events of some classes hold their thread, apart from what their packet holds. */
struct thread_place {
    const struct field_class *fields[PART_COUNT];
    uint64_t masks[MOST_WORDS]; /* Of the first words of the body. */
    size_t word_count;
};

struct own_class {
    const struct thread_place *place; /* NULL if comparing words cannot tell that two threads are the same. */
    struct probe name;
    bool is_bound;
};

struct recent_event {
    const struct packet *packet;
    const struct thread_place *place;
    const uint8_t *body;
    const runnel_thread *thread;
};

struct own_threads {
    const struct catalog *catalog;
    struct system *system;
    struct name_pool names;
    struct arena arena;
    struct plan_cache classes;
    struct map places;
    struct stream_state **streams; /* By file. */
    runnel_thread *found;
};

bool events_hold_their_threads(const struct catalog *catalog, const struct vocabulary *rules,
                               runnel_error *err)
{
    struct conventions conventions = conventions_of(catalog, rules);
    bool holds = !catalog->cut_count && !conventions_need_history(&conventions, err);
    for (enum thread_part part = PART_TID; holds && part <= PART_NAME; part++)
        holds = conventions_part_is_plain(&conventions, part, err);
    conventions_free(&conventions);
    return holds && !failed(err);
}

struct own_threads *own_threads_new(const struct catalog *catalog, const struct vocabulary *rules,
                                    size_t most_events, runnel_error *err)
{
    struct own_threads *own = calloc(1, sizeof *own);
    if (!own) {
        fail_memory(err);
        return NULL;
    }
    own->catalog = catalog;
    own->streams = ARENA_NEW(&own->arena, struct stream_state *, catalog->file_count + 1, err);
    own->found = ARENA_NEW(&own->arena, runnel_thread, most_events, err);
    own->system = failed(err) ? NULL : system_new(catalog, rules, &own->names, err);
    if (own->system)
        return own;
    own_threads_free(own);
    return NULL;
}

void own_threads_free(struct own_threads *own)
{
    if (!own)
        return;
    system_free(own->system);
    name_pool_free(&own->names);
    plan_cache_free(&own->classes);
    arena_free(&own->arena);
    free(own);
}

/* False if the field has no fixed place among the first words. */
static bool cover_field(struct thread_place *place, const struct probe *probe)
{
    if (!probe_exists(probe) || probe->locator.cls->scope <= SCOPE_PACKET_CONTEXT)
        return true;
    bool is_number = probe->way == PROBE_WORD || probe->way == PROBE_BITS;
    if (!is_number && (probe->way != PROBE_STRING || probe->room > sizeof place->masks))
        return false;
    uint64_t start = is_number ? probe->locator.place.offset : probe->start;
    uint64_t end = (start + (is_number ? probe->locator.cls->bits : 8 * probe->room) + 7) / 8;
    if (end > sizeof place->masks)
        return false;
    memset((uint8_t *)place->masks + start / 8, 0xff, (size_t)(end - start / 8));
    place->word_count = MAX(place->word_count, (size_t)(end + 7) / 8);
    return true;
}

/* Classes that agree on the place share one, so that their events can be compared. */
static const struct thread_place *share_place(struct own_threads *own, const struct thread_place *place,
                                              runnel_error *err)
{
    struct thread_place *shared = map_get(&own->places, place, sizeof *place);
    if (!shared && (shared = arena_copy(&own->arena, place, sizeof *place, err)) != NULL)
        map_put(&own->places, &own->arena, shared, sizeof *shared, shared, err);
    return shared;
}

static NEVER_INLINE const struct own_class *bind_class(struct own_threads *own, const struct plan *plan,
                                                       runnel_error *err)
{
    struct own_class *cls = PLAN_CACHE_ADD(&own->classes, struct own_class, plan);
    struct class_facts facts;
    if (!cls || !conventions_class(&own->system->conventions, plan->cls, &facts, err)) {
        fail_memory(err);
        return NULL;
    }
    struct thread_place place;
    memset(&place, 0, sizeof place);
    bool is_covered = !facts.sched;
    for (enum thread_part part = 0; part < PART_COUNT; part++) {
        const struct probe probe = probe_for(plan, place.fields[part] = facts.parts[part].field);
        is_covered &= cover_field(&place, &probe);
    }
    *cls = (struct own_class){ is_covered ? share_place(own, &place, err) : NULL,
                               probe_for(plan, facts.parts[PART_NAME].field), true };
    return failed(err) ? NULL : cls;
}

static NEVER_INLINE bool ask_system(struct own_threads *own, const struct own_class *cls,
                                    const runnel_event *event, runnel_thread *who, runnel_error *err)
{
    struct system *system = own->system;
    struct event_thread result;
    if (!system_add_batch(system, &own->streams[event->packet->origin->index], 0, event, 1, err) ||
        !system_follow(system, &event, 1, &result, err))
        return false;
    *who = result.who;
    /* For an empty name the system gives the last that it saw, but it has not seen every event. */
    const char *text;
    size_t size;
    if (probe_exists(&cls->name) && !(probe_text(&cls->name, &system->access, event, &text, &size) && size))
        who->name = NULL;
    /* The keys in a part would differ from those of the whole trace. */
    if (own->catalog->is_part)
        who->utid = who->upid = -1;
    return true;
}

static ALWAYS_INLINE bool words_agree(const struct thread_place *place, const uint8_t *a, const uint8_t *b)
{
    uint64_t difference = 0, one, other;
    for (size_t i = 0; i < place->word_count; i++) {
        memcpy(&one, a + 8 * i, sizeof one);
        memcpy(&other, b + 8 * i, sizeof other);
        difference |= (one ^ other) & place->masks[i];
    }
    return !difference;
}

bool own_threads_find(struct own_threads *own, const runnel_event *const *events, size_t count,
                      const runnel_thread **threads, runnel_error *err)
{
    struct recent_event recents[RECENT_STREAMS] = { 0 };
    const struct plan *plan = NULL;
    const struct own_class *cls = NULL;
    for (size_t i = 0; i < count; i++) {
        const runnel_event *event = events[i];
        if (!cls || event->plan != plan) {
            plan = event->plan;
            cls = plan_cache_has(&own->classes, plan) ? PLAN_CACHE_GET(&own->classes, struct own_class, plan)
                                                      : NULL;
            if ((!cls || !cls->is_bound) && !(cls = bind_class(own, plan, err)))
                return false;
        }
        const struct packet *packet = event->packet;
        const struct thread_place *place = event->body % 8 ? NULL : cls->place;
        const uint8_t *body = packet->base + event->body / 8;
        struct recent_event *recent = &recents[packet->origin->index % RECENT_STREAMS];
        if (UNLIKELY(!place || recent->packet != packet || recent->place != place ||
                     !words_agree(place, recent->body, body))) {
            if (!ask_system(own, cls, event, &own->found[i], err))
                return false;
            *recent = (struct recent_event){ packet, place, body, &own->found[i] };
        }
        threads[i] = recent->thread;
    }
    return true;
}
