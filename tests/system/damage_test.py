"""Damaged and odd captures, as the command reports them."""

import json
import os
import random
import struct
import subprocess
import threading

from handmade import TraceCase, runnel
from small_traces import BARE, bare_events, framed, packet, serials, ticks

BANNER = b"*** Booting the board, build 3.7.0 ***\r\n"


class Packets(TraceCase):
    def damaged(self):
        """Of five packets, the second has a bad header and the fourth a bad event; the last is cut."""
        packets = [
            bytearray(ticks(4 * number, 4, size=128, discarded=2 * (number > 1))) for number in range(5)
        ]
        packets[1][0] = 0
        packets[3][32 + 2 * 13] = 173
        return self.trace(framed(), core=b"".join(packets)[: 4 * 128 + 32 + 13 + 5])

    survivors = (0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 16)

    def test_the_summary_and_check_give_the_same_facts(self):
        trace = self.damaged()
        events, said = self.read(trace, "--clock-gmt", status=1)
        self.assertEqual(tuple(serials(events)), self.survivors)
        self.assertIn("TRACE/core: byte 442: error: bad event: the metadata has no event with id 173", said)
        self.assertIn(
            "What was lost:\n  TRACE/core: 193 bytes not read, 3 packets damaged, 2 events discarded by the tracer; "
            "between 2024-05-31 14:30:00.750000000 and 2024-05-31 14:30:02.750000000, between",
            said,
        )
        report = json.loads(runnel("check", "--json", trace).stdout)
        self.assertEqual((report["valid"], report["events"], report["errors"]), (False, 11, 3))
        self.assertEqual([notice["offset"] for notice in report["notices"]], [128, 256, 442, 557])
        [losses] = report["losses"]
        self.assertEqual(
            (losses["bytes"], losses["damaged_packets"], losses["discarded_events"]), (193, 3, 2)
        )
        self.assertEqual(
            losses["ranges"][-1], {"begin": 1717165804_000_000_000, "end": 1717165804_750_000_000}
        )

    def test_strict_stops_at_the_first_damage(self):
        events, said = self.read(self.damaged(), "--strict", status=1)
        self.assertEqual(serials(events), [0, 1, 2, 3])
        self.assertEqual(said.count("error"), 1)

    def test_a_pipe_gives_what_a_file_gives(self):
        trace = self.damaged()
        data = (trace / "core").read_bytes()
        command = [os.environ["RUNNEL"], "--format=jsonl", "--metadata", trace / "metadata"]
        fifo = self.folder() / "fifo"
        os.mkfifo(fifo)
        threading.Thread(target=fifo.write_bytes, args=[data], daemon=True).start()
        for source, given in (("-", data), (fifo, b""), (trace / "core", b""), (trace, b"")):
            with self.subTest(source):
                done = subprocess.run(
                    [*command, source], input=given, capture_output=True, timeout=60, check=False
                )
                self.assertEqual(tuple(serials(map(json.loads, done.stdout.splitlines()))), self.survivors)
                self.assertEqual(done.returncode, 1)
                self.assertIn(b"193 bytes not read", done.stderr)

    def test_console_text_between_all_packets_and_a_restart(self):
        numbers = [0, 4, 8, 0, 4]
        data = b"".join(BANNER + ticks(first, 4, size=128) for first in numbers)
        events, _ = self.read(self.trace(framed(), uart=data), status=1)
        self.assertEqual(serials(events), [first + step for first in numbers for step in range(4)])

    def test_filler_is_read_and_check_refuses_it(self):
        for filler in (b"\0", b"\xff"):
            trace = self.trace(framed(), flash=ticks(0, 3) + filler * 70000, erased=filler * 9)
            events, said = self.read(trace)
            self.assertEqual((serials(events), said), ([0, 1, 2], ""))
            self.assertEqual(runnel("check", trace).returncode, 1)

    def test_repeats_are_counted(self):
        trace = self.trace(
            framed(), core=b"".join(ticks(number, 1, discarded=number) for number in range(30))
        )
        _, said = self.read(trace)
        self.assertEqual(said.count("warning"), 5)
        self.assertIn("24 more messages", said)
        self.assertIn("29 events discarded", said)
        self.assertEqual(self.read(trace, "--verbose")[1].count("warning"), 29)

    def test_one_bad_trace_does_not_hide_the_others(self):
        top = self.folder()
        for name, metadata in (("bad", "/* CTF 1.8 */ trace {"), ("good", framed())):
            (top / name).mkdir()
            (top / name / "metadata").write_text(metadata)
            (top / name / "core").write_bytes(ticks(0, 2))
        events, said = self.read(top, status=1)
        self.assertEqual([event["stream"] for event in events], ["good/core"] * 2)
        self.assertIn("TRACE/bad/metadata:1:", said)

    def test_metadata_that_is_cut_keeps_its_whole_classes(self):
        text = (
            framed() + "event {\n name = tock; id = 2;\n};\nevent {\n name = late; id = 3;\n};\n"
        ).encode()
        data = ticks(0, 2) + packet([(10**9, b"", 3)]) + ticks(8, 1)
        fragments = runnel("metadata", "--to=ctf2", self.trace(text)).stdout
        size = struct.pack("<I", 8 * (37 + len(text)))
        in_packet = struct.pack("<I", 0x75D11D57) + bytes(20) + size * 2 + b"\0\0\0\1\x08" + text
        for metadata in (text, fragments, in_packet):
            for lost in (4, 9, 15):
                events, said = self.read(self.trace(metadata[:-lost], core=data), status=1)
                self.assertEqual(serials(events), [0, 1, 8])
                self.assertRegex(said, "(?s)TRACE/metadata:.*the classes before it are used.* id 3")

    def test_packets_with_no_magic_number_are_found_by_their_size(self):
        metadata = framed().replace("u32 magic", "u32 spare")
        packets = [ticks(4 * number, 4, size=128) for number in range(4)]
        events, _ = self.read(self.trace(metadata, core=packets[0] + b"\xee" * 256 + packets[3]), status=1)
        self.assertEqual(serials(events), [0, 1, 2, 3, 12, 13, 14, 15])

    def test_old_barectf_stamps_an_event_before_its_packet(self):
        tracer = 'env { tracer_name = "barectf"; tracer_major = 2; tracer_minor = 3; tracer_patch = 0; };'
        metadata = framed("", "", tracer).replace("time timestamp;", "u16 timestamp;")
        packets = [bytearray(packet([(time, b"")])[:35]) for time in (1000, 2000)]
        for each in packets:
            each[4:12] = (8 * 35).to_bytes(4, "little") * 2
        packets[1][12:20] = (2005).to_bytes(8, "little")
        events, _ = self.read(self.trace(metadata, core=b"".join(packets)))
        self.assertEqual([event["time"] for event in events], [1000, 2000])


class NoPackets(TraceCase):
    def test_a_bad_event_ends_the_stream_and_offers_more(self):
        trace = self.trace(BARE, uart=bare_events(0, 30) + b"\xee" * 7 + bare_events(40, 30))
        events, said = self.read(trace, status=1)
        self.assertEqual(serials(events), list(range(30)))
        self.assertIn("--resync", said)
        events, said = self.read(trace, "--resync", status=1)
        self.assertEqual(serials(events), [*range(30), *range(40, 70)])
        self.assertIn("lost 7 bytes, and guessed", said)

    def test_resync_skips_a_banner_that_decodes(self):
        self.assertEqual(BANNER[4], 0x42)
        for count in (5, 40):
            trace = self.trace(BARE, uart=BANNER + bare_events(0, count))
            events, said = self.read(trace, "--resync", status=1)
            self.assertEqual(serials(events), list(range(count)))
            self.assertIn(f"lost {len(BANNER)} bytes", said)

    def test_resync_changes_nothing_in_a_sound_stream(self):
        for count in (1, 2, 5, 16, 40):
            data = bare_events(0, 1) + bare_events(1, count - 1, start=3_000_000_000) + b"\0" * 50
            events, said = self.read(self.trace(BARE, uart=data), "--resync")
            self.assertEqual((serials(events), said), (list(range(count)), ""))

    def test_resync_after_random_noise(self):
        dice = random.Random(1)
        for _ in range(25):
            noise = (
                b"\xee" * 5
                + dice.randbytes(dice.randrange(3000))
                + bare_events(98, 2)[dice.randrange(1, 9) : 10]
            )
            trace = self.trace(BARE, uart=bare_events(0, 20) + noise + bare_events(100, 40))
            events, _ = self.read(trace, "--resync", status=1)
            # The event that noise cut into may pass for whole, which the message warns of.
            self.assertEqual([each for each in serials(events) if each != 98], [*range(20), *range(100, 140)])

    def test_a_cut_event_is_reported_without_the_offer(self):
        events, said = self.read(self.trace(BARE, uart=bare_events(0, 3)[:-2]), status=1)
        self.assertEqual(serials(events), [0, 1])
        self.assertIn('cut short, in the payload\'s field "serial" of "switch"', said)
        self.assertNotIn("--resync", said)


class Inspect(TraceCase):
    def rows(self, trace, status, *options):
        done = runnel("inspect", *options, trace)
        self.assertEqual(done.returncode, status, done.stderr)
        return [" ".join(line.split()) for line in done.stdout.decode().splitlines()]

    def test_places_widths_bytes_and_padding(self):
        fields = (
            "integer { size = 3; } a; integer { size = 16; align = 16; base = 16; } b; string s; u16 pair[2];"
        )
        rows = self.rows(
            self.trace(framed(fields), core=packet([(7, b"\x05\x34\x12hi\0\1\0\2\0")], size=64)), 0
        )
        self.assertIn("0 0 32 c1 1f fc c1 magic = 0xC1FC1FC1", rows)
        self.assertEqual(rows[rows.index("payload") + 1], "41 328 8 05 (padding)")
        self.assertIn("42 336 3 34 a = 4", rows)
        self.assertIn("42 339 13 34 12 (padding)", rows)
        self.assertIn("44 352 16 68 69 b = 0x6968", rows)
        self.assertIn('46 368 8 00 s = ""', rows)
        self.assertIn("49 392 16 02 00 pair[1] = 2", rows)

    def test_it_stops_at_the_fault_and_shows_the_bytes_there(self):
        trace = self.trace(
            framed("u8 count; u32 items[count];"), core=packet([(1, b"\0"), (2, b"\x09abcd")]) * 2
        )
        rows = self.rows(trace, 1)
        self.assertIn("51 408 8 09 count = 9", rows)
        self.assertIn("52 416 32 61 62 63 64 items[0] = 1684234849", rows)
        self.assertIn("56 448 0 items[1] <- cannot be decoded", rows)
        self.assertTrue(any(row.startswith("42 01 02 00") for row in rows))
        self.assertNotIn("packet at byte 56", rows)
        self.assertEqual(sum(row.startswith("event tick") for row in self.rows(trace, 0, "--limit=1")), 1)

    def test_a_wrong_byte_order_is_named(self):
        rows = self.rows(self.trace(framed().replace("= le", "= be"), core=ticks(0, 1)), 1)
        self.assertTrue(any("byte order" in row for row in rows))
