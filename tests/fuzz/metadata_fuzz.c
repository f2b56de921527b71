/* A whole metadata file: its packets, its text encoding and the choice of dialect. */
#include "ctf/metadata/metadata.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    runnel_error err = { 0 };
    struct model *model = metadata_parse("metadata", data, size, NULL, &err);
    if (!model != failed(&err) || (!model && !err.file[0]))
        abort();
    model_free(model);
    return 0;
}
