/* A byte that picks one of a few layouts, then a data stream: framing, recovery, reordering and seeking. */
#include "reading.h"

#define START                                                                                                \
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16;"          \
    "typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64;"                      \
    "trace { major = 1; minor = 8; byte_order = le;"
#define END                                                                                                  \
    "event.header := struct { u8 id; u16 timestamp; }; };"                                                   \
    "event { name = a; id = 1; fields := struct { u8 x; }; };"                                               \
    "event { name = b; id = 2; fields := struct { string s; u8 n; u8 bytes[n]; }; };"
#define SIZES "}; stream { packet.context := struct { u16 packet_size; u16 content_size;"

static const char *const layouts[] = {
    START "packet.header := struct { u32 magic; u8 stream_instance_id; };" SIZES
          "u64 timestamp_begin; u64 timestamp_end; u8 packet_seq_num; u8 events_discarded; };" END,
    START "packet.header := struct { u32 magic; };" SIZES "u64 timestamp_begin; };" END,
    START SIZES "u16 timestamp_begin; };" END,
    START "}; stream {" END,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t take_all(const struct fuzzed_trace *trace, uint32_t flags, int64_t from)
{
    runnel_error err = { 0 };
    runnel_reader *reader = fuzzed_open(trace, flags, &err);
    uint64_t count = 0;
    runnel_reader_seek(reader, from, &err);
    while (runnel_reader_next(reader, &err))
        count++;
    runnel_reader_close(reader);
    if (failed(&err))
        abort();
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const char *layout = layouts[data[0] % COUNT_OF(layouts)];
    uint32_t flags = data[0] & 4 ? RUNNEL_RESYNC : 0;
    const struct fuzzed_trace trace = { memory_file(layout, strlen(layout)),
                                        memory_file(data + 1, size - 1) };
    uint64_t errors, count = fuzzed_count(&trace, flags, &errors);
    if (count != take_all(&trace, flags, INT64_MIN))
        abort();
    take_all(&trace, flags, data[0] >> 3);
    fuzzed_close(&trace);
    return 0;
}
