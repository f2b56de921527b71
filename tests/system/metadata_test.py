"""Metadata as people write and save it, and what they are told about it."""

from handmade import TraceCase, label, runnel

START = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
"""
CTF2 = """\x1e{"type": "preamble", "version": 2}
\x1e{"type": "data-stream-class"}
\x1e{"type": "event-record-class", "payload-field-class": {"type": "structure", "member-classes": [
  {"name": "n", "field-class": {"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "big-endian"}}]}}
"""
TSDL = START + "event { name = e; // the only one\n fields := struct { u8 n; }; };\n"


class Metadata(TraceCase):
    def test_every_way_of_saving_it(self):
        for text in (TSDL, CTF2):
            for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
                trace = self.trace(("\ufeff" + text).replace("\n", "\r\n").encode(encoding), data=b"\7")
                self.assertEqual(self.events(trace, "fields"), [{"n": 7}], encoding)

    def test_utf16_keeps_every_character_and_marks_what_is_none(self):
        for saved, text in (
            ("\ufeffxé€😀".encode("utf-16-le"), "xé€😀"),
            (b"\xfe\xff\xd8\x3d\0x\0", "\ufffdx\ufffd"),
        ):
            self.assertEqual(runnel("metadata", self.trace(saved)).stdout.decode(), text)

    def test_an_error_shows_its_line_and_suggests_a_name(self):
        _, said = self.read(
            self.trace(START + "event { fields := struct { strng s; }; };", data=b""), status=1
        )
        place, line, caret = said.splitlines()
        self.assertRegex(place, r'^TRACE/metadata:4:28: .*did you mean "string"')
        self.assertEqual(line.index("strng"), caret.index("^"))

    def test_reading_warns_of_a_misspelt_attribute(self):
        for text, want in (
            (TSDL.replace("size = 8;", "size = 8; singed = true;"), '"signed"'),
            (CTF2.replace('"length"', '"alignement": 8, "length"'), '"alignment"'),
        ):
            events, said = self.read(self.trace(text, data=b"\7"))
            self.assertEqual(len(events), 1)
            self.assertIn(f"did you mean {want}", said)

    def test_check_reports_each_fault_once(self):
        done = runnel("check", self.trace(TSDL.replace("u8 n;", "u8 n\xa0;"), data=b"\7"))
        self.assertEqual((done.stdout + done.stderr).count(b"no-break space"), 1)

    def test_what_only_check_refuses_reads_and_translates(self):
        fields = 'enum\xa0: integer { size = 8; signed = "false"; } { no = -1, low = -5 ... 5, high = 200 ... 999 } e;'
        trace = self.trace(START + f"event {{ fields := struct {{ {fields} }}; }};", data=b"\0\xff")
        want = [{"e": label(0, "low")}, {"e": label(255, "high")}]
        self.assertEqual([event["fields"] for event in self.read(trace)[0]], want)
        self.assertEqual(runnel("check", trace).returncode, 1)
        for language in ("ctf1", "ctf2", "ctf2-prop"):
            twin = self.trace(runnel("metadata", "--to", language, trace).stdout, data=b"\0\xff")
            self.assertEqual(self.events(twin, "fields"), want)
