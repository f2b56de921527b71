/* Arenas, buffers and maps. */
#include "base/buffer.h"
#include "base/map.h"
#include "support/test.h"

static void test_arena_memory_is_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct arena arena = { 0 };
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        size_t size = (size_t)random_below(&seed, i % 100 ? 100 : 100000);
        char *memory = arena_alloc(&arena, size, 1, &err);
        CHECK("aligned", memory && (uintptr_t)memory % 8 == 0);
        CHECK("zeroed", !memchr(memory, 1, size));
        memset(memory, 1, size);
        if (i % 700 == 0)
            arena_reset(&arena);
    }
    CHECK_TEXT("printf", arena_printf(&arena, &err, "%s-%d", "a", 7), "a-7");
    CHECK_TEXT("a copy ends in a null byte", arena_copy(&arena, "abc", 2, &err), "ab");
    arena_free(&arena);
}

static void test_arena_refuses_too_much(void **state)
{
    (void)state;
    runnel_error limit = { 0 }, overflow = { 0 };
    struct arena arena = { .limit = 1 << 20 };
    CHECK("within the limit", arena_alloc(&arena, 1, 600000, &limit));
    CHECK("past it", !arena_alloc(&arena, 1, 600000, &limit) && limit.code == RUNNEL_LIMIT);
    CHECK("overflow", !arena_alloc(&arena, SIZE_MAX / 2, 4, &overflow) && overflow.code == RUNNEL_NO_MEMORY);
    arena_free(&arena);
    CHECK_U64("the limit outlasts freeing", arena.limit, 1 << 20);
}

static void test_arrays_and_maps_keep_their_content_as_they_grow(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct arena arena = { 0 };
    struct map map = { 0 };
    const char **names = NULL;
    size_t count = 0;
    CHECK("an empty map", !map_get_text(&map, ""));
    for (int i = 0; i < 1000; i++) {
        const char *name = arena_printf(&arena, &err, "%0*d", i % 20, i);
        *ARENA_APPEND(&arena, const char *, names, count, &err) = name;
        map_put_text(&map, &arena, name, "replaced", &err);
        map_put_text(&map, &arena, name, name, &err);
    }
    CHECK_U64("count", map.count, count);
    for (size_t i = 0; i < count; i++)
        CHECK(names[i], map_get_text(&map, names[i]) == names[i]);
    CHECK("absent", !map_get_text(&map, "x"));
    arena_free(&arena);
}

static void test_buffer_grows_and_remembers_a_failure(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct buffer buffer = { 0 };
    CHECK_TEXT("empty", buffer_text(&buffer), "");
    for (int i = 0; i < 1000; i++) {
        buffer_printf(&buffer, "%03d", i);
        buffer_add_char(&buffer, ' ');
    }
    CHECK_TEXT("end", buffer_text(&buffer) + 3992, "998 999 ");
    CHECK("fine so far", buffer_check(&buffer, &err));
    CHECK("too much", !buffer_reserve(&buffer, SIZE_MAX - 8));
    buffer_add_text(&buffer, "more");
    CHECK("the failure sticks", !buffer_check(&buffer, &err) && err.code == RUNNEL_NO_MEMORY);
    CHECK_TEXT("no half text", buffer_text(&buffer), "");
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arena_memory_is_zeroed_aligned_and_apart),
        cmocka_unit_test(test_arena_refuses_too_much),
        cmocka_unit_test(test_arrays_and_maps_keep_their_content_as_they_grow),
        cmocka_unit_test(test_buffer_grows_and_remembers_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
