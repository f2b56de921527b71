/* Two threads count the primes below a million, a block at a time. Run it under `runnel record`. */
#include <pthread.h>
#include <runnel_trace.h>
#include <stdbool.h>
#include <stdio.h>

enum { BLOCK_SIZE = 50000, BLOCK_COUNT = 20 };

static unsigned next_block, total;

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

static unsigned count_primes(unsigned first)
{
    RUNNEL_SCOPE("count", first);
    unsigned count = 0;
    for (unsigned number = first; number < first + BLOCK_SIZE; number++)
        count += is_prime(number);
    return count;
}

static void *work(void *name)
{
    RUNNEL_SCOPE("work");
    for (unsigned block; (block = __atomic_fetch_add(&next_block, 1, __ATOMIC_RELAXED)) < BLOCK_COUNT;) {
        unsigned count = count_primes(block * BLOCK_SIZE);
        unsigned so_far = __atomic_add_fetch(&total, count, __ATOMIC_RELAXED);
        RUNNEL_LOG("%s found %u primes in block %u", (const char *)name, count, block);
        RUNNEL_COUNTER("primes", so_far);
    }
    return NULL;
}

int main(void)
{
    pthread_t helper;
    if (pthread_create(&helper, NULL, work, "the helper") != 0)
        return 1;
    work("the main thread");
    pthread_join(helper, NULL);
    RUNNEL_EVENT("done", total);
    printf("%u primes\n", total);
    return 0;
}
