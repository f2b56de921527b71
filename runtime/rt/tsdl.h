/* The CTF 1.8 that describes the runtime's packets, and the events of macros. */
#ifndef RT_TSDL_H
#define RT_TSDL_H

#include "rt/fields.h"

/* The packet header and context are `struct packet_head`. The arguments are string literals. */
#define TSDL_PACKETS(uuid, offset_seconds, offset_nanoseconds)                                               \
    "/* CTF 1.8 */\n"                                                                                        \
    "typealias integer { size = 16; align = 8; } := u16;\n"                                                  \
    "typealias integer { size = 32; align = 8; } := u32;\n"                                                  \
    "typealias integer { size = 64; align = 8; } := u64;\n"                                                  \
    "trace {\n"                                                                                              \
    "    major = 1; minor = 8; byte_order = le; uuid = \"" uuid "\";\n"                                      \
    "    packet.header := struct { u32 magic; u32 stream_instance_id; };\n"                                  \
    "};\n"                                                                                                   \
    "clock {\n"                                                                                              \
    "    name = monotonic; description = \"CLOCK_MONOTONIC\"; freq = 1000000000; absolute = true;\n"         \
    "    offset_s = " offset_seconds "; offset = " offset_nanoseconds ";\n"                                  \
    "};\n"                                                                                                   \
    "typealias integer { size = 32; align = 8; map = clock.monotonic.value; } := time32;\n"                  \
    "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time64;\n"                  \
    "stream {\n"                                                                                             \
    "    packet.context := struct {\n"                                                                       \
    "        u32 packet_size; u32 content_size; time64 timestamp_begin; time64 timestamp_end;\n"             \
    "        u64 events_discarded; u64 packet_seq_num;\n"                                                    \
    "        u32 vpid; u32 vtid; integer { size = 8; align = 8; encoding = UTF8; } procname[16];\n"          \
    "    } align(256);\n"                                                                                    \
    "    event.header := struct {\n"                                                                         \
    "        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;\n"                                   \
    "        variant <id> {\n"                                                                               \
    "            struct { time32 timestamp; } compact;\n"                                                    \
    "            struct { u64 id; time64 timestamp; } extended;\n"                                           \
    "        } v;\n"                                                                                         \
    "    };\n"                                                                                               \
    "};\n"

enum { COMPACT_HEADER_BYTES = 6, EXTENDED_HEADER_BYTES = 18, EXTENDED_ID = 65535 };

/* All that comes before the event classes of macros, with blanks, in pieces that end with NULL. */
extern const char *const tsdl_preamble[];

/* Text in memory of a fixed size. What does not fit is left out, and still counted in `size`. */
struct bounded_text {
    char *bytes;
    size_t size, room;
};

/* The rest is safe in a signal handler. */

/* Appends an event class but for its id, so that equal classes have equal text. */
void tsdl_begin_class(struct bounded_text *text, const runnel_rt_description *site, const char *name_suffix,
                      const struct payload *payload);

void tsdl_end_class(struct bounded_text *text, uint32_t id);

#endif
