"""Random events of every kind of field, traced and read back."""

import random

from tracer_fields import any_structure
from tracer_kit import Workshop, configuration


class RoundTrip:
    def __init__(self, test, seed, language):
        rng = random.Random(seed)
        payloads = {f"e{i}": any_structure(rng, language) for i in range(8)}
        context = any_structure(rng, language, depth=2) if rng.random() < 0.3 else None
        stream = {
            "$features": {"event-record": {"compact-header": rng.random() < 0.5}},
            "event-record-common-context-field-type": context and context.yaml(3),
        }
        events = {name: payload.yaml(3) for name, payload in payloads.items()}
        text = configuration(events, stream, order=rng.choice(["le", "be"]))
        self.test, self.shop = test, Workshop(test).generate(text, "--to", language)
        self.calls, self.expected, now = "", [], 0
        for name in rng.choices(list(payloads), k=40):
            now += rng.choice([0, 1, 1000, 2**27 - 1, 2**27, 2**40])
            common, common_values = context.arguments("barectf_default_cc", rng) if context else ([], None)
            own, values = payloads[name].arguments(f"barectf_default_{name}", rng)
            self.calls += f"now = {now}; barectf_trace_{name}({', '.join(['ctx', *common, *own])});\n"
            self.expected.append((now, name, common_values, values))

    def check(self, *flags, **how):
        """Every size of packet must be safe. The last is large enough for each event, and is read."""
        body = f"for (int size = 0; size <= 1200; size += size < 200 ? 1 : 1000) {{\nstart(size);\n{self.calls}finish();}}"
        discarded = self.shop.record(body, *flags, **how)
        self.test.assertEqual((discarded[0], discarded[-1]), (len(self.expected), 0))
        events = [(e["time"], e["name"], e.get("context"), e["fields"]) for e in self.shop.events()]
        self.test.assertEqual(len(events), len(self.expected))
        for event, expected in zip(events, self.expected, strict=True):
            self.test.assertEqual(event, expected)
