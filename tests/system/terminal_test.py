"""On a terminal, no text from a trace moves the cursor or forges a line."""

import contextlib
import json
import os
import pty
import re
import select
import subprocess
import tty
from unittest import mock

import mock_relay
from handmade import TraceCase, runnel

HOSTILE = "\nforged\r\t\b\x0b\x1b[2J\x7f\u009b2J\u0085\u2028\u202e."
CONTROLS = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028-\u202e\udc80-\udc9f]")
QUOTED = '"' + "".join(f"\\{byte:03o}" for byte in HOSTILE.encode() + b"\x9b") + '"'
METADATA = f"""/* CTF 1.8 */
typealias integer {{ size = 8; }} := u8;
trace {{ major = 1; minor = 8; byte_order = le; }};
env {{ hostname = {QUOTED}; procname = {QUOTED}; domain = {QUOTED}; tracer_name = {QUOTED}; }};
clock {{ name = {QUOTED}; }};
stream {{ event.header := struct {{ u8 timestamp; }}; }};
event {{ name = {QUOTED}; model.emf.uri = {QUOTED}; fields := struct {{ enum : u8 {{ {QUOTED} }} e; string s; }}; }};
"""


def on_terminal(*words, name="runnel"):
    """Standard output and standard error together, as the terminal gets them."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    command, shown = [name, *map(str, words)], b""
    environment = {**os.environ, "TERM": "dumb"}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        env=environment,
        executable=os.environ["RUNNEL"],
    ):
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                shown += chunk
    # A slow run shows its progress, and wipes that line again.
    return re.sub(r"(\r[ -~]*)+\r(\x1b\[K)?|\r\x1b\[K", "", shown.decode(errors="surrogateescape"))


class Terminal(TraceCase):
    def setUp(self):
        self.root = self.folder()
        (self.root / HOSTILE).mkdir()
        (self.root / HOSTILE / "metadata").write_text(METADATA)
        (self.root / HOSTILE / HOSTILE).write_bytes(b"\1\0" + HOSTILE.encode() + b"\x9b\0")

    def imported(self, *events):
        folder = self.folder()
        (folder / "in").write_text(json.dumps(events))
        self.assertEqual(runnel("import", folder / "in", "-w", folder / "trace").returncode, 0)
        return folder / "trace"

    def assert_harmless(self, *words, colours=False, **options):
        shown = on_terminal(*words, **options)
        self.assertIn("forged", shown, words)
        self.assertNotIn("\nforged", shown, words)
        self.assertEqual(
            CONTROLS.findall(re.sub("\x1b\\[[0-9]+m", "", shown) if colours else shown), [], words
        )
        return shown

    def test_every_command_and_format(self):
        named = self.imported({"time": 1, "name": HOSTILE, "fields": {HOSTILE: [{HOSTILE: HOSTILE}]}})
        for trace in (self.root, named):
            for words in (["-f", "all"], ["--format=jsonl"], ["--format=csv"], ["inspect"], ["info"]):
                self.assert_harmless(*words, trace)
            self.assert_harmless("info", "--json", trace)
            self.assertIn("\x1b[1m", self.assert_harmless("--color=always", trace, colours=True))
            self.assert_harmless("sql", trace)
            for form in ("table", "csv", "jsonl"):
                self.assert_harmless("sql", trace, "--format", form, "-q", "select * from events")
        self.assertEqual(json.loads(on_terminal("--format=jsonl", named))["name"], HOSTILE)

    def test_threads_and_spans(self):
        def switch(time, old, new):
            fields = {"prev_comm": HOSTILE, "prev_tid": old, "next_comm": HOSTILE, "next_tid": new}
            return {"time": time, "name": "sched_switch", "packet": {"cpu_id": 0}, "fields": fields}

        pair = [
            {"time": 2 + n, "name": HOSTILE + end, "packet": {"cpu_id": 0}}
            for n, end in enumerate(("_begin", "_end"))
        ]
        trace = self.imported(switch(1, 5, 6), *pair, switch(9, 6, 5))
        for command in ("spans", "cpu"):
            self.assert_harmless(command, trace)
            self.assert_harmless(command, "--json", trace)

    def test_no_progress_is_shown_while_results_go_to_a_pipe(self):
        (self.root / HOSTILE / HOSTILE).write_bytes(b"\1\0text\0" * 50_000)
        ours, theirs = pty.openpty()
        with contextlib.ExitStack() as stack:
            stack.callback(os.close, ours)
            stack.callback(os.close, theirs)
            for words in (["print"], ["sql", "-q", "select * from events"]):
                command = [os.environ["RUNNEL"], *words, self.root, "-w", "-"]
                stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs))
            # Nobody reads the pipes, so both are still running when progress would be due.
            self.assertEqual(select.select([ours], [], [], 1.5)[0], [])

    def test_messages(self):
        (self.root / HOSTILE / HOSTILE).write_bytes(b"\1\0cut")
        for command in ("count", "check", "inspect"):
            self.assertIn("cut short", self.assert_harmless(command, self.root))
        self.assert_harmless("check", self.trace(METADATA + "event { /* forged \x1b[2J\r */ \u009b }"))

    def test_the_folders_that_are_named_after_a_trace(self):
        self.assertIn(
            "Created",
            self.assert_harmless("-o", "ctf", "-w", self.folder() / "new", self.root, name="babeltrace2"),
        )

    def test_metadata_keeps_only_its_own_layout(self):
        trace = self.trace("/* CTF 1.8 */\r\n\t/* \x1b[2J \r \u009b */\n")
        for words in (["metadata"], ["-o", "ctf-metadata"]):
            self.assertEqual(
                on_terminal(*words, trace).rstrip(), "/* CTF 1.8 */\r\n\t/* \\x1b[2J \\x0d \\u009b */"
            )
        self.assertEqual(runnel("metadata", trace).stdout, (trace / "metadata").read_bytes())

    def test_the_sessions_of_a_relay(self):
        listed = mock_relay.MockRelay._list

        def hostile(relay):
            return listed(relay).replace(
                relay.url.split("/")[-1].encode().ljust(60, b"\0"), HOSTILE.encode().ljust(60, b"\0")
            )

        with mock.patch.object(mock_relay.MockRelay, "_list", hostile):
            relay = mock_relay.MockRelay(b"")
            self.addCleanup(relay.close)
            self.assert_harmless(relay.address)

    def test_a_pipe_gets_what_babeltrace2_prints(self):
        trace = self.trace(
            METADATA.replace(QUOTED, '"a\\n\\tb"').replace(
                'name = "a\\n\\tb"; };', "name = c; freq = 1000; };"
            ),
            data="\1\0\u009b\u202e\0",
        )
        peer = subprocess.run(["babeltrace2", trace], capture_output=True, check=True)
        self.assertIn(b"a\n\tb", peer.stdout)
        self.assertEqual(runnel(trace).stdout, peer.stdout)
