#include "../command.h"
#include "../option_names.h"

#include "base/file.h"
#include "base/limits.h"
#include "gen/generate.h"

#include <sys/stat.h>

struct gen_settings {
    struct generate_request request;
    struct word_list include_folders;
    uint64_t indent;
    bool shows_config;
};

enum action { GENERATE, SHOW_EFFECTIVE, SHOW_VERSION };

/* barectf's commands, in all its spellings. */
static const struct {
    const char *word;
    enum action action;
} actions[] = {
    { "generate", GENERATE },
    { "gen", GENERATE },
    { "show-effective-configuration", SHOW_EFFECTIVE },
    { "show-effective-config", SHOW_EFFECTIVE },
    { "show-effective-cfg", SHOW_EFFECTIVE },
    { "show-configuration-version", SHOW_VERSION },
    { "show-config-version", SHOW_VERSION },
    { "show-cfg-version", SHOW_VERSION },
};

static bool take_language(void *target, const char *text, runnel_error *err)
{
    struct generate_request *request = target;
    size_t index = 0;
    request->has_language = choose_word(text, (const char *const[]){ "ctf1", "ctf2", NULL }, &index, err);
    request->language = index ? METADATA_CTF2 : METADATA_CTF1;
    return request->has_language;
}

static bool take_indent(void *target, const char *text, runnel_error *err)
{
    const uint64_t *indent = target;
    return take_u64(target, text, err) &&
           ((*indent >= 1 && *indent <= 8) || fail(err, RUNNEL_USAGE, "expected a number from 1 to 8"));
}

#define AT(member) OPTION_TARGET(struct gen_settings, member)

static const struct cli_option options[] = {
    { 'c', "code-dir", "DIR", "where the C source goes", take_text, AT(request.code_folder) },
    { 'H', "headers-dir", "DIR", "where the headers go", take_text, AT(request.header_folder) },
    { 'm', "metadata-dir", "DIR", "where the metadata goes", take_text, AT(request.metadata_folder) },
    { 'p', "prefix", "PREFIX", "start identifiers and file names with this", take_text, AT(request.prefix) },
    { 'I', "include-dir", "DIR", "search this for included files; may be repeated", take_texts,
      AT(include_folders) },
    { 0, "ignore-include-not-found", NULL, "skip an included file that is missing", take_flag,
      AT(request.input.skip_missing_includes) },
    { 0, "to", "ctf1|ctf2", "the language of the metadata", take_language, AT(request) },
    { 0, "runtime", NULL, "make calls that need no context, for a program linked with librunnel-rt",
      take_flag, AT(request.is_for_runtime) },
    { 0, "force", NULL, "also replace the files of a trace", take_flag, AT(request.force) },
    { 0, "indent-spaces", "COUNT", "of an effective configuration", take_indent, AT(indent) },
    { 0, "dump-config", NULL, "show the effective configuration before generating", take_flag,
      AT(shows_config) },
};

static const char *choose_action(const struct word_list *operands, enum action *action, runnel_error *err)
{
    size_t first = 0;
    for (size_t i = 0; operands->count && i < COUNT_OF(actions); i++) {
        if (strcmp(operands->words[0], actions[i].word) == 0) {
            *action = actions[i].action;
            first = 1;
        }
    }
    if (operands->count == first + 1)
        return operands->words[first];
    error_set(err, RUNNEL_USAGE, "expected one CONFIG; \"runnel gen --help\" shows what may come before it");
    return NULL;
}

static bool check_folders(const struct word_list *folders, runnel_error *err)
{
    struct stat status;
    for (size_t i = 0; i < folders->count; i++)
        if (stat(folders->words[i], &status) != 0 || !S_ISDIR(status.st_mode))
            return fail(err, RUNNEL_USAGE, "--include-dir: there is no folder \"%.200s\"", folders->words[i]);
    return true;
}

static void print_warning(const runnel_error *warning)
{
    const runnel_error shown = with_option_names(warning);
    error_print(&shown, "warning: ", stderr);
}

static void show(const struct call *call, const struct gen_settings *settings, enum action action,
                 runnel_error *err)
{
    const struct barectf_input *input = &settings->request.input;
    struct buffer text = { 0 };
    if (action == SHOW_VERSION)
        buffer_printf(&text, "%u\n", barectf_version(input, err));
    else
        barectf_print_effective(input, settings->indent ? (unsigned)settings->indent : 2, &text, err);
    output_write_whole(call, &text, err);
    buffer_free(&text);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    struct gen_settings *settings = own;
    struct generate_request *request = &settings->request;
    struct buffer text = { 0 };
    enum action action = GENERATE;
    const char *path = choose_action(&call->operands, &action, err);
    if (path && check_folders(&settings->include_folders, err) &&
        file_read(path, LIMIT_METADATA_BYTES, &text, err)) {
        request->input.source = (struct source_text){ path, buffer_text(&text), text.size };
        request->input.include_folders = settings->include_folders.words;
        request->input.include_folder_count = settings->include_folders.count;
        request->warn = print_warning;
        if (action != GENERATE || settings->shows_config)
            show(call, settings, action, err);
        if (action == GENERATE && !failed(err))
            generate_files(request, err);
    }
    buffer_free(&text);
}

const struct command gen_command = {
    .name = "gen",
    .operands = "[ACTION] CONFIG",
    .summary = "generate a tracer's C source and its metadata",
    .details =
        "Generates a tracer's C source and its metadata, by default in the working folder.\n"
        "CONFIG is barectf's YAML, version 2 or 3, or CTF metadata in any dialect.\n"
        "ACTION is generate (the default), show-effective-configuration or show-configuration-version.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct gen_settings),
    .run = run,
};
