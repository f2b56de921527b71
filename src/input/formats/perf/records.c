/* Cutting bytes into records, and finding the next after damage. The bytes are a file's, or those that its
 * compressed records inflate to. */
#include "input/formats/perf/reading.h"

#include "base/library.h"

#include <inttypes.h>

#if RUNNEL_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

/* clang-format off */
#define ZSTD_FUNCTIONS(X) \
    X(ZSTD_DCtx_reset) X(ZSTD_createDCtx) X(ZSTD_decompressStream) X(ZSTD_freeDCtx) X(ZSTD_getErrorCode) \
    X(ZSTD_isError)
/* clang-format on */
DEFINE_LIBRARY(zstd, LIBRARY_ZSTD, "zstd compression", ZSTD_FUNCTIONS);
#endif

enum { STEP_BYTES = 128 << 10, PROVING_RECORDS = 3 };

/* Bytes that arrive in pieces, which records may straddle. */
struct record_feed {
    struct buffer bytes;
    uint64_t offset; /* Of the first of `bytes`. */

    /* What follows a record, outside its size. */
    uint64_t payload_left;
    bool payload_is_formats;
    struct buffer formats;

    bool is_searching;
    uint64_t damage_start;
};

struct record_reader {
    struct perf_reading *perf;
    const struct source *source;
    struct record_feed plain, inflated;
    struct ZSTD_DCtx_s *zstd;
    uint64_t record_offset; /* Of the last record in the file that is not a sample. */
};

void perf_report_damage(struct perf_reading *perf, const char *path, uint64_t offset, uint64_t bytes,
                        const char *format, ...)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    va_list args;
    va_start(args, format);
    error_vset(&notice.report, RUNNEL_INVALID, format, args);
    va_end(args);
    error_locate(&notice.report, path, offset);
    notice.bytes = bytes;
    notice_send(perf->recording->sink, &notice, GRAVITY_ERROR);
}

static void end_search(const struct record_reader *reader, struct record_feed *feed, uint64_t end)
{
    const bool is_inflated = feed == &reader->inflated;
    const uint64_t bytes = end - feed->damage_start;
    perf_report_damage(reader->perf, reader->source->path,
                       is_inflated ? reader->record_offset : feed->damage_start, bytes,
                       "skipped %" PRIu64 " %sbyte%s of damaged records", bytes,
                       is_inflated ? "decompressed " : "", plural(bytes));
    feed->is_searching = false;
}

static ALWAYS_INLINE bool read_header(const struct perf_reading *perf, const uint8_t *at,
                                      struct perf_record *record)
{
    const uint32_t type = load_u32(at, perf->big_endian), rest = load_u32(at + 4, perf->big_endian);
    const size_t size = perf->big_endian ? rest & 0xFFFF : rest >> 16;
    *record = (struct perf_record){ type, perf->big_endian ? rest >> 16 : rest & 0xFFFF,
                                    at + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES };
    return size >= RECORD_HEADER_BYTES &&
           ((type && type < RECORD_KERNEL_END) || (type >= RECORD_ATTRIBUTE && type < RECORD_PERF_END) ||
            (type >= RECORD_SIMPLEPERF_FIRST && type < RECORD_SIMPLEPERF_END));
}

/* Whether a few likely records follow each other from here, or fewer up to the very end. */
static bool records_start_at(const struct perf_reading *perf, const uint8_t *at, size_t size)
{
    for (int i = 0; i < PROVING_RECORDS && size; i++) {
        struct perf_record record;
        if (size < RECORD_HEADER_BYTES || !read_header(perf, at, &record) ||
            record.size > size - RECORD_HEADER_BYTES || (record.type < RECORD_KERNEL_END && record.size % 8))
            return false;
        at += RECORD_HEADER_BYTES + record.size;
        size -= RECORD_HEADER_BYTES + record.size;
    }
    return true;
}

static bool take_compressed(struct record_reader *reader, const struct perf_record *record);

static bool take_other(struct record_reader *reader, struct record_feed *feed,
                       const struct perf_record *record)
{
    struct perf_reading *perf = reader->perf;
    struct byte_cursor body = perf_cursor(perf, record->body, record->size);
    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        return perf_take_deferred_chain(perf, record);
    if (record->type < RECORD_KERNEL_END)
        return perf_take_sideband(perf, record);
    if (record->type == RECORD_FINISHED_ROUND)
        return !record->size;
    if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
        return feed == &reader->plain && take_compressed(reader, record);
    /* simpleperf has the formats inside such a record, and perf after it. */
    feed->payload_is_formats = record->type == RECORD_TRACING_DATA && record->size <= 8;
    if (!feed->payload_is_formats && record->type != RECORD_AUXTRACE)
        return perf_take_description(perf, record);
    feed->payload_left = take_number(&body, feed->payload_is_formats ? 4 : 8);
    return !body.is_short;
}

/* Returns how many bytes it took. */
static size_t take_payload(struct record_reader *reader, struct record_feed *feed, const uint8_t *at,
                           size_t size)
{
    struct perf_reading *perf = reader->perf;
    struct buffer *formats = &feed->formats;
    size = (size_t)MIN(feed->payload_left, (uint64_t)size);
    feed->payload_left -= size;
    if (!feed->payload_is_formats) {
        perf->hardware_trace_bytes += size;
        return size;
    }
    if (perf_admit_feature_bytes(perf, size))
        buffer_add(formats, at, size);
    if (!buffer_check(formats, perf->err) || feed->payload_left)
        return size;
    const struct byte_run whole = { (const uint8_t *)formats->data, formats->size };
    if (!perf_take_feature(perf, FEATURE_TRACING_DATA, whole) && !failed(perf->err))
        perf_report_damage(perf, reader->source->path, RUNNEL_NO_OFFSET, whole.size,
                           "the formats of the tracepoints are damaged");
    buffer_free(formats);
    return size;
}

/* Takes the whole records that have arrived, and keeps the rest. A search looks so far ahead that what it
 * finds does not depend on where the pieces end. */
static bool take_records(struct record_reader *reader, struct record_feed *feed, bool is_last)
{
    struct perf_reading *perf = reader->perf;
    uint8_t *const start = (uint8_t *)feed->bytes.data;
    size_t done = 0;
    for (size_t left; (left = feed->bytes.size - done) != 0 && !failed(perf->err);) {
        struct perf_record record;
        if (UNLIKELY(feed->payload_left)) {
            done += take_payload(reader, feed, start + done, left);
            continue;
        }
        if (UNLIKELY(feed->is_searching) && !is_last && left < (size_t)PROVING_RECORDS * MOST_RECORD_BYTES)
            break;
        if (left < RECORD_HEADER_BYTES)
            break;
        const bool is_likely = read_header(perf, start + done, &record) &&
                               (!feed->is_searching || records_start_at(perf, start + done, left));
        if (is_likely && record.size > left - RECORD_HEADER_BYTES && !is_last)
            break;
        if (UNLIKELY(record.type != RECORD_SAMPLE) && feed == &reader->plain)
            reader->record_offset = feed->offset + done;
        if (is_likely && record.size <= left - RECORD_HEADER_BYTES &&
            (record.type == RECORD_SAMPLE ? perf_take_sample(perf, &record)
                                          : take_other(reader, feed, &record))) {
            if (UNLIKELY(feed->is_searching))
                end_search(reader, feed, feed->offset + done);
            done += RECORD_HEADER_BYTES + record.size;
            continue;
        }
        feed->damage_start = feed->is_searching ? feed->damage_start : feed->offset + done;
        perf->gap_count += !feed->is_searching;
        feed->is_searching = true;
        done++;
    }
    if (done)
        memmove(start, start + done, feed->bytes.size - done);
    feed->bytes.size -= done;
    feed->offset += done;
    return !failed(perf->err);
}

/* No more bytes will come. The feed can then start again. */
static bool end_feed(struct record_reader *reader, struct record_feed *feed)
{
    if (!take_records(reader, feed, true))
        return false;
    const uint64_t end = feed->offset + feed->bytes.size;
    if (!feed->is_searching)
        feed->damage_start = feed->offset;
    reader->perf->gap_count += !feed->is_searching && feed->bytes.size;
    if (feed->damage_start < end)
        end_search(reader, feed, end);
    if (feed->payload_left)
        perf_report_damage(reader->perf, reader->source->path, reader->record_offset, feed->payload_left,
                           "the last record lacks %" PRIu64 " of its bytes", feed->payload_left);
    feed->offset = end;
    feed->bytes.size = feed->formats.size = 0;
    feed->payload_left = 0;
    return true;
}

#if RUNNEL_HAVE_ZSTD

/* The compressed records of a file continue one stream, so nothing after a damaged one can be read. */
static bool inflate(struct record_reader *reader, struct byte_run piece)
{
    struct perf_reading *perf = reader->perf;
    struct record_feed *feed = &reader->inflated;
    if (!library_load(&zstd_library, perf->err))
        return false;
    if (!reader->zstd && !(reader->zstd = zstd.ZSTD_createDCtx()))
        return fail_memory(perf->err);
    ZSTD_inBuffer in = { piece.data, piece.size, 0 };
    for (bool is_full = true; is_full || in.pos < in.size;) {
        ZSTD_outBuffer out = { buffer_reserve(&feed->bytes, STEP_BYTES), STEP_BYTES, 0 };
        const size_t result = out.dst ? zstd.ZSTD_decompressStream(reader->zstd, &out, &in) : 0;
        if (!out.dst || zstd.ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return fail_memory(perf->err);
        if (zstd.ZSTD_isError(result)) {
            zstd.ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
            end_feed(reader, feed);
            return false;
        }
        feed->bytes.size += out.pos;
        is_full = out.pos == out.size;
        if (feed->offset > PERF_GRACE_BYTES + PERF_MOST_INFLATION * (reader->record_offset + piece.size))
            return fail(perf->err, RUNNEL_LIMIT, "the records inflate past the limit of %d times their size",
                        PERF_MOST_INFLATION);
        if (!take_records(reader, feed, false))
            return false;
    }
    return true;
}

static void free_inflater(struct record_reader *reader)
{
    if (reader->zstd)
        zstd.ZSTD_freeDCtx(reader->zstd);
}

#else

static bool inflate(struct record_reader *reader, struct byte_run piece)
{
    (void)piece;
    return fail(reader->perf->err, RUNNEL_UNSUPPORTED,
                "the recording is compressed, and this runnel was built without libzstd");
}

static void free_inflater(struct record_reader *reader)
{
    (void)reader;
}

#endif

static bool take_compressed(struct record_reader *reader, const struct perf_record *record)
{
    struct byte_cursor body = perf_cursor(reader->perf, record->body, record->size);
    const struct byte_run piece =
        take_bytes(&body, record->type == RECORD_COMPRESSED2 ? take_number(&body, 8) : record->size);
    return piece.size && inflate(reader, piece);
}

static void free_feed(struct record_feed *feed)
{
    buffer_free(&feed->bytes);
    buffer_free(&feed->formats);
}

bool perf_read_records(struct perf_reading *perf, const struct source *source, uint64_t offset, uint64_t end)
{
    struct record_reader reader = { .perf = perf, .source = source, .plain.offset = offset };
    struct buffer *bytes = &reader.plain.bytes;
    struct spool *spool = perf->recording->spool;
    spool->most_bytes =
        add_saturating(spool->most_bytes, multiply_saturating(source->size, PERF_MOST_GROWTH));
    for (size_t size; offset < end && !failed(perf->err); offset += size) {
        size = (size_t)MIN(end - offset, (uint64_t)STEP_BYTES);
        char *to = buffer_reserve(bytes, size);
        if (buffer_check(bytes, perf->err) && source_read(source, offset, to, size, perf->err)) {
            bytes->size += size;
            take_records(&reader, &reader.plain, false);
        }
    }
    const bool ok =
        !failed(perf->err) && end_feed(&reader, &reader.plain) && end_feed(&reader, &reader.inflated);
    free_inflater(&reader);
    free_feed(&reader.plain);
    free_feed(&reader.inflated);
    return ok;
}
