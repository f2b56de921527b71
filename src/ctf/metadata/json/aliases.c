/* Shortening the text of many event classes by naming the field classes that they share. */
#include "ctf/metadata/json/classes.h"

enum { BYTES_PER_STEP = 16 };

struct aliasing {
    struct lowering *l;
    struct json_writer *w;
    struct buffer text;
    struct map names; /* From a class's text. */
};

static bool alias_scalar(struct aliasing *job, struct piece *piece)
{
    struct lowering *l = job->l;
    job->text.size = 0;
    put_class(l, &(struct json_writer){ .out = &job->text, .is_terse = true }, NULL, piece);
    const char *text = buffer_text(&job->text);
    if (!buffer_check(&job->text, l->err) || !lowering_spend(l, job->text.size / BYTES_PER_STEP))
        return false;
    piece->alias = map_get_text(&job->names, text);
    if (piece->alias)
        return true;
    text = arena_strdup(&l->arena, text, l->err);
    piece->alias = arena_printf(&l->arena, l->err, "t%zu", job->names.count);
    if (failed(l->err))
        return false;
    l->language->json->put_alias(job->w, piece->alias, text);
    return map_put_text(&job->names, &l->arena, text, piece->alias, l->err);
}

static bool alias_within(struct aliasing *job, struct piece *piece)
{
    if (!piece || job->w->out->size > job->l->most_output)
        return true;
    if (!piece->first && !piece->target_count)
        return alias_scalar(job, piece);
    FOR_EACH_PIECE (child, piece)
        if (!alias_within(job, child))
            return false;
    return true;
}

bool put_aliases(struct lowering *l, struct json_writer *w)
{
    struct aliasing job = { .l = l, .w = w };
    bool ok = true;
    for (size_t i = 0; ok && i < l->model->event_count; i++) {
        const struct event_class *event = l->model->events[i];
        ok = alias_within(&job, piece_of(l, event->specific_context)) &&
             alias_within(&job, piece_of(l, event->payload));
    }
    buffer_free(&job.text);
    return ok;
}
