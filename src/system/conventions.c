#include "system/conventions.h"

#include "base/pattern.h"
#include "ctf/decode/locator.h"
#include "system/linux_sched.h"

#include <stdlib.h>

#define BIT(part) (1U << (part))

enum { TID_PARTS = BIT(PART_TID) | BIT(PART_LOCAL_TID), ALL_PARTS = BIT(PART_COUNT) - 1 };

enum thread_part thread_part_named(const char *name)
{
    static const char *const names[] = {
        [PART_TID] = "tid", [PART_PID] = "pid", [PART_CPU] = "cpu_id", [PART_NAME] = "procname"
    };
    for (enum thread_part part = 0; part < COUNT_OF(names); part++)
        if (strcmp(names[part], name) == 0)
            return part;
    return PART_COUNT;
}

const struct field_class *context_member(const struct event_class *cls, const char *name)
{
    static const enum scope order[] = { SCOPE_SPECIFIC_CONTEXT, SCOPE_COMMON_CONTEXT, SCOPE_PACKET_CONTEXT };
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(order); i++)
        found = field_at_path(event_scope(cls, order[i]), name);
    return found;
}

static const struct env_entry *usable_constant(const struct model *model, const struct thread_field *row)
{
    const struct env_entry *entry = model_env(model, row->name);
    bool is_usable =
        entry && (row->part == PART_NAME ? entry->text != NULL
                                         : !entry->text && integer_fits(&entry->number, 63, false));
    return is_usable ? entry : NULL;
}

static const struct field_class *payload_member(const struct event_class *cls, const char *name)
{
    const struct member *member = cls->payload ? field_member(cls->payload, name) : NULL;
    return member ? member->cls : NULL;
}

/* Fills the parts that are still unknown from the rows of some places, a bit for each. */
static void find_parts(const struct event_class *cls, unsigned places, struct part_source parts[PART_COUNT])
{
    for (const struct vocabulary *const *tracer = tracer_vocabularies; *tracer; tracer++)
        for (const struct thread_field *row = (*tracer)->thread_fields; row && row->name; row++) {
            struct part_source *source = &parts[row->part];
            if (!(places & BIT(row->place)) || part_is_known(*source))
                continue;
            if (row->place == IN_ENVIRONMENT)
                source->constant = usable_constant(cls->stream->model, row);
            else
                source->field = (row->place == IN_CONTEXT ? context_member : payload_member)(cls, row->name);
        }
}

enum { PLAIN_PLACES = BIT(IN_CONTEXT) | BIT(IN_PAYLOAD) | BIT(IN_ENVIRONMENT) };

struct part_source class_plain_part(const struct event_class *cls, enum thread_part part)
{
    struct part_source parts[PART_COUNT] = { 0 };
    find_parts(cls, PLAIN_PLACES, parts);
    enum thread_part local = part == PART_TID ? PART_LOCAL_TID : part == PART_PID ? PART_LOCAL_PID : part;
    return parts[part_is_known(parts[part]) ? part : local];
}

static unsigned known_parts(const struct part_source parts[PART_COUNT])
{
    unsigned bits = 0;
    for (enum thread_part part = 0; part < PART_COUNT; part++)
        bits |= part_is_known(parts[part]) ? BIT(part) : 0;
    return bits;
}

/* The user's first, then the tracers'. NULL past the last. */
static const struct vocabulary *vocabulary_at(const struct conventions *conventions, size_t index)
{
    static const struct vocabulary empty = { 0 };
    const struct vocabulary *user_rules = conventions->spans.user_rules;
    return index ? tracer_vocabularies[index - 1] : user_rules ? user_rules : &empty;
}

static const struct sched_rule *find_sched_rule(const struct conventions *conventions,
                                                const struct event_class *cls, unsigned traits,
                                                bool *is_of_linux)
{
    const char *name = cls->identity.name;
    const struct vocabulary *vocabulary;
    for (size_t i = 0; name && (vocabulary = vocabulary_at(conventions, i)) != NULL; i++)
        for (const struct sched_rule *rule = vocabulary->sched_rules; rule && rule->event; rule++)
            if (rule->event[0] == name[0] && rule->event[1] == name[1] && strcmp(rule->event, name) == 0 &&
                (traits & (rule->needs | rule->unless)) == rule->needs &&
                field_at_path(cls->payload, rule->tid ? rule->tid : rule->prev_tid)) {
                *is_of_linux = vocabulary->is_of_linux;
                return rule;
            }
    return NULL;
}

bool conventions_name_is_idle(const struct conventions *conventions, const char *name)
{
    const struct vocabulary *vocabulary;
    for (size_t i = 0; (vocabulary = vocabulary_at(conventions, i)) != NULL; i++)
        for (const char *const *pattern = vocabulary->idle_names; pattern && *pattern; pattern++)
            if (name_matches(name, *pattern))
                return true;
    return false;
}

struct conventions conventions_of(const struct catalog *catalog, const struct vocabulary *user_rules)
{
    return (struct conventions){ .spans = { .catalog = catalog, .user_rules = user_rules } };
}

void conventions_free(struct conventions *conventions)
{
    span_matcher_free(&conventions->spans);
    arena_free(&conventions->arena);
}

struct host *conventions_host(struct conventions *conventions, const char *name, runnel_error *err)
{
    struct arena *arena = &conventions->arena;
    struct host *host = map_get_text(&conventions->hosts_by_name, name ? name : "");
    if (host || !(host = ARENA_NEW(arena, struct host, 1, err)))
        return host;
    name = name ? name : "";
    const char *copy = conventions->names ? name_pool_add(conventions->names, name, strlen(name), err)
                                          : arena_strdup(arena, name, err);
    if (!copy)
        return NULL;
    *host = (struct host){ *copy ? copy : NULL, .index = (int64_t)conventions->host_count,
                           .shared_parts = ALL_PARTS };
    return ARENA_PUSH(arena, conventions->hosts, conventions->host_count, host, err) &&
                   map_put_text(&conventions->hosts_by_name, arena, copy, host, err)
               ? host
               : NULL;
}

static const char *first_env_text(const struct model *model, const char *name, const char *other_name)
{
    const char *text = model_env_text(model, name);
    return text ? text : model_env_text(model, other_name);
}

static void learn_environment(struct model_facts *facts)
{
    const char *domain = model_env_text(facts->model, "domain");
    const char *release = first_env_text(facts->model, "kernel_release", "release");
    const char *machine = first_env_text(facts->model, "machine", "architecture");
    char *rest = NULL;
    unsigned long major = release ? strtoul(release, &rest, 10) : 0;
    facts->is_kernel = domain && strcmp(domain, "kernel") == 0;
    facts->host->machine = machine ? machine : facts->host->machine;
    if (!major || *rest != '.')
        return;
    unsigned long minor = strtoul(rest + 1, NULL, 10);
    facts->host->is_before_linux_4_14 = major < 4 || (major == 4 && minor < 14);
    facts->host->is_before_linux_3_9 = major < 3 || (major == 3 && minor < 9);
}

static int compare_tids(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool learn_followed_threads(struct conventions *conventions, struct model_facts *facts,
                                   runnel_error *err)
{
    const char *at = model_env_text(facts->model, "followed_tids");
    for (char *end; at; at = end) {
        const int64_t tid = strtoll(at, &end, 10);
        if (end == at)
            break;
        if (!ARENA_PUSH(&conventions->arena, facts->followed_tids, facts->followed_count, tid, err))
            return false;
    }
    if (facts->followed_count)
        qsort(facts->followed_tids, facts->followed_count, sizeof(int64_t), compare_tids);
    return true;
}

bool model_follows_thread(const struct model_facts *facts, int64_t tid)
{
    return !facts->followed_count ||
           bsearch(&tid, facts->followed_tids, facts->followed_count, sizeof tid, compare_tids);
}

static void learn_sched_rule(struct conventions *conventions, struct model_facts *facts,
                             const struct sched_rule *rule, bool is_of_linux)
{
    struct host *host = facts->host;
    facts->is_kernel |= is_of_linux;
    facts->has_switches |= sched_kind_is_switch(rule->kind);
    host->has_switch_out |= rule->kind == SCHED_SWITCH_OUT;
    host->has_forks |= rule->kind == SCHED_FORK && !rule->has_only_local_ids;
    host->has_host_ids |= is_of_linux && !rule->has_only_local_ids;
    host->told_parts |= (rule->pid ? BIT(PART_PID) : 0) | (rule->name ? BIT(PART_NAME) : 0);
    conventions->has_history |= !sched_kind_is_queuing(rule->kind);
}

/* A kernel's metadata has over a thousand classes, so what their stream decides is worked out once for it. */
static void learn_stream(struct conventions *conventions, struct model_facts *facts,
                         const struct stream_class *stream, unsigned *told)
{
    struct part_source of_stream[PART_COUNT] = { 0 };
    find_parts(&(struct event_class){ .stream = stream }, PLAIN_PLACES, of_stream);
    for (size_t i = 0; i < stream->event_count; i++) {
        const struct event_class *cls = stream->events[i];
        struct part_source parts[PART_COUNT];
        bool is_of_linux = false;
        const struct sched_rule *rule = find_sched_rule(conventions, cls, facts->traits, &is_of_linux);
        memcpy(parts, of_stream, sizeof parts);
        find_parts(cls, BIT(IN_PAYLOAD) | (cls->specific_context ? BIT(IN_CONTEXT) : 0), parts);
        unsigned known = known_parts(parts);
        if (rule)
            learn_sched_rule(conventions, facts, rule, is_of_linux);
        if (!linux_event_is_side_band(cls->identity.name))
            facts->host->shared_parts &= known;
        facts->shared_parts &= known & TID_PARTS ? known : ALL_PARTS;
        *told |= known;
    }
}

static struct model_facts *learn_model(struct conventions *conventions, const struct model *model,
                                       runnel_error *err)
{
    struct model_facts *facts = map_get(&conventions->models, (const void *)&model, sizeof(void *));
    if (facts)
        return facts;
    struct host *host = conventions_host(conventions, model_host_name(model), err);
    if (!host || !(facts = ARENA_NEW(&conventions->arena, struct model_facts, 1, err)))
        return NULL;
    unsigned told = 0;
    *facts =
        (struct model_facts){ model, host, .shared_parts = ALL_PARTS, .traits = perf_trace_traits(model) };
    learn_environment(facts);
    if (!learn_followed_threads(conventions, facts, err))
        return NULL;
    for (size_t i = 0; i < model->stream_count; i++)
        learn_stream(conventions, facts, model->streams[i], &told);
    host->is_linux |= facts->is_kernel;
    host->has_switches |= facts->has_switches;
    host->has_host_ids |= facts->is_kernel && told & BIT(PART_TID);
    host->told_parts |= told | (facts->has_switches || told & TID_PARTS ? BIT(PART_TID) : 0) |
                        (told & BIT(PART_LOCAL_PID) ? BIT(PART_PID) : 0);
    if (!map_put(&conventions->models, &conventions->arena, (const void *)&facts->model, sizeof(void *),
                 facts, err))
        return NULL;
    conventions->lender_count += model->is_lender;
    return facts;
}

/* What holds for a host depends on all of its traces. A source that grows gains some at any time. */
static bool learn_catalog(struct conventions *conventions, runnel_error *err)
{
    const struct catalog *catalog = conventions->spans.catalog;
    const size_t count = catalog->model_count;
    for (size_t i = 0; conventions->models.count - conventions->lender_count < count && i < count; i++)
        if (!learn_model(conventions, catalog->models[i], err))
            return false;
    return !failed(err);
}

const struct model_facts *conventions_model(struct conventions *conventions, const struct model *model,
                                            runnel_error *err)
{
    return learn_catalog(conventions, err) ? learn_model(conventions, model, err) : NULL;
}

/* A part counts only if the other event of the span has it too, since the two would else never meet. Under a
 * scheduler, a payload's thread is the one that is acted on, as in Zephyr's thread_join_enter. */
static void find_parts_of_running(struct conventions *conventions, const struct event_class *cls,
                                  struct class_facts *facts, runnel_error *err)
{
    struct part_source own[PART_COUNT] = { 0 }, other[PART_COUNT] = { 0 };
    find_parts(cls, BIT(IN_PAYLOAD_OF_RUNNING), own);
    if (facts->model->host->has_switches || known_parts(facts->parts) & TID_PARTS)
        own[PART_LOCAL_TID].field = NULL;
    if (!known_parts(own))
        return;
    bool is_switch = facts->sched && sched_kind_is_switch(facts->sched->kind);
    for (const struct span_role *role = span_roles_of(&conventions->spans, cls, err); role; role = role->next)
        if (role->partner)
            find_parts(role->partner, BIT(IN_PAYLOAD_OF_RUNNING), other);
    for (enum thread_part part = 0; part < PART_COUNT; part++)
        if (!part_is_known(facts->parts[part]) && (is_switch || part_is_known(other[part])))
            facts->parts[part] = own[part];
}

static bool tells_more_than_others(const struct host *host, unsigned parts)
{
    return host->has_host_ids && parts & ~host->shared_parts & ~BIT(PART_CPU);
}

bool conventions_class(struct conventions *conventions, const struct event_class *cls,
                       struct class_facts *facts, runnel_error *err)
{
    bool is_of_linux;
    const struct model_facts *model = conventions_model(conventions, cls->stream->model, err);
    *facts = (struct class_facts){
        .model = model, .sched = model ? find_sched_rule(conventions, cls, model->traits, &is_of_linux) : NULL
    };
    if (!facts->model)
        return false;
    find_parts(cls, PLAIN_PLACES, facts->parts);
    facts->must_be_followed = (facts->sched && !sched_kind_is_queuing(facts->sched->kind)) ||
                              tells_more_than_others(facts->model->host, known_parts(facts->parts));
    find_parts_of_running(conventions, cls, facts, err);
    return !failed(err);
}

bool conventions_have_switches(struct conventions *conventions, runnel_error *err)
{
    learn_catalog(conventions, err);
    for (size_t i = 0; i < conventions->host_count; i++)
        if (conventions->hosts[i]->has_switches)
            return true;
    return false;
}

bool conventions_need_history(struct conventions *conventions, runnel_error *err)
{
    learn_catalog(conventions, err);
    for (size_t i = 0; i < conventions->host_count; i++) {
        const struct host *host = conventions->hosts[i];
        if (host->has_host_ids && host->told_parts & BIT(PART_LOCAL_TID))
            return true;
    }
    return conventions->has_history;
}

/* Calls `test` for each class until it holds. */
static bool any_class(struct conventions *conventions, enum thread_part part,
                      bool (*test)(const struct event_class *, const struct class_facts *, enum thread_part),
                      runnel_error *err)
{
    const struct catalog *catalog = conventions->spans.catalog;
    struct class_facts facts;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *cls = catalog->models[i]->events[j];
            if (!conventions_class(conventions, cls, &facts, err))
                return false;
            if (test(cls, &facts, part))
                return true;
        }
    return false;
}

static bool tells_part(const struct event_class *cls, const struct class_facts *facts, enum thread_part part)
{
    (void)cls;
    return facts->model->host->told_parts & BIT(part) || part_is_known(facts->parts[part]) ||
           (part == PART_TID && part_is_known(facts->parts[PART_LOCAL_TID]));
}

bool conventions_tell(struct conventions *conventions, enum thread_part part, runnel_error *err)
{
    return any_class(conventions, part, tells_part, err);
}

static bool is_more_than_plain(const struct event_class *cls, const struct class_facts *facts,
                               enum thread_part part)
{
    const struct host *host = facts->model->host;
    if (part_is_known(class_plain_part(cls, part)))
        return host->has_host_ids && !part_is_known(facts->parts[part]);
    bool has_thread = host->has_switches || known_parts(facts->parts) & TID_PARTS || facts->sched;
    return part == PART_CPU ? part_is_known(facts->parts[part]) : has_thread && tells_part(cls, facts, part);
}

bool conventions_part_is_plain(struct conventions *conventions, enum thread_part part, runnel_error *err)
{
    return !any_class(conventions, part, is_more_than_plain, err);
}
