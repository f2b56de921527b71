"""`metadata --to` on seeded random classes of each language, over random data."""

import json
import os
import random

from handmade import TraceCase, runnel
from translation import LANGUAGES, difference, is_refusal

SEEDS = range(int(os.environ.get("RUNNEL_SEEDS", "15")))
ODD_NAMES = ("struct", "_n", "2nd", "a b", "é", 'x"; }', "event", "id")


class Classes:
    """Each structure starts with a length `n` and a selector `t`, which the fields below it may use."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pick = self.rng.choice

    def alignment(self):
        return self.pick((1, 1, 8, 8, 16, 32))

    def members(self, depth):
        names = self.rng.sample(ODD_NAMES, self.rng.randint(0, 3))
        return {name: self.field(depth + 1) for name in names}

    def field(self, depth):
        return self.compound(depth) if depth < 3 and self.rng.random() < 0.5 else self.scalar()


class Ctf2(Classes):
    def fixed(self, kind, length, **more):
        placement = {"byte-order": "big-endian", "alignment": self.alignment()}
        return {"type": f"fixed-length-{kind}", "length": length, **placement, **more}

    def location(self, name):
        return self.pick(({"path": [name]}, {"origin": "event-record-payload", "path": [name]}))

    def scalar(self):
        return self.pick(
            (
                self.fixed("signed-integer", self.pick((1, 7, 32, 65)), mappings={"a b": [[-1, 0]]}),
                self.fixed("boolean", self.pick((1, 8))),
                self.fixed("bit-map", 5, flags={"A": [[0, 1]]}),
                self.fixed("floating-point-number", self.pick((16, 32))),
                {"type": "null-terminated-string"},
                {
                    "type": self.pick(("static-length-blob", "static-length-string")),
                    "length": self.pick((0, 2)),
                },
                {
                    "type": self.pick(("dynamic-length-blob", "dynamic-length-string")),
                    "length-field-location": self.location("n"),
                },
            )
        )

    def structure(self, depth):
        members = {
            "n": self.fixed("unsigned-integer", 2),
            "t": self.fixed("unsigned-integer", 2, mappings={"lo": [[0, 1]], "hi": [[2, 3]]}),
        }
        listed = [{"name": name, "field-class": cls} for name, cls in (members | self.members(depth)).items()]
        return {"type": "structure", "minimum-alignment": self.alignment(), "member-classes": listed}

    def compound(self, depth):
        inner, selector = self.field(depth + 1), {"selector-field-location": self.location("t")}
        options = [
            {"selector-field-ranges": [ends], "field-class": cls}
            for ends, cls in (([0, 1], inner), ([2, 3], self.scalar()))
        ]
        array = {"element-field-class": inner, "minimum-alignment": self.pick((1, 1, 16))}
        return self.pick(
            (
                self.structure(depth),
                {"type": "static-length-array", "length": 2, **array},
                {"type": "dynamic-length-array", "length-field-location": self.location("n"), **array},
                {"type": "variant", "options": options, **selector},
                {"type": "optional", "field-class": inner, "selector-field-ranges": [[0, 1]], **selector},
            )
        )

    def metadata(self):
        event = {"type": "event-record-class", "payload-field-class": self.structure(0)}
        fragments = ({"type": "preamble", "version": 2}, {"type": "data-stream-class"}, event)
        return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


class Proposal(Classes):
    def kind(self, name, **more):
        return {
            "field-type": name,
            **({"alignment": self.pick((8, 32))} if self.rng.random() < 0.2 else {}),
            **more,
        }

    def listed(self, members):
        return [{"name": name, "field-type": member} for name, member in members.items()]

    def scalar(self):
        return self.pick(
            (
                self.kind("int", size=self.pick((3, 16)), signed=True),
                self.kind(self.pick(("bool", "bitarray")), size=self.pick((1, 9))),
                self.kind(
                    self.pick(("null", "string", "null", "string", "varint", "varbool", "varbitarray"))
                ),
                self.kind("textsequence", length=["n"]),
            )
        )

    def structure(self, depth):
        labels = {"lo": [0, 1], "any": [{"lower": 0, "upper": 3}]}
        members = {"n": self.kind("int", size=2), "t": self.kind("enum", size=2, members=labels)}
        return self.kind("struct", fields=self.listed(members | self.members(depth)))

    def compound(self, depth):
        inner = self.field(depth + 1)
        return self.pick(
            (
                self.structure(depth),
                self.kind("array", length=2, **{"element-field-type": inner}),
                self.kind(
                    "sequence",
                    length={"scope": "event-record-payload", "path": ["n"]},
                    **{"element-field-type": inner},
                ),
                self.kind("variant", tag=["t"], choices=self.listed({"lo": inner, "any": self.scalar()})),
                self.kind("union", fields=self.listed({"only": inner})),
            )
        )

    def metadata(self):
        event = {"fragment": "event-record-class", "payload-field-type": self.structure(0)}
        return json.dumps(
            [
                "CTF 2",
                {"fragment": "trace-class", "default-byte-order": "le"},
                {"fragment": "data-stream-class"},
                event,
            ]
        )


class Tsdl(Classes):
    """A field is a declaration with NAME where its name goes."""

    def integer(self, size, more=""):
        return f"integer {{ size = {size}; align = {self.alignment()}; {more} }}"

    def scalar(self):
        return self.pick(
            (
                f"{self.integer(self.pick((5, 64)), 'signed = true;')} NAME",
                f"{self.integer(8, 'encoding = UTF8;')} NAME[{self.pick(('2', 'n'))}]",
                f"{self.integer(3)} NAME[{self.integer(2)}]",
                "string NAME",
            )
        )

    def structure(self, depth):
        members = [f"{self.integer(2)} n", f"enum : {self.integer(2)} {{ lo = 0 ... 1, any = 0 ... 3 }} t"]
        members += [
            f"{self.integer(16)} {name}:{self.rng.randint(1, 16)}"
            for name in self.rng.sample(("p", "q", ""), 2)
        ]
        members += [field.replace("NAME", f"_m{i}") for i, field in enumerate(self.members(depth).values())]
        return f"struct {{ {'; '.join(members)}; }}"

    def compound(self, depth):
        inner = self.field(depth + 1)
        return self.pick(
            (
                f"{self.structure(depth)} NAME",
                inner.replace("NAME", f"NAME[{self.pick(('2', '.n', 'event.fields.n'))}]"),
                f"variant <t> {{ {inner.replace('NAME', 'lo')}; {self.scalar().replace('NAME', 'any')}; }} NAME",
            )
        )

    def metadata(self):
        return (
            f"trace {{ major = 0; minor = 1; byte_order = le; }}; event {{ fields := {self.structure(0)}; }};"
        )


class Translate(TraceCase):
    def check(self, generator):
        compared = dict.fromkeys(LANGUAGES, 0)
        for seed in SEEDS:
            classes = generator(seed)
            metadata = classes.metadata()
            data = bytes(classes.pick((0, classes.rng.randrange(256))) for _ in range(400))
            trace = self.trace(metadata, data=data)
            want = runnel("print", "--format", "jsonl", trace)
            for language in LANGUAGES:
                written = runnel("metadata", "--to", language, trace)
                if is_refusal(written):
                    continue
                why = f"seed {seed} to {language}: {metadata}"
                self.assertEqual(written.returncode, 0, f"{why}\n{written.stderr}")
                got = runnel("print", "--format", "jsonl", self.trace(written.stdout, data=data))
                self.assertIsNone(difference(want, got, language), why)
                compared[language] += bool(want.stdout)
        self.assertGreater(min(compared.values()), len(SEEDS) / 2, compared)

    def test_from_ctf_2(self):
        self.check(Ctf2)

    def test_from_the_proposal(self):
        self.check(Proposal)

    def test_from_tsdl(self):
        self.check(Tsdl)


class Latin1(TraceCase):
    """Metadata that an editor saved in Latin-1, or that holds both encodings."""

    def source(self, blocks="", fields=""):
        text = f"""/* CTF 1.8 */ typealias integer {{ size = 8; align = 8; }} := u8;
            trace {{ major = 1; minor = 8; byte_order = le; }}; {blocks}
            event {{ name = "café"; fields := struct {{ {fields} }}; }};"""
        return self.trace(text.encode("latin-1").replace(b"@", "é".encode()), data=b"\0\1\2")

    def test_names_stay_apart(self):
        source = self.source(fields='enum : u8 { "été" = 0, "ètè" = 1 } é, è; u8 à;')
        fields = {"é": {"value": 0, "labels": ["été"]}, "è": {"value": 1, "labels": ["ètè"]}, "à": 2}
        for language in ("ctf2", "ctf2-prop"):
            twin = self.trace(runnel("metadata", "--to", language, source).stdout, data=b"\0\1\2")
            self.assertEqual(self.events(twin, "name", "fields"), [("café", fields)])

    def test_one_word_in_both_encodings_is_refused(self):
        for source in (
            self.source(fields="u8 é, @;"),
            self.source(fields='struct { enum : u8 { "é", "@" } e; } inner;'),
            self.source("env { é = 1; @ = 2; };"),
            self.source('clock { name = "é"; }; clock { name = "@"; };'),
        ):
            done = runnel("metadata", "--to", "ctf2", source)
            self.assertEqual((done.returncode, done.stdout), (1, b""))
            self.assertIn('cannot tell apart two names that read "é"', done.stderr.decode())
