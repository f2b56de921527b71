/* The input is JSON Lines. If it is imported, the trace must be valid. */
#include "fuzz/written_trace.h"

#include "convert/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct workplace place;
    char path[PATH_MAX];
    runnel_error err = { 0 };
    workplace_open(&place);
    workplace_add(&place, "lines", data, size, path);
    const struct import_request request = {
        .path = path,
        .output = place.result,
        .format = { .has_language = true, .language = size % 2 ? METADATA_CTF1 : METADATA_CTF2 },
    };
    if (import_events(&request, &err))
        workplace_validate(&place);
    tree_remove(place.folder);
    return 0;
}
