#include "ctf/metadata/json/json.h"

#include <string.h>

void json_rename(struct json *member, const char *key)
{
    member->key = key;
    member->key_size = (uint32_t)strlen(key);
}

bool json_has_key(const struct json *member, const char *key)
{
    return member->key[0] == key[0] && strcmp(member->key, key) == 0 && strlen(key) == member->key_size;
}

struct json *json_get(const struct json *object, const char *key)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    struct json *found = NULL;
    JSON_FOR_EACH (member, object)
        if (json_has_key(member, key))
            found = member;
    return found;
}

struct json *json_take(struct json *object, const char *key)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    struct json *found = NULL;
    for (struct json **link = &object->first; *link;) {
        if (json_has_key(*link, key)) {
            found = *link;
            *link = found->next;
            object->size--;
        } else {
            link = &(*link)->next;
        }
    }
    return found;
}

bool json_is_text(const struct json *value, const char *text)
{
    return value && value->kind == JSON_STRING && value->size == strlen(text) &&
           strcmp(value->text, text) == 0;
}

bool json_is_integer(const struct json *value)
{
    return value->kind == JSON_NUMBER && !strpbrk(value->text, ".eE");
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = { "null",     "false",    "true",     "a number",
                                         "a string", "an array", "an object" };
    return names[kind];
}
