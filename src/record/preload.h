/* Making the programs that this process starts load librunnel-functions. */
#ifndef RECORD_PRELOAD_H
#define RECORD_PRELOAD_H

#include "base/error.h"

/* Adds it to LD_PRELOAD, after what is there. */
bool preload_function_hooks(runnel_error *err);

#endif
