#include "filters.h"

#include <string.h>

typedef bool id_selector(runnel_reader *reader, int64_t id, runnel_error *err);

/* With no reader, it only checks the text. */
static bool select_ids(const char *text, id_selector *select, runnel_reader *reader, runnel_error *err)
{
    do {
        char word[32];
        size_t size = strcspn(text, ",");
        int64_t id;
        snprintf(word, sizeof word, "%.*s", (int)MIN(size, sizeof word), text);
        if (!take_i64(&id, word, err) || (reader && !select(reader, id, err)))
            return false;
        text += size;
    } while (*text++);
    return true;
}

bool take_ids(void *target, const char *text, runnel_error *err)
{
    return select_ids(text, NULL, NULL, err) && word_list_add(target, text, err);
}

bool filter_options_apply(const struct filter_options *options, runnel_reader *reader, runnel_error *err)
{
    for (size_t i = 0; i < options->expressions.count; i++)
        runnel_reader_select_where(reader, options->expressions.words[i], err);
    for (size_t i = 0; i < options->tids.count; i++)
        select_ids(options->tids.words[i], runnel_reader_select_tid, reader, err);
    for (size_t i = 0; i < options->pids.count; i++)
        select_ids(options->pids.words[i], runnel_reader_select_pid, reader, err);
    return !failed(err);
}

void filter_options_free(struct filter_options *options)
{
    word_list_free(&options->expressions);
    word_list_free(&options->tids);
    word_list_free(&options->pids);
}
