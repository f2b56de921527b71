"""GNU/C bitfields, in every dialect that has them, against the bytes of structures that gcc laid out."""

import platform
import random
import shutil
import subprocess
import sys
from typing import NamedTuple

from draft_packets import close_1_1, close_1_6, open_1_1, open_1_6
from handmade import TraceCase, runnel

STRUCTURES = 150
STRIDE = 128  # Each structure follows a marker byte with this alignment, so that its own alignment shows.
MARKER = f"integer {{ size = 8; align = {8 * STRIDE}; }}"

HOST_ORDER = "le" if sys.byteorder == "little" else "be"
HOST_MAY_PAD = platform.machine() == "x86_64"  # On Arm, a nameless bitfield aligns its structure.


class Member(NamedTuple):
    name: str  # Empty for padding.
    unit: int
    signed: bool
    width: int | None
    value: int

    def declaration(self):
        width = "" if self.width is None else f":{self.width}"
        return f"{'' if self.signed else 'u'}int{self.unit}_t {self.name}{width};"

    def block(self):
        """As RFC 1.1 writes it."""
        sign = f"signed = {str(self.signed).lower()};"
        if self.width is None:
            return f"{{ type {{ parent = integer; size = {self.unit}; align = {self.unit}; {sign} }}, {self.name} }}"
        return f"{{ type {{ parent = gcc_bitfield; unit_size = {self.unit}; size = {self.width}; {sign} }}, {self.name} }}"


def random_member(rng, name, may_pad):
    unit, signed = rng.choice((8, 16, 32, 64)), rng.random() < 0.5
    if may_pad and rng.random() < 0.25:
        return Member("", unit, signed, rng.choice((0, rng.randint(1, unit))), 0)
    width = None if rng.random() < 0.15 else rng.choice((rng.randint(1, 7), rng.randint(1, unit)))
    bits = width or unit
    return Member(name, unit, signed, width, rng.getrandbits(bits) - (signed << bits - 1))


def random_structures(seed, may_pad):
    rng = random.Random(seed)
    return [
        [random_member(rng, f"m{i}", may_pad and i > 0) for i in range(rng.randint(2, 9))]
        for _ in range(STRUCTURES)
    ]


def body(members):
    return " ".join(member.declaration() for member in members)


def marked(structures, marker):
    return (
        "".join(f"{marker} p{i}; struct {{ {body(each)} }} s{i};" for i, each in enumerate(structures))
        + f"{marker} end;"
    )


def typedefs(pattern):
    return "".join(
        pattern.format(f"integer {{ size = {n}; align = {n}; signed = {sign}; }}", f"{prefix}int{n}_t")
        for n in (8, 16, 32, 64)
        for prefix, sign in (("", "true"), ("u", "false"))
    )


class Bitfields(TraceCase):
    def compile(self, structures, prefix=""):
        """Nothing runs, so a cross compiler will do."""
        if not shutil.which(prefix + "gcc"):
            self.skipTest(f"needs {prefix}gcc")
        values = "".join(
            "0, {" + ",".join(f"{m.value}ULL" for m in each if m.name) + "}," for each in structures
        )
        members = marked(structures, f"_Alignas({STRIDE}) uint8_t")
        folder = self.folder()
        (folder / "a.c").write_text(f"#include <stdint.h>\nstruct {{ {members} }} all = {{ {values} }};")
        subprocess.run([prefix + "gcc", "-w", "-ffreestanding", "-c", "a.c"], cwd=folder, check=True)
        subprocess.run(
            [prefix + "objcopy", "-O", "binary", "-j", ".data", "a.o", "a.bin"], cwd=folder, check=True
        )
        return (folder / "a.bin").read_bytes()[: STRUCTURES * STRIDE + 1]

    def check(self, trace, structures):
        (got,) = self.events(trace, "fields")
        for i, members in enumerate(structures):
            self.assertEqual(
                got[f"s{i}"], {each.name: each.value for each in members if each.name}, body(members)
            )

    def check_tsdl(self, structures, order, data):
        text = f"""{typedefs("typealias {} := {};")} trace {{ major = 0; minor = 1; byte_order = {order}; }};
                   event {{ fields := struct {{ {marked(structures, MARKER)} }}; }};"""
        trace = self.trace(text, data=data)
        self.check(trace, structures)
        for language in ("ctf2", "ctf2-prop"):
            self.check(self.trace(runnel("metadata", "--to", language, trace).stdout, data=data), structures)

    def test_tsdl(self):
        structures = random_structures(1, HOST_MAY_PAD)
        self.check_tsdl(structures, HOST_ORDER, self.compile(structures))

    def test_tsdl_big_endian(self):
        structures = random_structures(2, may_pad=True)
        self.check_tsdl(structures, "be", self.compile(structures, "s390x-linux-gnu-"))

    def test_proposal_1_6(self):
        structures = random_structures(3, HOST_MAY_PAD)
        text = f"""{typedefs("typedef {} {};")}
            stream {{ packet {{ context_type = struct {{ char a[32]; uint32_t content_size, packet_size; int b; }}; }}; }};
            event {{ fields = struct {{ {marked(structures, MARKER)} }}; }};"""
        data = close_1_6(open_1_6(HOST_ORDER).align(8 * STRIDE).raw(self.compile(structures)))
        self.check(self.trace(close_1_6(open_1_6(HOST_ORDER).text(text)), data=data), structures)

    def test_rfc_1_1(self):
        structures = random_structures(4, may_pad=False)
        blocks = (",".join(member.block() for member in members) for members in structures)
        fields = "".join(
            f"{{ marker, p{i} }}, {{ type {{ parent = struct; fields = {{ {each} }}; }}, s{i} }},"
            for i, each in enumerate(blocks)
        )
        text = f"""type marker {{ parent = uint8_t; align = {8 * STRIDE}; }}
            section {{ name = data; event {{ header_type = type1; }} }}
            event {{ fields = type {{ parent = struct; fields = {{ {fields} {{ marker, end }} }}; }}; }}"""
        data = close_1_1(open_1_1(HOST_ORDER).put(0, 32).align(8 * STRIDE).raw(self.compile(structures)))
        self.check(self.trace(close_1_1(open_1_1(HOST_ORDER).text(text)), data=data), structures)
