"""The readers for Parquet and Feather files. They give what pandas gives, but a batch at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from spotcheck.data.reading.frames import Batches, open_batches, rows_in_batch
from spotcheck.data.reading.names import unique_names
from spotcheck.data.reading.source import SourceFile
from spotcheck.data.reading.table import OpenedTable, TrainingColumns
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

BATCH_CELLS = 4_000_000
# As floats, long whole numbers beside a missing value would lose digits.
NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def open_parquet(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    def batches() -> Batches:
        with _open_stream(source, "Parquet") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False)
            size = rows_in_batch(source, len(file.schema_arrow), BATCH_CELLS)
            yield from to_frames(file.iter_batches(size), file.schema_arrow)

    with _open_stream(source, "Parquet") as stream:
        rows = pq.read_metadata(stream).num_rows
    return open_batches(source, batches, rows, ["Parquet"])


def open_feather(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    is_file = source.start(6) == b"ARROW1"  # otherwise it is in Arrow's stream format, which has no index

    def batches() -> Batches:
        with _open_stream(source, "Feather") as stream:
            file = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream)
            stored = map(file.get_batch, range(file.num_record_batches)) if is_file else file
            size = rows_in_batch(source, len(file.schema), BATCH_CELLS)
            parts = (batch.slice(at, size) for batch in stored for at in range(0, len(batch), size))
            yield from to_frames(parts, file.schema)

    with _open_stream(source, "Feather") as stream:
        file = pa.ipc.open_file(stream) if is_file else None
        count = file.num_record_batches if file else 0
        rows = count * len(file.get_batch(0)) if file and count else None
    return open_batches(source, batches, rows, ["Feather"])


@contextmanager
def _open_stream(source: SourceFile, format_name: str) -> Iterator[IO[Any]]:
    """Open the file's bytes, and report any error from Arrow as a damaged file."""
    with source.bytes() as (stream, _):
        try:
            yield stream
        except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            raise SpotcheckError(
                f"{source.name} is not a whole {format_name} file ({cause}). Copy or export it again."
            ) from error


def to_frames(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Batches:
    """Convert Arrow batches to DataFrames, with the index and categories in the pandas metadata."""
    pandas_metadata = schema.pandas_metadata or {}
    ranges = [index for index in pandas_metadata.get("index_columns", ()) if isinstance(index, dict)]
    described = pandas_metadata.get("columns", ())
    categories = {column.get("field_name") for column in described if column["pandas_type"] == "categorical"}
    for column in described:  # pandas cannot read back its own name for a nested type
        column["numpy_type"] = "object" if "<" in column["numpy_type"] else column["numpy_type"]
    metadata = {"pandas": json.dumps(pandas_metadata)} if pandas_metadata else None
    names = schema.names if len(set(schema.names)) == len(schema) else unique_names(schema.names)
    offset = 0
    for batch in batches:
        batch.validate(full=True)  # or damage could crash the process
        columns = [
            column.dictionary_encode() if name in categories else _cast_decimals(column)
            for name, column in zip(names, batch.columns, strict=True)
        ]
        table = pa.table(columns, names, metadata=metadata)
        frame = table.to_pandas(types_mapper=NULLABLE.get, date_as_object=False, split_blocks=True)
        for index in ranges:
            start, step = index["start"] + offset * index["step"], index["step"]
            frame.index = pd.RangeIndex(start, start + len(frame) * step, step, name=index["name"])
        offset += len(frame)
        yield frame


def _cast_decimals(column: pa.Array) -> pa.Array:
    """Cast a column of decimals to floats or integers.

    A Python object for each cell would be many times slower. Casting by way of text rounds exactly.
    """
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string()).cast(pa.float64() if column.type.scale else pa.int64())
    return column
