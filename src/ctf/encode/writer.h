/* What stands behind the public writer's handles. */
#ifndef CTF_ENCODE_WRITER_H
#define CTF_ENCODE_WRITER_H

#include "ctf/encode/encoder.h"
#include "ctf/encode/sealer.h"
#include "ctf/encode/sink.h"

#include <runnel/writer.h>

struct runnel_writer {
    struct model *model; /* The classes as the caller sees them. Its arena also holds the handles. */
    struct translation translation;
    const char *folder;
    size_t packet_bytes;
    runnel_notice_handler *on_notice;
    void *notice_context;

    struct buffer text; /* The metadata. */
    size_t described_streams, described_events;
    bool text_is_saved;
    bool is_finished; /* Every packet is in its file. */

    struct packet_key *key;
    struct sealer sealer;
    struct sink sink;
    struct runnel_stream *streams;
    struct map stream_names;

    /* Failures that cannot be undone. After a failure to add a class, the classes that were added before can
     * still be used. */
    runnel_error class_failure, output_failure;
};

struct runnel_stream {
    struct runnel_writer *writer;
    struct runnel_stream *next;
    struct stream_file file;
    struct packer packer;
    struct written_head head;
    struct encoder encoder;
    bool has_head;
    bool has_news; /* Events were discarded since the last packet. */
};

/* Whether a call may go ahead. */
bool writer_is_usable(const runnel_writer *writer, runnel_error *err);

/* Translates and describes what the model has gained; `event` is that, if it is only one event class. */
bool writer_describe(runnel_writer *writer, const struct event_class *event, runnel_error *err);
bool writer_save_metadata(runnel_writer *writer, runnel_error *err);

/* Adds the default one if there is none at all. */
const struct stream_class *writer_stream_class(runnel_writer *writer, uint64_t id, runnel_error *err);

/* Sets `*root` to a scope's declaration, or NULL for NULL. The layout can then no longer change. */
bool layout_finish(const runnel_layout *layout, const runnel_writer *writer, struct field_class **root,
                   runnel_error *err);

/* Closes the open packet, or writes one for the count of discarded events, and hands it to the sink. */
bool stream_end_packet(runnel_stream *stream, runnel_error *err);
void stream_release(runnel_stream *stream);

#endif
