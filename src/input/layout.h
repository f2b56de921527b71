/* Which data streams there are, and where the packets of each lie. */
#ifndef INPUT_LAYOUT_H
#define INPUT_LAYOUT_H

#include "input/discover.h"
#include "input/packet_range.h"

/* One data stream: usually one file, but it may be spread over several, or share one. */
struct layout {
    struct packet_range *ranges; /* In reading order; never empty. */
    size_t range_count;
    bool is_sampled;  /* Its order is that of its file, of which only some packets were looked at. */
    bool is_scanned;  /* The packet ranges have their times. Until then, each is a whole file. */
    bool is_seekable; /* Scanned, with times that never decrease. */
    bool is_checked;  /* Its events were compared with those times. */
    /* The whole input is so small that every event can be compared with its packet's times. */
    bool is_small;
    bool needs_times; /* A time range applies, which leaves out packets that have no clock. */
    bool has_stream_id;
    /* The stream is one CPU's, and other CPUs advance the same counter. */
    bool shares_sequence, shares_discarded;
    uint64_t packet_size; /* Of its first packet, if reading can start at any packet; else 0. */
    /* If this is only a part of a stream, the packet that comes before it; otherwise NULL. */
    const struct stream_counters *before;
};

/* In the order that breaks ties between events of the same time. */
struct layouts {
    struct layout *items;
    size_t count, capacity;
    /* NULL, or for each item a copy that has been scanned and checked; one with no ranges has not. */
    struct layout *checked;
    /* Set it before building, to let a sample do for a file that would otherwise have all its headers read.
     * If any was skipped, the layouts are provisional: they are right only if layouts_confirm() says so. */
    bool may_be_provisional;
    const struct data_file **skipped_files;
    size_t skipped_count, skipped_capacity;
    struct arena kept_ranges;
};

/* The packet ranges from `first` up to, but not including, `end`. */
struct extent {
    size_t first, end;
};

/* A file that cannot be read is left out, with a notice. */
bool layouts_build(struct layouts *layouts, struct read_context *reading, const struct catalog *catalog,
                   runnel_error *err);

/* Reads the headers that provisional layouts skipped. False if a file turns out not to be one stream in
 * order, or with `err` set. */
bool layouts_confirm(const struct layouts *layouts, struct read_context *reading, runnel_error *err);

void layouts_free(struct layouts *layouts);

/* The copy has packet ranges of its own, for the caller to free. */
bool layout_copy(struct layout *copy, const struct layout *original, runnel_error *err);

/* For qsort(): the order that breaks ties. */
int layouts_compare(const void *left, const void *right);

/* Takes over the packet ranges, even on failure. */
struct layout *layouts_add(struct layouts *layouts, struct packet_range_list *ranges, runnel_error *err);

enum { SMALL_FILE_PACKETS = 4096 };

/* From sample.c. Reads a few packet headers past the file's first ones, and says whether they suggest several
 * streams or packets out of order. Always true for a file of at most `few` packets. */
bool rest_may_be_odd(struct read_context *reading, const struct packet_range_list *sample, uint64_t few,
                     runnel_error *err);

/* From join.c: makes one stream of those that continue each other in several files. */
bool layouts_join(struct layouts *layouts, struct read_context *reading, runnel_error *err);

/* The rest is from seek.c. */

/* The size of a packet range: small enough that a seek reads little in vain, and large enough that memory
 * stays flat. */
static inline uint64_t packet_range_bytes_for(const struct data_file *file)
{
    return MAX(file->size >> 12, UINT64_C(16) << 10);
}

/* Reads every packet header of the stream, unless that was done. No stream may be open on it. */
bool layout_scan_headers(struct layout *layout, struct read_context *reading, runnel_error *err);

/* Finds packet ranges only in order to cut the stream into parts, for which an index may be used. The result
 * cannot be used to seek. */
bool layout_outline(struct layout *layout, struct read_context *reading, runnel_error *err);

/* Finds, by binary search where times allow it, the packet ranges that can hold events from `begin` to `end`.
 */
bool layout_seek(struct layout *layout, struct read_context *reading, struct wide begin, struct wide end,
                 struct extent *extent, runnel_error *err);

/* From the earliest begin of its packets to their latest end. False if its packets do not say. */
bool layout_time_range(struct layout *layout, struct read_context *reading, struct wide *begin,
                       struct wide *end, runnel_error *err);

void layout_set_scanned(struct layout *layout);

static inline const struct trace_folder *layout_folder(const struct layout *layout)
{
    return layout->ranges[0].file->folder;
}

#endif
