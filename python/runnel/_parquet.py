"""One Parquet data set for each event name."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

import pyarrow
import pyarrow.parquet

GROUP_BYTES = 32 << 20
HELD_BYTES = 128 << 20  # Of all the rows that wait for their group to fill.
GROUPS_IN_FILE = 32
MOST_OPEN_FILES = 128
MOST_NAME_BYTES = 200


def folder_name(event_name: str) -> str:
    """A name from a trace cannot leave the folder, hide, or be taken for a pattern or a URL's scheme."""
    name = "".join(
        "-" if letter == ":" else "%2D" if letter == "-" else quote(letter, safe="") for letter in event_name
    )
    name = f"%{ord(name[0]):02X}{name[1:]}" if name[:1] in (".", "_") else name or "%"
    if len(name) <= MOST_NAME_BYTES:
        return name
    return f"{name[:MOST_NAME_BYTES]}+{crc32(event_name.encode()):08x}"


class _DataSet:
    def __init__(self, folder: Path, compression: str) -> None:
        folder.mkdir()
        self.folder, self.compression = folder, compression
        self.waiting: list[pyarrow.RecordBatch] = []
        self.waiting_bytes = self.rows = self.files = self.groups = 0
        self.last_job: Future[None] | None = None
        self.file: pyarrow.parquet.ParquetWriter | None = None

    def write(self, batches: list[pyarrow.RecordBatch], stays_open: bool, after: Future[None] | None) -> None:
        if after:
            after.result()
        table = pyarrow.Table.from_batches(batches)
        if not self.file:
            has_time = "time" in table.column_names
            self.file = pyarrow.parquet.ParquetWriter(
                pyarrow.OSFile(str(self.folder / f"part-{self.files:06}.parquet"), "wb"),
                table.schema,
                compression=self.compression,
                use_dictionary=[name for name in table.column_names if name != "time"],
                column_encoding={"time": "DELTA_BINARY_PACKED"} if has_time else None,
            )
            self.files += 1
        self.file.write_table(table, row_group_size=max(table.num_rows, 1))
        self.groups += 1
        if not stays_open or self.groups % GROUPS_IN_FILE == 0:
            self.close()

    def close(self) -> None:
        file, self.file = self.file, None
        if file:
            file.close()
            file.where.close()


class _Export:
    """Row groups are encoded on other threads; those of one data set, in order."""

    def __init__(self, pool: ThreadPoolExecutor, threads: int) -> None:
        self.pool, self.threads = pool, threads
        self.jobs: deque[Future[None]] = deque()
        self.kept_open: set[_DataSet] = set()
        self.held_bytes = 0

    def add(self, data_set: _DataSet, batch: pyarrow.RecordBatch) -> None:
        size = batch.get_total_buffer_size() + 512 * batch.num_columns
        data_set.waiting.append(batch)
        data_set.rows += batch.num_rows
        data_set.waiting_bytes += size
        self.held_bytes += size

    def send(self, data_set: _DataSet, is_last: bool = False) -> None:
        if not is_last and len(self.kept_open) < MOST_OPEN_FILES:
            self.kept_open.add(data_set)
        stays_open = not is_last and data_set in self.kept_open
        self.held_bytes -= data_set.waiting_bytes
        batches, data_set.waiting, data_set.waiting_bytes = data_set.waiting, [], 0
        data_set.last_job = self.pool.submit(data_set.write, batches, stays_open, data_set.last_job)
        self.jobs.append(data_set.last_job)
        self.wait(self.threads)

    def wait(self, most_jobs: int) -> None:
        while len(self.jobs) > most_jobs:
            self.jobs.popleft().result()


def write_data_sets(
    batches: Iterable[tuple[str, pyarrow.RecordBatch]], folder: Path, compression: str, threads: int
) -> dict[str, int]:
    """Fills an empty folder, and returns the number of rows of each name."""
    data_sets: dict[str, _DataSet] = {}
    try:
        with ThreadPoolExecutor(threads) as pool:
            export = _Export(pool, threads if threads > 1 else 0)
            for name, batch in batches:
                if name not in data_sets:
                    data_sets[name] = _DataSet(folder / folder_name(name), compression)
                export.add(data_sets[name], batch)
                if data_sets[name].waiting_bytes >= GROUP_BYTES:
                    export.send(data_sets[name])
                while export.held_bytes >= HELD_BYTES:
                    export.send(max(data_sets.values(), key=lambda data_set: data_set.waiting_bytes))
            for data_set in data_sets.values():
                if data_set.waiting:
                    export.send(data_set, is_last=True)
            export.wait(0)
    finally:
        for data_set in data_sets.values():
            data_set.close()
    return {name: data_set.rows for name, data_set in data_sets.items()}
