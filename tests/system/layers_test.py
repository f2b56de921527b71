"""The source keeps the order of its folders, and its files stay small."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A folder includes only from itself and from those before it.
LAYERS = ["include", "runtime"]
LAYERS += ["src/base", *(f"src/ctf/{name}" for name in ("model", "packet", "metadata", "decode", "encode"))]
LAYERS += [f"src/{name}" for name in ("input", "system", "trace", "reader", "table", "analysis", "output")]
LAYERS += [f"src/{name}" for name in ("result", "convert", "record", "gen")]
LAYERS += ["src/view/index", "src/view/server", "cli"]

# These folders still have a circle of more than two modules.
WITH_CIRCLES = ["src/input", "src/input/formats", "src/output/sql", "src/system", "src/trace"]

# These include only what a user of the project can.
USERS = ["examples", "python", "bench"]

SEARCHED = [ROOT / "include", ROOT / "src", ROOT / "cli", ROOT, *sorted(ROOT.glob("runtime/**/"))]


def files(folder, *patterns):
    return sorted(path for pattern in patterns for path in (ROOT / folder).rglob(pattern))


def layer_of(path):
    return next((name for name in LAYERS + USERS + ["tests"] if path.is_relative_to(ROOT / name)), None)


def included_files(source):
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        places = [folder / name for folder in (source.parent, *SEARCHED) if (folder / name).is_file()]
        if places:
            yield name, places[0].resolve()


def included_layers(source):
    return [(name, layer_of(path)) for name, path in included_files(source)]


def circles(includes):
    """The largest groups of modules in which each leads to all the others."""
    reached = {}
    for module in includes:
        reached[module], waiting = set(), [module]
        while waiting:
            new = includes.get(waiting.pop(), set()) - reached[module]
            reached[module] |= new
            waiting += new
    groups = {frozenset(other for other in reached[one] if one in reached.get(other, ())) for one in includes}
    return sorted(sorted(group) for group in groups if group)


class Layers(unittest.TestCase):
    def check(self, folder, allowed):
        wrong = [
            f"{source.relative_to(ROOT)} includes {name}"
            for source in files(folder, "*.[ch]")
            for name, layer in included_layers(source)
            if layer not in allowed
        ]
        self.assertFalse(wrong, "\n".join(["", *wrong]))

    def test_a_folder_includes_only_from_those_above_it(self):
        for place, folder in enumerate(LAYERS):
            with self.subTest(folder):
                self.check(folder, LAYERS[: place + 1])

    def circles_in(self, folder):
        """A module is NAME.c with NAME.h."""
        includes = {}
        for source in folder.glob("*.[ch]"):
            used = includes.setdefault(source.stem, set())
            used |= {path.stem for _, path in included_files(source) if path.parent == folder} - {source.stem}
        return circles(includes)

    def test_files_of_a_folder_do_not_include_each_other_in_a_circle(self):
        """Two modules may need each other, as one and a private part of it do. More were not cut by job."""
        for folder in {path.parent for path in files("src", "*.[ch]") + files("runtime", "*.[ch]")}:
            name = str(folder.relative_to(ROOT))
            if name not in WITH_CIRCLES:
                with self.subTest(name):
                    self.assertEqual([group for group in self.circles_in(folder) if len(group) > 2], [])

    def test_the_generator_has_no_circle_at_all(self):
        self.assertEqual(self.circles_in(ROOT / "src/gen"), [])

    def test_circles_are_seen(self):
        self.assertEqual(circles({1: {2}, 2: {3}, 3: {1, 4}, 4: {5}, 6: {1}}), [[1, 2, 3]])

    def test_private_headers_stay_in_their_folder(self):
        wrong = [
            f"{source.relative_to(ROOT)} includes {name}"
            for folder in LAYERS + USERS
            for source in files(folder, "*.[ch]")
            for name, path in included_files(source)
            if path.name.endswith("_private.h") and not source.is_relative_to(path.parent)
        ]
        self.assertEqual(wrong, [])

    def test_users_include_only_public_headers(self):
        for folder in USERS:
            with self.subTest(folder):
                self.check(folder, ["include", "runtime", folder])

    def test_includes_are_seen(self):
        self.assertIn("src/base", dict(included_layers(ROOT / "src/ctf/model/model.h")).values())

    def test_every_source_has_a_layer(self):
        self.assertEqual([path for path in files("src", "*.[ch]") if not layer_of(path)], [])

    def test_no_file_is_over_600_lines(self):
        folders = [*LAYERS, *USERS, "tests"]
        sources = [path for folder in folders for path in files(folder, "*.[ch]", "*.py")]
        self.assertEqual([str(path) for path in sources if path.read_bytes().count(b"\n") > 600], [])
