"""What the viewer calls its tracks."""

from made_kernel import Layout
from made_recordings import write_traces
from viewer_client import ViewerTest


class Labels(ViewerTest):
    def test_a_thread_that_is_only_woken_has_its_name(self):
        layout = Layout()
        switch = {"prev_comm": "a", "prev_tid": 5, "prev_state": 1, "next_comm": "b", "next_tid": 6}
        events = [
            layout.event(10, "sched_switch", **switch),
            layout.event(20, "sched_waking", tid=7, comm="sleeper", target_cpu=0),
            layout.event(30, "tick"),
        ]
        files = {"metadata": layout.metadata(), "channel_0": layout.packet(events)}
        client = self.view(write_traces(self.work / "trace", t=files))
        client.await_status()
        self.assertEqual(
            [track["label"] for track in client.get("tracks", match=" 7")["tracks"]], ["sleeper 7"]
        )
