#include "ctf/metadata/json/classes.h"

#include "ctf/metadata/json/notes.h"

void put_class(struct lowering *l, struct json_writer *w, const char *key, const struct piece *piece)
{
    if (!piece || w->out->size > l->most_output)
        return;
    if (piece->alias)
        json_put_text(w, key, piece->alias);
    else
        l->language->json->put_definition(l, w, key, piece);
}

void put_members(struct lowering *l, struct json_writer *w, const char *key, const struct piece *piece)
{
    const struct json_spelling *spelling = l->language->json;
    json_open_array(w, key, JSON_LINES);
    for (const struct piece *member = piece->first; member && w->out->size <= l->most_output;
         member = member->next) {
        json_open_object(w, NULL, JSON_LINES);
        json_put_text(w, "name", member->name);
        if (spelling->put_selector)
            spelling->put_selector(w, member);
        put_class(l, w, spelling->class_key, member);
        put_notes(w, spelling->attributes_key, member_notes(l, member));
        json_close_object(w);
    }
    json_close_array(w);
}

void put_environment(struct json_writer *w, const char *key, const struct model *model,
                     enum json_layout layout)
{
    json_open_object(w, key, layout);
    for (size_t i = 0; i < model->env_count; i++) {
        const struct env_entry *entry = &model->env[i];
        if (entry->text)
            json_put_text(w, entry->name, entry->text);
        else
            json_put_integer(w, entry->name, &entry->number);
    }
    json_close_object(w);
}

static void put_names(struct json_writer *w, const struct piece *target)
{
    if (!target->parent)
        return;
    put_names(w, target->parent);
    if (field_has_named_members(&target->parent->cls))
        json_put_text(w, NULL, target->name);
}

void put_path(struct json_writer *w, const struct piece *target)
{
    json_open_array(w, "path", JSON_ONE_LINE);
    put_names(w, target);
    json_close_array(w);
}
