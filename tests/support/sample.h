/* Traces that the tests lay out byte by byte, with a record of where each event lies. */
#ifndef SUPPORT_SAMPLE_H
#define SUPPORT_SAMPLE_H

#include "support/scratch.h"

#include <runnel.h>

/* Its events are `tick { serial }` and `note { serial, text, size, bytes[size] }`, in 1 GHz time. */
extern const char sample_metadata[];

enum { SAMPLE_HEAD_BYTES = 48, SAMPLE_MOST_EVENTS = 1 << 17 };

struct sample_event {
    uint32_t serial; /* Unique in its trace. */
    int64_t time;
    size_t packet, end; /* Where its packet starts, and where it ends. */
};

/* One stream. Start with a zeroed one, and set `id`. */
struct sample {
    uint32_t id;
    uint64_t time, sequence, discarded; /* Of the next packet. */
    bool embeds_packets;                /* Payloads then hold magic numbers, headers and whole packets. */
    struct buffer bytes, events;
};

/* Appends a packet of `size` bytes, filled with random events; a size of 0 picks one at random. */
void sample_add_packet(struct sample *sample, size_t size, uint64_t *seed);

static inline size_t sample_count(const struct sample *sample)
{
    return sample->events.size / sizeof(struct sample_event);
}

static inline struct sample_event sample_event(const struct sample *sample, size_t index)
{
    struct sample_event event;
    memcpy(&event, sample->events.data + index * sizeof event, sizeof event);
    return event;
}

void sample_write_file(const char *path, const void *bytes, size_t size);
void sample_free(struct sample *sample);

/* What a reader gave. */
struct harvest {
    uint32_t serials[SAMPLE_MOST_EVENTS];
    int64_t times[SAMPLE_MOST_EVENTS];
    size_t count;
    unsigned notices[RUNNEL_NOTICE_IRREGULAR + 1]; /* By kind; remarks are not counted. */
    runnel_notice last_notice;
    runnel_losses losses;
};

/* Opens a folder with the harvest, which it empties, as the handler of notices. `opts` may be NULL. */
runnel_reader *harvest_open(struct harvest *harvest, const char *path, const runnel_reader_opts *opts);

/* Takes the rest of the events, and closes the reader. */
void harvest_rest(struct harvest *harvest, runnel_reader *reader);

/* Both of those. The harvest lasts until the next call. */
const struct harvest *harvest(const char *path);

bool harvest_has(const struct harvest *harvest, uint32_t serial);

#endif
