"""`runnel gen --runtime`, and what librunnel-rt needs from a program."""

import json
import os
import re
import time
from pathlib import Path

from recording import BUILD, RUNNEL, RecordingTest

ROOT = Path(__file__).resolve().parents[2]
SANITIZE = [f"-fsanitize={name}" for name in [os.environ["RUNNEL_SANITIZE"]] if name]
SHARED = [f"-L{BUILD}", "-lrunnel-rt", f"-Wl,-rpath,{BUILD}"]

CONFIG = """--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml, stdmisc.yaml]
    native-byte-order: big-endian
    data-stream-types:
      default:
        %s
        event-record-common-context-field-type: {class: structure, members: [{user: uint8}]}
        event-record-types:
          noisy: {log-level: 14}
          sample:
            payload-field-type:
              class: structure
              members:
                - volts: double
                - values: {field-type: {class: dynamic-array, element-field-type: sint16}}
"""

PROGRAM = """#define APP_MAX_LOG_LEVEL 6
#include "app.h"
#include <unistd.h>
int main(int argc, char **argv)
{
    static const int16_t values[] = { -2, 300 };
    (void)argv;
    app_trace_noisy(1);
    app_trace_sample(2, 0.25, 2, values);
    if (argc > 1)
        usleep(4400000); /* Longer than the short header can tell. */
    app_trace_sample(3, -1.0, 0, values);
    return 0;
}
"""
SAMPLES = [(2, 0.25, [-2, 300]), (3, -1.0, [])]


class Generated(RecordingTest):
    def write(self, name, text):
        (self.work / name).write_text(text + "\n")
        return self.work / name

    def gen(self, config, *options, prefix="app_"):
        folders = [f"--code-dir={self.work}", f"--headers-dir={self.work}", f"--metadata-dir={self.work}"]
        return ["gen", "--runtime", f"--prefix={prefix}", *folders, *options, self.write("config", config)]

    def compile(self, name, *words):
        strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-D_DEFAULT_SOURCE"]
        includes = [f"-I{ROOT}/include", f"-I{ROOT}/runtime"]
        self.succeed(os.environ["RUNNEL_CC"], *strict, *SANITIZE, *includes, "-o", self.work / name, *words)
        return self.work / name

    def events(self):
        return [
            json.loads(line) for line in self.succeed(RUNNEL, "--format=jsonl", self.out).stdout.splitlines()
        ]

    def check_samples(self, *arguments, options=(), libraries=SHARED):
        self.succeed(RUNNEL, *self.gen(CONFIG % "", *options))
        self.assertFalse((self.work / "metadata").exists())
        program = self.compile(
            "app", "-std=c99", self.write("main.c", PROGRAM), self.work / "app.c", *libraries
        )
        self.succeed(program, *arguments, output=self.out)
        events = self.events()
        self.assertEqual(
            [(e["context"]["user"], e["fields"]["volts"], e["fields"]["values"]) for e in events], SAMPLES
        )
        return events

    def test_times_are_unix_times_even_after_a_long_pause(self):
        start = time.time_ns()
        first, second = self.check_samples("pause", libraries=[BUILD / "librunnel-rt.a", "-pthread"])
        self.assertGreater(second["time"] - first["time"], 4.4e9)
        self.assertLess(start, first["time"])
        self.assertLess(second["time"], time.time_ns())
        self.assertEqual(self.peer_counts(self.out), (2, 0))

    def test_ctf2(self):
        self.check_samples(options=["--to=ctf2"])
        self.assertEqual(next(self.out.glob("*/metadata")).read_bytes()[:1], b"\x1e")

    def test_the_tracer_is_c_plus_plus_too(self):
        self.succeed(RUNNEL, *self.gen(CONFIG % ""))
        self.compile("cxx.o", "-xc++", "-c", self.work / "app.c")

    def test_a_plugin_has_its_own_tracer_and_may_be_unloaded(self):
        self.succeed(RUNNEL, *self.gen(CONFIG % ""))
        source = self.write("plugin.c", '#include "app.h"\nvoid work(void) { app_trace_noisy(7); }\n')
        plugin = self.compile("plugin.so", "-shared", "-fPIC", source, self.work / "app.c", *SHARED)
        host = """#include <dlfcn.h>
            int main(int argc, char **argv) {
                for (int i = 0; i < argc; i++) {
                    void *plugin = dlopen(argv[1], RTLD_NOW), (*work)(void);
                    *(void **)&work = dlsym(plugin, "work");
                    work();
                    dlclose(plugin);
                }
            }\n"""
        self.succeed(self.compile("host", self.write("host.c", host), "-ldl"), plugin, output=self.out)
        self.assertEqual([event["context"]["user"] for event in self.events()], [7, 7])

    def test_what_the_runtime_cannot_write_is_refused(self):
        extra = CONFIG % "packet-context-field-type-extra-members: [{cpu_id: uint8}]"
        self.refuse(1, '"cpu_id": the runtime fills in this scope', *self.gen(extra))
        second = CONFIG % "" + "      second: {event-record-types: {other: {}}}\n"
        self.refuse(1, "one data stream type, not 2", *self.gen(second))

    def test_the_library_needs_only_libc_and_shows_only_its_api(self):
        needed = re.findall(
            r"NEEDED.*\[(.*)\]", self.succeed("readelf", "-d", BUILD / "librunnel-rt.so").stdout
        )
        self.assertEqual(
            [name for name in needed if not re.match(r"libc\.|libpthread|ld-|lib\w*san", name)], []
        )
        symbols = self.succeed("nm", "-g", "--defined-only", BUILD / "librunnel-rt.a").stdout
        names = re.findall(r" T (\w+)", symbols)
        self.assertIn("runnel_rt_start", names)
        self.assertEqual([name for name in names if not name.startswith("runnel_rt_")], [])
