/* Samples, which include tracepoints. An attribute's `sample_type` says which fields they have. */
#include "base/bits.h"
#include "input/formats/perf/reading.h"

/* The fields of a fixed size that sample_classes.c declares, and the counts of its arrays. */
enum { FIXED_FIELD_BYTES = 80 };

struct perf_sample {
    const struct attribute *attribute;
    struct stamp stamp;
    uint64_t ip, id, stream_id, period, weight, data_source, transaction;
    struct byte_run counts, chain, user_chain, raw;
};

struct sample_words {
    const uint8_t *at, *end;
    bool big_endian, is_short;
};

static ALWAYS_INLINE struct byte_run take_run(struct sample_words *words, uint64_t count, size_t unit)
{
    const bool fits = count <= MOST_RECORD_BYTES && count * unit <= (size_t)(words->end - words->at);
    const struct byte_run run = { words->at, fits ? (size_t)count * unit : 0 };
    words->is_short |= !fits;
    words->at += run.size;
    return run;
}

/* For the head, whose size was checked. 0 if the field was not sampled. */
static ALWAYS_INLINE uint64_t head_word(struct sample_words *words, bool is_sampled)
{
    if (!is_sampled)
        return 0;
    words->at += 8;
    return words->big_endian ? load_be64(words->at - 8) : load_le64(words->at - 8);
}

static ALWAYS_INLINE uint64_t take_word(struct sample_words *words)
{
    words->is_short |= words->end - words->at < 8;
    return head_word(words, !words->is_short);
}

/* A word may be a pair of 32-bit integers. */
static ALWAYS_INLINE uint32_t half_of(uint64_t word, bool is_second, bool big_endian)
{
    return (uint32_t)(is_second == big_endian ? word : word >> 32);
}

static ALWAYS_INLINE void take_head(struct sample_words *words, uint64_t sampled, struct perf_sample *sample)
{
    const uint64_t identifier = head_word(words, sampled & SAMPLE_IDENTIFIER);
    sample->ip = head_word(words, sampled & SAMPLE_IP);
    const uint64_t thread = head_word(words, sampled & SAMPLE_TID);
    sample->stamp.pid = half_of(thread, false, words->big_endian);
    sample->stamp.tid = half_of(thread, true, words->big_endian);
    sample->stamp.time = head_word(words, sampled & SAMPLE_TIME);
    head_word(words, sampled & SAMPLE_ADDR);
    sample->id = sampled & SAMPLE_ID ? head_word(words, true) : identifier;
    sample->stream_id = head_word(words, sampled & SAMPLE_STREAM_ID);
    sample->stamp.cpu =
        sampled & SAMPLE_CPU ? half_of(head_word(words, true), false, words->big_endian) : SPOOL_NO_CPU;
    sample->period = head_word(words, sampled & SAMPLE_PERIOD);
}

static size_t time_words(const struct attribute *attribute)
{
    return (size_t)__builtin_popcountll(attribute->read_format & (READ_TIME_ENABLED | READ_TIME_RUNNING));
}

/* A count starts with its value. Outside a group, the times come between that and its id. */
static size_t count_id_offset(const struct attribute *attribute)
{
    return 8 * (1 + (attribute->read_format & READ_GROUP ? 0 : time_words(attribute)));
}

static size_t count_bytes(const struct attribute *attribute)
{
    return count_id_offset(attribute) +
           8 * (size_t)__builtin_popcountll(attribute->read_format & (READ_ID | READ_LOST));
}

static ALWAYS_INLINE struct byte_run take_counts(struct sample_words *words,
                                                 const struct attribute *attribute)
{
    const bool is_group = attribute->read_format & READ_GROUP;
    const uint64_t count = is_group ? take_word(words) : 1;
    take_run(words, is_group ? time_words(attribute) : 0, 8);
    return take_run(words, count, count_bytes(attribute));
}

/* What comes after the payload. Returns whether it is all there. */
static bool take_tail(struct perf_reading *perf, struct sample_words words, struct perf_sample *sample)
{
    const struct attribute *attribute = sample->attribute;
    const uint64_t sampled = attribute->sample_type;
    if (sampled & SAMPLE_BRANCH_STACK) {
        const uint64_t count = take_word(&words);
        take_run(&words, (attribute->branch_sample_type & BRANCH_HW_INDEX) != 0, 8);
        take_run(&words, count, attribute->branch_sample_type & BRANCH_COUNTERS ? 32 : 24);
    }
    if ((sampled & SAMPLE_REGS_USER) && take_word(&words))
        take_run(&words, (uint64_t)__builtin_popcountll(attribute->user_registers), 8);
    if ((sampled & SAMPLE_STACK_USER) && take_run(&words, take_word(&words), 1).size)
        perf->has_copied_stacks |= take_word(&words) != 0;
    if (sampled & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
        sample->weight = take_word(&words);
    if (sampled & SAMPLE_DATA_SRC)
        sample->data_source = take_word(&words);
    if (sampled & SAMPLE_TRANSACTION)
        sample->transaction = take_word(&words);
    return !words.is_short;
}

/* Every attribute has the id in the same place, if there are several. */
static ALWAYS_INLINE struct attribute *find_attribute(struct perf_reading *perf,
                                                      const struct perf_record *record)
{
    if (perf->attribute_count <= 1)
        return perf->attribute_count ? perf->attributes[0] : NULL;
    if (record->size < perf->id_offset + 8)
        return NULL;
    const uint64_t id = perf_u64(perf, record->body + perf->id_offset);
    const struct perf_counter *counter = perf_counter(perf, id);
    return counter ? counter->attribute : id ? NULL : perf->attributes[0];
}

static ALWAYS_INLINE bool parse_sample(struct perf_reading *perf, const struct attribute *attribute,
                                       const struct perf_record *record, struct perf_sample *sample)
{
    const uint64_t sampled = attribute->sample_type;
    struct sample_words words = { record->body, record->body + record->size, perf->big_endian, false };
    if (record->size < attribute->head_bytes)
        return false;
    sample->attribute = attribute;
    sample->weight = sample->data_source = sample->transaction = 0;
    sample->counts.size = sample->chain.size = sample->user_chain.size = sample->raw.size = 0;
    sample->counts.data = sample->chain.data = sample->user_chain.data = sample->raw.data = record->body;
    take_head(&words, sampled, sample);
    if (sampled & SAMPLE_READ)
        sample->counts = take_counts(&words, attribute);
    if (sampled & SAMPLE_CALLCHAIN)
        sample->chain = take_run(&words, take_word(&words), 8);
    if (sampled & SAMPLE_RAW) {
        const struct byte_run size = take_run(&words, 1, 4);
        sample->raw = take_run(&words, size.size ? load_u32(size.data, words.big_endian) : 0, 1);
    }
    if (UNLIKELY(!(sampled & SAMPLE_TIME))) {
        sample->stamp.time = perf->recent_time;
        perf->has_sample_without_time = true;
    }
    if (words.is_short || !cpu_is_valid(sample->stamp.cpu))
        return false;
    if (sampled & ~(uint64_t)(SAMPLE_HEAD | SAMPLE_READ | SAMPLE_CALLCHAIN | SAMPLE_RAW))
        return take_tail(perf, words, sample);
    /* A size that is too large would swallow the next records. */
    return words.end - words.at < 8;
}

static ALWAYS_INLINE uint8_t *put_bytes(uint8_t *to, struct byte_run bytes)
{
    memcpy(to, bytes.data, bytes.size);
    return to + bytes.size;
}

/* The mark and the cookie that end a deferred chain make way for the user's part, if that came. */
static uint8_t *put_deferred_chain(const struct perf_reading *perf, uint8_t *to,
                                   const struct perf_sample *sample)
{
    const struct byte_run kernel = { sample->chain.data, sample->chain.size - 16 };
    const size_t user_count = sample->user_chain.size / 8;
    to = put_bytes(put_integer(to, kernel.size / 8 + (user_count ? 1 + user_count : 0), 4), kernel);
    if (!user_count)
        return to;
    to = put_integer(to, perf->big_endian ? __builtin_bswap64(CONTEXT_USER) : CONTEXT_USER, 8);
    return put_bytes(to, sample->user_chain);
}

static ALWAYS_INLINE bool is_deferred(const struct perf_reading *perf, struct byte_run chain)
{
    return chain.size >= 16 && perf_u64(perf, chain.data + chain.size - 16) == CONTEXT_USER_DEFERRED;
}

static ALWAYS_INLINE uint8_t *put_fixed_fields(uint8_t *to, uint64_t sampled,
                                               const struct perf_sample *sample)
{
    if (sampled & SAMPLE_IP)
        to = put_integer(to, sample->ip, 8);
    if (sampled & SAMPLE_TID)
        to = put_integer(put_integer(to, sample->stamp.tid, 4), sample->stamp.pid, 4);
    if (sampled & (SAMPLE_ID | SAMPLE_IDENTIFIER))
        to = put_integer(to, sample->id, 8);
    if (sampled & SAMPLE_STREAM_ID)
        to = put_integer(to, sample->stream_id, 8);
    if (sampled & (SAMPLE_PERIOD | SAMPLE_READ))
        to = put_integer(to, sample->period, 8);
    if (sampled & SAMPLE_WEIGHT)
        to = put_integer(to, sample->weight, 8);
    if (sampled & SAMPLE_DATA_SRC)
        to = put_integer(to, sample->data_source, 8);
    if (sampled & SAMPLE_TRANSACTION)
        to = put_integer(to, sample->transaction, 8);
    return to;
}

/* `attribute` is the sample's own, or that of a member of its group. */
static ALWAYS_INLINE bool spool_sample(struct perf_reading *perf, struct attribute *attribute,
                                       const struct perf_sample *sample)
{
    const uint64_t sampled = attribute->sample_type;
    if (((sampled & SAMPLE_CPU) != 0) != (sample->stamp.cpu != SPOOL_NO_CPU) ||
        (UNLIKELY(!attribute->cls) && !perf_declare_sample(perf, attribute)))
        return false;
    const struct tracepoint *tracepoint = attribute->tracepoint;
    const size_t room = FIXED_FIELD_BYTES + sample->chain.size + sample->user_chain.size +
                        (tracepoint ? tracepoint_room(tracepoint, sample->raw.size) : sample->raw.size);
    struct spool_stream *stream = perf_stream(perf, sample->stamp.cpu);
    uint8_t *to = stream ? spool_begin_event(stream, room, perf->err) : NULL;
    if (!to)
        return false;
    to = put_fixed_fields(to, sampled, sample);
    if (sampled & SAMPLE_CALLCHAIN)
        to = is_deferred(perf, sample->chain)
                 ? put_deferred_chain(perf, to, sample)
                 : put_bytes(put_integer(to, sample->chain.size / 8, 4), sample->chain);
    if (tracepoint) {
        to = tracepoint_transcode(tracepoint, sample->raw.data, sample->raw.size, to);
    } else if (attribute->raw_unit) {
        const size_t count = sample->raw.size / attribute->raw_unit;
        to = put_bytes(put_integer(to, count, 4),
                       (struct byte_run){ sample->raw.data, count * attribute->raw_unit });
    }
    if (!to)
        return false;
    spool_end_event(stream, (uint32_t)attribute->cls->id, sample->stamp.time, to);
    perf_note_time(perf, sample->stamp.time);
    return true;
}

/* What a counter read last. One that threads inherit counts for each of them apart. NULL with `err` set. */
static uint64_t *last_count(struct perf_reading *perf, const struct perf_counter *counter, uint32_t tid)
{
    const uint64_t key[] = { counter->id, counter->attribute->is_inherited ? tid : 0 };
    uint64_t *entry = map_get(&perf->counts, key, sizeof key);
    if (entry)
        return &entry[COUNT_OF(key)];
    if (perf->counts.count == PERF_MOST_IDS) {
        error_set(perf->err, RUNNEL_LIMIT, "the recording reads more than the limit of %d counters",
                  PERF_MOST_IDS);
        return NULL;
    }
    entry = ARENA_NEW(&perf->arena, uint64_t, COUNT_OF(key) + 1, perf->err);
    return entry && map_put(&perf->counts, &perf->arena, memcpy(entry, key, sizeof key), sizeof key, entry,
                            perf->err)
               ? &entry[COUNT_OF(key)]
               : NULL;
}

/* As in perf, each counter that has changed gives an event, whose period is the change. */
static NEVER_INLINE bool spool_counts(struct perf_reading *perf, struct perf_sample sample)
{
    const size_t step = count_bytes(sample.attribute), id_offset = count_id_offset(sample.attribute);
    for (const uint8_t *count = sample.counts.data; count < sample.counts.data + sample.counts.size;
         count += step) {
        const struct perf_counter *counter = perf_counter(perf, perf_u64(perf, count + id_offset));
        uint64_t *last = counter ? last_count(perf, counter, sample.stamp.tid) : NULL;
        if (!last)
            return false;
        const uint64_t value = perf_u64(perf, count);
        sample.id = counter->id;
        sample.period = value - (value < *last ? 0 : *last);
        *last = value;
        if (sample.period && !spool_sample(perf, counter->attribute, &sample))
            return false;
    }
    return true;
}

static ALWAYS_INLINE bool deliver(struct perf_reading *perf, struct attribute *attribute,
                                  const struct perf_sample *sample)
{
    return sample->counts.size && (attribute->read_format & READ_ID) ? spool_counts(perf, *sample)
                                                                     : spool_sample(perf, attribute, sample);
}

/* A sample that waits is kept as its size, then its record's body. */
static bool release(struct perf_reading *perf, struct deferred_samples *waiting, struct byte_run user_chain)
{
    const uint8_t *records = (const uint8_t *)waiting->records.data;
    for (size_t at = 0; at < waiting->records.size && !failed(perf->err);) {
        const struct perf_record record = { .body = records + at + 4,
                                            .size = load_u32(records + at, HOST_IS_BIG_ENDIAN) };
        struct attribute *attribute = find_attribute(perf, &record);
        struct perf_sample sample;
        const bool is_parsed = attribute && parse_sample(perf, attribute, &record, &sample);
        sample.user_chain = user_chain;
        if (!(is_parsed && deliver(perf, attribute, &sample)) && !failed(perf->err))
            perf_report_damage(perf, perf->recording->source.path, RUNNEL_NO_OFFSET, record.size,
                               "a sample is left out: its fields do not fit its format");
        at += 4 + record.size;
    }
    waiting->records.size = 0;
    return !failed(perf->err);
}

static struct deferred_samples *slot_of(struct perf_reading *perf, uint64_t cookie)
{
    /* The low half of a cookie is a CPU, and the high half a count. */
    return &perf->deferred[(cookie * HASH_MULTIPLIER >> 40) % DEFERRED_SLOTS];
}

static bool defer(struct perf_reading *perf, const struct perf_record *record, uint64_t cookie)
{
    struct deferred_samples *waiting = slot_of(perf, cookie);
    const uint32_t size = (uint32_t)record->size;
    if ((waiting->cookie != cookie || waiting->records.size > MOST_RECORD_BYTES) &&
        !release(perf, waiting, (struct byte_run){ 0 }))
        return false;
    waiting->cookie = cookie;
    buffer_add(&waiting->records, &size, sizeof size);
    buffer_add(&waiting->records, record->body, size);
    return buffer_check(&waiting->records, perf->err);
}

bool perf_take_sample(struct perf_reading *perf, const struct perf_record *record)
{
    struct attribute *attribute = find_attribute(perf, record);
    struct perf_sample sample;
    if (!attribute || !parse_sample(perf, attribute, record, &sample))
        return false;
    if (UNLIKELY(perf->loss_count) && !perf_place_loss(perf, sample.stamp.time))
        return false;
    if (UNLIKELY(is_deferred(perf, sample.chain)))
        return defer(perf, record, perf_u64(perf, sample.chain.data + sample.chain.size - 8));
    return deliver(perf, attribute, &sample);
}

bool perf_take_deferred_chain(struct perf_reading *perf, const struct perf_record *record)
{
    struct sample_words words = { record->body, record->body + record->size, perf->big_endian, false };
    const uint64_t cookie = take_word(&words);
    const struct byte_run chain = take_run(&words, take_word(&words), 8);
    struct deferred_samples *waiting = slot_of(perf, cookie);
    return !words.is_short && (waiting->cookie != cookie || release(perf, waiting, chain));
}

bool perf_release_deferred_samples(struct perf_reading *perf)
{
    for (size_t i = 0; i < DEFERRED_SLOTS; i++)
        if (!release(perf, &perf->deferred[i], (struct byte_run){ 0 }))
            return false;
    return true;
}
