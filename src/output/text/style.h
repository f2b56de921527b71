/* The choices of how events are printed. */
#ifndef OUTPUT_TEXT_STYLE_H
#define OUTPUT_TEXT_STYLE_H

#include "output/times.h"

enum output_format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CSV };

/* Where text shows names. */
enum { NAMES_PAYLOAD = 1, NAMES_CONTEXT = 2, NAMES_SCOPE = 4, NAMES_HEADER = 8 };

/* What text shows before an event's name. */
enum {
    SHOW_TRACE = 1,
    SHOW_HOSTNAME = 2,
    SHOW_DOMAIN = 4,
    SHOW_PROCNAME = 8,
    SHOW_VPID = 16,
    SHOW_LOG_LEVEL = 32,
    SHOW_EMF = 64,
};

/* Terminal codes, each "" for no colour. */
struct palette {
    const char *bold, *field_name, *time, *event_name, *unknown, *reset;
};

struct style {
    enum output_format format;
    struct symbols *symbols; /* If set, the common context gains a member "debug_info". */

    /* Of text. */
    struct time_style time;
    bool shows_cycles, hides_delta;
    bool keeps_lines_whole; /* Tabs and line feeds in names are escaped too, unlike in babeltrace2. */
    unsigned names, shows;
    struct palette colours;

    const struct csv_columns *columns; /* Of CSV. */
};

/* Text as babeltrace2 prints it by default. */
struct style style_default(void);

/* Some terminals have bright colours of their own; on the rest, bold stands for bright. */
void style_set_colours(struct style *style, bool has_bright_colours);

/* A name or another text from the metadata, which is shown with no quotes. */
void style_add_unquoted(const struct style *style, struct buffer *out, const char *text);

/* `name = `, for a part of a line that is not a field. */
void style_add_name(const struct style *style, struct buffer *out, const char *name);

#endif
