#include "reader/trail.h"

enum {
    /* A tracer whose buffer is full drops the events that do not fit the last of a packet, and keeps smaller
     * ones that do. So a packet that counts discarded events may have gaps this close to its end. */
    DOUBTED_BITS = 512 * 8,
    GAP_KINDS =
        1 << RUNNEL_NOTICE_DAMAGE | 1 << RUNNEL_NOTICE_DISCARDED_EVENTS | 1 << RUNNEL_NOTICE_LOST_PACKETS,
};

void trail_start(struct trail *trail, struct trail *next)
{
    *trail = (struct trail){ .course = COURSE_FLAWLESS,
                             .next = next,
                             .packet_end = INT64_MAX,
                             .spare_cpu = next ? next->spare_cpu - 1 : -1 };
}

static void enter_packet(struct trail *trail, const struct packet *packet, bool has_discarded)
{
    const struct packet_facts *facts = &packet->facts;
    const struct clock_class *clock = facts->stream->clock;
    trail->origin = packet->origin;
    trail->serial = packet->serial;
    trail->doubted_from =
        has_discarded ? facts->content_bits - MIN(facts->content_bits, DOUBTED_BITS) : UINT64_MAX;
    trail->packet_end = clock && packet_has_end(facts) && facts->end >= facts->begin && facts->end
                            ? time_narrow(clock_time(clock, packet->origin->shift, facts->end))
                            : INT64_MAX;
}

void trail_note_batch(struct trail *trail, unsigned notice_kinds, const runnel_event *events, size_t count)
{
    struct course *course = &trail->course;
    const struct packet *packet = count ? events->packet : NULL;
    bool is_new_packet = !packet || packet->origin != trail->origin || packet->serial != trail->serial;
    if (notice_kinds & GAP_KINDS || (is_new_packet && course->blind_from != INT64_MAX)) {
        course->lost_until = count ? events->time : INT64_MAX;
        course->blind_from = INT64_MAX;
    }
    if (!packet) {
        course->end = trail->packet_end;
        course->has_ended = true;
        return;
    }
    if (is_new_packet)
        enter_packet(trail, packet, notice_kinds & 1 << RUNNEL_NOTICE_DISCARDED_EVENTS);
    for (size_t i = count; i && events[i - 1].start >= trail->doubted_from; i--)
        course->blind_from = MIN(course->blind_from, events[i - 1].time);
}

struct course trails_gather_gaps(const struct trail *first)
{
    struct course all = COURSE_FLAWLESS;
    for (const struct trail *trail = first; trail; trail = trail->next) {
        all.lost_until = MAX(all.lost_until, trail->course.lost_until);
        all.blind_from = MIN(all.blind_from, trail->course.blind_from);
    }
    return all;
}
