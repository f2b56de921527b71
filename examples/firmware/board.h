/* What the program needs from the machine that it runs on. The tracer includes this too, for the lock. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

extern const char board_name[];

/* Opens the file `stream` in the working folder, and starts the clock. */
void board_init(void);

/* While they are on, an interrupt calls on_tick() at short intervals. */
void board_set_ticks(int on);
void on_tick(void);

/* Stands for the time that real work takes. */
void board_work(void);

/* At 25 MHz. */
uint64_t board_clock(void *unused);

uint32_t board_write(void *unused, const uint8_t *bytes, uint32_t size);

/* Masks the interrupt, and returns what board_unlock() needs to put things back. */
unsigned long board_lock(void);
void board_unlock(unsigned long key);

#define BARECTF_LOCK(ctx) board_lock()
#define BARECTF_UNLOCK(ctx, key) board_unlock(key)

#endif
