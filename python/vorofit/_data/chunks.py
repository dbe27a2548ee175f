"""Dask arrays as a source of sums. The core runs on each chunk where it lies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import compress, pairwise, repeat
from typing import Any
from uuid import uuid4

import numpy as np

from .._core import core
from .arrays import Array, is_distributed, require_table

try:
    import dask.array
    from dask.base import get_scheduler
    from dask.core import flatten
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import List, Task, TaskRef
except ImportError as error:
    raise ImportError(
        "Dask arrays need vorofit's dask extra: pip install 'vorofit[dask]'"
    ) from error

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


def _readable(chunk: Any) -> Any:
    """Dask's own sparse chunks are of the `sparse` package."""
    return chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk


def _beside(X: Any, values: Any, name: str) -> Any:
    """`values` as a Dask array with a row for each of X."""
    if np.isscalar(values):
        return dask.array.full(len(X), values, chunks=X.chunks[:1])
    if is_distributed(values):
        array = _with_known_sizes(_as_row_chunks(values))
    else:
        array = np.asanyarray(values)
    if len(array) != len(X):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {len(X)} rows and {name} "
            f"has {len(array)}"
        )
    if is_distributed(array):
        return array
    return dask.array.from_array(array, (X.chunks[0], *array.shape[1:]), name=False, asarray=False)


def _overlaps(array: Any, edges: Array) -> Iterator[tuple[list[Any], list[slice]]]:
    """For the rows between each two edges: the keys of the chunks that hold them, and where."""
    keys, own = list(flatten(array.__dask_keys__())), np.cumsum([0, *array.chunks[0]])
    for start, stop in pairwise(edges):
        held = range(own.searchsorted(start, "right") - 1, own.searchsorted(stop))
        yield (
            [keys[at] for at in held],
            [slice(max(start - own[at], 0), stop - own[at]) for at in held],
        )


def _joined(chunks: list[Any], rows: list[slice]) -> Any:
    parts = [chunk[own] for chunk, own in zip(chunks, rows, strict=True)]
    if len(parts) <= 1:
        return parts[0] if parts else None
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


def _on_chunk(convert: Any, function: Any, first_row: int, rows: Any, X: Any, *beside: Any) -> Any:
    y, weights = map(_joined, beside, rows)
    with _on_this_thread():
        return function(convert(_readable(X[0]), y, weights, first_row), first_row)


def _sum_chunk(rows: Any, first_row: int, name: str, message: Array) -> Array:
    return core.sum_chunk(rows, name, message)


def _merge_sums(name: str, sums: list[Array]) -> Array:
    return reduce(partial(core.merge_sums, name), sums)


class Chunks:
    """Rows of X with their y and weights. convert(X, y, weights, first row) readies a chunk.

    Rounds are plain task graphs: building them with dask.delayed takes longer than running them.
    """

    is_local = False

    def __init__(self, X: Any, y: Any, sample_weight: Any, convert: Callable[..., Any]) -> None:
        X = _with_known_sizes(_as_row_chunks(X))
        require_table(X.shape, "X")
        arrays = [X, _beside(X, y, "y")]
        if sample_weight is not None:
            arrays.append(_beside(X, sample_weight, "sample_weight"))
        self._run = get_scheduler(collections=arrays)
        keys = [list(flatten(array.__dask_keys__())) for array in arrays]
        graph = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
        self._graph = dict(dask.array.optimize(graph, keys))
        edges = np.unique(np.cumsum([0, *X.chunks[0]]))
        overlaps = [_overlaps(array, edges) for array in arrays[1:]]
        # (first row, the key in X, then keys and rows in y, and in the weights)
        self._chunks = list(
            zip(
                edges[:-1].tolist(),
                compress(keys[0], X.chunks[0]),
                overlaps[0],
                overlaps[1] if sample_weight is not None else repeat(([], [])),
                strict=False,
            )
        )
        self._largest = self._chunks[np.diff(edges).argmax()]
        self.convert = convert
        self.shape: tuple[int, ...] = X.shape
        self.target_shape: tuple[int, ...] = arrays[1].shape[1:]
        self.entries_per_row: float = X.shape[1]
        self.is_sparse = False
        self.rounds = 0
        self._riders: list[Callable[..., Any]] = []
        self._rider_results: list[Any] = []

    def _round(self, function: Callable[..., Any], add: Any = None) -> list[Any]:
        self.rounds += 1
        name = f"vorofit-{uuid4().hex}"
        tasks: dict[Any, Any] = {}

        def add_task(work: Any, *keys: list[Any]) -> Any:
            key = name, len(tasks)
            tasks[key] = Task(key, work, *(List(*map(TaskRef, group)) for group in keys))
            return key

        def on_chunk(work: Any, chunk: Any) -> Any:
            first_row, key, (y_keys, y_rows), (weight_keys, weight_rows) = chunk
            task = partial(_on_chunk, self.convert, work, first_row, (y_rows, weight_rows))
            return add_task(task, [key], y_keys, weight_keys)

        riders = [on_chunk(rider, self._largest) for rider in self._riders]
        results = [on_chunk(function, chunk) for chunk in self._chunks]
        while add and len(results) > _SUMS_ADDED_AT_ONCE:
            starts = range(0, len(results), _SUMS_ADDED_AT_ONCE)
            results = [add_task(add, results[at : at + _SUMS_ADDED_AT_ONCE]) for at in starts]
        found = list(self._run(self._graph | tasks, riders + results))
        self._riders = []
        self._rider_results += found[: len(riders)]
        return found[len(riders) :]

    def map(self, function: Callable[..., Any]) -> list[Any]:
        return self._round(function)

    def on_largest(self, function: Callable[..., Any], other_work: Callable[[], object]) -> Any:
        """function(the largest chunk), within the first round that `other_work` takes."""
        self._riders = [function]
        other_work()
        return self._rider_results.pop()

    def sum(self, name: str, message: Array) -> Array:
        """A reduction of the core. The order of the additions depends on the chunks alone."""
        add = partial(_merge_sums, name)
        return add(self._round(partial(_sum_chunk, name=name, message=message), add))


def _predict_chunk(
    chunk: Any, predict: Any, empty: Array, first_rows: Array, block_id: Any
) -> Array:
    if chunk.shape[0] == 0:
        return empty
    with _on_this_thread():
        return predict(_readable(chunk), first_row=int(first_rows[block_id[0]]))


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
