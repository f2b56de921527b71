/* Stands in for libFuzzer where there is none: gives a fuzz target each file named on the command line. */
#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool replay(const char *path)
{
    runnel_error err = { 0 };
    struct buffer content = { 0 };
    /* A copy of the exact size, so that a sanitizer sees a read past its end. */
    uint8_t *copy =
        file_read(path, SIZE_MAX / 2, &content, &err) ? malloc(content.size + !content.size) : NULL;
    bool ok = copy != NULL;
    if (ok && content.size)
        memcpy(copy, content.data, content.size);
    if (ok)
        LLVMFuzzerTestOneInput(copy, content.size);
    else
        fprintf(stderr, "%s: cannot read the seed\n", path);
    free(copy);
    buffer_free(&content);
    return ok;
}

int main(int argc, char **argv)
{
    bool ok = argc > 1;
    if (!ok)
        fprintf(stderr, "no seeds: a target NAME needs some in tests/fuzz/seeds/NAME/\n");
    for (int i = 1; ok && i < argc; i++)
        ok = replay(argv[i]);
    return !ok;
}
