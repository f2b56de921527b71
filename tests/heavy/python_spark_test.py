"""The Spark data source, on a cluster of two executors."""

import unittest

from python_package import run_python


class Spark(unittest.TestCase):
    def test_cluster(self):
        self.assertEqual(run_python("-m", "unittest", "spark_test", is_plain=True), 0)
