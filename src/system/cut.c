/* The file has a line that names it, its version, the cut, and a CRC-32 of all that. */
#include "system/cut.h"

#include "base/bits.h"
#include "ctf/packet/schemes.h"

static const char signature[] = "runnel cut\n";

enum { CUT_VERSION = 1, CHECKSUM_BYTES = 4 };

bool id_set_has(const struct id_set *set, int64_t id)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ids[i] == id)
            return true;
    return !set->is_limited;
}

int64_t cut_heir_id(const struct thread *thread)
{
    uint64_t scope = thread->key.scope + 1;
    for (const char *at = thread->key.host->name; at && *at; at++)
        scope = scope * 257 + (uint8_t)*at;
    /* A host's index depends on what else is read, so its name stands in for that. */
    static const struct host any_host;
    return thread_unique_id((struct thread_key){ &any_host, scope, thread->first_tid },
                            thread->first_generation);
}

bool cut_has_switches_at(const struct cut *cut, const struct thread *thread, int64_t time)
{
    const struct process *process = thread_process_at(thread, time);
    return !cut->lacks_switches && id_set_has(&cut->tids, thread_tid_at(thread, time)) &&
           id_set_has(&cut->pids, process ? process->pid : -1);
}

bool cut_may_have_thread(const struct cut *cut, const struct thread *thread)
{
    const bool has_tid = id_set_has(&cut->tids, thread->key.tid) || id_set_has(&cut->tids, thread->first_tid);
    return (has_tid && (!thread->process || id_set_has(&cut->pids, thread->process->pid) ||
                        (thread->former_process && id_set_has(&cut->pids, thread->former_process->pid)))) ||
           (cut->heirs.count && id_set_has(&cut->heirs, cut_heir_id(thread)));
}

static void serialize_id_set(struct serializer *serializer, struct id_set *set, struct arena *arena,
                             runnel_error *err)
{
    serialize_bool(serializer, &set->is_limited);
    for (size_t i = 0; serialize_more(serializer, i < set->count); i++)
        if (serializer->out || ARENA_PUSH(arena, set->ids, set->count, 0, err))
            serialize_i64(serializer, &set->ids[i]);
        else
            return;
}

static void serialize_cut(struct serializer *serializer, struct cut *cut, struct arena *arena,
                          runnel_error *err)
{
    serialize_i64(serializer, &cut->begin);
    serialize_i64(serializer, &cut->end);
    serialize_id_set(serializer, &cut->tids, arena, err);
    serialize_id_set(serializer, &cut->pids, arena, err);
    serialize_id_set(serializer, &cut->heirs, arena, err);
    serialize_bool(serializer, &cut->lacks_events);
    serialize_bool(serializer, &cut->lacks_switches);
    serialize_bool(serializer, &cut->has_losses);
    serialize_bytes(serializer, &cut->state.bytes, &cut->state.size);
    cut->state.time = cut->begin;
}

void cut_encode(const struct cut *cut, struct buffer *out)
{
    struct serializer serializer = serializer_saving(out);
    struct cut copy = *cut;
    uint8_t checksum[CHECKSUM_BYTES];
    runnel_error err = { 0 };
    buffer_add_text(out, signature);
    serialize_u32(&serializer, &(uint32_t){ CUT_VERSION });
    serialize_cut(&serializer, &copy, NULL, &err);
    if (!out->exhausted && digest_crc32((const uint8_t *)out->data, out->size, checksum, &err))
        buffer_add(out, checksum, sizeof checksum);
}

bool cut_decode(struct cut *cut, struct arena *arena, const void *bytes, size_t size, runnel_error *err)
{
    const size_t head = sizeof signature - 1;
    uint8_t checksum[CHECKSUM_BYTES];
    uint32_t version;
    if (size <= head + CHECKSUM_BYTES || memcmp(bytes, signature, head) != 0)
        return fail(err, RUNNEL_INVALID, "it is not the state of a cut");
    size -= CHECKSUM_BYTES;
    struct serializer serializer = serializer_loading((const char *)bytes + head, size - head);
    serialize_u32(&serializer, &version);
    if (version != CUT_VERSION)
        return fail(err, RUNNEL_UNSUPPORTED, "it has version %u, and this runnel knows version %d", version,
                    CUT_VERSION);
    if (!digest_crc32(bytes, size, checksum, err))
        return false;
    *cut = (struct cut){ 0 };
    serializer.is_bad = memcmp(checksum, (const char *)bytes + size, sizeof checksum) != 0;
    serialize_cut(&serializer, cut, arena, err);
    return !failed(err) && (!serializer.is_bad || fail(err, RUNNEL_INVALID, "it is damaged"));
}
