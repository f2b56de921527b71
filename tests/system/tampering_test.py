"""Whatever is done to a sealed trace without its key, reading gives an error or exactly the true events."""

import json
import random
import shutil

from handmade import runnel
from sealed import packets
from sealed_case import SealedCase

ROUNDS = 250
MEMBERS = (
    "timestamp_begin",
    "timestamp_end",
    "packet_seq_num",
    "stream_instance_id",
    "events_discarded",
    "part",
)


def tamper(rng, files, own, foreign):
    """One change to `files`, which has a list of packets for each name. `own` has them as they were sealed."""
    name = rng.choice("ab")
    stream = files.setdefault(name, [])
    at = rng.randrange(len(stream) + 1)
    end = at + rng.choice((1, 1, 2, 5, 100))
    run = own[name][at:end]
    match rng.randrange(12):
        case 0:
            del stream[at:end]
        case 1:
            del stream[:at]
        case 2:
            moved, stream[at:end] = stream[at:end], []
            stream.insert(rng.randrange(len(stream) + 1), b"".join(moved))
        case 3:
            donor = rng.choice((own, foreign))[rng.choice("ab")]
            stream[at : at + rng.randrange(2)] = [rng.choice(donor).stored]
        case 4:
            stream[at:end] = [packet.stored for packet in foreign[name][at:end]]
        case 5:
            member, value = rng.choice(MEMBERS), rng.randrange(250)
            stream[at:end] = [packet.changed(**{member: value}) for packet in run]
        case 6:
            # Times that still look sound, so that a seek believes them.
            shift = rng.choice((-200, -50, -10, 10, 50, 200))
            stream[at:end] = [
                packet.changed(**{member: max(packet.get(member) + shift, 0) for member in MEMBERS[:2]})
                for packet in run
            ]
        case 7:
            filler = rng.choice((b"\0", b"\xff", b"x"))
            stream[at:end] = [filler * len(stored) for stored in stream[at:end]]
        case 8:
            data = bytearray(b"".join(stream) or b"\0")
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            stream[:] = [bytes(data)]
        case 9:
            stream[at:end] = [packet.changed(b"", encryption_scheme=rng.randrange(2)) for packet in run]
        case 10:
            files[rng.choice("abc")] = stream[at:] if rng.randrange(2) else files.pop(name)
        case 11:
            files["c"], stream[at:] = stream[at:], []


class Tampering(SealedCase):
    PADDING = 1700

    def test_an_error_or_the_truth(self):
        sealed, other = self.seal(), self.seal()
        own, foreign = ({name: packets(trace, name) for name in "ab"} for trace in (sealed, other))
        refusals = 0
        for seed in range(ROUNDS):
            rng = random.Random(seed)
            files = {name: [packet.stored for packet in own[name]] for name in "ab"}
            for _ in range(rng.choice((1, 1, 2, 3))):
                tamper(rng, files, own, foreign)
            trace = self.trace(
                (sealed / "metadata").read_bytes(), **{n: b"".join(p) for n, p in files.items()}
            )
            if rng.randrange(2):
                shutil.copytree(sealed / "index", trace / "index")
            begin, end = sorted(rng.sample(range(200), 2)) if rng.randrange(3) else (0, 200)
            window = ("--begin", f"0.{begin:09}", "--end", f"0.{end:09}") if end < 200 else ()
            options = (*self.key, *window, "-j", rng.choice((1, 3)), trace)
            want = [event for event in self.truth if begin <= event["time"] <= end]
            done, counted = runnel("--format", "jsonl", *options), runnel("count", *options)
            got = [json.loads(row) for row in done.stdout.splitlines()]
            with self.subTest(seed=seed, said=done.stderr):
                self.assertIn(done.returncode, (0, 1))
                self.assertEqual((counted.returncode, int(counted.stdout)), (done.returncode, len(got)))
                # Even beside an error, no event is false, repeated or out of order.
                self.assertEqual(got, [event for event in want if event in got or not done.returncode])
                if not window and not done.returncode:
                    for name in "ab":
                        self.assertEqual((trace / name).read_bytes(), (sealed / name).read_bytes())
            refusals += done.returncode
        self.assertGreater(refusals, ROUNDS // 2)

    def test_any_change_to_the_metadata(self):
        trace, rng = self.seal(), random.Random(1)
        text = (trace / "metadata").read_bytes()
        for _ in range(100):
            at = rng.randrange(len(text) - rng.choice((0, len(text) - 80))) * rng.choice((1, -1)) % len(text)
            changed = rng.choice(
                (text[:at], text[:at] + b" " + text[at:], text[:at] + bytes([text[at] ^ 1]) + text[at + 1 :])
            )
            (trace / "metadata").write_bytes(changed)
            self.assertEqual(self.read(trace, *self.key, status=1)[0], [], at)
