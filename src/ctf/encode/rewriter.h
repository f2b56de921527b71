/* Writing the packets and events of one stream that is being read. What needs no change is copied. */
#ifndef CTF_ENCODE_REWRITER_H
#define CTF_ENCODE_REWRITER_H

#include "base/array.h"
#include "ctf/decode/event.h"
#include "ctf/encode/sink.h"

/* A written stream. A source stream has several if its clock steps back. */
struct extra_stream {
    struct packer packer;
    struct stream_file *file;
    uint64_t wanted_end, wanted_bits; /* For the open packet, which the next one's begin may cut short. */
};

/* What the rewriters of one thread share. */
struct rewriting {
    struct sink sink;
    struct decoder decoder;
    struct buffer scratch;
    struct arena arena;
    /* Makes a file for packets from `origin`. It must last until the sink is drained. */
    struct stream_file *(*new_file)(struct rewriting *rewriting, const struct packet_origin *origin,
                                    bool has_index, runnel_error *err);
    uint64_t spare_ids; /* How many stream ids were made up. */
};

/* Its sink must have been drained. */
void rewriting_free(struct rewriting *rewriting);

/* What the source packet says besides its events: losses, and its times. */
struct packet_changes {
    uint64_t lost_packets, discarded_events; /* Since the last packet that was entered. */
    bool keeps_begin, keeps_end;             /* Its times are known, and are within the selection. */
};

/* Set `shared`, and zero the rest. */
struct rewriter {
    struct rewriting *shared;
    struct translation *translation;
    const struct stream_translation *stream;
    struct extra_stream *branches, *branch;
    size_t branch_count;

    /* The source packet. */
    const struct packet_origin *origin;
    struct packet_facts facts;
    struct packet_changes changes;
    struct written_head head;
    struct buffer user_bytes; /* Of the source context that `head` was written from. */
    bool has_output;
    uint64_t next_offset, next_start; /* Where the event after the last one written starts. */
    uint64_t source_clock;            /* Before that event. */
};

/* `translation` is that of the packet's model. */
bool rewriter_enter(struct rewriter *rewriter, struct translation *translation, const struct packet *packet,
                    const struct packet_changes *changes, runnel_error *err);

bool rewrite_event(struct rewriter *rewriter, const runnel_event *event, runnel_error *err);

/* Writes some of the events of one batch of the walk. */
bool rewrite_events(struct rewriter *rewriter, const runnel_event *events, size_t count, runnel_error *err);

/* Writes all the events of one batch. The last one ends at the bit `end`. */
bool rewrite_run(struct rewriter *rewriter, const runnel_event *events, size_t count, uint64_t end,
                 runnel_error *err);

/* For a batch of which only the first event is known: whether it can be copied, whatever classes follow. */
bool rewriter_can_copy_from(const struct rewriter *rewriter, const runnel_event *first);
bool rewriter_copy(struct rewriter *rewriter, const runnel_event *first, uint64_t last_cycles, uint64_t end,
                   runnel_error *err);

/* A packet none of whose events were written is kept, empty, if any of it is within the selection. */
bool rewriter_leave(struct rewriter *rewriter, runnel_error *err);

/* Makes the written packet end at the time of its last event, unless it holds all the events of the source
 * packet. */
void rewriter_cut_short(struct rewriter *rewriter);

/* Hands everything to the sink, unless `err` is set, and frees the rewriter. */
bool rewriter_finish(struct rewriter *rewriter, runnel_error *err);

/* From rewriter.c, for rewrite_events.c: starts a packet for an event at `cycles`. */
bool rewriter_open_packet(struct rewriter *rewriter, uint64_t cycles, runnel_error *err);

#endif
