/* Traces four events a round through the tracer of device.yaml, into the files `control` and `samples` of the
 * current folder. With LOSSY, the control stream's back end is often full. Usage: device ROUNDS [LOSSY] */
#include "barectf.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static struct barectf_control_ctx control;
static struct barectf_samples_ctx samples;
static uint64_t now = 1, state = 1;

struct stream {
    void *tracer;
    FILE *file;
    bool is_lossy;
    _Alignas(8) uint8_t packet[512];
};

static uint64_t next_random(void)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 32;
}

static uint64_t read_clock(void *data)
{
    (void)data;
    return now;
}

static int is_full(void *data)
{
    return ((struct stream *)data)->is_lossy && next_random() % 2;
}

static void open_packet(void *data)
{
    if (((struct stream *)data)->tracer == &control)
        barectf_control_open_packet(&control, 1, (uint16_t)now);
    else
        barectf_samples_open_packet(&samples);
}

static void close_packet(void *data)
{
    struct stream *stream = data;
    if (stream->tracer == &control)
        barectf_control_close_packet(&control);
    else
        barectf_samples_close_packet(&samples);
    if (fwrite(stream->packet, sizeof stream->packet, 1, stream->file) != 1)
        exit(1);
}

static void trace_round(void)
{
    static const char *const names[] = { "left", "right", "a \"b\"" };
    uint64_t r = next_random();
    const int16_t raw[] = { -2048, 2047, (int16_t)(r % 2048), -1 };
    uint8_t task = r % 32;

    now += r % 3000;
    barectf_control_trace_bases(&control, task, (int8_t)r / 2, (int16_t)r / 32, (int64_t)r / INT32_MAX / 2, r,
                                r % 8);
    barectf_samples_trace_block(&samples, (float)(r % 1000) / 3, (double)r / 1e15, r % 5, raw, names + r % 2);
    now += r % 2;
    barectf_samples_trace_mark(&samples, (uint8_t)r);
    barectf_control_trace_state(&control, task, names[r % 3], (int8_t)((int)(r % 16) - 8));
}

int main(int argc, char **argv)
{
    static const char *const files[] = { "control", "samples" };
    static struct stream streams[] = { { .tracer = &control }, { .tracer = &samples } };
    const struct barectf_platform_callbacks callbacks = { .tick_clock_get_value = read_clock,
                                                          .is_backend_full = is_full,
                                                          .open_packet = open_packet,
                                                          .close_packet = close_packet };
    if (argc < 2)
        return 2;
    streams[0].is_lossy = argc > 2;
    for (int i = 0; i < 2; i++) {
        streams[i].file = fopen(files[i], "wb");
        if (!streams[i].file)
            return 1;
        barectf_init(streams[i].tracer, streams[i].packet, sizeof streams[i].packet, callbacks, &streams[i]);
        open_packet(&streams[i]);
    }
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
        trace_round();
    for (int i = 0; i < 2; i++) {
        if (barectf_packet_is_open(streams[i].tracer))
            close_packet(&streams[i]);
        if (fclose(streams[i].file))
            return 1;
    }
    return 0;
}
