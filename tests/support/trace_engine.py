"""Chromium's trace engine, driven through its debugging pipe. It needs no network and opens no port."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from unittest import SkipTest

PAGE = "devtools://devtools/bundled/devtools_app.html"

COUNT = """async (text) => {
  const Trace = await import('./models/trace/trace.js');
  const model = Trace.TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(text).traceEvents);
  const parsed = model.parsedTrace(), data = parsed.data ?? parsed, threads = [];
  for (const [pid, process] of data.Renderer.processes)
    for (const [tid, thread] of process.threads) {
      const slices = thread.entries.filter(entry => entry.ph === 'X');
      const placed = slices.filter(entry => data.Renderer.entryToNode.has(entry));
      threads.push({pid, tid, name: thread.name, slices: slices.length, placed: placed.length,
                    depth: thread.tree?.maxDepth ?? 0});
    }
  return threads;
}"""


class Chromium:
    def __init__(self, folder):
        if not shutil.which("chromium"):
            raise SkipTest("chromium is not installed")
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        theirs = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_in, their_out)]
        flags = ["--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--no-first-run"]
        flags += ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        flags += [
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={folder}",
            "--window-size=1500,900",
        ]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec chromium "$@" 3<&{theirs[0]} 4>&{theirs[1]}', "bash", *flags],
            pass_fds=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(folder)},
        )
        for end in (their_in, their_out, *theirs):
            os.close(end)
        self.out, self.into = os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb")
        self.pending, self.serial, self.session = b"", 0, {}

    def __enter__(self):
        target = self.call("Target.createTarget", url=PAGE)["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        deadline = time.monotonic() + 120
        while not self.run("() => location.protocol === 'devtools:' && document.readyState === 'complete'"):
            if time.monotonic() > deadline:
                raise TimeoutError("the page of the developer tools did not load")
            time.sleep(0.2)
        return self

    def __exit__(self, *_):
        self.out.close()
        try:
            self.process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.into.close()

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.out.write(json.dumps(request).encode() + b"\0")
        self.out.flush()
        while True:
            while b"\0" not in self.pending:
                block = self.into.read1(1 << 20)
                if not block:
                    raise RuntimeError("chromium has ended")
                self.pending += block
            text, _, self.pending = self.pending.partition(b"\0")
            reply = json.loads(text)
            if reply.get("id") == self.serial:
                if "error" in reply:
                    raise RuntimeError(reply["error"])
                return reply["result"]

    def run(self, function, *arguments):
        source = f"({function})(...{json.dumps(arguments)})"
        reply = self.call("Runtime.evaluate", expression=source, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"])
        return reply["result"].get("value")

    def threads(self, text):
        """For each thread that the engine finds: its slices, and how many of them it could nest."""
        return self.run(COUNT, text)
