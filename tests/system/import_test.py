"""runnel import, with classes inferred and given."""

import json
import os
import subprocess

from handmade import TraceCase, label, runnel
from same_text import SameText

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
trace { major = 1; minor = 8; byte_order = be; };
clock { name = c; freq = 3; offset_s = 1; };
stream {
    packet.context := struct { u8 cpu_id; };
    event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; };
};
event { name = set; id = 4; fields := struct { enum : u8 { OFF, ON } state; u8 count; u8 values[count]; }; };
event { name = set; id = 9; fields := struct { string state; }; };
"""


def lines(*events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


class ImportCase(TraceCase):
    def run_import(self, text, *options):
        folder = self.folder()
        (folder / "in.jsonl").write_bytes(text.encode() if isinstance(text, str) else text)
        done = runnel("import", folder / "in.jsonl", *options, "-w", folder / "result")
        return folder / "result", done.returncode, done.stderr.decode().replace(f"{folder}/", "")

    def imported(self, text, *options):
        result, status, said = self.run_import(text, *options)
        self.assertEqual(status, 0, said)
        return result

    def assert_refused(self, text, place, message, *options):
        result, status, said = self.run_import(text, *options)
        self.assertEqual((status, os.listdir(result.parent)), (1, ["in.jsonl"]), said)
        self.assertTrue(said.startswith(f"in.jsonl:{place}"), said)
        self.assertIn(message, said)


class Inferring(ImportCase):
    def test_values_come_back_exactly(self):
        values = [
            0, -(2**63), 2**63, 2**64, -(2**63) - 1, 10**40, 0.1, -0.0, 1e300, True, None, "", 'é"\n🐟', [], {},
            [1, -2], [2**63, -1], ["a", ""], [[1, 2], [3, 4]], [{"x": [1]}, {"x": []}], [{"x": None}, {"x": 1.5}],
            {"a": {"b": False}}, label(3, "READY"),
        ]  # fmt: skip
        events = [{"time": n, "name": "e", "fields": {"v": value}} for n, value in enumerate(values)]
        got = self.events(self.imported(lines(*events)), "fields")
        self.assertEqual(json.dumps(got), json.dumps([event["fields"] for event in events]))

    def test_what_print_writes_is_read_back(self):
        events = [
            {"time": None, "name": None, "id": 0, "stream": "plain", "fields": {}},
            {"time": -5, "name": "early", "id": 0, "stream": "old", "fields": {}},
            *(
                {"time": 2**63 + n, "name": "e", "id": 0, "stream": f"cpu{n % 2}", "packet": {"core": n // 3},
                 "context": {"tid": n}, "event_context": {"ip": 7}, "fields": {"n": n}}
                for n in range(8)
            ),
        ]  # fmt: skip
        self.assertEqual(self.read(self.imported(lines(*events))), (events, ""))

    def test_an_array_takes_the_type_that_holds_all_its_elements(self):
        result, _, said = self.run_import(
            lines({"fields": {"a": [1, 2.5], "b": [{"x": 1}, {"y": 2}], "c": [[1], []]}})
        )
        want = {
            "a": [1.0, 2.5],
            "b": [{"x": 1, "y": None}, {"x": None, "y": 2}],
            "c": [{"value": [1]}, {"value": []}],
        }
        self.assertEqual(self.events(result, "fields"), [want])
        self.assertIn('"c[]" (and any like it) becomes the member "value"', said)

    def test_lines_out_of_order_are_read_in_order(self):
        times = [5, 1, 7, 3, 9, 2]
        result = self.imported(lines(*({"time": time, "name": "e"} for time in times)))
        self.assertEqual(self.events(result, "time"), sorted(times))
        self.assertEqual(len(set(self.events(result, "stream"))), 3)
        self.assert_refused(lines(*({"time": 2000 - n} for n in range(1100))), 1025, "sort the events")

    def test_files_as_people_save_them(self):
        """The long line puts a character across the end of a read."""
        texts = ["🐟" * 40_001, "é"]
        text = lines(*({"fields": {"text": each}} for each in texts))
        for why, data in (
            ("no last line end", text.strip().encode()),
            ("blank lines", text.replace("\n", "\n \t\n\n").encode()),
            ("Notepad", text.replace("\n", "\r\n").encode("utf-8-sig")),
            ("PowerShell", b"\xff\xfe" + text.replace("\n", "\r\n").encode("utf-16-le")),
            ("big-endian, shifted", b"\xfe\xff" + (" " + text).encode("utf-16-be")),
        ):
            with self.subTest(why):
                self.assertEqual(
                    [fields["text"] for fields in self.events(self.imported(data), "fields")], texts
                )
        self.assertEqual(self.events(self.imported(""), "name"), [])

    def test_a_bad_line_is_reported_with_its_number(self):
        for line, column, message in (
            ('{"time":1,', 1, "never closed"),
            ("[1]", 1, "JSON object"),
            ('{"time":1.5}', 9, "integer of nanoseconds"),
            ('{"fields":{"a":-Infinity}}', 16, "no NaN or Infinity"),
            ('{"time":1,"time":2}', 11, "repeated"),
            ('{"feilds":{}}', 2, 'did you mean "fields"'),
            ('{"size":1}', 2, 'go in "fields"'),
            ('{"time":18446744073709551616}', 9, "64 bits"),
            ('{"fields":{"a":[1,"x"]}}', 19, "no one type"),
            ('{"fields":{"a":[0.5,9007199254740993]}}', 21, "no one type"),
            ('{"fields":{"a":1,"a":2}}', 18, "already has"),
            ('{"fields":{"a\\u0000":1}}', 12, "null character"),
            ('{"fields":{"a":"\\u0000"}}', 1, "null character"),
            ('{"fields":{"a":1e999}}', 1, "so large"),
        ):
            with self.subTest(line):
                self.assert_refused(f'{{"time":0}}\n\n{line}\n', f"3:{column}:", message)

    def test_an_array_or_indented_objects_give_the_same_trace_as_lines(self):
        events = [
            {"time": n, "name": '"]},[{\\', "fields": {"a": [{"é": "]" * 999}] * n}} for n in range(1, 20)
        ]
        want = runnel(self.imported(lines(*events))).stdout
        self.assertEqual(want.count(b"\n"), len(events))
        for data in (
            json.dumps(events, separators=(",", ":")),
            "\n " + json.dumps(events, indent=2) + "\n\n",
            json.dumps(events, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
            "\n".join(json.dumps(event, indent=2) for event in events),
        ):
            self.assertEqual(runnel(self.imported(data)).stdout, want)
        self.assertEqual(self.events(self.imported(" [\n] "), "name"), [])

    def test_a_fault_in_an_array_is_reported_with_its_place(self):
        for text, place, message in (
            ('[\n {"time":1},\n {\n  "time":1.5}]', "4:10", "integer of nanoseconds"),
            ('[{"name":"é"}, {"time":1.5}]', "1:24", "integer of nanoseconds"),
            ('[{},\n {"fields":{"a":1e999}}]', "2:2", "so large"),
            ("[{}, 12]", "1:6", "must be a JSON object"),
            ('[{},\n{"name":"a},\n{}]', "2:9", "invalid JSON"),
            ("[{}\n {}]", "2:2", 'expected "," or "]"'),
            ("[{},]", "1:5", "expected an event"),
            ("[{},,{}]", "1:5", "expected an event"),
            ("[{}]\n[{}]", "2:1", "more text follows"),
            ("[{},\n{}", "2:3", "ends inside its array"),
            ('[{},\n{"time":1', "2:1", "never closed"),
            ("[", "1:2", "ends inside its array"),
        ):
            with self.subTest(text):
                self.assert_refused(text, place + ":", message)

    def test_a_null_field_shows_nothing_but_itself(self):
        trace = self.imported(lines({"name": "a", "packet": {"p": None}, "fields": {"n": None, "l": [None]}}))
        converted = self.folder()
        self.assertEqual(runnel("convert", trace, "--compress=gzip", "-w", converted).returncode, 0)
        for each in (trace, converted):
            self.assertEqual(
                runnel(each).stdout, b"a: { p = <none> }, { n = <none>, l = [ [0] = <none> ] }\n"
            )

    def test_names_stay_text_and_choose_no_path(self):
        name = '"; }; event { name = "x\\\n\x1e'
        streams = ["../out", "/tmp/out", ".", "metadata", "index", "a/b", "a_b", "x" * 5000]
        text = lines(
            *({"time": 1, "name": name, "stream": stream, "fields": {name: 1}} for stream in streams)
        )
        for version in ("ctf1", "ctf2"):
            result = self.imported(text, "--to", version)
            self.assertEqual(self.events(result, "name"), [name] * len(streams))
            self.assertEqual(sorted(os.listdir(result.parent)), ["in.jsonl", "result"])
            self.assertEqual(len(os.listdir(result)), len(streams) + 2)

    def test_from_a_pipe_compressed_and_encrypted(self):
        result, key = self.folder(), self.folder() / "key"
        key.write_text("c3" * 32)
        events = [{"time": n, "fields": {"text": "secret" * 20}} for n in range(8000)]
        words = ["import", "-", "--compress", "zstd", "--encrypt", "--key-file", key, "-j", "3", "-w", result]
        subprocess.run([os.environ["RUNNEL"], *words], input=lines(*events).encode(), check=True)
        self.assertNotIn(b"secret", (result / "stream").read_bytes())
        got, _ = self.read(result, "--key-file", key)
        self.assertEqual([{"time": event["time"], "fields": event["fields"]} for event in got], events)


class GivenClasses(ImportCase):
    def setUp(self):
        self.options = ("--metadata", self.trace(METADATA) / "metadata")

    def event(self, fields, **keys):
        return {"time": 1_333_333_333, "name": "set", "packet": {"cpu_id": 1}, "fields": fields, **keys}

    def test_the_class_that_fits_is_taken(self):
        text = lines(
            self.event({"state": label(1, "ON"), "count": 1, "values": [7]}),
            self.event({"values": [8, 9], "state": "OFF"}),
            self.event({"state": "unplugged"}, time=1_333_333_334),
        )
        want = [
            (1_333_333_333, 4, {"state": label(1, "ON"), "count": 1, "values": [7]}),
            (1_333_333_333, 4, {"state": label(0, "OFF"), "count": 2, "values": [8, 9]}),
            (1_666_666_666, 9, {"state": "unplugged"}),
        ]
        self.assertEqual(self.events(self.imported(text, *self.options), "time", "id", "fields"), want)

    def test_what_the_classes_cannot_hold(self):
        good = {"state": 0, "values": []}
        for event, message in (
            (self.event({**good, "values": [256]}), '"values[]" cannot hold 256'),
            (self.event({**good, "count": 2}), "has 2 elements, but was given 0"),
            (self.event({"state": 5}, id=9), "takes text"),
            (self.event({**good, "extra": 1}), 'no member "extra"'),
            (self.event(good, name="sett"), 'did you mean "set"'),
            (self.event(good, time=5), "before its clock starts"),
            (self.event(good, time=None), 'needs a "time"'),
            (self.event(good, packet={}), '"cpu_id" takes an integer'),
            (self.event(good, context={"tid": 1}), "the class has none"),
        ):
            with self.subTest(message):
                self.assert_refused(lines(self.event(good), event), "2:", message, *self.options)


class ReadByBabeltrace(ImportCase, SameText):
    def test_inferred_classes_in_ctf1(self):
        fields = {
            "ok": True,
            "event": [0.5],
            "_x y": None,
            "rows": [{"id": 1, "tag": None}, {"id": -2, "tag": "t"}],
        }
        events = [
            {"time": 10**18 + n * 10**8, "name": f"e{n}", "packet": {"cpu_id": 0}, "fields": fields}
            for n in range(40)
        ]
        self.assert_same_events(40, self.imported(lines(*events), "--to", "ctf1"))
