"""The Spark data source "ctf". Its partitions are ranges of packets, which executors read on their own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyspark.sql import SparkSession, datasource
from pyspark.sql.types import StructType

import runnel
from runnel._selection import EARLIEST, LATEST, nanoseconds, parse_time
from runnel._spark_types import arrow_schema_of, conform, spark_names, spark_schema_of

__all__ = ["CtfDataSource", "register"]

PARTITION_BYTES = 256 << 20
OPENING_BYTES = 4 << 20  # What opening a part is taken to cost, when small ones are grouped.

_OPTIONS = {
    "path",
    "paths",
    "event",
    "where",
    "begin",
    "end",
    "partition_bytes",
    "push_filters",
    "key_file",
    "allow_clear",
    "strict",
}


def register(spark: SparkSession) -> None:
    """Makes `spark.read.format("ctf")` work. It also lets Spark push filters to Python's data sources."""
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(CtfDataSource)


@dataclass
class _Partition(datasource.InputPartition):
    parts: list[runnel.Part]


def _group(parts: Iterable[runnel.Part], size: int) -> list[_Partition]:
    partitions, room = [_Partition([])], size
    for part in parts:
        cost = part.end - part.start + min(OPENING_BYTES, size // 16)
        if cost > room and partitions[-1].parts:
            partitions.append(_Partition([]))
            room = size
        partitions[-1].parts.append(part)
        room -= cost
    return partitions


def _range_of(condition: datasource.Filter) -> tuple[int, int]:
    """The nanoseconds in which it can be true. A timestamp stands for its whole microsecond."""
    column, value = getattr(condition, "attribute", None), getattr(condition, "value", None)
    if column == ("time",) and isinstance(value, datetime):
        first, last = nanoseconds(value), nanoseconds(value) + 999
    elif column == ("time_ns",) and isinstance(value, int):
        first = last = value
    else:
        return EARLIEST, LATEST
    ranges: dict[type, tuple[int, int]] = {
        datasource.EqualTo: (first, last),
        datasource.GreaterThan: (last + 1, LATEST),
        datasource.GreaterThanOrEqual: (first, LATEST),
        datasource.LessThan: (EARLIEST, first - 1),
        datasource.LessThanOrEqual: (EARLIEST, last),
    }
    return ranges.get(type(condition), (EARLIEST, LATEST))


def _flag(options: dict[str, str], name: str, default: str = "false") -> bool:
    value = options.get(name, default).lower()
    if value not in ("true", "false"):
        raise runnel.UsageError(f"the option {name} is true or false, not {value!r}")
    return value == "true"


class _Request:
    """The options of one load()."""

    def __init__(self, options: dict[str, str]) -> None:
        unknown = sorted(set(options) - _OPTIONS)
        if unknown:
            raise runnel.UsageError(f"ctf has no option {unknown[0]!r}; it has {', '.join(sorted(_OPTIONS))}")
        paths = [options["path"]] if "path" in options else json.loads(options.get("paths", "[]"))
        self.paths: list[str] = [path.removeprefix("file://") for path in paths]
        self.event, self.where = options.get("event"), options.get("where")
        begin, end = parse_time(options.get("begin")), parse_time(options.get("end"))
        self.begin, self.end = EARLIEST if begin is None else begin, LATEST if end is None else end
        self.partition_bytes = int(options.get("partition_bytes", PARTITION_BYTES))
        self.key_file, self.allows_clear = options.get("key_file"), _flag(options, "allow_clear")
        # A warning would reach only an executor's log, and the query would lack rows without a word.
        self.strict, self.pushes_filters = _flag(options, "strict", "true"), _flag(options, "push_filters")

    def open(self, source: list[str] | runnel.Part) -> runnel.Trace:
        return runnel.open(
            source, key_file=self.key_file, allow_clear=self.allows_clear, strict=self.strict, threads=1
        )

    def table(self) -> runnel.Table:
        return self.open(self.paths).table(self.event, where=self.where)


class _Reader(datasource.DataSourceReader):
    def __init__(self, request: _Request, schema: StructType, columns: list[str]) -> None:
        self.request, self.schema = request, arrow_schema_of(schema)
        self.begin, self.end = request.begin, request.end
        self.names = spark_names(columns)
        for name in self.schema.names:
            if name not in self.names:
                raise runnel.NotFoundError(f"no column is named {name!r}; there are {', '.join(self.names)}")

    def partitions(self) -> Sequence[_Partition]:
        request = self.request
        if self.begin > self.end:
            return [_Partition([])]
        trace = request.open(request.paths)
        parts = trace.parts(
            request.event, size=request.partition_bytes, where=request.where, begin=self.begin, end=self.end
        )
        return _group(parts, request.partition_bytes)

    def _table_of(self, part: runnel.Part) -> runnel.Table:
        """One node's metadata may lack fields that another's has."""
        trace, request = self.request.open(part), self.request
        known = set(trace.table(request.event).schema.names) | {"name"}
        columns = sorted({"time", *(self.names[name] for name in self.schema.names)} & known)
        return trace.table(
            request.event, columns=columns, where=request.where, begin=self.begin, end=self.end
        )

    def read(self, partition: datasource.InputPartition) -> Iterator[Any]:
        assert isinstance(partition, _Partition)
        for table in map(self._table_of, partition.parts):
            for batch in table.batches():
                yield conform(batch, self.schema, self.names)


class _PushingReader(_Reader):
    """Spark 4.1 keeps one plan for a load(), and gives the last pushed filters to its other scans as well.

    Those would lose rows without a word, and nothing here can tell. So this is used only on request.
    """

    def pushFilters(self, filters: list[datasource.Filter]) -> Iterable[datasource.Filter]:
        for first, last in map(_range_of, filters):
            self.begin, self.end = max(self.begin, first), min(self.end, last)
        return filters


class CtfDataSource(datasource.DataSource):
    """Events as rows. docs/python.md lists its options."""

    _columns: list[str] | None = None  # Kept, as opening many traces takes long.

    @classmethod
    def name(cls) -> str:
        return "ctf"

    def schema(self) -> StructType:
        schema = _Request(dict(self.options)).table().schema
        self._columns = schema.names
        return spark_schema_of(schema)

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        request = _Request(dict(self.options))
        columns = self._columns or request.table().schema.names
        return (_PushingReader if request.pushes_filters else _Reader)(request, schema, columns)
