/* What the metadata of a sealed trace, one under packet protection 2, says about its files. */
#ifndef CTF_MODEL_SEAL_H
#define CTF_MODEL_SEAL_H

#include "base/map.h"

enum { SEAL_TRACE_ID_BYTES = 16, SEAL_STREAM_ID_BYTES = 8, SEAL_TAG_BYTES = 32 };

/* One data file. Its id can be derived from its name only with the key. */
struct sealed_stream {
    uint8_t id[SEAL_STREAM_ID_BYTES];
    const char *name; /* For messages: a name that is not UTF-8 is spelt differently here. */
    uint64_t size;
};

struct seal {
    uint8_t trace_id[SEAL_TRACE_ID_BYTES]; /* Random. */
    bool is_finished;                      /* The writer closed the trace. Streams are listed only then. */
    bool has_cut;                          /* A file beside the metadata has the state of a cut. */
    struct sealed_stream *streams;         /* Those that are not empty. */
    size_t stream_count;
    struct map streams_by_id;
};

static inline const struct sealed_stream *seal_stream(const struct seal *seal, const uint8_t *id)
{
    return map_get(&seal->streams_by_id, id, SEAL_STREAM_ID_BYTES);
}

#endif
