/* One file of rules, as parse.c reads it and check.c compares it with the traces. */
#ifndef TRACE_RULES_FILE_H
#define TRACE_RULES_FILE_H

#include "ctf/decode/payload_time.h"
#include "ctf/metadata/barectf/node.h"
#include "input/discover.h"
#include "system/vocabulary.h"

/* What a word of the file must be in the traces. */
enum reference_kind {
    REFERS_TO_EVENT,  /* The whole name of an event. */
    REFERS_TO_EVENTS, /* A pattern. */
    REFERS_TO_PAYLOAD_INTEGER,
    REFERS_TO_PAYLOAD_TEXT,
    REFERS_TO_PAYLOAD_LABEL, /* An integer or a string. */
    REFERS_TO_INTEGER,
    REFERS_TO_NUMBER,
    REFERS_TO_KEY, /* An integer or a string. */
    REFERS_TO_FILTER,
};

struct reference {
    enum reference_kind kind;
    const struct node *word;
    const char *events; /* Those that must have the field. */
};

struct rules_file {
    struct source_text saved; /* As it is on disk. */
    struct config yaml;       /* Its arena holds all of the file. */
    struct sched_rule *sched_rules;
    size_t sched_rule_count;
    struct span_rule *span_rules;
    size_t span_rule_count;
    struct counter_rule *counter_rules;
    size_t counter_rule_count;
    const char **idle_names;
    size_t idle_name_count;
    struct payload_time time; /* Its field is NULL if the file has no such rule. */
    struct reference *references;
    size_t reference_count;
    bool is_left_out; /* It has a mistake, which was reported. */
};

/* Fills in the file from `saved`. */
bool rules_file_parse(struct rules_file *file, runnel_error *err);

/* An event that the traces lack is a failure, or with a sink only a warning. */
bool rules_file_check(const struct rules_file *file, const struct catalog *catalog,
                      const struct vocabulary *vocabulary, const struct notice_sink *sink, runnel_error *err);

/* False if it speaks of events, and the model has none of them. */
bool rules_file_concerns(const struct rules_file *file, const struct model *model);

/* Fails with what `cause` says of the filter that is the node's text, at its place in the file. */
bool rules_fail_in_filter(runnel_error *err, const struct node *filter, const runnel_error *cause);

#endif
