#include "rt/quota.h"

#include "rt/blanks.h"
#include "rt/store.h"
#include "rt/tsdl.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

bool quota_begin(struct quota *quota, const char *output, uint64_t most_bytes, runnel_error *err)
{
    *quota = (struct quota){
        .output = output, .most_bytes = most_bytes, .start_time = monotonic_now(), .epoch = measure_epoch()
    };
    return random_uuid(quota->uuid, err);
}

static struct packet_head empty_packet(uint64_t sequence, uint64_t begin_time, struct event_total discarded)
{
    struct packet_head head = { 0 };
    le32_set(&head.magic, PACKET_HEAD_MAGIC);
    le32_set(&head.stream, LANELESS_STREAM);
    le32_set(&head.total_bits, 8 * sizeof head);
    le32_set(&head.content_bits, 8 * sizeof head);
    le64_set(&head.begin_time, begin_time);
    le64_set(&head.end_time, discarded.end_time > begin_time ? discarded.end_time : begin_time);
    le64_set(&head.discarded, discarded.count);
    le64_set(&head.sequence, sequence);
    return head;
}

/* Any reader of CTF reports the difference between two packets' counts as discarded events. */
static bool store_dropped_count(struct quota *quota, runnel_error *err)
{
    char name[TRACE_NAME_BYTES];
    struct metadata_text metadata;
    metadata.bytes = blanks_fill(tsdl_preamble, quota->uuid, quota->epoch, &metadata.size, err);
    if (!metadata.bytes)
        return false;
    snprintf(name, sizeof name, DROPPED_PREFIX "%.8s", quota->uuid);
    struct trace_store store = { .parent = quota->output, .name = name, .metadata = &metadata, .err = err };
    const struct packet_head packets[] = { empty_packet(0, quota->start_time, (struct event_total){ 0 }),
                                           empty_packet(1, quota->start_time, quota->dropped) };
    bool ok = store_replace(&store, LANELESS_STREAM, packets, sizeof packets);
    munmap(metadata.bytes, metadata.size);
    return ok;
}

/* The count is stored first, so that no crash leaves a loss untold. A chunk that the user has moved away is
 * not lost. */
static bool drop_oldest(struct quota *quota, runnel_error *err)
{
    struct closed_chunk *chunk = quota->oldest;
    const struct trace_store store = {
        .parent = quota->output, .name = chunk->trace_name, .rotate_bytes = quota->most_bytes, .err = err
    };
    if (store_has_chunk(&store, chunk->number)) {
        const struct event_total before = quota->dropped;
        quota->dropped.count += chunk->events.count + chunk->lost_events;
        if (chunk->events.end_time > before.end_time)
            quota->dropped.end_time = chunk->events.end_time;
        if (!store_dropped_count(quota, err)) {
            quota->dropped = before;
            return false;
        }
        store_remove(&store, chunk->number);
        quota->dropped_events += chunk->events.count;
    }
    quota->bytes -= chunk->bytes;
    quota->oldest = chunk->next;
    free(chunk);
    return true;
}

bool quota_charge(struct quota *quota, uint64_t bytes, runnel_error *err)
{
    while (quota->oldest && quota->bytes + bytes > quota->most_bytes)
        if (!drop_oldest(quota, err))
            return false;
    quota->bytes += bytes;
    return true;
}

bool quota_add_chunk(struct quota *quota, const struct closed_chunk *chunk, runnel_error *err)
{
    struct closed_chunk *copy = malloc(sizeof *copy);
    if (!copy)
        return rt_fail_memory(err);
    *copy = *chunk;
    copy->next = NULL;
    *(quota->oldest ? &quota->newest->next : &quota->oldest) = copy;
    quota->newest = copy;
    return true;
}

void quota_free(struct quota *quota)
{
    for (struct closed_chunk *chunk; (chunk = quota->oldest); free(chunk))
        quota->oldest = chunk->next;
}
