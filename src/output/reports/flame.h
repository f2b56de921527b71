/* Flame graphs, as folded stacks and as a picture. */
#ifndef OUTPUT_REPORTS_FLAME_H
#define OUTPUT_REPORTS_FLAME_H

#include "analysis/stacks.h"
#include "output/sink.h"

/* A line for each stack: its frames with semicolons between them, a space, and its weight. */
bool flame_write_folded(struct sink *sink, const struct stack_source *source, runnel_error *err);

/* An SVG file that needs no other. `subject` says what was traced. */
bool flame_write_svg(struct sink *sink, const struct stack_source *source, bool is_off_cpu,
                     const char *subject, runnel_error *err);

#endif
