/* What an index depends on: the build, the trace's files and options, and the query. */
#include "system/symbols.h"
#include "trace/rules/rules.h"
#include "view/index/cache.h"

#include <sys/stat.h>

/* Raise the first when an index of the same trace would have other content within one release. */
enum { INDEX_REVISION = 4, SAMPLE_BYTES = 4096 };

static void add_bytes(struct cache_key *key, const void *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(key->words); i++)
        key->words[i] = hash_bytes(key->words[i] | 1, bytes, size);
}

static void add_number(struct cache_key *key, uint64_t number)
{
    add_bytes(key, &number, sizeof number);
}

static void add_text(struct cache_key *key, const char *text)
{
    add_bytes(key, text ? text : "", text ? strlen(text) + 1 : 0);
}

static void add_source(struct cache_key *key, const struct source_text *source)
{
    add_bytes(key, source ? source->text : "", source ? source->size : 0);
}

/* The time of the last change to its status shows a change even where the time of modification was put back.
 * A member of an archive has no status of its own, so the archive's counts. */
static bool add_status(struct cache_key *key, const char *path)
{
    char outer[PATH_MAX];
    struct stat facts;
    if (snprintf(outer, sizeof outer, "%s", path) >= PATH_MAX)
        return false;
    while (stat(outer, &facts) != 0) {
        char *slash = strrchr(outer, '/');
        if (!slash)
            return false;
        *slash = 0;
    }
    const int64_t numbers[] = { (int64_t)facts.st_ino, facts.st_size,        facts.st_mtim.tv_sec,
                                facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec };
    add_bytes(key, numbers, sizeof numbers);
    return S_ISREG(facts.st_mode);
}

/* Some file systems keep coarse times, or none. */
static bool add_ends(struct cache_key *key, const struct data_file *file)
{
    runnel_error error = { 0 };
    uint8_t bytes[SAMPLE_BYTES];
    const size_t size = (size_t)MIN(file->size, sizeof bytes);
    const uint64_t offsets[] = { 0, file->size - size };
    const int descriptor = descriptor_open_file(file->path);
    if (descriptor < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        if (descriptor_read(descriptor, file->path, offsets[i], bytes, size, file->size, &error))
            add_bytes(key, bytes, size);
    descriptor_close(descriptor);
    return !failed(&error);
}

static bool add_file(struct cache_key *key, const struct data_file *file)
{
    add_text(key, file->origin.name);
    add_number(key, file->size);
    add_bytes(key, &file->origin.shift, sizeof file->origin.shift);
    if (file->folder->is_recording)
        return true;
    return !file->read && add_status(key, file->path) && add_ends(key, file);
}

static bool add_folder(struct cache_key *key, const struct trace *trace, const struct trace_folder *folder)
{
    const struct cut *cut = folder->cut;
    add_source(key, &folder->model->source);
    add_number(key, folder->model->text_hash);
    add_source(key, rules_to_keep(trace_rules(trace), folder));
    add_number(key, cut != NULL);
    if (cut) {
        struct buffer bytes = { 0 };
        cut_encode(cut, &bytes);
        add_bytes(key, bytes.data, bytes.size);
        const bool is_whole = !bytes.exhausted;
        buffer_free(&bytes);
        if (!is_whole)
            return false;
    }
    return add_status(key, folder->metadata_path);
}

/* Provisional layouts that are wrong differ in this from those that the index was built with. */
static void add_layouts(struct cache_key *key, const struct layouts *layouts)
{
    add_number(key, layouts->count);
    for (size_t i = 0; i < layouts->count; i++) {
        add_number(key, layouts->items[i].is_scanned);
        add_number(key, layouts->items[i].ranges->cls != NULL);
    }
}

static void add_ids(struct cache_key *key, const struct id_set *set)
{
    add_number(key, set->count);
    for (size_t i = 0; i < set->count; i++)
        add_number(key, (uint64_t)set->ids[i]);
}

/* The rules of a file are known by its text. A query's own have only these parts. */
static void add_query(struct cache_key *key, const struct query *query)
{
    add_bytes(key, &query->range, sizeof query->range);
    add_number(key, query->limit);
    add_number(key, query->pattern_count);
    for (size_t i = 0; i < query->pattern_count; i++) {
        add_text(key, query->patterns[i].text);
        add_number(key, query->patterns[i].excludes);
    }
    add_ids(key, &query->tids);
    add_ids(key, &query->pids);
    for (const struct span_rule *rule = query->rules.span_rules; rule && rule->begin; rule++) {
        add_text(key, rule->begin);
        add_text(key, rule->end);
        add_text(key, rule->keys[0]);
    }
}

/* A program that is missing counts too, as it may turn up. */
static void add_program(struct cache_key *key, const char *root, const char *path)
{
    char whole[PATH_MAX];
    struct stat facts;
    snprintf(whole, sizeof whole, "%s%s%s", root ? root : "", root ? "/" : "", path ? path : "");
    add_text(key, whole);
    if (stat(whole, &facts) == 0)
        add_status(key, whole);
}

static void add_symbols(struct cache_key *key, struct symbols *symbols)
{
    const struct symbol_settings *settings = symbols_settings(symbols);
    const struct address_maps *maps = symbols_maps(symbols);
    add_text(key, settings->debug_folder);
    add_number(key, settings->has_full_paths);
    add_program(key, NULL, settings->elf_path);
    add_program(key, NULL, settings->kallsyms_path);
    for (size_t i = 0; i < maps->count; i++)
        for (size_t j = 0; j < maps->list[i]->load_count; j++)
            add_program(key, settings->target_prefix, maps->list[i]->loads[j]->path);
}

/* A filter keeps no text. */
bool cache_key_make(struct cache_key *key, const struct trace *trace, const struct query *query)
{
    const struct catalog *catalog = trace_catalog(trace);
    if (trace_is_one_pass(trace) || trace_key(trace) || catalog->ring_count || query->filters[FILTER_WHERE])
        return false;
    *key = (struct cache_key){ { UINT64_C(0x243F6A8885A308D3), UINT64_C(0x13198A2E03707345) } };
    add_text(key, RUNNEL_VERSION_TEXT);
    add_number(key, INDEX_REVISION);
    add_number(key, sizeof(struct lane_summary));
    add_number(key, trace_flags(trace));
    add_query(key, query);
    if (query->symbols)
        add_symbols(key, query->symbols);
    add_layouts(key, trace_layouts(trace));
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (!add_folder(key, trace, catalog->folders[i]))
            return false;
    for (size_t i = 0; i < catalog->file_count; i++)
        if (!add_file(key, catalog->files[i]))
            return false;
    return true;
}
