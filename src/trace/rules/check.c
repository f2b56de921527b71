/* Finding the mistakes in a file of rules that would otherwise make a rule do nothing in silence. */
#include "trace/rules/file.h"

#include "trace/field_check.h"
#include "trace/filter/filter.h"
#include "trace/query.h"

static bool check_event(const struct catalog *catalog, const struct reference *reference, runnel_error *err)
{
    const char *name = reference->word->text;
    if (!pattern_check(catalog, name, err) || reference->kind == REFERS_TO_EVENTS)
        return !failed(err);
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const char *own = catalog->models[i]->events[j]->identity.name;
            if (own && strcmp(own, name) == 0)
                return true;
        }
    return fail(err, RUNNEL_USAGE, "this takes the whole name of an event, and no pattern");
}

static bool is_in_payload(const struct catalog *catalog, const char *events, const char *path)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *cls = catalog->models[i]->events[j];
            if (class_matches(cls, events) && field_at_path(cls->payload, path))
                return true;
        }
    return false;
}

static bool check_field(const struct catalog *catalog, const struct reference *reference, runnel_error *err)
{
    static const struct {
        runnel_type type;
        bool may_be_text, is_of_payload;
    } needs[] = {
        [REFERS_TO_PAYLOAD_INTEGER] = { .type = RUNNEL_U64, .is_of_payload = true },
        [REFERS_TO_PAYLOAD_TEXT] = { .type = RUNNEL_STRING, .is_of_payload = true },
        [REFERS_TO_PAYLOAD_LABEL] = { .type = RUNNEL_U64, .may_be_text = true, .is_of_payload = true },
        [REFERS_TO_INTEGER] = { .type = RUNNEL_U64 },
        [REFERS_TO_NUMBER] = { .type = RUNNEL_DOUBLE },
        [REFERS_TO_KEY] = { .type = RUNNEL_U64, .may_be_text = true },
    };
    const char *events = reference->events, *path = reference->word->text;
    bool is_text = needs[reference->kind].may_be_text &&
                   field_check(catalog, events, path, RUNNEL_STRING, &(runnel_error){ 0 });
    if (!is_text && !field_check(catalog, events, path, needs[reference->kind].type, err))
        return false;
    return !needs[reference->kind].is_of_payload || is_in_payload(catalog, events, path) ||
           fail(err, RUNNEL_USAGE, "\"%s\" is in a context of \"%s\", but this takes a field of its payload",
                path, events);
}

static bool check_filter(const struct catalog *catalog, const struct vocabulary *vocabulary,
                         const struct reference *reference, runnel_error *err)
{
    const struct source_text source = { "", reference->word->text, strlen(reference->word->text) };
    struct arena arena = { 0 };
    runnel_error cause = { 0 };
    const struct expression *expression = expression_parse(&arena, &source, &cause);
    bool ok = expression && filter_check(expression, catalog, reference->events, vocabulary, &source, &cause);
    arena_free(&arena);
    return ok || rules_fail_in_filter(err, reference->word, &cause);
}

bool rules_file_check(const struct rules_file *file, const struct catalog *catalog,
                      const struct vocabulary *vocabulary, const struct notice_sink *sink, runnel_error *err)
{
    for (size_t i = 0; !catalog->is_part && i < file->reference_count; i++) {
        const struct reference *reference = &file->references[i];
        runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
        runnel_error *mistake = &notice.report;
        if (!reference->events)
            check_event(catalog, reference, mistake);
        else if (!pattern_check(catalog, reference->events, &(runnel_error){ 0 }))
            continue;
        else if (reference->kind == REFERS_TO_FILTER)
            check_filter(catalog, vocabulary, reference, mistake);
        else
            check_field(catalog, reference, mistake);
        node_locate(mistake, reference->word);
        if (sink && !reference->events && mistake->code == RUNNEL_NOT_FOUND)
            notice_send(sink, &notice, GRAVITY_WARNING);
        else if (failed(mistake))
            return fail_with(err, mistake);
    }
    return true;
}

static bool has_what_is_named(const struct event_class *cls, const struct reference *reference)
{
    return reference->events
               ? class_matches(cls, reference->events) && event_field_at_path(cls, reference->word->text)
               : class_matches(cls, reference->word->text);
}

bool rules_file_concerns(const struct rules_file *file, const struct model *model)
{
    for (size_t i = 0; i < file->reference_count; i++)
        for (size_t j = 0; j < model->event_count; j++)
            if (has_what_is_named(model->events[j], &file->references[i]))
                return true;
    return !file->reference_count;
}
