"""Dask's collections as arrays whose chunks hold whole rows, from one evaluation."""

from typing import Any
from uuid import uuid4

import numpy as np

from .values import is_distributed

try:
    import dask.array
    from dask.base import collections_to_expr
    from dask.optimization import cull
    from dask.task_spec import Alias
    from dask.utils import key_split
except ImportError as error:
    raise ImportError(
        "Dask arrays need vorofit's dask extra: pip install 'vorofit[dask]'"
    ) from error


def _is_frame(values: Any) -> bool:
    return hasattr(type(values), "divisions")


def _frames_as_arrays(frames: list[Any]) -> list[Any]:
    """The chunks are the partitions themselves.

    Optimised apart, each frame would get a shuffle of its own, which orders the rows anew.
    """
    together = collections_to_expr(frames).optimize()
    graph, keys = dict(together.__dask_graph__()), together.__dask_keys__()
    arrays = []
    for frame, own in zip(frames, keys, strict=True):
        name, others = f"rows-{uuid4().hex}", frame._meta.shape[1:]
        aliases = [Alias((name, at, *[0] * len(others)), key) for at, key in enumerate(own)]
        arrays.append(
            dask.array.Array(
                cull(graph, own)[0] | {alias.key: alias for alias in aliases},
                name,
                ((np.nan,) * len(own), *((size,) for size in others)),
                meta=np.empty((0, *others)),
            )
        )
    return arrays


def as_row_chunks(*collections: Any) -> list[Any]:
    frames = [each for each in collections if _is_frame(each)]
    of_frames = iter(_frames_as_arrays(frames) if frames else ())
    # xarray wraps its array.
    arrays = [
        next(of_frames) if _is_frame(each) else getattr(each, "data", each) for each in collections
    ]
    return [
        array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array
        for array in arrays
    ]


def _disk_shuffles(values: Any) -> set[Any]:
    graph = values.__dask_graph__() if is_distributed(values) else ()
    return {key for key in graph if key_split(key) == "zpartd"}


def require_shared_shuffles(X: Any, values: Any, name: str) -> None:
    """A shuffle through the disk leaves rows in the order in which its tasks happened to run."""
    ours, theirs = _disk_shuffles(X), _disk_shuffles(values)
    if (ours or theirs) and ours.isdisjoint(theirs):
        raise ValueError(
            f"X and {name} would be computed one at a time, and a shuffled Dask frame orders its "
            "rows anew each time. Pass the columns of one frame as they are, or persist it first"
        )


def require_aligned(X: Any, values: Any, name: str) -> None:
    """Of two chunks. An index that merely counts the rows says nothing, unless it is reordered."""
    ours: Any = getattr(X, "index", None)
    theirs: Any = getattr(values, "index", None)
    if not (hasattr(ours, "equals") and hasattr(theirs, "equals")) or ours.equals(theirs):
        return
    counts_rows = any(type(index).__name__ == "RangeIndex" for index in (ours, theirs))
    if not counts_rows or set(ours) == set(theirs):
        raise ValueError(
            f"The rows of X and {name} are misaligned: their indexes differ. Persist the whole "
            "frame, and take both from that"
        )


def with_known_sizes(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
