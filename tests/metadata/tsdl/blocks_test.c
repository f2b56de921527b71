/* The blocks of CTF 1.8, and the roles that members get from their names. */
#include "support/outline.h"

#define TYPES "typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;\n"

static const struct outline_table document = { .before = "/* CTF 1.8 */ " TYPES,
                                               .after = "",
                                               .whole_model = true };
static const struct outline_table with_trace = { .before =
                                                     "/* CTF 1.8 */ " TYPES
                                                     "trace { major = 1; minor = 8; byte_order = le; };\n",
                                                 .after = "",
                                                 .whole_model = true };

static void test_trace(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "the least", "trace { major = 1; minor = 8; byte_order = le; };", "CTF 1.8; stream 0" },
        { "the byte order reaches back",
          "event { fields := struct { u32 a; enum : u32 { A } b; integer { size = 8; byte_order = le; } c; "
          "}; }; trace { major = 1; minor = 8; byte_order = be; };",
          "CTF 1.8; stream 0; event 0 - fields={a:u32be b:u32be(A=0) c:u8}" },
        { "a UUID",
          "trace { major = 1; minor = 8; byte_order = le; uuid = \"2A6422D0-6CEE-11E0-8C08-CB07D7B3A564\"; "
          "};",
          "CTF 1.8 uid=2a6422d0-6cee-11e0-8c08-cb07d7b3a564; stream 0" },
        { "a short UUID", "trace { major = 1; minor = 8; byte_order = le; uuid = ^\"2a6422d0\"; };",
          "error: hexadecimal digits" },
        { "none", "event { };", "error: no trace block" },
        { "two",
          "trace { major = 1; minor = 8; byte_order = le; }; ^trace { major = 1; minor = 8; byte_order = le; "
          "};",
          "error: already a trace block" },
        { "no byte order", "^trace { major = 1; minor = 8; };", "error: has no \"byte_order\"" },
        { "a native byte order", "trace { major = 1; minor = 8; byte_order = ^native; };",
          "error: le, be or network" },
        { "another version", "trace { major = ^1; minor = 3; byte_order = le; };",
          "lenient: says version 1.3" },
        { "a header that is no structure",
          "trace { major = 1; minor = 8; byte_order = le; packet.header := ^u8; };",
          "error: must be a structure" },
        { "cut short", "trace { major = 1;^", "error: but the metadata ends here" },
    };
    CHECK_OUTLINES(&document, rows);
}

static void test_clocks(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "defaults", "clock { name = c; };", "CTF 1.8; clock c 1000000000Hz; stream 0" },
        { "the offset carries",
          "clock { name = \"c\"; freq = 10; offset_s = -5; offset = 27; absolute = TRUE; };",
          "CTF 1.8; clock c 10Hz -3s+7 epoch; stream 0" },
        { "and borrows", "clock { name = c; freq = 10; offset = -1; };",
          "CTF 1.8; clock c 10Hz -1s+9; stream 0" },
        { "LTTng counts from the epoch",
          "clock { name = c; freq = 1; }; env { tracer_name = \"lttng-ust\"; };",
          "CTF 1.8; tracer_name=lttng-ust; clock c 1Hz epoch; stream 0" },
        { "declared after its use",
          "stream { event.header := struct { integer { size = 8; map = clock.b.value; } t; }; }; clock { "
          "name = a; freq = 1; }; clock { name = b; freq = 2; };",
          "CTF 1.8; clock a 1Hz; clock b 2Hz; stream 0~b header={t:u8~b!time}" },
        { "the only one",
          "clock { name = c; freq = 1; }; stream { event.header := struct { u8 timestamp; }; };",
          "CTF 1.8; clock c 1Hz; stream 0~c header={timestamp:u8~c!time}" },
        { "none", "stream { event.header := struct { u8 timestamp; }; };",
          "CTF 1.8; clock default 1000000000Hz implicit; stream 0~default "
          "header={timestamp:u8~default!time}" },
        { "a duration moves no clock",
          "clock { name = c; freq = 1; }; event { fields := struct { integer { size = 8; map = "
          "clock.c.value; } d; }; };",
          "CTF 1.8; clock c 1Hz; stream 0; event 0 - fields={d:u8~c}" },
        { "unknown",
          "clock { name = monotonic; }; typedef integer { size = 8; map = ^clock.monotone.value; } t;",
          "error: did you mean \"monotonic\"?" },
        { "no frequency", "clock { name = c; freq = ^0; };", "error: at least 1" },
        { "a number for a name", "clock { name = ^1; };", "error: a string or a name" },
        { "an offset past all time",
          "clock { name = c; freq = 1; offset_s = 1; offset = ^0xFFFFFFFFFFFFFFFF; };",
          "error: does not fit" },
    };
    CHECK_OUTLINES(&with_trace, rows);
}

static void test_environment(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "entries", "env { string = \"a\"; n = -3; }; env { word = b; };",
          "CTF 1.8; string=a; n=-3; word=b; stream 0" },
        { "a length", "event { fields := struct { u8 a[env.n]; }; }; env { n = 3; };",
          "CTF 1.8; n=3; stream 0; event 0 - fields={a:u8[3]}" },
        { "text is no length", "env { n = \"3\"; }; typedef u8 t[^env.n];",
          "error: not an unsigned integer" },
        { "absent", "env { count = 3; }; typedef u8 t[^env.cuont];", "error: did you mean \"count\"?" },
    };
    CHECK_OUTLINES(&with_trace, rows);
}

static void test_streams_and_events(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "every attribute",
          "event { name = string; id = 0x10; loglevel = -1; model.emf.uri = \"u\"; context := struct { }; };",
          "CTF 1.8; stream 0; event 16 string level=-1 uri=u context={}" },
        { "an event before its only stream", "event { name = \"a:b\"; }; stream { id = 7; };",
          "CTF 1.8; stream 7; event 0 a:b" },
        { "a callsite", "callsite { name = \"a\"; func = \"f\"; file = \"f.c\"; line = 1; ip = 0x10; };",
          "CTF 1.8; stream 0" },
        { "types stay in their block", "stream { typedef u8 t; }; event { fields := struct { ^t a; }; };",
          "error: no type named \"t\"" },
        { "an unknown stream", "stream { id = 1; }; event { stream_id = ^2; };",
          "error: no stream with the id 2" },
        { "streams that no packet can choose", "stream { id = 1; }; ^stream { id = 2; };",
          "error: needs an unsigned \"stream_id\"" },
        { "a repeated event id", "event { id = 1; }; ^event { id = 1; };", "lenient: has the id 1 too" },
        { "a scope twice", "event { fields := struct { }; ^fields := struct { }; };",
          "error: has \"fields\" twice" },
        { "a misspelt block", "^evnet { };", "error: did you mean \"event\"?" },
    };
    CHECK_OUTLINES(&with_trace, rows);
}

static void test_roles(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "the packet header",
          "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; u8 uuid[16], "
          "stream_id, stream_instance_id; }; }; stream { id = 1; }; stream { id = 2; }; event { stream_id = "
          "2; };",
          "CTF 1.8 header={magic:u32!magic uuid:u8[16]!uuid stream_id:u8!class "
          "stream_instance_id:u8!stream}; stream 1; stream 2; event 0 -" },
        { "a UUID of characters",
          "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { integer { size = 8; "
          "encoding = UTF8; } uuid[16]; }; };",
          "CTF 1.8 header={uuid:blob[16]!uuid}; stream 0" },
        { "unsuitable types",
          "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 magic, uuid[15]; "
          "string stream_id; }; };",
          "CTF 1.8 header={magic:u8 uuid:u8[15] stream_id:text}; stream 0" },
        { "the packet context",
          "trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = 1; }; stream { "
          "packet.context := struct { u8 packet_size, content_size, timestamp_begin, timestamp_end, "
          "events_discarded, packet_seq_num, cpu_id; }; };",
          "CTF 1.8; clock c 1Hz; stream 0~c packet={packet_size:u8!total content_size:u8!content "
          "timestamp_begin:u8~c!time timestamp_end:u8~c!end events_discarded:u8!discarded "
          "packet_seq_num:u8!sequence cpu_id:u8}" },
        { "protection",
          "trace { major = 1; minor = 8; byte_order = le; }; stream { packet.context := struct { u32 "
          "checksum; u8 compression_scheme, encryption_scheme, checksum_scheme; }; };",
          "CTF 1.8; stream 0 packet={checksum:u32!checksum compression_scheme:u8!compression "
          "encryption_scheme:u8!encryption checksum_scheme:u8!checksum-scheme}" },
        { "a checksum with no scheme, and an escaped name",
          "trace { major = 1; minor = 8; byte_order = le; }; stream { packet.context := struct { u32 "
          "checksum, _packet_size; }; };",
          "CTF 1.8; stream 0 packet={checksum:u32 packet_size:u32}" },
        { "ids at any depth, in one use only",
          "trace { major = 1; minor = 8; byte_order = le; }; struct s { u8 id; }; stream { event.header := "
          "struct { struct s a; }; event.context := struct s; };",
          "CTF 1.8; stream 0 header={a:{id:u8!id}} context={id:u8}" },
        { "an alias still binds in a structure that gained roles",
          "trace { major = 1; minor = 8; byte_order = le; }; stream { event.header := struct { u8 id; "
          "typedef u8 t[id]; struct { u8 id; t a; } s; }; };",
          "CTF 1.8; stream 0 header={id:u8!id s:{id:u8!id a:u8[id]}}" },
        { "every scope can hold a length",
          "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 n; }; }; struct s { "
          "u8 n; }; stream { packet.context := struct s; event.header := struct s; event.context := struct "
          "s; }; event { context := struct s; fields := struct { u8 a[trace.packet.header.n], "
          "b[stream.packet.context.n], c[stream.event.header.n], d[stream.event.context.n], "
          "e[event.context.n]; }; };",
          "CTF 1.8 header={n:u8}; stream 0 packet={n:u8} header={n:u8} context={n:u8}; event 0 - "
          "context={n:u8} fields={a:u8[packet header n] b:u8[packet context n] c:u8[event header n] "
          "d:u8[common context n] e:u8[specific context n]}" },
    };
    CHECK_OUTLINES(&document, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trace),       cmocka_unit_test(test_clocks),
        cmocka_unit_test(test_environment), cmocka_unit_test(test_streams_and_events),
        cmocka_unit_test(test_roles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
