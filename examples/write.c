/* Writes a trace of 1,000 events to the folder given. Then try `runnel FOLDER`. */
#include <runnel.h>
#include <time.h>

int main(int argc, char **argv)
{
    runnel_error err = { 0 };
    runnel_writer *writer = runnel_writer_open(argc > 1 ? argv[1] : "trace", NULL, &err);

    runnel_layout *payload = runnel_layout_new(writer, &err);
    runnel_layout_add(payload, "len", RUNNEL_KIND_UNSIGNED, NULL, &err);
    runnel_layout_add(payload, "peer", RUNNEL_KIND_STRING, NULL, &err);
    const runnel_event_class *send = runnel_writer_add_event_class(writer, "net_send", payload, NULL, &err);
    runnel_stream *stream = runnel_writer_add_stream(writer, "main", 0, &err);

    uint64_t nanoseconds = (uint64_t)time(NULL) * 1000000000;
    for (uint64_t i = 0; i < 1000; i++) {
        runnel_datum values[] = { runnel_datum_u64(64 + i), runnel_datum_text("gateway") };
        runnel_stream_write(stream, send, nanoseconds + i * 2500, values, 2, &err);
    }
    runnel_writer_close(writer, &err);
    return runnel_error_report(&err, stderr);
}
