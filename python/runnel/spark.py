"""The Spark data source "ctf". Its partitions are ranges of packets, which executors read on their own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession, datasource
from pyspark.sql.types import StructType

import runnel
from runnel._selection import EARLIEST, LATEST
from runnel._spark_paths import local_paths
from runnel._spark_types import arrow_schema_of, conform, spark_names, spark_schema_of

__all__ = ["CtfDataSource", "register"]

PARTITION_BYTES = 256 << 20
OPENING_BYTES = 4 << 20  # What opening a part is taken to cost, when small ones are grouped.

# Spark 4.1 does not give a table's options to its reader, but does keep the metadata of its columns.
_KEPT_OPTIONS = "runnel.options"

_OPTIONS = {
    "path",
    "paths",
    "event",
    "where",
    "begin",
    "end",
    "partition_bytes",
    "key_file",
    "allow_clear",
    "strict",
}


def register(spark: SparkSession) -> None:
    """Makes `spark.read.format("ctf")` and `CREATE TABLE ... USING ctf` work."""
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


def _flag(options: dict[str, str], name: str, default: str = "false") -> bool:
    value = options.get(name, default).lower()
    if value not in ("true", "false"):
        raise runnel.UsageError(f"the option {name} is true or false, not {value!r}")
    return value == "true"


def _table_options(properties: dict[str, str]) -> dict[str, str]:
    """CREATE TABLE passes all of a table's properties, and marks those that were written as its OPTIONS."""
    return {
        name.removeprefix("option."): value
        for name, value in properties.items()
        if name.startswith("option.") or name == "path"
    }


def _kept_options(schema: StructType) -> dict[str, str]:
    for field in schema:
        if _KEPT_OPTIONS in field.metadata:
            return dict(json.loads(field.metadata[_KEPT_OPTIONS]))
    return {}


class _Request:
    """The options of one load()."""

    def __init__(self, options: dict[str, str]) -> None:
        unknown = sorted(set(options) - _OPTIONS)
        if unknown:
            raise runnel.UsageError(f"ctf has no option {unknown[0]!r}; it has {', '.join(sorted(_OPTIONS))}")
        paths = [options["path"]] if "path" in options else json.loads(options.get("paths", "[]"))
        if not paths:
            raise runnel.UsageError(
                "ctf needs a path. CREATE TABLE needs it too, and takes no list of columns"
            )
        self.paths: list[str] = [found for path in paths for found in local_paths(path)]
        self.event, self.where = options.get("event"), options.get("where")
        self.partition_bytes = int(options.get("partition_bytes", PARTITION_BYTES))
        self.key_file, self.allows_clear = options.get("key_file"), _flag(options, "allow_clear")
        # A warning would reach only an executor's log, and the query would lack rows without a word.
        self.strict = _flag(options, "strict", "true")
        # Times are resolved once, on the driver: "+1s" counts from the first event of all the traces.
        self.begin = self.open(self.paths).parse_time(options["begin"]) if "begin" in options else EARLIEST
        self.end = self.open(self.paths).parse_time(options["end"]) if "end" in options else LATEST

    def open(self, source: list[str] | runnel.Part) -> runnel.Trace:
        return runnel.open(
            source, key_file=self.key_file, allow_clear=self.allows_clear, strict=self.strict, threads=1
        )

    def table(self) -> runnel.Table:
        return self.open(self.paths).table(self.event, where=self.where)


class _Reader(datasource.DataSourceReader):
    """It takes no filters from a query. Spark 4.1 keeps one plan for each load(), and would give the filters of
    one query to the next, which would then lose rows without an error."""

    def __init__(self, request: _Request, schema: StructType, columns: list[str]) -> None:
        self.request, self.schema = request, arrow_schema_of(schema)
        self.names = spark_names(columns)
        for name in self.schema.names:
            if name not in self.names:
                raise runnel.NotFoundError(f"no column is named {name!r}; there are {', '.join(self.names)}")

    def partitions(self) -> Sequence[_Partition]:
        request = self.request
        trace = request.open(request.paths)
        parts = trace.parts(
            request.event,
            size=request.partition_bytes,
            where=request.where,
            begin=request.begin,
            end=request.end,
        )
        return _group(parts, request.partition_bytes)

    def _table_of(self, part: runnel.Part) -> runnel.Table:
        """One node's metadata may lack fields that another's has."""
        trace, request = self.request.open(part), self.request
        known = set(trace.table(request.event).schema.names) | {"name"}
        columns = sorted({"time", *(self.names[name] for name in self.schema.names)} & known)
        return trace.table(
            request.event, columns=columns, where=request.where, begin=request.begin, end=request.end
        )

    def read(self, partition: datasource.InputPartition) -> Iterator[Any]:
        assert isinstance(partition, _Partition)
        for table in map(self._table_of, partition.parts):
            for batch in table.batches():
                yield conform(batch, self.schema, self.names)


class CtfDataSource(datasource.DataSource):
    """Events as rows. docs/python.md lists its options."""

    _columns: list[str] | None = None  # Kept, as opening many traces takes long.

    @classmethod
    def name(cls) -> str:
        return "ctf"

    def schema(self) -> StructType:
        is_for_catalog = "provider" in self.options
        options = _table_options(dict(self.options)) if is_for_catalog else dict(self.options)
        columns = _Request(options).table().schema
        self._columns = columns.names
        schema = spark_schema_of(columns)
        if is_for_catalog:
            schema["time"].metadata = {_KEPT_OPTIONS: json.dumps(options)}
        return schema

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        options = dict(self.options)
        if not options.keys() & {"path", "paths"}:
            options = _kept_options(schema) | options
        request = _Request(options)
        columns = self._columns or request.table().schema.names
        return _Reader(request, schema, columns)
