#include "support/sample.h"

#include "base/bits.h"

const char sample_metadata[] =
    "/* CTF 1.8 */\n"
    "typealias integer { size = 8; } := u8;\n"
    "typealias integer { size = 32; } := u32;\n"
    "typealias integer { size = 64; } := u64;\n"
    "trace { major = 1; minor = 8; byte_order = le; uuid = \"a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf\";\n"
    "    packet.header := struct { u32 magic; u32 stream_instance_id; }; };\n"
    "env { hostname = \"board\"; boots = 3; };\n"
    "clock { name = main; };\n"
    "typealias integer { size = 64; map = clock.main.value; } := time64;\n"
    "typealias integer { size = 16; map = clock.main.value; } := time16;\n"
    "stream { packet.context := struct { u32 packet_size; u32 content_size; time64 timestamp_begin;\n"
    "        time64 timestamp_end; u64 packet_seq_num; u32 events_discarded; u32 cpu_id; };\n"
    "    event.header := struct { u8 id; time16 timestamp; }; };\n"
    "event { name = tick; id = 1; loglevel = 6; fields := struct { u32 serial; }; };\n"
    "event { name = note; id = 2; fields := struct { u32 serial; string text; u8 size; u8 bytes[size]; }; "
    "};\n";

enum { LARGEST_EVENT = 96, TICK = 1, NOTE = 2 };

static void add_number(struct buffer *out, uint64_t number, size_t size)
{
    uint8_t bytes[8];
    store_le64(bytes, number);
    buffer_add(out, bytes, size);
}

static void add_head(struct buffer *out, const struct sample *sample, size_t size, size_t content,
                     uint64_t begin)
{
    const uint64_t fields[][2] = {
        { 0xC1FC1FC1, 4 }, { sample->id, 4 },   { size * 8, 4 },         { content * 8, 4 },
        { begin, 8 },      { sample->time, 8 }, { sample->sequence, 8 }, { sample->discarded, 4 },
        { sample->id, 4 },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_number(out, fields[i][0], (size_t)fields[i][1]);
}

/* A packet that is valid in every way, with one event whose serial no real one has. */
static void add_decoy(struct buffer *out, const struct sample *sample, uint64_t *seed)
{
    const size_t size = SAMPLE_HEAD_BYTES + 7;
    const struct sample old = { .id = sample->id };
    size_t start = out->size + 1,
           kept = (const size_t[]){ 4, SAMPLE_HEAD_BYTES, size }[random_below(seed, 3)];
    add_number(out, kept, 1);
    add_head(out, &old, size, size, 0);
    add_number(out, TICK | UINT64_C(0xFFFFFFFF) << 24, 7);
    out->size = start + kept;
}

static uint32_t add_event(struct buffer *out, struct sample *sample, size_t room, uint64_t *seed)
{
    uint32_t serial = sample->id << 20 | (uint32_t)sample_count(sample);
    bool is_note = room >= LARGEST_EVENT && random_below(seed, 2);
    sample->time += random_below(seed, 4) ? 1 + random_below(seed, 30000) : 0;
    add_number(out, is_note ? NOTE : TICK, 1);
    add_number(out, sample->time, 2);
    add_number(out, serial, 4);
    if (!is_note)
        return serial;
    buffer_printf(out, "%.*s%c", (int)random_below(seed, 12), "abcdefghijkl", 0);
    size_t count = (size_t)random_below(seed, 5);
    if (sample->embeds_packets)
        add_decoy(out, sample, seed);
    else
        add_number(out, count | random_next(seed) << 8, 1 + count);
    return serial;
}

void sample_add_packet(struct sample *sample, size_t size, uint64_t *seed)
{
    struct buffer body = { 0 };
    size = size ? size : 160 + (size_t)random_below(seed, 200);
    size_t start = sample->bytes.size, room = size - SAMPLE_HEAD_BYTES - (size_t)random_below(seed, 16);
    uint64_t begin = ++sample->time;
    while (room - body.size >= 7) {
        struct sample_event event = { .packet = start };
        event.serial = add_event(&body, sample, room - body.size, seed);
        event.time = (int64_t)sample->time;
        event.end = start + SAMPLE_HEAD_BYTES + body.size;
        buffer_add(&sample->events, &event, sizeof event);
    }
    add_head(&sample->bytes, sample, size, SAMPLE_HEAD_BYTES + body.size, begin);
    buffer_add(&sample->bytes, body.data, body.size);
    while (sample->bytes.size < start + size)
        buffer_add_char(&sample->bytes, 0);
    sample->sequence++;
    buffer_free(&body);
}

void sample_write_file(const char *path, const void *bytes, size_t size)
{
    /* Some file systems flush a file that is truncated and written again. */
    remove(path);
    FILE *file = fopen(path, "wb");
    CHECK(path, file && (!size || fwrite(bytes, 1, size, file) == size) && fclose(file) == 0);
}

void sample_free(struct sample *sample)
{
    buffer_free(&sample->bytes);
    buffer_free(&sample->events);
}

static void take_notice(void *context, const runnel_notice *notice)
{
    struct harvest *harvest = context;
    if (notice->severity == RUNNEL_REMARK)
        return;
    harvest->notices[notice->kind]++;
    harvest->last_notice = *notice;
}

runnel_reader *harvest_open(struct harvest *harvest, const char *path, const runnel_reader_opts *opts)
{
    runnel_error err = { 0 };
    runnel_reader_opts own = opts ? *opts : (runnel_reader_opts){ 0 };
    own.size = sizeof own;
    own.on_notice = take_notice;
    own.notice_context = harvest;
    harvest->count = 0;
    memset(harvest->notices, 0, sizeof harvest->notices);
    runnel_reader *reader = runnel_reader_open(path, &own, &err);
    CHECK_OK(path, &err);
    return reader;
}

void harvest_rest(struct harvest *harvest, runnel_reader *reader)
{
    runnel_error err = { 0 };
    const runnel_field *field = runnel_reader_field(reader, NULL, "serial", RUNNEL_U64, &err);
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL; harvest->count++) {
        uint64_t serial;
        CHECK("the harvest has room", harvest->count < SAMPLE_MOST_EVENTS);
        CHECK("every event has a serial", runnel_event_u64(event, field, &serial));
        runnel_event_time(event, &harvest->times[harvest->count]);
        harvest->serials[harvest->count] = (uint32_t)serial;
    }
    harvest->losses = *runnel_reader_losses(reader);
    runnel_reader_close(reader);
    CHECK_OK("reading", &err);
}

const struct harvest *harvest(const char *path)
{
    static struct harvest last;
    harvest_rest(&last, harvest_open(&last, path, NULL));
    return &last;
}

bool harvest_has(const struct harvest *harvest, uint32_t serial)
{
    for (size_t i = 0; i < harvest->count; i++)
        if (harvest->serials[i] == serial)
            return true;
    return false;
}
