"""The viewer's answers are those of the other commands, for finished traces and for sources that grow."""

import json
import os
import socket
import subprocess

from bt2_answers import seconds
from made_kernel import Layout, Machine
from made_linux import Linux
from made_perf import RAW, USUAL, Attribute, Recording
from made_recordings import lttng_kernel, write_traces
from streaming import LATE_CLASS, METADATA, append, packet
from viewer_client import ViewerTest


def times_of(page):
    return [int(event["time"]) for event in page["events"]]


class Kernel(ViewerTest):
    def setUp(self):
        super().setUp()
        host = Linux(1, 1500)
        self.open(host, write_traces(self.work, t=lttng_kernel(host, ("tid", "pid"))), (5, 15))

    def open(self, host, trace, twentieths):
        self.trace = trace
        self.client = self.view(self.trace)
        self.status = self.client.await_status()
        self.begin, self.end = (host.facts[len(host.facts) * i // 20].time + 1 for i in twentieths)
        self.range = {"begin": self.begin, "end": self.end}
        self.range_words = ["-b", seconds(self.begin), "-e", seconds(self.end)]
        self.tracks = list(self.client.tracks())

    def report(self, *words):
        return json.loads(b"".join(self.finished(*words, self.trace, "--json", *self.range_words).lines))

    def select(self, query):
        lines = self.finished("sql", self.trace, "--format=jsonl", "-q", query).events
        return [tuple(line.values()) for line in lines]

    def most_woken_thread(self):
        """Its track, with its lanes by kind."""
        [(tid,)] = self.select(
            "SELECT tid FROM thread_states GROUP BY tid HAVING count(DISTINCT utid) = 1 "
            "ORDER BY count(waker_tid) DESC LIMIT 1"
        )
        [track] = [track for track in self.tracks if track["kind"] == "thread" and track["tid"] == tid]
        return track, {lane["kind"]: lane for lane in reversed(track["lanes"])}

    def test_pages_of_events_give_each_once_in_both_directions(self):
        wanted = self.select("SELECT time, name, tid, cpu FROM events")
        self.assertEqual(self.status["events"], len(wanted))
        self.assertEqual(sum(self.client.get("overview")["counts"]), len(wanted))
        for direction in "forward", "backward":
            pages = [self.client.get("events", direction=direction, limit=97)]
            while pages[-1]["next"]:
                pages.append(self.client.get("events", direction=direction, limit=97, **pages[-1]["next"]))
            events = [e for page in pages[:: 1 if direction == "forward" else -1] for e in page["events"]]
            self.assertTrue([(int(e["time"]), e["name"], e["tid"], e["cpu"]) for e in events] == wanted)

    def test_a_search_finds_what_where_does(self):
        where = "prev_state != 0"
        wanted = self.finished(
            "print", "--format=jsonl", self.trace, "--where", where, *self.range_words
        ).times
        self.assertEqual(
            [int(r["time"]) for r in self.client.rows(kind="search", where=where, **self.range)], wanted
        )
        before = self.client.get("events", where=where, time=wanted[5], direction="backward", limit=2)
        self.assertEqual(times_of(before), wanted[3:5])

    def test_span_statistics_are_those_of_spans(self):
        found = [
            [row["name"], *(int(row[key]) for key in ("count", "total", "median", "max"))]
            for row in self.client.rows(kind="spans", **self.range)
        ]
        wanted = [
            [row[key] for key in ("name", "count", "total", "p50", "max")]
            for row in self.report("spans")["spans"]
        ]
        self.assertTrue(wanted)
        self.assertEqual(found, wanted)

    def test_cpu_time_is_that_of_cpu(self):
        report, rows = self.report("cpu"), self.client.rows(kind="cpu", **self.range)
        found = [(int(row["tid"]), int(row["cpu_time"])) for row in rows if row["tid"]]
        self.assertEqual(found, [(row["tid"], row["time"]) for row in report["threads"]])
        rest = sum(int(row["cpu_time"]) for row in rows if not row["tid"])
        self.assertEqual(rest, report["idle"] + report["unknown"])
        tids = {str(track["id"]): str(track["tid"]) for track in self.tracks}
        self.assertEqual([tids[row["track"]] for row in rows if row["tid"]], [str(tid) for tid, _ in found])

    def test_the_critical_path_is_that_of_why(self):
        track, _ = self.most_woken_thread()
        rows = self.client.rows(kind="path", track=track["id"], **self.range)
        found = [(int(r["begin"]), int(r["end"]) - int(r["begin"]), r["state"], int(r["tid"])) for r in rows]
        steps = self.report("why", "--tid", track["tid"])["path"]
        self.assertTrue(steps)
        self.assertEqual(found, [(s["time"], s["duration"], s["state"], s["tid"]) for s in steps])

    def assert_flame(self, *words, **parameters):
        stack, found = [], []
        for row in self.client.rows(kind="flame", **self.range, **parameters):
            stack[int(row["depth"]) :] = [row["name"]]
            found += [f"{';'.join(stack)} {row['self']}\n".encode()] * (row["self"] != "0")
        self.assertTrue(found)
        self.assertCountEqual(found, self.finished("flame", self.trace, *self.range_words, *words).lines)

    def test_the_flame_graph_is_that_of_flame(self):
        track, _ = self.most_woken_thread()
        self.assert_flame()
        self.assert_flame("--tid", track["tid"], track=track["id"])

    def test_a_track_has_only_its_own_of_the_threads_and_processes_that_share_an_id(self):
        for kind, number, key in ("thread", "tid", "utid"), ("process", "pid", "upid"):
            with self.subTest(kind):
                shared = f"SELECT {number} FROM spans WHERE {number} GROUP BY 1 ORDER BY count(DISTINCT {key}) DESC"
                chosen = self.select(shared)[0][0]
                table = "threads" if kind == "thread" else "processes"
                owners = f"SELECT {key} FROM {table} WHERE {number} = {chosen}"
                wanted = self.select(f"SELECT count(*) FROM spans WHERE {key} IN ({owners}) GROUP BY {key}")
                tracks = [track for track in self.tracks if track["kind"] == kind and track[number] == chosen]
                found = [
                    sum(int(row["count"]) for row in self.client.rows(kind="spans", track=track["id"]))
                    for track in tracks
                ]
                self.assertGreater(len(wanted), 1)
                self.assertCountEqual([(count,) for count in found if count], wanted)

    def test_jobs_go_on_from_a_checkpoint(self):
        host = Machine(2, 64_000, has_wake_ups=True)
        self.open(host, write_traces(self.work / "large", t=host.files()), (18, 19))
        self.assertGreater(self.status["events"] * 18 // 20, 1 << 16)
        self.test_span_statistics_are_those_of_spans()
        self.test_cpu_time_is_that_of_cpu()
        self.test_the_critical_path_is_that_of_why()
        self.test_the_flame_graph_is_that_of_flame()

    def test_sql_has_the_tables_of_answers_and_counts_the_rows_left_out(self):
        query = "SELECT time, name, duration FROM spans ORDER BY duration DESC, time LIMIT 5"
        job = self.client.job(kind="sql", query=query)
        self.assertEqual(job["rows"], [list(map(str, row)) for row in self.select(query)])
        self.assertEqual(job["columns"][0], {"name": "time", "type": "time"})
        job = self.client.job(kind="sql", query="SELECT 1 FROM events, (SELECT 1 FROM events LIMIT 20)")
        self.assertEqual((job["total"], len(job["rows"])), (20 * self.status["events"], 10000))

    def test_tiles_and_items_have_the_states_of_the_table(self):
        track, lanes = self.most_woken_thread()
        lane, names = lanes["states"]["id"], self.client.get("names")["names"]
        rows = self.select(
            f"SELECT time, duration, state, waker_tid FROM thread_states WHERE tid = {track['tid']}"
        )
        tids = {track["id"]: track["tid"] for track in self.tracks}
        self.assertTrue(any(waker for *_, waker in rows[:-1]))
        for time, duration, state, waker in rows[:-1]:
            if duration < 2:
                continue
            [tile] = self.client.get("tiles", lanes=lane, zoom=0, first=time >> 8)
            self.assertIn((time, time + duration, names.index(state), 0), tile.slices)
            item = self.client.get("item", lane=lane, time=time + 1)["item"]
            self.assertEqual(
                (item["name"], item["begin"], item["end"]), (state, str(time), str(time + duration))
            )
            if waker:
                self.assertEqual(tids[item["waker"]["track"]], waker)
        tiles = self.client.get("tiles", lanes=lane, zoom=54, first=-2, count=4)
        self.assertEqual(
            sum(column[2] for tile in tiles for column in tile.columns), lanes["states"]["items"]
        )

    def test_a_span_has_its_two_events(self):
        _, lanes = self.most_woken_thread()
        item = self.client.get("item", lane=lanes["spans"]["id"], number=0)["item"]
        self.assertEqual([event["time"] for event in item["events"]], [item["begin"], item["end"]])
        early = {"lane": item["lane"], "time": int(item["begin"]) - 5}
        self.assertEqual(self.client.get("item", slack=5, **early)["item"], item)
        self.assertIsNone(self.client.get("item", slack=4, **early)["item"])

    def test_the_processes_with_the_most_items_come_first(self):
        processes = [track for track in self.client.get("tracks")["tracks"] if track["kind"] == "process"]
        counts = [
            sum(
                lane["items"]
                for track in self.tracks
                if track["parent"] == process["id"]
                for lane in track["lanes"]
            )
            for process in processes
        ]
        self.assertGreater(len(set(counts)), 1)
        self.assertEqual(counts, sorted(counts, reverse=True))

    def test_tracks_are_found_by_name_and_by_id(self):
        track, _ = self.most_woken_thread()
        self.assertEqual(len(self.tracks), self.status["tracks"])
        self.assertIn(track, self.client.get("tracks", match=track["label"].swapcase())["tracks"])
        self.assertEqual(self.client.get("tracks", ids=f"{track['id']},99999")["tracks"], [track])
        top = self.client.get("tracks")["tracks"]
        self.assertEqual(self.client.get("tracks", limit=2, **{"from": 1})["tracks"], top[1:3])


class Small(ViewerTest):
    def write(self, metadata, data):
        append(self.work / "t/metadata", metadata)
        append(self.work / "t/stream", data)
        return self.work / "t"

    def test_names_and_fields_stay_exact_text(self):
        layout, text = Layout(), '</script>"\\\x1b'
        data = layout.packet([layout.event(5, "<b>", text=text, wide=2**62 + 1, long="é" * 5000)])
        client = self.view(self.write(layout.metadata().encode(), data))
        [event] = client.get("events")["events"]
        fields = dict(event["fields"])
        self.assertEqual(
            (event["name"], json.loads(fields["text"]), fields["wide"]), ("<b>", text, str(2**62 + 1))
        )
        self.assertEqual(fields["long"], '"' + "é" * 2047 + "…")

    def test_a_tracepoint_shows_its_own_fields_first_and_addresses_in_hexadecimal(self):
        made = Recording(Attribute("sched:sched_waking", (12,), USUAL | RAW, type=2, config=7))
        (path := self.work / "perf.data").write_bytes(made.sample(1, rest=made.waking("x", 2)).file())
        [event] = self.view(path).get("events")["events"]
        self.assertEqual(event["fields"][:3], [["comm", '"x"'], ["pid", "2"], ["perf_ip", "0x1000"]])

    def test_events_of_one_time_are_told_apart(self):
        client = self.view(self.write(METADATA, packet(0, [1, 7, 7, 7, 9])))
        self.assertEqual(times_of(client.get("events", time=7, skip=2)), [7, 9])
        self.assertEqual(times_of(client.get("events", time=7, skip=2, direction="backward")), [1, 7, 7])

    def test_the_selection_of_the_command_holds(self):
        client = self.view(self.write(METADATA, packet(0, range(1, 10))), "--where=n != 2", "--limit=4")
        client.await_status()
        self.assertEqual(times_of(client.get("events", time=3)), [3, 4, 5])
        self.assertEqual(client.rows(kind="sql", query="SELECT sum(n) AS s FROM step"), [{"s": "13"}])

    def test_a_loss_is_told_once_however_often_it_is_read(self):
        client = self.view(self.write(METADATA, packet(0, [1, 2]) + packet(1, [8, 9], discarded=4)))
        client.rows(kind="sql", query="SELECT count(*) FROM events")
        client.await_status()
        client.get("events")
        [notice] = client.get("notices")["notices"]
        self.assertEqual(
            [notice[key] for key in ("kind", "events", "begin", "end")], ["discarded", 4, "2", "9"]
        )
        self.assertEqual(self.command.interrupt(), 0)
        self.assertEqual(self.command.messages.count("warning"), 1, self.command.messages)

    def await_events(self, client, times, is_live=True):
        client.await_status(lambda status: (status["events"], status["is_live"]) == (len(times), is_live))
        self.assertEqual(times_of(client.get("events")), times)
        self.assertEqual(
            client.rows(kind="sql", query="SELECT count(*) AS n FROM events"), [{"n": str(len(times))}]
        )

    def test_a_folder_is_followed_with_its_new_classes(self):
        client = self.view("--follow", self.write(METADATA, packet(0, [1, 2])))
        self.await_events(client, [1, 2])
        self.write(LATE_CLASS, packet(1, [5], kind=1))
        self.await_events(client, [1, 2, 5])
        self.assertEqual(client.get("events", where="m == 5")["events"][0]["fields"], [["m", "5"]])
        self.assertEqual((self.command.interrupt(), os.listdir(self.temporary)), (0, []))

    def test_a_pipe_is_shown_before_its_first_event_and_after_its_end(self):
        client = self.view("-", "--metadata", self.write(METADATA, b"") / "metadata", stdin=subprocess.PIPE)
        status = client.get("status")
        self.assertEqual([status[key] for key in ("state", "is_live", "begin")], ["indexing", True, None])
        self.assertEqual((client.get("tracks")["tracks"], client.get("events")["events"]), ([], []))
        with self.command.process.stdin as pipe:
            pipe.write(packet(0, [1, 2]))
            pipe.flush()
            self.await_events(client, [1, 2])
            pipe.write(packet(1, [3]))
        self.await_events(client, [1, 2, 3], is_live=False)

    def test_datagrams_can_be_read_again(self):
        client = self.view("udp://127.0.0.1:0", "--metadata", self.write(METADATA, b"") / "metadata")
        self.command.await_message("listening on")
        port = int(self.command.messages.splitlines()[0].rpartition(":")[2])
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(packet(0, [4, 6]), ("127.0.0.1", port))
        self.await_events(client, [4, 6])

    def test_it_stops_while_it_waits_for_the_first_event(self):
        self.view("udp://127.0.0.1:0", "--metadata", self.write(METADATA, b"") / "metadata")
        self.assertEqual((self.command.interrupt(), os.listdir(self.temporary)), (0, []))
