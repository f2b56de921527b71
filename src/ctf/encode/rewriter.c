/* Where the written packets begin and end, and which stream they go to. */
#include "ctf/encode/rewriter.h"

#include "ctf/encode/transcode.h"

enum {
    BLOCK_BYTES = 256 << 10,
    MOST_PADDING_BITS = 64 << 23,
    /* A clock that steps back starts a new stream. Once there are this many, an earlier stream is used again
     * if its time allows. */
    FRESH_BRANCHES = 16,
    MOST_BRANCHES = 1024,
};

/* Makes up a stream id that is far from those that tracers give, and fits the narrowest id field that is
 * kept. */
static uint64_t spare_stream_id(struct rewriting *shared)
{
    return (UINT64_C(1) << 31) + shared->spare_ids++;
}

/* The packet ends no later than `latest`, and no earlier than its last event. */
static bool close_packet(struct rewriter *rewriter, uint64_t latest, bool flushes, runnel_error *err)
{
    struct extra_stream *branch = rewriter->branch;
    struct packer *packer = &branch->packer;
    if (packer->is_open &&
        !packer_close(packer, MAX(MIN(branch->wanted_end, latest), packer->clock), branch->wanted_bits, err))
        return false;
    return (!flushes && packer->out.buffer.size < BLOCK_BYTES) ||
           sink_take(&rewriter->shared->sink, packer, branch->file, err);
}

/* Frees the buffers of a stream that is no longer the one being written. */
static bool set_aside(struct rewriter *rewriter, runnel_error *err)
{
    bool ok = close_packet(rewriter, UINT64_MAX, true, err);
    packer_free(&rewriter->branch->packer);
    return ok;
}

static bool add_branch(struct rewriter *rewriter, runnel_error *err)
{
    if (rewriter->branch_count == MOST_BRANCHES)
        return fail(err, RUNNEL_LIMIT,
                    "the clock steps back so often that its events would need over %d streams",
                    MOST_BRANCHES);
    struct extra_stream *branch = ARENA_APPEND(&rewriter->shared->arena, struct extra_stream,
                                               rewriter->branches, rewriter->branch_count, err);
    if (!branch)
        return false;
    const bool is_first = rewriter->branch_count == 1;
    const bool keeps_id = is_first && (rewriter->facts.roles & ROLE_STREAM_ID);
    rewriter->branch = branch;
    *branch = (struct extra_stream){
        .packer.stream_id = keeps_id ? rewriter->facts.stream_id : spare_stream_id(rewriter->shared),
        .packer.sequence = is_first ? rewriter->facts.sequence : 0,
    };
    return true;
}

static bool step_back(struct rewriter *rewriter, uint64_t cycles, runnel_error *err)
{
    rewriter->branch->wanted_end = rewriter->has_output ? 0 : rewriter->branch->wanted_end;
    if (!set_aside(rewriter, err))
        return false;
    struct extra_stream *latest = NULL;
    for (size_t i = 0; rewriter->branch_count >= FRESH_BRANCHES && i < rewriter->branch_count; i++) {
        struct extra_stream *each = &rewriter->branches[i];
        if (each->packer.clock <= cycles && (!latest || each->packer.clock > latest->packer.clock))
            latest = each;
    }
    rewriter->branch = latest ? latest : rewriter->branch;
    return latest || add_branch(rewriter, err);
}

bool rewriter_open_packet(struct rewriter *rewriter, uint64_t cycles, runnel_error *err)
{
    bool is_first = !rewriter->branch;
    if (is_first ? !add_branch(rewriter, err)
                 : cycles < rewriter->branch->packer.clock && !step_back(rewriter, cycles, err))
        return false;
    struct extra_stream *branch = rewriter->branch;
    struct packer *packer = &branch->packer;
    uint64_t begin =
        rewriter->changes.keeps_begin && !rewriter->has_output ? MIN(rewriter->facts.begin, cycles) : cycles;
    begin = MAX(begin, packer->clock);
    branch->wanted_end = rewriter->has_output ? 0 : branch->wanted_end;
    if (!close_packet(rewriter, begin, false, err))
        return false;
    if (!branch->file) {
        packer->stream = rewriter->stream;
        branch->file = rewriter->shared->new_file(rewriter->shared, rewriter->origin,
                                                  rewriter->stream->to->clock != NULL, err);
    }
    if (!rewriter->has_output) {
        packer->sequence += is_first ? 0 : rewriter->changes.lost_packets;
        packer->discarded += rewriter->changes.discarded_events;
    }
    rewriter->has_output = true;
    branch->wanted_end = rewriter->changes.keeps_end ? rewriter->facts.end : 0;
    branch->wanted_bits = 0;
    return branch->file && packer_open(packer, &rewriter->head, begin, err);
}

static bool write_member(void *context, struct bit_writer *out, const struct scope_translation *scope,
                         size_t index, runnel_error *err)
{
    struct rewriter *rewriter = context;
    struct rewriting *shared = rewriter->shared;
    const struct transcoder job = {
        out, scope, rewriter->translation->options.big_endian, &shared->scratch, err,
    };
    struct value member = value_child(&shared->decoder.scopes[scope->from->scope], index);
    return transcode(&job, &member);
}

/* A stream that goes on in another file does so in the result too. */
static bool change_file(struct rewriter *rewriter, runnel_error *err)
{
    if (!rewriter->branch)
        return true;
    bool ok =
        close_packet(rewriter, rewriter->changes.keeps_begin ? rewriter->facts.begin : UINT64_MAX, true, err);
    for (size_t i = 0; i < rewriter->branch_count; i++)
        rewriter->branches[i].file = NULL;
    return ok;
}

/* The part of a packet's head that holds its members other than the bookkeeping. */
static struct bit_run user_bits(const struct translation *translation,
                                const struct stream_translation *stream, const struct packet *packet)
{
    const struct field_class *context = stream->context.from;
    const uint64_t head_bits = packet->facts.head_bits;
    const bool has_user_header = translation->packet_header.from && !translation->keeps_packet_header;
    if (has_user_header || (context && context->fixed_bits == FIELD_SIZE_VARIES))
        return (struct bit_run){ packet->head, 0, head_bits };
    struct bit_run run = { packet->head, head_bits, head_bits };
    for (size_t i = 0; context && i < context->member_count; i++) {
        const struct field_class *from = context->members[i].cls;
        const struct field_class *to = placement_of(&stream->context, from)->to;
        if (!to || to->roles)
            continue;
        const uint64_t start = head_bits - context->fixed_bits + from->offset;
        run.start = MIN(run.start, start);
        run.end = start + from->fixed_bits;
    }
    return run;
}

/* Most packets differ from the one before only in what is filled in later, and then the head stays. */
static bool update_head(struct rewriter *rewriter, const struct stream_translation *stream,
                        const struct packet *packet, runnel_error *err)
{
    const struct bit_run run = user_bits(rewriter->translation, stream, packet);
    const uint8_t *bytes = run.base + run.start / 8;
    const size_t size = (size_t)((run.end + 7) / 8 - run.start / 8);
    struct buffer *known = &rewriter->user_bytes;
    if (stream == rewriter->stream && packet->facts.head_bits == rewriter->facts.head_bits &&
        (!size || memcmp(bytes, known->data, size) == 0))
        return true;
    rewriter->stream = stream;
    known->size = 0;
    buffer_add(known, bytes, size);
    struct decoder *decoder = &rewriter->shared->decoder;
    return buffer_check(known, err) &&
           (decoder_enter_packet(decoder, packet) || fail_with(err, &decoder->error)) &&
           packet_head_write(&rewriter->head, rewriter->translation, stream, write_member, rewriter, err);
}

bool rewriter_enter(struct rewriter *rewriter, struct translation *translation, const struct packet *packet,
                    const struct packet_changes *changes, runnel_error *err)
{
    rewriter->translation = translation;
    if (!translation_update(translation, err) ||
        !update_head(rewriter, translation->streams[packet->facts.stream->index], packet, err))
        return false;
    rewriter->facts = packet->facts;
    rewriter->changes = *changes;
    rewriter->has_output = false;
    rewriter->next_offset = packet->offset;
    rewriter->next_start = packet->facts.head_bits;
    rewriter->source_clock = packet->facts.begin;
    const bool is_same_file = packet->origin == rewriter->origin;
    rewriter->origin = packet->origin;
    return is_same_file || change_file(rewriter, err);
}

/* Whether the written packet equals the source's. If so, it keeps the source's padding too. */
static bool is_unchanged(const struct rewriter *rewriter)
{
    const struct packet_facts *facts = &rewriter->facts;
    return rewriter->stream->keeps_packets && rewriter->next_start == facts->content_bits &&
           rewriter->branch->packer.out.position == facts->content_bits &&
           facts->total_bytes * 8 - facts->content_bits <= MOST_PADDING_BITS;
}

bool rewriter_leave(struct rewriter *rewriter, runnel_error *err)
{
    const struct packet_changes *changes = &rewriter->changes;
    if (!rewriter->has_output) {
        if (!changes->keeps_begin && !changes->keeps_end)
            return true;
        uint64_t cycles = changes->keeps_begin ? rewriter->facts.begin : rewriter->facts.end;
        if (!rewriter_open_packet(rewriter,
                                  MAX(cycles, rewriter->branch ? rewriter->branch->packer.clock : 0), err))
            return false;
    }
    if (is_unchanged(rewriter))
        rewriter->branch->wanted_bits = rewriter->facts.total_bytes * 8;
    return true;
}

void rewriter_cut_short(struct rewriter *rewriter)
{
    if (rewriter->has_output && rewriter->next_start != rewriter->facts.content_bits)
        rewriter->branch->wanted_end = 0;
}

bool rewriter_finish(struct rewriter *rewriter, runnel_error *err)
{
    if (rewriter->branch && !failed(err))
        close_packet(rewriter, UINT64_MAX, true, err);
    for (size_t i = 0; i < rewriter->branch_count; i++)
        packer_free(&rewriter->branches[i].packer);
    packet_head_free(&rewriter->head);
    buffer_free(&rewriter->user_bytes);
    *rewriter = (struct rewriter){ .shared = rewriter->shared };
    return !failed(err);
}

void rewriting_free(struct rewriting *rewriting)
{
    sink_free(&rewriting->sink);
    decoder_free(&rewriting->decoder);
    buffer_free(&rewriting->scratch);
    arena_free(&rewriting->arena);
}
