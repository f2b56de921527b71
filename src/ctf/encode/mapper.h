/* The parts of a translation. Private to it. */
#ifndef CTF_ENCODE_MAPPER_H
#define CTF_ENCODE_MAPPER_H

#include "ctf/encode/translation.h"

/* The translation of one stream class's or one event class's scopes. */
struct mapper {
    struct translation *translation;
    struct arena *arena;
    const struct stream_class *stream;
    struct scope_translation *scopes[SCOPE_COUNT]; /* NULL where none is mapped. */
    bool keeps_roles;                              /* In the scope being mapped. */
    bool fields_may_be_missing;
    runnel_error *err;
};

enum loss {
    LOSS_HEADER_FIELD,
    LOSS_CLOCK,
    LOSS_WRAPPED,
    LOSS_PRECISION,
    LOSS_KEY_SHOWN,
    LOSS_BOOLEAN,
    LOSS_FLAGS,
    LOSS_LABELS,
    LOSS_BLOB,
    LOSS_ABSENCE,
    LOSS_ATTRIBUTES,
};

/* `cls` is a source instance, or NULL. */
void tell_loss(const struct mapper *mapper, enum loss loss, const struct field_class *cls);

static inline bool writes_ctf1(const struct mapper *mapper)
{
    return mapper->translation->options.language == METADATA_CTF1;
}

/* draft.c: declarations of the written model. */

/* Once the declaration is instantiated, settle_scope() stores its instance at `instance`, unless NULL. */
struct field_class *draft_new(struct mapper *mapper, enum field_kind kind,
                              const struct field_class **instance);
struct field_class *draft_unsigned(struct mapper *mapper, uint32_t bits, uint32_t roles,
                                   const struct field_class **instance);

/* A BLOB, or in CTF 1.8 an array of bytes. */
struct field_class *draft_bytes(struct mapper *mapper, uint64_t length, const struct field_class **instance);

/* False if `cls` is NULL, so that a failure passes through. */
bool draft_add(struct mapper *mapper, struct field_class *parent, const char *name, struct field_class *cls);

/* An option of `variant`, and a label of `selector`, for the values `first` to `last`. */
bool draft_add_option(struct mapper *mapper, struct field_class *variant, struct field_class *selector,
                      const char *name, struct field_class *cls, uint64_t first, uint64_t last);
bool draft_range(struct mapper *mapper, struct range_set *set, uint64_t first, uint64_t last);

/* The location of an earlier member of the structure around the field that needs it. */
struct location *draft_sibling(struct mapper *mapper, const char *name);

/* Names that are taken in one structure. */
struct name_set {
    const struct field_class *source; /* Whose members' names are all taken; may be NULL. */
    struct map taken;
};

/* `stem` and `suffix`, with a number after them if that is taken. */
const char *draft_name(struct mapper *mapper, struct name_set *names, const char *stem, const char *suffix);

/* Finishes a scope whose written root is `to`. */
void settle_scope(struct scope_translation *scope, const struct field_class *to);

/* map_field.c */

/* Starts a scope, and sets `*root` to its declaration. A `*root` that is not NULL has members to keep first.
 */
bool map_scope(struct mapper *mapper, enum scope scope, const struct field_class *from,
               struct name_set *names, struct field_class **root);

/* map_leaf.c */

/* For a field that is no compound, or is an array of characters. Lengths are left to the caller. */
struct field_class *map_leaf(struct mapper *mapper, const struct field_class *from,
                             const struct field_class **instance);

/* map_location.c */

/* Whether the written model cannot point at the field's own length or selector. */
bool needs_key(const struct mapper *mapper, const struct field_class *from);
struct location *map_location(struct mapper *mapper, const struct field_class *from);

/* The label of its selector that chooses exactly this option and is spelt like it, or NULL. */
const char *option_label(const struct field_class *variant, const struct member *option);

/* framing.c: packet headers, packet contexts and event headers. Each is kept if it can hold whatever a writer
 * may need to say, and is otherwise replaced by one like LTTng's, which the user's own members follow. */

bool frame_trace(struct mapper *mapper);
bool frame_packets(struct mapper *mapper, struct stream_translation *stream, struct field_class **context);
bool frame_events(struct mapper *mapper, struct stream_translation *stream, struct field_class **header);
bool frame_common_context(struct mapper *mapper, struct stream_translation *stream,
                          struct field_class **context);

/* header_forms.c */

/* Whether the source's event header has a form for each of its event classes. */
bool header_can_stay(struct mapper *mapper);
bool list_header_forms(struct mapper *mapper, struct stream_translation *stream);

static inline bool is_in_header(const struct field_class *cls)
{
    return cls->scope == SCOPE_PACKET_HEADER || cls->scope == SCOPE_EVENT_HEADER;
}

/* An unsigned integer of up to 64 bits, laid out in the usual way. */
static inline bool is_plain_unsigned(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER && !cls->is_signed && cls->bits <= 64 && !cls->unit_bits &&
           !cls->reverse_bits;
}

#endif
