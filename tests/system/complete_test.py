"""Status 0 means that everything was read."""

import json
import os
import random
import shutil
import subprocess

from handmade import TraceCase, runnel
from laid_packets import Format, index_of
from small_traces import TYPES, serials

PLAIN = Format()
SIZE = 128
NOBODY = 65534


def write_trace(folder, streams, has_index=True):
    (folder / "index").mkdir(parents=True)
    (folder / "metadata").write_text(PLAIN.metadata())
    for name, packets in streams.items():
        (folder / name).write_bytes(b"".join(packets))
        if has_index:
            (folder / "index" / f"{name}.idx").write_bytes(index_of(packets))
    return folder


class CompleteCase(TraceCase):
    def setUp(self):
        self.addCleanup(os.umask, os.umask(0o022))
        self.command = shutil.copy(os.environ["RUNNEL"], self.open_folder())

    def open_folder(self):
        folder = self.folder()
        folder.chmod(0o755)
        return folder

    def as_user(self, *words):
        """Permissions mean nothing to root."""
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        command = [self.command, *map(str, words)]
        return subprocess.run(command, capture_output=True, timeout=60, check=False, **user)

    def losses(self, path, events):
        """Of a damaged trace: the bytes and the packets that were lost."""
        done = self.as_user("info", "--json", path)
        self.assertEqual((done.returncode, int(self.as_user("count", path).stdout)), (1, events), done.stderr)
        losses = json.loads(done.stdout)["losses"]
        return tuple(sum(loss[key] for loss in losses) for key in ("bytes", "damaged_packets"))

    def check_whole(self, path, events):
        done = self.as_user("count", path)
        self.assertEqual((done.returncode, int(done.stdout)), (0, events), done.stderr)


class Folders(CompleteCase):
    def two_traces(self):
        top = self.open_folder()
        write_trace(top / "one", {"s": PLAIN.run(3, size=SIZE)})
        write_trace(top / "deep/two", {"s": PLAIN.run(2, size=SIZE, stream=1)})
        return top

    def test_what_may_not_be_read(self):
        for name in ("deep", "deep/two", "deep/two/metadata", "deep/two/s"):
            for mode in (0o000, 0o111) + ((0o444,) if name in {"deep", "deep/two"} else ()):
                with self.subTest(name=name, mode=mode):
                    top = self.two_traces()
                    (top / name).chmod(mode)
                    self.assertEqual(self.losses(top, 6), (2 * SIZE * name.endswith("/s"), 0))

    def test_an_index_that_may_not_be_read_loses_nothing(self):
        top = self.two_traces()
        (top / "one/index").chmod(0)
        self.check_whole(top, 10)

    def test_links_and_depth(self):
        top = self.two_traces()
        (top / "loop").symlink_to("loop")
        (top / "one/up").symlink_to("..")
        self.check_whole(top, 10)
        (top / "gone").symlink_to("nowhere")
        self.losses(top, 10)
        (top / "gone").unlink()
        (top / ("d/" * 257)).mkdir(parents=True)
        self.losses(top, 10)

    def test_streams_whose_metadata_is_gone(self):
        top = self.two_traces()
        (top / "deep/two/metadata").unlink()
        self.assertEqual(self.losses(top, 6), (2 * SIZE, 0))

    def test_metadata_does_not_hide_the_traces_below(self):
        top = self.two_traces()
        (top / "metadata").write_text(PLAIN.metadata())
        (top / "tracer.c").write_text("int main(void);\n")
        self.check_whole(top, 10)
        (top / "s").write_bytes(b"".join(PLAIN.run(1, stream=2)))
        self.check_whole(top, 12)
        self.check_whole(top / "metadata", 2)
        self.assertEqual(runnel("count", top / "metadata", top).stdout, b"12\n")
        self.assertEqual(runnel("metadata", top).stdout.decode(), PLAIN.metadata())
        out = self.open_folder() / "out"
        self.assertEqual(runnel("convert", top, "-w", out).returncode, 0)
        self.assertEqual(runnel("count", out).stdout, b"12\n")


class Files(CompleteCase):
    def test_packets_that_only_the_index_has(self):
        packets = PLAIN.run(10, size=SIZE)
        for why, kept, filler in (
            ("cut", packets[:6], b""),
            ("zeroed", packets[:6], bytes(4 * SIZE)),
            ("the first are gone", packets[4:], b""),
            ("emptied", [], b""),
            ("all zeroed", [], bytes(10 * SIZE)),
        ):
            with self.subTest(why):
                trace = write_trace(self.open_folder(), {"s": packets})
                (trace / "s").write_bytes(b"".join(kept) + filler)
                lost = 10 - len(kept)
                self.assertEqual(self.losses(trace, 2 * len(kept)), (lost * SIZE, lost))
        (trace / "s").unlink()
        self.assertEqual(self.losses(trace, 0), (10 * SIZE, 10))

    def test_an_index_that_is_behind_or_another_files_is_no_loss(self):
        packets = PLAIN.run(10, size=SIZE)
        trace = write_trace(self.open_folder(), {"s": packets})
        for index in (
            index_of(packets[:4]),
            index_of(PLAIN.run(20, start=77, size=SIZE)),
            index_of(packets) + bytes(144),
            index_of([]),
            b"not an index",
        ):
            (trace / "index/s.idx").write_bytes(index)
            (trace / "index/idle.idx").write_bytes(index_of([]))
            self.check_whole(trace, 20)

    def test_a_spoilt_first_magic_number(self):
        [packet] = PLAIN.run(1, size=SIZE, stream=1)
        for name, data in (
            ("other", b"\xc0" + packet[1:]),
            ("other", bytes(4) + packet[4:]),
            ("cpu1", b"?" * 40 + packet[40:]),
        ):
            with self.subTest(data[:4]):
                trace = write_trace(self.open_folder(), {"cpu0": PLAIN.run(2), name: [data]}, False)
                self.assertEqual(self.losses(trace, 4)[0], SIZE)

    def test_notes_are_harmless_unless_there_is_nothing_else(self):
        notes = {
            "README": [b"How this was recorded.\n" * 9],
            "cpu0.log": [b"x"],
            "shot.png": [b"\x89PNG\r\n\x1a\n" + bytes(90)],
        }
        trace = write_trace(self.open_folder(), {"cpu0": PLAIN.run(2), **notes}, False)
        self.check_whole(trace, 4)
        (trace / "cpu0").unlink()
        self.assertEqual(self.losses(trace, 0), (sum(len(data) for [data] in notes.values()), 0))

    def test_a_pipe_that_is_skipped_or_holds_no_packet(self):
        trace = write_trace(self.open_folder(), {})
        self.check_whole(trace, 0)
        command = [self.command, "count", "--metadata", trace / "metadata", "-"]
        for options in ([], ["--follow"]):
            done = subprocess.run(
                command + options, input=b"no packet here\n" * 9, capture_output=True, timeout=60, check=False
            )
            self.assertEqual(done.returncode, 1)
        os.mkfifo(trace / "s")
        self.losses(trace, 0)

    def test_a_time_range_cannot_judge_events_with_no_time(self):
        top = self.open_folder()
        write_trace(top / "timed", {"s": PLAIN.run(2)})
        (top / "bare").mkdir()
        (top / "bare/metadata").write_text(
            TYPES
            + "trace { major = 1; minor = 8; byte_order = le; }; event { name = e; fields := struct { u32 serial; }; };"
        )
        (top / "bare/s").write_bytes(b"abcd")
        events, said = self.read(top, "--begin", "0.000002", status=1)
        self.assertEqual(serials(events), [2, 3])
        self.assertIn("bare/s: 4 bytes not read", said)


class Property(CompleteCase):
    """Over random cuts, filters, damage and permissions, either every event comes out or the status is not 0.

    The damage is of the kinds that leave a mark. A changed payload, or a cut between packets with no index, does not.
    """

    def make_streams(self, rng):
        streams, events = {}, {}
        for stream in range(rng.randint(1, 3)):
            packets, time = [], 0
            for number in range(rng.choice((1, 2, 5, 30))):
                own = []
                for _ in range(rng.randint(1, 5)):
                    time += rng.randint(1, 3000)
                    own.append((time, len(events)))
                    events[len(events)] = time
                packets.append(PLAIN.packet(number, own, SIZE, stream))
            streams[f"cpu{stream}"] = packets
        return streams, events

    def cut_up(self, rng, top, streams, events):
        """Writes traces that together hold every event: one, snapshots, chunks or conversions."""
        way = rng.choice(("whole", "snapshots", "chunks", "conversions"))
        if way == "whole":
            write_trace(top / "a", streams)
        elif way == "conversions":
            source = write_trace(self.open_folder(), streams)
            test = rng.choice(
                ("(serial & 1) == 0", "(serial & 8) == 0", f"serial < {rng.randint(0, len(events))}")
            )
            for name, where in (("a", test), ("b", f"!({test})")):
                self.assertEqual(runnel("convert", source, "--where", where, "-w", top / name).returncode, 0)
        else:
            ends = {name: rng.randint(0, len(packets)) for name, packets in streams.items()}
            overlap = rng.randint(1, 4) * (way == "snapshots")
            write_trace(top / "a", {name: streams[name][:end] for name, end in ends.items()})
            later = {name: streams[name][max(end - overlap, 0) :] for name, end in ends.items()}
            write_trace(top / rng.choice(("b", "a/b", "c/b")), later)
        return way

    def spoil(self, rng, top):
        files = sorted(path for path in top.rglob("cpu?") if path.stat().st_size)
        path = rng.choice(files)
        data = bytearray(path.read_bytes())
        starts = [at for at in range(len(data)) if data.startswith(b"\xc1\x1f\xfc\xc1", at)] or [0]
        at = rng.choice(starts)
        harm = rng.choice(
            ("cut", "cut packets", "erase", "magic", "header", "remove", "text", "mode", "link")
        )
        if harm == "cut":
            path.write_bytes(data[: rng.randrange(len(data))])
        elif harm == "cut packets":
            path.write_bytes(rng.choice((data[:at], data[at:])))
        elif harm == "erase":
            path.write_bytes(data[:at].ljust(len(data), rng.choice((b"\0", b"\xff"))))
        elif harm == "magic":
            data[at + rng.randrange(4)] ^= 1 << rng.randrange(8)
            path.write_bytes(data)
        elif harm == "header":
            path.write_bytes(data[:at] + rng.randbytes(40) + data[at + 40 :])
        elif harm == "remove":
            rng.choice((path, path.parent / "metadata")).unlink()
        elif harm == "text":
            path.write_text(data.hex())
        elif harm == "mode":
            rng.choice((path, path.parent, path.parent / "metadata")).chmod(rng.choice((0, 0o111, 0o444)))
        else:
            victim = rng.choice((path, path.parent))
            shutil.move(victim, self.folder())
            victim.symlink_to("gone")
        return harm

    def test_every_event_comes_out_or_the_status_says_otherwise(self):
        statuses = set()
        for seed in range(int(os.environ.get("RUNNEL_SEEDS", "150"))):
            rng, top = random.Random(seed), self.open_folder()
            streams, events = self.make_streams(rng)
            way = self.cut_up(rng, top, streams, events)
            harm = self.spoil(rng, top) if seed % 3 else None
            begin, end = sorted(rng.choices(list(events.values()), k=2))
            options, keeps = rng.choice(
                (
                    ([], lambda *_: True),
                    (["--event", "b"], lambda serial, *_: serial % 2),
                    (
                        ["-b", f"0.{begin:09}", "-e", f"0.{end:09}"],
                        lambda _, time, low, high: low <= time <= high,
                    ),
                )
            )
            wanted = [serial for serial, time in events.items() if keeps(serial, time, begin, end)]
            done = self.as_user("print", "--format=jsonl", *options, top)
            got = [json.loads(line) for line in done.stdout.splitlines()]
            statuses.add(done.returncode)
            with self.subTest(seed=seed, way=way, harm=harm, options=options):
                self.assertIn(done.returncode, (0, 1, 2))
                if not done.returncode:
                    self.assertEqual(sorted(serials(got)), wanted, done.stderr)
                if not harm:
                    times = [event["time"] for event in got]
                    self.assertEqual((done.returncode, done.stderr, times), (0, b"", sorted(times)))
        self.assertEqual(statuses, {0, 1, 2})
