/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. The
 * later track waits for the earlier one, and takes over its counts of losses and its rank. */
#include "source/live/track.h"

#include "base/table.h"
#include "source/repeat.h"

enum { COMPARED_BYTES = 4096 };

static bool can_continue(const struct track *track)
{
    const struct packet_facts *facts = &track->first.facts;
    return (track->is_on_disk || track->is_from_ring) && track->has_first &&
           (facts->roles & ROLE_STREAM_ID) && packet_has_full_begin(facts) && facts->stream->clock &&
           facts->total_bytes != PACKET_UNSIZED;
}

/* Some tracers give all their traces one UUID, so the clocks must be the same too. */
static bool share_stream(const struct track *a, const struct track *b)
{
    const struct stream_class *of_a = a->span.cls, *of_b = b->span.cls;
    const char *uid_a = trace_uid(a->file->trace), *uid_b = trace_uid(b->file->trace);
    return of_a->id == of_b->id && a->span.stream_id == b->span.stream_id &&
           of_a->clock->frequency == of_b->clock->frequency &&
           of_a->clock->offset_seconds == of_b->clock->offset_seconds &&
           of_a->clock->offset_cycles == of_b->clock->offset_cycles &&
           (a->trace == b->trace || (uid_a && uid_b && strcmp(uid_a, uid_b) == 0));
}

static bool starts_before(const struct track *a, const struct track *b)
{
    const struct packet_facts *of_a = &a->first.facts, *of_b = &b->first.facts;
    if (of_a->begin == of_b->begin && of_a->sequence == of_b->sequence)
        return a->file->origin.index < b->file->origin.index;
    return of_a->begin <= of_b->begin && (!of_a->sequence_mask || of_a->sequence < of_b->sequence) &&
           (of_a->sequence_mask || of_a->begin < of_b->begin);
}

static uint64_t hash_stream(const struct track *track)
{
    const char *uid = trace_uid(track->file->trace);
    uint64_t hash = uid ? 0 : track->file->trace->index;
    for (; uid && *uid; uid++)
        hash = 31 * hash + (uint8_t)*uid;
    return (65599 * hash + track->span.cls->id) * 65599 + track->span.stream_id;
}

static bool sorts_before(const struct track *a, const struct track *b)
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

/* Where the track is, or belongs, in the hub's successions. */
static size_t place_of(const struct track *track)
{
    const struct hub *hub = track->feed->hub;
    size_t low = 0, high = hub->succession_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorts_before(hub->successions[middle], track))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool track_join_successions(struct track *track, runnel_error *err)
{
    struct hub *hub = track->feed->hub;
    if (!can_continue(track))
        return true;
    if (!TABLE_RESERVE(hub->successions, hub->succession_capacity, hub->succession_count, err))
        return false;
    track->stream_hash = hash_stream(track);
    struct track **place = hub->successions + place_of(track),
                 **end = hub->successions + hub->succession_count++;
    memmove(place + 1, place, (size_t)(end - place) * sizeof(struct track *));
    *place = track;
    return true;
}

void track_leave_successions(struct track *track)
{
    struct hub *hub = track->feed->hub;
    size_t at = place_of(track);
    if (at < hub->succession_count && hub->successions[at] == track)
        memmove(hub->successions + at, hub->successions + at + 1,
                (--hub->succession_count - at) * sizeof(struct track *));
}

/* The latest track before the place `*at` that this one may continue, whose place `*at` becomes; or NULL. */
static struct track *find_earlier(const struct track *track, size_t *at)
{
    struct track *const *successions = track->feed->hub->successions;
    while (*at && successions[*at - 1]->stream_hash == track->stream_hash) {
        struct track *other = successions[--*at];
        if (share_stream(other, track) && starts_before(other, track))
            return other;
    }
    return NULL;
}

/* Of the earlier file's packet: MATCH_SAME if it has all the events of the later one's. */
enum match { MATCH_NONE, MATCH_SAME, MATCH_SHORTER, MATCH_DIFFERENT };

static enum match compare_copies(struct track *earlier, const struct frame *known, struct track *track,
                                 const struct frame *frame, runnel_error *err)
{
    struct window windows[2];
    struct packet_copy copies[] = { { &windows[0], known->offset, 0 }, { &windows[1], frame->offset, 0 } };
    window_open(&windows[0], track->feed->hub->reading, earlier->file, COMPARED_BYTES);
    window_open(&windows[1], track->feed->hub->reading, track->file, COMPARED_BYTES);
    bool agree = packets_agree(&copies[0], &copies[1], err);
    window_close(&windows[0]);
    window_close(&windows[1]);
    if (agree && copies[0].bits >= copies[1].bits)
        return MATCH_SAME;
    return agree && !packet_is_protected(&frame->facts.protection) ? MATCH_SHORTER : MATCH_DIFFERENT;
}

/* Compares a packet with the one of the same number in an earlier file, if that can still be read. A
 * shorter copy raises `*given_bits` to where its events end. */
static enum match match_in(struct track *earlier, struct track *track, const struct frame *frame,
                           uint64_t *given_bits)
{
    runnel_error unreadable = { 0 };
    const bool is_held = earlier->descriptor >= 0;
    if (!earlier->is_on_disk || earlier->is_void || (!is_held && !track_open_file(earlier, &unreadable)))
        return MATCH_NONE;
    enum match match = MATCH_NONE;
    struct frame other = { .stop = track->repeated_file == earlier->file ? track->repeated_offset : 0 };
    while (!match && other.stop < earlier->file->size &&
           span_probe(track->feed->hub->reading, earlier->file, other.stop, &other, &unreadable) &&
           other.stop > other.offset && other.facts.sequence <= frame->facts.sequence)
        if (other.facts.sequence == frame->facts.sequence)
            match = compare_copies(earlier, &other, track, frame, &unreadable);
    if (match == MATCH_SHORTER)
        *given_bits = MAX(*given_bits, other.facts.content_bits);
    if (match == MATCH_SAME) {
        track->repeated_file = earlier->file;
        track->repeated_offset = other.offset;
    }
    if (!is_held)
        track_close_file(earlier);
    return match;
}

static struct track *find_predecessor(struct track *track)
{
    size_t at = place_of(track);
    struct track *latest = can_continue(track) ? find_earlier(track, &at) : NULL;
    uint64_t given_bits = 0;
    /* Two filtered copies of a stream are read side by side. */
    bool is_other_copy = latest && track->first.facts.sequence_mask &&
                         match_in(latest, track, &track->first, &given_bits) == MATCH_DIFFERENT;
    return is_other_copy ? NULL : latest;
}

void track_stop_following(struct track *track)
{
    struct track *after = track->after;
    if (!after)
        return;
    struct track **link = &after->followers;
    while (*link != track)
        link = &(*link)->next_follower;
    *link = track->next_follower;
    after->follower_count--;
    track->after = NULL;
    track_wake(after); /* It may be freed now. */
}

enum track_state track_place(struct track *track)
{
    if (!track->after && (track->after = find_predecessor(track))) {
        track->next_follower = track->after->followers;
        track->after->followers = track;
        track->after->follower_count++;
    }
    const struct track *after = track->after;
    if (after && !track_may_follow(track))
        return TRACK_QUEUED;
    if (after) {
        track->stream.ledger.current = after->stream.ledger.current;
        track->rank = after->rank;
        track->is_ranked = false;
    }
    track_stop_following(track);
    track->is_placed = true;
    return TRACK_BUSY;
}

bool track_repeats(struct track *track, const struct frame *frame)
{
    const struct packet_facts *facts = &frame->facts;
    const struct account *account = &track->stream.ledger.current;
    if (track->stream.frame.facts.stream || !account->packet_count || facts->sequence_mask != UINT64_MAX ||
        facts->sequence > account->sequence || facts->begin > account->begin)
        return false;
    /* No packet of a sealed trace goes unverified. */
    if (facts->protection.trace_id)
        return false;
    struct track *last_match = track->repeated_file ? track->repeated_file->keeper : NULL;
    uint64_t given_bits = 0;
    if (last_match && match_in(last_match, track, frame, &given_bits) == MATCH_SAME)
        return true;
    size_t at = place_of(track);
    for (struct track *earlier; (earlier = find_earlier(track, &at));)
        if (match_in(earlier, track, frame, &given_bits) == MATCH_SAME)
            return true;
    track->stream.given_bits = given_bits;
    return false;
}
