/* The notices that a stream gives about its bytes and its times. */
#ifndef INPUT_DAMAGE_H
#define INPUT_DAMAGE_H

#include "input/stream.h"

/* `next` is the packet after the gap, or NULL. */
COLD void report_gap(struct stream *stream, const struct gap *gap, const struct frame *next);

/* Says, from the decoder, why the event at the cursor failed. */
COLD void describe_bad_event(const struct stream *stream, enum packet_cursor_result result,
                             runnel_error *cause);

/* The bytes from `offset` up to `end` are lost. `remedy` ends the message. */
COLD void report_lost_events(struct stream *stream, const runnel_error *cause, uint64_t offset, uint64_t end,
                             const char *remedy);

/* Events with no time may or may not lie in the selected time range, so leaving them out is a loss. A seek
 * passes them with no notice, since they sort first. */
COLD void report_no_time(const struct notice_sink *sink, const struct layout *layout,
                         const struct data_file *file);

/* These are about the current frame. */
COLD void report_skipped_packet(struct stream *stream, const char *why);
COLD void report_short_packet(struct stream *stream);
COLD void report_other_uuid(struct stream *stream);
COLD void report_mixed_classes(struct stream *stream);
COLD void report_step_back(struct stream *stream);
COLD void report_late_events(struct stream *stream);

#endif
