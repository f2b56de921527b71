/* perf.data, as perf and Android's simpleperf write it: a file, a pipe, or a folder of files. */
#ifndef INPUT_FORMATS_PERF_PERF_H
#define INPUT_FORMATS_PERF_PERF_H

#include "input/formats/format.h"

extern const struct format perf_format;

#endif
