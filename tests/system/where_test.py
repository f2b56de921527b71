"""--where, against a model of its rules in Python, on fields of every kind."""

import itertools
import operator
import random
import struct
from fnmatch import fnmatchcase

from bt2_answers import Questions
from handmade import Bits, TraceCase

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 8; align = 8; encoding = UTF8; } := letter;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u8 id; }; event.context := struct { u8 serial; letter procname[10]; }; };
event { id = 0; name = "plain"; fields := struct {
    integer { size = 5; align = 1; signed = true; } small; integer { size = 64; align = 1; } big;
    integer { size = 16; align = 8; signed = true; byte_order = be; } net;
    integer { size = 64; align = 8; signed = true; } whole;
    floating_point { exp_dig = 11; mant_dig = 53; align = 8; } real;
    enum : u8 { IDLE = 0, BUSY = 1 ... 3, BROKEN = 3 } state;
    string path; integer { size = 16; align = 8; } late; }; };
event { id = 1; name = "nested"; fields := struct {
    integer { size = 64; align = 8; } big; integer { size = 72; align = 8; signed = true; } huge;
    enum : u8 { number, text } tag; variant <tag> { u8 number; string text; } choice;
    struct { u8 size; struct { u8 x; } items[size]; } list; }; };
event { id = 2; name = "bare"; };
"""

# The event's body starts inside a byte if its context is packed.
BEHIND_BITS = """/* CTF 1.8 */
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { integer { size = 3; align = 8; } id; };
         event.context := struct { integer { size = 8; align = %d; } serial; }; };
event { id = 0; name = "two"; fields := struct { integer { size = 5; align = 1; } few; string a; string b; }; };
"""

NUMBERS = [0, 1, 3, -1, -16, 15, 255, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1]
TEXTS = ["", "a", "ab", "a*b", "nginx", "nginx-wo", "nginx-work"]
PATTERNS = [*TEXTS, "*", "a*", "*b", "n*x*k", "nginx-wo*", "nginx-wor*", "nginx-worker"]
INTEGERS = ["small", "big", "net", "whole", "state", "late", "choice.number", "list.items[1].x", "list.size"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
BITS = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def draw_event(draw, serial, bits):
    """Writes one, and returns its values by the names that filters use."""

    def number(low, high):
        return draw.choice([n for n in NUMBERS if low <= n < high])

    kind, procname = draw.randrange(3), draw.choice(TEXTS)
    bits.each(8, kind, serial).raw((procname.encode() + b"\0junk-after")[:10])
    event = {"$ctx.procname": procname}
    if kind == 0:
        event |= {"small": number(-16, 16), "big": number(0, 2**64), "net": number(-99, 999)}
        event |= {
            "whole": number(-(2**63), 2**63),
            "real": draw.choice([0.5, -1.0, 2.0**53, 2.0**63, float("nan")]),
        }
        event |= {"state": draw.randrange(5), "path": draw.choice(TEXTS), "late": number(0, 999)}
        bits.put(event["small"], 5).put(event["big"], 64, 1).put(event["net"], 16, order="be")
        bits.put(event["whole"], 64).raw(struct.pack("<d", event["real"])).put(event["state"], 8)
        bits.text(event["path"]).put(event["late"], 16)
    elif kind == 1:
        items = [number(0, 256) for _ in range(draw.randrange(3))]
        event |= {
            "big": number(0, 2**64),
            "huge": draw.choice([*NUMBERS, 2**64, -(2**70)]),
            "list.size": len(items),
        }
        bits.put(event["big"], 64).put(event["huge"], 72)
        if draw.randrange(2):
            bits.put(1, 8).text(event.setdefault("choice.text", draw.choice(TEXTS)))
        else:
            bits.each(8, 0, event.setdefault("choice.number", number(0, 256)))
        bits.each(8, len(items), *items)
        event |= {f"list.items[{i}].x": item for i, item in enumerate(items)}
    return event


def lifted(function, *parts):
    """None, for what is absent or unknown, spreads."""
    return lambda event: None if None in (values := [part(event) for part in parts]) else function(*values)


def field(name):
    return name, lambda event: event.get(name)


def draw_integer(draw):
    choice = draw.randrange(8)
    if choice < 3:
        number = draw.choice(NUMBERS)
        return draw.choice([str, hex])(number), lambda _: number
    text, value = field(draw.choice(INTEGERS))
    if choice == 3:
        sign, (other_text, other) = draw.choice(list(BITS)), draw_integer(draw)
        return f"({text} {sign} {other_text})", lifted(BITS[sign], value, other)
    return text, value


def draw_test(draw):
    choice = draw.randrange(6)
    if choice == 0:
        (text, value), pattern = (
            field(draw.choice(["$ctx.procname", "path", "choice.text"])),
            draw.choice(PATTERNS),
        )
        return f'{text} == "{pattern}"', lifted(lambda found: fnmatchcase(found, pattern), value)
    if choice == 1:
        label, values = draw.choice([("IDLE", [0]), ("B*", [1, 2, 3]), ("BROKEN", [3])])
        return f'"{label}" != state', lifted(lambda found: found not in values, field("state")[1])
    left = field(draw.choice([*INTEGERS, "real", "huge"])) if choice > 2 else draw_integer(draw)
    sign, right = draw.choice(list(COMPARISONS)), draw_integer(draw)
    return f"{left[0]} {sign} {right[0]}", lifted(COMPARISONS[sign], left[1], right[1])


def draw_filter(draw, depth=2):
    choice = draw.randrange(5) if depth else 0
    if choice < 2:
        return draw_test(draw)
    text, value = draw_filter(draw, depth - 1)
    if choice == 2:
        return f"!({text})", lifted(operator.not_, value)
    (other_text, other), decisive = draw_filter(draw, depth - 1), choice == 3

    def both(event):
        values = value(event), other(event)
        return decisive if decisive in values else None if None in values else not decisive

    return f"({text}) {'||' if decisive else '&&'} ({other_text})", both


class Where(Questions, TraceCase):
    def setUp(self):
        draw, bits = random.Random(1), Bits()
        self.made = [draw_event(draw, serial, bits) for serial in range(200)]
        self.path = self.trace(METADATA, stream=bits)

    def check(self, text, holds):
        got = [event["context"]["serial"] for event in self.read(self.path, "--where", text)[0]]
        self.assertEqual(got, [serial for serial, event in enumerate(self.made) if holds(event)], text)
        return len(got)

    def test_random_filters(self):
        draw = random.Random(2)
        counts = [self.check(*draw_filter(draw)) for _ in range(150)]
        self.assertGreater(sum(0 < count < 200 for count in counts), 100)

    def test_strings_behind_bit_fields(self):
        texts = [*TEXTS, "nginx-wo" + "r" * 40 + "k"]
        self.made = [{"a": a, "b": b} for a, b in zip(texts, reversed(texts), strict=True)]
        for alignment in (1, 8):
            bits = Bits()
            for serial, event in enumerate(self.made):
                bits.put(0, 3, 8).put(serial, 8, alignment).put(31, 5, 8).text(event["a"]).text(event["b"])
            self.path = self.trace(BEHIND_BITS % alignment, stream=bits)
            for name, pattern in itertools.product("ab", PATTERNS):
                self.check(f'{name} == "{pattern}"', lambda e, n=name, p=pattern: fnmatchcase(e[n], p))

    def test_spellings(self):
        rows = [
            ("small & 2 == 2", lambda e: e.get("small", 0) & 2),
            ("1 << 2 | late ^ 1 == 6", lambda e: e.get("late") == 3),
            ("late >> 4 == 017 && late << 64 == 0 || ~net == -4", lambda e: e.get("net") == 3),
            ("real > .25e0 && -real >= -5e-1", lambda e: e.get("real") == 0.5),
            (r"path == 'a\*b'", lambda e: e.get("path") == "a*b"),
            (
                'path > "ab" && path == $ctx.procname',
                lambda e: "ab" < e.get("path", "") == e["$ctx.procname"],
            ),
            ("path[0] == 0x6EU", lambda e: e.get("path", "").startswith("n")),
            (
                'choice == "a" || choice == 3',
                lambda e: e.get("choice.text") == "a" or e.get("choice.number") == 3,
            ),
            ('procname == "ab"\n', lambda e: e["$ctx.procname"] == "ab"),
            ("late", lambda e: e.get("late")),
        ]
        for text, holds in rows:
            self.check(text, holds)

    def test_several_filters_all_apply(self):
        wanted = sum(e.get("late") == 1 and e["small"] < 0 for e in self.made)
        self.assertEqual(
            self.count(self.path, "--where", "late == 1", "--where", "small < 0", "-j", "2"), wanted
        )

    def test_mistakes(self):
        rows = [
            ("smal > 1", 1, 'no event has a field "smal"; did you mean "small"?'),
            ("1 < list.items[0].y.z", 5, 'no event has a field "list.items[0].y.z"'),
            ("list.siez", 1, 'did you mean "size"?'),
            ("$ctx.small", 1, 'no event has a field "$ctx.small"'),
            ('state == "BSUY"', 10, 'no such label; did you mean "BUSY"?'),
            ("path == 3", 6, "compares a string with a number"),
            ('path < "a*"', 8, "wildcard"),
            ("list > 1", 1, "name a member or an index"),
            ("real & 1", 1, "expected an integer"),
            ("path", 1, "expected a number or a comparison"),
            ("late = 1", 6, 'write "=="'),
            ("late + 1", 6, "no arithmetic"),
            ("late > 1 and net", 10, "expected an operator"),
            ("(late", 6, '")"'),
            ('path == "a', 9, "no closing quote"),
            ("big > 18446744073709551616", 7, "does not fit"),
            ("late > 089", 9, "no part of a number"),
            ("", 1, "expected a field"),
            ("(" * 200, 129, "nested too deeply"),
        ]
        for text, column, message in rows:
            said = self.ask("count", self.path, "--where", text, status=2)
            self.assertIn(f"filter:1:{column}: ", said)
            self.assertIn(message, said)
