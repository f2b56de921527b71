/* The fragments of CTF 2, in its final spelling and in those of its release candidates. */
#include "ctf/metadata/ctf2/ctf2.h"
#include "text_parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_text_parser(ctf2_read, data, size);
}
