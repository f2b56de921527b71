#include "output/text/formatter.h"

#include <stdlib.h>

enum {
    BATCH_EVENTS = 256,
    BATCH_BYTES = 1 << 20, /* A batch ends early once its lines have taken this much room. */
};

struct class_templates {
    struct template *usual, *general; /* `general` is for the events at which the plan gives up. */
};

/* What was last written for one file. */
struct file_texts {
    uint64_t next_serial;   /* One more than that of the packet, and so 0 at first. */
    struct literal *packet; /* From malloc(), with its text after it. NULL at first. */
    /* The common context last seen in this batch. Its template is NULL if there was none. */
    const struct template *context_template;
    const uint8_t *context_bytes;
    const struct line *context;
};

/* The templates that lines wait for. */
struct agenda {
    struct template *templates[BATCH_EVENTS];
    size_t count;
};

struct batch {
    struct line lines[BATCH_EVENTS], contexts[BATCH_EVENTS];
    size_t line_count, context_count;
    struct agenda line_agenda, context_agenda;
    /* The texts of packets that their files have left, but that lines may still point to. */
    struct literal *replaced[BATCH_EVENTS];
    size_t replaced_count;
    /* The longest text of a packet, and of the literals that a template leaves to the joining, so far. */
    size_t longest_packet, longest_literals;
};

void formatter_init(struct formatter *formatter, const struct style *style)
{
    static const struct line_format *const formats[] = {
        [FORMAT_TEXT] = &text_format, [FORMAT_JSONL] = &jsonl_format, [FORMAT_CSV] = &csv_format
    };
    *formatter = (struct formatter){
        .writer = { style, formats[style->format], CPU_IS_NEWER(), .finder.symbols = style->symbols },
        .stamper.style = style,
    };
}

void formatter_free(struct formatter *formatter)
{
    struct file_texts *files = formatter->files.items;
    for (size_t i = 0; i < formatter->files.capacity; i++)
        free(files[i].packet);
    array_free(&formatter->files);
    plan_cache_free(&formatter->templates);
    decoder_free(&formatter->packet_decoder);
    line_writer_free(&formatter->writer);
    free(formatter->batch);
}

void formatter_set_last(struct formatter *formatter, const struct last_time *last)
{
    formatter->stamper.last = *last;
    formatter->stamper.is_quick = false;
}

struct shared_templates {
    const struct event_class *original;
    struct class_templates both;
};

/* Where the templates of a class that shares its fields are kept. NULL for lack of memory. */
static struct class_templates *find_shared(struct formatter *formatter, const struct event_class *original)
{
    struct line_writer *writer = &formatter->writer;
    struct map *map = &formatter->shared_templates;
    struct shared_templates *shared = map_get(map, (const void *)&original, sizeof(void *));
    if (shared || !(shared = ARENA_NEW(&writer->arena, struct shared_templates, 1, &writer->error)))
        return shared ? &shared->both : NULL;
    shared->original = original;
    return map_put(map, &writer->arena, (const void *)&shared->original, sizeof(void *), shared,
                   &writer->error)
               ? &shared->both
               : NULL;
}

static NEVER_INLINE struct template *find_template(struct formatter *formatter, const struct plan *plan,
                                                   bool is_general)
{
    struct line_writer *writer = &formatter->writer;
    struct class_templates *both = PLAN_CACHE_ADD(&formatter->templates, struct class_templates, plan);
    /* The user's rules may give one trace a clock that its original lacks. */
    const bool is_shared = plan->cls->stream->model->original && !plan->cls->stream->payload_time;
    struct class_templates *kept =
        both && is_shared ? find_shared(formatter, event_original(plan->cls)) : both;
    if (!kept)
        return NULL;
    struct template **slot = is_general ? &kept->general : &kept->usual;
    if (!*slot)
        *slot = template_compile(&writer->arena, &formatter->contexts, writer->style, writer->format, plan,
                                 is_general, &writer->error);
    *both = *kept;
    if (*slot)
        formatter->batch->longest_literals =
            MAX(formatter->batch->longest_literals,
                (*slot)->head.size + (*slot)->middle.size + (*slot)->tail.size);
    return *slot;
}

static ALWAYS_INLINE struct template *template_for(struct formatter *formatter, const struct plan *plan)
{
    const struct plan_cache *cache = &formatter->templates;
    struct template *template =
        plan_cache_has(cache, plan) ? PLAN_CACHE_GET(cache, struct class_templates, plan)->usual : NULL;
    return LIKELY(template) ? template : find_template(formatter, plan, false);
}

static NEVER_INLINE struct file_texts *
write_packet_text(struct formatter *formatter, const struct template *template, const struct packet *packet)
{
    struct line_writer *writer = &formatter->writer;
    struct batch *batch = formatter->batch;
    struct file_texts *texts = ARRAY_AT(&formatter->files, struct file_texts, packet->origin->index);
    if (!texts || (template->shows_packet && !decoder_enter_packet(&formatter->packet_decoder, packet)))
        return NULL;
    struct buffer *text = &writer->value_text;
    const struct pen pen = { text, &writer->access.scratch, .style = writer->style };
    text->size = 0;
    if (template->shows_packet)
        writer->format->write_packet(&pen, packet, &formatter->packet_decoder.scopes[SCOPE_PACKET_CONTEXT]);
    struct literal *copy = buffer_reserve(text, 1) && !text->exhausted
                               ? calloc(1, sizeof *copy + text->size + LITERAL_PADDING)
                               : NULL;
    if (!copy)
        return NULL;
    *copy = (struct literal){ memcpy(copy + 1, text->data, text->size), text->size };
    batch->replaced[batch->replaced_count++] = texts->packet;
    batch->longest_packet = MAX(batch->longest_packet, copy->size);
    texts->packet = copy;
    texts->next_serial = packet->serial + 1;
    return texts;
}

static ALWAYS_INLINE struct file_texts *
texts_for(struct formatter *formatter, const struct template *template, const struct packet *packet)
{
    size_t index = packet->origin->index;
    if (LIKELY(index < formatter->files.capacity)) {
        struct file_texts *texts = (struct file_texts *)formatter->files.items + index;
        if (LIKELY(texts->next_serial == packet->serial + 1))
            return texts;
    }
    return write_packet_text(formatter, template, packet);
}

static ALWAYS_INLINE byte_vector difference_at(const uint8_t *a, const uint8_t *b, const uint8_t *mask,
                                               size_t at)
{
    return (vector_load(a + at) ^ vector_load(b + at)) & vector_load(mask + at);
}

static ALWAYS_INLINE bool are_alike(const uint8_t *a, const uint8_t *b, const struct template *context)
{
    const uint8_t *mask = context->context_mask;
    byte_vector difference = difference_at(a, b, mask, 0) | difference_at(a, b, mask, SCAN_WIDTH);
    for (size_t at = SCAN_SHORT; UNLIKELY(at < context->context_size); at += SCAN_WIDTH)
        difference |= difference_at(a, b, mask, at);
    const word_pair words = (word_pair)difference;
    return !(words[0] | words[1]);
}

/* The common context is the first thing in an event's body. */
static ALWAYS_INLINE const uint8_t *context_bytes(const runnel_event *event)
{
    return event->packet->base + event->body / 8;
}

static NEVER_INLINE const struct line *add_context(struct formatter *formatter, struct file_texts *texts,
                                                   struct template *template, const runnel_event *event)
{
    struct batch *batch = formatter->batch;
    char *start = line_writer_take(&formatter->writer, template->line_room);
    if (!start)
        return NULL;
    if (!template->waiting)
        batch->context_agenda.templates[batch->context_agenda.count++] = template;
    struct line *line = &batch->contexts[batch->context_count++];
    line_begin(line, template, event, start);
    texts->context_template = template;
    texts->context_bytes = context_bytes(event);
    return texts->context = line;
}

/* An event shares the text of its common context with the one before it in its file, if their bytes are
 * equal. NULL for lack of memory. */
static ALWAYS_INLINE const struct line *find_context(struct formatter *formatter, struct file_texts *texts,
                                                     struct template *template, const runnel_event *event)
{
    return LIKELY(texts->context_template == template &&
                  are_alike(texts->context_bytes, context_bytes(event), template))
               ? texts->context
               : add_context(formatter, texts, template, event);
}

/* Makes a line for each of the first events, which then waits for its template. */
static NEVER_INLINE bool sort_events(struct formatter *formatter, const runnel_event *const *events,
                                     size_t count)
{
    struct batch *batch = formatter->batch;
    struct line_writer *writer = &formatter->writer;
    struct line *line = batch->lines;
    uint64_t bodies = 0;
    for (const runnel_event *const *end = events + count; events != end; events++, line++) {
        const runnel_event *event = *events;
        struct template *template = template_for(formatter, event->plan);
        struct file_texts *texts = template ? texts_for(formatter, template, event->packet) : NULL;
        if (UNLIKELY(!texts) || (template->context &&
                                 !(line->context = find_context(formatter, texts, template->context, event))))
            return false;
        if (UNLIKELY(template->line_room > (size_t)(writer->block_end - writer->block_free))) {
            if (writer->blocks.total > BATCH_BYTES && line != batch->lines)
                break;
            if (!line_writer_add_block(writer, template->line_room))
                return false;
        }
        line->packet = texts->packet;
        bodies |= event->body;
        if (UNLIKELY(!template->waiting))
            batch->line_agenda.templates[batch->line_agenda.count++] = template;
        line_begin(line, template, event, writer->block_free);
        writer->block_free = line->end;
    }
    writer->has_odd_bits = bodies % 8 != 0;
    batch->line_count = (size_t)(line - batch->lines);
    return true;
}

static COLD bool write_refused(struct formatter *formatter, struct line *refused)
{
    struct template *general = find_template(formatter, refused->event->plan, true);
    while (general && refused) {
        struct line *line = refused;
        char *start = line_writer_take(&formatter->writer, general->line_room);
        if (!start)
            return false;
        refused = line->next;
        line_begin(line, general, line->event, start);
    }
    return general && lines_write(&formatter->writer, general, &refused);
}

static bool write_agenda(struct formatter *formatter, const struct agenda *agenda)
{
    for (size_t i = 0; i < agenda->count; i++) {
        struct line *refused = NULL;
        if (!lines_write(&formatter->writer, agenda->templates[i], &refused) ||
            (refused && !write_refused(formatter, refused)))
            return false;
    }
    return true;
}

/* The most that joining any line of the batch writes, apart from the line's own text. */
static size_t joining_room(const struct batch *batch)
{
    size_t longest_context = 0;
    for (size_t i = 0; i < batch->context_count; i++)
        longest_context = MAX(longest_context, line_text(&batch->contexts[i]).size);
    return STAMP_ROOM + batch->longest_literals + batch->longest_packet + longest_context +
           (size_t)2 * LITERAL_PADDING;
}

/* What ops write is longer than a literal, and varies more, so more is copied before the first branch on its
 * size. */
static ALWAYS_INLINE char *put_three_steps(char *to, const char *text, size_t size)
{
    const size_t done = LITERAL_PADDING + LITERAL_STEP;
    put_any_literal(to, text, LITERAL_PADDING);
    put_step(to + LITERAL_PADDING, text + LITERAL_PADDING);
    if (UNLIKELY(size > done))
        put_any_literal(to + done, text + done, size - done);
    return to + size;
}

static ALWAYS_INLINE char *put_line(char *to, const struct line *line, struct literal text)
{
    const struct template *template = line->template;
    if (LIKELY(template->joins_packet)) {
        const struct literal packet = *line->packet;
        to = put_any_literal(to, template->head.text, template->head.size);
        to = put_literal(to, packet.text, packet.size);
    }
    if (template->joins_context) {
        const struct literal context = line_text(line->context);
        to = put_literal(to, template->middle.text, template->middle.size);
        to = put_three_steps(to, context.text, context.size);
    }
    return put_literal(put_three_steps(to, text.text, text.size), template->tail.text, template->tail.size);
}

/* Joins lines for as long as `out` has room and their times are quick to write. Returns the first that is
 * left. */
static ALWAYS_INLINE const struct line *join_quickly(struct formatter *formatter, struct buffer *out,
                                                     const struct line *line, size_t room, bool is_text)
{
    const struct batch *batch = formatter->batch;
    const struct line *const end = batch->lines + batch->line_count;
    const char *const last = out->data + out->capacity - room;
    struct quick_stamper stamper = formatter->stamper.quick;
    char *to = out->data + out->size;
    for (; line != end; line++) {
        const struct literal text = line_text(line);
        if (UNLIKELY((ptrdiff_t)text.size >= last - to) ||
            UNLIKELY(!stamp_quickly(&stamper, to, line->event->time, is_text)))
            break;
        to = put_line(to + stamper.size, line, text);
    }
    if (to != out->data + out->size)
        stamper_resume(&formatter->stamper, &stamper);
    buffer_commit(out, to);
    return line;
}

static ALWAYS_INLINE bool join_lines(struct formatter *formatter, struct buffer *out)
{
    const struct batch *batch = formatter->batch;
    const size_t room = joining_room(batch);
    const bool is_text = formatter->writer.style->format == FORMAT_TEXT;
    for (const struct line *line = batch->lines, *end = line + batch->line_count; line != end; line++) {
        if (formatter->stamper.is_quick && out->capacity > room &&
            (line = is_text ? join_quickly(formatter, out, line, room, true)
                            : join_quickly(formatter, out, line, room, false)) == end)
            break;
        stamper_add(&formatter->stamper, out, line->event);
        char *to = out->exhausted ? NULL : buffer_reserve(out, line_text(line).size + room);
        if (!to)
            return false;
        buffer_commit(out, put_line(to, line, line_text(line)));
    }
    return true;
}

static FOR_NEWER_CPU bool join_on_newer_cpu(struct formatter *formatter, struct buffer *out)
{
    return join_lines(formatter, out);
}

static void clear_batch(struct formatter *formatter)
{
    struct batch *batch = formatter->batch;
    struct file_texts *files = formatter->files.items;
    for (size_t i = 0; i < batch->context_count; i++)
        files[batch->contexts[i].event->packet->origin->index].context_template = NULL;
    while (batch->replaced_count)
        free(batch->replaced[--batch->replaced_count]);
    batch->context_count = batch->context_agenda.count = batch->line_agenda.count = 0;
    line_writer_reset(&formatter->writer);
}

static bool add_batch(struct formatter *formatter, struct buffer *out, const runnel_event *const *events,
                      size_t count)
{
    struct batch *batch = formatter->batch;
    if (!sort_events(formatter, events, count) || !write_agenda(formatter, &batch->context_agenda) ||
        !write_agenda(formatter, &batch->line_agenda))
        return false;
    return formatter->writer.has_newer_cpu ? join_on_newer_cpu(formatter, out) : join_lines(formatter, out);
}

bool formatter_add(struct formatter *formatter, struct buffer *out, const runnel_event *const *events,
                   size_t count, runnel_error *err)
{
    if (!formatter->batch)
        formatter->batch = calloc(1, sizeof *formatter->batch);
    /* After a failure, templates may still have lines that wait. */
    formatter->has_failed |= !formatter->batch;
    for (size_t done = 0; done < count && !formatter->has_failed; done += formatter->batch->line_count) {
        formatter->has_failed =
            !add_batch(formatter, out, events + done, MIN(count - done, (size_t)BATCH_EVENTS));
        clear_batch(formatter);
    }
    return !formatter->has_failed || fail_memory(err);
}
