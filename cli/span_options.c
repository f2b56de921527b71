#include "span_options.h"

#include "progress.h"

static const struct span_rule *parse_rules(const struct word_list *words, struct arena *arena,
                                           runnel_error *err)
{
    struct span_rule *rules = failed(err) ? NULL : ARENA_NEW(arena, struct span_rule, words->count + 1, err);
    for (size_t i = 0; rules && i < words->count; i++) {
        char *rest = arena_strdup(arena, words->words[i], err);
        struct span_rule *rule = &rules[i];
        rule->begin = strsep(&rest, ",");
        rule->end = strsep(&rest, ",");
        rule->key = strsep(&rest, ",");
        if (rest || !rule->end || !*rule->begin || !*rule->end || (rule->key && !*rule->key)) {
            error_set(err, RUNNEL_USAGE, "--span %s: expected BEGIN,END or BEGIN,END,KEY", words->words[i]);
            return NULL;
        }
    }
    return rules;
}

runnel_reader *call_open_for_spans(struct call *call, const struct word_list *rules, struct arena *arena,
                                   struct span_setup *setup, runnel_error *err)
{
    setup->rules = parse_rules(rules, arena, err);
    runnel_reader *reader = call_open_reader(call, err);
    setup->symbols = call_load_symbols(call, err);
    return reader;
}

void span_options_warn(const struct pairer *pairer)
{
    progress_hide();
    if (pairer->has_guessed_threads)
        fputs("warning: events that name no thread were paired by CPU, which is wrong if threads share one "
              "or move; "
              "record the context vtid\n",
              stderr);
}
