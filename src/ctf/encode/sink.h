/* Takes closed packets from packers, and protects them and appends them to their files on a pool's threads.
 */
#ifndef CTF_ENCODE_SINK_H
#define CTF_ENCODE_SINK_H

#include "base/pool.h"
#include "ctf/encode/trace_files.h"
#include "ctf/packet/protection.h"

struct sink {
    /* The caller sets these, and zeroes the rest. */
    struct pool *pool;
    const struct packet_key *key;
    struct protection schemes;

    struct output_block *blocks; /* A ring. */
    size_t block_count, oldest, pending_count;
};

static inline struct protection schemes_of(const struct translation_options *options)
{
    return (struct protection){ .compression = options->compression,
                                .encryption = options->encryption,
                                .checksum = options->checksum };
}

/* The packer must have no open packet. `file` must stay where it is until the sink is drained. */
bool sink_take(struct sink *sink, struct packer *packer, struct stream_file *file, runnel_error *err);

/* Waits until all that was taken is in its file. Once `err` is set, it only waits. */
bool sink_drain(struct sink *sink, runnel_error *err);

/* It must have been drained. */
void sink_free(struct sink *sink);

#endif
