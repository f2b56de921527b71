"""A tracer stays inside its buffer and counts what it loses, and a configuration cannot write its code."""

import json
import unittest

from tracer_kit import RUNNEL, SANITIZE, TAG, Workshop, configuration, needs, structure

BYTES = {"class": "dynamic-array", "element-field-type": "uint8"}

# barectf's interface alone, so that both generators can be tried. A packet's content starts at byte 37.
OVERRUNS = configuration(
    {
        "short": structure(a="uint8"),
        "padded": structure(text="string", wide="uint64", last="uint8"),
        "bytes": structure(data=BYTES),
    },
    {
        "$features": {"packet": {"beginning-timestamp-field-type": False, "end-timestamp-field-type": False}},
        "packet-context-field-type-extra-members": [{"core": "uint8"}],
    },
)
OVERRUN_MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "barectf.h"

static uint64_t read_clock(void *ctx) { return 0; }
static int is_full(void *ctx) { return 0; }
static void open_packet(void *ctx) { barectf_default_open_packet(ctx, 0); }
static void close_packet(void *ctx) { barectf_default_close_packet(ctx); }

int main(int argc, char **argv)
{
    static struct barectf_default_ctx ctx;
    const struct barectf_platform_callbacks callbacks = { read_clock, is_full, open_packet, close_packet };
    const int size = !strcmp(argv[1], "header") ? 20 : 256;
    char text[256] = { 0 };

    barectf_init(&ctx, malloc(size), size, callbacks, &ctx);
    open_packet(&ctx);
    barectf_trace_short(&ctx, 1);
    if (!strcmp(argv[1], "padding"))
        barectf_trace_padded(&ctx, memset(text, 't', atoi(argv[2])), 2, 3);
    if (!strcmp(argv[1], "wrap"))
        barectf_trace_bytes(&ctx, 1u << 29, (uint8_t *)text);
    printf("%u", barectf_discarded_event_records_count(&ctx));
}
"""


@needs("cc", "babeltrace2")
class Safety(unittest.TestCase):
    @needs("barectf")
    def test_where_barectf_writes_past_its_buffer_the_event_is_discarded(self):
        theirs, ours = (
            Workshop(self).generate(OVERRUNS, tool=tool).build(OVERRUN_MAIN, "-DNDEBUG", *SANITIZE)
            for tool in ("barectf", RUNNEL)
        )
        for case in ["padding", "190"], ["wrap"], ["header"]:
            with self.subTest(case[0]):
                self.assertRegex(theirs.attempt("./main", *case).stderr, "heap-buffer-overflow.*\nWRITE")
                self.assertEqual(ours.run(*case), "1")

    def test_arguments_that_cannot_be_written_are_discarded(self):
        choice = {"class": "uenum", "size": 2, "mappings": {"a": [0], "b": [1]}}
        events = {
            "narrow": structure(data=BYTES | {"length-field-type": {"class": "uint", "size": 4}}),
            "wide": structure(data=BYTES | {"length-field-type": "uint64", "element-field-type": "uint64"}),
            "bits": structure(
                data=BYTES | {"element-field-type": {"class": "uint", "size": 3, "alignment": 4}}
            ),
            "texts": structure(data=BYTES | {"element-field-type": "string"}),
            "chosen": structure(
                tag=choice,
                v={"class": "variant", "selector": "tag", "options": [{"a": "uint8"}, {"b": "string"}]},
            ),
            "text": structure(text="string"),
        }
        shop = Workshop(self).generate(configuration(events))
        body = """
            const union barectf_default_chosen_v v = { 9 };
            const uint64_t numbers[16] = { 5 };
            start(256);
            barectf_trace_narrow(ctx, 16, (const uint8_t *)numbers);
            barectf_trace_wide(ctx, 1ull << 58, numbers);
            barectf_trace_wide(ctx, -1, numbers);
            barectf_trace_bits(ctx, -1, (const uint8_t *)numbers);
            barectf_trace_texts(ctx, -1, NULL);
            barectf_trace_chosen(ctx, 2, &v);
            barectf_trace_chosen(ctx, 4, &v);
            barectf_trace_chosen(ctx, 0, NULL);
            barectf_trace_text(ctx, NULL);
            barectf_trace_wide(ctx, 0, NULL);
            barectf_trace_wide(ctx, 1, numbers);
            finish();
        """
        self.assertEqual(shop.record(body, *SANITIZE), [8])
        self.assertEqual(
            shop.payloads(), [{"text": "(null)"}, {"_data_len": 0, "data": []}, {"_data_len": 1, "data": [5]}]
        )

    def test_text_that_grows_while_it_is_traced_stays_inside(self):
        shop = Workshop(self).generate(configuration({"e": structure(inner=structure(text="string"))}))
        before = """
            static char text[999];
            static int calls_left;
            size_t changing_strlen(const char *s)
            {
                if (!--calls_left)
                    memset(text, 't', sizeof text - 1);
                return strnlen(s, sizeof text);
            }
        """
        shop.write("barectf.c", "#define strlen changing_strlen\n" + (shop.path / "barectf.c").read_text())
        body = """
            start(256);
            tracer_open(&tracer);
            calls_left = 2;
            barectf_trace_e(ctx, &(struct barectf_default_e_inner){ text });
            barectf_trace_e(ctx, &(struct barectf_default_e_inner){ "next" });
            finish();
        """
        self.assertEqual(shop.record(body, *SANITIZE, before=before), [1])
        self.assertEqual(shop.payloads(), [{"inner": {"text": "next"}}])

    def test_a_packet_is_no_larger_than_its_size_fields_can_say(self):
        for total, content in ("uint16", "uint16"), ("uint32", "uint16"), ("uint16", "uint32"):
            sizes = {"total-size-field-type": total, "content-size-field-type": content}
            shop = Workshop(self).generate(
                configuration({"e": structure(n="uint32")}, {"$features": {"packet": sizes}})
            )
            self.assertEqual(
                shop.record("start(10000); for (int i = 0; i < 999; i++) barectf_trace_e(ctx, i); finish();"),
                [0],
            )
            self.assertEqual(shop.payloads(), [{"n": i} for i in range(999)])

    def test_with_no_lock_an_event_that_interrupts_another_is_counted(self):
        shop = Workshop(self).generate(configuration({"e": structure(n="uint8")}))
        before = "static void interrupt(void) { on_clock = NULL; barectf_trace_e(ctx, 9); }"
        body = "start(256); on_clock = interrupt; barectf_trace_e(ctx, 1); barectf_trace_e(ctx, 2); finish();"
        self.assertEqual(shop.record(body, before=before), [1])
        self.assertEqual(shop.payloads(), [{"n": 1}, {"n": 2}])

    def test_with_a_mutex_as_the_lock_threads_share_a_context(self):
        shop = Workshop(self).generate(configuration({"e": structure(who="uint8", n="uint32")}))
        shop.write(
            "lock.h",
            "#include <pthread.h>\nextern pthread_mutex_t mutex;\n"
            "#define BARECTF_LOCK(ctx) pthread_mutex_lock(&mutex)\n"
            "#define BARECTF_UNLOCK(ctx, key) pthread_mutex_unlock(&mutex)\n",
        )
        before = """
            pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
            static void *work(void *who) { for (int n = 0; n < 5000; n++) barectf_trace_e(ctx, !!who, n); return NULL; }
        """
        body = "pthread_t t; start(256); pthread_create(&t, NULL, work, &t); work(NULL); pthread_join(t, NULL); finish();"
        self.assertEqual(
            shop.record(body, '-DBARECTF_CONFIG_HEADER="lock.h"', "-pthread", before=before), [0]
        )
        payloads = shop.payloads()
        for who in 0, 1:
            self.assertEqual([p["n"] for p in payloads if p["who"] == who], list(range(5000)))

    def test_text_from_a_configuration_stays_text(self):
        evil = '"; }; */ \\ \n#error $ @ ??/ %s'
        labels = {"class": "uenum", "size": 8, "mappings": {evil: [1]}}
        inner = structure(
            **dict.fromkeys(["int", "class", "linux", "uint8_t", "SIZE_MAX", "__LP64"], "uint8")
        )
        document = json.loads(
            configuration({"struct": structure(event=labels, typealias=inner)}).removeprefix(TAG)
        )
        document["trace"]["environment"] = {"note": evil}
        document["trace"]["type"]["clock-types"]["cpu"]["description"] = evil
        for language in "ctf1", "ctf2":
            shop = Workshop(self).generate(TAG + json.dumps(document), "--to", language)
            shop.check_warnings()
            shop.record(
                "start(256); barectf_trace_struct(ctx, 1, &(struct barectf_default_struct_typealias){ 1, 2, 3, 4, 5, 6 }); finish();"
            )
            members = {"int": 1, "class": 2, "linux": 3, "uint8_t": 4, "SIZE_MAX": 5, "_LP64": 6}
            self.assertEqual(
                shop.payloads(), [{"event": {"value": 1, "labels": [evil]}, "typealias": members}]
            )
            self.assertNotIn("#error", "".join(path.read_text() for path in shop.path.glob("barectf*")))

    def test_names_from_metadata_become_identifiers(self):
        name = json.dumps("a*/ (\n#error")
        events = "".join(f"event {{ name = {name}; id = {i}; }};" for i in range(2))
        text = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
        text += "stream { event.header := struct { integer { size = 8; } id; }; };" + events
        shop = Workshop(self).generate(text, name="classes")
        shop.check_warnings()
        header = (shop.path / "barectf.h").read_text()
        for function in "barectf_default_trace_a______error(", "barectf_default_trace_a______error_2(":
            self.assertIn(function, header)
