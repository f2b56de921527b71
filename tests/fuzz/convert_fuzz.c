/* The input is metadata, a line of "====", and a data stream. If that is converted, the result must be valid
 * and hold as many events. */
#include "fuzz/written_trace.h"
#include "reader/reader.h"

#include "convert/convert.h"

static const char divider[] = "\n====\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static runnel_reader *open_input(const char *metadata, const char *data, runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .metadata_path = metadata, .threads = 1 };
    return runnel_reader_open(data, &opts, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = memmem(data, size, divider, sizeof divider - 1);
    if (!end)
        return 0;
    struct workplace place;
    char metadata[PATH_MAX], stream[PATH_MAX];
    workplace_open(&place);
    workplace_add(&place, "classes", data, (size_t)(end - data) + 1, metadata);
    end += sizeof divider - 1;
    workplace_add(&place, "data", end, size - (size_t)(end - data), stream);
    runnel_error err = { 0 };
    runnel_reader *reader = open_input(metadata, stream, &err);
    uint64_t count = runnel_reader_count(reader, &err);
    runnel_reader_close(reader);
    for (int version = METADATA_CTF1; version <= METADATA_CTF2 && !failed(&err); version++) {
        const struct convert_request request = {
            .result.path = place.result,
            .format = { .has_language = true, .language = (enum metadata_language)version },
        };
        runnel_error refusal = { 0 };
        reader = open_input(metadata, stream, &refusal);
        const struct query query = reader_query(reader);
        bool is_converted = convert_traces(reader_trace(reader), &query, &request, &refusal);
        runnel_reader_close(reader);
        /* Only a limit, or a value that CTF 1.8 cannot hold, is a reason to refuse. */
        if (is_converted ? workplace_validate(&place) != count
                         : refusal.code != RUNNEL_LIMIT && refusal.code != RUNNEL_USAGE &&
                               runnel_error_report(&refusal, stderr))
            abort();
        tree_remove(place.result);
    }
    tree_remove(place.folder);
    return 0;
}
