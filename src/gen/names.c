#include "gen/names.h"

#include "base/unique_name.h"

#include <inttypes.h>

/* The keywords of both languages, and macros that compilers or the included headers define. */
static const char reserved[] =
    " NULL _Alignas _Alignof _Atomic _Bool _Complex _Generic _Imaginary _Noreturn _Static_assert"
    " _Thread_local alignas alignof and and_eq asm auto bitand bitor bool break case catch char class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum errno explicit export extern false float for"
    " friend goto i386 if inline int linux long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short signed"
    " sizeof static static_assert static_cast stderr stdin stdout struct switch template this thread_local"
    " throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile while"
    " xor xor_eq ";

static bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

static const char *identifier(struct generator *g, const char *name)
{
    char *copy = arena_strdup(&g->arena, name && *name ? name : "unnamed", g->err);
    for (char *c = copy; c && *c; c++)
        if (!is_word_character(*c))
            *c = '_';
    return copy ? copy : "";
}

const char *gen_unique_name(struct generator *g, struct map *taken, const char *name)
{
    const char *unique = unique_name(taken, &g->arena, identifier(g, name), g->err);
    return unique ? unique : "";
}

static bool ends_with(const char *name, const char *end)
{
    return strlen(name) > strlen(end) && !strcmp(name + strlen(name) - strlen(end), end);
}

const char *gen_member_name(struct generator *g, struct map *taken, const char *name)
{
    name = identifier(g, name);
    bool is_the_compilers = name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
    bool is_like_stdint = ends_with(name, "_t") || ends_with(name, "_MIN") || ends_with(name, "_MAX");
    if ((name[0] >= '0' && name[0] <= '9') || is_the_compilers)
        name = gen_printf(g, "m%s", name);
    else if (is_like_stdint || strstr(reserved, gen_printf(g, " %s ", name)))
        name = gen_printf(g, "%s_", name);
    return gen_unique_name(g, taken, name);
}

/* Identifiers join a stream's name to an event's, so it is the joined name that must be unique. */
static void name_events(struct generator *g, const struct stream_class *stream, struct map *pairs)
{
    const char *stream_name = g->stream_names[stream->index];
    for (size_t i = 0; i < stream->event_count && !failed(g->err); i++) {
        const struct event_class *event = stream->events[i];
        const char *name = event->identity.name;
        if (!name || !*name)
            name = gen_printf(g, "event%" PRIu64, event->id);
        const char *pair = gen_unique_name(g, pairs, gen_printf(g, "%s_%s", stream_name, name));
        g->event_names[event->index] = failed(g->err) ? "" : pair + strlen(stream_name) + 1;
    }
}

bool gen_name_classes(struct generator *g)
{
    const struct model *model = g->model;
    struct map streams = { 0 }, pairs = { 0 }, clocks = { 0 };
    g->stream_names = ARENA_NEW(&g->arena, const char *, model->stream_count, g->err);
    g->event_names = ARENA_NEW(&g->arena, const char *, model->event_count, g->err);
    for (size_t i = 0; i < model->stream_count && !failed(g->err); i++) {
        const struct stream_class *stream = model->streams[i];
        const char *name = stream->identity.name;
        if (!name || !*name)
            name = model->stream_count == 1 ? "default" : gen_printf(g, "stream%" PRIu64, stream->id);
        g->stream_names[i] = gen_unique_name(g, &streams, name);
        gen_unique_name(g, &g->tags, gen_printf(g, "%s_ctx", g->stream_names[i]));
        name_events(g, stream, &pairs);

        const struct clock_class *clock = stream->clock;
        if (!clock || map_get_text(&g->clock_names, clock->id))
            continue;
        const char *callback =
            gen_printf(g, "%s_clock_get_value", clock->is_implicit ? "default" : clock->id);
        if (!is_c_identifier(callback))
            callback = gen_member_name(g, &clocks, callback);
        else
            callback = gen_unique_name(g, &clocks, callback);
        map_put_text(&g->clock_names, &g->arena, clock->id, callback, g->err);
    }
    gen_unique_name(g, &g->tags, "platform_callbacks");
    return !failed(g->err);
}

const char *gen_clock_type(const struct generator *g, const struct clock_class *clock)
{
    const char *type = map_get_text(&g->options->clock_types, clock->id);
    return type ? type : "uint64_t";
}

int32_t gen_log_level(const struct event_class *event)
{
    return (int32_t)MIN(MAX(event->log_level, -INT32_MAX), INT32_MAX);
}
