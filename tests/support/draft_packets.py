"""The packets of RFC 1.1 and proposal 1.6, whose sizes count bytes."""

from handmade import MAGIC, UUID, Bits


def open_1_1(order="le", *, session=7, count=0, count_bits=32, times=(0, 1 << 40), discarded=0):
    bits = Bits(order).each(32, MAGIC, session, 0, 0, 0, count).each(64, *times)
    return bits.put(discarded, 32).each(8, count_bits, 0, 0, 0)


def open_1_6(order="le", *, stream=0, uuid=UUID, count=0, times=(0, 1 << 40), discarded=0, cpu=0):
    """With the packet context of section 5.2."""
    bits = Bits(order).put(MAGIC, 32).raw(uuid).put(stream, 32).each(64, *times)
    return bits.each(32, 0, count, discarded, cpu, 0, 0).each(8, 32, 0, 0, 0)


def close(bits, sizes_at, padding):
    size = len(bytes(bits))
    return (
        bytes(bits.patch(8 * sizes_at, size, 32).patch(8 * sizes_at + 32, size + padding, 32))
        + b"\xee" * padding
    )


def close_1_1(bits, padding=0):
    return close(bits, 8, padding)


def close_1_6(bits, padding=0):
    return close(bits, 56, padding)


def type_1(bits, class_id, time):
    return bits.align(8).put(class_id, 5).put(time, 27)
