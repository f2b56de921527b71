#include "ctf/encode/sealer.h"

#include "base/limits.h"
#include "ctf/packet/protection.h"

#include <stdlib.h>
#include <unistd.h>

static const char *name_of(const struct stream_file *file)
{
    return strrchr(file->path, '/') + 1;
}

bool sealer_start(struct sealer *sealer, const struct packet_key *key, runnel_error *err)
{
    *sealer = (struct sealer){ .key = key };
    return !key || getentropy(sealer->trace_id, sizeof sealer->trace_id) == 0 ||
           fail_errno(err, "make a random id", "");
}

bool sealer_add_file(struct sealer *sealer, struct stream_file *file, struct arena *arena, runnel_error *err)
{
    if (!sealer->key)
        return true;
    file->sealed_trace = sealer->trace_id;
    return seal_name_stream(sealer->key, sealer->trace_id, name_of(file), file->sealed_stream, err) &&
           ARENA_PUSH(arena, sealer->files, sealer->file_count, file, err);
}

static bool list_streams(const struct sealer *sealer, struct seal *seal, runnel_error *err)
{
    seal->streams = calloc(sealer->file_count + 1, sizeof *seal->streams);
    if (!seal->streams)
        return fail_memory(err);
    for (size_t i = 0; i < sealer->file_count; i++) {
        const struct stream_file *file = sealer->files[i];
        if (!file->size)
            continue;
        struct sealed_stream *stream = &seal->streams[seal->stream_count++];
        *stream = (struct sealed_stream){ .name = name_of(file), .size = file->size };
        memcpy(stream->id, file->sealed_stream, sizeof stream->id);
    }
    return true;
}

bool sealer_seal(const struct sealer *sealer, bool is_finished, struct buffer *metadata, runnel_error *err)
{
    if (!sealer->key)
        return true;
    struct seal seal = { .is_finished = is_finished, .has_cut = sealer->has_cut };
    memcpy(seal.trace_id, sealer->trace_id, sizeof seal.trace_id);
    bool ok = (!is_finished || list_streams(sealer, &seal, err)) &&
              metadata_add_seal(metadata, &seal, sealer->key, err);
    free(seal.streams);
    return ok &&
           (metadata->size <= LIMIT_METADATA_BYTES ||
            fail(err, RUNNEL_LIMIT, "with its seal, the metadata would be longer than the limit of %d MiB",
                 LIMIT_METADATA_BYTES >> 20));
}
