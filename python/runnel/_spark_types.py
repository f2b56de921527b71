"""Spark has no unsigned integers, no nanoseconds and no dictionaries, and reads a dot in a name as a path."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow
import pyarrow.compute
from pyarrow import types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

_SIGNED_FOR = {8: pyarrow.int16(), 16: pyarrow.int32(), 32: pyarrow.int64(), 64: pyarrow.decimal128(20, 0)}


def spark_names(names: Iterable[str]) -> dict[str, str]:
    """Runnel's name of each column, by Spark's."""
    found = {"time": "time", "time_ns": "time"}
    taken = set(found)
    for name in names:
        if name == "time":
            continue
        plain = name.replace(".", "_")
        while plain.lower() in taken:
            plain += "_"
        taken.add(plain.lower())
        found[plain] = name
    return found


def _spark_type(kind: pyarrow.DataType) -> pyarrow.DataType:
    if types.is_unsigned_integer(kind):
        return _SIGNED_FOR[kind.bit_width]
    if types.is_dictionary(kind):
        return kind.value_type
    if types.is_list(kind):
        return pyarrow.list_(_spark_type(kind.value_type))
    if types.is_struct(kind):
        return pyarrow.struct([(member.name, _spark_type(member.type)) for member in kind])
    return pyarrow.string() if types.is_null(kind) else kind


def spark_schema_of(schema: pyarrow.Schema) -> StructType:
    own = {"time": pyarrow.timestamp("us", "UTC"), "time_ns": pyarrow.int64()}
    fields = [
        (name, own[name] if name in own else _spark_type(schema.field(source).type))
        for name, source in spark_names(schema.names).items()
    ]
    return from_arrow_schema(pyarrow.schema(fields))


def arrow_schema_of(schema: StructType) -> pyarrow.Schema:
    return to_arrow_schema(schema)


def _microseconds(nanoseconds: pyarrow.Array) -> pyarrow.Array:
    """Rounded down, also before the origin."""
    compute = pyarrow.compute
    toward_zero = compute.divide(nanoseconds, 1000)
    is_over = compute.greater(compute.multiply(toward_zero, 1000), nanoseconds)
    return compute.subtract(toward_zero, is_over.cast(pyarrow.int64()))


def conform(batch: pyarrow.RecordBatch, schema: pyarrow.Schema, names: dict[str, str]) -> pyarrow.RecordBatch:
    """A column that the batch lacks is null."""
    present = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = []
    for field in schema:
        column = present.get(names[field.name], pyarrow.nulls(batch.num_rows))
        if names[field.name] == "time":
            column = column.cast(pyarrow.int64())
        columns.append((_microseconds(column) if field.name == "time" else column).cast(field.type))
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)
