/* The part of a tracer's source that does not depend on its streams. */
#include "gen/context.h"

#include "gen/names.h"

#include <inttypes.h>

static const char sections[] =
    "#define @CTX(vctx) ((struct $ctx *)(vctx))\n"
    "#define @CONST_CTX(vctx) ((const struct $ctx *)(vctx))\n"
    "\n"
    "/* Starts a tracing section. One that has interrupted another cannot, and loses `events`. */\n"
    "@ALWAYS_INLINE int $claim(struct $ctx *ctx, uint32_t events)\n"
    "{\n"
    "#ifdef @LOCK\n"
    "    const unsigned long key = (unsigned long)@LOCK(ctx);\n"
    "\n"
    "#endif\n"
    "    if (ctx->in_tracing_section) {\n"
    "        if (ctx->is_tracing_enabled)\n"
    "            ctx->events_discarded += events;\n"
    "#ifdef @LOCK\n"
    "        @UNLOCK(ctx, key);\n"
    "#endif\n"
    "        return 0;\n"
    "    }\n"
    "    ctx->in_tracing_section = 1;\n"
    "    @BARRIER();\n"
    "#ifdef @LOCK\n"
    "    ctx->lock_key = key;\n"
    "#endif\n"
    "    return 1;\n"
    "}\n"
    "\n"
    "@ALWAYS_INLINE void $release(struct $ctx *ctx)\n"
    "{\n"
    "    @BARRIER();\n"
    "    ctx->in_tracing_section = 0;\n"
    "#ifdef @LOCK\n"
    "    @UNLOCK(ctx, ctx->lock_key);\n"
    "#endif\n"
    "}\n"
    "\n"
    "@INLINE void $discard(struct $ctx *ctx)\n"
    "{\n"
    "    ctx->events_discarded++;\n"
    "    $release(ctx);\n"
    "}\n"
    "\n"
    "@ALWAYS_INLINE int $is_fresh(const struct $ctx *ctx)\n"
    "{\n"
    "    return ctx->packet_is_open && ctx->at == ctx->off_content;\n"
    "}\n"
    "\n"
    "/* Moves on to a new packet for an event that would end at `end`, or else discards the event. Padding\n"
    " * differs from place to place, so the caller measures again. */\n"
    "@RARE int $make_room(struct $ctx *ctx, uint32_t end)\n"
    "{\n"
    "    if (end - ctx->at <= ctx->capacity - ctx->off_content && !$is_fresh(ctx)) {\n"
    "        ctx->use_cur_last_event_ts = 1;\n"
    "        if (ctx->packet_is_open)\n"
    "            ctx->cbs.close_packet(ctx->data);\n"
    "        if (!ctx->cbs.is_backend_full(ctx->data))\n"
    "            ctx->cbs.open_packet(ctx->data);\n"
    "        ctx->use_cur_last_event_ts = 0;\n"
    "        if ($is_fresh(ctx))\n"
    "            return 1;\n"
    "    }\n"
    "    $discard(ctx);\n"
    "    return 0;\n"
    "}\n"
    "\n";

static const char controls[] =
    "void $packet_set_buf(void *vctx, uint8_t *buf, uint32_t buf_size)\n"
    "{\n"
    "    struct $ctx *const ctx = @CTX(vctx);\n"
    "    const uint32_t bits = (buf_size < @MAX_BITS / 8 ? buf_size : @MAX_BITS / 8) * 8;\n"
    "\n"
    "    if (bits < ctx->limit) { /* The open packet does not fit, and is lost. */\n"
    "        ctx->packet_is_open = 0;\n"
    "        ctx->limit = 0;\n"
    "    }\n"
    "    if (!ctx->packet_is_open)\n"
    "        ctx->at = ctx->packet_size = bits;\n"
    "    ctx->buf = buf;\n"
    "    ctx->capacity = bits;\n"
    "}\n"
    "\n"
    "void $init(void *vctx, uint8_t *buf, uint32_t buf_size, struct $platform_callbacks cbs, void *data)\n"
    "{\n"
    "    struct $ctx *const ctx = @CTX(vctx);\n"
    "\n"
    "    memset(ctx, 0, sizeof *ctx);\n"
    "    ctx->cbs = cbs;\n"
    "    ctx->data = data;\n"
    "    $packet_set_buf(ctx, buf, buf_size);\n"
    "    if (buf) /* Padding is never written, and must not show what the memory held before. */\n"
    "        memset(buf, 0, ctx->capacity / 8);\n"
    "    ctx->at = 0;\n"
    "    ctx->is_tracing_enabled = 1;\n"
    "}\n"
    "\n"
    "void $flush(void *vctx)\n"
    "{\n"
    "    struct $ctx *const ctx = @CTX(vctx);\n"
    "\n"
    "    if (!$claim(ctx, 0))\n"
    "        return;\n"
    "    if (ctx->events_discarded != ctx->events_reported || (ctx->packet_is_open && !$is_fresh(ctx))) {\n"
    "        if (!ctx->packet_is_open && !ctx->cbs.is_backend_full(ctx->data))\n"
    "            ctx->cbs.open_packet(ctx->data);\n"
    "        if (ctx->packet_is_open)\n"
    "            ctx->cbs.close_packet(ctx->data);\n"
    "    }\n"
    "    $release(ctx);\n"
    "}\n"
    "\n"
    "void $enable_tracing(void *vctx, int enable)\n"
    "{\n"
    "    @CTX(vctx)->is_tracing_enabled = enable;\n"
    "}\n"
    "\n"
    "void $enable_event(void *vctx, uint32_t event, int enable)\n"
    "{\n"
    "    uint8_t *const off = @CTX(vctx)->events_off;\n"
    "    const unsigned bit = 1u << event % 8;\n"
    "\n"
    "    if (event / 8 < sizeof @CTX(vctx)->events_off)\n"
    "        off[event / 8] = (uint8_t)(enable ? off[event / 8] & ~bit : off[event / 8] | bit);\n"
    "}\n"
    "\n";

/* In a value, `#` stands for the context. */
static const struct {
    const char *type, *name, *value;
} accessors[] = {
    { "uint8_t *", "packet_buf", "#buf" },
    { "uint8_t *", "packet_buf_addr", "#buf" },
    { "uint32_t ", "packet_buf_size", "#packet_size / 8" },
    { "uint32_t ", "packet_size", "#packet_size" },
    { "uint32_t ", "packet_sequence_number", "#sequence_number" },
    { "int ", "packet_is_open", "#packet_is_open" },
    { "int ", "packet_is_empty", "#at <= #off_content" },
    { "int ", "packet_is_full", "#at == #packet_size" },
    { "uint32_t ", "packet_events_discarded", "#events_discarded" },
    { "uint32_t ", "discarded_event_records_count", "#events_discarded" },
    { "int ", "is_tracing_enabled", "#is_tracing_enabled" },
    { "int ", "is_in_tracing_section", "#in_tracing_section" },
    { "volatile const int *", "is_in_tracing_section_ptr", "&#in_tracing_section" },
};

static void add_accessors(struct code *out)
{
    for (size_t i = 0; i < COUNT_OF(accessors); i++) {
        buffer_printf(&out->text, "%s$%s(const void *vctx)\n{\n    return ", accessors[i].type,
                      accessors[i].name);
        for (const char *c = accessors[i].value; *c; c++)
            code_text(out, *c == '#' ? "@CONST_CTX(vctx)->" : (char[]){ *c, '\0' });
        code_text(out, ";\n}\n\n");
    }
}

static void add_log_levels(const struct model *model, struct code *out)
{
    size_t count = 0;
    code_line(out, "void $set_log_level(void *vctx, int32_t level)\n{");
    for (size_t i = 0; i < model->event_count; i++) {
        if (!model->events[i]->has_log_level)
            continue;
        if (!count++)
            code_line(out, "static const int32_t levels[][2] = {");
        code_line(out, "{ %zu, %" PRId32 " },", i, gen_log_level(model->events[i]));
    }
    if (count)
        code_line(out, "};\nsize_t i;\n\nfor (i = 0; i < sizeof levels / sizeof levels[0]; i++)\n"
                       "    $enable_event(vctx, (uint32_t)levels[i][0], levels[i][1] <= level);");
    else
        code_line(out, "(void)vctx;\n(void)level;");
    code_line(out, "}\n");
}

void context_common(struct generator *g, struct code *out)
{
    code_text(out, sections);
    code_text(out, controls);
    add_log_levels(g->model, out);
    add_accessors(out);
}
