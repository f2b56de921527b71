"""The thread states and the critical paths that a recording of a simulated host must give."""

from collections import defaultdict


class States:
    """`rows` has each thread's states from its first switch or wake-up on, as [begin, end, state]."""

    def __init__(self, host, facts):
        first = {fact.cpu: fact.time for fact in reversed(facts)}
        self.rows = defaultdict(list)
        for state in host.states:
            begin = first[state.cpu] if state.begin is None and state.state == "running" else state.begin
            end = state.end or facts[-1].time
            if state.thread.tid and begin is not None and begin < end:
                self.rows[state.thread].append((begin, end, state))
        # Who ended the time before a thread's first row.
        self.starters = {s.thread: s.waker for s in host.states if s.begin is None and s.waker}
        self.starters |= {f.subject: f.thread for f in facts if f.name == "sched_process_fork"}

    def clipped(self, thread, begin, end):
        return [
            (max(a, begin), min(b, end), s) for a, b, s in self.rows[thread] if max(a, begin) < min(b, end)
        ]

    def table(self, begin, end):
        return sorted(
            (a, b - a, s.state, s.waker_tid or -1, s.cause or "")
            for thread in list(self.rows)
            for a, b, s in self.clipped(thread, begin, end)
        )

    def path(self, thread, begin, end):
        """Steps as (time, duration, state, cause)."""
        steps, born = [], min(self.rows[thread][0][0], end)
        if begin < born:
            starter = self.starters.get(thread)
            steps += self.path(starter, begin, born) if starter else [(begin, born - begin, "unknown", None)]
        for a, b, state in self.clipped(thread, begin, end):
            steps += self.path(state.waker, a, b) if state.waker else [(a, b - a, state.state, state.cause)]
        return steps
