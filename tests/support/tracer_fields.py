"""Random field types. Each can spell itself in YAML and in C, and make a value for a call.

A value is a pair: a C initializer, and what JSON Lines must show for it.
"""

import struct


def c_integer(number):
    return f"{number}ull" if number >= 0 else f"(-{-number - 1}ll - 1)"


def c_bytes(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


class Field:
    is_aggregate = False

    def member(self, name, stem, rng):
        """Rows of (name, initializer, value): this member, and any that it brings."""
        return [(name, *self.value(f"{stem}_{name}", rng))]

    def declare(self, name, version):
        return [(name, self.yaml(version))]


class Integer(Field):
    def __init__(self, bits, signed=False, alignment=None, labels=False, order=None):
        self.bits, self.signed, self.alignment, self.labels, self.order = (
            bits,
            signed,
            alignment,
            labels,
            order,
        )

    def yaml(self, version):
        if version == 2:
            plain = {"class": "int", "size": self.bits, "signed": self.signed, "align": self.alignment}
            members = ["ZERO", {"label": "o n e", "value": [1, 1]}]
            return {"class": "enum", "value-type": plain, "members": members} if self.labels else plain
        kind = "us"[self.signed] + ("enum" if self.labels else "int")
        extras = {"mappings": {"ZERO": [0], "o n e": [[1, 1]]}} if self.labels else {}
        extras |= {"byte-order": self.order} if self.order else {}
        return {"class": kind, "size": self.bits, "alignment": self.alignment, **extras}

    def c_type(self, stem):
        return f"{'' if self.signed else 'u'}int{max(8, 1 << (self.bits - 1).bit_length())}_t"

    def value(self, stem, rng):
        low = -(1 << self.bits - 1) if self.signed else 0
        high = low + (1 << self.bits) - 1
        number = rng.choice([low, high, 0, rng.randint(low, high), rng.randint(low, high) >> self.bits // 2])
        labels = {0: ["ZERO"], 1: ["o n e"]}.get(number, [])
        return c_integer(number), {"value": number, "labels": labels} if self.labels else number


class Varint(Integer):
    def __init__(self, signed):
        super().__init__(64, signed)

    def yaml(self, version):
        return {"class": "varsint" if self.signed else "varuint"}


class Real(Field):
    def __init__(self, bits, alignment, order=None):
        self.bits, self.alignment, self.order = bits, alignment, order

    def yaml(self, version):
        if version == 2:
            exponent = 8 if self.bits == 32 else 11
            size = {"exp": exponent, "mant": self.bits - exponent}
            return {"class": "float", "size": size, "align": self.alignment}
        extras = {"byte-order": self.order} if self.order else {}
        return {"class": "real", "size": self.bits, "alignment": self.alignment, **extras}

    def c_type(self, stem):
        return "float" if self.bits == 32 else "double"

    def value(self, stem, rng):
        double = struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0]
        number = rng.randint(-4000, 4000) / 8 if self.bits == 32 else double
        return number.hex(), number


class Boolean(Field):
    def __init__(self, bits, alignment):
        self.bits, self.alignment = bits, alignment

    def yaml(self, version):
        return {"class": "boolean", "size": self.bits, "alignment": self.alignment}

    def c_type(self, stem):
        return "int"

    def value(self, stem, rng):
        number = rng.choice([0, 0, 1, 256, -2])
        return str(number), bool(number)


class String(Field):
    def yaml(self, version):
        return {"class": "string"}

    def c_type(self, stem):
        return "const char *"

    def value(self, stem, rng):
        text = "".join(rng.choices('abc "\\é', k=rng.choice([0, 1, 5, 20])))
        return c_bytes(text.encode()), text


class Counted(Field):
    """An array, a text array or a BLOB. With no `length`, a member before it holds the count."""

    def __init__(self, kind, length, element=None, length_type=None):
        self.kind, self.length, self.element, self.length_type = kind, length, element, length_type

    def yaml(self, version):
        is_dynamic = self.length is None
        if version == 2:
            length = "dynamic" if is_dynamic else self.length
            return {"class": "array", "length": length, "element-type": self.element.yaml(2)}
        result = {"class": ("dynamic-" if is_dynamic else "static-") + self.kind}
        result |= {} if is_dynamic else {"length": self.length}
        result |= {"element-field-type": self.element.yaml(3)} if self.element else {}
        return result | ({"length-field-type": self.length_type.yaml(3)} if self.length_type else {})

    def c_type(self, stem):
        inner = self.element.c_type(stem) if self.element else {"string": "char", "blob": "void"}[self.kind]
        return f"{inner} const *"

    def value(self, stem, rng, count=None):
        count = self.length if count is None else count
        if self.kind == "blob":
            data = rng.randbytes(count)
            return c_bytes(data), data.hex()
        if self.kind == "string":
            text = "".join(rng.choices("abcdef", k=rng.randint(0, count + 2)))
            return f'"{text}"', text[:count]
        values = [self.element.value(stem, rng) for _ in range(count or 1)]
        items = ", ".join(text for text, _ in values)
        return f"({self.element.c_type(stem)} const[]){{{items}}}", [value for _, value in values[:count]]

    def member(self, name, stem, rng):
        if self.length is not None:
            return super().member(name, stem, rng)
        count = rng.randint(0, 3)
        return [(f"_{name}_len", str(count), count), (name, *self.value(f"{stem}_{name}", rng, count))]


class Structure(Field):
    is_aggregate = True

    def __init__(self, members, alignment=None):
        self.members, self.alignment = members, alignment

    def yaml(self, version):
        rows = [row for name, field in self.members.items() for row in field.declare(name, version)]
        if version == 2:
            return {"class": "struct", "min-align": self.alignment, "fields": dict(rows)}
        members = [{name: {"field-type": field}} for name, field in rows]
        return {"class": "struct", "minimum-alignment": self.alignment, "members": members}

    def c_type(self, stem):
        return f"struct {stem}"

    def value(self, stem, rng):
        rows = [row for name, field in self.members.items() for row in field.member(name, stem, rng)]
        text = ", ".join(f".{name} = {text}" for name, text, _ in rows)
        return f"{{{text}}}", {name: value for name, _, value in rows}

    def arguments(self, stem, rng):
        """As a scope, whose members are a function's parameters."""
        texts, values = [], {}
        for name, field in self.members.items():
            for shown, text, value in field.member(name, stem, rng):
                is_pointer = field.is_aggregate and shown == name
                texts.append(f"&({field.c_type(f'{stem}_{name}')}){text}" if is_pointer else text)
                values[shown] = value
        return texts, values


class Variant(Field):
    is_aggregate = True

    def __init__(self, options, bits):
        self.options, self.bits = options, bits

    def declare(self, name, version):
        mappings = {f"o{i}": [[2 * i - 2, 2 * i - 1]] for i in range(len(self.options))}
        options = [{f"o{i}": {"field-type": field.yaml(3)}} for i, field in enumerate(self.options)]
        return [
            (f"{name}_tag", {"class": "senum", "size": self.bits, "mappings": mappings}),
            (name, {"class": "variant", "selector": f"{name}_tag", "options": options}),
        ]

    def c_type(self, stem):
        return f"union {stem}"

    def member(self, name, stem, rng):
        tag = rng.randrange(2 * len(self.options))
        label = f"o{tag // 2}"
        text, value = self.options[tag // 2].value(f"{stem}_{name}_{label}", rng)
        selector = (f"{name}_tag", str(tag - 2), {"value": tag - 2, "labels": [label]})
        return [selector, (name, f"{{.{label} = {text}}}", value)]


class Optional(Field):
    def __init__(self, inner, flag):
        self.inner, self.flag, self.is_aggregate = inner, flag, inner.is_aggregate

    def declare(self, name, version):
        field = {"class": "optional", "selector": f"has_{name}", "field-type": self.inner.yaml(3)}
        return [(f"has_{name}", self.flag.yaml(3)), (name, field)]

    def c_type(self, stem):
        return self.inner.c_type(stem)

    def member(self, name, stem, rng):
        flag, is_there = self.flag.value(stem, rng)
        text, value = self.inner.value(f"{stem}_{name}", rng)
        return [(f"has_{name}", flag, is_there), (name, text, value if is_there else None)]


def random_integer(rng):
    bits = rng.choice([8, 16, 32, 64, rng.randint(1, 8), rng.randint(1, 64)])
    return Integer(
        bits,
        rng.random() < 0.4,
        rng.choice([None, 1, 1, 2, 4, 8, 16, 32, 64]),
        bits > 1 and rng.random() < 0.2,
    )


def barectf_field(rng, depth=0):
    """One that barectf knows, and writes correctly."""
    roll = rng.random()
    if roll < 0.55 or depth > 1:
        return random_integer(rng)
    if roll < 0.65:
        return Real(bits := rng.choice([32, 64]), bits)
    if roll < 0.77:
        return String()
    length = rng.choice([0, 1, 2, 3] if depth else [None, None, 0, 2, 3])
    return Counted("array", length, barectf_field(rng, depth + 1))


def any_field(rng, language, depth=0, is_member=True):
    """One of all that runnel knows and that the language, ctf1 or ctf2, can describe."""

    def inner():
        return any_field(rng, language, depth + 1, False)

    def counted(kind, element=None):
        if not is_member or rng.random() < 0.4:
            return Counted(kind, rng.randint(1, 3), element)
        widths = [Integer(2), Integer(8), Integer(16, alignment=16), None] + [Varint(False)] * (
            language == "ctf2"
        )
        return Counted(kind, None, element, rng.choice(widths))

    def flag():
        return Boolean(*rng.choice([(1, 1), (8, 8), (5, 2)]))

    order = rng.choice(["le", "be"])
    makers = [lambda: random_integer(rng)] * 3 + [
        lambda: Integer(rng.choice([8, 16, 24, 32, 64]), rng.random() < 0.5, 8, order=order),
        lambda: Real(rng.choice([32, 64]), rng.choice([1, 8, 32])),
        lambda: Real(rng.choice([32, 64]), 8, order),
        String,
        lambda: counted("string"),
    ]
    if language == "ctf2":
        makers += [flag, lambda: Varint(rng.random() < 0.5), lambda: counted("blob")]
    if depth < 3:
        makers += [lambda: counted("array", inner()), lambda: any_structure(rng, language, depth + 1)] * 2
    if depth < 3 and is_member:
        makers.append(lambda: Variant([inner() for _ in range(rng.randint(1, 3))], rng.choice([3, 8])))
    if depth < 3 and is_member and language == "ctf2":
        makers.append(lambda: Optional(inner(), flag()))
    return rng.choice(makers)()


def any_structure(rng, language, depth=0):
    members = {f"f{i}": any_field(rng, language, depth) for i in range(rng.randint(1, 3 if depth else 5))}
    return Structure(members, rng.choice([None, None, None, 8, 32]))
