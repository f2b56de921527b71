"""The examples of docs/tracers.md, as they are written there."""

import doctest
import json
import re
import textwrap
import unittest
from pathlib import Path

from tracer_kit import PLATFORMS, ROOT, RUNNEL, Workshop, needs

BLOCKS = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/tracers.md").read_text(), re.S)
HELLO = {"count": 1, "who": "world"}


def block(text):
    """The one example that holds the text."""
    (found,) = (example for example in BLOCKS if text in example)
    return found


def insert(text, before, lines):
    """Puts the lines in front of the one that starts with `before`, and as deep."""
    found = re.search(rf"^( *){re.escape(before)}", text, re.M)
    return text[: found.start()] + textwrap.indent(lines, found[1]) + text[found.start() :]


CONFIG, MAIN = block("native-byte-order"), block("int main")


@needs("cc")
class Manual(unittest.TestCase):
    def setUp(self):
        self.shop = Workshop(self)

    def test_from_a_configuration_to_a_trace(self):
        self.shop.write("tracer.yaml", CONFIG)
        self.shop.write("main.c", MAIN)
        command, want = block("$ runnel trace").removeprefix("$ ").split("\n", 1)
        script = f'PATH="$1:$PATH" PLATFORMS=$2\n{block("./hello")}{command}'
        shown = self.shop.call("sh", "-ec", script, "sh", Path(RUNNEL).parent, PLATFORMS)
        self.assertTrue(doctest.OutputChecker().check_output(want, shown, doctest.ELLIPSIS), shown)

    def test_further_field_types_and_the_compact_header(self):
        config = insert(CONFIG, "- count:", block("class: variant"))
        self.shop.generate(insert(config, "event-record-types:", block("compact-header")))
        more = "&tracer.ctx, 0, &(union barectf_default_hello_detail){ 7 }, 2, (uint8_t[]){ 8, 9 }, 1,"
        self.shop.build(
            MAIN.replace("&tracer.ctx, 1,", more), PLATFORMS / "runnel_posix.c", "-Wall", "-Werror"
        )
        self.shop.call("./main")
        further = {"kind": {"value": 0, "labels": ["number"]}, "detail": 7, "_data_len": 2, "data": [8, 9]}
        self.assertEqual(self.shop.payloads(), [further | HELLO])
        self.assertRegex((self.shop.trace / "metadata").read_text(), r"size = 27;")

    def test_the_lock_masks_interrupts_and_puts_the_mask_back(self):
        cmsis = """#include <stdio.h>
            static inline unsigned long __get_PRIMASK(void) { return 5; }
            static inline void __disable_irq(void) { puts("masked"); }
            static inline void __set_PRIMASK(unsigned long was) { printf("%lu\\n", was); }
        """
        self.shop.write("board.h", cmsis + block("PRIMASK"))
        self.shop.generate(CONFIG).build(
            MAIN, PLATFORMS / "runnel_posix.c", '-DBARECTF_CONFIG_HEADER="board.h"'
        )
        self.assertEqual(self.shop.call("./main").split(), ["masked", "5"] * 2, "the event and the flush")
        self.assertEqual(self.shop.payloads(), [HELLO])

    def test_a_copy_of_the_ring_is_read(self):
        """The program writes the file that the debugger would."""
        main = MAIN.replace(
            'runnel_posix.h"', 'runnel_posix.h"\n#include "runnel_ring.c"\n#include <stdio.h>'
        )
        main = (
            main[: main.index("    struct runnel_posix file;")]
            + """
            struct runnel_ring ring;
            tracer_start(&tracer, runnel_ring_init(&ring, packet, sizeof packet, 128), clocks);
            barectf_trace_hello(&tracer.ctx, 1, "world");
            return !fwrite(packet, sizeof packet, 1, fopen("ring.bin", "wb"));
        }"""
        )
        self.shop.generate(CONFIG).build(main, PLATFORMS / "runnel_posix.c").run()
        _, *words = block("gdb ").splitlines()[-1].split()
        shown = self.shop.call(RUNNEL, *words, "--format", "jsonl", cwd=self.shop.trace)
        self.assertEqual(json.loads(shown)["fields"], HELLO)

    @needs("cmake")
    def test_cmake(self):
        """With include() in place of find_package(), as for cross-compiling."""
        example = block("runnel_generate_tracer").replace(
            "find_package(runnel REQUIRED)", f'include("{ROOT}/cmake/RunnelGenerateTracer.cmake")'
        )
        start = "cmake_minimum_required(VERSION 3.20)\nproject(firmware C)\n"
        start += f'add_executable(firmware main.c "{PLATFORMS}/runnel_posix.c")\n'
        for name, text in ("CMakeLists.txt", start + example), ("tracer.yaml", CONFIG), ("main.c", MAIN):
            self.shop.write(f"source/{name}", text)
        self.shop.call("cmake", "-S", "source", "-B", ".", f"-DRUNNEL_EXECUTABLE={RUNNEL}")
        self.shop.call("cmake", "--build", ".")
        self.shop.call("./firmware")
        self.assertEqual(self.shop.payloads(), [HELLO])
