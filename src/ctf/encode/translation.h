/* From the classes that values come in (the source) to classes that the chosen version of CTF can state (the
 * written model). Whatever can stay as it is does, so that its bits can be copied. */
#ifndef CTF_ENCODE_TRANSLATION_H
#define CTF_ENCODE_TRANSLATION_H

#include "base/array.h"
#include "base/wide.h"
#include "ctf/metadata/metadata.h"

/* How a source field is written, in this order. Each class is an instance of the written model, or NULL. */
struct placement {
    const struct field_class *wrapper;  /* A structure around `key` and `to`, where there was none. */
    const struct field_class *key;      /* A length or a selector that had to be added. */
    const struct field_class *presence; /* Says whether a field that may be flagged as missing follows. */
    const struct field_class *to;       /* NULL if the field is left out. */
    const char *name;                   /* Of the written member. */
    /* The copy alignment. If it is not 0, the field's bits can be copied wherever its source and written
     * positions are equal modulo this. */
    uint32_t copy_alignment;
};

struct scope_translation {
    const struct field_class *from, *to; /* Either may be NULL. */
    struct placement *placements;        /* By index, counted from that of `from`. */
    uint32_t copy_alignment;             /* As a placement's, with the root's own alignment. */
};

/* One way to fill in an event header. A step writes `constant`, or the low bits of the id or the time. */
struct header_step {
    uint64_t constant, id_mask, time_mask;
    uint32_t alignment, bits;
    bool big_endian;
};

/* Multiplying by a factor shifts a value to its place, or, for a factor of 0, leaves it out. */
struct header_word {
    uint64_t constant, id_factor, time_mask, time_factor;
};

struct header_recipe {
    uint64_t first_id, last_id;
    uint64_t longest_wait; /* The most cycles that may have passed since the clock was last set. */
    bool is_one_word;      /* Little-endian steps with no gaps, aligned on a byte, of under 64 bits in all. */
    uint64_t bits, most_bits; /* From an aligned start, and from any. */
    struct header_word word;  /* Valid if `is_one_word`. */
    struct header_step *steps;
    size_t step_count;
};

/* An event header's value of a second clock, which ends the written common context. */
struct carried_field {
    const struct field_class *from, *to;
    struct carried_field *next;
};

struct stream_translation {
    const struct stream_class *from, *to;
    struct scope_translation context, header, common;
    /* If a new event header ends in the user's members of the source's: how many come before those. Else 0.
     */
    size_t members_before_user;
    bool keeps_packets; /* The packet header and context are the source's. */
    /* The copy alignment of all its event classes together; 0 if one cannot be copied. */
    uint32_t copy_alignment;
    /* In the source, some field after the event header sets the clock. */
    bool moves_clock;
    struct carried_field *carried;
    struct header_recipe *forms; /* The smallest first. */
    size_t form_count;
};

struct event_translation {
    const struct event_class *from, *to;
    const struct stream_translation *stream;
    struct scope_translation specific, payload;
    uint32_t copy_alignment;      /* As a placement's, for the whole event. */
    uint32_t body_copy_alignment; /* The same, for what follows the header. */
};

struct translation_options {
    enum metadata_language language;
    uint64_t compression, encryption, checksum;
    bool is_new;             /* There are no packets to copy, so headers need not stay as they are. */
    bool big_endian;         /* Counts only for a new trace with no stream class yet. */
    struct wide clock_shift; /* Nanoseconds added to every clock. */
    /* Told once of each kind of meaning that is lost. May be NULL. */
    void (*warn)(void *context, const runnel_error *warning);
    void *warn_context;
};

struct translation {
    const struct model *from; /* Must outlast the translation. */
    struct model *to;
    struct translation_options options;
    bool keeps_packet_header;
    struct scope_translation
        packet_header;   /* `from` is NULL if the written one has nothing of the source's. */
    bool adds_every_key; /* Each length and selector is added, and none of the source's is used. */
    uint32_t losses_told;
    const struct stream_translation **streams; /* By the source class's index. */
    size_t stream_count;
    const struct event_translation **events;
    size_t event_count;
    struct array moves; /* For the rewriter, by the source class's index: see moves.h. */
};

bool translation_start(struct translation *translation, const struct model *from,
                       const struct translation_options *options, runnel_error *err);

/* Makes a translation that was freed again. It was checked, and has warned, when it first started. */
bool translation_restart(struct translation *translation, runnel_error *err);

/* Translates what the source has gained. After a failure the translation can only be freed. */
bool translation_update(struct translation *translation, runnel_error *err);
void translation_free(struct translation *translation);

/* Fills in the schemes from names such as "zstd" and "crc32", which may be NULL. */
bool translation_choose_schemes(struct translation_options *options, const char *compression,
                                const char *checksum, bool encrypts, runnel_error *err);

/* Other readers of CTF 1.8 ignore the schemes, and would take such packets' bytes for events. */
static inline bool translation_needs_ctf2(const struct translation_options *options)
{
    return options->compression || options->encryption;
}

static inline bool translation_protects(const struct translation_options *options)
{
    return options->compression || options->encryption || options->checksum;
}

static inline struct placement *placement_of(const struct scope_translation *scope,
                                             const struct field_class *cls)
{
    return &scope->placements[cls->index - scope->from->index];
}

/* The copy alignment of two things together. */
static inline uint32_t suit_both(uint32_t a, uint32_t b)
{
    return a && b ? MAX(a, b) : 0;
}

/* The smallest header for an event that comes `wait` cycles after the last; NULL if none can say that. */
static inline const struct header_recipe *find_header_form(const struct stream_translation *stream,
                                                           uint64_t id, uint64_t wait)
{
    for (size_t i = 0; i < stream->form_count; i++) {
        const struct header_recipe *form = &stream->forms[i];
        if (id >= form->first_id && id <= form->last_id && wait <= form->longest_wait)
            return form;
    }
    return NULL;
}

static inline bool is_choice(const struct field_class *cls)
{
    return cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL;
}

/* Of a string: in another encoding the text has other bytes, and another length. */
static inline bool is_recoded(const struct field_class *from, const struct field_class *to)
{
    return encoding_unit_bytes(from->encoding) != encoding_unit_bytes(to->encoding);
}

/* Whether a source field is given no value: it is padding, or the bookkeeping of a packet or a header. */
bool field_takes_no_value(const struct field_class *cls, const struct member *member,
                          const struct stream_class *stream);

#endif
