"""Every trace of the suites gives, as Python's events, as tables and in parts, what the command prints."""

import sys

from python_package import TESTS, run_python

if __name__ == "__main__":
    sys.exit(run_python(TESTS / "sweep.py", sys.argv[1]))
