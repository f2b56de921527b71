/* Gives a trace that is being encrypted its identity, and seals its metadata with the list of its files. */
#ifndef CTF_ENCODE_SEALER_H
#define CTF_ENCODE_SEALER_H

#include "ctf/encode/trace_files.h"

struct packet_key;

/* One for each folder. With no key it is zeroed, and its calls do nothing. */
struct sealer {
    const struct packet_key *key;
    uint8_t trace_id[SEAL_TRACE_ID_BYTES];
    struct stream_file **files;
    size_t file_count;
    bool has_cut; /* Set by whoever writes that file. */
};

/* `key` may be NULL. The sealer must not move in memory afterwards. */
bool sealer_start(struct sealer *sealer, const struct packet_key *key, runnel_error *err);

/* For a file that was just created. It must not move in memory either. */
bool sealer_add_file(struct sealer *sealer, struct stream_file *file, struct arena *arena, runnel_error *err);

/* Appends the seal to the metadata. A trace `is_finished` once all its packets are in their files. */
bool sealer_seal(const struct sealer *sealer, bool is_finished, struct buffer *metadata, runnel_error *err);

#endif
