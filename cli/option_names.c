#include "option_names.h"

#include "base/compiler.h"

#include <string.h>

static const struct wording {
    const char *library, *command;
} wordings[] = {
    { "the encrypt option", "--encrypt" },
    { "the follow option", "--follow" },
    { "the force option", "--force" },
    { "the include folder option", "--include-dir" },
    { "the key file option", "--key-file" },
    { "the metadata option", "--metadata FILE" },
    { "the resync option", "--resync" },
    { "the runtime option", "--runtime" },
    { "another folder for the metadata", "another --metadata-dir" },
    { "if clear data is allowed", "if clear data is allowed, with --allow-clear" },
    { "writing CTF 2 instead", "--to ctf2" },
};

runnel_error with_option_names(const runnel_error *err)
{
    runnel_error named = *err;
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        char *found = strstr(named.message, wordings[i].library), rest[sizeof named.message];
        if (!found)
            continue;
        snprintf(rest, sizeof rest, "%s", found + strlen(wordings[i].library));
        snprintf(found, sizeof named.message - (size_t)(found - named.message), "%s%s", wordings[i].command,
                 rest);
    }
    return named;
}
