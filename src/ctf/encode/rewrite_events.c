/* Each event takes the cheapest way that is right: copied with its neighbours, copied alone, copied under a
 * new header, written by its class's moves, or decoded and written field by field. */
#include "ctf/encode/rewriter.h"

#include "ctf/decode/steps.h"
#include "ctf/encode/moves.h"

/* A source packet larger than this is written as several, to bound memory. A packet that declares no size has
 * a lower limit. */
enum { LARGEST_PACKET_BITS = 32 << 23, UNSIZED_PACKET_BITS = 1 << 23 };

static bool load(struct rewriter *rewriter, const runnel_event *event, runnel_error *err)
{
    struct decoder *decoder = &rewriter->shared->decoder;
    return decoder_load_event(decoder, event) || fail_with(err, &decoder->error);
}

static bool transcode_scope(struct transcoder job, const struct scope_translation *scope,
                            const struct value *scopes)
{
    job.scope = scope;
    return scope->from ? transcode(&job, &scopes[scope->from->scope])
                       : !scope->to || bits_align(job.out, scope->to->alignment, job.err);
}

/* Copies the event header's values of other clocks into the common context. One that this header lacks is
 * written as 0. */
static bool carry_clocks(const struct rewriter *rewriter, const struct transcoder *job)
{
    for (const struct carried_field *field = rewriter->stream->carried; field; field = field->next) {
        struct value value;
        struct value_words room;
        const struct integer number = decoder_value(&rewriter->shared->decoder, field->from, &value)
                                          ? value_integer(&value, &room)
                                          : integer_from_u64(0);
        if (!put_integer(job->out, field->to, &number, job->err))
            return false;
    }
    return true;
}

static NEVER_INLINE bool transcode_decoded(struct rewriter *rewriter, const struct event_translation *cls,
                                           const runnel_event *event, struct transcoder job)
{
    const struct value *scopes = rewriter->shared->decoder.scopes;
    return load(rewriter, event, job.err) && transcode_scope(job, &cls->stream->common, scopes) &&
           carry_clocks(rewriter, &job) && transcode_scope(job, &cls->specific, scopes) &&
           transcode_scope(job, &cls->payload, scopes);
}

static ALWAYS_INLINE struct transcoder transcoder_for(const struct rewriter *rewriter, runnel_error *err)
{
    return (struct transcoder){ .out = &rewriter->branch->packer.out,
                                .big_endian = rewriter->translation->options.big_endian,
                                .scratch = &rewriter->shared->scratch,
                                .err = err };
}

static ALWAYS_INLINE const struct moves *find_moves(struct rewriter *rewriter, const struct plan *plan,
                                                    runnel_error *err)
{
    struct translation *translation = rewriter->translation;
    struct moves *moves = ARRAY_AT(&translation->moves, struct moves, plan->cls->index);
    if (!moves) {
        fail_memory(err);
        return NULL;
    }
    const struct event_translation *cls = translation->events[plan->cls->index];
    return LIKELY(moves->is_compiled) || moves_compile(moves, &translation->to->arena, cls, plan, err) ? moves
                                                                                                       : NULL;
}

static bool transcode_body(struct rewriter *rewriter, const struct event_translation *cls,
                           const runnel_event *event, runnel_error *err)
{
    const struct packet *packet = event->packet;
    const struct transcoder job = transcoder_for(rewriter, err);
    const struct moves *moves = find_moves(rewriter, event->plan, err);
    if (!moves)
        return false;
    struct mark marks[PLAN_MOST_MARKS];
    if (moves->is_usable &&
        plan_run(event->plan, packet->base, event->body, packet->limit, marks) <= packet->limit)
        return moves_run(moves, packet->base, marks, &job);
    return transcode_decoded(rewriter, cls, event, job);
}

static ALWAYS_INLINE uint64_t most_packet_bits(const struct rewriter *rewriter)
{
    return rewriter->facts.content_bits == PACKET_UNSIZED ? UNSIZED_PACKET_BITS : LARGEST_PACKET_BITS;
}

static ALWAYS_INLINE bool needs_packet(const struct rewriter *rewriter, uint64_t cycles)
{
    if (!rewriter->has_output)
        return true;
    const struct packer *packer = &rewriter->branch->packer;
    return cycles < packer->clock || packer->out.position >= most_packet_bits(rewriter);
}

/* Whether the source's event header can be copied. Its narrow timestamp still means the same time if the
 * written clock is not behind the source's. */
static ALWAYS_INLINE bool keeps_header(const struct rewriter *rewriter, const runnel_event *event,
                                       uint32_t alignment)
{
    const struct packer *packer = &rewriter->branch->packer;
    bool follows = event->start == rewriter->next_start && event->packet->offset == rewriter->next_offset;
    return can_copy(&packer->out, event->start, alignment) && !rewriter->stream->moves_clock &&
           (packer->clock == event->cycles || (follows && packer->clock >= rewriter->source_clock));
}

static ALWAYS_INLINE bool copy(struct rewriter *rewriter, const runnel_event *event, uint64_t start,
                               uint64_t end, runnel_error *err)
{
    return bits_copy(&rewriter->branch->packer.out, &(struct bit_run){ event->packet->base, start, end },
                     rewriter->translation->options.big_endian, err);
}

static ALWAYS_INLINE void note_written(struct rewriter *rewriter, const struct packet *packet,
                                       uint64_t cycles, uint64_t end)
{
    rewriter->branch->packer.clock = rewriter->source_clock = cycles;
    rewriter->next_offset = packet->offset;
    rewriter->next_start = end;
}

/* The user's members may align the header further than a form can. */
static NEVER_INLINE bool put_user_header(struct rewriter *rewriter, const struct header_recipe *form,
                                         uint64_t id, const runnel_event *event, runnel_error *err)
{
    struct transcoder job = transcoder_for(rewriter, err);
    job.scope = &rewriter->stream->header;
    if (!load(rewriter, event, err) || !bits_align(job.out, job.scope->to->alignment, err) ||
        !packer_put_header(&rewriter->branch->packer, form, id, event->cycles, err))
        return false;
    const struct value *header = &rewriter->shared->decoder.scopes[SCOPE_EVENT_HEADER];
    for (size_t i = 0; i < header->count; i++) {
        const struct value member = value_child(header, i);
        if (!transcode(&job, &member))
            return false;
    }
    return true;
}

static ALWAYS_INLINE bool encode_anew(struct rewriter *rewriter, const struct event_translation *cls,
                                      const runnel_event *event, uint64_t end, runnel_error *err)
{
    uint64_t id = cls->to->id;
    const struct header_recipe *form =
        find_header_form(cls->stream, id, event->cycles - rewriter->branch->packer.clock);
    /* No form of header can hold so long a step in time, so a new packet starts, whose begin time can. */
    if (UNLIKELY(!form)) {
        form = find_header_form(cls->stream, id, 0);
        if (!form)
            return fail(err, RUNNEL_UNSUPPORTED,
                        "the event header cannot hold the id of a class that came later");
        if (!rewriter_open_packet(rewriter, event->cycles, err))
            return false;
    }
    struct packer *packer = &rewriter->branch->packer;
    if (UNLIKELY(cls->stream->members_before_user) ? !put_user_header(rewriter, form, id, event, err)
                                                   : !packer_put_header(packer, form, id, event->cycles, err))
        return false;
    if (cls->body_copy_alignment && !bits_align(&packer->out, event->plan->align_mask + 1, err))
        return false;
    return can_copy(&packer->out, event->body, cls->body_copy_alignment)
               ? copy(rewriter, event, event->body, end, err)
               : transcode_body(rewriter, cls, event, err);
}

static NEVER_INLINE bool blame_event(const runnel_event *event, runnel_error *err)
{
    if (err->code == RUNNEL_INVALID) {
        size_t size = strlen(err->message);
        /* The input is sound, and only CTF 1.8 lacks fields for some values. */
        err->code = RUNNEL_USAGE;
        snprintf(err->message + size, sizeof err->message - size,
                 " in CTF 1.8; writing CTF 2 instead keeps any value");
    }
    if (err->code != RUNNEL_NO_MEMORY)
        error_locate(err, event->packet->origin->name, event->packet->offset + event->start / 8);
    return false;
}

static ALWAYS_INLINE bool write_one(struct rewriter *rewriter, const runnel_event *event, uint64_t end,
                                    runnel_error *err)
{
    struct translation *translation = rewriter->translation;
    size_t index = event->plan->cls->index;
    if ((UNLIKELY(index >= translation->event_count) && !translation_update(translation, err)) ||
        (UNLIKELY(needs_packet(rewriter, event->cycles)) &&
         !rewriter_open_packet(rewriter, event->cycles, err)))
        return blame_event(event, err);
    const struct event_translation *cls = translation->events[index];
    if (keeps_header(rewriter, event, cls->copy_alignment) ? !copy(rewriter, event, event->start, end, err)
                                                           : !encode_anew(rewriter, cls, event, end, err))
        return blame_event(event, err);
    note_written(rewriter, event->packet, event->cycles, end);
    return true;
}

bool rewrite_event(struct rewriter *rewriter, const runnel_event *event, runnel_error *err)
{
    const struct packet *packet = event->packet;
    struct mark marks[PLAN_MOST_MARKS];
    uint64_t end = event->plan->is_general
                       ? STEPS_STOPPED
                       : plan_run(event->plan, packet->base, event->body, packet->limit, marks);
    if (UNLIKELY(end > packet->limit)) {
        if (!load(rewriter, event, err))
            return false;
        end = rewriter->shared->decoder.position;
    }
    return write_one(rewriter, event, end, err);
}

/* The last event goes through the slower path, which records where it ends. */
bool rewrite_events(struct rewriter *rewriter, const runnel_event *events, size_t count, runnel_error *err)
{
    for (size_t i = 0; i < count;) {
        const runnel_event *event = &events[i++];
        if (!rewrite_event(rewriter, event, err))
            return false;
        if (count - i < 2)
            continue;
        if (!find_moves(rewriter, event->plan, err))
            return false;
        const struct transcoder job = transcoder_for(rewriter, err);
        size_t written = moves_write_events(&rewriter->translation->moves, events + i, count - i - 1,
                                            &rewriter->branch->packer, most_packet_bits(rewriter), &job);
        i += written;
        if (failed(err))
            return blame_event(&events[i], err);
        if (written)
            rewriter->next_start = UINT64_MAX;
    }
    return true;
}

static bool can_copy_run(const struct rewriter *rewriter, const runnel_event *first, uint32_t alignment)
{
    return !needs_packet(rewriter, first->cycles) && keeps_header(rewriter, first, alignment);
}

bool rewriter_can_copy_from(const struct rewriter *rewriter, const runnel_event *first)
{
    return can_copy_run(rewriter, first, rewriter->stream->copy_alignment);
}

bool rewriter_copy(struct rewriter *rewriter, const runnel_event *first, uint64_t last_cycles, uint64_t end,
                   runnel_error *err)
{
    note_written(rewriter, first->packet, last_cycles, end);
    return copy(rewriter, first, first->start, end, err);
}

/* The copy alignment that suits all these events; 0 if one of them cannot be copied. */
static uint32_t copy_alignment_of(const struct rewriter *rewriter, const runnel_event *events, size_t count)
{
    if (rewriter->stream->copy_alignment)
        return rewriter->stream->copy_alignment;
    uint32_t alignment = 8;
    for (size_t i = 0; i < count && alignment; i++)
        alignment =
            suit_both(alignment, rewriter->translation->events[events[i].plan->cls->index]->copy_alignment);
    return alignment;
}

bool rewrite_run(struct rewriter *rewriter, const runnel_event *events, size_t count, uint64_t end,
                 runnel_error *err)
{
    if (!translation_update(rewriter->translation, err))
        return false;
    const uint32_t alignment = copy_alignment_of(rewriter, events, count);
    if (!alignment)
        return rewrite_events(rewriter, events, count, err);
    for (const runnel_event *event = events, *last = events + count - 1; event <= last; event++) {
        if (can_copy_run(rewriter, event, alignment))
            return rewriter_copy(rewriter, event, last->cycles, end, err);
        if (!write_one(rewriter, event, event < last ? event[1].start : end, err))
            return false;
    }
    return true;
}
