/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. The
 * later live stream waits for the earlier one, and takes over its counts of losses and its rank. */
#include "input/live/live_stream.h"

#include "base/array.h"
#include "input/repeat.h"

enum { COMPARED_BYTES = 4096 };

static bool can_continue(const struct live_stream *live_stream)
{
    const struct packet_facts *facts = &live_stream->first.facts;
    return (live_stream->is_on_disk || live_stream->is_from_ring) && live_stream->has_first &&
           (facts->roles & ROLE_STREAM_ID) && packet_has_full_begin(facts) && facts->stream->clock &&
           facts->total_bytes != PACKET_UNSIZED;
}

/* Some tracers give all their traces one UUID, so the clocks must be the same too. */
static bool share_stream(const struct live_stream *a, const struct live_stream *b)
{
    const struct stream_class *of_a = a->range.cls, *of_b = b->range.cls;
    const char *uid_a = folder_uid(a->file->folder), *uid_b = folder_uid(b->file->folder);
    return of_a->id == of_b->id && a->range.stream_id == b->range.stream_id &&
           of_a->clock->frequency == of_b->clock->frequency &&
           of_a->clock->offset_seconds == of_b->clock->offset_seconds &&
           of_a->clock->offset_cycles == of_b->clock->offset_cycles &&
           (a->trace == b->trace || (uid_a && uid_b && strcmp(uid_a, uid_b) == 0));
}

static bool starts_before(const struct live_stream *a, const struct live_stream *b)
{
    const struct packet_facts *of_a = &a->first.facts, *of_b = &b->first.facts;
    if (of_a->begin == of_b->begin && of_a->sequence == of_b->sequence)
        return a->file->origin.index < b->file->origin.index;
    return of_a->begin <= of_b->begin && (!of_a->sequence_mask || of_a->sequence < of_b->sequence) &&
           (of_a->sequence_mask || of_a->begin < of_b->begin);
}

static uint64_t hash_stream(const struct live_stream *live_stream)
{
    const char *uid = folder_uid(live_stream->file->folder);
    uint64_t hash = uid ? 0 : live_stream->file->folder->index;
    for (; uid && *uid; uid++)
        hash = 31 * hash + (uint8_t)*uid;
    return (65599 * hash + live_stream->range.cls->id) * 65599 + live_stream->range.stream_id;
}

static bool sorts_before(const struct live_stream *a, const struct live_stream *b)
{
    const uint64_t of_a[] = { a->stream_hash, a->first.facts.begin, a->first.facts.sequence,
                              a->file->origin.index };
    const uint64_t of_b[] = { b->stream_hash, b->first.facts.begin, b->first.facts.sequence,
                              b->file->origin.index };
    size_t i = 0;
    while (i + 1 < COUNT_OF(of_a) && of_a[i] == of_b[i])
        i++;
    return of_a[i] < of_b[i];
}

/* The position that the live stream has, or would have, in `hub->successions`. */
static size_t place_of(const struct live_stream *live_stream)
{
    const struct hub *hub = live_stream->feed->hub;
    size_t low = 0, high = hub->succession_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorts_before(hub->successions[middle], live_stream))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool live_stream_join_successions(struct live_stream *live_stream, runnel_error *err)
{
    struct hub *hub = live_stream->feed->hub;
    if (!can_continue(live_stream))
        return true;
    if (!ARRAY_RESERVE(hub->successions, hub->succession_capacity, hub->succession_count, err))
        return false;
    live_stream->stream_hash = hash_stream(live_stream);
    struct live_stream **place = hub->successions + place_of(live_stream),
                       **end = hub->successions + hub->succession_count++;
    memmove(place + 1, place, (size_t)(end - place) * sizeof(struct live_stream *));
    *place = live_stream;
    return true;
}

void live_stream_leave_successions(struct live_stream *live_stream)
{
    struct hub *hub = live_stream->feed->hub;
    size_t at = place_of(live_stream);
    if (at < hub->succession_count && hub->successions[at] == live_stream)
        memmove(hub->successions + at, hub->successions + at + 1,
                (--hub->succession_count - at) * sizeof(struct live_stream *));
}

/* The latest live stream before the place `*at` that this one may continue, whose place `*at` becomes; or
 * NULL. */
static struct live_stream *find_earlier(const struct live_stream *live_stream, size_t *at)
{
    struct live_stream *const *successions = live_stream->feed->hub->successions;
    while (*at && successions[*at - 1]->stream_hash == live_stream->stream_hash) {
        struct live_stream *other = successions[--*at];
        if (share_stream(other, live_stream) && starts_before(other, live_stream))
            return other;
    }
    return NULL;
}

/* Of the earlier file's packet: MATCH_SAME if it has all the events of the later one's. */
enum match { MATCH_NONE, MATCH_SAME, MATCH_SHORTER, MATCH_DIFFERENT };

static enum match compare_copies(struct live_stream *earlier, const struct frame *known,
                                 struct live_stream *live_stream, const struct frame *frame,
                                 runnel_error *err)
{
    struct window windows[2];
    struct packet_copy copies[] = { { &windows[0], known->offset, 0 }, { &windows[1], frame->offset, 0 } };
    window_open(&windows[0], live_stream->feed->hub->reading, earlier->file, COMPARED_BYTES);
    window_open(&windows[1], live_stream->feed->hub->reading, live_stream->file, COMPARED_BYTES);
    bool agree = packets_agree(&copies[0], &copies[1], err);
    window_close(&windows[0]);
    window_close(&windows[1]);
    if (agree && copies[0].bits >= copies[1].bits)
        return MATCH_SAME;
    return agree && !packet_is_protected(&frame->facts.protection) ? MATCH_SHORTER : MATCH_DIFFERENT;
}

/* Compares a packet with the one of the same number in an earlier file, if that can still be read. A
 * shorter copy raises `*given_bits` to where its events end. */
static enum match match_in(struct live_stream *earlier, struct live_stream *live_stream,
                           const struct frame *frame, uint64_t *given_bits)
{
    runnel_error unreadable = { 0 };
    const bool is_held = earlier->descriptor >= 0;
    if (!earlier->is_on_disk || earlier->is_void ||
        (!is_held && !live_stream_open_file(earlier, &unreadable)))
        return MATCH_NONE;
    enum match match = MATCH_NONE;
    struct frame other = { .stop = live_stream->repeated_file == earlier->file ? live_stream->repeated_offset
                                                                               : 0 };
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every live stream has a file */
    while (!match && other.stop < earlier->file->size &&
           packet_probe(live_stream->feed->hub->reading, earlier->file, other.stop, &other, &unreadable) &&
           other.stop > other.offset && other.facts.sequence <= frame->facts.sequence)
        if (other.facts.sequence == frame->facts.sequence)
            match = compare_copies(earlier, &other, live_stream, frame, &unreadable);
    if (match == MATCH_SHORTER)
        *given_bits = MAX(*given_bits, other.facts.content_bits);
    if (match == MATCH_SAME) {
        live_stream->repeated_file = earlier->file;
        live_stream->repeated_offset = other.offset;
    }
    if (!is_held)
        live_stream_close_file(earlier);
    return match;
}

static struct live_stream *find_predecessor(struct live_stream *live_stream)
{
    size_t at = place_of(live_stream);
    struct live_stream *latest = can_continue(live_stream) ? find_earlier(live_stream, &at) : NULL;
    uint64_t given_bits = 0;
    /* Two filtered copies of one stream do not continue each other. They are read side by side. */
    bool is_other_copy = latest && live_stream->first.facts.sequence_mask &&
                         match_in(latest, live_stream, &live_stream->first, &given_bits) == MATCH_DIFFERENT;
    return is_other_copy ? NULL : latest;
}

void live_stream_stop_following(struct live_stream *live_stream)
{
    struct live_stream *after = live_stream->after;
    if (!after)
        return;
    struct live_stream **link = &after->followers;
    while (*link != live_stream)
        link = &(*link)->next_follower;
    *link = live_stream->next_follower;
    after->follower_count--;
    live_stream->after = NULL;
    live_stream_wake(after); /* It may be freed now. */
}

enum live_stream_state live_stream_place(struct live_stream *live_stream)
{
    if (!live_stream->after && (live_stream->after = find_predecessor(live_stream))) {
        live_stream->next_follower = live_stream->after->followers;
        live_stream->after->followers = live_stream;
        live_stream->after->follower_count++;
    }
    const struct live_stream *after = live_stream->after;
    if (after && !live_stream_may_follow(live_stream))
        return LIVE_STREAM_QUEUED;
    if (after) {
        live_stream->stream.loss_counters.current = after->stream.loss_counters.current;
        live_stream->rank = after->rank;
        live_stream->is_ranked = false;
    }
    live_stream_stop_following(live_stream);
    live_stream->is_placed = true;
    return LIVE_STREAM_BUSY;
}

bool live_stream_repeats(struct live_stream *live_stream, const struct frame *frame)
{
    const struct packet_facts *facts = &frame->facts;
    const struct stream_counters *counters = &live_stream->stream.loss_counters.current;
    if (live_stream->stream.frame.facts.stream || !counters->packet_count ||
        facts->sequence_mask != UINT64_MAX || facts->sequence > counters->sequence ||
        facts->begin > counters->begin)
        return false;
    /* No packet of a sealed trace is dropped as a repeat, since it would then go unverified. */
    if (facts->protection.trace_id)
        return false;
    struct live_stream *last_match = live_stream->repeated_file ? live_stream->repeated_file->keeper : NULL;
    uint64_t given_bits = 0;
    if (last_match && match_in(last_match, live_stream, frame, &given_bits) == MATCH_SAME)
        return true;
    size_t at = place_of(live_stream);
    for (struct live_stream *earlier; (earlier = find_earlier(live_stream, &at));)
        if (match_in(earlier, live_stream, frame, &given_bits) == MATCH_SAME)
            return true;
    live_stream->stream.given_bits = given_bits;
    return false;
}
