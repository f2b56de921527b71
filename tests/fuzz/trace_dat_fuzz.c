/* A trace.dat: its container, its tracepoints' formats and its pages. */
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzzed_read_alone(data, size, false);
    return 0;
}
