/* Traces from the main loop and from an interrupt, into one stream. */
#include "barectf.h"
#include "board.h"
#include "runnel_sink.h"

enum { PACKET_BYTES = 256, QUEUED_PACKETS = 4, SAMPLES = 2000 };

RUNNEL_PLATFORM(tracer, barectf_, default, (&platform->ctx))

static struct tracer tracer;
static struct runnel_sink sink;
static uint8_t queue[RUNNEL_SINK_SIZE(PACKET_BYTES, QUEUED_PACKETS)];
static volatile uint32_t ticks;

void on_tick(void)
{
    barectf_trace_tick(&tracer.ctx, ticks++);
}

static void take_sample(uint16_t number)
{
    const struct barectf_default_sample_motion motion = { (int16_t)(number - 1000), (int16_t)(number % 7) };
    barectf_trace_sample(&tracer.ctx, number, (float)(number % 16) / 4, &motion);
}

int main(void)
{
    board_init();
    tracer_start(&tracer, runnel_sink_init(&sink, queue, PACKET_BYTES, QUEUED_PACKETS, board_write, 0),
                 (struct barectf_platform_callbacks){ .timer_clock_get_value = board_clock });
    barectf_trace_boot(&tracer.ctx, board_name);

    board_set_ticks(1);
    for (unsigned i = 0; i < SAMPLES; i++) {
        board_work();
        take_sample((uint16_t)i);
        runnel_sink_drain(&sink);
    }
    board_set_ticks(0);

    barectf_trace_halt(&tracer.ctx, SAMPLES, ticks);
    barectf_flush(&tracer.ctx);
    return runnel_sink_drain(&sink) && !barectf_discarded_event_records_count(&tracer.ctx) ? 0 : 1;
}
