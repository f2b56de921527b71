/* The fragments, roles and extensions of CTF 2. */
#include "spelling.h"
#include "support/outline.h"

static const struct outline_table bare = { "", "", frame_json, true };
static const struct outline_table document = { PREAMBLE, "", frame_json, true };

#define SIXTEEN "[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]"
#define UUID_FIELD "{'type':'static-length-blob','length':16,'roles':['metadata-stream-uuid']}"

static void test_order(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "LTTng ends no line, and sorts its keys",
          "|{'type':'preamble','version':2}|{'id':3,'type':'data-stream-class'}", "CTF 2; stream 3" },
        { "no preamble", "|{'type':^'data-stream-class'}", "error: must be the preamble" },
        { "two", PREAMBLE "|{'type':^'preamble','version':2}", "error: must be the preamble" },
        { "another version", "|{'type':'preamble','version':^3}", "error: must be 2" },
        { "no stream class yet", PREAMBLE, "lenient: without a data stream class" },
        { "a late trace class", PREAMBLE STREAM("") "|^{'type':'trace-class'}", "error: must come before" },
        { "an early event class", PREAMBLE "|^{'type':'event-record-class'}",
          "error: no data stream class with id 0" },
        { "an alias twice", PREAMBLE ALIAS("u8", "'u8'"), "error: already defined" },
        { "an alias of itself", PREAMBLE ALIAS("a", "^'a'"), "error: no alias named \"a\"" },
        { "an id twice", PREAMBLE STREAM("") EVENT("") EVENT(",'id':0"), "error: already" },
        { "a root that is no structure", PREAMBLE STREAM("") EVENT(",'payload-field-class':^'u8'"),
          "error: must be a structure" },
        { "a fragment cut short", PREAMBLE "|^{'type':'trace-class'", "error: never closed" },
    };
    CHECK_OUTLINES(&bare, rows);
}

static void test_classes(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "an environment", TRACE(",'uid':'x','environment':{'a':'b','n':-18446744073709551616}") STREAM(""),
          "CTF 2 uid=x; a=b; n=-18446744073709551616; stream 0" },
        { "which holds no other values", TRACE(",'environment':{'a':^true}"),
          "error: a string or an integer" },
        { "a clock",
          CLOCK(",'origin':'unix-epoch','offset-from-origin':{'seconds':-2,'cycles':9}")
              STREAM(",'default-clock-class-id':'c'"),
          "CTF 2; clock c 10Hz -2s+9 epoch; stream 0~c" },
        { "a second of cycles", CLOCK(",'offset-from-origin':^{'cycles':10}") STREAM(""),
          "lenient: below the frequency" },
        { "an origin needs a UID", CLOCK(",'origin':^{'name':'boot'}"), "error: missing \"uid\"" },
        { "an unknown clock", CLOCK("") STREAM(",'default-clock-class-id':^'d'"),
          "error: no clock class \"d\"" },
        { "a release candidate's clock",
          "|^{'type':'clock-class','name':'c','frequency':1}" STREAM(",'default-clock-class-name':'c'"),
          "lenient: CTF 2 has \"id\"" },
        { "Babeltrace's log level wins over LTTng's",
          STREAM("") EVENT(",'name':'e','attributes':{'babeltrace.org,2020':{'log-level':'error'},"
                           "'lttng.org,2009':{'log-level':'debug','emf-uri':'u'}}"),
          "CTF 2; stream 0; event 0 e level=3 uri=u" },
        { "a location in an alias resolves at each use",
          ALIAS("a", SEQUENCE("{'path':['n']}")) STREAM("")
              EVENT(",'payload-field-class':" STRUCT(MEMBER("n", "'u8'") "," MEMBER("x", "'a'") "," MEMBER(
                  "s", STRUCT(MEMBER("n", "'u8'") "," MEMBER("y", "'a'"))))),
          "CTF 2; stream 0; event 0 - fields={n:u8 x:u8[n] s:{n:u8 y:u8[s.n]}}" },
    };
    CHECK_OUTLINES(&document, rows);
}

static void test_roles(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "names mean nothing",
          STREAM(PACKET_CONTEXT(MEMBER("packet_size", "'u8'") "," MEMBER(
              "s", STRUCT(MEMBER("n", ROLE(8, "packet-total-length")))))),
          "CTF 2; stream 0 packet={packet_size:u8 s:{n:u8!total}}" },
        { "a timestamp",
          CLOCK("") STREAM(
              ",'default-clock-class-id':'c'" EVENT_HEADER(MEMBER("t", ROLE(8, "default-clock-timestamp")))),
          "CTF 2; clock c 10Hz; stream 0~c header={t:u8~c!time}" },
        { "with no clock", STREAM(EVENT_HEADER(MEMBER("t", "^" ROLE(8, "default-clock-timestamp")))),
          "error: has no clock" },
        { "in another root", STREAM(EVENT_HEADER(MEMBER("n", "^" ROLE(8, "packet-total-length")))),
          "error: cannot be in the event" },
        { "signed",
          STREAM(
              EVENT_HEADER(MEMBER("i", FIXED("signed-integer", 8, ",'roles':[^'event-record-class-id']")))),
          "error: is for an unsigned integer" },
        { "a narrow magic number", PACKET_HEADER(MEMBER("m", "^" ROLE(16, "packet-magic-number"))),
          "error: 32 bits" },
        { "a late one",
          PACKET_HEADER(MEMBER("a", "'u8'") "," MEMBER("m", "^" ROLE(32, "packet-magic-number"))) STREAM(""),
          "lenient: first member" },
        { "a UUID with none to equal", PACKET_HEADER(MEMBER("u", "^" UUID_FIELD)),
          "error: needs a \"uuid\" in the preamble" },
        { "user data in a header", STREAM(EVENT_HEADER(MEMBER("a", UNSIGNED(8, "")))),
          "warning: has no role" },
    };
    CHECK_OUTLINES(&document, rows);
}

#define EXTENDED(extensions) "|{'type':'preamble','version':2,'extensions':" extensions "}"
#define SCHEMES                                                                                              \
    STREAM(PACKET_CONTEXT(                                                                                   \
        MEMBER("compression_scheme", UNSIGNED(8, "")) "," MEMBER("checksum", UNSIGNED(32, ""))))

static void test_preamble(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a UUID",
          "|{'type':'preamble','version':2,'uuid':" SIXTEEN "}" PACKET_HEADER(MEMBER("u", UUID_FIELD))
              STREAM(""),
          "CTF 2 header={u:blob[16]!uuid}; stream 0" },
        { "a short one", "|{'type':'preamble','version':2,'uuid':^[1]}", "error: 16 integers" },
        { "an unknown extension, even null", EXTENDED("{'a':{^'b':null}}"),
          "error: extension \"b\" of \"a\"" },
        { "an undeclared one", PREAMBLE STREAM(",'extensions':{'a':{^'b':1}}"), "error: does not declare" },
        { "protection, where a checksum needs its scheme",
          EXTENDED("{'runnel':{'packet-protection':{'version':1}}}") SCHEMES,
          "CTF 2; stream 0 packet={compression_scheme:u8!compression checksum:u32}" },
        { "undeclared, its members are ordinary", EXTENDED("{}") SCHEMES,
          "CTF 2; stream 0 packet={compression_scheme:u8 checksum:u32}" },
        { "a sealed trace has the same members",
          EXTENDED("{'runnel':{'packet-protection':{'version':2}}}") SCHEMES,
          "CTF 2; stream 0 packet={compression_scheme:u8!compression checksum:u32}" },
        { "a later version of it", EXTENDED("{'runnel':{^'packet-protection':{'version':3}}}"),
          "error: another version" },
    };
    CHECK_OUTLINES(&bare, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_order),
        cmocka_unit_test(test_classes),
        cmocka_unit_test(test_roles),
        cmocka_unit_test(test_preamble),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
