/* A tracer's public header. */
#include "gen/context.h"

#include "gen/names.h"
#include "gen/streams.h"

#include <inttypes.h>

static const char opening[] =
    "#ifndef @H_INCLUDED\n"
    "#define @H_INCLUDED\n"
    "\n"
    "#include <stdint.h>\n"
    "\n"
    "/* Your own header, if any, that defines @LOCK, @UNLOCK and the other switches. */\n"
    "#ifdef @CONFIG_HEADER\n"
    "#include @CONFIG_HEADER\n"
    "#endif\n"
    "\n"
    "#ifdef __cplusplus\n"
    "extern \"C\" {\n"
    "#endif\n"
    "\n";

static const char context_members[] =
    "    /* Whether a packet opened now would have nowhere to go. */\n"
    "    int (*is_backend_full)(void *);\n"
    "    /* Calls the stream's open_packet function. */\n"
    "    void (*open_packet)(void *);\n"
    "    /* Calls the stream's close_packet function, then stores or sends the packet. */\n"
    "    void (*close_packet)(void *);\n"
    "};\n"
    "\n"
    "/* The first member of each stream's context. Sizes and positions count bits. */\n"
    "struct $ctx {\n"
    "    struct $platform_callbacks cbs;\n"
    "    void *data;\n"
    "    uint8_t *buf;\n"
    "    uint32_t capacity; /* Of the buffer. */\n"
    "    uint32_t packet_size;\n"
    "    uint32_t content_size; /* Of the last packet that was closed. */\n"
    "    uint32_t at;\n"
    "    uint32_t limit;       /* For `at`; 0 while no packet is open. */\n"
    "    uint32_t watch;       /* An event that ends here or later needs more than moving `at`. */\n"
    "    uint32_t off_content; /* Where events start. */\n"
    "    uint32_t events_discarded;\n"
    "    uint32_t events_reported; /* The discarded ones that a closed packet tells of. */\n"
    "    uint32_t sequence_number;\n"
    "    int packet_is_open;\n"
    "    volatile int in_tracing_section;\n"
    "    volatile int is_tracing_enabled;\n"
    "    int use_cur_last_event_ts;\n"
    "    int seal_each_event; /* Set it to keep the open packet readable between events. */\n"
    "    unsigned long lock_key;\n";

static const char functions[] =
    "/* `vctx` is the context of any stream. */\n"
    "void $init(void *vctx, uint8_t *buf, uint32_t buf_size, struct $platform_callbacks cbs, void *data);\n"
    "\n"
    "/* Hands the events so far to the platform, with the count of discarded ones. */\n"
    "void $flush(void *vctx);\n"
    "\n"
    "void $enable_tracing(void *vctx, int enable);\n"
    "int $is_tracing_enabled(const void *vctx);\n"
    "/* `event` is one of the @EVENT_ numbers. */\n"
    "void $enable_event(void *vctx, uint32_t event, int enable);\n"
    "/* Of the events that have a log level, enables those at or below `level` and disables the rest. */\n"
    "void $set_log_level(void *vctx, int32_t level);\n"
    "\n"
    "uint8_t *$packet_buf(const void *vctx);\n"
    "uint8_t *$packet_buf_addr(const void *vctx);\n"
    "/* For the close_packet callback: where the next packet goes. */\n"
    "void $packet_set_buf(void *vctx, uint8_t *buf, uint32_t buf_size);\n"
    "uint32_t $packet_buf_size(const void *vctx); /* The packet's bytes. */\n"
    "uint32_t $packet_size(const void *vctx); /* The packet's bits. */\n"
    "uint32_t $packet_sequence_number(const void *vctx);\n"
    "int $packet_is_open(const void *vctx);\n"
    "int $packet_is_empty(const void *vctx);\n"
    "int $packet_is_full(const void *vctx);\n"
    "uint32_t $packet_events_discarded(const void *vctx);\n"
    "uint32_t $discarded_event_records_count(const void *vctx);\n"
    "int $is_in_tracing_section(const void *vctx);\n"
    "volatile const int *$is_in_tracing_section_ptr(const void *vctx);\n"
    "\n";

const char *context_prototype(struct generator *g, const struct record *record)
{
    const char *stream = g->stream_names[record->stream->index];
    const char *name =
        record->event ? gen_printf(g, "trace_%s", g->event_names[record->event->index]) : "open_packet";
    return gen_printf(g, "void $%s_%s(struct $%s_ctx *sctx%s)", stream, name, stream,
                      record_parameter_list(g, record, true));
}

const char *context_omit_macro(struct generator *g, const struct event_class *event)
{
    return gen_printf(g, "@OMIT_%s_%s", g->stream_names[event->stream->index], g->event_names[event->index]);
}

static void add_contexts(struct generator *g, struct code *out)
{
    const struct model *model = g->model;
    code_text(out, "/* What the platform provides. Each gets the `data` that $init() was given. */\n"
                   "struct $platform_callbacks {\n");
    for (size_t i = 0; i < model->clock_count; i++) {
        const char *callback = map_get_text(&g->clock_names, model->clocks[i]->id);
        if (callback)
            code_line(out, "    %s (*%s)(void *);", gen_clock_type(g, model->clocks[i]), callback);
    }
    code_text(out, context_members);
    bool tracks_time = false, counts_wraps = false;
    for (size_t i = 0; i < model->stream_count; i++) {
        tracks_time = tracks_time || stream_tracks_time(model->streams[i]);
        counts_wraps = counts_wraps || stream_counts_wraps(g, model->streams[i]);
    }
    if (counts_wraps)
        code_text(out, "    uint64_t clock_ts;   /* The clock, with its wraps counted. */\n");
    if (tracks_time)
        code_text(out, "    uint64_t written_ts; /* The last time that a reader sees. */\n");
    code_line(out, "    uint8_t events_off[%zu]; /* One bit for each. */\n};\n",
              (model->event_count + 7) / 8);
    for (size_t i = 0; i < model->stream_count; i++) {
        const struct stream_class *stream = model->streams[i];
        code_line(out, "struct $%s_ctx {\nstruct $ctx parent;", g->stream_names[i]);
        if (stream->clock)
            code_line(out, "%s cur_last_event_ts;",
                      stream_counts_wraps(g, stream) ? "uint64_t" : gen_clock_type(g, stream->clock));
        code_line(out, "};\n");
    }
}

static void add_event(struct generator *g, const struct record *record, struct code *out)
{
    const struct event_class *event = record->event;
    const char *stream = g->stream_names[event->stream->index], *name = g->event_names[event->index];
    const char *omit = context_omit_macro(g, event), *arguments = record_parameter_list(g, record, false);
    code_line(out, "%s;", context_prototype(g, record));
    if (event->stream == g->options->default_stream)
        code_line(out, "#define $trace_%s $%s_trace_%s", name, stream, name);
    code_line(out, "#define @EVENT_%s_%s %zu", stream, name, event->index);
    if (event->has_log_level)
        code_line(out,
                  "#if defined(@MAX_LOG_LEVEL) && !defined(%s)\n#if @MAX_LOG_LEVEL < %" PRId32
                  "\n#define %s\n#endif\n#endif",
                  omit, gen_log_level(event), omit);
    code_line(
        out, "#ifdef %s\n#define $%s_trace_%s(sctx%s) \\\n    (0 ? $%s_trace_%s(sctx%s) : (void)0)\n#endif\n",
        omit, stream, name, arguments, stream, name, arguments);
}

void context_header(struct generator *g, const struct record *records, struct code *out)
{
    const struct model *model = g->model;
    const struct tracer_options *options = g->options;
    code_text(out, opening);
    if (options->define_prefix)
        code_line(out, "#define _BARECTF_PREFIX $\n#define _BARECTF_IDENTIFIER_PREFIX $\n");
    if (options->define_default_stream && options->default_stream) {
        const char *name = g->stream_names[options->default_stream->index];
        code_line(out,
                  "#define _BARECTF_DEFAULT_STREAM %s\n#define _BARECTF_DEFAULT_DATA_STREAM_TYPE_NAME %s\n",
                  name, name);
    }
    add_contexts(g, out);
    code_text(out, functions);
    code_take(out, &g->types);
    for (size_t i = 0; i < model->stream_count; i++) {
        const char *name = g->stream_names[i];
        code_line(out, "%s;\nvoid $%s_close_packet(struct $%s_ctx *sctx);\n",
                  context_prototype(g, &records[i]), name, name);
    }
    for (size_t i = 0; i < model->event_count; i++)
        add_event(g, &records[model->stream_count + i], out);
    code_text(out, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
