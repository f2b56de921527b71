"""The man pages, and completion in real shells, hold every command and option of the help."""

import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_PLAIN_BUILD"])
COMMANDS = sorted(path.stem for path in (ROOT / "cli/commands").glob("*.c"))


def help_of(command):
    return subprocess.check_output([BUILD / "runnel", command, "--help"], text=True)


def options_of(command):
    return set(re.findall(r"(?m)^(?:  -., |      )(--\S+)", help_of(command)))


@unittest.skipUnless(shutil.which("groff"), "groff is not installed")
class ManPages(unittest.TestCase):
    def render(self, name):
        command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", BUILD / f"man1/{name}.1"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        return " ".join(done.stdout.split())

    def test_the_overview_leads_to_every_command(self):
        self.assertEqual(re.findall(r"runnel-(\w+)\(1\)", self.render("runnel")), COMMANDS)

    def test_a_page_holds_every_line_of_the_help(self):
        for command in COMMANDS:
            page = self.render(f"runnel-{command}").lower()
            for line in help_of(command).lower().removeprefix("usage:").splitlines():
                self.assertIn(" ".join(line.removeprefix("exit status:").split()).rstrip(":"), page)


class Completion:
    """Types into an interactive shell. There, ^T shows the line being edited and then empties it."""

    shell = setup = None

    def setUp(self):
        if not shutil.which(self.shell[0]):
            self.skipTest(f"{self.shell[0]} is not installed")
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (home / "my-trace").mkdir()
        (home / "setup").write_text(self.setup)
        shutil.copy(ROOT / "packaging/completion.zsh", home / "_runnel")
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        environment = {
            "PATH": f"{BUILD}:/usr/bin:/bin",
            "HOME": home,
            "TERM": "dumb",
            "COLUMNS": "200",
            "LINES": "500",
        }
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
        process = subprocess.Popen(["setsid", "--ctty", *self.shell], cwd=home, env=environment, **ends)
        os.close(other_end)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.exchange("source ./setup\n", "ready> ")

    def exchange(self, keys, end):
        os.write(self.terminal, keys.encode())
        screen = ""
        while not re.search(end, screen, re.DOTALL):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], screen)
            screen += os.read(self.terminal, 65536).decode()
        return screen

    def press_tab(self, line):
        return self.exchange(f"{line}\t\x14", r"<<.*>>.*ready> ")

    def test_words_are_completed(self):
        rows = [
            ("runnel meta", "runnel metadata"),
            ("runnel help cou", "runnel help count"),
            ("runnel my-t", "runnel my-trace/"),
            ("runnel count my-t", "runnel count my-trace/"),
            ("runnel --no-d", "runnel --no-delta"),
            ("runnel my-trace --no-d", "runnel my-trace --no-delta"),
            ("runnel count --no-d", "runnel count --no-d"),
            ("runnel print --format js", "runnel print --format jsonl"),
            ("runnel print --format=js", "runnel print --format=jsonl"),
            ("runnel print -i lt", "runnel print -i lttng-live"),
            ("runnel print --key-file my-t", "runnel print --key-file my-trace/"),
        ]
        for typed, want in rows:
            self.assertEqual(re.findall(r"<<(.*?) ?>>", self.press_tab(typed)), [want])

    def test_every_command_is_offered(self):
        self.assertLessEqual(set(COMMANDS), set(self.press_tab("runnel ").split()))

    def test_every_option_is_offered(self):
        for command in COMMANDS:
            offered = set(re.findall(r"--[\w-]+", self.press_tab(f"runnel {command} --")))
            self.assertLessEqual(options_of(command), offered)
            self.assertIn("--help", offered)


class Bash(Completion, unittest.TestCase):
    shell = ("bash", "--norc", "-i")
    setup = f"""
        source '{ROOT}/packaging/completion.bash'
        bind 'set show-all-if-ambiguous on'
        bind 'set page-completions off'
        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='
        PS1='ready> '
    """


class Zsh(Completion, unittest.TestCase):
    shell = ("zsh", "-f", "-i")
    setup = """
        fpath=($HOME $fpath)
        autoload compinit && compinit -u -D
        show() { print -r "<<$BUFFER>>"; zle send-break }
        zle -N show
        bindkey -e '^T' show
        LISTMAX=1000 PS1='ready> '
    """
