#include "input/foreign.h"

#include "base/text.h"
#include "input/archive/unpack.h"
#include "input/files.h"

enum { START_BYTES = 4096 };

struct file_start {
    int descriptor;
    const char *path;
    uint64_t file_size;
    char text[START_BYTES + 1];
};

static bool is_archive(const struct file_start *start)
{
    return archive_matches((const uint8_t *)start->text);
}

static bool is_ftrace_text(const struct file_start *start)
{
    const char *text = start->text;
    return starts_with(text, "# tracer: ") || strstr(text, "\n# tracer: ") || starts_with(text, "cpus=") ||
           (starts_with(text, "version = ") && strstr(text, "\ncpus="));
}

static bool is_chrome_json(const struct file_start *start)
{
    const char *text = start->text + strspn(start->text, " \t\r\n");
    return (*text == '{' || *text == '[') && (strstr(text, "\"traceEvents\"") || strstr(text, "\"ph\""));
}

/* A run of protobuf fields of number 1, each with its length. Text that starts with a newline has the first.
 */
static bool is_perfetto(const struct file_start *start)
{
    enum { PACKET_TAG = 0x0A, PACKETS_CHECKED = 8, LONGEST_HEAD = 5 };
    uint64_t offset = 0;
    for (unsigned i = 0; i < PACKETS_CHECKED && offset < start->file_size; i++) {
        uint8_t head[LONGEST_HEAD + 1] = { 0 };
        runnel_error ignored = { 0 };
        if (!descriptor_read(start->descriptor, start->path, offset, head,
                             (size_t)MIN(start->file_size - offset, LONGEST_HEAD), start->file_size,
                             &ignored) ||
            head[0] != PACKET_TAG)
            return false;
        unsigned digits = 0;
        do
            offset += (uint64_t)(head[1 + digits] & 0x7F) << 7 * digits;
        while (head[1 + digits++] & 0x80);
        offset += 1 + digits;
    }
    return offset && offset <= start->file_size;
}

const char *foreign_file_advice(const char *path)
{
    static const struct {
        bool (*matches)(const struct file_start *start);
        const char *advice;
    } kinds[] = {
        { is_archive,
          "this archive was not searched for traces; name it, after unpacking any archive that it is in" },
        { is_chrome_json,
          "this is a trace in Chrome's JSON format, which runnel does not read; open it in Perfetto's "
          "viewer, or query it with Perfetto's trace_processor" },
        { is_ftrace_text,
          "this is ftrace's text output, which runnel does not read; save the buffer as a trace.dat "
          "with `trace-cmd extract` or `trace-cmd record`, and read that" },
        { is_perfetto,
          "this is a trace in Perfetto's protobuf format, which runnel writes but does not read; open it "
          "in Perfetto's viewer, or query it with Perfetto's trace_processor" },
    };
    struct entry entry;
    if (!entry_is_file(path, &entry))
        return NULL;
    struct file_start start = { descriptor_open_file(path), path, entry.size, "" };
    if (start.descriptor < 0)
        return NULL;
    runnel_error ignored = { 0 };
    const char *advice = NULL;
    if (descriptor_read(start.descriptor, path, 0, (uint8_t *)start.text,
                        (size_t)MIN(entry.size, START_BYTES), entry.size, &ignored))
        for (size_t i = 0; i < COUNT_OF(kinds) && !advice; i++)
            advice = kinds[i].matches(&start) ? kinds[i].advice : NULL;
    descriptor_close(start.descriptor);
    return advice;
}
