/* Files that hold no packet's magic number. Most are notes or logs beside a trace, but some are streams that
 * were spoilt, and only the other files of the trace can tell. */
#ifndef INPUT_STRAYS_H
#define INPUT_STRAYS_H

#include "input/window.h"

enum file_verdict {
    FILE_IS_READ, /* It is read, or its loss has been reported. */
    FILE_IS_STRAY,
    FILE_IS_UNNAMED, /* A stray in a trace whose files select their stream class by name. */
};

/* Reports the strays among the files of one trace: as losses, or with a warning. */
bool strays_report(const struct notice_sink *sink, const struct trace_folder *folder,
                   struct data_file *const *files, const enum file_verdict *verdicts, size_t count,
                   runnel_error *err);

/* Whether a file that does not start with the magic number was meant to, to judge by its first bytes. */
bool starts_like_packet(struct window *window, runnel_error *err);

#endif
