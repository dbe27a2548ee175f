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


def _persisted_in_memory(frame: Any) -> dict[str, list[Any]]:
    """The partitions of each frame behind this one that was persisted without a cluster."""
    found = {}
    for source in frame.expr.walk():
        if type(source).__name__ == "FromGraph":
            parts = [source.operand("layer").get(key) for key in source.operand("keys")]
            if all(hasattr(part, "iloc") for part in parts):
                found[source._name] = parts
    return found


def _names_rows(index: Any, has_divisions: bool) -> bool:
    """A merge numbers each partition's rows afresh, and equal labels may be in any order."""
    only_counts = index.dtype.kind == "i" and index.is_monotonic_increasing and not has_divisions
    return index.is_unique and not only_counts


def _require_one_evaluation(X: Any, other: Any) -> None:
    """Equal indexes prove little: frames from one evaluation share the very same index."""
    ours, theirs = _persisted_in_memory(X), _persisted_in_memory(other)
    # Dask names a frame after its first step, and a read that is fused with the rest is in order.
    if any(name in theirs for name in ours) or any(
        name.startswith(("read", "from")) for name in ours | theirs
    ):
        return
    for left, right in zip(ours.values(), theirs.values(), strict=False):
        for part, its_part in zip(left, right, strict=False):
            if not (part.index.is_(its_part.index) or _names_rows(part.index, X.known_divisions)):
                raise ValueError(
                    "X was persisted apart from y or sample_weight, and their index cannot show "
                    "that their rows are not misaligned. Persist the whole frame, or its parts "
                    "together: X, y = dask.persist(X, y)"
                )


def as_row_chunks(*collections: Any) -> list[Any]:
    frames = [each for each in collections if _is_frame(each)]
    for other in frames[1:]:
        _require_one_evaluation(frames[0], other)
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
