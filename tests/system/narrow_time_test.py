"""A narrow timestamp that steps back a little counts as a wrap, as CTF says, and gets a warning."""

import struct

from handmade import Bits, TraceCase, runnel
from small_traces import TYPES

PERIOD = 1 << 32


def metadata(header="u32 timestamp;", context="", order="le"):
    return f"""{TYPES} trace {{ major = 1; minor = 8; byte_order = {order}; }};
        stream {{ packet.context := struct {{ {context} }}; event.header := struct {{ {header} }}; }};
        event {{ name = e; fields := struct {{ u8 n; }}; }};"""


def events(times, form="<IB"):
    return b"".join(struct.pack(form, time % PERIOD, 0) for time in times)


class NarrowTime(TraceCase):
    def warnings(self, trace, times):
        got, said = self.read(trace)
        self.assertEqual([event["time"] for event in got], times)
        for words in (["count"], ["count", "-j1"], ["check"], ["convert", "-w", self.folder()]):
            done = runnel(*words, trace)
            self.assertEqual(
                (done.returncode, done.stderr.count(b"steps back")), (0, said.count("steps back"))
            )
        return said

    def test_a_step_back_anywhere_in_a_stream(self):
        for order, form in (("le", "<IB"), ("be", ">IB")):
            for place in (1, 2, 255, 256, 257, 999):
                times = [5000 + 100 * n + (PERIOD - 130) * (n >= place) for n in range(1000)]
                said = self.warnings(self.trace(metadata(order=order), data=events(times, form)), times)
                self.assertEqual(said.count("\n"), 1)
                self.assertIn(f"data: byte {5 * place}: warning: time steps back by 30 cycles", said)

    def test_wraps_and_long_silences_are_quiet(self):
        times = [PERIOD - 5 + 4_290_000_000 * (n // 3) + 4 * n for n in range(30)]
        self.assertEqual(self.warnings(self.trace(metadata(), data=events(times)), times), "")

    def test_a_time_of_16_bits_may_step_by_any_amount(self):
        times = [9 + 0xFFFF * n for n in range(5)]
        trace = self.trace(
            metadata("u16 timestamp;"), data=b"".join(struct.pack("<HB", time & 0xFFFF, 0) for time in times)
        )
        self.assertEqual(self.warnings(trace, times), "")

    def test_a_header_with_a_long_form_is_believed(self):
        for id_bits, time_bits in ((5, 27), (16, 32)):
            last = (1 << id_bits) - 1
            header = f"""enum : integer {{ size = {id_bits}; }} {{ compact = 0 ... {last - 1}, extended }} id;
                variant <id> {{
                    struct {{ integer {{ size = {time_bits}; }} timestamp; }} compact;
                    struct {{ u32 id; u64 timestamp; }} extended;
                }} v;"""
            times, data = [9 + n * ((1 << time_bits) - 1) for n in range(5)], Bits()
            for time in times:
                data.put(0, id_bits).put(time, time_bits).put(0, 8)
            self.assertEqual(self.warnings(self.trace(metadata(header), data=data), times), "")

    def test_the_times_of_a_packet_settle_the_doubt(self):
        text = metadata(context="u32 packet_size; u64 timestamp_begin; u64 timestamp_end;")
        times = [500, 490 + PERIOD]
        for end, is_doubted in ((times[1], False), (600, True)):
            data = struct.pack("<IQQ", 8 * 30, 400, end) + events(times)
            self.assertEqual(
                "steps back by 10" in self.warnings(self.trace(text, data=data), times), is_doubted
            )

    def test_a_step_back_between_packets(self):
        text = metadata(context="u32 packet_size; u32 timestamp_begin;")
        data = b"".join(struct.pack("<II", 8 * 13, time) + events([time]) for time in (400, 500, 490, 600))
        said = self.warnings(self.trace(text, data=data), [400, 500, 490 + PERIOD, 600 + PERIOD])
        self.assertEqual(said.count("steps back by 10 cycles"), 1)
