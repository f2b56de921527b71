"""`runnel gen` as a command: barectf's options, its files, and its messages."""

import unittest

from tracer_kit import ROOT, RUNNEL, TAG, Workshop, configuration, needs, structure

FIRMWARE = (ROOT / "bench/workloads/firmware.yaml").read_text()
VERSION_2 = (ROOT / "tests/fuzz/seeds/barectf/version2").read_text()


def files(shop):
    """What was generated, by relative path."""
    paths = (path for path in shop.path.rglob("*") if path.is_file() and path.suffix != ".yaml")
    return {str(path.relative_to(shop.path)): path.read_bytes() for path in paths}


class Command(unittest.TestCase):
    def setUp(self):
        self.shop = Workshop(self)

    def refusal(self, status, *words):
        done = self.shop.attempt(RUNNEL, "gen", *words)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        return done.stderr

    def test_the_same_input_gives_the_same_files_however_it_was_saved(self):
        expected = files(self.shop.generate(FIRMWARE))
        self.assertEqual(set(expected), {"barectf.c", "barectf.h", "barectf-bitfield.h", "trace/metadata"})
        windows = "\ufeff" + FIRMWARE.replace("\n", "\r\n")
        for saved in FIRMWARE, windows, windows.encode("utf-16-le"), FIRMWARE.replace("\n", "\r"):
            self.assertEqual(files(Workshop(self).generate(saved)), expected)

    def test_uuid_auto_differs_each_time(self):
        first, second = (files(Workshop(self).generate(VERSION_2)) for _ in range(2))
        self.assertEqual(first["fw.h"], second["fw.h"])
        self.assertNotEqual(first["trace/metadata"], second["trace/metadata"])

    @needs("barectf")
    def test_options_place_and_name_the_files_as_in_barectf(self):
        options = [
            "-c",
            "code",
            "--headers-dir=heads",
            "--prefix",
            "my_fw__",
            "-I",
            "parts",
            "--ignore-include-not-found",
        ]
        text = FIRMWARE.replace("stdmisc.yaml", "mine.yaml, absent.yaml")
        results = []
        for tool in RUNNEL, "barectf":
            shop = Workshop(self)
            shop.write("parts/mine.yaml", "$include: stdmisc.yaml")
            for folder in "code", "heads":
                (shop.path / folder).mkdir()
            results.append(files(shop.generate(text, *options, tool=tool)))
            self.assertIn(b"void my_fw__default_trace_log(", results[-1]["heads/my_fw.h"])
        self.assertEqual(*map(set, results))

    @needs("barectf", "cc")
    def test_the_header_defines_barectfs_macros(self):
        header = (
            "header: {identifier-prefix-definition: true, default-data-stream-type-name-definition: true}"
        )
        text = f"{FIRMWARE}options: {{code-generation: {{prefix: {{identifier: x_, file-name: y}}, {header}}}}}\n"
        ours, theirs = (
            set(Workshop(self).generate(text, tool=tool).call("cc", "-dM", "-E", "y.h").splitlines())
            for tool in (RUNNEL, "barectf")
        )
        self.assertEqual([line for line in theirs - ours if not line.endswith("_H ")], [])

    def test_missing_folders_are_made_and_includes_are_found_beside_the_file(self):
        self.shop.write("far/mine.yaml", "$include: stdmisc.yaml")
        self.shop.write("far/a.yaml", FIRMWARE.replace("stdmisc.yaml", "mine.yaml"))
        self.shop.call(RUNNEL, "gen", "generate", "-c", "a/b", "-H", "a/", "far/a.yaml")
        self.assertEqual(
            set(files(self.shop)), {"a/b/barectf.c", "a/barectf.h", "a/barectf-bitfield.h", "metadata"}
        )

    @needs("barectf")
    def test_the_effective_configuration_is_barectfs_with_every_standard_alias(self):
        import yaml

        words = ["byte", "word", "dword", "qword", "float", "double"]
        words += [f"{kind}int{bits}" for kind in ("u", "s", "") for bits in (8, 16, 32, 64)]
        names = [packing + word for packing in ("", "byte-packed-", "bit-packed-") for word in words] + [
            "str"
        ]
        self.shop.write(
            "a.yaml", configuration({"e": structure(**{f"m{i}": name for i, name in enumerate(names)})})
        )
        ours, theirs = (
            self.shop.call(*command, "show-effective-configuration", "--indent-spaces=4", "a.yaml")
            for command in ([RUNNEL, "gen"], ["barectf"])
        )
        self.assertIn("\n    type:\n", ours)
        self.assertEqual(*(yaml.safe_load(text.split(TAG)[1]) for text in (ours, theirs)))

    def test_the_effective_configuration_gives_the_same_tracer(self):
        for text, version in (
            (FIRMWARE, "3\n"),
            (VERSION_2.replace(".yaml}", ".yaml, uuid: 79e49040-21b5-42d4-a83b-646f78666b62}"), "2\n"),
        ):
            shop = Workshop(self).generate(text)
            self.assertEqual(shop.call(RUNNEL, "gen", "show-cfg-version", "tracer.yaml"), version)
            effective = shop.call(RUNNEL, "gen", "show-effective-config", "tracer.yaml")
            self.assertEqual(files(Workshop(self).generate(effective)), files(shop))

    def test_an_error_in_an_included_file_is_shown_there_and_nothing_is_written(self):
        self.shop.write("mine.yaml", "\ufeff$field-type-aliases:\r\n  string: {clas: string}\r\n")
        self.shop.write("a.yaml", FIRMWARE.replace("stdmisc.yaml", "mine.yaml"))
        self.assertRegex(self.refusal(1, "a.yaml"), r'mine.yaml:2:12: .*did you mean "class"')
        self.shop.write("mine.yaml", "$include: mine.yaml")
        self.assertIn("includes itself", self.refusal(1, "a.yaml"))
        self.assertEqual(files(self.shop), {})

    def test_what_only_ctf_2_can_say_names_the_option(self):
        self.shop.write("a.yaml", configuration({"e": structure(n={"class": "varuint"})}))
        self.assertIn("--to ctf2", self.shop.attempt(RUNNEL, "gen", "a.yaml").stderr)
        self.assertEqual(files(self.shop), {})

    def test_metadata_that_is_the_input_is_never_replaced(self):
        before = files(self.shop.generate(FIRMWARE))["trace/metadata"]
        self.assertIn("would replace", self.refusal(2, "-m", "trace", "--to", "ctf2", "trace/metadata"))
        self.shop.call(RUNNEL, "gen", "-m", "trace", "-p", "again_", "trace/metadata")
        after = files(self.shop)
        self.assertEqual(after["trace/metadata"], before)
        self.assertIn(b"void again_default_trace_log(", after["again.h"])

    def test_usage_errors(self):
        self.shop.write("a.yaml", FIRMWARE)
        rows = [
            ([], "CONFIG"),
            (["a.yaml", "b.yaml"], "CONFIG"),
            (["absent.yaml"], "absent.yaml"),
            (["-I", "absent", "a.yaml"], "absent"),
            (["-p", "a-b", "a.yaml"], "C identifier"),
            (["--to", "ctf3", "a.yaml"], "ctf2"),
            (["-c", "a.yaml", "a.yaml"], "a.yaml"),
        ]
        for words, part in rows:
            with self.subTest(words):
                self.assertIn(part, self.refusal(2, *words))
