/* The stages from a file to a model. Each takes and gives a tree; NULL means that `c->err` is set. */
#ifndef CTF_METADATA_BARECTF_STAGES_H
#define CTF_METADATA_BARECTF_STAGES_H

#include "ctf/metadata/barectf/node.h"

#define VERSION_3_TAG "tag:barectf.org,2020/3/config"

/* The first word of each group is the one that an effective configuration shows. */
#define BYTE_ORDERS "little-endian little le|big-endian big be"
#define DISPLAY_BASES "binary bin|octal oct|decimal dec|hexadecimal hex"
#define FIELD_CLASSES                                                                                        \
    "unsigned-integer unsigned-int uint|signed-integer signed-int sint|"                                     \
    "unsigned-enumeration unsigned-enum uenum|signed-enumeration signed-enum senum|real|string str|"         \
    "static-array|dynamic-array|structure struct|boolean bool|variable-length-unsigned-integer varuint|"     \
    "variable-length-signed-integer varsint|static-string|dynamic-string|static-blob|dynamic-blob|variant|"  \
    "optional"

/* yaml.c: parses a file as saved. `tag` may be NULL, and gets the root's tag or "". */
const struct node *yaml_read(struct config *c, const struct source_text *file, const char **tag);
bool yaml_write(struct config *c, const struct node *root, unsigned indent, struct buffer *out);

/* scalar.c: what a scalar with no quotes means in YAML 1.1. Sets the node's kind and number from its text. */
void scalar_resolve(struct config *c, struct node *node);

/* standard.c: appends a file that is built in. False if there is none of that name. */
bool standard_file(unsigned version, const char *name, struct buffer *out);
const char *standard_file_names(unsigned version); /* As words_find() takes them. */

/* include.c */
const struct node *resolve_includes(struct config *c, const struct node *root);

/* expand.c: replaces aliases of field types and log levels, applies inheritance, and drops the aliases. */
const struct node *expand_aliases(struct config *c, const struct node *root);

/* normalize.c: gives each word of a version 3 tree its full spelling, and drops nulls. */
const struct node *normalize(struct config *c, const struct node *root);

/* version2.c */
const struct node *convert_version_2(struct config *c, const struct node *root);

/* fields.c: declarations in the model's arena. */
struct field_reader {
    struct config *c;
    bool big_endian;
    /* The one being filled, if any, and the reader of the one around it. */
    const struct field_class *structure;
    const struct field_reader *outer;
};

struct field_class *read_field(const struct field_reader *r, const struct node *node);
void read_members(const struct field_reader *r, const struct node *list, struct field_class *cls);
struct field_class *new_integer(const struct field_reader *r, uint32_t bits, uint32_t roles);
struct field_class *new_field(const struct field_reader *r, enum field_kind kind, uint32_t alignment);
void add_member(const struct field_reader *r, struct field_class *cls, const char *name,
                struct field_class *member);
void add_range(const struct field_reader *r, struct field_class *cls, const char *label, uint64_t low,
               uint64_t high);
void locate_by_name(const struct field_reader *r, struct field_class *cls, const char *name);

/* A copy of the text in the model's arena; NULL for no node. */
const char *keep_text(struct config *c, const struct node *node);

/* features.c: the three scopes that `$features` describe. `owner` is a trace type or a data stream type. */
struct field_class *read_packet_header(const struct field_reader *r, const struct node *owner);
struct field_class *read_packet_context(const struct field_reader *r, const struct node *owner);
struct field_class *read_event_header(const struct field_reader *r, const struct node *owner);

/* trace.c: fills in `c->model`. */
bool read_trace(struct config *c, const struct node *root, struct tracer_options *options);

/* options.c */
void read_options(struct config *c, const struct node *root, struct tracer_options *options);

#endif
