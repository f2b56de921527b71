"""Protected packets, made here by Python's and other programs' compressors, digests and cipher."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import subprocess
import zlib

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from draft_packets import open_1_1, open_1_6, type_1
from handmade import UUID, Bits, TraceCase, runnel

KEY = bytes(range(100, 132))
COMPRESSORS = {
    0: bytes,
    1: bz2.compress,
    2: gzip.compress,
    3: lambda data: lzma.compress(data, preset=0),
    128: lambda data: subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout,
}
DIGESTS = {
    0: lambda _: bytes(4),
    1: lambda data: hashlib.md5(data).digest(),
    2: lambda data: hashlib.sha1(data).digest(),
    3: lambda data: zlib.crc32(data).to_bytes(4),
}

CONTEXT = {"content_size": 32, "packet_size": 32, "checksum": 32, "timestamp_begin": 64, "timestamp_end": 64}
CONTEXT |= dict.fromkeys(("compression_scheme", "encryption_scheme", "checksum_scheme"), 8)
METADATA = f"""/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }};
    stream {{ packet.context := struct {{ {"".join(f"integer {{ size = {n}; }} {m};" for m, n in CONTEXT.items())} }}; }};
    event {{ fields := struct {{ integer {{ size = 32; align = 32; }} n; }}; }};"""


def protect(packet, places, schemes, *, unit=1, declared=None, tail=b""):
    """`places` has the byte offsets of the sizes, the checksum, the schemes and the end of the clear part."""
    sizes_at, checksum_at, schemes_at, clear_size = places
    compression, encryption, checksum = schemes
    whole = bytes(packet)
    body = COMPRESSORS.get(compression, bytes)(whole[clear_size:]) + tail
    plain_size = (declared or 8 * len(whole)).to_bytes(8, "little") if compression or encryption else b""
    size = 8 * (clear_size + len(plain_size) + len(body) + (28 if encryption else 0)) // unit
    clear = (
        Bits(packet.order)
        .raw(whole[:clear_size])
        .patch(8 * sizes_at, size, 32)
        .patch(8 * sizes_at + 32, size, 32)
    )
    for index, scheme in enumerate(schemes):
        clear.patch(8 * (schemes_at + index), scheme, 8)
    if encryption:
        nonce = os.urandom(12)
        body = nonce + AESGCM(KEY).encrypt(nonce, body, bytes(clear) + plain_size)
    body = plain_size + body
    return bytes(clear.patch(8 * checksum_at, int.from_bytes(DIGESTS[checksum](body)[:4]), 32)) + body


def numbers(schemes, *values, **options):
    """The clear part has 31 bytes, so alignment shows whether it counts from the restored packet's start."""
    packet = (
        Bits()
        .each(32, 0, 0, 0)
        .each(64, values[0], values[0] + 1)
        .each(8, 0, 0, 0)
        .align(32)
        .each(32, *values)
    )
    return protect(packet, (0, 8, 28, 31), schemes, **options)


def flipped(packet, index):
    changed = bytearray(packet)
    changed[index] ^= 1
    return bytes(changed)


class Protection(TraceCase):
    def key(self, key=KEY):
        path = self.folder() / "secret"
        path.write_text(key.hex() + "\n")
        return "--key-file", path, "--allow-clear"

    def numbers(self, data, *options, status=0, metadata=METADATA):
        events, said = self.read(self.trace(metadata, data=data), *options, status=status)
        return [event["fields"]["n"] for event in events], said

    def test_each_packet_chooses_its_schemes(self):
        every = [(c, e, s) for c in COMPRESSORS for e in (0, 1) for s in DIGESTS]
        data = b"".join(numbers(schemes, 2 * i, 2 * i + 1) for i, schemes in enumerate(every))
        twin = runnel("metadata", "--to", "ctf2", self.trace(METADATA)).stdout
        self.assertIn("packet-protection", json.loads(twin.split(b"\x1e")[1])["extensions"]["runnel"])
        for metadata, jobs in ((METADATA, 1), (METADATA, 3), (twin, 2)):
            got = self.numbers(data, "-j", jobs, *self.key(), metadata=metadata)
            self.assertEqual(got, (list(range(2 * len(every))), ""))

    def test_a_packet_that_cannot_be_restored_is_skipped_whole(self):
        rows = (
            (flipped(numbers((0, 0, 3), 2, 3), -1), "checksum"),
            (flipped(numbers((2, 1, 1), 2), -1), "checksum"),
            (flipped(numbers((2, 1, 0), 2), -1), "key"),
            (flipped(numbers((0, 1, 0), 2), 12), "key"),
            (numbers((9, 0, 0), 2), "compress"),
            (numbers((2, 0, 0), 2, *[0] * 10000, declared=8 * 36), "compress"),
            (numbers((1, 0, 0), 2, declared=8 * 40), "compress"),
            (numbers((3, 0, 0), 2, declared=1 << 60), "compress"),
            (numbers((128, 0, 0), 2, tail=b"x"), "compress"),
        )
        first = numbers((0, 0, 0), 1)
        for bad, word in rows:
            got, said = self.numbers(first + bad + numbers((2, 1, 3), 4), *self.key(), status=1)
            self.assertEqual(got, [1, 4], said)
            self.assertIn(word, said)
            self.assertRegex(said, rf"data.*\b{len(first)}\b")

    def test_nothing_is_shown_without_the_right_key_and_no_key_is_printed(self):
        wrong = flipped(KEY, 0)
        for options in ((), self.key(wrong)):
            got, said = self.numbers(numbers((0, 1, 0), 1), *options, status=1)
            self.assertEqual(got, [])
            self.assertIn("key", said)
            self.assertNotIn(wrong.hex()[:12], said)

    def test_with_a_key_a_clear_packet_is_refused(self):
        data = b"".join(
            numbers(schemes, n) for n, schemes in enumerate(((0, 1, 0), (0, 0, 0), (2, 0, 3), (2, 1, 0)))
        )
        got, said = self.numbers(data, *self.key()[:2], status=1)
        self.assertEqual((got, said.count("not encrypted")), ([0, 3], 2))

    def test_seeking_restores_no_packet_that_it_passes(self):
        data = b"".join(flipped(numbers((2, 1, 0), n), -1) for n in range(20))
        data += b"".join(numbers((2, 1, 0), n) for n in range(20, 30))
        self.assertEqual(self.numbers(data, "--begin", "0.000000028", *self.key()), ([28, 29], ""))

    def test_metadata_packets(self):
        for version in (b"", b"\1\x08"):
            packet = Bits("be").put(0x75D11D57, 32).raw(UUID + bytes(15) + version + METADATA.encode())
            metadata = protect(packet, (24, 20, 32, 35 + len(version)), (3, 1, 2))
            self.assertEqual(self.numbers(numbers((0, 0, 0), 5), *self.key(), metadata=metadata), ([5], ""))
            got, said = self.numbers(
                numbers((0, 0, 0), 5), *self.key(), metadata=flipped(metadata, -1), status=1
            )
            self.assertEqual(got, [])
            self.assertIn("checksum", said)

    def test_rfc_1_1(self):
        text = "section { name = s; event { header_type = type1; } } event { fields = { { uint, n } }; }"
        packets = (open_1_1("be").text(text), type_1(open_1_1("be"), 0, 0).put(6, 32))
        metadata, data = (protect(packet, (8, 16, 45, 48), (1, 1, 3), unit=8) for packet in packets)
        self.assertEqual(self.numbers(data, *self.key(), metadata=metadata), ([6], ""))

    def test_proposal_1_6(self):
        text = """stream { packet { context_type = struct { char a[16]; uint checksum; char b[12];
                  uint content_size, packet_size; uint8_t c, compression_scheme, encryption_scheme, checksum; }; }; };
                  event { fields = struct { uint n; }; };"""
        packets = (open_1_6().text(text), open_1_6().put(7, 32))
        metadata, data = (protect(packet, (56, 40, 65, 68), (2, 1, 1), unit=8) for packet in packets)
        self.assertEqual(self.numbers(data, *self.key(), metadata=metadata), ([7], ""))
