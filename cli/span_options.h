/* What the commands that pair events share. */
#ifndef CLI_SPAN_OPTIONS_H
#define CLI_SPAN_OPTIONS_H

#include "command.h"

/* `target` is a word list. */
#define SPAN_OPTION(target)                                                                                  \
    {                                                                                                        \
        0, "span", "BEGIN,END[,KEY]",                                                                        \
            "also pair these events: by thread, or wherever the field KEY is equal; may be repeated",        \
            take_span_rule, target                                                                           \
    }

/* Takes one BEGIN,END[,KEY]. */
bool take_span_rule(void *list, const char *text, runnel_error *err);

bool span_rule_apply(const char *text, runnel_reader *reader, runnel_error *err);

#endif
