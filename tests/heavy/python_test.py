"""The Python package: the modules of tests/python, in an interpreter that has the data frame libraries."""

import unittest

from python_package import TESTS, run_python

# These start other interpreters, or a JVM, and so run with no sanitizer.
PLAIN = ["parquet_test", "examples_test"]


class Package(unittest.TestCase):
    def test_in_this_build(self):
        modules = {path.stem for path in TESTS.glob("*_test.py")} - {*PLAIN, "spark_test"}
        self.assertEqual(run_python("-m", "unittest", *sorted(modules)), 0)

    def test_as_a_program(self):
        self.assertEqual(run_python("-m", "unittest", *PLAIN, is_plain=True), 0)
