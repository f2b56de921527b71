"""What the viewer's server refuses, and how it starts and ends."""

import json
import os
import socket
import stat
from pathlib import Path
from unittest import mock

from lttng_daemon import wait_until
from streaming import METADATA, SECONDS, append, packet
from viewer_client import ViewerTest

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


class SmallTrace(ViewerTest):
    def setUp(self):
        super().setUp()
        self.trace = self.work / "trace"
        append(self.trace / "metadata", METADATA)
        append(self.trace / "stream", packet(0, [10, 20, 30]))

    def thread_count(self):
        return len(os.listdir(f"/proc/{self.command.process.pid}/task"))


class Refusals(SmallTrace):
    def setUp(self):
        super().setUp()
        self.client = self.view(self.trace, "-j1")
        self.client.await_status()

    def test_every_request_needs_the_token(self):
        token = self.client.token
        wrong = [None, "Bearer", token, f"Basic {token}", f"Bearer {token[:-1]}", f"Bearer {token}0"]
        wrong.append(f"Bearer {token[:-1]}g")
        paths = ["status", "tracks", "names", "tiles", "events", "jobs/1", "nothing", f"status?token={token}"]
        for value in wrong:
            for method, path in [*(("GET", path) for path in paths), ("POST", "jobs"), ("DELETE", "jobs/1")]:
                status, _, _ = self.client.send(method, f"/api/{path}", Authorization=value)
                self.assertEqual(status, 401, (value, path))

    def test_only_a_loopback_host_is_answered_on_any_port(self):
        rows = {
            "127.0.0.1": 200,
            "localhost:9": 200,
            "LOCALHOST": 200,
            "[::1]:8000": 200,
            "site.invalid": 403,
        }
        rows |= {
            "localhost.site.invalid": 403,
            "127.0.0.1.site.invalid:80": 403,
            "localhost:1@site.invalid": 403,
        }
        for host, wanted in rows.items():
            self.assertEqual(self.client.send("GET", "/api/status", Host=host)[0], wanted, host)
        self.assertEqual(self.client.send("GET", "/", Host="site.invalid")[0], 403)

    def test_an_origin_must_be_the_host(self):
        rows = {"http://localhost:7": 200, "http://localhost:8": 403, "https://localhost:7": 403, "null": 403}
        for origin, wanted in rows.items():
            status, _, headers = self.client.send("GET", "/api/status", Host="localhost:7", Origin=origin)
            self.assertEqual(status, wanted, origin)
            self.assertIsNone(headers["Access-Control-Allow-Origin"])

    def test_it_listens_on_loopback_alone(self):
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        listening = [row[1] for row in rows if row[1].endswith(f":{self.client.port:04X}") and row[3] == "0A"]
        self.assertEqual(listening, [f"{socket.htonl(0x7F000001):08X}:{self.client.port:04X}"])

    def test_answers_allow_only_our_own_files_and_no_frame(self):
        for path in "/", "/api/status", "/nothing":
            _, body, headers = self.client.send("GET", path)
            self.assertIn("default-src 'self'", headers["Content-Security-Policy"])
            self.assertIn("frame-ancestors 'none'", headers["Content-Security-Policy"])
            self.assertEqual((headers["X-Content-Type-Options"], headers["Set-Cookie"]), ("nosniff", None))
            self.assertNotIn(self.client.token.encode(), body)

    def test_no_path_leads_to_the_disk(self):
        for path in f"{self.trace}/metadata", f"/../..{self.trace}/metadata", "/%2e%2e/CMakeLists.txt":
            self.assertEqual(self.client.send("GET", path)[0], 404, path)

    def test_oversized_requests_are_refused(self):
        self.assertEqual(self.client.send("POST", "/api/jobs", **{"Content-Length": "65537"})[0], 413)
        self.assertEqual(self.client.send("GET", "/api/status", Filler="x" * 66000)[0], 400)
        self.assertEqual(self.client.get("status")["events"], 3)

    def test_bad_parameters_are_named(self):
        rows = [
            ("tiles?zoom=1&first=0", 400, "lanes"),
            ("tiles?lanes=0,,1&zoom=1&first=0", 400, "lanes"),
            ("tiles?lanes=" + "0," * 256 + "0&zoom=1&first=0", 400, "at most 256"),
            ("tiles?lanes=0&zoom=55&first=0", 400, "zoom"),
            ("tiles?lanes=0&zoom=54&first=2", 400, "first"),
            ("tiles?lanes=0&zoom=54&first=1&count=2", 400, "count"),
            ("tiles?lanes=0,0&zoom=0&first=0&count=2049", 400, "count"),
            ("tiles?lanes=99&zoom=1&first=0", 404, "no lane 99"),
            ("item?lane=0", 400, "time"),
            ("item?lane=99&number=0", 404, "no lane 99"),
            ("tracks?parent=99", 404, "no track 99"),
            ("events?time=9223372036854775808", 400, "time"),
            ("events?limit=1001", 400, "limit"),
            ("events?direction=up", 400, "direction"),
            ("events?where=n%20%3E", 400, "filter:1:"),
            ("events?where=nn%3D%3D1", 400, "nn"),
            ("events?where=n%00", 400, "parameters"),
            ("jobs/7", 404, "no job 7"),
            ("jobs", 405, "method"),
        ]
        for path, wanted, text in rows:
            status, body, _ = self.client.send("GET", f"/api/{path}")
            self.assertEqual(status, wanted, path)
            self.assertIn(text, json.loads(body)["error"], path)

    def test_sql_only_queries(self):
        made = self.work / "made.db"
        for query in (
            f"ATTACH '{made}' AS other",
            f"SELECT 1; VACUUM INTO '{made}'",
            f"PRAGMA temp_store_directory = '{self.work}'",
            "SELECT * FROM pragma_database_list",
            "CREATE TABLE copy AS SELECT * FROM events",
            "DELETE FROM events",
            f"SELECT load_extension('{made}')",
            "SELECT fts3_tokenizer('simple')",
        ):
            self.assertEqual(self.client.job(kind="sql", query=query)["state"], "failed", query)
        self.assertFalse(made.exists())
        self.assertEqual(self.client.rows(kind="sql", query="SELECT sum(n) AS s\nFROM step"), [{"s": "60"}])

    def test_slow_jobs_block_nothing_are_bounded_and_can_be_cancelled(self):
        idle_count = self.thread_count()
        numbers = [self.client.start_job(kind="sql", query=ENDLESS) for _ in range(8)]
        self.assertEqual(self.client.send("POST", "/api/jobs", "kind=spans")[0], 429)
        self.assertEqual(len(self.client.get("events")["events"]), 3)
        for number in numbers:
            self.assertEqual(self.client.send("DELETE", f"/api/jobs/{number}")[:2], (200, b"{}"))
            self.assertEqual(self.client.send("GET", f"/api/jobs/{number}")[0], 404)
        wait_until(lambda: self.thread_count() <= idle_count, "the jobs to end", SECONDS)
        self.client.start_job(kind="sql", query=ENDLESS)
        self.assertEqual((self.command.interrupt(), self.command.messages), (0, ""))

    def test_a_request_is_cancelled_when_its_connection_ends(self):
        request = (
            f"GET /api/status?after={self.client.get('status')['version']} HTTP/1.1\r\nHost: localhost\r\n"
        )
        with socket.create_connection(("127.0.0.1", self.client.port), SECONDS) as connection:
            connection.sendall(f"{request}Authorization: Bearer {self.client.token}\r\n\r\n".encode())
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as answer:
                self.assertIn(b"cancelled", answer.read())

    def test_old_jobs_make_room(self):
        numbers = [self.client.job(kind="spans")["id"] for _ in range(33)]
        statuses = [self.client.send("GET", f"/api/jobs/{number}")[0] for number in numbers]
        self.assertEqual(statuses, [404] + [200] * 32)


class Starting(SmallTrace):
    def test_the_browser_gets_a_private_file_and_not_the_token(self):
        browser, said = self.work / "browser", self.work / "said"
        browser.write_text(f'#!/bin/sh\necho "$@" >{said}.part && mv {said}.part {said}\n')
        browser.chmod(0o755)
        with mock.patch.dict(os.environ, BROWSER=str(browser)):
            client = self.view(self.trace, browses=True)
        wait_until(said.exists, "the browser", SECONDS)
        page = Path(said.read_text().strip())
        self.assertNotIn(client.token, str(page))
        self.assertIn(f"url=http://127.0.0.1:{client.port}/#token={client.token}", page.read_text())
        self.assertEqual(stat.S_IMODE(page.parent.stat().st_mode), 0o700)
        client.await_status()
        self.assertEqual((self.command.interrupt(), os.listdir(self.temporary)), (0, []))

    def test_it_serves_without_a_browser(self):
        with mock.patch.dict(os.environ, BROWSER=str(self.work / "none")):
            client = self.view(self.trace, browses=True)
        self.command.await_message("open the address in a browser")
        self.assertEqual(client.await_status()["state"], "complete")

    def test_a_port_can_be_chosen_and_each_run_has_its_own_token(self):
        first = self.view(self.trace)
        first.await_status()
        taken = self.finished("view", self.trace, "--no-browser", "--port", first.port, status=2)
        self.assertIn(f"cannot listen on 127.0.0.1:{first.port}", taken.messages)
        self.command.interrupt()
        second = self.view(self.trace, "--port", first.port)
        self.assertEqual(second.port, first.port)
        self.assertNotEqual(second.token, first.token)

    def test_no_address_is_printed_for_what_cannot_be_opened(self):
        for words in [self.work / "none"], [self.trace, "--event=none"], [self.trace, "--port=65536"]:
            self.assertEqual(self.finished("view", "--no-browser", *words, status=2).lines, [])
