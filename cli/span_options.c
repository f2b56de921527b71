#include "span_options.h"

/* With a NULL reader, it only checks the text. */
bool span_rule_apply(const char *text, runnel_reader *reader, runnel_error *err)
{
    struct arena arena = { 0 };
    char *rest = failed(err) ? NULL : arena_strdup(&arena, text, err);
    const char *begin = strsep(&rest, ",");
    const char *end = strsep(&rest, ",");
    const char *key = strsep(&rest, ",");
    if (rest || !begin || !end || !*begin || !*end || (key && !*key))
        error_set(err, RUNNEL_USAGE, "expected BEGIN,END or BEGIN,END,KEY");
    else if (reader)
        runnel_reader_add_span_rule(reader, begin, end, key, err);
    arena_free(&arena);
    return !failed(err);
}

bool take_span_rule(void *list, const char *text, runnel_error *err)
{
    return span_rule_apply(text, NULL, err) && word_list_add(list, text, err);
}
