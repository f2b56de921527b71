/* trace.dat, the file that trace-cmd makes of ftrace's buffers. */
#ifndef INPUT_FORMATS_FTRACE_FTRACE_H
#define INPUT_FORMATS_FTRACE_FTRACE_H

#include "input/formats/format.h"

extern const struct format ftrace_format;

#endif
