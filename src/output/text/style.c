#include "output/text/style.h"

#include "base/escape.h"

#define BOLD "\033[1m"

struct style style_default(void)
{
    return (struct style){
        .names = NAMES_PAYLOAD | NAMES_CONTEXT,
        .shows = SHOW_HOSTNAME | SHOW_PROCNAME | SHOW_VPID,
        .colours = { "", "", "", "", "", "" },
    };
}

void style_set_colours(struct style *style, bool has_bright_colours)
{
    style->colours = (struct palette){
        .bold = BOLD,
        .field_name = "\033[36m",
        .time = has_bright_colours ? BOLD "\033[93m" : BOLD BOLD "\033[33m",
        .event_name = has_bright_colours ? BOLD "\033[95m" : BOLD BOLD "\033[35m",
        .unknown = has_bright_colours ? BOLD "\033[91m" : BOLD BOLD "\033[31m",
        .reset = "\033[0m",
    };
}

void style_add_unquoted(const struct style *style, struct buffer *out, const char *text)
{
    if (style->keeps_lines_whole)
        escape_add_name(out, text);
    else
        escape_add_loose_name(out, text);
}

void style_add_name(const struct style *style, struct buffer *out, const char *name)
{
    buffer_printf(out, "%s%s%s = ", style->colours.bold, name, style->colours.reset);
}
