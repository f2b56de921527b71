/* Which models share their fields, and what each keeps for itself. */
#include "ctf/metadata/metadata.h"
#include "ctf/model/sharing.h"
#include "support/allocation.h"

static const char first_text[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; uuid = \"00000000-0000-0000-0000-000000000001\";"
    "    packet.header := struct { u8 stream_id; }; };"
    "env { vpid = 7; procname = \"first\"; width = 2; };"
    "clock { name = c; freq = 1000; offset_s = 5; }; clock { name = d; };"
    "stream { id = 0; event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; "
    "}; };"
    "stream { id = 1; };"
    "event { name = a; id = 0; stream_id = 0; loglevel = 3; fields := struct {"
    "    integer { size = 16; signed = 0; base = 10; } n; u8 m; u8 fixed[env.width]; u8 list[n];"
    "    enum : u8 { x = 1, y = 2 } tag; variant <tag> { u8 x; string y; } choice; }; };"
    "event { name = b; id = 0; stream_id = 1; };"
    "event { name = c; id = 4; stream_id = 0; };";

struct pair {
    struct arena arena;
    struct model *first, *second;
};

/* The first text, with one part of it replaced. */
static struct model *parse(const char *from, const char *to, runnel_error *err)
{
    char text[2 * sizeof first_text];
    const char *at = strstr(first_text, from);
    CHECK(from, at);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - first_text), first_text, to, at + strlen(from));
    return metadata_parse("metadata", text, strlen(text), NULL, err);
}

static void share(struct pair *pair, const char *from, const char *to, runnel_error *err)
{
    struct originals originals = { 0 };
    *pair = (struct pair){ .first = parse("", "", err) };
    pair->first = pair->first ? model_share(&originals, &pair->arena, pair->first, err) : NULL;
    pair->second = pair->first ? parse(from, to, err) : NULL;
    pair->second = pair->second ? model_share(&originals, &pair->arena, pair->second, err) : NULL;
}

static void free_pair(struct pair *pair)
{
    model_free(pair->first);
    model_free(pair->second);
    arena_free(&pair->arena);
}

static void check_ctf2_text(const char *why, const struct model *got, const struct model *want)
{
    struct buffer texts[2] = { 0 };
    runnel_error err = { 0 };
    metadata_write(got, METADATA_CTF2, &texts[0], &err);
    metadata_write(want, METADATA_CTF2, &texts[1], &err);
    CHECK_OK(why, &err);
    CHECK_TEXT(why, buffer_text(&texts[0]), buffer_text(&texts[1]));
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
}

static void test_what_may_differ(void **state)
{
    (void)state;
    static const struct {
        const char *why, *from, *to;
        bool is_shared;
    } rows[] = {
        { "the UUID", "0001\"", "0002\"", true },
        { "a number of the environment", "vpid = 7", "vpid = 12345", true },
        { "a text of the environment", "\"first\"", "\"second\"", true },
        { "a clock's offset", "offset_s = 5", "offset_s = -6; offset = 3", true },
        { "a clock's frequency", "freq = 1000", "freq = 3; description = \"slow\"", true },
        { "a comment", "env {", "/* more */ env {", true },
        { "an entry's type", "vpid = 7", "vpid = \"7\"", false },
        { "an entry's name", "vpid", "pid", false },
        { "an entry that is a length", "width = 2", "width = 3", false },
        { "the byte order", "= le", "= be", false },
        { "the clock of a timestamp", "clock.c.", "clock.d.", false },
        { "an event's name", "name = b", "name = z", false },
        { "an event's id", "id = 4", "id = 5", false },
        { "an event's stream", "id = 4; stream_id = 0", "id = 4; stream_id = 1", false },
        { "a log level", "loglevel = 3", "loglevel = 4", false },
        { "a width", "size = 16", "size = 24", false },
        { "a base", "base = 10", "base = 16", false },
        { "a member's name", "u8 m", "u8 k", false },
        { "the field that is a length", "list[n]", "list[m]", false },
        { "a label's value", "y = 2", "y = 3", false },
        { "a label", "y = 2", "y = 2, z = 9", false },
        { "an option's type", "string y", "u8 y", false },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct pair pair;
        runnel_error err = { 0 };
        share(&pair, rows[i].from, rows[i].to, &err);
        struct model *alone = parse(rows[i].from, rows[i].to, &err);
        CHECK(err.message, pair.first && pair.second && alone);
        CHECK_U64(rows[i].why, pair.second->original == pair.first, rows[i].is_shared);
        CHECK_U64(rows[i].why, models_are_alike(pair.first, alone), rows[i].is_shared);
        check_ctf2_text(rows[i].why, pair.second, alone);
        model_free(alone);
        free_pair(&pair);
    }
}

static void test_classes_lead_to_their_own_model(void **state)
{
    (void)state;
    struct pair pair;
    runnel_error err = { 0 };
    share(&pair, "offset_s = 5", "offset_s = 6", &err);
    CHECK(err.message, pair.first && pair.second && model_own_events(pair.second, &err));
    const struct event_class *cls = stream_event(model_stream(pair.second, 0), 4);
    CHECK("its model", cls->stream->model == pair.second && cls == pair.second->events[2]);
    CHECK("its place in its stream", cls == cls->stream->events[1]);
    CHECK("its original", event_original(cls) == pair.first->events[2]);
    CHECK("the original's original", event_original(pair.first->events[2]) == pair.first->events[2]);
    CHECK_U64("its clock", cls->stream->clock->offset_seconds, 6);
    const struct field_class *stamp = field_with_role(cls->stream->event_header, ROLE_TIMESTAMP);
    CHECK("the shared timestamp's clock", field_counts_in(stamp, cls->stream->clock));
    CHECK("another clock", !field_counts_in(stamp, model_clock(pair.second, "d")));
    CHECK("an unknown id", !stream_event(cls->stream, 3));
    free_pair(&pair);
}

static void test_which_models_borrow_the_same_classes(void **state)
{
    (void)state;
    static const struct {
        const char *why, *env;
        bool is_as_before;
    } rows[] = {
        { "the original", "hostname = \"a\"; vpid = 1;", false },
        { "the first that is like it", "hostname = \"a\"; vpid = 2;", false },
        { "another process", "hostname = \"a\"; vpid = 3;", true },
        { "a pid that is none", "hostname = \"a\"; vpid = -1;", false },
        { "another host", "hostname = \"b\"; vpid = 4;", false },
        { "another process there", "hostname = \"b\"; vpid = 5;", true },
    };
    struct originals originals = { 0 };
    struct arena arena = { 0 };
    struct model *models[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        struct model *parsed = parse("vpid = 7;", rows[i].env, &err);
        models[i] = parsed ? model_share(&originals, &arena, parsed, &err) : NULL;
        CHECK(err.message, models[i]);
        CHECK_U64(rows[i].why, i && models[i]->events[0] == models[i - 1]->events[0], rows[i].is_as_before);
        CHECK(rows[i].why, stream_event(model_stream(models[i], 0), 4) == models[i]->events[2]);
    }
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        model_free(models[i]);
    arena_free(&arena);
}

static void share_and_free(const void *context, runnel_error *err)
{
    struct pair pair;
    share(&pair, "\"first\"", context, err);
    if (pair.second)
        model_own_events(pair.second, err);
    free_pair(&pair);
}

static void test_every_allocation(void **state)
{
    (void)state;
    check_every_allocation("sharing", share_and_free, "\"second\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_may_differ),
        cmocka_unit_test(test_classes_lead_to_their_own_model),
        cmocka_unit_test(test_which_models_borrow_the_same_classes),
        cmocka_unit_test(test_every_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
