/* The options of a recording: their defaults, their bounds, and the environment variables that carry them. */
#ifndef RT_SETTINGS_H
#define RT_SETTINGS_H

#include <runnel_rt.h>

/* Checks `given`, and copies it with every default number filled in. */
bool settings_complete(const runnel_rt_opts *given, runnel_rt_opts *settings, runnel_error *err);

/* With neither an output nor a folder for rings, the environment asks for no recording. */
bool settings_from_environment(runnel_rt_opts *opts, runnel_error *err);

/* Makes the programs that this process starts keep their rings in `rings`, for it to collect. */
bool settings_export(const runnel_rt_opts *settings, const char *rings, runnel_error *err);

/* `name` is the option's or the variable's. A NULL `text` gives 0. */
uint32_t settings_parse_mode(const char *name, const char *text, runnel_error *err);
uint64_t settings_parse_size(const char *name, const char *text, uint64_t most, runnel_error *err);

#endif
