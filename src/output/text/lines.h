/* Running a template on many events of its class. Each op runs for all of them before the next op does, so
 * the processor need not guess which op comes next, and can work on several lines at once. */
#ifndef OUTPUT_TEXT_LINES_H
#define OUTPUT_TEXT_LINES_H

#include "output/text/template.h"

/* What the ops of a template write for one event, or for a common context. */
struct line {
    struct line *next; /* Among those that wait for the same template. */
    /* Its text is from `start` to `to`. When an op starts, the op's `room` is left before `end`. */
    char *start, *to, *end;
    /* The end of the mark from which the running op counts: a byte, and a bit in it. */
    const uint8_t *byte;
    uint64_t bit;
    const struct mark *marks;
    const runnel_event *event;
    const struct template *template;
    const struct literal *packet; /* For OP_PACKET. */
    const struct line *context;   /* For OP_CONTEXT. */
};

static ALWAYS_INLINE struct literal line_text(const struct line *line)
{
    return (struct literal){ line->start, (size_t)(line->to - line->start) };
}

/* Enough to copy a line in whole steps, and for all the marks that a plan may leave. */
enum { LINE_SLACK = PLAN_MOST_MARKS * sizeof(struct mark) };

/* One thread's. Set the first three members and the finder's symbols, and zero the rest. */
struct line_writer {
    const struct style *style;
    const struct line_format *format;
    bool has_newer_cpu;
    bool has_odd_bits;  /* Some line of this batch has a `bit` that is not 0. */
    struct arena arena; /* Of the templates and their memos. */
    struct field_access access;
    struct symbol_finder finder;
    struct buffer value_text;
    struct map processes; /* The text of OP_PROCESS, by stream class. */
    runnel_error error;

    /* The texts of lines are in the blocks of this arena. The last block is used again for each batch. */
    struct arena blocks;
    char *block, *block_free, *block_end;
};

void line_writer_free(struct line_writer *writer);

/* Forgets the text of every line. */
void line_writer_reset(struct line_writer *writer);

/* Starts a block of at least `size` bytes, with LINE_SLACK more after its end. False for lack of memory. */
bool line_writer_add_block(struct line_writer *writer, size_t size);

/* Makes a line wait for a template, with the template's `line_room` at `start` for its text. */
static ALWAYS_INLINE void line_begin(struct line *line, struct template *template, const runnel_event *event,
                                     char *start)
{
    const uint8_t *byte = event->packet->base + event->body / 8;
    const uint64_t bit = event->body % 8;
    line->end = start + template->line_room;
    line->next = template->waiting;
    line->start = line->to = start;
    line->byte = byte;
    line->bit = bit;
    line->event = event;
    line->template = template;
    template->waiting = line;
}

/* Memory that lasts until the next reset. `size` is a multiple of 8. NULL if there is none. */
static ALWAYS_INLINE char *line_writer_take(struct line_writer *writer, size_t size)
{
    if (UNLIKELY(size > (size_t)(writer->block_end - writer->block_free)) &&
        !line_writer_add_block(writer, size))
        return NULL;
    writer->block_free += size;
    return writer->block_free - size;
}

/* Writes the lines that wait for the template. Those at which the plan gives up are put in the list
 * `*refused` instead. It fails only for lack of memory. */
bool lines_write(struct line_writer *writer, struct template *template, struct line **refused);

#endif
