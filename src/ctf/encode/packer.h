/* Building the packets of one stream, end to end in memory. */
#ifndef CTF_ENCODE_PACKER_H
#define CTF_ENCODE_PACKER_H

#include "ctf/encode/put.h"

/* The fields of a packet's header and context that are filled in for each packet. */
enum blank {
    BLANK_STREAM_ID,
    BLANK_TOTAL,
    BLANK_CONTENT,
    BLANK_BEGIN,
    BLANK_END,
    BLANK_DISCARDED,
    BLANK_SEQUENCE,
    BLANK_CHECKSUM,
    BLANK_COUNT
};

struct blanks {
    const struct field_class *classes[BLANK_COUNT]; /* NULL where there is none. */
    uint64_t positions[BLANK_COUNT];
    uint64_t head_bits;
};

/* A packet's header and context, which any number of packets may start with. Zeroed, it is ready. */
struct written_head {
    struct bit_writer bits;
    struct blanks blanks;
};

/* Writes the value of a member of the source's packet header or packet context. */
typedef bool member_writer(void *context, struct bit_writer *out, const struct scope_translation *scope,
                           size_t index, runnel_error *err);

bool packet_head_write(struct written_head *head, const struct translation *translation,
                       const struct stream_translation *stream, member_writer *write_member, void *context,
                       runnel_error *err);

static inline void packet_head_free(struct written_head *head)
{
    buffer_free(&head->bits.buffer);
}

/* A packet, as an index lists it. */
struct packet_entry {
    uint64_t total_bits, content_bits, begin, end, discarded, sequence;
    struct blanks blanks;
};

/* Does nothing if the packet has no such field. */
void packet_fill(uint8_t *packet, const struct blanks *blanks, enum blank blank, uint64_t value);

struct packer {
    const struct stream_translation *stream;
    uint64_t stream_id;
    uint64_t sequence, discarded; /* What the next packet to be closed will say. */
    uint64_t clock;               /* The value that a reader's clock will have at `out`'s position. */

    struct bit_writer out; /* Its buffer's content is the closed packets. */
    struct buffer entries; /* One packet_entry for each of them. */
    bool is_open;
    struct packet_entry open;
};

bool packer_open(struct packer *packer, const struct written_head *head, uint64_t begin, runnel_error *err);

/* If `total_bits` is too few, the packet is padded to whole words, since some readers count alignment from
 * the start of the file. */
bool packer_close(struct packer *packer, uint64_t end, uint64_t total_bits, runnel_error *err);
void packer_free(struct packer *packer);

/* Needs room for the form's `most_bits`. */
static ALWAYS_INLINE void header_put(struct bit_writer *out, const struct header_recipe *form, uint64_t id,
                                     uint64_t cycles)
{
    if (LIKELY(form->is_one_word)) {
        const struct header_word *word = &form->word;
        uint64_t start = (out->position + 7) >> 3;
        out->position = start * 8 + form->bits;
        store_le64(out->packet + start,
                   word->constant | id * word->id_factor | (cycles & word->time_mask) * word->time_factor);
        return;
    }
    struct bit_writer own = { .packet = out->packet, .position = out->position };
    for (const struct header_step *step = form->steps, *end = step + form->step_count; step < end; step++) {
        bits_skip_short(&own, (0 - own.position) & (step->alignment - 1));
        if (LIKELY(step->bits))
            bits_put(&own, step->constant | (id & step->id_mask) | (cycles & step->time_mask), step->bits,
                     step->big_endian);
    }
    out->position = own.position;
}

static ALWAYS_INLINE bool packer_put_header(struct packer *packer, const struct header_recipe *form,
                                            uint64_t id, uint64_t cycles, runnel_error *err)
{
    if (!bits_reserve(&packer->out, form->most_bits, err))
        return false;
    header_put(&packer->out, form, id, cycles);
    return true;
}

#endif
