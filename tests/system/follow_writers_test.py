"""--follow on what a writer leaves when it fails."""

import json
import os
import re
import subprocess

from streaming import METADATA, PACKET_BYTES, RUNNEL, StreamingTest, append, packet


class FailedWriter(StreamingTest):
    def test_a_packet_that_is_taken_back_repeats_nothing(self):
        a, b = self.work / "a", self.work / "b"
        append(self.work / "metadata", METADATA)
        append(a, packet(0, [1]) + packet(1, [2])[:30])
        reader = self.watch("--follow", self.work)
        reader.await_lines(1)
        os.truncate(a, PACKET_BYTES)
        append(b, packet(0, [2], stream=1))
        reader.await_lines(2)
        append(a, packet(1, [3]))
        self.stop(reader, [1, 2, 3])
        self.assert_quiet(reader)

    def test_a_packet_may_be_taken_back_before_the_reader_comes_to_it(self):
        count = 20000  # Their lines fill the pipe, which holds the reader back.
        whole = b"".join(packet(i, [i + 1]) for i in range(count))
        append(self.work / "metadata", METADATA)
        append(self.work / "a", whole + packet(count, [count + 1])[:30])
        words = [RUNNEL, "print", "--format=jsonl", "--follow", f"--limit={count + 1}", self.work]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as reader:
            lines = [reader.stdout.readline()]
            os.truncate(self.work / "a", len(whole))
            lines += [reader.stdout.readline() for _ in range(count - 1)]
            append(self.work / "a", packet(count, [count + 1]))
            lines += reader.stdout.readlines()
        self.assertEqual([line for line in lines if re.search(b"warning|error", line)], [])
        times = [json.loads(line)["time"] for line in lines if line.startswith(b"{")]
        self.assertEqual((reader.returncode, times), (0, list(range(1, count + 2))))

    def test_a_stream_whose_metadata_never_comes_is_damage(self):
        append(self.work / "t/a", packet(0, [1]))
        reader = self.watch("--follow", self.work)
        self.stop(reader, [], status=1)
        self.assertIn("t/a: 256 bytes not read", reader.messages)
