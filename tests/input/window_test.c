/* How often a window reads. */
#include "support/test.h"

#include "input/window.h"

enum { FILE_BYTES = 1 << 20, HEADER_BYTES = 40 };

struct tally {
    uint64_t calls, bytes;
};

static bool read_zeros(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                       runnel_error *err)
{
    struct tally *tally = file->keeper;
    (void)offset, (void)err;
    memset(to, 0, size);
    tally->calls++;
    tally->bytes += size;
    return true;
}

static struct tally cover_every(uint64_t stride)
{
    struct tally tally = { 0 };
    const struct data_file file = { .size = FILE_BYTES, .read = read_zeros, .keeper = &tally };
    struct read_context reading = { .settings.window_bytes = 128 << 10 };
    struct window window;
    runnel_error err = { 0 };
    window_open(&window, &reading, &file, HEADER_BYTES);
    for (uint64_t offset = 0; offset + HEADER_BYTES <= FILE_BYTES; offset += stride)
        window_cover(&window, offset, HEADER_BYTES, &err);
    CHECK_OK("reading", &err);
    window_close(&window);
    read_context_free(&reading);
    return tally;
}

static void test_a_small_step_grows_only_while_reading_goes_straight_on(void **state)
{
    (void)state;
    CHECK_U64("headers alone", cover_every(4096).bytes, FILE_BYTES / 4096 * HEADER_BYTES);
    CHECK("a search through damage", cover_every(7).calls < 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        test_a_small_step_grows_only_while_reading_goes_straight_on) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
