"""The Spark data source on two executors, with every listener on loopback."""

import os
import sys

from kit import START, Case, examples, write_requests
from oracle import rows_of
from pyspark.sql import SparkSession, functions

import runnel
import runnel.spark

SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    # The defaults, of 30 and 15 seconds, are too short for a loaded machine.
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
    "spark.python.authenticate.socketTimeout": "600s",
    "spark.cores.max": "2",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "UTC",
}


class Cluster(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        os.chdir(cls.top)
        os.environ.update(
            SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable
        )
        cls.spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=SETTINGS).getOrCreate()
        cls.addClassCleanup(cls.spark.stop)
        runnel.spark.register(cls.spark)

    def load(self, path, **options):
        return self.spark.read.format("ctf").options(partition_bytes=60_000, **options).load(str(path))

    def test_the_same_rows_as_one_process(self):
        write_requests(self.work / "node1", self.REQUESTS, packet_bytes=4096)
        with runnel.Writer(self.work / "node2") as writer:
            writer.add_event_class("app:other", {"big": "u64"})
            writer.add_stream("s").write("app:other", 5, {"big": 2**64 - 1})
        where = "id >= 0 || big > 0"
        frame = self.load(self.work, where=where)
        # This filter must not reach the next query.
        self.assertEqual(len(frame.where(frame.time_ns < START + 1000).collect()), 3)
        got = frame.withColumn("partition", functions.spark_partition_id()).toArrow()
        self.assertEqual(self.spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size(), 3)
        self.assertGreater(len(set(got["partition"].to_pylist())), 3)
        got = got.sort_by("time_ns")
        self.assertEqual(
            got["time"].cast("int64").to_pylist(), [time // 1000 for time in got["time_ns"].to_pylist()]
        )
        got = got.drop_columns(["time", "partition"])
        want = runnel.open(self.work).table(where=where).to_arrow()
        self.assertEqual(got.column_names[1:], [name.replace(".", "_") for name in want.column_names[1:]])
        in_parts = [row | {"utid": None, "upid": None} for row in rows_of(want)]
        self.assertEqual(got.rename_columns(want.column_names).to_pylist(), in_parts)

    def test_a_time_range_keeps_packets_from_being_read(self):
        folder = write_requests(self.work / "t", self.REQUESTS, packet_bytes=4096)
        with (folder / "cpu0").open("ab") as file:
            file.write(b"Reading this would fail, as the reading is strict.")
        frame = self.load(folder, event="*_end", begin="+3us", end="1700000000.0000053")
        self.assertEqual(sorted(row.id for row in frame.collect()), [3, 4, 5])

    def test_a_table_in_sql_over_a_pattern(self):
        for name, count in (("node 1", 3), ("node 2", 4), ("other", 5)):
            write_requests(self.work / name, count)
        self.spark.sql(f"CREATE TABLE ends USING ctf OPTIONS (path '{self.work}/node*', event '*_end')")
        self.assertEqual(self.spark.sql("SELECT count(*), sum(id) FROM ends").collect(), [(7, 9)])
        self.spark.sql("DROP TABLE ends")
        self.assertEqual(len(os.listdir(self.work)), 3)

    def test_damage_fails_a_query_unless_it_is_accepted(self):
        folder, _ = self.damaged()
        self.assertRaisesRegex(Exception, "cpu0: byte", self.load(folder).count)
        self.assertEqual(self.load(folder, strict=False).count(), runnel.open(folder, on_notice=id).count())

    def test_the_manuals_example(self):
        writing, reading = (code for language, code in examples() if language == "python")
        exec(writing + reading, {"spark": self.spark})
        self.assertIn("assert", reading)
