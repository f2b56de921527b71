#include "ctf/metadata/json/writer.h"

void json_put_tree(struct json_writer *w, const struct json *value, bool with_key)
{
    if (with_key && value->key)
        json_put_key(w, value->key, value->key_size);
    if (value->kind == JSON_STRING) {
        json_put_sized_text(w, NULL, value->text, value->size);
    } else if (value->kind == JSON_ARRAY || value->kind == JSON_OBJECT) {
        bool is_object = value->kind == JSON_OBJECT;
        (is_object ? json_open_object : json_open_array)(w, NULL, JSON_ONE_LINE);
        JSON_FOR_EACH (child, value)
            json_put_tree(w, child, is_object);
        (is_object ? json_close_object : json_close_array)(w);
    } else {
        json_put_written(w, NULL, value->kind == JSON_NUMBER ? value->text : json_kind_name(value->kind));
    }
}
