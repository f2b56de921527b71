#include "support/allocation.h"
#include "support/scratch.h"

#include "base/tree.h"
#include "result/result.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAIN "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
#define BYTES PLAIN "event { name = e; fields := struct { integer { size = 8; } n; }; };"
#define IDS                                                                                                  \
    PLAIN "stream { event.header := struct { integer { size = 8; } id; }; };"                                \
          "event { name = e; id = 1; fields := struct { integer { size = 8; } n; }; };"
#define MARKED                                                                                               \
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le;"                                           \
    "packet.header := struct { integer { size = 32; } magic; }; };"

static void make_folder(const struct result_request *request, bool fails, runnel_error *err)
{
    struct result result;
    if (result_begin_folder(&result, request, err)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/new", result.work_path);
        CHECK("the work folder is there", mkdir(path, 0777) == 0);
        if (fails) {
            error_set(err, RUNNEL_IO, "no space");
            error_locate(err, path, RUNNEL_NO_OFFSET);
        }
    }
    result_end(&result, err);
}

static const struct {
    const char *why, *files[3][2], *input;
    bool force;
    const char *refusal;
} folders[] = {
    { "nothing is there", { { NULL } }, NULL, false, NULL },
    { "a trace", { { "out/metadata", PLAIN }, { "out/data", "x" } }, NULL, false, "the force option" },
    { "a trace, forced", { { "out/metadata", BYTES }, { "out/data", "\1\2" } }, NULL, true, NULL },
    { "text that decodes", { { "out/metadata", BYTES }, { "out/notes", "mine" } }, NULL, true, "no part" },
    { "a picture that decodes",
      { { "out/metadata", BYTES }, { "out/a.png", "\1\2" } },
      NULL,
      true,
      "no part" },
    { "two files that decode",
      { { "out/metadata", BYTES }, { "out/a", "\1" }, { "out/b", "\2" } },
      NULL,
      true,
      "no part" },
    { "streams with ids",
      { { "out/metadata", IDS }, { "out/a.bin", "\1\2" }, { "out/b", "\1\3" } },
      NULL,
      true,
      NULL },
    { "a wrong id", { { "out/metadata", IDS }, { "out/a", "\1\2\2\2" } }, NULL, true, "no part" },
    { "a killed run's work",
      { { "out/.runnel-1-0.part/lock", "" }, { "out/.runnel-1-0.part/new/a", "x" } },
      NULL,
      false,
      NULL },
    { "a name like that", { { "out/.runnel-notes.part", "mine" } }, NULL, true, "no part" },
    { "a killed recorder's rings",
      { { "out/.rings-abcdef/a.ring", "x" }, { "out/a/.metadata.part", "x" } },
      NULL,
      true,
      NULL },
    { "a note among rings", { { "out/.rings-abcdef/notes", "mine" } }, NULL, true, "no part" },
    { "traces below",
      { { "out/a/metadata", MARKED },
        { "out/a/index/d.idx", "\xC1\xF1\xDC\xC1" },
        { "out/a/d", "\xC1\x1F\xFC\xC1" } },
      NULL,
      true,
      NULL },
    { "a note in a trace", { { "out/metadata", MARKED }, { "out/notes", "mine" } }, NULL, true, "no part" },
    { "a hidden file", { { "out/metadata", PLAIN }, { "out/.profile", "mine" } }, NULL, true, "no part" },
    { "a file beside a trace", { { "out/a/metadata", PLAIN }, { "out/b", "" } }, NULL, true, "no part" },
    { "other metadata", { { "out/metadata", "Name: x" }, { "out/b", "x" } }, NULL, true, "no part" },
    { "a file", { { "out", "x" } }, NULL, false, "the force option" },
    { "a file, forced", { { "out", "x" } }, NULL, true, NULL },
    { "the input", { { "out/metadata", PLAIN } }, "./out/", true, "overlap" },
    { "it holds the input", { { "out/a/metadata", PLAIN } }, "out/a", true, "overlap" },
    { "it is in the input", { { "out/metadata", PLAIN } }, ".", true, "overlap" },
    { "new, in a trace that is read", { { "metadata", PLAIN } }, ".", false, "overlap" },
    { "new, in a folder that is searched", { { "a/metadata", PLAIN } }, ".", false, NULL },
};

static void test_what_a_folder_may_replace(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        CHECK(folders[i].why, mkdir("row", 0777) == 0 && chdir("row") == 0);
        for (size_t j = 0; j < 3 && folders[i].files[j][0]; j++)
            scratch_write(folders[i].files[j][0], folders[i].files[j][1]);
        char before[200];
        snprintf(before, sizeof before, "%s", scratch_list("."));
        runnel_error err = { 0 };
        make_folder(
            &(struct result_request){
                .path = "out", .force = folders[i].force, .inputs = &folders[i].input, .input_count = 1 },
            false, &err);
        CHECK_HOLDS(folders[i].why, err.message, folders[i].refusal ? folders[i].refusal : "");
        CHECK_TEXT(folders[i].why, scratch_list(folders[i].refusal ? "." : "out"),
                   folders[i].refusal ? before : "new");
        CHECK(folders[i].why, chdir("..") == 0);
        tree_remove("row");
    }
}

static void test_a_failure_changes_nothing(void **state)
{
    (void)state;
    scratch_write("old/metadata", PLAIN);
    const char *const paths[] = { "old", "fresh", "deep/below/fresh" };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        runnel_error err = { 0 };
        make_folder(&(struct result_request){ .path = paths[i], .force = true }, true, &err);
        CHECK_TEXT(paths[i], scratch_list("."), "old old/metadata");
        CHECK("the message names no hidden folder", !strstr(err.file, ".part") && strstr(err.file, paths[i]));
    }
}

static void test_folders_on_the_way_and_links(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    CHECK("setup", mkdir("empty", 0777) == 0 && symlink("empty", "link") == 0);
    make_folder(&(struct result_request){ .path = "a/b/" }, false, &err);
    make_folder(&(struct result_request){ .path = "link" }, false, &err);
    struct result recording;
    result_begin_recording(&recording, &(struct result_request){ .path = "recording" }, &err);
    result_end(&recording, &err);
    CHECK_OK("results", &err);
    CHECK_TEXT("results", scratch_list("."), "a a/b a/b/new empty empty/new link link/new recording");
}

static void test_files(void **state)
{
    (void)state;
    scratch_write("old", "");
    CHECK("setup", mkfifo("fifo", 0666) == 0);
    static const struct {
        const char *path;
        bool force, succeeds, is_in_place;
    } rows[] = {
        { "new", false, true, false }, { "old", false, false, false }, { "old", true, true, false },
        { ".", true, false, false },   { "fifo", false, true, true },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        struct result result;
        if (result_begin_file(&result,
                              &(struct result_request){ .path = rows[i].path, .force = rows[i].force }, &err))
            CHECK_U64(rows[i].path, strcmp(result.work_path, rows[i].path) == 0, rows[i].is_in_place);
        CHECK_U64(rows[i].path, result_end(&result, &err), rows[i].succeeds);
    }
    CHECK_TEXT("no hidden file is left", scratch_list("."), "fifo new old");
}

static void test_a_running_job_is_left_alone(void **state)
{
    (void)state;
    runnel_error err = { 0 }, refusal = { 0 };
    struct result inside, beside;
    CHECK("setup", mkdir("out", 0777) == 0);
    result_begin_folder(&inside, &(struct result_request){ .path = "out" }, &err);
    result_begin_file(&beside, &(struct result_request){ .path = "file" }, &err);
    make_folder(&(struct result_request){ .path = "out", .force = true }, false, &refusal);
    CHECK_HOLDS("the same folder", refusal.message, "another run");
    make_folder(&(struct result_request){ .path = "other" }, false, &err);
    result_end(&inside, &err);
    result_end(&beside, &err);
    CHECK_OK("all three", &err);
    CHECK_TEXT("all three", scratch_list("."), "file other other/new out");
}

static void test_a_file_that_comes_during_the_job_stays(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct result result;
    scratch_write("out/metadata", PLAIN);
    result_begin_folder(&result, &(struct result_request){ .path = "out", .force = true }, &err);
    scratch_write("out/notes", "mine");
    CHECK("it is refused", !result_end(&result, &err));
    CHECK_TEXT("nothing changed", scratch_list("."), "out out/metadata out/notes");
}

static void replace_trace(const void *context, runnel_error *err)
{
    make_folder(context, false, err);
}

static void test_failed_allocations(void **state)
{
    (void)state;
    scratch_write("out/metadata", PLAIN);
    check_every_allocation("replacing", replace_trace,
                           &(struct result_request){ .path = "out", .force = true });
    CHECK_TEXT("the last run replaced it", scratch_list("."), "out out/new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_what_a_folder_may_replace),
        SCRATCH_TEST(test_a_failure_changes_nothing),
        SCRATCH_TEST(test_folders_on_the_way_and_links),
        SCRATCH_TEST(test_files),
        SCRATCH_TEST(test_failed_allocations),
        SCRATCH_TEST(test_a_running_job_is_left_alone),
        SCRATCH_TEST(test_a_file_that_comes_during_the_job_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
