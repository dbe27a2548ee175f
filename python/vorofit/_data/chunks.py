"""Dask arrays as a source of sums. The core runs on each chunk where it lies."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import batched, chain, compress, islice, pairwise, repeat
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from .._core import core
from .dask_collections import (
    as_row_chunks,
    require_aligned,
    require_shared_shuffles,
    with_known_sizes,
)
from .frames import Frame, framed
from .values import Array, BadValue, as_array, is_distributed, require_table

# isort: split
# The module above explains a missing Dask.
import dask.array
from dask.base import get_scheduler
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

_SUMS_ADDED_AT_ONCE = 16
_BESIDE = "y", "sample_weight", "groups"


@contextmanager
def _working_on_chunk(first_row: float, number: int) -> Iterator[None]:
    """On this thread alone, since Dask already runs a task on every core."""
    earlier = core.set_works_alone(True)
    try:
        yield
    except BadValue as error:
        raise error.in_chunk(first_row, number) from None
    finally:
        core.set_works_alone(earlier)


def _readable(chunk: Any) -> Any:
    """Dask's own sparse chunks are of the `sparse` package."""
    return chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk


def _beside(X: Any, values: Any, name: str) -> Any:
    """`values` as a Dask array with a row for each of X."""
    if np.isscalar(values):
        return dask.array.full(len(X), values, chunks=X.chunks[:1])
    require_shared_shuffles(X, values, name)
    if is_distributed(values):
        array = with_known_sizes(values)
    else:
        frame = framed(values)
        array = frame.numbers(name) if type(frame) is Frame else as_array(values, name)
    if len(array) != len(X):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {len(X)} rows and {name} "
            f"has {len(array)}"
        )
    if is_distributed(array):
        return array
    array = dask.array.from_array(array, (X.chunks[0], *array.shape[1:]), name=False, asarray=False)
    # A cluster would otherwise be sent these numbers with every round's graph.
    client: Any = getattr(get_scheduler(collections=[X]), "__self__", None)
    return client.persist(array) if hasattr(client, "persist") else array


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
    parts = [getattr(chunk, "iloc", chunk)[own] for chunk, own in zip(chunks, rows, strict=True)]
    if len(parts) <= 1:
        return parts[0] if parts else None
    if hasattr(parts[0], "iloc"):
        import pandas

        return pandas.concat(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


class _Chunk(NamedTuple):
    """Rows of X, with the keys of the chunks of y, weights and groups that overlap them."""

    first_row: int
    size: int  # of the rows that are chosen
    key: Any
    overlaps: tuple[tuple[list[Any], list[slice]], ...]
    # None for all, or as in `LocalData.subset`. Rows that come once travel as a bit each, in bytes.
    chosen: slice | bytes | Array | None = None

    def subset(self, rows: slice | Array) -> _Chunk:
        if isinstance(rows, slice):
            start, stop = (
                min(max(end - self.first_row, 0), self.size) for end in (rows.start, rows.stop)
            )
            return self._replace(size=stop - start, chosen=slice(start, stop))
        start, stop = rows.searchsorted([self.first_row, self.first_row + self.size])
        own, is_chosen = rows[start:stop] - self.first_row, np.zeros(self.size, bool)
        is_chosen[own] = True
        has_repeats = np.count_nonzero(is_chosen) < len(own)
        return self._replace(
            size=len(own), chosen=own if has_repeats else np.packbits(is_chosen).tobytes()
        )


type _Part = tuple[Callable[..., Any], list[_Chunk]]


def _on_chunk(convert: Any, function: Any, chunk: _Chunk, X: Any, *beside: Any) -> Any:
    others = list(map(_joined, beside, (rows for _, rows in chunk.overlaps), strict=True))
    for name, values in zip(_BESIDE, others, strict=False):
        require_aligned(X[0], values, name)
    with _working_on_chunk(chunk.first_row, 0):
        rows, chosen = convert(_readable(X[0]), *others), chunk.chosen
        if isinstance(chosen, bytes):
            chosen = np.flatnonzero(np.unpackbits(np.frombuffer(chosen, np.uint8)))
        return function(rows if chosen is None else rows.subset(chosen))


def _changed(convert: Any, change: Any, *chunk: Any) -> Any:
    return change(convert(*chunk))


def _sum_chunk(rows: Any, name: str, message: Array) -> Array:
    return core.sum_chunk(rows, name, message)


def _merge_sums(name: str, sums: list[Array]) -> Array:
    return reduce(partial(core.merge_sums, name), sums)


class Chunks:
    """Rows of X with their y and weights. convert(X, y, weights) readies a chunk, which
    then has so many `columns`, if that changes their number. It also gets any groups.

    Rounds are plain task graphs: building them with dask.delayed takes longer than running them.
    """

    is_local = False

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        convert: Callable[..., Any],
        columns: int | None = None,
        groups: Any = None,
    ) -> None:
        given = {"X": X, "y": y, "sample_weight": sample_weight}
        given |= {} if groups is None else {"groups": groups}
        lazy = {name: values for name, values in given.items() if is_distributed(values)}
        given |= zip(lazy, as_row_chunks(*lazy.values()), strict=True)
        X = with_known_sizes(given.pop("X"))
        require_table(X.shape, "X")
        beside = {name: _beside(X, each, name) for name, each in given.items() if each is not None}
        # A cluster keeps persisted chunks only while their array lives.
        self._arrays = arrays = [X, *beside.values()]
        self._run = get_scheduler(collections=arrays)
        keys = [list(flatten(array.__dask_keys__())) for array in arrays]
        graph = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
        self._graph = dict(dask.array.optimize(graph, keys))
        edges = np.unique(np.cumsum([0, *X.chunks[0]]))
        overlaps = [
            _overlaps(beside[name], edges) if name in beside else repeat(([], [])) for name in given
        ]
        self._chunks = [
            _Chunk(start, stop - start, key, tuple(own))
            for (start, stop), key, *own in zip(
                pairwise(edges.tolist()), compress(keys[0], X.chunks[0]), *overlaps, strict=False
            )
        ]
        self.convert = convert
        self.shape: tuple[int, ...] = X.shape[0], columns or X.shape[1]
        self.target_shape: tuple[int, ...] = beside["y"].shape[1:] if "y" in beside else ()
        self.entries_per_row: float = X.shape[1]
        self.is_sparse = False
        self._rounds = [0]  # shared with its subsets
        self._riders: list[_Part] = []  # to be done within the next round
        self._rider_results: list[list[Any]] = []

    @property
    def rounds(self) -> int:
        return self._rounds[0]

    def _round(self, parts: list[_Part], add: Any = None) -> list[list[Any]]:
        """For each part, function(chunk) for its chunks, or a few sums of those."""
        self._rounds[0] += 1
        name = f"vorofit-{uuid4().hex}"
        tasks: dict[Any, Any] = {}

        def add_task(work: Any, *keys: list[Any]) -> Any:
            key = name, len(tasks)
            tasks[key] = Task(key, work, *(List(*map(TaskRef, group)) for group in keys))
            return key

        def on_chunk(work: Any, chunk: _Chunk) -> Any:
            task = partial(_on_chunk, self.convert, work, chunk)
            return add_task(task, [chunk.key], *(keys for keys, _ in chunk.overlaps))

        wanted = [[on_chunk(rider, chunk) for chunk in chunks] for rider, chunks in self._riders]
        for function, chunks in parts:
            results = [on_chunk(function, chunk) for chunk in chunks]
            while add and len(results) > _SUMS_ADDED_AT_ONCE:
                results = [
                    add_task(add, list(some))
                    for some in batched(results, _SUMS_ADDED_AT_ONCE, strict=False)
                ]
            wanted.append(results)
        found = iter(self._run(self._graph | tasks, list(chain(*wanted))))
        by_part, riders = [list(islice(found, len(keys))) for keys in wanted], len(self._riders)
        self._riders, self._rider_results = [], self._rider_results + by_part[:riders]
        return by_part[riders:]

    def _riding[Other](
        self, riders: list[_Part], other_work: Callable[[], Other]
    ) -> tuple[list[list[Any]], Other]:
        self._riders = riders
        other = other_work()
        if self._riders:  # that work took no round
            self._round([])
        found = self._rider_results[-len(riders) :]
        del self._rider_results[-len(riders) :]
        return found, other

    def map(self, function: Callable[..., Any]) -> list[Any]:
        return self._round([(function, self._chunks)])[0]

    def _on_chunks(self, parts: list[tuple[Callable[..., Any], slice | Array]]) -> list[_Part]:
        return [(function, self.subset(rows)._chunks) for function, rows in parts]

    def map_parts(self, parts: list[tuple[Callable[..., Any], slice | Array]]) -> list[list[Any]]:
        return self._round(self._on_chunks(parts))

    def map_beside[Other](
        self, parts: list[tuple[Callable[..., Any], slice | Array]], other_work: Callable[[], Other]
    ) -> tuple[list[list[Any]], Other]:
        return self._riding(self._on_chunks(parts), other_work)

    def subset(self, rows: slice | Array) -> Chunks:
        part = copy.copy(self)
        part._riders = []
        part._chunks = [own for chunk in self._chunks if (own := chunk.subset(rows)).size]
        part.shape = sum(chunk.size for chunk in part._chunks), self.shape[1]
        return part

    def changed(
        self, change: Any, columns: int | None = None, targets: tuple[int, ...] | None = None
    ) -> Chunks:
        other = copy.copy(self)
        other.convert = partial(_changed, self.convert, change)
        other.shape = self.shape[0], columns or self.shape[1]
        other.entries_per_row = min(self.entries_per_row, other.shape[1])
        other.target_shape = self.target_shape if targets is None else targets
        return other

    def on_largest(self, function: Callable[..., Any], other_work: Callable[[], object]) -> Any:
        """function(the largest chunk), within the first round that `other_work` takes."""
        largest = max(self._chunks, key=attrgetter("size"))
        return self._riding([(function, [largest])], other_work)[0][0][0]

    def _sums(self, name: str, parts: list[tuple[Array, list[_Chunk]]]) -> list[Array]:
        add = partial(_merge_sums, name)
        work: list[_Part] = [
            (partial(_sum_chunk, name=name, message=message), own) for message, own in parts
        ]
        return list(map(add, self._round(work, add)))

    def sum(self, name: str, message: Array) -> Array:
        """A reduction of the core. The order of the additions depends on the chunks alone."""
        return self._sums(name, [(message, self._chunks)])[0]

    def sum_parts(self, name: str, parts: list[tuple[Array, slice | Array]]) -> list[Array]:
        return self._sums(name, [(message, self.subset(rows)._chunks) for message, rows in parts])


def _map_chunk(function: Any, empty: Array, first_row: float, number: int, chunk: Any) -> Any:
    if chunk.shape[0] == 0:
        return empty
    with _working_on_chunk(first_row, number):
        return function(_readable(chunk))


def map_chunks(X: Any, function: Callable[[Any], Any], empty: Array) -> Any:
    """A lazy array of function(chunk), which for no rows is `empty`.

    Dask's map_blocks would turn a chunk that is a frame into an array.
    """
    (X,) = as_row_chunks(X)
    require_table((1, *X.shape[1:]), "X")
    name, others = f"vorofit-{uuid4().hex}", empty.shape[1:]
    first_rows, tasks = np.cumsum([0, *X.chunks[0]]), {}
    for number, (source,) in enumerate(X.__dask_keys__()):
        key = name, number, *[0] * len(others)
        work = partial(_map_chunk, function, empty, first_rows[number], number)
        tasks[key] = Task(key, work, TaskRef(source))
    graph = HighLevelGraph.from_collections(name, tasks, [X])
    return dask.array.Array(graph, name, (X.chunks[0], *((size,) for size in others)), meta=empty)
