"""Columns, for any library that speaks Arrow's PyCapsule interface."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from runnel._errors import UsageError
from runnel._native import Tables

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class _Capsules:
    def __init__(self, tables: Tables, index: int, array: object = None) -> None:
        self._tables, self._index, self._array = tables, index, array

    def __arrow_c_schema__(self) -> object:
        return self._tables.schema(self._index)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.__arrow_c_schema__(), self._array


def schema_of(tables: Tables, index: int) -> pyarrow.Schema:
    import pyarrow

    return pyarrow.schema(_Capsules(tables, index))


def batches_of(tables: Tables) -> Iterator[tuple[int, pyarrow.RecordBatch]]:
    import pyarrow

    for index, array in tables:
        yield index, pyarrow.record_batch(_Capsules(tables, index, array))


class Table:
    """Rows that are read when something asks for them, and read again each time."""

    __module__ = "runnel"

    def __init__(self, start: Callable[[], Tables]) -> None:
        self._start = start
        self._unused = [start()]  # So that a wrong name fails here, and not inside another library.

    def __repr__(self) -> str:
        """The columns, and no rows: those may take long to read, and a pipe gives them only once."""
        with suppress(ImportError):
            columns = "".join(f"\n  {field.name!r}: {field.type}" for field in self.schema)
            return f"<runnel.Table; head() shows its first rows{columns}>"
        return "<runnel.Table>"

    def _take(self) -> Tables:
        try:
            return self._unused.pop()
        except IndexError:
            return self._start()

    def __arrow_c_schema__(self) -> object:
        tables = self._take()
        schema = tables.schema(0)
        self._unused.append(tables)
        return schema

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._take().stream()

    @property
    def schema(self) -> pyarrow.Schema:
        import pyarrow

        return pyarrow.schema(self)

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows in bounded memory."""
        return (batch for _, batch in batches_of(self._take()))

    def head(self, rows: int = 5) -> pyarrow.Table:
        """The first rows. Reading stops with the batch that completes them."""
        import pyarrow

        if rows < 0:
            raise UsageError(f"the number of rows must be 0 or more, not {rows}")
        tables = self._take()
        schema, batches = schema_of(tables, 0), []
        for _, batch in batches_of(tables):
            batches.append(batch.slice(0, rows))
            rows -= len(batches[-1])
            if not rows:
                break
        return pyarrow.Table.from_batches(batches, schema).unify_dictionaries()

    def _read(self) -> pyarrow.Table:
        import pyarrow

        # Copying a batch that is still in the cache costs less than getting new pages for the next one.
        # It also lets each column be freed on its own, whereas pyarrow keeps an imported batch whole.
        tables, memory = self._take(), pyarrow.default_cpu_memory_manager()
        batches = [batch.copy_to(memory) for _, batch in batches_of(tables)]
        return pyarrow.Table.from_batches(batches, schema_of(tables, 0))

    def to_arrow(self) -> pyarrow.Table:
        """The batches of a column share one dictionary, which pyarrow needs for grouping and joining."""
        return self._read().unify_dictionaries()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """Integer columns that have nulls stay exact. `options` go to pyarrow's Table.to_pandas()."""
        import pandas
        import pyarrow

        table = self._read()
        exact = {
            index: (table.field(index).name, column)
            for index, column in enumerate(table.columns)
            if column.null_count and pyarrow.types.is_integer(column.type) and "types_mapper" not in options
        }
        frame = table.select([i for i in range(table.num_columns) if i not in exact]).to_pandas(**options)
        for index, (name, column) in exact.items():
            nullable = pandas.api.types.pandas_dtype(str(column.type).replace("u", "U").replace("i", "I"))
            frame.insert(index, name, nullable.__from_arrow__(column))
        return frame

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self)
