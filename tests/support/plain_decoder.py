"""Random CTF 2 field classes, and a decoder of them that is short, recursive and written from the specification."""

import math
import struct


class BadData(Exception):
    pass


class Classes:
    """Makes field classes. A length or a selector is a small integer among the members before its user."""

    def __init__(self, random):
        self.random = random
        self.order = random.choice(["little-endian", "big-endian"])
        self.is_packed = random.random() < 0.5
        self.count = 0

    def fixed(self, kind, bits, **more):
        alignment = self.random.choice([1, 1, 1, 2, 8, 32] if self.is_packed else [8, 8, 8, 16, 64])
        order = self.order
        if alignment >= 8 and bits % 8 == 0 and self.random.random() < 0.1:
            order = self.random.choice(["little-endian", "big-endian"])
        return {
            "type": f"fixed-length-{kind}",
            "length": bits,
            "alignment": alignment,
            "byte-order": order,
            **more,
        }

    def unsigned(self, bits, **more):
        return self.fixed("unsigned-integer", bits, **more)

    def scalar(self):
        pick = self.random.choice
        bits = pick([1, 3, 7, 8, 13, 16, 32, 57, 58, 63, 64, 65, 100] if self.is_packed else [8, 16, 32, 64])
        return pick(
            [
                self.unsigned(bits),
                self.unsigned(bits),
                self.fixed("signed-integer", bits),
                self.unsigned(bits, mappings={"low": [[0, 1]], "odd": [[1, 1]]}),
                self.fixed("boolean", bits),
                self.fixed("floating-point-number", pick([32, 64])),
                {"type": f"variable-length-{pick(['signed', 'unsigned'])}-integer"},
                {"type": "null-terminated-string"},
                {"type": "null-terminated-string", "encoding": pick(["utf-8", "utf-8", "utf-16le"])},
                {"type": f"static-length-{pick(['string', 'blob'])}", "length": pick([0, 1, 5, 17])},
            ]
        )

    def dependent(self, source, depth):
        where = {"path": [source]}
        options = [
            {"selector-field-ranges": ranges, "field-class": self.any(depth)}
            for ranges in ([[0, 0], [3, 3]], [[1, 1]], [[2, 2]])
        ]
        return self.random.choice(
            [
                {"type": "dynamic-length-string", "length-field-location": where},
                {"type": "dynamic-length-blob", "length-field-location": where},
                {
                    "type": "dynamic-length-array",
                    "length-field-location": where,
                    "element-field-class": self.any(depth),
                },
                {"type": "variant", "selector-field-location": where, "options": options},
                {"type": "optional", "selector-field-location": where, **options[0]},
            ]
        )

    def any(self, depth):
        chance = self.random.random() if depth else 1
        if chance < 0.15:
            return self.structure(depth - 1)
        if chance < 0.3:
            length = self.random.choice([0, 1, 2, 3, 11])
            return {
                "type": "static-length-array",
                "length": length,
                "element-field-class": self.any(depth - 1),
            }
        return self.scalar()

    def structure(self, depth):
        members, sources = {}, []
        for _ in range(self.random.randrange(6)):
            self.count += 1
            name, chance = f"f{self.count}", self.random.random()
            if chance < 0.25:
                members[name] = self.unsigned(2)
                sources.append(name)
            elif chance < 0.7 and sources and depth:
                members[name] = self.dependent(self.random.choice(sources), depth - 1)
            else:
                members[name] = self.any(depth)
        return structure(members, self.random.choice([1, 1, 1, 8, 32]))


def structure(members, alignment=1):
    classes = [{"name": name, "field-class": cls} for name, cls in members.items()]
    return {"type": "structure", "minimum-alignment": alignment, "member-classes": classes}


def alignment_of(cls):
    if cls["type"] == "structure":
        return max(
            [cls["minimum-alignment"]] + [alignment_of(each["field-class"]) for each in cls["member-classes"]]
        )
    if "element-field-class" in cls:
        return alignment_of(cls["element-field-class"])
    return cls.get("alignment", 1 if cls["type"] in ("variant", "optional") else 8)


def holds(ranges, number):
    return any(low <= number <= high for low, high in ranges)


def as_float(number, bits):
    """Floats are compared by their bits; JSON has one NaN."""
    value = struct.unpack("<f" if bits == 32 else "<d", number.to_bytes(bits // 8, "little"))[0]
    return (
        Float(value, bits)
        if math.isfinite(value)
        else {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(value)]
    )


class Float:
    def __init__(self, value, bits):
        self.value, self.code = value, "<f" if bits == 32 else "<d"

    def __eq__(self, other):
        return isinstance(other, float) and struct.pack(self.code, other) == struct.pack(
            self.code, self.value
        )

    def __repr__(self):
        return repr(self.value)


def as_text(data, encoding):
    """Up to the first null unit. Each unit that is part of no character stands for U+FFFD."""
    unit = 1 if encoding == "utf-8" else 2
    text = ""
    while data and any(data[:unit]):
        for size in range(unit, 5, unit):
            character = data[:size].decode(encoding, "ignore")
            if character.encode(encoding) == data[:size]:
                break
        else:
            character, size = "\ufffd", unit
        text, data = text + character, data[size:]
    return text


class Decoder:
    def __init__(self, data, limit):
        self.data, self.limit = data, limit
        self.position = 0
        self.numbers = {}
        self.roles = []

    def skip(self, bits):
        self.position += bits
        if self.position > self.limit:
            raise BadData

    def bits(self, count, order):
        start = self.position
        self.skip(count)
        number = 0
        for index in range(count):
            byte, place = divmod(start + index, 8)
            if order == "big-endian":
                number = number << 1 | self.data[byte] >> (7 - place) & 1
            else:
                number |= (self.data[byte] >> place & 1) << index
        return number

    def bytes(self, count):
        self.skip(8 * count)
        return self.data[self.position // 8 - count : self.position // 8]

    def number(self, cls):
        if "length" in cls:
            number, width = self.bits(cls["length"], cls["byte-order"]), cls["length"]
        else:
            number, width, byte = 0, 0, 0x80
            while byte & 0x80:
                byte = self.bytes(1)[0]
                number, width = number | (byte & 0x7F) << width, width + 7
        if "-signed-" in cls["type"] and number >> (width - 1):
            number -= 1 << width
        self.roles += [(role, number, width) for role in cls.get("roles", [])]
        if cls["type"].endswith("boolean"):
            return number != 0
        if cls["type"].endswith("number"):
            return as_float(number, width)
        if "mappings" in cls:
            return {
                "value": number,
                "labels": [name for name, ranges in cls["mappings"].items() if holds(ranges, number)],
            }
        return number

    def length(self, cls):
        return cls["length"] if "length" in cls else self.numbers[cls["length-field-location"]["path"][0]]

    def string(self, cls):
        encoding = cls.get("encoding", "utf-8")
        if cls["type"] != "null-terminated-string":
            return as_text(self.bytes(self.length(cls)), encoding)
        data = b""
        while any(unit := self.bytes(1 if encoding == "utf-8" else 2)):
            data += unit
        return as_text(data, encoding)

    def choice(self, cls):
        selector = self.numbers[cls["selector-field-location"]["path"][0]]
        for option in cls.get("options", [cls]):
            if holds(option["selector-field-ranges"], selector):
                return self.field(option["field-class"])
        if cls["type"] == "variant":
            raise BadData
        return None

    def members(self, cls):
        values = {}
        for member in cls["member-classes"]:
            values[member["name"]] = self.numbers[member["name"]] = self.field(member["field-class"])
        return values

    def field(self, cls):
        self.skip(-self.position % alignment_of(cls))
        kind = cls["type"].split("-")[-1]
        if kind == "structure":
            return self.members(cls)
        if kind == "array":
            return [self.field(cls["element-field-class"]) for _ in range(self.length(cls))]
        if kind in ("variant", "optional"):
            return self.choice(cls)
        if kind == "blob":
            return self.bytes(self.length(cls)).hex()
        return self.string(cls) if kind == "string" else self.number(cls)
