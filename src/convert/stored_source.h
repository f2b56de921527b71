/* A private copy of a source that grows, under TMPDIR, for jobs that need a finished trace. */
#ifndef CONVERT_STORED_SOURCE_H
#define CONVERT_STORED_SOURCE_H

#include "input/live/hub.h"
#include "reader/reader.h"
#include "result/temporary.h"

/* A zeroed one stands for none. It must not move while its reader is open. */
struct stored_source {
    struct notice_sink notices;
    struct temporary folder;
    struct packet_key *key;     /* Encrypts the copy, if the source was opened with a key. */
    char copy_folder[PATH_MAX]; /* In `folder`. */
    char path[PATH_MAX];        /* The path to open in place of the source, once that has ended. */
    char rules_path[PATH_MAX];  /* The source's rules, which the copy lacks; empty if it has none. */
};

/* Makes a live reader store all that it reads. Call it before the first event is awaited. */
bool stored_source_begin(struct stored_source *stored, runnel_reader *reader, runnel_error *err);

/* Makes what has been read so far a trace that can be opened. The reading may go on afterwards. */
bool stored_source_update(struct stored_source *stored, runnel_reader *reader, runnel_error *err);

/* Reads the source to its end. If the source fails after giving packets, the failure goes to `sink`, and
 * those packets are kept. The reader is then of no more use. */
bool stored_source_finish(struct stored_source *stored, runnel_reader *reader, const struct notice_sink *sink,
                          runnel_error *err);

static inline bool stored_source_is_finished(const struct stored_source *stored)
{
    return *stored->path;
}

/* `opts` are those of the source. Damage and losses were reported as it was stored, and are not again. */
runnel_reader *stored_source_open(struct stored_source *stored, const runnel_reader_opts *opts,
                                  runnel_error *err);

/* Removes the copy from the disk. */
void stored_source_remove(const struct stored_source *stored);

/* Call it once every reader of the source and of the copy is closed. */
void stored_source_free(struct stored_source *stored);

#endif
