/* Sums an unsigned field over a trace: sum TRACE EVENT FIELD */
#include <runnel.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return fputs("usage: sum TRACE EVENT FIELD\n", stderr), 2;
    runnel_error err = { 0 };
    uint64_t sum = 0, value;
    runnel_reader_opts opts = { .size = sizeof opts, .flags = RUNNEL_STRICT }; /* Damage is a failure. */
    runnel_reader *reader = runnel_reader_open(argv[1], &opts, &err);
    const runnel_field *field = runnel_reader_field(reader, argv[2], argv[3], RUNNEL_U64, &err);
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL;)
        if (runnel_event_u64(event, field, &value))
            sum += value;
    runnel_reader_close(reader);
    if (err.code != RUNNEL_OK)
        return runnel_error_report(&err, stderr);
    return printf("%llu\n", (unsigned long long)sum) < 0;
}
