/* TSDL, both as CTF 1.8 and with the relaxations of the draft before it. */
#include "ctf/metadata/tsdl/tsdl.h"
#include "text_parser.h"

static bool read_release(struct model *model, runnel_error *err)
{
    return tsdl_read(model, TSDL_1_8, &(struct framing){ 0 }, err);
}

static bool read_draft(struct model *model, runnel_error *err)
{
    return tsdl_read(model, TSDL_UNMARKED, &(struct framing){ 0 }, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_text_parser(read_release, data, size);
    return fuzz_text_parser(read_draft, data, size);
}
