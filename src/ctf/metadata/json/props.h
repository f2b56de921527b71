/* Reading JSON objects into a model by tables of their properties, for both JSON dialects.
 *
 * A property leaves its object as it is read, so what remains afterwards is unknown. */
#ifndef CTF_METADATA_JSON_PROPS_H
#define CTF_METADATA_JSON_PROPS_H

#include "ctf/metadata/json/json.h"
#include "ctf/model/model.h"

struct json_reader;
typedef bool prop_reader(struct json_reader *r, struct json *value, void *to);

/* Each dialect's parser starts with one of these. */
struct json_reader {
    struct model *model;
    runnel_error *err;
    struct arena scratch;    /* The tree, and whatever else the model does not keep. */
    struct map aliases;      /* From a name to a declaration; in the model's arena. */
    prop_reader *read_class; /* The dialect's. It fills in a struct field_class *. */
    bool integer_objects;    /* {"base": 16, "value": "ff"} is an integer. */
};

/* The caller frees its `scratch`. */
struct json_reader json_reader_for(struct model *model, prop_reader *read_class, runnel_error *err);

enum prop_need { OPTIONAL, REQUIRED };

/* A table of these ends with a row of zeros. */
struct prop {
    const char *key;
    enum prop_need need;
    prop_reader *read;
    size_t offset; /* Of what `read` fills in; WHOLE gives it the structure itself. */
};

enum { WHOLE = 0 };

/* One of a few strings, and what it stands for. A table of these ends with a row of zeros. */
struct word {
    const char *text;
    uint32_t value;
};

#define fail_at_offset(r, ...) fail_in_source((r)->model, (r)->err, RUNNEL_INVALID, __VA_ARGS__)
#define fail_at(r, value, ...) fail_at_offset(r, (value)->offset, __VA_ARGS__)

/* "KEY" must be WANTED, not <what it is>. */
COLD void report_wanted(struct json_reader *r, const struct json *value, const char *wanted);
#define fail_wanted(r, value, wanted) (report_wanted(r, value, wanted), false)

bool expect_kind(struct json_reader *r, const struct json *value, enum json_kind kind);

#define tolerate(r, ...) model_tolerate((r)->model, (r)->err, __VA_ARGS__)

/* Takes a property out of an object, or fails because it is missing. */
struct json *take_required(struct json_reader *r, struct json *object, const char *key);

/* `table` may be NULL. */
bool read_props(struct json_reader *r, struct json *object, const struct prop *table, void *out);

/* Reads an array or an object into as many items of `size` bytes. `items` is the address of their pointer. */
bool read_items(struct json_reader *r, struct json *container, prop_reader *read, size_t size, void *items,
                size_t *count);

/* `what` names the kind of word in messages. */
bool read_word(struct json_reader *r, const struct json *value, const struct word *words, const char *what,
               uint32_t *out);
const struct word *word_find(const struct word *words, const struct json *value);
const char *word_text(const struct word *words, uint32_t value);

/* A member's key, in the model's arena. */
bool read_key(struct json_reader *r, const struct json *member, const char **out);

/* What is left of an object as text in the model's arena; NULL if that is nothing. */
bool keep_attributes(struct json_reader *r, const struct json *object, const char **out);

/* Takes one attribute out of a namespace, and the namespace too once it is empty. NULL if there is none. */
struct json *take_attribute(struct json *attributes, const char *name_space, const char *key);

bool define_alias(struct json_reader *r, struct json *name, struct field_class *cls);
bool read_alias_use(struct json_reader *r, const struct json *name, struct field_class **out);

/* These fail at `place` if there is none. */
const struct clock_class *find_clock(struct json_reader *r, struct json *name);
const struct stream_class *find_stream(struct json_reader *r, const struct json *place, uint64_t id);

/* An object of labels, each with what `read_set` makes a struct range_set of. A repeated label is replaced.
 */
bool read_labels(struct json_reader *r, struct json *value, prop_reader *read_set, struct field_class *cls);

/* Fails unless the bounds are in order. */
bool check_range(struct json_reader *r, const struct json *place, const struct range *range);

/* Each fills in the type that its comment names. */
prop_reader read_text;        /* const char *, in the model's arena */
prop_reader read_flag;        /* bool */
prop_reader read_integer;     /* struct integer */
prop_reader read_u64;         /* uint64_t */
prop_reader read_i64;         /* int64_t */
prop_reader read_positive;    /* uint64_t */
prop_reader read_bit_count;   /* uint32_t */
prop_reader read_alignment;   /* uint32_t */
prop_reader read_base;        /* uint8_t */
prop_reader read_float_size;  /* struct field_class */
prop_reader read_element;     /* struct field_class: what an array or an optional holds */
prop_reader read_node;        /* struct json *, to look at later */
prop_reader read_environment; /* Nothing: the entries go to the model. */

#endif
