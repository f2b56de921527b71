"""--follow on what a writer leaves when it fails."""

import os

from streaming import METADATA, PACKET_BYTES, StreamingTest, append, packet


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

    def test_a_stream_whose_metadata_never_comes_is_damage(self):
        append(self.work / "t/a", packet(0, [1]))
        reader = self.watch("--follow", self.work)
        self.stop(reader, [], status=1)
        self.assertIn("t/a: 256 bytes not read", reader.messages)
