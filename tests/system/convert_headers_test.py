"""runnel convert keeps what a tracer's author put in the headers of packets and events."""

import re

from handmade import MAGIC, Bits, TraceCase, runnel
from small_traces import TYPES

METADATA = f"""{TYPES}trace {{ major = 1; minor = 8; byte_order = le;
    packet.header := struct {{ u32 magic; u8 user_size; u8 user_key[user_size]; string uuid; }}; }};
clock {{ name = main; }};
typealias integer {{ size = 16; map = clock.main.value; }} := time;
stream {{
    packet.context := struct {{ u32 packet_size; }};
    event.header := struct {{
        integer {{ size = 3; }} user_level;
        enum : u8 {{ plain = 0, noted = 1 }} id;
        variant <id> {{ struct {{ time timestamp; }} plain; struct {{ string user_note; time timestamp; }} noted; }} v;
        integer {{ size = 32; align = 256; }} user_task;
    }};
}};
event {{ name = a; id = 0; fields := struct {{ u8 serial; }}; }};
event {{ name = b; id = 1; fields := struct {{ u8 serial; }}; }};
"""


def packet(number):
    bits = Bits().put(MAGIC, 32).put(number, 8).each(8, *range(number)).text(f"board {number}")
    size_at = bits.position
    bits.put(0, 32)
    for serial in range(4 * number, 4 * number + 4):
        bits.align(256).put(serial % 8, 3).put(serial % 2, 8)
        if serial % 2:
            bits.text(f"note {serial}")
        bits.put(10 * serial, 16).put(1000 + serial, 32, align=256).put(serial, 8)
    return bytes(bits.patch(size_at, bits.position, 32))


def user_values(trace):
    """Each of the user's fields, in order, as `inspect` shows it. TSDL reserves the name `uuid`."""
    shown = runnel("inspect", trace).stdout.decode()
    return re.findall(r"(?:user_(?:size|key\S*|level|note|task)|uuid) = .*", shown.replace("uuid_2", "uuid"))


class Headers(TraceCase):
    def test_the_users_fields_survive(self):
        trace = self.trace(METADATA, s=b"".join(map(packet, (1, 2, 3))))
        values, events = user_values(trace), self.events(trace, "time", "name", "fields")
        for value in ('uuid = "board 2"', "user_level = 7", 'user_note = "note 13"', "user_task = 1015"):
            self.assertIn(value, values)
        for options in ([], ["--to", "ctf2"], ["--checksum", "crc32"], ["--compress", "gzip"]):
            with self.subTest(options):
                result = self.folder() / "result"
                done = runnel("convert", trace, *options, "-w", result)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertNotIn(b"left out", done.stderr)
                self.assertEqual(user_values(result), values)
                self.assertEqual(self.read(result)[0], self.read(trace)[0])
        self.assertEqual(len(events), 12)

    def test_a_selection_keeps_each_events_own(self):
        trace, result = self.trace(METADATA, s=packet(1) + packet(2)), self.folder() / "result"
        self.assertEqual(runnel("convert", trace, "--event", "b", "-w", result).returncode, 0)
        tasks = [value for value in user_values(result) if value.startswith("user_task")]
        self.assertEqual(tasks, [f"user_task = {1000 + serial}" for serial in (5, 7, 9, 11)])
