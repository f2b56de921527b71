/* The metadata text of RFC 1.1. */
#include "ctf/metadata/rfc11/rfc11.h"
#include "text_parser.h"

static bool read_draft(struct model *model, runnel_error *err)
{
    return rfc11_read(model, &(struct framing){ .kind = FRAMING_RFC_1_1 }, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text_parser(read_draft, data, size);
}
