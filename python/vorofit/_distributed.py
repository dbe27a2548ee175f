"""Dask arrays as a source of sums. The core runs on each chunk where it lies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from ._input import Array, is_distributed, require_table
from ._native import core

try:
    import dask.array
except ImportError as error:
    raise ImportError("Dask arrays need vorofit's dask extra: pip install 'vorofit[dask]'") from error

_SUMS_ADDED_AT_ONCE = 16


@contextmanager
def _on_this_thread() -> Iterator[None]:
    """Dask already runs a task on every core."""
    earlier = core.set_works_alone(True)
    try:
        yield
    finally:
        core.set_works_alone(earlier)


def _as_row_chunks(values: Any) -> Any:
    """A Dask array whose chunks hold whole rows."""
    array = values.to_dask_array() if hasattr(values, "to_dask_array") else values
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _with_known_sizes(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _pieces(values: Any, name: str, edges: Array) -> list[Any]:
    """For the rows between each two edges: the blocks of `values` that hold them, and where."""
    if values is None or (not is_distributed(values) and np.ndim(values) == 0):
        return [[(values, None)]] * (len(edges) - 1)
    if is_distributed(values):
        array = _with_known_sizes(_as_row_chunks(values))
        blocks, own = array.to_delayed().ravel(), np.cumsum([0, *array.chunks[0]])
    else:
        array = np.asanyarray(values)
        blocks, own = [dask.delayed(part, traverse=False) for part in np.split(array, edges[1:-1])], edges
    if own[-1] != edges[-1]:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {edges[-1]} rows and {name} "
            f"has {own[-1]}"
        )
    firsts, ends = own.searchsorted(edges[:-1], "right") - 1, own.searchsorted(edges[1:])
    return [
        [(blocks[at], slice(max(start - own[at], 0), stop - own[at])) for at in range(first, end)]
        for first, end, start, stop in zip(firsts, ends, edges[:-1], edges[1:], strict=True)
    ]


def _joined(pieces: list[tuple[Any, slice | None]]) -> Any:
    parts = [block if rows is None else block[rows] for block, rows in pieces]
    if len(parts) == 1:
        return parts[0]
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


def _on_chunk(work: Any, X: Any, y: Any, weights: Any, first_row: int) -> Any:
    convert, function = work
    with _on_this_thread():
        return function(convert(X, _joined(y), _joined(weights), first_row), first_row)


def _sum_chunk(rows: Any, first_row: int, message: Any) -> Any:
    return core.sum_chunk(rows, message)


def _add_sums(kind: int, *sums: Any) -> Any:
    return reduce(partial(core.add_sums, kind), sums)


class Chunks:
    """Rows of X with their y and weights. convert(X, y, weights, first row) readies a chunk."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, convert: Callable[..., Any]) -> None:
        X = _with_known_sizes(_as_row_chunks(X))
        require_table(X.shape, "X")
        edges = np.cumsum([0, *X.chunks[0]])
        chunks = zip(
            X.to_delayed().ravel(), _pieces(y, "y", edges), _pieces(sample_weight, "sample_weight", edges),
            edges[:-1].tolist(), strict=True,
        )
        self._chunks = [chunk for chunk, size in zip(chunks, X.chunks[0], strict=True) if size]
        self.convert = convert
        self.shape: tuple[int, int] = X.shape
        self.target_shape: tuple[int, ...] = (y.shape if is_distributed(y) else np.shape(y))[1:]
        self.entries_per_row: float = X.shape[1]
        self.is_sparse = False
        self.rounds = 0

    def _tasks(self, function: Callable[..., Any]) -> list[Any]:
        self.rounds += 1
        work = dask.delayed((self.convert, function), traverse=False)
        return [dask.delayed(_on_chunk)(work, *chunk) for chunk in self._chunks]

    def map(self, function: Callable[..., Any]) -> list[Any]:
        return list(dask.compute(*self._tasks(function)))

    def sum(self, kind: int, message: Any) -> Any:
        """Answer a request of the core. The order of the additions depends on the chunks alone."""
        sums = self._tasks(partial(_sum_chunk, message=message))
        while len(sums) > _SUMS_ADDED_AT_ONCE:
            starts = range(0, len(sums), _SUMS_ADDED_AT_ONCE)
            sums = [dask.delayed(_add_sums)(kind, *sums[at : at + _SUMS_ADDED_AT_ONCE]) for at in starts]
        return _add_sums(kind, *dask.compute(*sums))


def _predict_chunk(chunk: Any, predict: Any, empty: Array, first_rows: Array, block_id: Any) -> Array:
    if chunk.shape[0] == 0:
        return empty
    with _on_this_thread():
        return predict(chunk, first_row=int(first_rows[block_id[0]]))


def map_chunks(X: Any, predict: Callable[..., Array], columns: int) -> Any:
    """A lazy array of predict(chunk). Where sizes are unknown, errors count rows by chunk."""
    X = _as_row_chunks(X)
    require_table((1, *X.shape[1:]), "X")
    empty = predict(np.zeros((1, columns)))[:0]
    first_rows = np.nan_to_num(np.cumsum([0, *X.chunks[0]]))
    return X.map_blocks(
        partial(_predict_chunk, predict=predict, empty=empty, first_rows=first_rows),
        chunks=(X.chunks[0], *((size,) for size in empty.shape[1:])),
        drop_axis=[1] if empty.ndim == 1 else [],
        meta=empty,
    )
