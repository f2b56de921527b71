#include "../metadata_text.h"

struct metadata_settings {
    bool translates;
    enum metadata_language language;
    const char *key_path;
    bool allows_clear;
};

static bool take_language(void *target, const char *text, runnel_error *err)
{
    static const char *const names[] = {
        [METADATA_CTF1] = "ctf1", [METADATA_CTF2] = "ctf2", [METADATA_CTF2_PROP] = "ctf2-prop", NULL
    };
    struct metadata_settings *settings = target;
    size_t index;
    settings->translates = choose_word(text, names, &index, err);
    settings->language = (enum metadata_language)index;
    return settings->translates;
}

static const struct cli_option options[] = {
    { 0, "to", "ctf1|ctf2|ctf2-prop", "translate it; the same data files then give the same events",
      take_language, WHOLE_SETTINGS },
    { 0, "key-file", "FILE", "the key of encrypted packets", take_text,
      OPTION_TARGET(struct metadata_settings, key_path) },
    { 0, "allow-clear", NULL, "with a key, also accept a trace that is not encrypted", take_flag,
      OPTION_TARGET(struct metadata_settings, allows_clear) },
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct metadata_settings *settings = own;
    struct buffer text = { 0 };
    call->input.key_path = settings->key_path;
    call->input.allows_clear = settings->allows_clear;
    call_read_metadata(call, settings->translates ? &settings->language : NULL, &text, err);
    output_write_metadata(call, &text, err);
    buffer_free(&text);
}

const struct command metadata_command = {
    .name = "metadata",
    .operands = "TRACE",
    .summary = "show a trace's metadata as plain text, or translate it",
    .details = "Shows a trace's metadata as plain text, or translates it.\n"
               "TRACE is a folder that holds one trace, a metadata file under any name, or -.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct metadata_settings),
    .writes_result = true,
    .run = run,
};
