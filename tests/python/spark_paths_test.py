"""The paths that the Spark data source takes. This needs no Spark."""

from kit import Case

import runnel
from runnel._spark_paths import local_paths


class Paths(Case):
    def test_uris_and_patterns(self):
        for name in ("a 1", "a 2", "b", "c[1]", "d%20"):
            (self.work / name).mkdir()
        top = self.work
        rows = [
            (f"file:{top}/a 1", ["a 1"]),
            (f"file://localhost{top}/b", ["b"]),
            ((top / "a 2").as_uri(), ["a 2"]),
            (f"file:{top}/d%20", ["d%20"]),
            (f"{top}/c[1]", ["c[1]"]),
            (f"file://{top}/a*", ["a 1", "a 2"]),
            (f"{top}/{{b,a [^1],a {{2,3}}}}", ["a 2", "b"]),
        ]
        for location, names in rows:
            self.assertEqual(local_paths(location), [str(top / name) for name in names], location)
        self.assertRaises(runnel.NotFoundError, local_paths, f"{top}/e*")
        for remote in ("hdfs://node/trace", "file://node/trace"):
            self.assertRaisesRegex(runnel.UsageError, "not a local path", local_paths, remote)
