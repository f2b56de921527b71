"""Generating a tracer in a scratch folder, and building, running and reading a program around it."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLATFORMS = ROOT / "runtime/platforms"
TAG = "--- !<tag:barectf.org,2020/3/config>\n"
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wcast-qual", "-pedantic", "-Werror"]
RUNNEL = os.environ.get("RUNNEL", "runnel")

# Between start() and finish(), a program traces through `ctx` into the file `stream`, at the time `now`.
PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "barectf.h"
#include "runnel_posix.c"

RUNNEL_PLATFORM(tracer, barectf_, default, (&platform->ctx))
static struct tracer tracer;
static struct barectf_default_ctx *const ctx = &tracer.ctx;
static struct runnel_posix file;
static uint64_t now;
static void (*on_clock)(void);

static __typeof__(ctx->parent.cbs.cpu_clock_get_value(0)) read_clock(void *data)
{
    if (on_clock)
        on_clock();
    return now;
}

static void start_on(struct runnel_backend *backend)
{
    tracer_start(&tracer, backend, (struct barectf_platform_callbacks){ read_clock });
}

static void start(uint32_t size)
{
    start_on(runnel_posix_open(&file, "stream", malloc(size), size));
}

/* Prints the number of discarded events. */
static void finish(void)
{
    barectf_flush(ctx);
    free(file.backend.packet);
    printf("%u\\n", barectf_discarded_event_records_count(ctx));
    if (runnel_posix_close(&file))
        exit(1);
}
"""


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def seeds(count):
    """RUNNEL_SEEDS=FIRST:END tries others."""
    return range(*map(int, os.environ.get("RUNNEL_SEEDS", f"0:{count}").split(":")))


def structure(**members):
    """A member is the name of an alias, or a field type."""
    items = [{name: t if isinstance(t, str) else {"field-type": t}} for name, t in members.items()]
    return {"class": "structure", "members": items}


def configuration(events, stream=None, clock_type="uint64_t", order="le"):
    """Version 3 text for one stream, `default`, with a clock, `cpu`. An event is given as its payload."""
    default = {
        "$is-default": True,
        "$default-clock-type-name": "cpu",
        "event-record-types": {
            name: {"payload-field-type": event} if "class" in event else event
            for name, event in events.items()
        },
    }
    trace_type = {
        "$include": ["stdint.yaml", "stdreal.yaml", "stdmisc.yaml"],
        "native-byte-order": order,
        "clock-types": {"cpu": {"$c-type": clock_type}},
        "data-stream-types": {"default": default | (stream or {})},
    }
    return TAG + json.dumps({"trace": {"type": trace_type}}, indent=1)


class Workshop:
    """A folder with a tracer's sources. Programs run in its `trace` folder, beside the metadata."""

    def __init__(self, test):
        scratch = tempfile.TemporaryDirectory()
        test.addCleanup(scratch.cleanup)
        self.path = Path(scratch.name)
        self.trace = self.path / "trace"
        self.trace.mkdir()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def attempt(self, *words, cwd=None):
        return subprocess.run(words, cwd=cwd or self.path, capture_output=True, errors="replace", timeout=120)

    def call(self, *words, cwd=None):
        done = self.attempt(*words, cwd=cwd)
        if done.returncode:
            raise AssertionError(f"{words} ended with {done.returncode}:\n{done.stderr[:1500]}")
        return done.stdout

    def generate(self, text, *options, tool=RUNNEL, name="tracer.yaml"):
        self.call(tool, "gen", "-m", "trace", *options, self.write(name, text).name)
        return self

    def build(self, main, *flags, compiler="cc"):
        sources = sorted(path.name for path in self.path.glob("*.c") if path.name != "main.c")
        self.call(
            compiler,
            "-I.",
            f"-I{PLATFORMS}",
            "-D_GNU_SOURCE",
            self.write("main.c", main),
            *sources,
            *flags,
            "-o",
            "main",
        )
        return self

    def record(self, body, *flags, before="", compiler="cc", emulator=()):
        """Runs `body` as the main function after PRELUDE, and returns the numbers that it prints."""
        self.build(f"{PRELUDE}{before}\nint main(void)\n{{\n{body}\n}}\n", *flags, compiler=compiler)
        return [int(word) for word in self.run(emulator=emulator).split()]

    def run(self, *arguments, emulator=()):
        return self.call(*emulator, self.path / "main", *arguments, cwd=self.trace)

    def events(self, *where):
        lines = self.call(RUNNEL, "print", "--format", "jsonl", *(where or ["trace"]))
        return [json.loads(line) for line in lines.split("\n") if line]

    def payloads(self):
        return [event["fields"] for event in self.events()]

    def babeltrace(self):
        """One stream after another, as babeltrace2 merges only those whose clocks are alike."""
        shown = ""
        for stream in sorted(path for path in self.trace.iterdir() if path.name != "metadata"):
            with tempfile.TemporaryDirectory() as alone:
                for path in stream, self.trace / "metadata":
                    shutil.copy(path, alone)
                shown += self.call("babeltrace2", "--clock-cycles", "--no-delta", "-f", "loglevel", alone)
        return shown

    def check_warnings(self, source="barectf.c", compilers=(("gcc", "-std=c89", "-O1"), ("g++", "-xc++"))):
        for compiler in compilers:
            self.call(*compiler, *WARNINGS, "-S", source, "-o", os.devnull)
