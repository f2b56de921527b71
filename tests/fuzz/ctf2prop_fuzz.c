/* The JSON array of CTF2-PROP-1.0. */
#include "ctf/metadata/ctf2prop/prop.h"
#include "text_parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text_parser(prop_read, data, size);
}
