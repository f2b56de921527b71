/* Tracing a C or C++ program from its own source. Link with -lrunnel-rt, and run it under `runnel record`.
 *
 *     RUNNEL_SCOPE("parse", size);                      a span from here to the end of the block
 *     RUNNEL_EVENT("chunk", size, path);                fields are named and typed after the arguments
 *     RUNNEL_LOG("read %u bytes of %s", size, path);    formatted when it is read, not now
 *     RUNNEL_COUNTER("depth", depth);
 *     RUNNEL_BEGIN("job", id); ... RUNNEL_END("job", id);    a span that may end on another thread
 *
 * A name, a format and a level must be constants. A macro takes up to 12 fields: integers, enumerations,
 * booleans, floating-point numbers, strings and pointers. While it is switched off, it costs one load and one
 * branch, and evaluates no argument. The macros may be used in any thread, and in signal handlers.
 *
 * Defining RUNNEL_TRACE_DISABLE compiles them all out, and the program then needs no library. */
#ifndef RUNNEL_TRACE_H
#define RUNNEL_TRACE_H

#include <runnel_trace_sites.h>

/* The numbers are syslog's and LTTng's. A macro that is given no level has RUNNEL_LEVEL_INFO. */
enum {
    RUNNEL_LEVEL_EMERGENCY = 0,
    RUNNEL_LEVEL_ALERT = 1,
    RUNNEL_LEVEL_CRITICAL = 2,
    RUNNEL_LEVEL_ERROR = 3,
    RUNNEL_LEVEL_WARNING = 4,
    RUNNEL_LEVEL_NOTICE = 5,
    RUNNEL_LEVEL_INFO = 6,
    RUNNEL_LEVEL_DEBUG = 14
};

/* Names the field of an expression: RUNNEL_EVENT("chunk", RUNNEL_FIELD(left, end - at)). */
#define RUNNEL_FIELD(name, value) ((void)#name, (value))

/* (name, fields...) */
#define RUNNEL_EVENT(...) RUNNEL_RT_STATEMENT(RUNNEL_RT_EVENT, RUNNEL_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_EVENT_AT(level, ...) RUNNEL_RT_STATEMENT(RUNNEL_RT_EVENT, level, #__VA_ARGS__, __VA_ARGS__)

/* (name, fields...). It is a declaration, and gives the events NAME_begin, with the fields, and NAME_end. */
#define RUNNEL_SCOPE(...) RUNNEL_RT_GUARD(RUNNEL_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_SCOPE_AT(level, ...) RUNNEL_RT_GUARD(level, #__VA_ARGS__, __VA_ARGS__)

/* (format, arguments...). The event is named `log`. */
#define RUNNEL_LOG(...) RUNNEL_RT_MESSAGE(RUNNEL_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_LOG_AT(level, ...) RUNNEL_RT_MESSAGE(level, #__VA_ARGS__, __VA_ARGS__)

/* The event has the counter's name, and the one field `counter_value`. */
#define RUNNEL_COUNTER(name, value) RUNNEL_COUNTER_AT(RUNNEL_LEVEL_INFO, name, value)
#define RUNNEL_COUNTER_AT(level, name, value) RUNNEL_RT_STATEMENT(RUNNEL_RT_COUNTER, level, "", name, value)

/* (name, id, fields...). They give NAME_begin and NAME_end, which are paired by the field `correlation_id`.
 * The id is an integer or a pointer that no other open span of that name has. */
#define RUNNEL_BEGIN(...) RUNNEL_RT_STATEMENT(RUNNEL_RT_BEGIN, RUNNEL_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_END(...) RUNNEL_RT_STATEMENT(RUNNEL_RT_END, RUNNEL_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_BEGIN_AT(level, ...) RUNNEL_RT_STATEMENT(RUNNEL_RT_BEGIN, level, #__VA_ARGS__, __VA_ARGS__)
#define RUNNEL_END_AT(level, ...) RUNNEL_RT_STATEMENT(RUNNEL_RT_END, level, #__VA_ARGS__, __VA_ARGS__)

#endif
