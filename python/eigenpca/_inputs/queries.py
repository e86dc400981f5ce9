"""Tables that are read batch by batch: Arrow's datasets and streams, lazy frames and DuckDB's."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from functools import partial
from typing import Any

from .batches import rows_from
from .kinds import is_a

_BATCH_CELLS = 2**23
# A column may hold vectors of a length that no schema tells, so even one column gets no more.
_MOST_ROWS = 8192
_LEAST_ROWS = 256


def each_of(query: Any, each: Callable[[Iterator[Any]], Iterator[Any]]) -> Iterator[Any]:
    """What `each` makes of the query's batches."""
    with batches(query) as found:
        yield from each(found)


def batches(query: Any) -> "closing[Generator[Any]]":
    """At least one frame, if only an empty one that names the columns.

    A query that an error left open would keep DuckDB's connection from taking another.
    """
    return closing(_batches(query))


def _batches(query: Any) -> Generator[Any]:
    if _is_polars(query):
        empty = query.clear().collect()
        found = query.collect_batches(chunk_size=_batch_rows(empty.width), lazy=True)
        yield from _at_least_one(found, empty)
    else:
        reader = _reader(query)
        with _closing_own(reader, query):
            yield from _at_least_one(reader, _no_rows(reader.schema))


def _at_least_one(found: Any, empty: Any) -> Iterator[Any]:
    found = (batch for batch in found if len(batch))
    yield next(found, empty)
    yield from found


def _closing_own(reader: Any, query: Any) -> Any:
    return nullcontext() if reader is query else closing(reader)


def collected(query: Any) -> Any:
    return query.collect() if _is_polars(query) else _reader(query).read_all()


def map_frames(
    query: Any, function: Callable[[Any], Any], each: Callable[[Any], Iterator[Any]]
) -> Any:
    """A lazy frame for a lazy frame, else an Arrow stream.

    `function` maps one frame, and `each` an iterator of them.
    """
    if _is_polars(query):

        def mapped(batch: Any) -> Any:
            with rows_from(None, "a batch"):
                return function(batch)

        return query.map_batches(
            mapped,
            schema=function(query.clear().collect()).schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
        )
    import pyarrow  # type: ignore[import-untyped]

    reader = _reader(query)

    def results() -> Iterator[Any]:
        with _closing_own(reader, query):
            yield function(_no_rows(reader.schema)).schema
            yield from each(reader)

    schema_then_batches = results()
    return pyarrow.RecordBatchReader.from_batches(next(schema_then_batches), schema_then_batches)


def _is_polars(query: Any) -> bool:
    return is_a(query, "polars", "LazyFrame")


def _batch_rows(n_columns: int) -> int:
    return min(max(_BATCH_CELLS // max(n_columns, 1), _LEAST_ROWS), _MOST_ROWS)


def _no_rows(schema: Any) -> Any:
    import pyarrow

    return pyarrow.RecordBatch.from_pylist([], schema)


def _reader(query: Any) -> Any:
    """Left to their defaults, the libraries would read gigabytes of embeddings ahead."""
    import pyarrow

    if is_a(query, "pyarrow.dataset", "Dataset"):
        query = query.scanner(
            batch_size=_batch_rows(len(query.schema)),
            batch_readahead=1,
            fragment_readahead=1,
            fragment_scan_options=_unbuffered(query),
            use_threads=False,
        )
    if is_a(query, "pyarrow.dataset", "Scanner"):
        return query.to_reader()
    if is_a(query, "pyarrow.parquet", "ParquetFile"):
        # Group by group: one iterator keeps all that it has read.
        read = partial(query.iter_batches, _batch_rows(len(query.schema_arrow)))
        found = (batch for group in range(query.num_row_groups) for batch in read([group]))
        return pyarrow.RecordBatchReader.from_batches(query.schema_arrow, found)
    if is_a(query, "duckdb", "DuckDBPyRelation") or is_a(query, "duckdb", "DuckDBPyConnection"):
        return query.to_arrow_reader(_batch_rows(len(query.description or ())))
    if isinstance(query, pyarrow.RecordBatchReader):
        return query
    try:
        return pyarrow.RecordBatchReader.from_stream(query)
    except pyarrow.ArrowInvalid:
        # A stream of one bare column, which PyArrow can only read whole.
        return pyarrow.table({"vectors": pyarrow.chunked_array(query)}).to_reader()


def _unbuffered(dataset: Any) -> Any:
    """Options for Parquet, whose reader otherwise keeps all that it has read of a file."""
    import pyarrow.dataset  # type: ignore[import-untyped]

    if not isinstance(getattr(dataset, "format", None), pyarrow.dataset.ParquetFileFormat):
        return None
    return pyarrow.dataset.ParquetFragmentScanOptions(
        pre_buffer=False, use_buffered_stream=True, buffer_size=2**16
    )
