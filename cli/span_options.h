/* What the commands that pair events share. */
#ifndef CLI_SPAN_OPTIONS_H
#define CLI_SPAN_OPTIONS_H

#include "analysis/pairer.h"
#include "command.h"

/* `offset` is that of a word list. */
#define SPAN_OPTION(offset)                                                                                  \
    {                                                                                                        \
        0, "span", "BEGIN,END[,KEY]",                                                                        \
            "also pair these events: by thread, or wherever the field KEY is equal; may be repeated",        \
            take_texts, offset                                                                               \
    }

/* Opens the reader, and fills `setup` from each BEGIN,END[,KEY] and from --debug-info. */
runnel_reader *call_open_for_spans(struct call *call, const struct word_list *rules, struct arena *arena,
                                   struct span_setup *setup, runnel_error *err);

void span_options_warn(const struct pairer *pairer);

#endif
