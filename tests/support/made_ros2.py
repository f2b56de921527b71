"""A made-up ROS 2 robot that knows the truth about its own trace.

A lidar's timer publishes /scan. A filter passes that on as /points, within its process, to a planner, whose /cmd goes
to the motors on another host. A logger takes /scan too. The planner's thread also serves /replan, which is slow.
Every process uses the same addresses, and the hosts use the same process ids.
"""

import heapq
import itertools
import random
from collections import defaultdict, namedtuple
from dataclasses import dataclass

from made_kernel import Layout

MS = 1_000_000
START = 1_717_165_800 * 10**9
PERIOD = 100 * MS
SLOTS = 4

Call = namedtuple("Call", "time duration node owner symbol tid host")
Message = namedtuple("Message", "time latency topic publisher subscriber")


@dataclass
class Callback:
    host: str
    pid: int
    tid: int
    node: str
    owner: str
    symbol: str
    work: int
    publishes: str | None = None
    base: int = 0  # Its objects are at small offsets from this address.
    sent: int = 0


def design():
    return [
        Callback("front", 10, 10, "/lidar", "timer 100 ms", "Lidar::poll()", 2 * MS, "/scan"),
        Callback("front", 20, 21, "/nav/filter", "/scan", "Filter::on_scan(Scan)", 4 * MS, "/points"),
        Callback("front", 20, 22, "/nav/planner", "/points", "Planner::on_points(Cloud)", 8 * MS, "/cmd"),
        Callback("front", 20, 22, "/nav/planner", "/replan", "Planner::replan(Goal)", 70 * MS),
        Callback("rear", 10, 10, "/motors", "/cmd", "Motors::on_cmd(Twist)", MS // 4),
        Callback("rear", 20, 21, "/logger", "/scan", "Logger::on_scan(Scan)", MS),
    ]


class Robot:
    """`distribution` is "jazzy", "caret" (Humble with dds:write and CARET's events) or "foxy"."""

    def __init__(self, seed, scans, distribution="jazzy"):
        self.random, self.distribution = random.Random(seed), distribution
        self.events, self.calls, self.messages, self.paths = [], [], [], []
        self.free_at, self.jobs, self.serials = defaultdict(lambda: START), [], itertools.count()
        self.callbacks, counts = design(), defaultdict(itertools.count)
        for callback in self.callbacks:
            callback.base = 0x5000 + 0x100 * next(counts[callback.host, callback.pid])
            self.set_up(callback)
        for i in range(1, scans + 1):
            self.queue(START + i * PERIOD + self.vary(MS // 10), self.callbacks[0])
            if i % 25 == 0:
                self.queue(START + i * PERIOD - self.vary(20 * MS), self.callbacks[3])
        while self.jobs:
            ready, _, callback, message = heapq.heappop(self.jobs)
            self.run(ready, callback, message)

    def vary(self, time):
        return self.random.randrange(time // 2, time * 3 // 2)

    def queue(self, ready, callback, message=None):
        heapq.heappush(self.jobs, (ready, next(self.serials), callback, message))

    def add(self, callback, name, /, after=2000, **fields):
        """Each event is on any CPU. Returns its time."""
        self.free_at[callback.host, callback.tid] += self.vary(after)
        time, name = self.free_at[callback.host, callback.tid], name if ":" in name else f"ros2:{name}"
        if self.distribution != "foxy" or not any(
            word in name for word in ("publish", "take", "link", "dds")
        ):
            self.events.append((time, callback, self.random.randrange(2), name, fields))
        return time

    def set_up(self, callback):
        def add(name, **fields):
            self.add(callback, name, **fields)

        node, handle, rmw, wrapper, address, publisher, rmw_publisher = range(
            callback.base, callback.base + 56, 8
        )
        namespace, name = callback.node.rsplit("/", 1)
        add("rcl_node_init", node_handle=node, node_name=name, namespace=namespace or "/")
        if callback.publishes:
            handles = {"publisher_handle": publisher, "rmw_publisher_handle": rmw_publisher}
            add("rcl_publisher_init", **handles, node_handle=node, topic_name=callback.publishes)
        if callback.owner.startswith("timer"):
            add("rcl_timer_init", timer_handle=handle, period=PERIOD)
            add("rclcpp_timer_callback_added", timer_handle=handle, callback=address)
            add("rclcpp_timer_link_node", timer_handle=handle, node_handle=node)
        elif callback.owner == "/replan":
            add("rcl_service_init", service_handle=handle, node_handle=node, service_name=callback.owner)
            add("rclcpp_service_callback_added", service_handle=handle, callback=address)
        else:
            handles = {"subscription_handle": handle, "rmw_subscription_handle": rmw}
            add("rcl_subscription_init", **handles, node_handle=node, topic_name=callback.owner)
            add("rclcpp_subscription_callback_added", subscription=wrapper, callback=address)
            add("rclcpp_subscription_init", subscription_handle=handle, subscription=wrapper)
        add("rclcpp_callback_register", callback=address, symbol=callback.symbol)

    def publish(self, callback, origin):
        """The key of a message is its timestamp, or within a process its slot."""
        handle, is_jazzy = callback.base + 40, self.distribution == "jazzy"
        callback.sent += 1
        if callback.publishes == "/points":
            key = callback.sent % SLOTS
            time = self.add(
                callback, "rclcpp_intra_publish", callback.work, publisher_handle=handle, message=key
            )
            if is_jazzy:
                self.add(callback, "rclcpp_ring_buffer_enqueue", buffer=0x9000, index=key)
            elif self.distribution == "caret":
                self.add(callback, "message_construct", original_message=key, constructed_message=key + 64)
        else:
            time = self.add(callback, "rcl_publish", callback.work, publisher_handle=handle, message=8)
            key = time + 77
            stamp = {"rmw_publisher_handle": handle + 8, "timestamp": key} if is_jazzy else {}
            self.add(callback, "rmw_publish", message=8, **stamp)
            if not is_jazzy:
                self.add(callback, "dds:write", writer=16, timestamp=key)
        for subscriber in self.callbacks:
            if subscriber.owner == callback.publishes:
                self.queue(time + self.vary(MS // 4), subscriber, (time, key, callback.node, origin or time))

    def take(self, callback, key):
        if callback.owner != "/points":
            handle = callback.base + 16
            if self.random.random() < 0.1:
                self.add(callback, "rmw_take", rmw_subscription_handle=handle, source_timestamp=0, taken=0)
            self.add(callback, "rmw_take", rmw_subscription_handle=handle, source_timestamp=key, taken=1)
        elif self.distribution == "jazzy":
            self.add(callback, "rclcpp_ring_buffer_dequeue", buffer=0x9000, index=key)
        elif self.distribution == "caret":
            self.add(callback, "dispatch_intra_process_subscription_callback", message=key + 64)

    def run(self, ready, callback, message):
        thread, address = (callback.host, callback.tid), callback.base + 32
        self.free_at[thread] = max(ready, self.free_at[thread])
        sent, key, publisher, origin = message or (None,) * 4
        if message:
            self.take(callback, key)
        start = self.add(
            callback, "callback_start", callback=address, is_intra_process=int(callback.owner == "/points")
        )
        if message:
            self.messages.append(Message(sent, start - sent, callback.owner, publisher, callback.node))
        if callback.owner == "/cmd":
            self.paths.append(start - origin)
        if callback.publishes:
            self.publish(callback, origin)
        end = self.add(
            callback, "callback_end", 2000 if callback.publishes else callback.work, callback=address
        )
        names = callback.node, callback.owner, callback.symbol
        self.calls.append(Call(start, end - start, *names, callback.tid, callback.host))

    def store(self, folder, lose=0.0, since=0, skew=0, context=("vpid", "vtid")):
        """A trace for each host. After setting up, the share `lose` of the packets is missing. The clock of the rear
        host is `skew` ahead."""
        for host in ("front", "rear"):
            layout, streams = Layout("ust", host, context=dict.fromkeys(context, 0)), defaultdict(list)
            for time, callback, cpu, name, fields in sorted(self.events, key=lambda event: event[0]):
                if callback.host == host and time >= since:
                    ids = {"vpid": callback.pid, "vtid": callback.tid}
                    streams[cpu].append(layout.event_with(time + skew * (host == "rear"), name, ids, fields))
            (folder / host).mkdir(parents=True)
            for cpu, events in streams.items():
                starts = range(0, len(events), 6)
                packets = [
                    layout.packet(events[at : at + 6], cpu, cpu, sequence)
                    for sequence, at in enumerate(starts)
                    if events[at][0] < START + 3 * PERIOD or at == starts[-1] or self.random.random() >= lose
                ]
                (folder / host / f"ros2_{cpu}").write_bytes(b"".join(packets))
            (folder / host / "metadata").write_text(layout.metadata())
        return folder
