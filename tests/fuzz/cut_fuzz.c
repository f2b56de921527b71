/* The input is the state file of a cut, without its checksum. Every table is read with it, and the trace is
 * cut again. */
#include "fuzz/written_trace.h"
#include "reader/reader.h"
#include "support/whole_table.h"

#include "analysis/tables.h"
#include "convert/convert.h"
#include "ctf/packet/schemes.h"
#include "table/table_reader.h"

/* Every byte of the data is a letter: an id, a time, and the fields. */
static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; align = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; }; env { domain = \"kernel\"; };"
    "stream { event.header := struct { u8 id; u8 timestamp; }; };"
    "event { id = 115; name = sched_switch; fields := struct { u8 prev_tid; u8 next_tid; }; };"
    "event { id = 102; name = sched_process_fork; fields := struct { u8 child_tid; u8 child_pid; }; };"
    "event { id = 120; name = sched_process_exec; fields := struct { u8 tid; u8 old_tid; }; };"
    "event { id = 40; name = job_begin; fields := struct { u8 correlation_id; }; };"
    "event { id = 41; name = job_end; fields := struct { u8 correlation_id; }; };"
    "event { id = 91; name = syscall_entry_read; }; event { id = 93; name = syscall_exit_read; };";
static const char events[] = "]MsNab)O1fPca[QsRbc(S2xTacsUab]V";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_table(const struct table_def *def, struct trace *trace)
{
    runnel_error err = { 0 };
    struct table_reader *table = table_reader_open(def, trace, &QUERY_ALL, &WHOLE_TABLE, NULL, &err);
    while (table && table_reader_next(table, &err))
        continue;
    table_reader_close(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct workplace place, results;
    struct buffer file = { 0 };
    runnel_error err = { 0 };
    char path[PATH_MAX];
    uint8_t checksum[4];
    digest_crc32(data, size, checksum, &err);
    buffer_add(&file, data, size);
    buffer_add(&file, checksum, sizeof checksum);
    workplace_open(&place);
    workplace_open(&results);
    workplace_add(&place, "metadata", metadata, sizeof metadata - 1, path);
    workplace_add(&place, "stream", events, sizeof events - 1, path);
    workplace_add(&place, CUT_FILE_NAME, file.data, file.size, path);
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_reader *reader = runnel_reader_open(place.folder, &opts, &err);
    /* No state can keep the trace from opening. */
    if (runnel_error_report(&err, stderr))
        abort();
    for (const struct table_def *const *def = table_defs; *def; def++)
        read_table(*def, reader_trace(reader));
    struct query query = QUERY_ALL;
    query.range = range_between('P', 'T');
    if (convert_traces(reader_trace(reader), &query,
                       &(struct convert_request){ .result.path = results.result }, &err))
        workplace_validate(&results);
    runnel_reader_close(reader);
    buffer_free(&file);
    tree_remove(place.folder);
    tree_remove(results.folder);
    return 0;
}
