"""Packet protection 2 as docs/formats.md gives it, by Python's cipher and with no help from runnel."""

import hashlib
import hmac
import json
from dataclasses import dataclass

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY = bytes(range(100, 132))
AFTER_TAG = b'"\n}\n'


def mac(key, data):
    return hmac.digest(key, data, hashlib.sha256)


def derived(use, key=KEY):
    return mac(key, b"runnel 2 " + use)


def fragments(trace):
    return [json.loads(text) for text in (trace / "metadata").read_bytes().split(b"\x1e")[1:]]


def head_fields(trace):
    """Where each member of the packet header and context is, and where they end. All are whole bytes."""
    places, end = {}, 0
    for scope in ("packet-header-field-class", "packet-context-field-class"):
        for member in next(each[scope] for each in fragments(trace) if scope in each)["member-classes"]:
            cls = member["field-class"]
            size = cls["length"] if "blob" in cls["type"] else cls["length"] // 8
            places[member["name"]] = slice(end, end + size)
            end += size
    return places, end


@dataclass
class Packet:
    stored: bytes
    places: dict
    clear_size: int

    def get(self, name):
        return int.from_bytes(self.stored[self.places[name]], "little")

    def changed(self, body=None, **members):
        """The stored bytes with other members, or another body and the sizes that go with it."""
        data = bytearray(self.stored)
        if body is not None:
            data[self.clear_size :] = body
            members |= {"packet_size": 8 * len(data), "content_size": 8 * len(data)}
        for name, value in members.items():
            place = self.places[name]
            data[place] = value.to_bytes(place.stop - place.start, "little")
        return bytes(data)

    def open(self, trace_id, key=KEY):
        """Its plain_size, stream id, offset and decrypted bytes."""
        body = self.stored[self.clear_size :]
        clear = (self.changed(checksum=0) if "checksum" in self.places else self.stored)[: self.clear_size]
        text = AESGCM(derived(b"packets", key)).decrypt(body[24:36], body[36:], trace_id + clear + body[:24])
        return int.from_bytes(body[:8], "little"), body[8:16], int.from_bytes(body[16:24], "little"), text


def packets(trace, name):
    places, clear_size = head_fields(trace)
    data, found = (trace / name).read_bytes(), []
    while data:
        size = int.from_bytes(data[places["packet_size"]], "little") // 8
        found.append(Packet(data[:size], places, clear_size))
        data = data[size:]
    return found
