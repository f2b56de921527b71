"""Traces in tar and zip files, and files of kinds that are only recognised."""

import gzip
import io
import os
import resource
import signal
import subprocess
import tarfile
import zipfile

from handmade import TraceCase, runnel
from made_dat import Dat, of_every_kind
from small_traces import framed, ticks

TRACE = {"bug/ust/metadata": framed().encode(), "bug/ust/a": ticks(0, 5), "bug/ust/b": ticks(5, 5)}


def tar_of(members):
    """A member is its bytes, or a kind and what it links to."""
    stored = io.BytesIO()
    with tarfile.open(fileobj=stored, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                info.type, info.linkname = content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return stored.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stored.getvalue()


def through(tool, data):
    return subprocess.run([tool], input=data, capture_output=True, check=True).stdout


class ArchiveCase(TraceCase):
    def setUp(self):
        self.work = self.folder()

    def file(self, data, name="archive"):
        (self.work / name).write_bytes(data)
        return self.work / name

    def streams(self, *words, status=0):
        """Returns the stream of each event, and the messages."""
        events, said = self.read(words[-1], *words[:-1], status=status)
        return [event["stream"] for event in events], said


class Reading(ArchiveCase):
    def test_every_container_and_compression(self):
        archives = [tar_of(TRACE), zip_of(TRACE), zip_of(TRACE, zipfile.ZIP_STORED)]
        archives += [through(tool, tar_of(TRACE)) for tool in ("gzip", "bzip2", "xz", "lzma", "zstd")]
        for data in archives:
            self.assertEqual(self.streams(self.file(data)), (["bug/ust/a"] * 5 + ["bug/ust/b"] * 5, ""))

    def test_commands_answer_as_for_the_folder(self):
        archive, folder = self.file(zip_of(TRACE)), self.work / "unpacked"
        zipfile.ZipFile(archive).extractall(folder)
        for words in (
            ["count", "-j", "2"],
            ["check"],
            ["metadata"],
            ["inspect"],
            ["sql", "-q", "SELECT sum(serial) FROM tick"],
        ):
            packed, unpacked = (runnel(*words, path) for path in (archive, folder))
            self.assertEqual(packed.returncode, 0, packed.stderr)
            self.assertEqual(packed.stdout.replace(bytes(archive), bytes(folder)), unpacked.stdout)

    def test_a_path_may_lead_into_it(self):
        archive = self.file(zip_of(TRACE))
        self.assertEqual(self.streams(archive / "bug/ust")[0], ["a"] * 5 + ["b"] * 5)
        self.assertEqual(
            self.streams("--metadata", archive / "bug/ust/metadata", archive / "bug/ust/b")[0], ["b"] * 5
        )

    def test_a_cut_keeps_its_state(self):
        cut = self.work / "cut"
        runnel("convert", self.file(zip_of(TRACE)), "--event=tick", "-w", cut)
        self.assertTrue(list(cut.rglob(".runnel-cut")))
        files = {str(path.relative_to(cut)): path.read_bytes() for path in cut.rglob("*") if path.is_file()}
        self.assertEqual(self.streams(self.file(tar_of(files))), self.streams(cut))

    def test_a_recording(self):
        dat = bytes(of_every_kind(Dat()))
        for name, data in (("a.zip", zip_of({"in/trace.dat": dat})), ("trace.dat.gz", gzip.compress(dat))):
            self.assertEqual(runnel("count", self.file(data, name)).stdout, b"9\n")

    def test_what_macos_adds_is_ignored(self):
        extras = {
            "__MACOSX/bug/ust/._a": b"junk",
            "__MACOSX/bug/ust/metadata": b"junk",
            "bug/ust/._b": b"junk",
        }
        for make in (tar_of, zip_of):
            streams, messages = self.streams(self.file(make(TRACE | extras)))
            self.assertEqual((len(streams), messages), (10, ""))

    def test_names_that_are_not_ascii(self):
        members = {name.replace("bug", "fejl-æ"): content for name, content in TRACE.items()}
        for make in (tar_of, zip_of):
            self.assertEqual(self.streams(self.file(make(members)))[0][0], "fejl-æ/ust/a")

    def test_links_that_stay_inside(self):
        members = {"kept/.text": TRACE["bug/ust/metadata"], "kept/.data": ticks(0, 2)}
        members |= {"t/metadata": (tarfile.SYMTYPE, "../kept/.text"), "t/s": (tarfile.LNKTYPE, "kept/.data")}
        members |= {"t/again": (tarfile.SYMTYPE, "..")}
        self.assertEqual(self.streams(self.file(tar_of(members))), (["t/s"] * 2, ""))


class Safety(ArchiveCase):
    def test_no_link_leads_out(self):
        outside = self.file(ticks(100, 1), "outside")
        links = [(tarfile.SYMTYPE, str(outside)), (tarfile.SYMTYPE, "../../../outside")]
        for link in (*links, (tarfile.LNKTYPE, str(outside))):
            streams, messages = self.streams(self.file(tar_of(TRACE | {"bug/ust/c": link})), status=1)
            self.assertEqual(len(streams), 10)
            self.assertRegex(messages, r"TRACE/bug/ust/c: .*leads out of the archive")

    def test_no_name_chooses_a_path(self):
        for prefix in ("../../escaped", f"{self.work}/escaped"):
            archive = self.file(tar_of({f"{prefix}/{name}": content for name, content in TRACE.items()}))
            self.assertEqual(runnel("convert", archive, "-w", self.work / "out", "--force").returncode, 0)
            self.assertEqual(runnel("count", self.work / "out").stdout, b"10\n")
            self.assertEqual(sorted(path.name for path in self.work.iterdir()), ["archive", "out"])

    def test_a_result_is_no_more_open_than_the_archive(self):
        archive = self.file(zip_of(TRACE))
        archive.chmod(0o600)
        for number, source in enumerate((archive, archive / "bug/ust")):
            result = self.work / f"result{number}"
            self.assertEqual(runnel("convert", source, "-w", result).returncode, 0)
            self.assertEqual({path.stat().st_mode & 0o077 for path in (result, *result.rglob("*"))}, {0})

    def test_a_kill_leaves_nothing(self):
        archive = self.file(tar_of(TRACE | {"bug/ust/b": ticks(5, 50_000), "padding": bytes(8 << 20)}))
        temporary = self.work / "temporary"
        temporary.mkdir()
        command, environment = (
            [os.environ["RUNNEL"], "print", archive],
            os.environ | {"TMPDIR": str(temporary)},
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            process.stdout.readline()
            held = [os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd")]
            process.send_signal(signal.SIGKILL)
        self.assertTrue(any(path.startswith(str(temporary)) for path in held), held)
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_declared_size_past_the_limit_is_refused_before_any_write(self):
        info = tarfile.TarInfo("huge")
        info.size = 1 << 32
        archive = self.file(
            through("zstd", info.tobuf() + bytes(1 << 20)) + through("zstd", bytes(1 << 26)) * 64
        )
        # TSan writes a file of its own as it starts, so this takes the plain build.
        done = subprocess.run(
            [f"{os.environ['RUNNEL_PLAIN_BUILD']}/runnel", "count", archive],
            capture_output=True,
            check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        )
        self.assertIn(b"inflates past the limit of 256 MiB plus 200 times", done.stderr)

    def test_an_undeclared_size_past_the_limit(self):
        archive = self.file(through("zstd", b"x" * (1 << 26)) * 64)
        self.assertIn(b"inflates past the limit", runnel("count", archive).stderr)


class Damage(ArchiveCase):
    def test_a_cut_archive_gives_what_survives(self):
        members = TRACE | {"bug/ust/b": b"".join(ticks(5 + 10 * i, 10) for i in range(100))}
        for data in (tar_of(members), zip_of(members, zipfile.ZIP_STORED)):
            end = data.index(ticks(505, 10))
            streams, messages = self.streams(self.file(data[:end]), status=1)
            self.assertGreaterEqual(len(streams), 495)
            self.assertRegex(messages, r"TRACE/bug/ust/b: .*unpacking failed after \d+ bytes")

    def test_a_wrong_checksum_is_told(self):
        data = zip_of(TRACE, zipfile.ZIP_STORED).replace(ticks(0, 5), ticks(0, 5)[:-1] + b"\1")
        streams, messages = self.streams(self.file(data), status=1)
        self.assertEqual(streams[-5:], ["bug/ust/b"] * 5)
        self.assertRegex(messages, r"TRACE/bug/ust/a: .*CRC")

    def test_an_archive_in_an_archive_is_named(self):
        done = runnel(self.file(zip_of({"inner.tar": tar_of(TRACE)})))
        self.assertRegex(done.stderr, rb"archive/inner.tar: .*was not searched")

    def test_an_archive_of_no_trace(self):
        self.assertIn(b"there is no trace here", runnel(self.file(zip_of({"notes.txt": b"hello"}))).stderr)


class OtherKinds(ArchiveCase):
    def test_each_is_named(self):
        kinds = {
            "ftrace's text": b"# tracer: nop\n#\n",
            "Chrome's JSON": b' {"traceEvents":[{"ph":"X"}]}',
            "Perfetto's protobuf": b"\x0a\x02\x40\x01" + b"\x0a\x80\x01" + bytes(128),
        }
        for name, data in kinds.items():
            for stored in (data, gzip.compress(data), zip_of({"a/readme": b"\nhello", "a/trace": data})):
                done = runnel(self.file(stored))
                self.assertEqual(done.returncode, 2)
                self.assertIn(name.encode(), done.stderr)

    def test_text_that_starts_with_a_newline_is_not_perfetto(self):
        self.assertNotIn(b"Perfetto", runnel(self.file(b"\nSome notes.\n" * 100)).stderr)
