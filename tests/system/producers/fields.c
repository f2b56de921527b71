/* Traces seven events a round through LTTng-UST, from each processor in turn. Usage: fields ROUNDS SEED */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "fields-tp.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state ^ *state >> 32;
}

static void trace_round(unsigned round, uint64_t *state)
{
    static const uint64_t edges[] = { 0, 1, UINT64_MAX, INT64_MAX, UINT64_C(1) << 63, 0x80, 0x80008000 };
    static const double reals[] = { 0,      -0.0,   0.5,      100000,    999999.5, 1e-5,
                                    0.0001, 5e-324, INFINITY, -INFINITY, NAN };
    /* None is empty: babeltrace2 2.0 prints an earlier event's text in place of an empty one. */
    static const char texts[][32] = { "plain",
                                      "x",
                                      "tab\t, line\n, \"quote\" \\ '?'",
                                      "\a\b\033\f\r\v\001\177",
                                      "\xc3\xa9t\xc3\xa9 \xe2\x82\xac",
                                      "not \xff UTF-8" };
    uint64_t data[5];
    for (size_t i = 0; i < COUNT(data); i++)
        data[i] = next_random(state) >> next_random(state) % 64;
    uint64_t bits = round < COUNT(edges) ? edges[round] : next_random(state);
    double real;
    memcpy(&real, &bits, sizeof real);
    if (round < COUNT(reals))
        real = reals[round];

    lttng_ust_tracepoint(app, integers, round % 2 && round >= COUNT(edges) ? data[0] : bits);
    lttng_ust_tracepoint(app, reals, round < COUNT(reals) ? (float)real : (float)data[1] / 7, real);
    lttng_ust_tracepoint(app, labels, (int)(round % 13) - 6);
    lttng_ust_tracepoint(app, texts, texts[round % COUNT(texts)], 1 + round % 31);
    lttng_ust_tracepoint(app, lists, data, round % (COUNT(data) + 1));
    lttng_ust_tracepoint(app, keywords, (int)round);
    lttng_ust_tracepoint(app, empty);
}

static void move_to_next(const cpu_set_t *allowed, size_t *processor)
{
    do
        *processor = (*processor + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(*processor, allowed));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(*processor, &one);
    sched_setaffinity(0, sizeof one, &one);
}

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    if (argc != 3 || sched_getaffinity(0, sizeof allowed, &allowed))
        return 2;
    unsigned rounds = (unsigned)strtoul(argv[1], NULL, 10);
    uint64_t state = strtoull(argv[2], NULL, 10);
    size_t processor = 0;
    for (unsigned round = 0; round < rounds; round++) {
        if (round % (1 + rounds / 16) == 0)
            move_to_next(&allowed, &processor);
        trace_round(round, &state);
    }
    return 0;
}
