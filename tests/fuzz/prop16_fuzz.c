/* The metadata text of proposal 1.6. */
#include "ctf/metadata/prop16/prop16.h"
#include "text_parser.h"

static bool read_draft(struct model *model, runnel_error *err)
{
    return prop16_read(model, &(struct framing){ .kind = FRAMING_PROPOSAL_1_6 }, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text_parser(read_draft, data, size);
}
