/* What the commands that write a whole trace share. */
#ifndef CLI_TRACE_OUTPUT_H
#define CLI_TRACE_OUTPUT_H

#include "command.h"
#include "convert/convert.h"

option_taker take_version; /* struct trace_format */

/* The rows of an option table whose settings start with a struct trace_format. */
/* clang-format off */
#define TRACE_FORMAT_OPTIONS(version_help)                                                                   \
    { 0, "to", "ctf1|ctf2", version_help, take_version, WHOLE_SETTINGS },                                                 \
    { 0, "compress", "zstd|gzip|xz|bzip2", "compress each packet; only runnel reads the result", take_text,  \
      OPTION_TARGET(struct trace_format, compression) },                                                          \
    { 0, "checksum", "crc32|md5|sha1", "give each packet a checksum", take_text,                             \
      OPTION_TARGET(struct trace_format, checksum) },                                                             \
    { 0, "encrypt", NULL, "encrypt each packet with the key of --key-file; only runnel reads the result",    \
      take_flag, OPTION_TARGET(struct trace_format, encrypts) }

/* The row of --decrypt, given where its flag is. */
#define DECRYPT_OPTION(target)                                                                               \
    { 0, "decrypt", NULL, "write an encrypted trace's events as a clear trace; otherwise it is sealed too",  \
      take_flag, target }
/* clang-format on */

/* Fails unless -w was given. Until trace_job_end(), a signal that would end the program stops the job
 * instead, so that it can remove its half result. */
bool trace_job_begin(struct call *call, struct job_hooks *hooks, runnel_error *err);

/* Ends the program by that signal, if one came. */
void trace_job_end(const struct call *call);

/* Writes the selected events of the operands at the path of -w; as babeltrace2 would, if run under its name.
 */
void call_convert(struct call *call, const struct trace_format *format,
                  const struct babeltrace_layout *layout, runnel_error *err);

#endif
