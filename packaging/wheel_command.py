#!python
"""Starts the command of a self-contained wheel, which lies beside the package so as to find its libraries."""

import os
import signal
import sys
from importlib.util import find_spec

package = find_spec("runnel")
if not package or not package.origin:
    sys.exit("error: this Python does not find the package runnel")
# Python ignores these signals, and a program that is recorded would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(f"{os.path.dirname(package.origin)}.scripts/runnel", sys.argv)
