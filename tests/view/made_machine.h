/* A trace of a made-up machine, with switches, wake-ups, spans, instants and a counter. */
#ifndef VIEW_MADE_MACHINE_H
#define VIEW_MADE_MACHINE_H

#include "support/sample.h"
#include "support/scratch.h"

#include "base/bits.h"

enum { CPUS = 2, THREADS = 5, MOST_DEPTH = 6 };
enum { SWITCH, WAKING, MARK, LEVEL, ENTRY, EXIT = ENTRY + 2 };

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 64; signed = true; } := i64;\n"
    "typealias integer { size = 64; } := u64; trace { major = 1; minor = 8; byte_order = le; };\n"
    "env { domain = \"kernel\"; }; clock { name = c; offset_s = -1; };\n"
    "typealias integer { size = 64; map = clock.c.value; } := stamp;\n"
    "stream { packet.context := struct { u64 cpu_id; }; event.header := struct { u64 id; stamp timestamp; }; "
    "};\n"
    "event { id = 0; name = sched_switch; fields := struct { i64 prev_tid; i64 prev_state; i64 next_tid; }; "
    "};\n"
    "event { id = 1; name = sched_waking; fields := struct { i64 tid; }; };\n"
    "event { id = 2; name = mark; }; event { id = 3; name = level; fields := struct { i64 counter_value; }; "
    "};\n"
    "event { id = 4; name = a_entry; }; event { id = 5; name = b_entry; };\n"
    "event { id = 6; name = a_exit; }; event { id = 7; name = b_exit; };\n";

/* A made-up machine. Thread 0 is the idle one. */
struct machine {
    uint64_t seed, time, instant_count;
    struct buffer streams[CPUS];
    uint64_t running[CPUS];
    struct {
        bool is_asleep;
        size_t depth;
        uint64_t stack[MOST_DEPTH];
    } threads[THREADS + 1];
};

static inline void put(struct machine *machine, size_t cpu, uint64_t number)
{
    store_le64(&number, number);
    buffer_add(&machine->streams[cpu], &number, sizeof number);
}

static inline void put_header(struct machine *machine, size_t cpu, uint64_t id)
{
    put(machine, cpu, id);
    put(machine, cpu, machine->time);
    machine->instant_count += id < LEVEL;
}

static inline void schedule(struct machine *machine, size_t cpu)
{
    const uint64_t old = machine->running[cpu], next = random_below(&machine->seed, THREADS + 1);
    if (next == old || (next && next == machine->running[1 - cpu]))
        return;
    put_header(machine, cpu, machine->threads[next].is_asleep ? WAKING : SWITCH);
    if (!machine->threads[next].is_asleep) {
        machine->threads[old].is_asleep = old && random_below(&machine->seed, 2);
        put(machine, cpu, old);
        put(machine, cpu, machine->threads[old].is_asleep);
        machine->running[cpu] = next;
    }
    put(machine, cpu, next);
    machine->threads[next].is_asleep = false;
}

static inline void call_or_return(struct machine *machine, size_t cpu)
{
    size_t *depth = &machine->threads[machine->running[cpu]].depth;
    uint64_t *stack = machine->threads[machine->running[cpu]].stack;
    if (*depth == MOST_DEPTH || (*depth && random_below(&machine->seed, 3)))
        put_header(machine, cpu, EXIT + stack[--*depth]);
    else
        put_header(machine, cpu, ENTRY + (stack[(*depth)++] = random_below(&machine->seed, 2)));
}

/* Events come in bursts, with pauses of every length and on both sides of time 0. Returns how many of them
 * are neither of a span nor of the counter. */
static inline uint64_t write_trace(uint64_t seed, size_t event_count)
{
    struct machine machine = { .seed = seed };
    for (size_t cpu = 0; cpu < CPUS; cpu++)
        put(&machine, cpu, cpu);
    for (size_t i = 0; i < event_count; i++) {
        const size_t cpu = (size_t)random_below(&machine.seed, CPUS);
        const uint64_t kind = random_below(&machine.seed, 8);
        const uint64_t scale = random_below(&machine.seed, random_below(&machine.seed, 300) ? 8 : 36);
        machine.time +=
            (kind != 2 || !machine.running[cpu]) + random_below(&machine.seed, UINT64_C(1) << scale);
        if (kind < 2 || !machine.running[cpu]) {
            schedule(&machine, cpu);
        } else if (kind == 2) {
            put_header(&machine, cpu, MARK);
        } else if (kind == 3) {
            put_header(&machine, cpu, LEVEL);
            put(&machine, cpu, random_below(&machine.seed, 2000) - 500);
        } else {
            call_or_return(&machine, cpu);
        }
    }
    scratch_write("trace/metadata", metadata);
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        sample_write_file(cpu ? "trace/1" : "trace/0", machine.streams[cpu].data, machine.streams[cpu].size);
        buffer_free(&machine.streams[cpu]);
    }
    return machine.instant_count;
}

#endif
