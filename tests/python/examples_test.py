"""The examples of docs/python.md. The one for Spark runs in spark_test.py."""

import contextlib
import doctest
import os
import subprocess
import sys
from unittest import mock

from kit import Case, examples

from python_package import ROOT


class Manual(Case):
    REQUESTS = 0

    def test_examples(self):
        self.enterContext(contextlib.chdir(self.work))
        path = os.pathsep.join([os.path.dirname(os.environ["RUNNEL"]), os.environ["PATH"]])
        self.enterContext(mock.patch.dict(os.environ, PATH=path))
        names, runner = {}, doctest.DocTestRunner()
        for language, code in examples():
            if language == "python" and "spark" not in code:
                exec(code, names)
            elif language == "pycon":
                session = doctest.DocTestParser().get_doctest(code, names, "python.md", None, 0)
                runner.run(session, clear_globs=False)
                names = session.globs
            elif code.startswith("python -m"):
                subprocess.run([sys.executable, *code.split()[1:]], check=True, stdout=subprocess.PIPE)
            elif language == "c":
                self.check_c(code)
        self.assertEqual((runner.failures, runner.tries > 15), (0, True))

    def check_c(self, code):
        before = 'runnel_error err = { 0 }; runnel_reader *reader = runnel_reader_open("trace", NULL, &err);'
        after = 'struct ArrowArray batch; stream.get_next(&stream, &batch); printf("%d", (int)batch.length);'
        source = f"#include <runnel/arrow.h>\nint main(void) {{ {before}\n{code}\n{after} }}"
        build = os.environ["RUNNEL_PLAIN_BUILD"]
        flags = ["-Werror", f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lrunnel"]
        subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, check=True)
        self.assertEqual(subprocess.check_output(["./a.out"]), b"1000")
