"""The spans of a process that runs a new program."""

from bt2_answers import Questions
from handmade import TraceCase
from made_kernel import Layout
from made_programs import UserTrace, folded

DUMP = "lttng_ust_statedump:start"
OPEN = "SELECT name, duration, depth FROM open_spans ORDER BY time"
WHOLE = "SELECT name, depth FROM spans ORDER BY time"


class Execs(Questions, TraceCase):
    def cut(self, trace, *options):
        path = self.folder() / "cut"
        self.ask("convert", trace, "-w", path, *options)
        return path

    def store(self, folder, layout, events):
        folder.mkdir()
        (folder / "metadata").write_text(layout.metadata())
        (folder / "stream").write_bytes(layout.packet(events))

    def dumped_twice(self, second_dumper):
        made = UserTrace()
        made.add(DUMP, {}, vtid=2)
        made.add("old_begin", {})
        made.add("worker_begin", {}, vtid=3)
        made.add("tick", {}, vtid=3)
        made.add(DUMP, {}, vtid=second_dumper)
        made.add("new_begin", {})
        made.add("new_end", {})
        made.add("old_end", {}, vpid=9, vtid=9)
        made.add("worker_end", {}, vpid=9, vtid=9)
        return made.write(self)

    def test_a_state_dump_by_another_thread_shows_a_new_program(self):
        trace = self.dumped_twice(4)
        self.assertEqual(self.rows(trace, OPEN), [("old", 29, 0), ("worker", 19, 0)])
        self.assertEqual(self.rows(trace, WHOLE), [("new", 0)])
        self.assertEqual(folded(self.ask("flame", trace)), {"app;old": 29, "app;worker": 19, "app;new": 10})

    def test_a_state_dump_that_is_repeated_shows_none(self):
        trace = self.dumped_twice(2)
        self.assertEqual(self.rows(trace, OPEN), [("old", 70, 0), ("worker", 60, 0)])
        self.assertEqual(self.rows(trace, WHOLE), [("new", 1)])

    def test_cuts_agree(self):
        trace = self.dumped_twice(4)
        times = [[edge, f"+{time}ns"] for edge in ("--begin", "--end") for time in (25, 45)]
        for options in [*times, ["--tid=1"], ["--tid=3"], ["--pid=1"], ["--tid=1", *times[0]]]:
            cut = self.cut(trace, *options)
            for query in OPEN, WHOLE:
                with self.subTest(options=options, query=query):
                    self.assertEqual(self.rows(cut, query), self.rows(trace, query, *options))

    def test_only_another_exec_id_shows_that_a_recording_is_of_a_new_program(self):
        for ids, depth in ((5, 6), 0), ((5, 5), 1), ((0, 6), 1), ((5, 0), 1):
            top, context = self.folder(), {"vpid": 1, "vtid": 1}
            for start, exec_id, names in (10, ids[0], ["old_begin"]), (50, ids[1], ["new_begin", "new_end"]):
                env = {"tracer_name": "runnel-rt", "exec_id": exec_id}
                layout = Layout("user", context=context, env=env)
                layout.event_with(0, "old_end", context, {})  # Only declared.
                events = [
                    layout.event_with(time, name, context, {}) for time, name in enumerate(names, start)
                ]
                self.store(top / str(start), layout, events)
            self.assertEqual(self.rows(top, WHOLE), [("new", depth)], ids)

    def test_the_kernel_shows_a_new_program_and_its_call_goes_on(self):
        top, kernel, user = self.folder(), Layout(context={"tid": 5}), Layout("ust", has_tids=True)
        switch = {"prev_comm": "idle", "prev_tid": 0, "next_comm": "app", "next_tid": 5}
        told = [
            (10, "sched_switch", 0, switch),
            (30, "syscall_entry_execve", 5, {}),
            (40, "sched_process_exec", 5, {"filename": "/new", "tid": 5, "old_tid": 5}),
            (50, "syscall_exit_execve", 5, {"ret": 0}),
            (90, "tick", 5, {}),
        ]
        events = [kernel.event_with(time, name, {"tid": tid}, fields) for time, name, tid, fields in told]
        self.store(top / "kernel", kernel, events)
        calls = (20, "main_begin"), (60, "main_begin"), (70, "main_end")
        self.store(top / "user", user, [user.event(time, name, vtid=5) for time, name in calls])
        self.assertEqual(self.rows(top, OPEN), [("main", 19, 0)])
        self.assertEqual(self.rows(top, WHOLE), [("syscall:execve", 1), ("main", 0)])
