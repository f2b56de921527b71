/* Where a configuration's included files are looked for. */
#include "ctf/metadata/barectf/barectf.h"
#include "support/scratch.h"

#include <unistd.h>

/* Only the includer's name is in the root folder; the path that it includes leads to the scratch folder. */
static void test_beside_a_file_in_the_root_folder(void **state)
{
    struct buffer text = { 0 };
    runnel_error err = { 0 };
    char folder[4096];
    (void)state;
    scratch_write("type.yaml",
                  "{native-byte-order: le, data-stream-types: {s: {event-record-types: {e: }}}}");
    CHECK("the scratch folder's path", getcwd(folder, sizeof folder) != NULL);
    buffer_printf(&text, "--- !<tag:barectf.org,2020/3/config>\ntrace: {type: {$include: '%s/type.yaml'}}",
                  folder + 1);
    const struct barectf_input input = { .source = { "/tracer.yaml", buffer_text(&text), text.size } };
    model_free(barectf_parse(&input, &(struct tracer_options){ 0 }, &err));
    CHECK_U64(err.message, err.code, RUNNEL_HAVE_YAML ? RUNNEL_OK : RUNNEL_UNSUPPORTED);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(test_beside_a_file_in_the_root_folder) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
