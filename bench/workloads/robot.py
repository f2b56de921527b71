"""Writes the trace of a ROS 2 pipeline, with the events that Jazzy records for each message."""

import struct
from collections.abc import Iterator
from pathlib import Path

NODES = 16
PERIOD = 1_000_000
EVENTS_PER_PACKET = 4096

# A field whose name ends in "name", "namespace" or "symbol" is a string.
CLASSES = {
    "rcl_node_init": "node_handle node_name namespace",
    "rcl_publisher_init": "publisher_handle node_handle rmw_publisher_handle topic_name",
    "rcl_subscription_init": "subscription_handle node_handle rmw_subscription_handle topic_name",
    "rclcpp_subscription_init": "subscription_handle subscription",
    "rclcpp_subscription_callback_added": "subscription callback",
    "rclcpp_callback_register": "callback symbol",
    "rclcpp_executor_wait_for_work": "timeout",
    "rclcpp_executor_get_next_ready": "",
    "rclcpp_executor_execute": "handle",
    "rmw_take": "rmw_subscription_handle message source_timestamp taken",
    "rcl_take": "message",
    "rclcpp_take": "message",
    "callback_start": "callback is_intra_process",
    "rclcpp_publish": "message",
    "rcl_publish": "publisher_handle message",
    "rmw_publish": "rmw_publisher_handle message timestamp",
    "callback_end": "callback",
}
IDS = {name: number for number, name in enumerate(CLASSES)}
PREAMBLE = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "ust"; hostname = "robot"; };
clock { name = c; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream {
    packet.context := struct { u64 content_size; u64 packet_size; u32 cpu_id; };
    event.header := struct { u32 id; stamp timestamp; };
    event.context := struct { u32 vpid; u32 vtid; };
};
"""
NODE, PUBLISHER, RMW_PUBLISHER, HANDLE, RMW_HANDLE, SUBSCRIPTION, CALLBACK, MESSAGE = range(
    0x5000, 0x5800, 0x100
)

Step = tuple[str | int, ...]


def metadata() -> str:
    def member(field: str) -> str:
        return f"{'string' if field.endswith(('name', 'namespace', 'symbol')) else 'u64'} _{field}; "

    return PREAMBLE + "".join(
        f'event {{ id = {IDS[name]}; name = "ros2:{name}"; '
        f"fields := struct {{ {''.join(map(member, fields.split()))}}}; }};\n"
        for name, fields in CLASSES.items()
    )


def setting_up(node: int) -> list[Step]:
    return [
        ("rcl_node_init", NODE, f"stage{node}", "/"),
        ("rcl_publisher_init", PUBLISHER, NODE, RMW_PUBLISHER, f"/topic{node + 1}"),
        ("rcl_subscription_init", HANDLE, NODE, RMW_HANDLE, f"/topic{node}"),
        ("rclcpp_subscription_init", HANDLE, SUBSCRIPTION),
        ("rclcpp_subscription_callback_added", SUBSCRIPTION, CALLBACK),
        ("rclcpp_callback_register", CALLBACK, f"Stage{node}::on_message()"),
    ]


def passing_on(taken: int, published: int) -> list[Step]:
    return [
        ("rclcpp_executor_get_next_ready",),
        ("rclcpp_executor_execute", HANDLE),
        ("rmw_take", RMW_HANDLE, MESSAGE, taken, 1),
        ("rcl_take", MESSAGE),
        ("rclcpp_take", MESSAGE),
        ("callback_start", CALLBACK, 0),
        ("rclcpp_publish", MESSAGE),
        ("rcl_publish", PUBLISHER, MESSAGE),
        ("rmw_publish", RMW_PUBLISHER, MESSAGE, published),
        ("callback_end", CALLBACK),
        ("rclcpp_executor_get_next_ready",),
        ("rclcpp_executor_wait_for_work", 0),
    ]


def encode(node: int, time: int, steps: list[Step]) -> Iterator[bytes]:
    for i, (name, *values) in enumerate(steps):
        fields = (
            f"{value}\0".encode() if isinstance(value, str) else struct.pack("<Q", value) for value in values
        )
        yield struct.pack("<IQII", IDS[str(name)], time + 100 * i, 100 + node, 100 + node) + b"".join(fields)


def write_robot(folder: Path, events: int) -> int:
    """Each node is a process on a CPU of its own. Returns how many messages went from one node to the next."""
    rounds = max(events // (NODES * len(passing_on(0, 0))), 1)
    hop = PERIOD // NODES
    (folder / "metadata").write_text(metadata())
    for node in range(NODES):
        with (folder / f"ros2_{node}").open("wb") as stream:
            packet = list(encode(node, 0, setting_up(node)))
            for turn in range(1, rounds + 1):
                time = turn * PERIOD + node * hop
                packet += encode(node, time + turn * 7919 % 5000, passing_on(time - hop if node else 0, time))
                if len(packet) >= EVENTS_PER_PACKET or turn == rounds:
                    body = b"".join(packet)
                    bits = 8 * (20 + len(body))
                    stream.write(struct.pack("<QQI", bits, bits, node) + body)
                    packet = []
    return rounds * (NODES - 1)
