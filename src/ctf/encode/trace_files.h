/* The files of a trace that is being written. None stays open, so there may be any number of streams. */
#ifndef CTF_ENCODE_TRACE_FILES_H
#define CTF_ENCODE_TRACE_FILES_H

#include "ctf/encode/packer.h"

#define INDEX_MAGIC UINT32_C(0xC1F1DCC1)

struct stream_file {
    const char *path;
    const char *index_path; /* NULL for a stream with no clock. */
    uint64_t size, index_size;
    const uint8_t *sealed_trace; /* The id of its trace, if that is sealed; else NULL. */
    uint8_t sealed_stream[SEAL_STREAM_ID_BYTES];
};

/* Whether a data file may have this name. Readers skip some names, and take others for metadata or an
 * index. */
bool stream_name_is_valid(const char *name);

/* The nearest valid name, which leaves room for a suffix. */
const char *stream_name_from(struct arena *arena, const char *text, runnel_error *err);

/* Makes an empty data file, and its index. The name must be valid and free. */
bool stream_file_create(struct stream_file *file, struct arena *arena, const char *folder, const char *name,
                        bool has_index, runnel_error *err);

/* Any thread may call it. After a failure the file ends at `offset`. */
bool file_write_at(const char *path, uint64_t offset, const struct buffer *bytes, runnel_error *err);

/* Appends the index records of packets that lie end to end from `offset`. */
void index_add_records(struct buffer *out, const struct buffer *entries, uint64_t offset, uint64_t class_id,
                       uint64_t stream_id);

/* The folder holds whole metadata at every moment, and no other file that a reader would see. */
bool metadata_file_replace(const char *folder, const struct buffer *text, runnel_error *err);

#endif
