"""runnel convert: what a result keeps, what it repairs, and what the two versions make of odd fields."""

import json
import os
import random
import re
import struct
import subprocess

from handmade import MAGIC, Bits, TraceCase, runnel

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; u64 stream_instance_id; }; };
env { board = "rev \\"B\\"; }"; serial = -7; };
clock { name = tick; freq = 1000; offset_s = 100; precision = 2; description = "RTC"; absolute = true; };
typealias integer { size = 64; map = clock.tick.value; } := time;
stream {
    packet.context := struct {
        u32 packet_size; u32 content_size; time timestamp_begin; time timestamp_end;
        u8 events_discarded; u8 packet_seq_num; u8 cpu_id;
    };
    event.header := struct { u8 id; integer { size = STAMP; map = clock.tick.value; } timestamp; };
};
event { name = "step"; id = 0; loglevel = 4; model.emf.uri = "urn:step"; fields := struct { u8 n; }; };
event { name = "note"; id = 1; fields := struct { string text; integer { size = 32; align = 32; } tail; }; };
"""
HEAD_BYTES = 39


def packet(times, sequence=0, discarded=0, stamp=8, padding=5, span=None):
    """An event at each time: a step at an even one, and a note at an odd one."""
    bits = Bits().raw(bytes(HEAD_BYTES))
    for time in times:
        bits.put(time % 2, 8).put(time, stamp)
        bits.put(time, 8) if time % 2 == 0 else bits.align(32).text("x" * (time % 5)).put(time, 32, align=32)
    begin, end = span or (times[0], max(times))
    sizes = (bits.position + 8 * padding, bits.position)
    head = struct.pack("<IQIIQQBBB", MAGIC, 6, *sizes, begin, end, discarded % 256, sequence % 256, 3)
    return head + bytes(bits)[HEAD_BYTES:] + bytes(padding)


def ctf2(*payloads, **stream):
    """Metadata with an event class for each dictionary of members."""
    fragments = [{"type": "preamble", "version": 2}, {"type": "data-stream-class", **stream}]
    for number, members in enumerate(payloads):
        fragments.append(
            {
                "type": "event-record-class",
                "id": number,
                "name": f"e{number}",
                "payload-field-class": structure(members),
            }
        )
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


def structure(members):
    return {
        "type": "structure",
        "member-classes": [{"name": n, "field-class": c} for n, c in members.items()],
    }


def unsigned(bits, alignment=1, order="little", **more):
    layout = {"length": bits, "alignment": alignment, "byte-order": f"{order}-endian"}
    return {"type": "fixed-length-unsigned-integer", **layout, **more}


def lost(messages):
    """The discarded events and the lost packets that a reading warned of."""
    patterns = (r"discarded (\d+) event", r"(\d+) packets? w\w+ lost")
    return tuple(sum(map(int, re.findall(pattern, messages))) for pattern in patterns)


class ConvertCase(TraceCase):
    def sample(self, *packets, stamp=8):
        return self.trace(METADATA.replace("STAMP", str(stamp)), chan=b"".join(packets))

    def convert(self, *words, status=0):
        """The result, which must be valid, and what was said."""
        result = self.folder() / "result"
        done = runnel("convert", *words, "-w", result)
        self.assertEqual((done.returncode, done.stdout), (status, b""), done.stderr.decode())
        checked = runnel("check", result)
        self.assertEqual(checked.returncode, 0, checked.stderr.decode())
        return result, done.stderr.decode()


class Keeping(ConvertCase):
    def test_packets_that_need_no_change_are_copied(self):
        trace = self.sample(packet([1, 2, 200]), packet([], 1, span=(210, 220)), packet([300, 401], 4, 9))
        for version, start in (([], b"/* CTF 1.8"), (["--to", "ctf2"], b"\x1e")):
            result, _ = self.convert(trace, *version)
            self.assertTrue((result / "metadata").read_bytes().startswith(start))
            self.assertEqual((result / "chan").read_bytes(), (trace / "chan").read_bytes())
            self.assertEqual(self.read(result)[0], self.read(trace)[0])

    def test_the_index_lists_each_packet(self):
        first, second = packet([1, 2]), packet([7, 9], 1, 4)
        index = (self.convert(self.sample(first, second))[0] / "index/chan.idx").read_bytes()
        self.assertEqual(struct.unpack(">4I", index[:16]), (0xC1F1DCC1, 1, 1, 72))
        want = [
            (0, 8 * len(first), 8 * len(first) - 40, 1, 2, 0, 0, 6, 0),
            (len(first), 8 * len(second), 8 * len(second) - 40, 7, 9, 4, 0, 6, 1),
        ]
        self.assertEqual(list(struct.iter_unpack(">9Q", index[16:])), want)

    def test_environment_clock_and_levels_survive_both_ways(self):
        trace = self.sample(packet([2]))
        there, _ = self.convert(trace, "--to", "ctf2")
        back, said = self.convert(there, "--to", "ctf1")
        self.assertEqual(said, "")
        self.assertEqual(*(runnel("metadata", "--to", "ctf1", each).stdout for each in (trace, back)))

    def test_attributes_stay_in_ctf2_and_are_missed_in_ctf1(self):
        fragments = [
            {"type": "preamble", "version": 2},
            {"type": "data-stream-class", "attributes": {"example.org,2030": {"owner": "radio"}}},
            {"type": "event-record-class", "name": "e", "attributes": {"example.org,2030": [1, None]}},
        ]
        trace = self.trace("".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments))
        written = (self.convert(trace)[0] / "metadata").read_text().split("\x1e")[-2:]
        self.assertEqual(
            *([each["attributes"] for each in both] for both in (map(json.loads, written), fragments[1:]))
        )
        self.assertIn("no place for attributes", self.convert(trace, "--to", "ctf1")[1])

    def test_a_clock_offset_goes_into_the_clock(self):
        trace = self.sample(packet([2, 3]))
        offset = ["--clock-offset=-200", "--clock-offset-ns=250000000"]
        self.assertEqual(self.read(self.convert(trace, *offset)[0])[0], self.read(trace, *offset)[0])

    def test_loss_counts_under_each_selection(self):
        """The 8-bit counters wrap. The packet at 30 holds only steps."""
        trace = self.sample(
            packet([10, 11], 0, 0), packet([20, 21], 1, 200), packet([30], 2, 203),
            packet([40, 41], 5, 260), packet([50, 51], 6, 261),
        )  # fmt: skip
        for options, want in (
            ([], (261, 2)),
            (["--event", "note"], (261, 2)),
            (["--event", "note", "--limit", "3"], (260, 2)),
            (["--begin", "100.025"], (61, 2)),
            (["--end", "100.035"], (203, 0)),
            (["--checksum", "crc32"], (261, 2)),
        ):
            with self.subTest(options):
                events, said = self.read(self.convert(trace, *options)[0])
                self.assertEqual(lost(said), want)
                self.assertEqual(events, self.read(trace, *(options if "crc32" not in options else []))[0])


class Selecting(ConvertCase):
    def test_any_selection_gives_what_print_gives(self):
        """Dropped events shift the alignment of the rest, and leave waits that 8 bits cannot span."""
        dice = random.Random(5)
        times = [1]
        while len(times) < 300:
            times.append(times[-1] + dice.choice((0, 1, 2, 2, 100, 250)))
        trace = self.sample(*(packet(times[at : at + 30], at // 30) for at in range(0, 300, 30)))
        for _ in range(12):
            begin, end = sorted(f"{100 + dice.choice(times) / 1000:.3f}" for _ in range(2))
            choices = (
                ["-b", begin],
                ["-e", end],
                ["--event", dice.choice(("note", "step"))],
                ["--limit", "77"],
            )
            options = [word for choice in choices if dice.random() < 0.5 for word in choice]
            with self.subTest(options):
                events, said = self.read(
                    self.convert(trace, *options, "--to", dice.choice(("ctf1", "ctf2")))[0]
                )
                self.assertEqual((events, said), self.read(trace, *options))

    def test_events_outside_their_packets_times_are_trimmed_too(self):
        times = list(range(10, 90))
        trace = self.sample(packet(times, stamp=64, span=(40, 50)), stamp=64)
        result, _ = self.convert(trace, "--timerange", "100.030,100.060")
        self.assertEqual(self.events(result, "time"), [(100_000 + time) * 10**6 for time in range(30, 61)])

    def test_a_packets_own_members_may_change_at_any_packet(self):
        cpus = [3, 3, 4, 4, 3]
        packets = [bytearray(packet([10 * n], n)) for n in range(len(cpus))]
        for each, cpu in zip(packets, cpus, strict=True):
            each[HEAD_BYTES - 1] = cpu
        for options in ([], ["--checksum", "crc32"]):
            result, _ = self.convert(self.sample(*packets), *options)
            self.assertEqual(self.events(result, "packet"), [{"cpu_id": cpu} for cpu in cpus])

    def test_nothing_selected_is_a_valid_trace(self):
        self.assertEqual(self.read(self.convert(self.sample(packet([2])), "--begin", "999")[0]), ([], ""))

    def test_a_pipe_with_a_time_from_its_start(self):
        trace, result = self.sample(packet([2, 3, 4]), packet([9], 1)), self.folder()
        words = ["convert", "--metadata", trace / "metadata", "-", "--begin", "+0.002s", "-w", result]
        subprocess.run([os.environ["RUNNEL"], *words], input=(trace / "chan").read_bytes(), check=True)
        self.assertEqual(
            self.events(result, "time", "stream"), [(100_004_000_000, "stream"), (100_009_000_000, "stream")]
        )


class Repairing(ConvertCase):
    def test_all_that_can_be_read_is_kept(self):
        good = [packet([10 * n, 10 * n + 1, 10 * n + 2], n) for n in range(4)]
        unknown_id = bytearray(good[1])
        unknown_id[HEAD_BYTES + 3] = 99
        for why, data, count in (
            ("cut short", b"".join(good)[:-7], 11),
            ("an unknown event", good[0] + unknown_id + good[2], 7),
            ("noise between packets", good[0] + b"noise" + good[1], 6),
            ("a broken header", good[0] + b"?" + good[1][1:] + good[2], 6),
        ):
            with self.subTest(why):
                trace = self.sample(data)
                events = self.read(self.convert(trace, status=1)[0])[0]
                self.assertEqual((events, len(events)), (self.read(trace, status=1)[0], count))

    def test_text_that_ends_inside_a_code_unit(self):
        sized = {"type": "dynamic-length-string", "length-field-location": {"path": ["size"]}}
        members = {
            "size": unsigned(8),
            "half": {**sized, "encoding": "utf-16le"},
            "odd": {"type": "static-length-string", "length": 6, "encoding": "utf-32be"},
        }
        trace = self.trace(ctf2(members), data=b"\5a\0b\0c\0\0\0d\0\0" + b"\1e\0\0\0\0ff")
        want = [{"size": 5, "half": "ab\ufffd", "odd": "d\ufffd"}, {"size": 1, "half": "\ufffd", "odd": ""}]
        self.assertEqual([event["fields"] for event in self.read(trace)[0]], want)
        for version in ("ctf1", "ctf2"):
            self.assertEqual(self.events(self.convert(trace, "--to", version)[0], "fields"), want)

    def test_strict_leaves_no_result(self):
        folder = self.folder()
        done = runnel("convert", "--strict", self.sample(packet([2]) + b"noise"), "-w", folder / "result")
        self.assertEqual((done.returncode, list(folder.iterdir())), (1, []))

    def test_packet_times_come_to_cover_their_events(self):
        spans = [(20, 25), (30, 0), (35, 2**64 - 1)]
        times = [[10, 26], [30, 40], [42]]
        trace = self.sample(*(packet(times[n], n, stamp=64, span=spans[n]) for n in range(3)), stamp=64)
        index = (self.convert(trace)[0] / "index/chan.idx").read_bytes()[16:]
        self.assertEqual(
            [record[3:5] for record in struct.iter_unpack(">9Q", index)], [(10, 26), (30, 40), (40, 42)]
        )

    def test_a_clock_that_steps_back_starts_a_stream(self):
        trace = self.sample(packet([50, 52, 6, 8], stamp=64), packet([54], 1, stamp=64), stamp=64)
        want = [(6, "chan-1"), (8, "chan-1"), (50, "chan"), (52, "chan"), (54, "chan-1")]
        self.assertEqual(
            self.events(self.convert(trace)[0], "fields", "stream"), [({"n": n}, name) for n, name in want]
        )

    def test_many_small_steps_back_share_streams(self):
        times = [4 * (n ^ 1) for n in range(400)]
        trace = self.sample(packet(times, stamp=64), stamp=64)
        events = self.events(self.convert(trace)[0], "time", "stream")
        self.assertEqual([time for time, _ in events], [(100_000 + time) * 10**6 for time in sorted(times)])
        self.assertEqual(len({stream for _, stream in events}), 16)


def draft_type(kind, **properties):
    return {"field-type": kind, "alignment": 8, **properties}


def draft_fields(kind="struct", **fields):
    return draft_type(kind, fields=[{"name": name, "field-type": cls} for name, cls in fields.items()])


class Mapping(ConvertCase):
    def test_a_union_a_null_and_a_second_clock(self):
        byte = draft_type("int", size=8)
        path = {"scope": "data-stream-event-record-header"}
        tags = [
            {
                "tag": "update-data-stream-clock-now",
                "path": {**path, "path": [name]},
                "data-stream-clock-class-name": name,
            }
            for name in ("fine", "coarse")
        ]
        views = draft_fields("union", whole=draft_type("int", size=16), text=draft_type("string"))
        fragments = [
            "CTF 2",
            {"fragment": "trace-class", "default-byte-order": "le"},
            *(
                {"fragment": "data-stream-clock-class", "name": name, "freq": 10**9}
                for name in ("fine", "coarse")
            ),
            {
                "fragment": "data-stream-class",
                "event-record-header-field-type": draft_fields(fine=byte, coarse=byte),
                "tags": tags,
            },
            {
                "fragment": "event-record-class",
                "payload-field-type": draft_fields(
                    both=views, nothing=draft_type("null"), big=draft_type("varint")
                ),
            },
        ]
        trace = self.trace(json.dumps(fragments), data=b"\x07\x02A\x00\x81\x01")
        for options, nothing in (([], None), (["--to", "ctf1"], {})):
            result, said = self.convert(trace, *options)
            fields = {"both": {"whole": 65, "text": "A"}, "nothing": nothing, "big": 129}
            self.assertEqual(self.events(result, "time", "context", "fields"), [(7, {"coarse": 2}, fields)])
            self.assertIn('"coarse" (and any like it) no longer sets a clock', said)

        (trace / "data").write_bytes(b"\x07\x02A\x00" + b"\x80" * 10 + b"\x01")
        self.assertEqual(self.events(self.convert(trace)[0], "fields")[0]["big"], 2**70)
        done = runnel("convert", trace, "--to", "ctf1", "-w", self.folder())
        self.assertEqual(done.returncode, 2)
        self.assertIn(f'"big" cannot hold {2**70}', done.stderr.decode())

    def test_missing_fields_and_odd_floats(self):
        metadata = """/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = be; };
        stream { event.header := struct { integer { size = 1; } missing_fields[2]; }; };
        event { name = e; fields := struct {
            floating_point { exp_dig = 4; mant_dig = 4; align = 8; } small;
            floating_point { exp_dig = 6; mant_dig = 10; align = 8; } larger; }; };"""
        trace = self.trace(metadata, data=b"\x00\x3c\x3e\x80" + b"\x80\x00\xc0\x00")
        result, said = self.convert(trace, "--to", "ctf2")
        self.assertEqual(
            self.events(result, "fields"), [{"small": 1.5, "larger": 1.25}, {"small": None, "larger": -2.0}]
        )
        widths = re.findall(r'floating-point-number",\s*"length": (\d+)', (result / "metadata").read_text())
        self.assertEqual((widths, said), (["16", "32"], ""))

    def test_choices_and_labels_that_ctf1_cannot_state(self):
        labels = {"small": [[1, 1]], "huge": [[2**70, 2**70]]}
        options = [
            {"name": name, "selector-field-ranges": ranges, "field-class": {"type": "null-terminated-string"}}
            for name, ranges in labels.items()
        ]
        members = {
            "tag": unsigned(72, mappings=labels),
            "choice": {"type": "variant", "selector-field-location": {"path": ["tag"]}, "options": options},
        }
        trace = self.trace(ctf2(members), data=Bits().put(2**70, 72).text("x"))
        result, said = self.convert(trace, "--to", "ctf1")
        want = {"tag": 2**70, "choice_tag": {"value": 1, "labels": ["huge"]}, "choice": "x"}
        self.assertEqual(self.events(result, "fields"), [want])
        self.assertEqual(said.count("loses its labels"), 1)


class Reencoding(ConvertCase):
    def random_member(self, dice, order):
        """A class, its alignment, and a function that writes a random value of it."""
        bits, alignment = (
            dice.choice((1, 3, 8, 13, 16, 32, 57, 58, 64, 72)),
            dice.choice((1, 1, 8, 8, 16, 64)),
        )
        if bits % 8 == 0 and alignment >= 8 and dice.random() < 0.2:
            order = dice.choice(("little", "big"))
        number = unsigned(bits, alignment, order)
        if dice.random() < 0.4:
            number["bit-order"] = "last-to-first" if order == "little" else "first-to-last"

        def put(out):
            out.put(dice.getrandbits(bits), bits, alignment, order[0] + "e")

        length = dice.choice((0, 2, 9, 40))
        array = {"type": "static-length-array", "length": length, "element-field-class": number}
        return dice.choice((
            *[(number, alignment, put)] * 5,
            (array, alignment, lambda out: [out.align(alignment), *(put(out) for _ in range(length))]),
            ({"type": "null-terminated-string"}, 8, lambda out: out.text("s" * dice.choice((0, 5, 70)))),
            ({"type": "static-length-string", "length": 8 * length}, 8, lambda out: out.raw(b"text...." * length)),
        ))  # fmt: skip

    def test_numbers_at_any_place_in_any_order_keep_their_values(self):
        for seed in range(40):
            dice = random.Random(seed)
            order = dice.choice(("little", "little", "big"))
            classes = [
                [self.random_member(dice, order) for _ in range(dice.randrange(1, 9))] for _ in range(3)
            ]
            id_bits = dice.choice((8, 5))
            header = structure({"id": unsigned(id_bits, 8, order, roles=["event-record-class-id"])})
            data = Bits(order[0] + "e")
            for _ in range(60):
                number = dice.randrange(len(classes))
                data.put(number, id_bits, 8).align(max(alignment for _, alignment, _ in classes[number]))
                for _, _, put in classes[number]:
                    put(data)
            payloads = ({f"m{n}": cls for n, (cls, _, _) in enumerate(members)} for members in classes)
            trace = self.trace(ctf2(*payloads, **{"event-record-header-field-class": header}), data=data)
            for options, version in (([], "ctf1"), (["--event", "e[01]"], "ctf2")):
                with self.subTest(seed=seed, version=version):
                    want = [event["fields"] for event in self.read(trace, *options)[0]]
                    result, _ = self.convert(trace, *options, "--to", version)
                    self.assertEqual(self.events(result, "fields"), want)
                    self.assertTrue(want)


class Protecting(ConvertCase):
    def test_each_compression_and_back(self):
        trace = self.sample(*(packet([4 * n] * 400, n) for n in range(20)))
        want = self.read(trace)
        for scheme in ("zstd", "gzip", "xz", "bzip2"):
            with self.subTest(scheme):
                one, several = (self.convert(trace, "--compress", scheme, "-j", jobs)[0] for jobs in "13")
                self.assertEqual((one / "chan").read_bytes(), (several / "chan").read_bytes())
                self.assertLess((one / "chan").stat().st_size, (trace / "chan").stat().st_size / 4)
                preamble = json.loads((one / "metadata").read_text().split("\x1e")[1])
                self.assertEqual(preamble["extensions"], {"runnel": {"packet-protection": {"version": 1}}})
                plain, _ = self.convert(one)
                self.assertNotIn("packet-protection", (plain / "metadata").read_text())
                self.assertEqual((self.read(one), self.read(plain)), (want, want))

    def test_encryption(self):
        trace, key, result = self.sample(packet([2, 9])), self.folder() / "key", self.folder()
        key.write_text("5a" * 32 + "\n")
        self.assertEqual(runnel("convert", trace, "--encrypt", "--key-file", key, "-w", result).returncode, 0)
        self.assertNotIn(b"xxxx", (result / "chan").read_bytes())
        self.assertEqual(self.read(result, status=1)[0], [])
        self.assertEqual(self.read(self.convert(result, "--key-file", key, "--decrypt")[0]), self.read(trace))

    def test_a_checksum_keeps_the_version_and_finds_a_flipped_bit(self):
        result, _ = self.convert(self.sample(packet([2, 4])), "--checksum", "sha1")
        self.assertTrue((result / "metadata").read_text().startswith("/* CTF 1.8"))
        data = (result / "chan").read_bytes()
        (result / "chan").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
        self.assertIn("checksum", self.read(result, status=1)[1])

    def test_usage_errors(self):
        trace, folder = self.sample(packet([2])), self.folder()
        for options, message in (
            (["--to", "ctf1", "--compress", "gzip"], "must be CTF 2"),
            (["--encrypt"], "--key-file"),
            (["--compress", "lz4"], "zstd, gzip, xz or bzip2"),
            (["--to", "ctf2-prop"], "ctf2"),
        ):
            done = runnel("convert", trace, *options, "-w", folder / "result")
            self.assertEqual((done.returncode, list(folder.iterdir())), (2, []))
            self.assertIn(message, done.stderr.decode())
