/* Telling packets that were lost from those that only lie elsewhere, in a file that is read in its own order.
 */
#ifndef INPUT_MISPLACED_H
#define INPUT_MISPLACED_H

#include "input/stream.h"

bool recall_predecessor(struct stream *stream, runnel_error *err);

/* Where the sequence numbers jump, sets the stream's counters to those of the packet that was written before
 * the one being entered, wherever in the file that is. The first jump costs a look at all the file's headers.
 */
static inline bool follow_true_predecessor(struct stream *stream, runnel_error *err)
{
    const struct stream_counters *counters = &stream->loss_counters.current;
    const struct packet_facts *facts = &stream->frame.facts;
    return !counters->packet_count || !((facts->sequence - counters->sequence - 1) & facts->sequence_mask) ||
           recall_predecessor(stream, err);
}

#endif
