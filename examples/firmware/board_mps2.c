/* Arm's MPS2 board with a Cortex-M3 (AN385), as QEMU emulates it. Files and exiting go through semihosting.
 */
#include "board.h"

#include <string.h>

/* link.ld places these. */
extern volatile struct {
    uint32_t control, reload, value;
} systick;
extern volatile struct {
    uint32_t control, value, reload;
} timer;
extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

enum { SEMIHOST_OPEN = 1, SEMIHOST_WRITE = 5, SEMIHOST_EXIT = 0x18 };
enum { OPEN_TO_WRITE_BYTES = 5, EXIT_OK = 0x20026, EXIT_FAILED = 0x20023 };
enum { SYSTICK_RUNS_AND_INTERRUPTS = 7, SYSTICK_PERIOD = 997 };

const char board_name[] = "mps2-an385";
static uintptr_t file;

int main(void);
void reset(void);

static uintptr_t semihost(uintptr_t operation, uintptr_t argument)
{
    uintptr_t result;
    __asm__ volatile("mov r0, %1\n mov r1, %2\n bkpt 0xab\n mov %0, r0"
                     : "=r"(result)
                     : "r"(operation), "r"(argument)
                     : "r0", "r1", "memory");
    return result;
}

static void fault(void)
{
    semihost(SEMIHOST_EXIT, EXIT_FAILED);
}

void reset(void)
{
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    semihost(SEMIHOST_EXIT, main() ? EXIT_FAILED : EXIT_OK);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[15])(void);
} vectors = { stack_top, { reset, fault, fault, fault, fault, fault, [14] = on_tick } };

void board_init(void)
{
    static const char name[] = "stream";
    const uintptr_t request[] = { (uintptr_t)name, OPEN_TO_WRITE_BYTES, sizeof name - 1 };
    file = semihost(SEMIHOST_OPEN, (uintptr_t)request);
    if (file == UINTPTR_MAX)
        fault();
    timer.reload = timer.value = UINT32_MAX;
    timer.control = 1;
}

void board_set_ticks(int on)
{
    systick.reload = SYSTICK_PERIOD;
    systick.control = on ? SYSTICK_RUNS_AND_INTERRUPTS : 0;
}

void board_work(void)
{
}

/* The timer counts down in 32 bits. The tracer calls this under its lock. */
uint64_t board_clock(void *unused)
{
    static uint64_t now;
    (void)unused;
    now += (uint32_t)(~timer.value - (uint32_t)now);
    return now;
}

uint32_t board_write(void *unused, const uint8_t *bytes, uint32_t size)
{
    const uintptr_t request[] = { file, (uintptr_t)bytes, size };
    (void)unused;
    return size - semihost(SEMIHOST_WRITE, (uintptr_t)request);
}

unsigned long board_lock(void)
{
    unsigned long was_masked;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(was_masked) : : "memory");
    return was_masked;
}

void board_unlock(unsigned long key)
{
    __asm__ volatile("msr primask, %0" : : "r"(key) : "memory");
}
