/* A tracer's source: the functions of each stream and of each event. */
#include "gen/context.h"

#include "base/bits.h"
#include "gen/names.h"
#include "gen/record_code.h"
#include "gen/streams.h"

#include <inttypes.h>

/* What the functions of one stream are written from. */
struct stream_code {
    struct generator *g;
    struct code *out;
    const struct stream_class *stream;
    struct record *packet;
    const char *name;
    const char *read_clock; /* An expression; NULL with no clock. */
    bool is_padded;         /* A packet declares both its sizes, and so is padded to fill its buffer. */
    bool is_endless;        /* A packet declares neither size, so all the buffers together form one packet. */
    bool tracks_time;       /* The form of an event header depends on the last time written. */
};

static const char context_local[] = "struct $ctx *const ctx = &sctx->parent;";

/* Writes the start of open_packet or close_packet, after its declarations. The critical section is entered
 * first, so that an interrupt cannot change what `is_needed` tests. The clock is read only if a field needs
 * it. */
static void enter_packet_function(const struct stream_code *s, uint32_t time_roles, const char *is_needed)
{
    code_line(s->out, "const int was_tracing = ctx->in_tracing_section;\nuint64_t now = 0;\n\n"
                      "ctx->in_tracing_section = 1;\n@BARRIER();");
    if (s->read_clock && packet_has_role(s->stream, time_roles))
        code_line(s->out,
                  "now = (uint64_t)(ctx->use_cur_last_event_ts ? sctx->cur_last_event_ts\n"
                  "                                            : %s);",
                  s->read_clock);
    code_line(s->out, "if (%s && (ctx->is_tracing_enabled || was_tracing)) {", is_needed);
}

static void leave_packet_function(const struct stream_code *s)
{
    code_line(s->out, "}\n@BARRIER();\nctx->in_tracing_section = was_tracing;\n}\n");
}

/* Limits a size to what the field with this role can hold. */
static void clamp_to_field(const struct stream_code *s, const char *size, uint32_t role)
{
    const struct field_class *cls = packet_field(s->stream, role);
    if (!cls || !field_has_fixed_bits(cls) || !cls->bits || cls->bits > 31)
        return;
    uint64_t most = low_mask(cls->bits) >> cls->is_signed;
    if (s->g->model->sizes_in_bytes)
        most *= 8;
    if (role == ROLE_TOTAL_LENGTH)
        most -= most % 8;
    if (most < MAX_PACKET_BITS)
        code_line(s->out, "if (%s > %" PRIu64 ")\n    %s = %" PRIu64 ";", size, most, size, most);
}

static void add_open(const struct stream_code *s)
{
    struct code *out = s->out;
    const struct record *packet = s->packet;
    code_line(out, "%s\n{\n%s\nuint32_t limit, end;", context_prototype(s->g, packet), context_local);
    record_locals(packet, out);
    enter_packet_function(s, ROLE_TIMESTAMP, "!ctx->packet_is_open");
    record_prepare(packet, out);
    code_line(out, "ctx->packet_size = ctx->capacity;");
    clamp_to_field(s, "ctx->packet_size", ROLE_TOTAL_LENGTH);
    code_line(out, "limit = ctx->packet_size;");
    clamp_to_field(s, "limit", ROLE_CONTENT_LENGTH);
    code_line(out, "end = %s;", packet->measure_call);
    if (s->is_endless)
        code_line(out,
                  "if (ctx->sequence_number) /* The stream is one packet, which has begun. */\n    end = 0;");
    code_line(out, "if (end %s limit)\n    end = %s;",
              s->is_endless ? "&& end <=" : "<=", packet->write_call);
    code_line(out, "if (end <= limit) {\n%s_seal(ctx->buf, end, now, ctx->events_discarded);", packet->stem);
    if (s->tracks_time)
        code_line(out, "%sctx->written_ts = %s;", s->is_endless ? "if (!ctx->sequence_number)\n    " : "",
                  packet_tells_time(s->stream) ? "now" : "0");
    code_line(out, "ctx->at = ctx->off_content = end;\nctx->limit = limit;\n"
                   "ctx->watch = ctx->seal_each_event ? 0 : ctx->packet_size;\nctx->packet_is_open = 1;\n}");
    leave_packet_function(s);
}

static void add_close(const struct stream_code *s)
{
    struct code *out = s->out;
    code_line(out, "void $%s_close_packet(struct $%s_ctx *sctx)\n{\n%s", s->name, s->name, context_local);
    enter_packet_function(s, ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP, "ctx->packet_is_open");
    code_line(out,
              "ctx->content_size = ctx->at;\nctx->events_reported = ctx->events_discarded;\n"
              "%s_seal(ctx->buf, ctx->at, now, ctx->events_reported);",
              s->packet->stem);
    if (!s->is_padded)
        code_line(out, "ctx->packet_size = ctx->at; /* A reader could not tell padding from events. */");
    code_line(out, "ctx->at = ctx->packet_size;\nctx->limit = 0;\nctx->packet_is_open = 0;");
    if (s->is_endless)
        code_line(out, "ctx->sequence_number = 1;");
    else if (packet_has_role(s->stream, ROLE_SEQUENCE))
        code_line(out, "ctx->sequence_number++;");
    leave_packet_function(s);
}

static void add_enter_and_commit(const struct stream_code *s)
{
    struct code *out = s->out;
    const char *time = s->read_clock ? "(uint64_t)sctx->cur_last_event_ts" : "0";
    code_line(out, "@INLINE int $enter_%s(struct $%s_ctx *sctx)\n{\n%s\n", s->name, s->name, context_local);
    code_line(out, "if (!$claim(ctx, 1))\n    return 0;");
    if (s->read_clock)
        code_line(out, "sctx->cur_last_event_ts = %s;", s->read_clock);
    code_line(out, "if (ctx->is_tracing_enabled)\n    return 1;\n$release(ctx);\nreturn 0;\n}\n");

    code_line(out, "@RARE void $attend_%s(struct $%s_ctx *sctx)\n{\n%s\n", s->name, s->name, context_local);
    code_line(out,
              "if (ctx->at == ctx->packet_size)\n    ctx->cbs.close_packet(ctx->data);\n"
              "else\n    %s_seal(ctx->buf, ctx->at, %s, ctx->events_discarded);\n}\n",
              s->packet->stem, time);

    code_line(out, "@INLINE void $commit_%s(struct $%s_ctx *sctx, uint32_t end)\n{\n%s\n", s->name, s->name,
              context_local);
    if (s->tracks_time)
        code_line(out, "ctx->written_ts = %s;", time);
    code_line(out, "ctx->at = end;\nif (end >= ctx->watch)\n    $attend_%s(sctx);\n$release(ctx);\n}\n",
              s->name);
}

/* Without both sizes, a reader finds the end of the events only if no padding can come before it. */
static void check_unpadded(const struct stream_code *s, const struct record *record)
{
    const char *name = s->g->subject;
    if (!s->is_padded && !record->ends_on_byte)
        error_set(s->g->err, RUNNEL_UNSUPPORTED,
                  "cannot generate a tracer for %s: it may end inside a byte, so "
                  "packets need both a total size and a content size",
                  name);
    if (s->is_endless && record->event && record->alignment > 8)
        error_set(s->g->err, RUNNEL_UNSUPPORTED,
                  "cannot generate a tracer for %s: it has a field aligned to "
                  "more than 8 bits, so packets need a size",
                  name);
}

static void add_event(const struct stream_code *s, struct record *record)
{
    static const char *const inputs[INPUT_COUNT] = {
        [INPUT_BUFFER] = "ctx->buf",
        [INPUT_AT] = "ctx->at",
        [INPUT_LIMIT] = "ctx->limit",
        [INPUT_TIME] = "(uint64_t)sctx->cur_last_event_ts",
        [INPUT_GAP] = "(uint64_t)sctx->cur_last_event_ts - ctx->written_ts",
    };
    struct code *out = s->out;
    size_t index = record->event->index;
    code_line(out, "#ifndef %s", context_omit_macro(s->g, record->event));
    record->starts_on_byte = !s->is_padded;
    record_define(s->g, record, inputs, out);
    check_unpadded(s, record);
    code_line(out, "%s\n{\n%s\nuint32_t end;", context_prototype(s->g, record), context_local);
    record_locals(record, out);
    code_line(out, "\nif (ctx->events_off[%zu] & %u || !$enter_%s(sctx))\n    return;", index / 8,
              1U << index % 8, s->name);
    record_prepare(record, out);
    code_line(out, "while ((end = %s) > ctx->limit)\n    if (!$make_room(ctx, end))\n        return;",
              record->measure_call);
    code_line(out, "end = %s;", record->write_call);
    if (record->write_may_fail)
        code_line(out,
                  "if (end > ctx->limit) /* What the arguments point to has changed. */\n"
                  "    $discard(ctx);\nelse\n    $commit_%s(sctx, end);",
                  s->name);
    else
        code_line(out, "$commit_%s(sctx, end);", s->name);
    code_line(out, "}\n#endif\n");
}

static void check_stream(const struct stream_code *s)
{
    const struct stream_class *stream = s->stream;
    const struct field_class *late = packet_field(stream, packet_late_roles(stream));
    if (s->is_endless && late)
        gen_refuse(s->g, late, "it is written when the packet closes, so packets need a size");
    if (stream->event_count > 1 && !field_with_role(stream->event_header, ROLE_EVENT_CLASS_ID))
        error_set(s->g->err, RUNNEL_INVALID,
                  "the stream \"%s\" has several events, but no field for their ids", s->name);
}

/* A clock that is narrower than a timestamp has its wraps counted. One of 32 bits that steps back a little,
 * as a timer does when it is read during its reload, has not wrapped; a reader then sees the step and says
 * so. */
static const char *clock_reader(const struct stream_code *s)
{
    const struct clock_class *clock = s->stream->clock;
    const char *type = gen_clock_type(s->g, clock), *callback = map_get_text(&s->g->clock_names, clock->id);
    const char *call = gen_printf(s->g, "ctx->cbs.%s(ctx->data)", callback);
    if (!stream_counts_wraps(s->g, s->stream))
        return call;
    code_line(
        s->out,
        "@INLINE uint64_t $widen_clock_%s(struct $ctx *ctx)\n{\n"
        "const uint64_t mask = ~(uint64_t)0 >> (sizeof(%s) < 8 ? 64 - 8 * sizeof(%s) : 0);\n"
        "const uint64_t value = (uint64_t)%s;\nconst uint64_t step = (value - ctx->clock_ts) & mask;\n\n"
        "/* A little behind the last reading is no wrap. */\n"
        "if (mask >> 31 && step > mask - (mask >> 10) && ctx->clock_ts > mask - step)\n"
        "    ctx->clock_ts -= mask + 1;\nreturn ctx->clock_ts += step;\n}\n",
        s->name, type, type, call);
    return gen_printf(s->g, "$widen_clock_%s(ctx)", s->name);
}

static void add_stream(struct generator *g, struct record *records, size_t index, struct code *out)
{
    static const char *const inputs[INPUT_COUNT] = {
        [INPUT_BUFFER] = "ctx->buf",
        [INPUT_LIMIT] = "limit",
        [INPUT_TIME] = "now",
        [INPUT_TOTAL_BITS] = "ctx->packet_size",
        [INPUT_SEQUENCE] = "ctx->sequence_number",
    };
    const struct stream_class *stream = g->model->streams[index];
    struct stream_code s = {
        .g = g,
        .out = out,
        .stream = stream,
        .packet = &records[index],
        .name = g->stream_names[index],
        .is_padded =
            packet_has_role(stream, ROLE_TOTAL_LENGTH) && packet_has_role(stream, ROLE_CONTENT_LENGTH),
        .is_endless = !packet_has_role(stream, ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH),
        .tracks_time = stream_tracks_time(stream),
    };
    if (stream->clock)
        s.read_clock = clock_reader(&s);
    record_define(g, s.packet, inputs, out);
    check_stream(&s);
    check_unpadded(&s, s.packet);
    record_define_seal(g, s.packet, out);
    add_open(&s);
    add_close(&s);
    add_enter_and_commit(&s);
    for (size_t i = 0; i < stream->event_count && !failed(g->err); i++)
        add_event(&s, &records[g->model->stream_count + stream->events[i]->index]);
}

void context_source(struct generator *g, struct record *records, struct code *out)
{
    code_line(out, "#include \"%s.h\"\n#include \"%s-bitfield.h\"\n", g->file_prefix, g->file_prefix);
    context_common(g, out);
    for (size_t i = 0; i < g->model->stream_count && !failed(g->err); i++)
        add_stream(g, records, i, out);
}
