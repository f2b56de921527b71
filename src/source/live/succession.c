/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. The
 * later track waits for the earlier one, and takes over its counts of losses and its rank. */
#include "source/live/track.h"

static bool can_continue(const struct track *track)
{
    const struct packet_facts *facts = &track->first.facts;
    return track->is_on_disk && track->has_first && (facts->roles & ROLE_STREAM_ID) &&
           packet_has_full_begin(facts) && facts->stream->clock && facts->total_bytes != PACKET_UNSIZED;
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

static struct track *find_predecessor(const struct track *track)
{
    const struct hub *hub = track->feed->hub;
    struct track *latest = NULL;
    for (size_t i = 0; can_continue(track) && i < hub->track_count; i++) {
        struct track *other = hub->tracks[i];
        if (other != track && can_continue(other) && share_stream(other, track) &&
            starts_before(other, track) && (!latest || starts_before(latest, other)))
            latest = other;
    }
    return latest;
}

enum track_state track_place(struct track *track)
{
    if (!track->after && (track->after = find_predecessor(track)))
        track->after->follower_count++;
    struct track *after = track->after;
    if (after && !track_may_follow(track))
        return TRACK_QUEUED;
    if (after) {
        track->stream.ledger.current = after->stream.ledger.current;
        track->rank = after->rank;
        track->is_ranked = false;
        after->follower_count--;
    }
    track->after = NULL;
    track->is_placed = true;
    return TRACK_BUSY;
}

bool track_repeats(const struct track *track, const struct packet_facts *facts)
{
    const struct account *account = &track->stream.ledger.current;
    return !track->stream.frame.facts.stream && account->packet_count && facts->sequence_mask == UINT64_MAX &&
           facts->sequence <= account->sequence && facts->begin <= account->begin;
}
