/* What carries over from one packet of a stream to the next: the clock, and the tracer's counts of losses. */
#ifndef SOURCE_LEDGER_H
#define SOURCE_LEDGER_H

#include "source/cursor.h"

struct account {
    uint64_t class_id, stream_id;
    uint64_t packet_count;
    uint64_t sequence, discarded;
    uint64_t begin, end; /* Of the last packet, in cycles. */
    uint64_t clock, last_cycles;
};

/* A zeroed ledger is ready. One file may hold the packets of several streams. */
struct ledger {
    struct account current;
    struct account *others;
    size_t other_count;
};

/* Makes `current` the account of the stream that a packet belongs to. */
bool ledger_select(struct ledger *ledger, const struct packet_facts *facts, runnel_error *err);

/* How much a counter rose. A narrow one wraps; one of 64 bits that falls was restarted. */
static inline uint64_t counter_rise(uint64_t from, uint64_t to, uint64_t mask)
{
    return mask == UINT64_MAX && to < from ? 0 : (to - from) & mask;
}

/* How many packets the sequence numbers say are missing before this one. */
uint64_t account_missing_packets(const struct account *account, const struct packet_facts *facts);

/* Reports what the tracer lost before this packet, and enters the packet. After damage, missing packets are
 * part of that, and not the tracer's loss. */
void account_enter(struct account *account, const struct notice_sink *sink, const struct data_file *file,
                   const struct frame *frame, bool follows_damage);

void ledger_free(struct ledger *ledger);

/* A clock value as a notice gives it. `cls` may be NULL. */
int64_t notice_time(const struct data_file *file, const struct stream_class *cls, uint64_t cycles);

#endif
