"""Makes a wheel self-contained: it gains the system's libraries that runnel uses, and their licences.

It needs auditwheel, patchelf and wheel. The libraries must be those of Debian's packages, which have the licences.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
# auditwheel puts a hash in the name of each library that it copies.
COPY_NAME = re.compile(r"(.+?)-[0-9a-f]{8}(\..+)")


def run_module(*words: str | Path) -> None:
    search = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = [sys.executable, "-m", *words]
    done = subprocess.run(command, env={**os.environ, "PATH": search}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{words[0]} failed:\n{done.stdout}{done.stderr}")


def ask_dpkg(*words: str) -> str:
    done = subprocess.run(["dpkg-query", *words], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit("a library is not from a Debian package, so its licence is not known")
    return done.stdout


def add_licence(library: str, folder: Path) -> str:
    """Returns a line that says where the library came from."""
    owner = ask_dpkg("--search", f"*/{library}").partition(": ")[0]
    facts = ask_dpkg("--show", "--showformat=${Package} ${source:Package} ${source:Version}", owner)
    package, source, version = facts.split()
    text = Path("/usr/share/doc", package, "copyright").read_text()
    (folder / f"{package}.txt").write_text(text)
    for common in COMMON_LICENCES.iterdir():
        if str(common) in text:
            shutil.copyfile(common, folder / common.name)
    return f"{library}: see {package}.txt. Its source is the Debian package {source} {version}.\n"


def add_licences(tree: Path) -> None:
    folder = next(tree.glob("*.dist-info")) / "licenses/bundled"
    folder.mkdir(parents=True)
    copies = filter(None, (COPY_NAME.fullmatch(file.name) for file in sorted(tree.glob("runnel.libs/*"))))
    lines = [add_licence(copy[1] + copy[2], folder) for copy in copies]
    about = f"The libraries in runnel.libs. What their licences cite from {COMMON_LICENCES} is in this folder.\n\n"
    (folder / "README.txt").write_text(about + "".join(lines))


def complete_command(tree: Path) -> None:
    """auditwheel moved the command into runnel.scripts. What it preloads follows, and our script starts it."""
    (data,) = tree.glob("*.data")
    for library in list(data.glob("data/lib/runnel/*")):
        library.rename(tree / "runnel.scripts" / library.name)
    shutil.rmtree(data / "data")
    shutil.copyfile(Path(__file__).with_name("wheel_command.py"), data / "scripts/runnel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="what `pip wheel` made")
    parser.add_argument("folder", type=Path, help="where the new wheel goes")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        # Compressing is left to the last step.
        run_module("auditwheel", "repair", "--zip-compression-level=0", "--wheel-dir", work, arguments.wheel)
        (repaired,) = work.glob("*.whl")
        run_module("wheel", "unpack", "--dest", work / "unpacked", repaired)
        (tree,) = (work / "unpacked").iterdir()
        add_licences(tree)
        complete_command(tree)
        run_module("wheel", "pack", "--dest-dir", arguments.folder, tree)
        print(arguments.folder / repaired.name)


if __name__ == "__main__":
    main()
