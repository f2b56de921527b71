/* What the commands that pair events share. */
#ifndef CLI_SPAN_OPTIONS_H
#define CLI_SPAN_OPTIONS_H

#include "analysis/pairer.h"
#include "options.h"

/* `offset` is that of a word list. */
#define SPAN_OPTION(offset)                                                                                  \
    {                                                                                                        \
        0, "span", "BEGIN,END[,KEY]",                                                                        \
            "also pair these events: by thread, or wherever the field KEY is equal; may be repeated",        \
            take_texts, offset                                                                               \
    }

/* A number whose default is not 0. */
struct optional_count {
    bool is_given;
    uint64_t value;
};

option_taker take_optional_count;

/* Splits each BEGIN,END[,KEY]. NULL only with `err` set. */
const struct span_rule *span_options_parse(const struct word_list *words, struct arena *arena,
                                           runnel_error *err);

void span_options_warn(const struct pairer *pairer);

#endif
