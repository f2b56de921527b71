#include "gen/generator.h"

const char *gen_take_text(struct generator *g, struct buffer *buffer)
{
    const char *text = buffer_text(buffer);
    const char *copy = buffer_check(buffer, g->err) ? arena_strdup(&g->arena, text, g->err) : NULL;
    buffer_free(buffer);
    return copy ? copy : "";
}

const char *gen_printf(struct generator *g, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    return gen_take_text(g, &text);
}

void gen_refuse(struct generator *g, const struct field_class *cls, const char *why)
{
    if (failed(g->err))
        return;
    struct buffer path = { 0 };
    field_print_path(&path, cls);
    error_set(g->err, RUNNEL_UNSUPPORTED, "cannot generate a tracer for the %s field \"%s\" of %s: %s",
              scope_name(cls->scope), buffer_text(&path), g->subject, why);
    if (g->model->source.size)
        error_locate_in_text(g->err, &g->model->source, cls->source_offset);
    buffer_free(&path);
}
