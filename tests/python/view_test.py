"""The viewer, started from Python."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from kit import START, write_requests

import runnel
from viewer_client import Client


class View(unittest.TestCase):
    def setUp(self):
        work = self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        path = os.pathsep.join([str(Path(os.environ["RUNNEL"]).parent), os.environ["PATH"]])
        self.enterContext(mock.patch.dict(os.environ, PATH=path, XDG_CACHE_HOME=str(work / "cache")))
        self.trace = runnel.open(write_requests(work / "trace", 10), clock_offset_ns=-7)

    def test_it_shows_the_selection_with_the_options_of_opening(self):
        with self.trace.view(
            "*_begin", where="id != 3", begin=START + 1993, end=START + 4993, browser=False
        ) as viewer:
            client = Client(viewer.url)
            times = [int(event["time"]) - START for event in client.get("events")["events"]]
            self.assertEqual(times, [1993, 3993, 4993])
            self.assertIn(f'href="{viewer.url}"', viewer._repr_html_())
        self.assertRaises(ConnectionError, client.get, "status")

    def test_rules_add_spans(self):
        with self.trace.view(rules=[("*_end", "*_begin")], browser=False) as viewer:
            self.assertEqual(len(Client(viewer.url).rows(kind="spans")), 2)

    def test_a_source_that_grows_is_followed(self):
        with runnel.open(self.work / "trace", follow=True).view(browser=False) as viewer:
            client = Client(viewer.url)
            client.await_status(lambda status: status["events"] == 20)
            write_requests(self.work / "trace/later", 15)
            self.assertTrue(client.await_status(lambda status: status["events"] == 50)["is_live"])

    def test_a_part_is_refused(self):
        self.assertRaisesRegex(runnel.UsageError, "a part", runnel.open(self.trace.parts()[0]).view)

    def test_a_refusal_is_raised(self):
        with self.assertRaisesRegex(runnel.UsageError, 'no event is named "nothing"'):
            self.trace.view("nothing", browser=False)
