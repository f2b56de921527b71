"""Sealed traces: their layout, what a key refuses, and that sealing leaves nothing in the clear."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import time
import zlib

from handmade import runnel
from sealed import AFTER_TAG, derived, fragments, mac, packets
from sealed_case import SealedCase, line


def holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


class Layout(SealedCase):
    def test_another_implementation_opens_it(self):
        trace = self.seal("--compress", "gzip", "--checksum", "crc32")
        text, (preamble, *_, seal) = (trace / "metadata").read_bytes(), fragments(trace)
        self.assertEqual(preamble["extensions"], {"runnel": {"packet-protection": {"version": 2}}})
        covered = text[: -64 - len(AFTER_TAG)]
        self.assertEqual(text, covered + mac(derived(b"metadata"), covered).hex().encode() + AFTER_TAG)
        self.assertEqual(
            (seal["type"], [each["name"] for each in seal["streams"]]), ("runnel-seal", ["a", "b"])
        )
        trace_id = bytes.fromhex(seal["trace-id"])
        for listed in seal["streams"]:
            name, offset = listed["name"], 0
            stream_id = mac(derived(b"names"), trace_id + name.encode())[:8]
            for packet, clear in zip(packets(trace, name), packets(self.clear, name), strict=True):
                plain_size, stream, place, body = packet.open(trace_id)
                events = clear.stored[clear.clear_size : clear.get("content_size") // 8]
                self.assertEqual((stream, place, gzip.decompress(body)), (stream_id, offset, events))
                self.assertEqual(plain_size, 8 * (packet.clear_size + len(events)))
                self.assertEqual(packet.get("checksum"), zlib.crc32(packet.stored[packet.clear_size :]))
                offset += len(packet.stored)
            self.assertEqual((listed["id"], listed["size"]), (stream_id.hex(), offset))

    def test_every_way_of_reading_a_sound_trace_is_quiet(self):
        trace = self.seal()
        (trace / "empty").touch()
        one = [event for event in self.truth if event["stream"] == "a"]
        metadata = ("--metadata", trace / "metadata")
        for options in ((), ("-j", "1"), ("-j", "3"), metadata, ("--stream-intersection", "--limit", "0")):
            self.assertEqual(
                self.read(trace, *self.key, *options), ([] if "0" in options else self.truth, "")
            )
        self.assertEqual(self.read(trace / "a", *self.key, *metadata), (one, ""))
        self.assertEqual(self.piped(trace, (trace / "a").read_bytes()), (0, len(one)))
        self.assertEqual(self.followed(trace), (0, self.truth, ""))
        for command in ("check", "inspect", "info", "metadata"):
            done = runnel(command, *self.key, trace)
            self.assertEqual((done.returncode, done.stderr), (0, b""))
        (trace / "README").write_text("A note is no data stream, so it can add no event.")
        self.assertEqual(self.read(trace, *self.key)[0], self.truth)

    def test_traces_sealed_apart_are_read_together(self):
        both = self.folder()
        for name, pattern in (("x", "send"), ("y", "sync")):
            self.seal("--event", pattern).rename(both / name)
        events, said = self.read(both, *self.key)
        self.assertEqual(
            ([event["fields"] for event in events], said), ([e["fields"] for e in self.truth], "")
        )


class Refusals(SealedCase):
    def refused(self, trace, word, *options):
        """What was read in spite of the error, both from the files and by following them."""
        events, said = self.read(trace, *self.key, *options, status=1)
        self.assertIn(word, said)
        for command in ("check", "inspect"):
            self.assertEqual(runnel(command, *self.key, *options, trace).returncode, 1, command)
        status, followed, said = self.followed(trace, *options)
        self.assertEqual(status, 1, said)
        self.assertLessEqual(len(followed), len(self.truth))
        return events

    def test_edited_metadata(self):
        rows = (
            (b'"name": "send"', b'"name": "forged"'),
            (b'"frequency": 1000000000', b'"frequency": 1000000001'),
            (b'"type": "trace-class",', b'"type": "trace-class", "environment": {"hostname": "x"},'),
            (b'"size": ', b'"size": 1'),
            (b'"\n}\n', b'"\n}\n\n'),
        )
        for old, new in rows:
            trace = self.seal()
            before, found, after = (trace / "metadata").read_bytes().rpartition(old)
            self.assertTrue(found)
            (trace / "metadata").write_bytes(before + new + after)
            self.assertEqual(self.refused(trace, "metadata was altered"), [])
            self.assertEqual(runnel("metadata", *self.key, trace).returncode, 1)

    def test_downgrades(self):
        for version, word in ((2, "altered"), (1, "key is wrong"), (None, "not encrypted")):
            trace = self.seal()
            preamble, *rest, _ = fragments(trace)
            preamble["extensions"] = (
                {"runnel": {"packet-protection": {"version": version}}} if version else {}
            )
            (trace / "metadata").write_text(
                "".join(f"\x1e{json.dumps(each)}\n" for each in (preamble, *rest))
            )
            self.assertEqual(self.refused(trace, word), [])
            self.assertEqual(self.piped(trace, b"")[0], 1)
            for content in (bytes(100), b"no packet is here", b""):
                for name in "ab":
                    (trace / name).write_bytes(content)
                self.assertEqual(self.read(trace, *self.key, status=1)[0], [])

    def test_files(self):
        def swap(a, b):
            a.rename(a.with_name("c")), b.rename(a), a.with_name("c").rename(b)

        other, half = self.seal(), len(self.truth) // 2
        rows = (
            (lambda t: (t / "a").rename(t / "c"), 'named "a"', half),
            (lambda t: swap(t / "a", t / "b"), "another file", 0),
            (lambda t: shutil.copy(t / "a", t / "c"), "another file", 2 * half),
            (lambda t: (t / "a").unlink(), "missing", half),
            (lambda t: (t / "a").write_bytes(bytes((t / "a").stat().st_size)), "damaged", half),
            (lambda t: (t / "a").write_bytes(b"x" * (t / "a").stat().st_size), "damaged", half),
            (lambda t: shutil.copy(other / "a", t), "altered", half),
            (lambda t: shutil.copy(other / "metadata", t), "altered", 0),
        )
        for change, word, left in rows:
            trace = self.seal()
            change(trace)
            self.assertEqual(len(self.refused(trace, word)), left, word)

    def test_a_second_copy_of_a_trace(self):
        both = self.folder()
        shutil.copytree(self.seal().rename(both / "x"), both / "y")
        self.assertEqual(len(self.refused(both, "second copy")), len(self.truth))

    def test_packets(self):
        count = len(packets(self.clear, "a"))
        whole = list(range(count))
        rows = (
            (whole[1:], "removed", 1),
            (whole[:3] + whole[4:], "removed", 1),
            (whole[:-1], "was sealed with", 1),
            (whole[:4] + whole[3:], "repeated", 0),
            (whole[:3] + [4, 3] + whole[5:], "out of order", 1),
            (whole[3:] + whole[:3], "out of order", 3),
        )
        for order, word, lost in rows:
            trace = self.seal()
            stored = [packet.stored for packet in packets(trace, "a")]
            (trace / "a").write_bytes(data := b"".join(stored[index] for index in order))
            self.assertEqual(len(self.refused(trace, word)), len(self.truth) - lost * self.PER_PACKET, order)
            self.assertEqual(self.piped(trace, data)[0], 1)

    def test_a_clear_packet_never_passes_in_a_sealed_trace(self):
        trace, clear = self.seal(), packets(self.clear, "a")[0]
        body = clear.stored[clear.clear_size : clear.get("content_size") // 8]
        (trace / "c").write_bytes(packets(trace, "a")[0].changed(body, encryption_scheme=0))
        for options in ((), ("--allow-clear",)):
            self.assertEqual(self.refused(trace, "not encrypted", *options), self.truth)
        self.assertEqual(self.read(trace, status=1)[0], [])

    def test_a_clear_trace_needs_leave(self):
        self.assertEqual(self.refused(self.clear, "--allow-clear"), [])
        self.assertEqual(self.read(self.clear, *self.key, "--allow-clear"), (self.truth, ""))

    def test_a_followed_file_that_comes_back_is_not_read_again(self):
        trace = self.seal()
        with self.following(trace) as reader:
            lines = [reader.stdout.readline() for _ in self.truth]
            shutil.copy(trace / "a", trace / ".again")
            (trace / ".again").rename(trace / "a")
            self.assertIn(b"repeated", reader.stderr.readline())
            reader.send_signal(signal.SIGINT)
            self.assertEqual((reader.stdout.read(), reader.wait(), all(lines)), (b"", 1, True))

    def test_a_job_that_follows_gets_no_event_of_a_renamed_or_copied_file(self):
        for change, streams in ((shutil.copy, "ab"), (shutil.move, "b")):
            trace, result = self.seal(), self.folder() / "result"
            change(trace / "a", trace / "c")
            words = ["convert", "--follow", "--decrypt", *self.key, trace, "-w", result]
            with subprocess.Popen([os.environ["RUNNEL"], *words], stderr=subprocess.PIPE) as job:
                next(row for row in job.stderr if b"sealed for another file" in row)
                job.send_signal(signal.SIGINT)
                job.communicate(timeout=60)
            want = [event["time"] for event in self.truth if event["stream"] in streams]
            self.assertEqual((job.returncode, self.events(result, "time")), (1, want))


class Seeking(SealedCase):
    PADDING = 3400

    def test_the_chunks_of_a_session_stay_one_stream(self):
        """Then a time range may skip a whole chunk, but not on the word of forged times."""
        chunks, sealed = self.folder(), self.folder() / "sealed"
        for name, part in (("x", slice(0, 10)), ("y", slice(10, 20))):
            (chunks / name).mkdir()
            text = (self.clear / "metadata").read_text()
            (chunks / name / "metadata").write_text(
                text.replace('"trace-class",', '"trace-class", "uid": "s",')
            )
            stored = [packet.changed(events_discarded=7) for packet in packets(self.clear, "a")[part]]
            (chunks / name / "a").write_bytes(b"".join(stored))
        self.assertEqual(runnel("convert", chunks, "--encrypt", *self.key, "-w", sealed).returncode, 0)
        events, said = self.read(sealed, *self.key)
        self.assertEqual((events, said.count("tracer discarded")), (self.read(chunks)[0], 1))
        window = ("--begin", "0.000000010", "--end", "0.000000020")
        self.assertEqual(self.read(sealed, *self.key, *window)[0], self.read(chunks, *window)[0])
        later = [
            packet.changed(
                **{
                    name: packet.get(name) + 500
                    for name in ("timestamp_begin", "timestamp_end", "packet_seq_num")
                }
            )
            for packet in packets(sealed / "x", "a")
        ]
        (sealed / "x/a").write_bytes(b"".join(later))
        self.read(sealed, *self.key, *window, status=1)

    def test_a_forged_index_hides_nothing(self):
        trace, window = self.seal(), ("--begin", "0.000000100", "--end", "0.000000140")
        index = bytearray((trace / "index/a.idx").read_bytes())
        for record in range(16 + 72, len(index), 72):
            index[record + 24 : record + 40] = (1000 + record).to_bytes(8) * 2
        (trace / "index/a.idx").write_bytes(index)
        self.assertEqual(self.read(trace, *self.key, *window), self.read(self.clear, *window))

    def test_a_range_that_counts_from_a_spoilt_packet(self):
        trace = self.seal()
        first, *rest = packets(trace, "a")
        (trace / "a").write_bytes(first.changed(part=1) + b"".join(packet.stored for packet in rest))
        self.assertEqual(self.read(trace, *self.key, "--begin", "0.000000150"), (self.truth[150:], ""))
        self.read(trace, *self.key, "--begin", "+0.000000150s", status=1)


class Writing(SealedCase):
    def test_a_killed_writer_leaves_what_it_wrote_and_says_so(self):
        parent = self.folder()
        words = ["import", "-", "--encrypt", *self.key, "-j", "1", "-w", parent / "result"]
        with subprocess.Popen([os.environ["RUNNEL"], *words], stdin=subprocess.PIPE) as writer:
            # New classes keep coming, and the pipe holds far less than this.
            for n in range(2000):
                writer.stdin.write(line(n, f"class{n // 100}", "a", text="secret" * 200).encode())
            writer.stdin.flush()
            writer.kill()
        self.assertEqual(holding(parent, b"secret"), [])
        (trace,) = (path.parent for path in parent.rglob("metadata"))
        events, said = self.read(trace, *self.key, status=1)
        self.assertIn("has not closed", said)
        self.assertGreater(len(events), 1000)
        self.assertEqual([e["name"] for e in events], [f"class{n // 100}" for n in range(len(events))])
        self.assertEqual(self.followed(trace)[:2], (0, events))

    def test_converting_keeps_the_seal_unless_told_otherwise(self):
        trace = self.seal()
        want = [event["fields"] for event in self.truth if event["name"] == "send"]
        for command in (("convert",), ("print", "-o", "ctf")):
            for options, key in (((), self.key), (("--decrypt",), ())):
                result = self.folder() / "result"
                done = runnel(*command, *self.key, *options, "--event", "send", trace, "-w", result)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual(bool(holding(result, b"secret")), not key)
                self.assertEqual([event["fields"] for event in self.read(result, *key)[0]], want)

    def test_usage_errors(self):
        trace, folder = self.seal(), self.folder()
        for words, message in (
            (("convert", trace), "needs its key"),
            (("convert", trace, *self.key, "--to", "ctf1"), "must be CTF 2"),
            (("convert", trace, *self.key, "--encrypt", "--decrypt"), "not both"),
            (("import", "-", *self.key), "--encrypt"),
        ):
            done = runnel(*words, "-w", folder / "result")
            self.assertEqual((done.returncode, list(folder.iterdir())), (2, []))
            self.assertIn(message, done.stderr.decode())
        self.assertIn(b"no translation", runnel("metadata", "--to", "ctf2", trace).stderr)
        self.assertIn(
            b"cannot encrypt",
            runnel("gen", "-c", folder, "-H", folder, "-m", folder, trace / "metadata").stderr,
        )

    def test_a_source_that_grows_is_not_stored_in_the_clear(self):
        for source, options in ((self.clear, ("--encrypt",)), (self.seal(), ())):
            store, result = self.folder(), self.folder() / "result"
            words = [os.environ["RUNNEL"], "convert", "--follow", source, *self.key, *options, "-w", result]
            with subprocess.Popen(words, env=os.environ | {"TMPDIR": store}, stderr=subprocess.PIPE) as job:
                size = (source / "a").stat().st_size
                while job.poll() is None and [path.stat().st_size for path in store.rglob("a")] != [size]:
                    time.sleep(0.01)
                leaks = holding(store, b"secret")
                job.send_signal(signal.SIGINT)
                self.assertEqual((job.wait(), leaks), (0, []), job.stderr.read())
            self.assertEqual(self.read(result, *self.key), (self.truth, ""))

    def test_sql_makes_no_temporary_file(self):
        """Making one changes the time of its folder, even though SQLite removes it at once."""
        sort = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
                  SELECT count(*) FROM (SELECT i, text || hex(zeroblob(400)) t FROM send, n ORDER BY t, -i
                                        LIMIT 1000000)"""
        for source, key in ((self.clear, ()), (self.seal(), self.key)):
            store = self.folder()
            os.utime(store, (0, 0))
            words = [os.environ["RUNNEL"], "sql", *key, source, "-q", sort]
            subprocess.run(words, env=os.environ | {"SQLITE_TMPDIR": store}, capture_output=True, check=True)
            self.assertEqual(store.stat().st_mtime == 0, bool(key))
