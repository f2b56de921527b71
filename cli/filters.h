/* The options that select events by their fields and their thread. */
#ifndef CLI_FILTERS_H
#define CLI_FILTERS_H

#include "options.h"

#include <runnel/query.h>

struct filter_options {
    struct word_list expressions, tids, pids;
};

/* The target is a word list, and the argument is numbers with commas between them. */
option_taker take_ids;

bool filter_options_apply(const struct filter_options *options, runnel_reader *reader, runnel_error *err);

#endif
