#include "filters.h"

#include <errno.h>
#include <stdlib.h>

/* An RTOS's thread goes by its address, which is shown in hexadecimal. */
static bool parse_id(int64_t *id, const char *text, runnel_error *err)
{
    if (text[0] != '0' || (text[1] != 'x' && text[1] != 'X'))
        return take_i64(id, text, err);
    char *end;
    errno = 0;
    *id = strtoll(text, &end, 16);
    return (!*end && !errno) ||
           fail(err, RUNNEL_USAGE, "expected a hexadecimal number of up to 63 bits and found \"%s\"", text);
}

static bool check_id(void *unused, const char *text, runnel_error *err)
{
    int64_t id;
    (void)unused;
    return parse_id(&id, text, err);
}

static bool select_tid(void *reader, const char *text, runnel_error *err)
{
    int64_t id;
    return parse_id(&id, text, err) && runnel_reader_select_tid(reader, id, err);
}

static bool select_pid(void *reader, const char *text, runnel_error *err)
{
    int64_t id;
    return parse_id(&id, text, err) && runnel_reader_select_pid(reader, id, err);
}

bool take_ids(void *target, const char *text, runnel_error *err)
{
    return take_each(NULL, text, check_id, err) && word_list_add(target, text, err);
}

bool filter_options_apply(const struct filter_options *options, runnel_reader *reader, runnel_error *err)
{
    for (size_t i = 0; i < options->expressions.count; i++)
        runnel_reader_select_where(reader, options->expressions.words[i], err);
    for (size_t i = 0; i < options->tids.count; i++)
        take_each(reader, options->tids.words[i], select_tid, err);
    for (size_t i = 0; i < options->pids.count; i++)
        take_each(reader, options->pids.words[i], select_pid, err);
    return !failed(err);
}
