#include "input/formats/ftrace/dat_file.h"

#include <inttypes.h>

/* A section has the id of the option that points to it. */
enum {
    ID_OPTIONS = 0, /* As an option: the last of its section. */
    ID_BUFFER = 3,
    ID_HEADERS = 16,
    ID_FTRACE_FORMATS,
    ID_FORMATS,
    ID_KALLSYMS,
    ID_PRINTK_FORMATS,
    ID_TASK_NAMES,
    ID_TEXT_BUFFER,
};

enum { SECTION_HEADER_BYTES = 16, SECTION_IS_COMPRESSED = 1, MARK_BYTES = 10 };

struct dat_reader {
    struct dat_file *file;
    const struct source *source;
    uint64_t sections[ID_TEXT_BUFFER]; /* Their offsets, or 0. */
};

static bool fail_header_limit(runnel_error *err)
{
    return fail(err, RUNNEL_LIMIT, "the formats, symbols and options are larger than the limit of %d MiB",
                LIMIT_DAT_HEADER_BYTES >> 20);
}

static uint8_t *allocate(struct dat_file *file, uint64_t size, runnel_error *err)
{
    if (add_saturating(size, file->arena.total) <= LIMIT_DAT_HEADER_BYTES)
        return arena_alloc(&file->arena, (size_t)size + 1, 1, err);
    fail_header_limit(err);
    return NULL;
}

static bool fail_cut(const struct dat_reader *reader, uint64_t offset, runnel_error *err)
{
    error_set(err, RUNNEL_INVALID, "the file is cut short: it ends after %" PRIu64 " bytes",
              reader->source->size);
    error_locate(err, reader->source->path, offset);
    return false;
}

/* Loads the bytes at `*offset`, and moves that past them. After a failure the cursor is empty. */
static struct byte_cursor load(const struct dat_reader *reader, uint64_t *offset, uint64_t size,
                               runnel_error *err)
{
    struct byte_cursor cursor = { .big_endian = reader->file->tracing.abi.big_endian };
    if (failed(err) || !(source_holds(reader->source, *offset, size) || fail_cut(reader, *offset, err)))
        return cursor;
    uint8_t *bytes = allocate(reader->file, size, err);
    if (bytes && source_read(reader->source, *offset, bytes, (size_t)size, err))
        cursor.rest = (struct byte_run){ bytes, (size_t)size };
    *offset += size;
    return cursor;
}

static uint64_t load_number(const struct dat_reader *reader, uint64_t *offset, unsigned size,
                            runnel_error *err)
{
    struct byte_cursor cursor = load(reader, offset, size, err);
    return take_number(&cursor, size);
}

/* Turns a fault of the file into a notice. False if it is a failure of another kind. */
static bool tolerate(const struct dat_reader *reader, const runnel_error *fault, const char *outcome,
                     uint64_t offset, runnel_error *err)
{
    if (fault->code != RUNNEL_INVALID)
        return !failed(fault) || fail_with(err, fault);
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice_report(reader->file->recording->sink, &notice, GRAVITY_ERROR, reader->source->path, offset,
                  "%s; %s", fault->message, outcome);
    return true;
}

bool dat_decompress(const struct dat_file *file, struct byte_run from, uint8_t *to, size_t size,
                    runnel_error *err)
{
    struct transfer transfer = { .from = from.data, .from_size = from.size, .to_size = size };
    transfer.to = to;
    enum outcome outcome = file->codec && from.size ? file->codec->decompress(&transfer) : OUTCOME_CORRUPT;
    if (outcome == OUTCOME_NO_MEMORY)
        return fail_memory(err);
    return (outcome == OUTCOME_FINISHED && transfer.made == size) ||
           fail(err, RUNNEL_INVALID, "compressed data is corrupt");
}

static struct dat_buffer *add_buffer(struct dat_file *file, const char *name, runnel_error *err)
{
    struct dat_buffer *buffer =
        failed(err) ? NULL
                    : ARENA_APPEND(&file->arena, struct dat_buffer, file->buffers, file->buffer_count, err);
    if (buffer)
        *buffer =
            (struct dat_buffer){ .name = name, .clock = file->clock, .page_size = file->tracing.page_size };
    return buffer;
}

static bool add_cpu(struct dat_file *file, struct dat_buffer *buffer, struct dat_cpu cpu, runnel_error *err)
{
    return !cpu.size || ARENA_PUSH(&file->arena, buffer->cpus, buffer->cpu_count, cpu, err);
}

/* Version 6. */

static bool is_mark(struct byte_cursor cursor, const char *mark)
{
    return cursor.rest.size && memcmp(cursor.rest.data, mark, strlen(mark)) == 0;
}

static bool read_cpu_table(const struct dat_reader *reader, const char *name, uint64_t offset,
                           uint32_t cpu_count, runnel_error *err)
{
    struct dat_file *file = reader->file;
    struct byte_cursor mark = load(reader, &offset, MARK_BYTES, err);
    if (is_mark(mark, "latency")) {
        file->is_text = true;
        return true;
    }
    if (!is_mark(mark, "flyrecord"))
        return fail(err, RUNNEL_INVALID, "the table of CPUs is missing");
    struct byte_cursor table = load(reader, &offset, (uint64_t)cpu_count * 16, err);
    struct dat_buffer *buffer = add_buffer(file, name, err);
    for (uint32_t id = 0; buffer && id < cpu_count && !failed(err); id++) {
        struct dat_cpu cpu = { .id = id, .offset = take_number(&table, 8) };
        cpu.size = take_number(&table, 8);
        add_cpu(file, buffer, cpu, err);
    }
    if (!buffer || !file->clock)
        return !failed(err);
    /* Some versions of trace-cmd wrote no clock here, or a broken one. */
    runnel_error fault = { 0 };
    uint64_t size = load_number(reader, &offset, 8, &fault);
    const char *clock = dat_chosen_clock(file, load(reader, &offset, MIN(size, 1024), &fault).rest, err);
    buffer->clock = clock ? clock : file->clock;
    return !failed(err) && (fault.code != RUNNEL_NO_MEMORY || fail_memory(err));
}

/* Nothing says how long the description is, so it is read in steps that double. */
static bool read_description(const struct dat_reader *reader, uint64_t *end, runnel_error *err)
{
    struct dat_file *file = reader->file;
    struct buffer *start = &file->start;
    for (size_t wanted = 2 << 20; wanted <= LIMIT_DAT_HEADER_BYTES; wanted *= 2) {
        const size_t more = (size_t)MIN(wanted, reader->source->size) - start->size;
        char *to = buffer_reserve(start, more);
        if (!buffer_check(start, err) || !source_read(reader->source, start->size, to, more, err))
            return false;
        start->size += more;
        runnel_error fault = { 0 };
        struct byte_cursor cursor = { .rest = { (const uint8_t *)start->data, start->size } };
        file->tracing = (struct tracing_data){ 0 };
        if (tracing_data_read(&file->tracing, &cursor, &file->arena, &fault) && !cursor.is_short) {
            *end = start->size - cursor.rest.size;
            return true;
        }
        if (!cursor.is_short || start->size == reader->source->size)
            return fail_with(err, &fault);
    }
    return fail_header_limit(err);
}

struct instance {
    const char *name;
    uint64_t offset;
};

static bool read_version_6(const struct dat_reader *reader, runnel_error *err)
{
    struct dat_file *file = reader->file;
    uint64_t offset;
    if (!read_description(reader, &offset, err))
        return false;
    const uint32_t cpu_count = (uint32_t)load_number(reader, &offset, 4, err);
    struct instance *instances = NULL;
    size_t instance_count = 0;
    const bool has_options = is_mark(load(reader, &offset, MARK_BYTES, err), "options");
    offset -= has_options ? 0 : MARK_BYTES;
    for (unsigned id; has_options && (id = (unsigned)load_number(reader, &offset, 2, err));) {
        const uint64_t size = load_number(reader, &offset, 4, err);
        struct byte_cursor data = load(reader, &offset, size, err);
        if (id == ID_BUFFER) {
            struct instance instance = { .offset = take_number(&data, 8) };
            instance.name = take_string(&data);
            ARENA_PUSH(&file->arena, instances, instance_count, instance, err);
        } else if (!failed(err)) {
            dat_read_option(file, id, &data, err);
        }
    }
    if (failed(err) || !read_cpu_table(reader, "", offset, cpu_count, err))
        return false;
    for (size_t i = 0; i < instance_count && !failed(err); i++) {
        runnel_error fault = { 0 };
        read_cpu_table(reader, instances[i].name, instances[i].offset, cpu_count, &fault);
        tolerate(reader, &fault, "the events of an instance are lost", instances[i].offset, err);
    }
    return !failed(err);
}

/* Version 7. */

struct dat_section {
    unsigned id;
    bool is_compressed;
    uint64_t start, size; /* Of what follows its header. */
};

static struct dat_section load_section_header(const struct dat_reader *reader, uint64_t offset,
                                              runnel_error *err)
{
    struct byte_cursor header = load(reader, &offset, SECTION_HEADER_BYTES, err);
    struct dat_section section = { .id = (unsigned)take_number(&header, 2), .start = offset };
    section.is_compressed = take_number(&header, 2) & SECTION_IS_COMPRESSED;
    (void)take_number(&header, 4);
    section.size = take_number(&header, 8);
    return section;
}

static struct byte_cursor load_section(const struct dat_reader *reader, uint64_t offset, unsigned id,
                                       runnel_error *err)
{
    struct dat_section section = load_section_header(reader, offset, err);
    if (section.id != id)
        error_set(err, RUNNEL_INVALID, "a section of type %u is where one of type %u should be", section.id,
                  id);
    struct byte_cursor cursor = load(reader, &section.start, section.size, err);
    if (!section.is_compressed || failed(err))
        return cursor;
    const uint64_t stored_size = take_number(&cursor, 4), size = take_number(&cursor, 4);
    uint8_t *bytes = allocate(reader->file, size, err);
    bool ok =
        bytes && dat_decompress(reader->file, take_bytes(&cursor, stored_size), bytes, (size_t)size, err);
    cursor.rest = (struct byte_run){ bytes, ok ? (size_t)size : 0 };
    return cursor;
}

static bool read_buffer_option(const struct dat_reader *reader, struct byte_cursor *data, runnel_error *err)
{
    const struct dat_section section = load_section_header(reader, take_number(data, 8), err);
    struct dat_buffer *buffer = add_buffer(reader->file, take_string(data), err);
    if (!buffer)
        return false;
    buffer->is_compressed = section.is_compressed;
    buffer->clock = take_string(data);
    buffer->page_size = (uint32_t)take_number(data, 4);
    for (uint64_t left = take_number(data, 4); left && !data->is_short && !failed(err); left--) {
        struct dat_cpu cpu = { .id = (uint32_t)take_number(data, 4) };
        cpu.offset = take_number(data, 8);
        cpu.size = take_number(data, 8);
        add_cpu(reader->file, buffer, cpu, err);
    }
    return !data->is_short || fail(err, RUNNEL_INVALID, "the table of CPUs is cut short");
}

/* Sets `*offset` to the next section of options, or to 0. */
static bool read_options(struct dat_reader *reader, uint64_t *offset, runnel_error *err)
{
    struct byte_cursor options = load_section(reader, *offset, ID_OPTIONS, err);
    while (!failed(err)) {
        const unsigned id = (unsigned)take_number(&options, 2);
        struct byte_cursor data = { .rest = take_bytes(&options, take_number(&options, 4)),
                                    .big_endian = options.big_endian };
        if (options.is_short)
            return fail(err, RUNNEL_INVALID, "the options are cut short");
        if (id == ID_OPTIONS) {
            const uint64_t next = take_number(&data, 8);
            if (next && next <= *offset)
                return fail(err, RUNNEL_INVALID, "the options lead back to earlier ones");
            *offset = next;
            return true;
        }
        if (id == ID_BUFFER)
            read_buffer_option(reader, &data, err);
        else if (id == ID_TEXT_BUFFER)
            reader->file->is_text = true;
        else if (id >= ID_HEADERS && id < ID_TEXT_BUFFER)
            reader->sections[id] = take_number(&data, 8);
        else
            dat_read_option(reader->file, id, &data, err);
    }
    return false;
}

/* Each CPU's data starts on a page. Compressed data shows where it ends, and the CPUs come in the order of
 * their statistics. Plain pages show neither. */
static bool salvage_buffer(const struct dat_reader *reader, struct dat_section section, bool is_top,
                           runnel_error *err)
{
    struct dat_file *file = reader->file;
    struct dat_buffer *buffer = add_buffer(file, "", err);
    if (!buffer || !is_power_of_two(buffer->page_size))
        return buffer != NULL;
    buffer->is_compressed = section.is_compressed;
    const uint64_t end = section.size ? add_saturating(section.start, section.size) : reader->source->size;
    const bool knows_cpus = is_top && (section.is_compressed || file->busy_cpu_count == 1);
    uint64_t offset = align_up(section.start, buffer->page_size);
    for (size_t i = 0; offset < end; i++) {
        struct dat_cpu cpu = { knows_cpus && i < file->busy_cpu_count ? file->busy_cpus[i] : SPOOL_NO_CPU,
                               offset, end - offset };
        runnel_error fault = { 0 };
        for (uint64_t left = section.is_compressed ? load_number(reader, &offset, 4, &fault) : 0;
             left && !failed(&fault); left--) {
            const uint64_t stored_size = load_number(reader, &offset, 4, &fault);
            offset += 4 + stored_size;
        }
        const bool is_last = !section.is_compressed || failed(&fault) || offset > end;
        cpu.size = is_last ? cpu.size : offset - cpu.offset - 4;
        if ((fault.code == RUNNEL_NO_MEMORY && !fail_memory(err)) || !add_cpu(file, buffer, cpu, err))
            return false;
        offset = is_last ? end : align_up(offset, buffer->page_size);
    }
    return true;
}

/* The options that locate the pages come last in the file. Without them, sections are found one by one. */
static bool salvage_sections(struct dat_reader *reader, uint64_t offset, runnel_error *err)
{
    const size_t known = reader->file->buffer_count;
    size_t found = 0;
    for (unsigned i = 0; i < LIMIT_DAT_SECTIONS && source_holds(reader->source, offset, SECTION_HEADER_BYTES);
         i++) {
        const struct dat_section section = load_section_header(reader, offset, err);
        if (section.id >= ID_HEADERS && section.id < ID_TEXT_BUFFER && !reader->sections[section.id])
            reader->sections[section.id] = offset;
        if (section.id == ID_BUFFER && found++ >= known)
            salvage_buffer(reader, section, found == 1, err);
        if (failed(err) || !section.size)
            break;
        offset = add_saturating(section.start, section.size);
    }
    return !failed(err);
}

static bool read_described_part(struct dat_file *file, unsigned id, struct byte_cursor *cursor,
                                runnel_error *err)
{
    struct tracing_data *tracing = &file->tracing;
    if (id == ID_HEADERS)
        tracing_data_read_headers(tracing, cursor);
    else if (id == ID_FTRACE_FORMATS)
        tracing_data_read_system(tracing, cursor, "ftrace", &file->arena, err);
    else if (id == ID_FORMATS)
        tracing_data_read_systems(tracing, cursor, &file->arena, err);
    else if (id == ID_KALLSYMS)
        tracing->kallsyms = take_bytes(cursor, take_number(cursor, 4));
    else if (id == ID_PRINTK_FORMATS)
        tracing->printk_formats = take_bytes(cursor, take_number(cursor, 4));
    else
        tracing->task_names = take_bytes(cursor, take_number(cursor, 8));
    return !failed(err);
}

static bool read_sections(const struct dat_reader *reader, runnel_error *err)
{
    static const char *const outcomes[] = {
        "the layout of pages is assumed", "the formats of ftrace's own events are lost",
        "formats of events are lost",     "the kernel's symbols are lost",
        "the formats of printk are lost", "the names of tasks are lost",
    };
    for (unsigned id = ID_HEADERS; id < ID_TEXT_BUFFER && !failed(err); id++) {
        runnel_error fault = { 0 };
        if (!reader->sections[id])
            continue;
        struct byte_cursor cursor = load_section(reader, reader->sections[id], id, &fault);
        if (!failed(&fault))
            read_described_part(reader->file, id, &cursor, &fault);
        tolerate(reader, &fault, outcomes[id - ID_HEADERS], reader->sections[id], err);
    }
    return !failed(err);
}

static bool choose_codec(struct dat_file *file, const char *name, runnel_error *err)
{
    if (strcmp(name, "none") == 0)
        return true;
    file->codec = strcmp(name, "zstd") == 0 ? &zstd_codec : strcmp(name, "zlib") == 0 ? &zlib_codec : NULL;
    if (!file->codec)
        return fail(err, RUNNEL_UNSUPPORTED, "the compression \"%s\" is not known", name);
    return codec_load(file->codec, err);
}

/* `cursor` is in the file's first `start_size` bytes. */
static bool read_version_7(struct dat_reader *reader, struct byte_cursor *cursor, size_t start_size,
                           runnel_error *err)
{
    const char *compression = take_string(cursor);
    (void)take_string(cursor);
    uint64_t offset = take_number(cursor, 8);
    if (cursor->is_short)
        return fail_cut(reader, 0, err);
    if (!choose_codec(reader->file, compression, err))
        return false;
    runnel_error fault = { 0 };
    while (offset && read_options(reader, &offset, &fault))
        continue;
    /* A recorder that was killed leaves sound options that do not lead to its pages. */
    const size_t listed = reader->file->buffer_count;
    if ((failed(&fault) || !listed) && !salvage_sections(reader, start_size - cursor->rest.size, err))
        return false;
    if (reader->file->buffer_count > listed)
        error_set(&fault, RUNNEL_INVALID, "the file has no table of CPUs");
    if (failed(&fault) && !reader->file->buffer_count)
        return fail_with(err, &fault);
    return tolerate(reader, &fault, "events are read from the sections that remain", offset, err) &&
           read_sections(reader, err);
}

bool dat_file_read(struct dat_file *file, runnel_error *err)
{
    struct dat_reader reader = { .file = file, .source = &file->recording->source };
    const size_t start_size = (size_t)MIN(reader.source->size, 512);
    uint64_t offset = 0;
    struct byte_cursor cursor = load(&reader, &offset, start_size, err);
    if (failed(err) || !tracing_data_read_start(&file->tracing, &cursor, err))
        return false;
    const char *version = file->tracing.version;
    if (strcmp(version, "7") == 0)
        return read_version_7(&reader, &cursor, start_size, err);
    if (strcmp(version, "6") == 0)
        return read_version_6(&reader, err);
    return fail(err, RUNNEL_UNSUPPORTED, "this trace.dat is of version \"%s\"; versions 6 and 7 can be read",
                version);
}

void dat_file_free(struct dat_file *file)
{
    buffer_free(&file->start);
    arena_free(&file->arena);
}
