/* JSON takes a byte that is not UTF-8 as Latin-1, so one word in both encodings would become one name. */
#include "ctf/metadata/json/writer.h"
#include "ctf/metadata/lower/steps.h"

static bool is_ascii(const char *name)
{
    while (*name && (unsigned char)*name < 0x80)
        name++;
    return !*name;
}

/* As it will stand between the quotes. */
static const char *spell(struct lowering *l, const char *name)
{
    struct buffer text = { 0 };
    json_put_text(&(struct json_writer){ .out = &text }, NULL, name);
    const char *copy =
        buffer_check(&text, l->err) ? arena_copy(&l->arena, text.data + 1, text.size - 2, l->err) : NULL;
    buffer_free(&text);
    return copy;
}

/* `seen` leads from each spelling in the list so far to its name. */
static bool check_name(struct lowering *l, struct map *seen, const char *name)
{
    if (!name || is_ascii(name))
        return true;
    const char *spelling = spell(l, name);
    if (!spelling)
        return false;
    const char *other = map_get_text(seen, spelling);
    if (other && strcmp(other, name) != 0)
        return fail(l->err, RUNNEL_UNSUPPORTED,
                    "%s cannot tell apart two names that read \"%.70s\", since one of them is not UTF-8",
                    l->language->name, spelling);
    return map_put_text(seen, &l->arena, spelling, name, l->err);
}

bool check_model_names(struct lowering *l)
{
    const struct model *model = l->model;
    struct map entries = { 0 }, clocks = { 0 };
    if (!l->language->json)
        return true;
    for (size_t i = 0; i < model->env_count; i++)
        if (!check_name(l, &entries, model->env[i].name))
            return false;
    for (size_t i = 0; i < model->clock_count; i++)
        if (!check_name(l, &clocks, model->clocks[i]->id))
            return false;
    return true;
}

bool check_field_names(struct lowering *l, const struct piece *piece)
{
    struct map labels = { 0 }, members = { 0 };
    if (!l->language->json)
        return true;
    if (!lowering_spend(l, piece->cls.mapping_count))
        return false;
    for (size_t i = 0; i < piece->cls.mapping_count; i++)
        if (!check_name(l, &labels, piece->cls.mappings[i].label))
            return false;
    FOR_EACH_PIECE (child, piece)
        if (!check_name(l, &members, child->name) || !check_field_names(l, child))
            return false;
    return true;
}
