#include "base/path.h"
#include "system/binary.h"
#include "system/kallsyms.h"
#include "system/symbols_private.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* One build of one file, which many processes may have loaded. */
struct image {
    struct image *next;
    struct binary_request request;
    struct binary *binary; /* NULL if it cannot be read, or has not been opened. */
    enum binary_fault fault;
    bool is_opened, is_measured, is_listed, has_named_some, has_missed_some;
    uint64_t code_offset, code_size;
    struct function_table functions;
    struct function unnamed;
    struct map symbols; /* By address. */
};

struct symbols {
    struct symbol_settings settings;
    struct address_maps maps;
    struct load elf; /* Its path is NULL if the settings name no such file. */
    struct kallsyms kallsyms;

    pthread_mutex_t lock; /* Over the rest, and the functions of the kernel. */
    struct arena arena;
    struct map images_by_key;
    struct image *images;
    struct buffer key;
    struct function unknown, unnamed_kernel;
    size_t function_count;
    bool has_unmapped_address, has_unnamed_kernel, has_had_gaps;
};

static const struct symbol unknown_symbol = { { "", "", "" } };

/* perf lists memory that is no file's too, as "[vdso]" or "//anon". */
static bool is_file(const char *path)
{
    return path[0] != '[' && strncmp(path, "//", 2) != 0;
}

static const char *shown_path(const struct symbols *symbols, const char *path)
{
    return symbols->settings.has_full_paths ? path : path_base_name(path);
}

static struct image *image_of(struct symbols *symbols, const struct load *load, runnel_error *err)
{
    const struct symbol_settings *settings = &symbols->settings;
    const char *prefix = load != &symbols->elf && is_file(load->path) ? settings->target_prefix : NULL;
    struct buffer *key = &symbols->key;
    key->size = 0;
    buffer_printf(key, "%s%s%s", prefix ? prefix : "", prefix && load->path[0] != '/' ? "/" : "", load->path);
    buffer_add(key, (const char[]){ 0, (char)load->layout }, 2);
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
    image->unnamed =
        (struct function){ .file = shown_path(symbols, path), .index = symbols->function_count++ };
    image->is_opened = image->is_measured = load != &symbols->elf && !is_file(load->path);
    image->next = symbols->images;
    return symbols->images = image;
}

static struct image *open_image(struct symbols *symbols, const struct load *load, runnel_error *err)
{
    struct image *image = image_of(symbols, load, err);
    if (image && !image->is_opened) {
        image->binary = binary_open(&image->request, &image->fault);
        image->is_opened = true;
    }
    return image;
}

/* Most files that are mapped are never asked about, so this leaves none open. */
static void measure(void *context, struct load *load, runnel_error *err)
{
    struct image *image = image_of(context, load, err);
    if (!image)
        return;
    if (!image->is_measured) {
        struct binary *binary = binary_open(&image->request, &image->fault);
        if (!binary || !binary_code_segment(binary, &image->code_offset, &image->code_size))
            image->code_size = 0;
        binary_close(binary);
        image->is_measured = true;
    }
    load->offset = image->code_offset;
    load->size = image->code_size;
}

static bool open_elf(struct symbols *symbols, runnel_error *err)
{
    const struct image *image = symbols->elf.path ? open_image(symbols, &symbols->elf, err) : NULL;
    return image && !image->binary
               ? fail(err, RUNNEL_USAGE, "%s is missing, or is not an ELF file", symbols->elf.path)
               : !failed(err);
}

struct symbols *symbols_new(const struct symbol_settings *settings, runnel_error *err)
{
    if (!settings->is_optional && !binary_check_support(err))
        return NULL;
    struct symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        fail_memory(err);
        return NULL;
    }
    *symbols = (struct symbols){
        .settings = *settings,
        .maps = { .measure = measure, .context = symbols },
        .elf = { settings->elf_path, .layout = LAYOUT_ABSOLUTE },
        .unknown = { .index = 0 },
        .unnamed_kernel = { .file = "kernel", .index = 1, .is_in_kernel = true },
        .function_count = 2,
    };
    pthread_mutex_init(&symbols->lock, NULL);
    if (open_elf(symbols, err) &&
        (!settings->kallsyms_path || kallsyms_read(&symbols->kallsyms, settings->kallsyms_path, err)))
        return symbols;
    symbols_free(symbols);
    return NULL;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (struct image *image = symbols->images; image; image = image->next) {
        function_table_free(&image->functions);
        binary_close(image->binary);
    }
    pthread_mutex_destroy(&symbols->lock);
    address_maps_free(&symbols->maps);
    kallsyms_free(&symbols->kallsyms);
    buffer_free(&symbols->key);
    arena_free(&symbols->arena);
    free(symbols);
}

const struct symbol_settings *symbols_settings(const struct symbols *symbols)
{
    return &symbols->settings;
}

struct address_maps *symbols_maps(struct symbols *symbols)
{
    return &symbols->maps;
}

bool symbols_observe(struct symbols *symbols, const runnel_event *const *events, size_t count,
                     runnel_error *err)
{
    return load_events_observe(&symbols->maps, events, count, err);
}

bool symbols_lack_programs(const struct symbols *symbols)
{
    return !symbols->maps.count && !symbols->elf.path;
}

bool symbols_cover_class(const struct symbols *symbols, const struct event_class *cls)
{
    const struct field_class *ip = field_at_path(cls->stream->common_context, "ip");
    const struct field_class *vpid = field_at_path(cls->stream->common_context, "vpid");
    return ip && ip->kind == FIELD_INTEGER && !ip->is_signed && ip->bits <= 64 &&
           (symbols->elf.path || (vpid && vpid->kind == FIELD_INTEGER && vpid->bits <= 32));
}

struct symbol_gaps symbols_take_gaps(struct symbols *symbols)
{
    pthread_mutex_lock(&symbols->lock);
    struct symbol_gaps gaps = { .has_unmapped_address = symbols->has_unmapped_address,
                                .has_unnamed_kernel = symbols->has_unnamed_kernel };
    for (struct image *image = symbols->images; image; image = image->next) {
        /* A file that could not be measured may hold any of the addresses that no file is known to. */
        bool is_missed = image->has_missed_some || (image->fault && symbols->has_unmapped_address);
        struct file_gap *gap = image->fault == BINARY_UNREADABLE    ? &gaps.unreadable
                               : image->fault == BINARY_OTHER_BUILD ? &gaps.rebuilt
                                                                    : &gaps.stripped;
        gaps.has_named_some |= image->has_named_some;
        if (is_missed && (image->fault || image->binary))
            *gap = (struct file_gap){ image->request.path, gap->count + 1 };
        symbols->has_had_gaps |= is_missed;
        image->has_missed_some = false;
    }
    symbols->has_had_gaps |= symbols->has_unmapped_address;
    symbols->has_unmapped_address = symbols->has_unnamed_kernel = false;
    pthread_mutex_unlock(&symbols->lock);
    return gaps;
}

bool symbols_have_had_gaps(struct symbols *symbols)
{
    pthread_mutex_lock(&symbols->lock);
    const bool has_had_gaps = symbols->has_had_gaps;
    pthread_mutex_unlock(&symbols->lock);
    return has_had_gaps;
}

/* Opens the file that holds an address, and makes that the file's own address. NULL if no file is known, or
 * with `err` set. */
static struct image *locate(struct symbols *symbols, const struct load *load, uint64_t *address,
                            runnel_error *err)
{
    load = load || !symbols->elf.path ? load : &symbols->elf;
    symbols->has_unmapped_address |= !load;
    struct image *image = load ? open_image(symbols, load, err) : NULL;
    if (!image)
        return NULL;
    if (load->layout != LAYOUT_ABSOLUTE)
        *address -= load->base;
    if (!image->binary)
        return image;
    if ((load->layout == LAYOUT_FILE_OFFSET || load->layout == LAYOUT_CODE_SEGMENT) &&
        !binary_address_of_offset(image->binary, *address + load->offset, address))
        *address = UINT64_MAX;
    *address = binary_code_address(image->binary, *address);
    return image;
}

static const char *format_place(struct symbols *symbols, const struct image *image, const struct load *load,
                                uint64_t address, runnel_error *err)
{
    return arena_printf(&symbols->arena, err, "%s%c%#" PRIx64, image->unnamed.file,
                        load && load->layout != LAYOUT_ABSOLUTE ? '+' : '@', address);
}

static const struct symbol *describe(struct symbols *symbols, const struct load *load, uint64_t address,
                                     runnel_error *err)
{
    struct arena *arena = &symbols->arena;
    struct image *image = locate(symbols, load, &address, err);
    if (!image)
        return &unknown_symbol;
    const struct symbol *known = map_get(&image->symbols, &address, sizeof address);
    if (known)
        return known;
    const struct binary_place place =
        image->binary ? binary_find(image->binary, address) : (struct binary_place){ 0 };
    *(place.function ? &image->has_named_some : &image->has_missed_some) = true;
    if (!image->binary && image->request.build_id)
        return &unknown_symbol;
    struct symbol symbol = unknown_symbol;
    symbol.parts[SYMBOL_FILE] = format_place(symbols, image, load, address, err);
    if (place.function)
        symbol.parts[SYMBOL_FUNCTION] =
            arena_printf(arena, err, "%s+%#" PRIx64, place.function, place.function_offset);
    if (place.source_path)
        symbol.parts[SYMBOL_SOURCE] =
            arena_printf(arena, err, "%s:%" PRIu64, shown_path(symbols, place.source_path), place.line);
    const void *key = arena_copy(arena, &address, sizeof address, err);
    const struct symbol *copy = arena_copy(arena, &symbol, sizeof symbol, err);
    return !failed(err) && map_put(&image->symbols, arena, key, sizeof address, copy, err) ? copy : NULL;
}

const struct symbol *symbols_describe(struct symbols *symbols, const struct load *load, uint64_t address)
{
    runnel_error err = { 0 };
    pthread_mutex_lock(&symbols->lock);
    const struct symbol *symbol = describe(symbols, load, address, &err);
    pthread_mutex_unlock(&symbols->lock);
    return failed(&err) ? NULL : symbol;
}

/* `unnamed` is the function that stands for the rest of its file. */
static void add_function(struct symbols *symbols, struct function_entry *entry,
                         const struct function *unnamed, const char *place, runnel_error *err)
{
    struct function function = *unnamed;
    function.name = binary_demangle(&symbols->arena, entry->name, err);
    function.place = place;
    function.index = symbols->function_count++;
    entry->function = failed(err) ? NULL : arena_copy(&symbols->arena, &function, sizeof function, err);
}

static const struct function *find_function(struct symbols *symbols, const struct load *load,
                                            uint64_t address, bool must_be_start, runnel_error *err)
{
    struct image *image = locate(symbols, load, &address, err);
    if (!image)
        return &symbols->unknown;
    if (image->binary && !image->is_listed) {
        image->is_listed = binary_list_functions(image->binary, &image->functions, err);
        function_table_sort(&image->functions);
    }
    struct function_entry *entry = function_table_find(&image->functions, address);
    if (!entry || (must_be_start && entry->start != address)) {
        image->has_missed_some = true;
        return load ? &image->unnamed : &symbols->unknown;
    }
    image->has_named_some = true;
    if (!entry->function)
        add_function(symbols, entry, &image->unnamed, format_place(symbols, image, load, entry->start, err),
                     err);
    return entry->function;
}

const struct function *symbols_function(struct symbols *symbols, const struct load *load, uint64_t address,
                                        bool must_be_start)
{
    runnel_error err = { 0 };
    pthread_mutex_lock(&symbols->lock);
    const struct function *function = find_function(symbols, load, address, must_be_start, &err);
    pthread_mutex_unlock(&symbols->lock);
    return failed(&err) ? NULL : function;
}

/* Each boot puts the kernel somewhere else. perf records where, in a mapping that is named after a symbol.
 * Returns what to add to a traced address. */
static uint64_t find_kernel_shift(const struct kallsyms *kallsyms, const struct address_map *map)
{
    for (size_t i = 0; map && i < map->load_count; i++) {
        const struct load *load = map->loads[i];
        const uint64_t traced = load->layout == LAYOUT_FILE_OFFSET ? load->offset : load->base;
        const uint64_t listed = !strcmp(load->path, "[kernel.kallsyms]_text")    ? kallsyms->text
                                : !strcmp(load->path, "[kernel.kallsyms]_stext") ? kallsyms->stext
                                                                                 : 0;
        if (traced && listed)
            return listed - traced;
    }
    return 0;
}

const struct function *symbols_kernel_function(struct symbols *symbols, const struct address_map *map,
                                               uint64_t address)
{
    const struct kallsyms *kallsyms = &symbols->kallsyms;
    const uint64_t shift = find_kernel_shift(kallsyms, map), listed = address + shift;
    /* Modules do not move with the kernel. */
    bool can_name = !shift || (listed >= kallsyms->stext && listed < kallsyms->etext);
    struct function_entry *entry = can_name ? function_table_find(&kallsyms->functions, listed) : NULL;
    runnel_error err = { 0 };
    pthread_mutex_lock(&symbols->lock);
    symbols->has_unnamed_kernel |= !kallsyms->functions.count;
    if (entry && !entry->function)
        add_function(symbols, entry, &symbols->unnamed_kernel, "kernel", &err);
    const struct function *function = entry ? entry->function : &symbols->unnamed_kernel;
    pthread_mutex_unlock(&symbols->lock);
    return function;
}
