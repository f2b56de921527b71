/* Guessing from a few of a large file's packets whether it is worth reading all their headers. */
#include "input/layout.h"

enum { MOST_LOOKS = 16, PACKETS_PER_LOOK = 256, LEAST_SEARCHED_BYTES = 1 << 16 };

struct sampler {
    struct read_context *reading;
    const struct data_file *file;
    struct frame known; /* The latest packet that was seen to be in its place. */
    uint64_t size;      /* The usual one. */
    runnel_error *err;
};

/* With narrow times, only sequence numbers that match the distance show that a packet is in its place. */
static bool is_out_of_place(const struct sampler *sampler, const struct frame *frame)
{
    const struct packet_facts *known = &sampler->known.facts, *facts = &frame->facts;
    const uint64_t distance = frame->offset - sampler->known.offset;
    if (facts->stream != known->stream || facts->stream_id != known->stream_id ||
        frame->cpu != sampler->known.cpu)
        return true;
    if (packet_has_full_begin(facts))
        return facts->begin < known->begin;
    return facts->sequence_mask &&
           (distance % sampler->size ||
            ((facts->sequence - known->sequence - distance / sampler->size) & facts->sequence_mask));
}

static bool find_near(const struct sampler *sampler, uint64_t offset, struct frame *frame)
{
    uint64_t end = add_saturating(offset, MAX(4 * sampler->size, (uint64_t)LEAST_SEARCHED_BYTES));
    return packet_probe(sampler->reading, sampler->file, offset, frame, sampler->err) ||
           (!failed(sampler->err) &&
            packet_search(sampler->reading, sampler->file, offset, end, frame, sampler->err));
}

/* Filler may follow the last packet, so this looks further and further back, and then reads on to the end. */
static bool find_last(const struct sampler *sampler, uint64_t count, struct frame *last)
{
    for (uint64_t back = 1; back < count && !failed(sampler->err); back *= 2) {
        if (!find_near(sampler, sampler->known.offset + (count - back) * sampler->size, last))
            continue;
        const struct packet_range_request request = { .range_bytes = UINT64_MAX,
                                                      .most_packets = SIZE_MAX,
                                                      .start = last->offset };
        struct packet_range_list rest = { 0 };
        if (packet_ranges_find(sampler->reading, sampler->file, &request, &rest, sampler->err) && rest.count)
            *last = rest.last;
        packet_range_list_free(&rest);
        return true;
    }
    return false;
}

bool rest_may_be_odd(struct read_context *reading, const struct packet_range_list *sample, uint64_t few,
                     runnel_error *err)
{
    struct sampler sampler = { reading, sample->items[0].file, sample->last, sample->last.facts.total_bytes,
                               err };
    const uint64_t start = sampler.known.offset, count = (sampler.file->size - start) / sampler.size;
    struct frame last, frame;
    if (count <= MAX(few, 1))
        return true;
    /* In a small file whose packets vary in size, searching would cost more than reading every header. */
    if (count <= SMALL_FILE_PACKETS
            ? !packet_probe(reading, sampler.file, start + (count - 1) * sampler.size, &last, err)
            : !find_last(&sampler, count, &last))
        return count <= SMALL_FILE_PACKETS;
    const uint64_t looks = MIN(count / PACKETS_PER_LOOK, (uint64_t)MOST_LOOKS);
    for (uint64_t i = 1; i < looks && !failed(err); i++) {
        if (!find_near(&sampler, start + count / looks * i * sampler.size, &frame) ||
            frame.offset >= last.offset)
            continue;
        if (is_out_of_place(&sampler, &frame))
            return true;
        sampler.known = frame;
    }
    /* If a ring has exactly as many packets as its sequence numbers have values, they show no jump where it
     * wrapped. */
    const struct packet_facts *first = &sample->first.facts;
    return is_out_of_place(&sampler, &last) ||
           (first->sequence_mask && !((first->sequence - last.facts.sequence - 1) & first->sequence_mask));
}
