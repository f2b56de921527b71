"""Two kinds of small trace, for the tests of the commands that read."""

import struct

TYPES = "/* CTF 1.8 */\n" + "".join(
    f"typealias integer {{ size = {bits}; }} := u{bits};\n" for bits in (8, 16, 32, 64)
)

# No packets, no clock block: as an RTOS writes to a UART.
BARE = (
    TYPES
    + """trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u32 timestamp; u8 id; }; };
event { name = switch; id = 0x10; fields := struct { u32 serial; u8 priority; }; };
event { name = idle; id = 0x42; fields := struct { u32 serial; }; };
"""
)


def bare_events(first, count, start=0):
    """Events 100 microseconds or so apart."""
    events = []
    for serial in range(first, first + count):
        time = (start + serial * 100_000 + serial * 7919 % 50_000) % (1 << 32)
        events.append(
            struct.pack("<IBIB", time, 0x10, serial, 3)
            if serial % 3
            else struct.pack("<IBI", time, 0x42, serial)
        )
    return b"".join(events)


def framed(fields="u32 serial;", clock="offset_s = 1717165800;", more=""):
    """Metadata for packets whose one class, `tick`, has these fields."""
    return (
        TYPES
        + f"""trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; }}; }};
clock {{ name = main; {clock} }};
typealias integer {{ size = 64; map = clock.main.value; }} := time;
stream {{
    packet.context := struct {{ u32 packet_size; u32 content_size; time timestamp_begin; time timestamp_end; u32 events_discarded; }};
    event.header := struct {{ u8 id; time timestamp; }};
}};
event {{ name = tick; id = 1; fields := struct {{ {fields} }}; }};
{more}"""
    )


def packet(events, size=None, discarded=0):
    """Each event is a time and its payload's bytes, and then its id if that is not 1."""
    body = b"".join(struct.pack("<BQ", *(rest or [1]), time) + payload for time, payload, *rest in events)
    content = 32 + len(body)
    head = struct.pack(
        "<IIIQQI", 0xC1FC1FC1, 8 * (size or content), 8 * content, events[0][0], events[-1][0], discarded
    )
    return (head + body).ljust(size or content, b"\0")


def ticks(first, count, step=250_000_000, size=None, discarded=0):
    """A packet of events whose time is their serial times `step`."""
    events = [(serial * step, struct.pack("<I", serial)) for serial in range(first, first + count)]
    return packet(events, size, discarded)


def serials(events):
    return [event["fields"]["serial"] for event in events]
