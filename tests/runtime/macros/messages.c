/* Prints the messages of a trace through the C library. Usage: messages TRACE */
#include <runnel.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open(argv[argc - 1], NULL, &err);
    const runnel_field *field = runnel_reader_field(reader, "log", "message", RUNNEL_STRING, &err);
    const char *text;
    size_t size;
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err));)
        if (runnel_event_string(event, field, &text, &size))
            printf("%.*s\n", (int)size, text);
    runnel_reader_close(reader);
    return runnel_error_report(&err, stderr);
}
