#include "input/formats/ftrace/pages.h"

#include "base/bits.h"

#include <inttypes.h>
#include <stdlib.h>

/* The low bits of a page's `commit` are the length of its data. */
enum { COMMIT_LENGTH_BITS = 27, COMMIT_HAS_COUNT_BIT = 30, COMMIT_FOLLOWS_LOSS_BIT = 31 };

/* A type from 1 to 28 is the number of words in the record. */
enum { TYPE_LONG_RECORD = 0, TYPE_PADDING = 29, TYPE_TIME_EXTEND = 30, TYPE_TIMESTAMP = 31 };
enum { TYPE_BITS = 5, DELTA_BITS = 27, TIMESTAMP_BITS = 59, WORD = 4 };

enum { LEAST_PAGE_BYTES = 32, CHUNK_HEADER_BYTES = 8 };

struct page_reader {
    struct page_request request;
    const struct source *source;
    struct kernel_abi abi;
    struct buffer stored, inflated;
    uint64_t offset; /* In the file, of the page or the chunk that is being read. */
    uint64_t last_time, last_page_time;
    bool has_stepped_back;
    runnel_error fault; /* Cleared as soon as it is counted as damage. */

    bool follows_loss;
    uint64_t loss_count; /* Of that loss; 0 if the page had no room for it. */
    uint64_t counted_total;
    uint64_t *uncounted_times;
    size_t uncounted, uncounted_capacity;

    runnel_notice damage; /* The first cause, and the sum of all. */
    uint64_t damage_count;
    bool follows_gap;
};

/* Counts the fault as damage. False if it is a failure of another kind. */
static COLD bool lose(struct page_reader *reader, uint64_t bytes, runnel_error *err)
{
    if (reader->fault.code != RUNNEL_INVALID)
        return fail_with(err, &reader->fault);
    followed_forget_running(&reader->request.maker->followed);
    if (!reader->damage_count++) {
        reader->damage.report = reader->fault;
        reader->damage.report.offset = reader->offset;
    }
    reader->damage.bytes = add_saturating(reader->damage.bytes, bytes);
    reader->fault.code = RUNNEL_OK;
    const bool is_new_gap = !reader->follows_gap;
    reader->follows_gap = true;
    return !is_new_gap || spool_add_gap(reader->request.stream, err);
}

static COLD bool lose_because(struct page_reader *reader, uint64_t bytes, const char *cause,
                              runnel_error *err)
{
    error_set(&reader->fault, RUNNEL_INVALID, "%s", cause);
    return lose(reader, bytes, err);
}

static COLD bool note_loss(struct page_reader *reader, uint64_t time, runnel_error *err)
{
    reader->follows_loss = false;
    followed_forget_running(&reader->request.maker->followed);
    reader->counted_total = add_saturating(reader->counted_total, reader->loss_count);
    if (reader->loss_count)
        return spool_add_loss(reader->request.stream, time, reader->loss_count, err);
    if (!ARRAY_RESERVE(reader->uncounted_times, reader->uncounted_capacity, reader->uncounted, err))
        return false;
    /* It is spooled later, and must still come before this event. */
    reader->uncounted_times[reader->uncounted++] = time - (time > 0);
    return true;
}

static ALWAYS_INLINE bool add_record(struct page_reader *reader, uint64_t time, struct byte_run record,
                                     runnel_error *err)
{
    const struct page_request *request = &reader->request;
    if (UNLIKELY(time_correction_is_needed(&request->file->correction)))
        time = time_correct(&request->file->correction, request->cpu->id, time);
    if (UNLIKELY(reader->follows_loss) && !note_loss(reader, time, err))
        return false;
    reader->last_time = time;
    if (UNLIKELY(!event_maker_add(request->maker, request->classes, request->stream, time, record,
                                  &reader->fault)))
        return lose(reader, WORD + record.size, err);
    reader->follows_gap = false;
    return true;
}

/* An absolute time lacks its top bits, which are those of the time before it unless the rest has wrapped. */
static uint64_t complete_timestamp(uint64_t stamp, uint64_t before)
{
    const uint64_t top = before & ~low_mask(TIMESTAMP_BITS), time = top | stamp;
    return top && time < before ? time + (UINT64_C(1) << TIMESTAMP_BITS) : time;
}

/* `is_cut` says that the data would go on past `end`. */
static bool read_records(struct page_reader *reader, uint64_t time, const uint8_t *at, const uint8_t *end,
                         bool is_cut, runnel_error *err)
{
    const bool big_endian = reader->abi.big_endian;
    while (end - at >= WORD) {
        const uint32_t header = load_u32(at, big_endian);
        const unsigned type = big_endian ? header >> DELTA_BITS : header & (uint32_t)low_mask(TYPE_BITS);
        const uint32_t delta = big_endian ? header & (uint32_t)low_mask(DELTA_BITS) : header >> TYPE_BITS;
        if (type == TYPE_PADDING && !delta)
            return true;
        if (end - at < 2L * WORD)
            break;
        const uint64_t next = load_u32(at + WORD, big_endian);
        const uint64_t length = type >= TYPE_TIME_EXTEND                           ? WORD
                                : type == TYPE_LONG_RECORD || type == TYPE_PADDING ? align_up(next, WORD)
                                                                                   : (uint64_t)type * WORD;
        if (length > (uint64_t)(end - at) - WORD || (type == TYPE_LONG_RECORD && length < UINT64_C(2) * WORD))
            break;
        if (type == TYPE_TIMESTAMP)
            time = complete_timestamp(next << DELTA_BITS | delta, time);
        else
            time += type == TYPE_TIME_EXTEND ? next << DELTA_BITS | delta : delta;
        const size_t skipped = type == TYPE_LONG_RECORD ? WORD : 0;
        const struct byte_run record = { at + WORD + skipped, (size_t)length - skipped };
        if (type < TYPE_PADDING && !add_record(reader, time, record, err))
            return false;
        at += WORD + length;
    }
    return at == end ||
           lose_because(reader, (uint64_t)(end - at),
                        is_cut ? "the file is cut short" : "a record does not fit its page", err);
}

/* The spool sorts the events, which would otherwise hide a damaged time. */
static void check_page_time(struct page_reader *reader, uint64_t time)
{
    if (time < reader->last_page_time && !reader->has_stepped_back) {
        runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
        notice_report(reader->request.file->recording->sink, &notice, GRAVITY_IRREGULAR, reader->source->path,
                      reader->offset,
                      "%s: a page begins earlier than the one before it, so some times may be wrong",
                      reader->request.stream->name);
        reader->has_stepped_back = true;
    }
    reader->last_page_time = time;
}

/* `size` is less than a page if the file is cut here. */
static bool read_page(struct page_reader *reader, const uint8_t *page, size_t size, runnel_error *err)
{
    const struct kernel_abi abi = reader->abi;
    const size_t header_size = sizeof(uint64_t) + abi.long_size;
    if (size < header_size)
        return lose_because(reader, size, "the file is cut short", err);
    const uint64_t commit = load_unsigned(page + sizeof(uint64_t), abi.long_size, abi.big_endian);
    const size_t end = header_size + (size_t)(commit & low_mask(COMMIT_LENGTH_BITS));
    if (end > reader->request.buffer->page_size)
        return lose_because(reader, size, "a page claims more data than it can hold", err);
    if (commit >> COMMIT_FOLLOWS_LOSS_BIT & 1) {
        const bool has_count = (commit >> COMMIT_HAS_COUNT_BIT & 1) && end + abi.long_size <= size;
        reader->loss_count = (reader->follows_loss ? reader->loss_count : 0) +
                             (has_count ? load_unsigned(page + end, abi.long_size, abi.big_endian) : 0);
        reader->follows_loss = true;
    }
    const uint64_t time = load_unsigned(page, sizeof(uint64_t), abi.big_endian);
    if (end > header_size)
        check_page_time(reader, time);
    return read_records(reader, time, page + header_size, page + MIN(end, size), end > size, err);
}

static bool fail_inflation(runnel_error *err)
{
    return fail(err, RUNNEL_LIMIT, "the pages inflate past the limit of %d times the size of the file",
                LIMIT_DAT_INFLATION);
}

static bool read_pages(struct page_reader *reader, const struct buffer *bytes, runnel_error *err)
{
    const struct dat_buffer *buffer = reader->request.buffer;
    const uint64_t limit = dat_inflation_limit(reader->source->size);
    for (size_t at = 0; at < bytes->size; at += buffer->page_size) {
        if (reader->request.stream->spool->store.size > limit)
            return fail_inflation(err);
        const size_t size = MIN(bytes->size - at, (size_t)buffer->page_size);
        if (!read_page(reader, (const uint8_t *)bytes->data + at, size, err))
            return false;
        reader->offset += buffer->is_compressed ? 0 : size;
    }
    return true;
}

static bool resize(struct buffer *buffer, size_t size, runnel_error *err)
{
    buffer->size = 0;
    if (!buffer_reserve(buffer, size))
        return fail_memory(err);
    buffer->size = size;
    return true;
}

static bool load(struct page_reader *reader, uint64_t offset, size_t size, runnel_error *err)
{
    if (size > *reader->request.stored_budget)
        return fail(err, RUNNEL_INVALID, "the data of different CPUs lie on top of each other");
    *reader->request.stored_budget -= size;
    return resize(&reader->stored, size, err) &&
           source_read(reader->source, offset, reader->stored.data, size, err);
}

static bool read_plain(struct page_reader *reader, uint64_t end, runnel_error *err)
{
    const uint32_t page_size = reader->request.buffer->page_size;
    const uint64_t present = MIN(end, reader->source->size),
                   step = (uint64_t)MAX((128U << 10) / page_size, 1U) * page_size;
    while (reader->offset < present) {
        if (!load(reader, reader->offset, (size_t)MIN(step, present - reader->offset), &reader->fault))
            return lose(reader, end - reader->offset, err);
        if (!read_pages(reader, &reader->stored, err))
            return false;
    }
    return reader->offset >= end || lose_because(reader, end - reader->offset, "the file is cut short", err);
}

static bool load_chunk(struct page_reader *reader, size_t *size, runnel_error *err)
{
    if (!source_holds(reader->source, reader->offset, CHUNK_HEADER_BYTES))
        return fail(err, RUNNEL_INVALID, "the file is cut short");
    if (!load(reader, reader->offset, CHUNK_HEADER_BYTES, err))
        return false;
    const uint32_t stored_size = load_u32(reader->stored.data, reader->abi.big_endian);
    *size = load_u32(reader->stored.data + WORD, reader->abi.big_endian);
    if (MAX(*size, stored_size) > LIMIT_DAT_CHUNK_BYTES)
        return fail(err, RUNNEL_INVALID, "a compressed chunk is larger than the limit of %d MiB",
                    LIMIT_DAT_CHUNK_BYTES >> 20);
    if (!source_holds(reader->source, reader->offset + CHUNK_HEADER_BYTES, stored_size))
        return fail(err, RUNNEL_INVALID, "the file is cut short");
    return load(reader, reader->offset + CHUNK_HEADER_BYTES, stored_size, err);
}

/* The CPU's stated size leaves out the count of chunks that it starts with. */
static bool read_compressed(struct page_reader *reader, uint64_t end, runnel_error *err)
{
    if (!source_holds(reader->source, reader->offset, WORD))
        return lose_because(reader, end - reader->offset, "the file is cut short", err);
    if (!load(reader, reader->offset, WORD, &reader->fault))
        return lose(reader, end - reader->offset, err);
    reader->offset += WORD;
    uint32_t left = load_u32(reader->stored.data, reader->abi.big_endian);
    for (; left && reader->offset < end; left--) {
        size_t size = 0;
        if (!load_chunk(reader, &size, &reader->fault))
            return lose(reader, end - reader->offset, err);
        if (size > *reader->request.inflated_budget)
            return fail_inflation(err);
        *reader->request.inflated_budget -= size;
        const struct byte_run stored = { (const uint8_t *)reader->stored.data, reader->stored.size };
        if (!resize(&reader->inflated, size, err))
            return false;
        if (dat_decompress(reader->request.file, stored, (uint8_t *)reader->inflated.data, size,
                           &reader->fault)
                ? !read_pages(reader, &reader->inflated, err)
                : !lose(reader, CHUNK_HEADER_BYTES + stored.size, err))
            return false;
        reader->offset += CHUNK_HEADER_BYTES + stored.size;
    }
    return (!left && reader->offset >= end) || lose_because(reader, end - MIN(end, reader->offset),
                                                            "the count of compressed chunks is wrong", err);
}

/* A full page has no room for the count of the events lost before it. The kernel's statistics have the sum.
 */
static bool settle_losses(struct page_reader *reader, runnel_error *err)
{
    const struct page_request *request = &reader->request;
    const struct dat_stats stats = dat_cpu_stats(request->file, request->buffer->name, request->cpu->id);
    if (reader->follows_loss && !note_loss(reader, reader->last_time, err))
        return false;
    const size_t count = reader->uncounted;
    const uint64_t rest = stats.overwritten - MIN(stats.overwritten, reader->counted_total);
    const bool knows_sum = rest >= count;
    for (size_t i = 0; i < count; i++)
        if (!spool_add_loss(request->stream, reader->uncounted_times[i],
                            !i && knows_sum ? rest - (count - 1) : 1, err))
            return false;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (count > 1 || !knows_sum)
        notice_report(request->file->recording->sink, &notice, GRAVITY_WARNING, reader->source->path,
                      request->cpu->offset, "%s: the kernel did not count the events lost at %zu place%s; %s",
                      request->stream->name, count, plural(count),
                      knows_sum ? "their sum is right, and the first place is given most of it"
                                : "each is taken as one event, but may be many more");
    /* A buffer that may not be overwritten drops the newest events once it is full. */
    return !stats.dropped || spool_add_loss(request->stream, reader->last_time, stats.dropped, err);
}

static void report_damage(const struct page_reader *reader)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.bytes = reader->damage.bytes;
    notice_report(reader->request.file->recording->sink, &notice, GRAVITY_ERROR, reader->source->path,
                  reader->damage.report.offset, "%s: %s; %" PRIu64 " byte%s lost in all",
                  reader->request.stream->name, reader->damage.report.message, notice.bytes,
                  notice.bytes == 1 ? " is" : "s are");
}

bool pages_read(const struct page_request *request, runnel_error *err)
{
    struct page_reader reader = { .request = *request,
                                  .source = &request->file->recording->source,
                                  .abi = request->file->tracing.abi,
                                  .offset = request->cpu->offset };
    const uint64_t end = add_saturating(request->cpu->offset, request->cpu->size);
    const uint32_t page_size = request->buffer->page_size;
    if (page_size < LEAST_PAGE_BYTES || page_size > LIMIT_DAT_PAGE_BYTES) {
        error_set(&reader.fault, RUNNEL_INVALID,
                  "pages of %" PRIu32 " bytes are outside the limits of %d and %d", page_size,
                  LEAST_PAGE_BYTES, LIMIT_DAT_PAGE_BYTES);
        lose(&reader, request->cpu->size, err);
    } else if ((request->buffer->is_compressed ? read_compressed : read_plain)(&reader, end, err)) {
        settle_losses(&reader, err);
    }
    if (reader.damage_count && !failed(err))
        report_damage(&reader);
    buffer_free(&reader.stored);
    buffer_free(&reader.inflated);
    free(reader.uncounted_times);
    return !failed(err);
}
