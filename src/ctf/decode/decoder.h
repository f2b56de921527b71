/* The general decoder: it lays out any scope as a tree of values, and says exactly why when it cannot.
 * Plans do the same for the usual classes much faster, and leave everything else to it. */
#ifndef CTF_DECODE_DECODER_H
#define CTF_DECODE_DECODER_H

#include "ctf/decode/value.h"
#include "ctf/model/model.h"

enum { ROLE_COUNT = 20 };

/* The last field decoded that had a role. */
struct role_value {
    struct value value;
    uint64_t number; /* UINT64_MAX if it does not fit. */
};

enum byte_order_seen { ORDER_NONE, ORDER_LITTLE, ORDER_BIG };

/* A decoder belongs to one thread. Start with a zeroed one, and release it with decoder_free(). */
struct decoder {
    /* What to decode. */
    const uint8_t *base;
    uint64_t position, limit;
    const struct stream_class *stream;
    uint64_t clock;
    bool is_strict; /* Also apply the rules that only `check` needs. */
    enum byte_order_seen last_order;

    /* What was found. After a failure the tree holds what came before it. */
    struct value scopes[SCOPE_COUNT];
    uint32_t roles_seen;
    struct role_value roles[ROLE_COUNT];

    /* After a failure. */
    runnel_error error;                    /* Only its code is set if `needed` is not 0. */
    uint64_t needed;                       /* Not 0: the data ran out, and must reach at least this bit. */
    const struct field_class *fault_class; /* NULL if the failure is not in one field. */
    uint64_t fault_position;

    /* Private. */
    struct arena packet_values, event_values;
    struct sighting *sightings; /* By field index. */
    size_t sighting_count;
    uint64_t tick, value_count, empty_elements;
    const void *packet_key; /* Identifies the packet whose header and context are in `scopes`. */
    uint64_t packet_serial;
    const uint8_t *packet_head;
};

static inline const struct role_value *decoder_role(const struct decoder *decoder, enum role role)
{
    return decoder->roles_seen & role ? &decoder->roles[__builtin_ctz(role)] : NULL;
}

/* Forgets the scopes from `first` on, which is SCOPE_PACKET_HEADER or SCOPE_EVENT_HEADER. */
void decoder_begin(struct decoder *decoder, enum scope first);

/* Decodes one scope at `position`, and moves past it. `root` may be NULL. */
bool decoder_scope(struct decoder *decoder, const struct field_class *root);

/* The class that the event header just decoded selects; NULL, as a failure, if there is none. */
const struct event_class *decoder_event_class(struct decoder *decoder);

/* Decodes the three scopes after the event header. */
bool decoder_event_body(struct decoder *decoder, const struct event_class *cls);

/* The value of an instance in the scopes decoded, if no array encloses it. False if it is absent. */
bool decoder_value(const struct decoder *decoder, const struct field_class *cls, struct value *value);

/* Appends, for example, `the payload's field "a.b"`. */
void decoder_print_fault_field(const struct decoder *decoder, struct buffer *out);

void decoder_free(struct decoder *decoder);

#endif
