"""Generated tracers on an emulated Cortex-M3, and on a big-endian machine."""

import unittest

from tracer_firmware import EXAMPLE, build_firmware, check_firmware_trace
from tracer_kit import Workshop, needs, seeds
from tracer_round_trip import RoundTrip
from tracer_twins import Twins

POWERPC = {"compiler": "powerpc-linux-gnu-gcc", "emulator": ["qemu-ppc"]}
MPS2 = [
    "qemu-system-arm",
    "-M",
    "mps2-an385",
    "-display",
    "none",
    "-monitor",
    "none",
    "-serial",
    "none",
    "-nic",
    "none",
]
MPS2 += ["-icount", "shift=5,sleep=off", "-semihosting-config", "enable=on,target=native", "-kernel"]


@needs("arm-none-eabi-gcc", "qemu-system-arm", "babeltrace2", "cmake")
class CortexM3(unittest.TestCase):
    def test_main_code_and_systick_lose_nothing(self):
        shop = build_firmware(self, "--toolchain", EXAMPLE / "cortex-m3.cmake")
        shop.call(*MPS2, "../firmware", cwd=shop.trace)
        check_firmware_trace(self, shop, "mps2-an385")

    def test_the_demo(self):
        shop = Workshop(self)
        self.assertRegex(
            shop.call(EXAMPLE / "demo", "."), r"\$ qemu-system-arm(.*\n)+.*boot: \{ board = \"mps2-an385\""
        )

    def test_no_warning_and_no_hidden_call_on_32_bits(self):
        shop = RoundTrip(self, 0, "ctf2").shop
        compiler = ("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-std=c89", "-Os", "-Wcast-align")
        shop.check_warnings(compilers=[compiler])
        shop.call(*compiler, "-c", "barectf.c")
        self.assertLessEqual(
            set(shop.call("arm-none-eabi-nm", "-uj", "barectf.o").split()), {"memcpy", "memset", "strlen"}
        )


@needs("powerpc-linux-gnu-gcc", "qemu-ppc", "barectf", "babeltrace2")
class BigEndian(unittest.TestCase):
    def test_the_packets_are_those_of_barectf(self):
        for seed in seeds(1):
            Twins(seed, 3, "be").compare(self, "-static", **POWERPC)

    def test_fields_of_both_byte_orders(self):
        for seed in seeds(2):
            RoundTrip(self, seed, "ctf2").check("-static", "-O1", **POWERPC)
