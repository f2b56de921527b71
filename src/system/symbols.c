#include "system/symbols.h"

#include "base/path.h"
#include "system/binary.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum { RECENT_SYMBOLS = 1024 };

/* One build of one file, which many processes may have loaded. */
struct image {
    struct image *next;
    struct binary_request request;
    struct binary *binary; /* NULL if it cannot be read. */
    struct map symbols;    /* By address. */
};

struct symbols {
    struct symbol_settings settings;
    pthread_mutex_t lock; /* Over all but `loads`, which does not change while threads ask. */
    struct loads loads;
    struct arena arena;
    struct map images_by_key;
    struct image *images;
    struct buffer key;
};

struct class_fields {
    bool is_known;
    struct locator ip, vpid;
};

struct recent_symbol {
    const struct load *load;
    const struct model *model;
    int64_t process;
    uint64_t address;
    const struct symbol *symbol;
};

static const struct symbol unknown = { { "", "", "" }, "" };

struct symbols *symbols_new(const struct symbol_settings *settings, runnel_error *err)
{
    if (!binary_check_support(err))
        return NULL;
    struct symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        fail_memory(err);
        return NULL;
    }
    symbols->settings = *settings;
    pthread_mutex_init(&symbols->lock, NULL);
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (struct image *image = symbols->images; image; image = image->next)
        binary_close(image->binary);
    pthread_mutex_destroy(&symbols->lock);
    loads_free(&symbols->loads);
    buffer_free(&symbols->key);
    arena_free(&symbols->arena);
    free(symbols);
}

bool symbols_observe(struct symbols *symbols, const runnel_event *const *events, size_t count,
                     runnel_error *err)
{
    for (size_t i = 0; i < count && !failed(err); i++)
        loads_observe(&symbols->loads, events[i], err);
    return !failed(err);
}

static struct image *image_of(struct symbols *symbols, const struct load *load, runnel_error *err)
{
    const struct symbol_settings *settings = &symbols->settings;
    struct buffer *key = &symbols->key;
    key->size = 0;
    buffer_printf(key, "%s%s%s", settings->target_prefix ? settings->target_prefix : "",
                  settings->target_prefix && load->path[0] != '/' ? "/" : "", load->path);
    buffer_add(key, (const char[]){ 0, load->is_position_independent }, 2);
    buffer_add(key, load->build_id, load->build_id_size);
    struct image *image =
        buffer_check(key, err) ? map_get(&symbols->images_by_key, key->data, key->size) : NULL;
    if (image || failed(err))
        return image;
    const char *path = arena_copy(&symbols->arena, key->data, key->size, err);
    image = ARENA_NEW(&symbols->arena, struct image, 1, err);
    if (!path || !image || !map_put(&symbols->images_by_key, &symbols->arena, path, key->size, image, err))
        return NULL;
    image->request =
        (struct binary_request){ path, settings->debug_folder ? settings->debug_folder : "/usr/lib/debug",
                                 load->build_id, load->build_id_size };
    image->binary = binary_open(&image->request);
    image->next = symbols->images;
    return symbols->images = image;
}

static const char *shown_path(const struct symbols *symbols, const char *path)
{
    return symbols->settings.has_full_paths ? path : path_base_name(path);
}

static const struct symbol *resolve(struct symbols *symbols, const struct load *load, uint64_t address,
                                    runnel_error *err)
{
    struct arena *arena = &symbols->arena;
    struct image *image = image_of(symbols, load, err);
    address -= load->is_position_independent ? load->base : 0;
    const struct symbol *known = image ? map_get(&image->symbols, &address, sizeof address) : NULL;
    if (!image || known)
        return known;
    if (!image->binary && load->build_id)
        return &unknown;
    const struct binary_place place =
        image->binary ? binary_find(image->binary, address) : (struct binary_place){ 0 };
    struct symbol symbol = unknown;
    symbol.parts[SYMBOL_FILE] =
        arena_printf(arena, err, "%s%c%#" PRIx64, shown_path(symbols, image->request.path),
                     load->is_position_independent ? '+' : '@', address);
    if (place.function) {
        symbol.function = place.function;
        symbol.parts[SYMBOL_FUNCTION] =
            arena_printf(arena, err, "%s+%#" PRIx64, place.function, place.function_offset);
    }
    if (place.source_path)
        symbol.parts[SYMBOL_SOURCE] =
            arena_printf(arena, err, "%s:%" PRIu64, shown_path(symbols, place.source_path), place.line);
    const void *key = arena_copy(arena, &address, sizeof address, err);
    const struct symbol *copy = arena_copy(arena, &symbol, sizeof symbol, err);
    return !failed(err) && map_put(&image->symbols, arena, key, sizeof address, copy, err) ? copy : NULL;
}

static const struct symbol *find_at(struct symbol_finder *finder, const runnel_event *event, int64_t process,
                                    uint64_t address)
{
    struct symbols *symbols = finder->symbols;
    const struct model *model = event->packet->origin->model;
    if (!finder->recent && !(finder->recent = calloc(RECENT_SYMBOLS, sizeof *finder->recent)))
        return NULL;
    struct recent_symbol *recent =
        &finder->recent[(address ^ address >> 10 ^ (uint64_t)process) % RECENT_SYMBOLS];
    if (recent->symbol && recent->address == address && recent->process == process &&
        recent->model == model && event->time >= recent->load->begin && event->time < recent->load->end)
        return recent->symbol;
    const struct load *load = loads_find(&symbols->loads, event, process, address);
    if (!load)
        return &unknown;
    runnel_error err = { 0 };
    pthread_mutex_lock(&symbols->lock);
    *recent = (struct recent_symbol){ load, model, process, address, resolve(symbols, load, address, &err) };
    pthread_mutex_unlock(&symbols->lock);
    return recent->symbol;
}

static void locate(struct class_fields *fields, const struct plan *plan)
{
    const struct field_class *ip = field_at_path(plan->cls->stream->common_context, "ip");
    const struct field_class *vpid = field_at_path(plan->cls->stream->common_context, "vpid");
    fields->is_known = true;
    if (ip && field_is_integer(ip))
        fields->ip = locator_for(plan, ip);
    if (vpid && field_is_integer(vpid))
        fields->vpid = locator_for(plan, vpid);
}

const struct symbol *symbol_find(struct symbol_finder *finder, struct field_access *access,
                                 const runnel_event *event, const uint64_t *address)
{
    struct class_fields *fields = ARRAY_AT(&finder->classes, struct class_fields, event->plan->number);
    struct value value;
    uint64_t ip = 0;
    int64_t process;
    if (!fields)
        return NULL;
    if (!fields->is_known)
        locate(fields, event->plan);
    if (!fields->vpid.cls || !field_access_get(access, event, &fields->vpid, &value) ||
        !value_i64(&value, &process))
        return &unknown;
    if (!address &&
        !(fields->ip.cls && field_access_get(access, event, &fields->ip, &value) && value_u64(&value, &ip)))
        return &unknown;
    return find_at(finder, event, process, address ? *address : ip);
}

void symbol_finder_free(struct symbol_finder *finder)
{
    array_free(&finder->classes);
    free(finder->recent);
}
