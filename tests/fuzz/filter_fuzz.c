/* The input is a filter. Whatever the parser accepts runs on events of every kind of field, and no event may
 * pass both it and its opposite. Behind a shift it takes no short cut, and must select as many events. */
#include "fuzz/written_trace.h"

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; align = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; };"
    "stream { event.header := struct { u8 id; };"
    "  event.context := struct { u8 vtid; integer { size = 8; align = 8; encoding = UTF8; } procname[3]; }; "
    "};"
    "event { id = 0; name = a; fields := struct { integer { size = 3; align = 1; signed = true; } i;"
    "  integer { size = 69; align = 1; } w; floating_point { exp_dig = 8; mant_dig = 24; align = 8; } f;"
    "  string s; u8 n; }; };"
    "event { id = 1; name = b; fields := struct { enum : u8 { x, y } e; variant <e> { u8 x; string y; } v;"
    "  u8 n; struct { u8 m; } l[n]; }; };";

static const char data[] = "\0\1ab\0\7\1\2\3\4\5\6\7\377\0\0\300\177abc\0\5"
                           "\0\2abc\1\0\0\0\0\0\0\0\0\0\0\200\77\0\0"
                           "\1\1\0zz\0\11\2\3\4"
                           "\1\3b\0\0\1ab\0\0";

enum { EVENT_COUNT = 4 };

static struct workplace place;

static void remove_trace(void)
{
    tree_remove(place.folder);
}

/* False if the filter is refused. */
static bool count_with(const char *format, const char *filter, uint64_t *count)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .flags = RUNNEL_STRICT, .threads = 1 };
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    const char *hole = strchr(format, '?');
    buffer_printf(&text, "%.*s%s%s", (int)(hole - format), format, filter, hole + 1);
    runnel_reader *reader = runnel_reader_open(place.folder, &opts, &err);
    bool is_taken = runnel_reader_select_where(reader, buffer_text(&text), &err);
    *count = runnel_reader_count(reader, &err);
    if (!reader || (is_taken ? failed(&err) : !err.line))
        abort();
    runnel_reader_close(reader);
    buffer_free(&text);
    return is_taken;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    char path[PATH_MAX], *filter = strndup((const char *)input, size);
    uint64_t count, other;
    if (!*place.folder) {
        workplace_open(&place);
        atexit(remove_trace);
        workplace_add(&place, "metadata", metadata, sizeof metadata - 1, path);
        workplace_add(&place, "stream", data, sizeof data - 1, path);
        if (!count_with("?", "1", &count) || count != EVENT_COUNT)
            abort();
    }
    if (filter && count_with("?", filter, &count) &&
        ((count_with("!(?)", filter, &other) && count + other > EVENT_COUNT) ||
         (count_with("!!(?) << 0", filter, &other) && count != other)))
        abort();
    free(filter);
    return 0;
}
