/* An archive: its members' names and links, and the traces among them. */
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzzed_read_alone(data, size, true);
    return 0;
}
