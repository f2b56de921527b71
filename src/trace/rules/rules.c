/* Finding the files of rules, and joining them into one vocabulary. */
#include "trace/rules/rules.h"

#include "base/path.h"
#include "base/text.h"
#include "trace/rules/file.h"

enum { MOST_FILE_BYTES = 256 << 10, MOST_FILES = 64 };

static struct rules_file *find_text(const struct rules *rules, struct buffer *bytes)
{
    for (size_t i = 0; i < rules->file_count; i++) {
        const struct source_text *saved = &rules->files[i]->saved;
        if (saved->size == bytes->size && memcmp(saved->text, buffer_text(bytes), bytes->size) == 0)
            return rules->files[i];
    }
    return NULL;
}

static struct rules_file *add_text(struct rules *rules, const char *path, struct buffer *bytes,
                                   runnel_error *err)
{
    if (rules->file_count == MOST_FILES)
        error_set(err, RUNNEL_LIMIT, "the traces have more than the limit of %d different files of rules",
                  MOST_FILES);
    struct rules_file *file = failed(err) ? NULL : ARENA_NEW(&rules->arena, struct rules_file, 1, err);
    if (!file || !ARENA_PUSH(&rules->arena, rules->files, rules->file_count, file, err))
        return NULL;
    file->saved =
        (struct source_text){ arena_strdup(&rules->arena, path, err),
                              arena_copy(&rules->arena, buffer_text(bytes), bytes->size, err), bytes->size };
    return !failed(err) && rules_file_parse(file, err) ? file : NULL;
}

/* The chunks of a session repeat their rules, so this may give a file that was read before. */
static struct rules_file *read_file(struct rules *rules, const char *path, runnel_error *err)
{
    struct buffer bytes = { 0 };
    struct rules_file *file = NULL;
    if (metadata_file_read(path, &bytes, err) && bytes.size > MOST_FILE_BYTES)
        error_set(err, RUNNEL_LIMIT, "the rules are larger than the limit of %d KiB", MOST_FILE_BYTES >> 10);
    if (!failed(err) && !(file = find_text(rules, &bytes)))
        file = add_text(rules, path, &bytes, err);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    buffer_free(&bytes);
    return file;
}

static bool has_span_rule(const struct rules_file *all, const struct span_rule *rule)
{
    bool is_same = false;
    for (size_t i = 0; !is_same && i < all->span_rule_count; i++) {
        const struct span_rule *other = &all->span_rules[i];
        is_same = texts_are_equal(rule->begin, other->begin) && texts_are_equal(rule->end, other->end) &&
                  texts_are_equal(rule->name, other->name) && texts_are_equal(rule->label, other->label) &&
                  texts_are_equal(rule->where, other->where) && rule->owner == other->owner;
        for (size_t j = 0; is_same && j < MOST_SPAN_KEYS; j++)
            is_same = texts_are_equal(rule->keys[j], other->keys[j]) &&
                      texts_are_equal(rule->end_keys[j], other->end_keys[j]);
    }
    return is_same;
}

static bool has_counter_rule(const struct rules_file *all, const struct counter_rule *rule)
{
    for (size_t i = 0; i < all->counter_rule_count; i++) {
        const struct counter_rule *other = &all->counter_rules[i];
        if (texts_are_equal(rule->event, other->event) && texts_are_equal(rule->value, other->value) &&
            texts_are_equal(rule->by, other->by) && texts_are_equal(rule->name, other->name))
            return true;
    }
    return false;
}

/* A rule that several files have is added once, or its spans and its samples would count twice. */
static void add_rows(struct rules_file *all, const struct rules_file *file, struct arena *arena,
                     runnel_error *err)
{
    for (size_t i = 0; i < file->sched_rule_count; i++)
        ARENA_PUSH(arena, all->sched_rules, all->sched_rule_count, file->sched_rules[i], err);
    for (size_t i = 0; i < file->idle_name_count; i++)
        ARENA_PUSH(arena, all->idle_names, all->idle_name_count, file->idle_names[i], err);
    for (size_t i = 0; i < file->span_rule_count; i++)
        if (!has_span_rule(all, &file->span_rules[i]))
            ARENA_PUSH(arena, all->span_rules, all->span_rule_count, file->span_rules[i], err);
    for (size_t i = 0; i < file->counter_rule_count; i++)
        if (!has_counter_rule(all, &file->counter_rules[i]))
            ARENA_PUSH(arena, all->counter_rules, all->counter_rule_count, file->counter_rules[i], err);
}

static bool join_files(struct rules *rules, runnel_error *err)
{
    struct arena *arena = &rules->arena;
    struct rules_file all = { 0 };
    for (size_t i = 0; i < rules->file_count; i++)
        if (!rules->files[i]->is_left_out)
            add_rows(&all, rules->files[i], arena, err);
    /* A vocabulary's lists are NULL, or end with a zeroed row. */
    if (all.sched_rules)
        ARENA_APPEND(arena, struct sched_rule, all.sched_rules, all.sched_rule_count, err);
    if (all.idle_names)
        ARENA_APPEND(arena, const char *, all.idle_names, all.idle_name_count, err);
    if (all.span_rules)
        ARENA_APPEND(arena, struct span_rule, all.span_rules, all.span_rule_count, err);
    if (all.counter_rules)
        ARENA_APPEND(arena, struct counter_rule, all.counter_rules, all.counter_rule_count, err);
    rules->vocabulary = (struct vocabulary){ .sched_rules = all.sched_rules,
                                             .span_rules = all.span_rules,
                                             .counter_rules = all.counter_rules,
                                             .idle_names = all.idle_names };
    return !failed(err);
}

bool rules_load_named(struct rules *rules, const char *path, runnel_error *err)
{
    rules->named = read_file(rules, path, err);
    /* A mistake in the file is the caller's, as one in a filter is. */
    if (err->code == RUNNEL_INVALID)
        err->code = RUNNEL_USAGE;
    return rules->named && join_files(rules, err);
}

bool rules_check(const struct rules *rules, const struct catalog *catalog, runnel_error *err)
{
    return !rules->named || rules_file_check(rules->named, catalog, &rules->vocabulary, NULL, err);
}

static bool leave_out(struct rules_file *file, const struct notice_sink *sink, const runnel_error *mistake,
                      runnel_error *err)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (mistake->code == RUNNEL_NO_MEMORY)
        return fail_with(err, mistake);
    if (file)
        file->is_left_out = true;
    notice.report = *mistake;
    notice.report.code = RUNNEL_INVALID;
    snprintf(notice.report.message, sizeof notice.report.message, "the rules are not used: %.220s",
             mistake->message);
    notice_send(sink, &notice, GRAVITY_ERROR);
    return true;
}

/* The path of the rules in a folder. NULL if it has none, or with `err` set. */
static const char *find_in(struct rules *rules, const char *folder, runnel_error *err)
{
    const char *path = folder ? path_join(&rules->arena, folder, RULES_FILE_NAME, err) : NULL;
    struct entry entry;
    return path && entry_is_file(path, &entry) ? path : NULL;
}

/* Rules can change every time and every answer, and no seal covers them. */
static bool is_trusted(const char *path, const struct discovery_request *request)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (!request->key || request->allows_clear)
        return true;
    notice_report(
        &request->sink, &notice, GRAVITY_WARNING, path, RUNNEL_NO_OFFSET,
        "not used: the key does not cover it, so anyone could have written it; to use it, name it as "
        "the rules");
    return false;
}

static bool load_beside(struct rules *rules, const struct trace_folder *folder,
                        const struct discovery_request *request, runnel_error *err)
{
    const char *path = find_in(rules, path_folder(&rules->arena, folder->metadata_path, err), err);
    const size_t known = rules->file_count;
    runnel_error mistake = { 0 };
    if (!path || !is_trusted(path, request))
        return !failed(err);
    struct rules_file *file = read_file(rules, path, &mistake);
    file = file || rules->file_count == known ? file : rules->files[known];
    rules->carried[folder->index] = file;
    return !failed(&mistake) || leave_out(file, &request->sink, &mistake, err);
}

bool rules_load_carried(struct rules *rules, const struct catalog *catalog,
                        const struct discovery_request *request, runnel_error *err)
{
    if (rules->named)
        return true;
    rules->carried = ARENA_NEW(&rules->arena, const struct rules_file *, catalog->folder_count + 1, err);
    if (!rules->carried)
        return false;
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (!load_beside(rules, catalog->folders[i], request, err))
            return false;
    join_files(rules, err);
    for (size_t i = 0; i < rules->file_count && !failed(err); i++) {
        struct rules_file *file = rules->files[i];
        runnel_error mistake = { 0 };
        if (!file->is_left_out &&
            !rules_file_check(file, catalog, &rules->vocabulary, &request->sink, &mistake))
            leave_out(file, &request->sink, &mistake, err);
    }
    return join_files(rules, err);
}

bool rules_load_for_growing(struct rules *rules, const struct discovery_request *request, runnel_error *err)
{
    const char *path = request->metadata_path
                           ? find_in(rules, path_folder(&rules->arena, request->metadata_path, err), err)
                           : NULL;
    for (size_t i = 0; !path && i < request->path_count; i++)
        path = find_in(rules, request->paths[i], err);
    return rules->named || !path || !is_trusted(path, request) ? !failed(err)
                                                               : rules_load_named(rules, path, err);
}

static const struct rules_file *file_of(const struct rules *rules, const struct trace_folder *folder)
{
    return rules->named ? rules->named : rules->carried ? rules->carried[folder->index] : NULL;
}

const char *rules_named_path(const struct rules *rules)
{
    return rules->named ? rules->named->saved.file : NULL;
}

/* The user's file may be about only some of the traces that are read with it. */
const struct source_text *rules_to_keep(const struct rules *rules, const struct trace_folder *folder)
{
    const struct rules_file *file = file_of(rules, folder);
    return file && (!rules->named || rules_file_concerns(file, folder->model)) ? &file->saved : NULL;
}

bool rules_apply_time(const struct rules *rules, const struct trace_folder *folder, runnel_error *err)
{
    const struct rules_file *file = file_of(rules, folder);
    return !file || file->is_left_out || !file->time.field ||
           model_take_payload_time((struct model *)folder->model, &file->time, err);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->file_count; i++)
        arena_free(&rules->files[i]->yaml.arena);
    arena_free(&rules->arena);
}
