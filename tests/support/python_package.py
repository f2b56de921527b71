"""Runs the Python that has pyarrow, pandas, polars, DuckDB and Spark, with the package of a build."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import SkipTest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = ROOT / "build/conda/python/bin/python"
TESTS = ROOT / "tests/python"


def python() -> Path:
    if not PYTHON.exists():
        raise SkipTest("`./dev install python` installs what the Python package's tests need")
    return PYTHON


def sanitizer_variables() -> dict[str, str]:
    """The interpreter is not built with ASan, whose library must yet come first."""
    if "address" not in os.environ.get("RUNNEL_SANITIZE", ""):
        return {}
    compiler = os.environ["RUNNEL_CC"]
    name = f"libclang_rt.asan-{os.uname().machine}.so" if "clang" in compiler else "libasan.so"
    runtime = subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()
    return {
        "LD_PRELOAD": f"{runtime} {PYTHON.parents[1] / 'lib/libstdc++.so.6'}",
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
    }


def run_python(*words: str | Path, is_plain: bool = False) -> int:
    """`is_plain` takes the build with no sanitizer."""
    build = Path(os.environ["RUNNEL_PLAIN_BUILD" if is_plain else "RUNNEL_BUILD"])
    variables = {
        **({} if is_plain else sanitizer_variables()),
        "PYTHONPATH": os.pathsep.join(map(str, [build / "python", TESTS, ROOT / "tests/support"])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "RUNNEL": str(Path(os.environ.get("RUNNEL_PLAIN_BUILD", build)) / "runnel"),
    }
    sys.stdout.flush()
    return subprocess.run([python(), *words], env={**os.environ, **variables}).returncode
