"""What the walk and the formatter work out once or remember gives the same events as reading each afresh."""

import random
import subprocess

from handmade import Bits, TraceCase, runnel
from small_traces import TYPES

HEAD = TYPES + "trace { major = 1; minor = 8; byte_order = le; };\n"


def integer(size, align):
    return f"integer {{ size = {size}; align = {align}; }}"


class Hops(TraceCase):
    def make(self, header_align, classes):
        """Each class is the alignment and the width of a field, and how many bytes follow it."""
        metadata = HEAD + f"stream {{ event.header := struct {{ {integer(8, header_align)} id; }}; }};\n"
        for number, (align, size, more) in enumerate(classes):
            tail = f"u8 more[{more}];" if more else ""
            fields = f"{integer(size, align)} value; {tail}"
            metadata += f"event {{ name = e; id = {number}; fields := struct {{ {fields} }}; }};\n"
        choices, data, want = random.Random(header_align), Bits(), []
        for number in [*choices.choices(range(len(classes)), k=400), 0]:
            align, size, more = classes[number]
            want.append((number, choices.getrandbits(size)))
            data.put(number, 8, header_align).align(8 if more else 1).put(want[-1][1], size, align)
            if more:
                data.raw(bytes(more))
        return self.trace(metadata, data=data), want

    def test_classes_of_every_alignment_and_around_the_largest_hop(self):
        classes = [(8, 8, 0), (1, 3, 0), (16, 13, 0), (32, 32, 1), (64, 64, 3), (128, 8, 0)]
        classes += [(8, 8, more) for more in (246, 252, 253, 254, 255, 256)]
        for header_align in (8, 16, 64, 128):
            for chosen in (classes, [each for each in classes if each[0] <= 8]):
                trace, want = self.make(header_align, chosen)
                events, _ = self.read(trace)
                self.assertEqual([(event["id"], event["fields"]["value"]) for event in events], want)
                self.assertEqual(runnel("count", trace).stdout, b"401\n")


class Contexts(TraceCase):
    def test_a_change_in_any_byte_shows(self):
        for size in (2, 15, 16, 17, 32, 33, 64, 65):
            metadata = (
                HEAD
                + f"""stream {{
                    event.header := struct {{ u32 timestamp; }};
                    event.context := struct {{ u8 first; u8 rest[{size - 1}]; }};
                }};
                event {{ name = e; fields := struct {{ u8 serial; }}; }};"""
            )
            files, want = {"a": Bits(), "b": Bits()}, []
            for serial in range(3 * size):
                for name, data in files.items():
                    context = [ord(name)] * size
                    context[serial // 3] += serial % 3 == 2
                    data.put(len(want), 32).each(8, *context, serial)
                    want.append({"first": context[0], "rest": context[1:]})
            trace = self.trace(metadata, **files)
            self.assertEqual(self.events(trace, "context"), want)
            peer = subprocess.run(["babeltrace2", trace], capture_output=True, check=True)
            self.assertEqual(runnel("print", trace).stdout, peer.stdout)
