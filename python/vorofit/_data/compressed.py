"""SciPy's sparse matrices as the core reads them."""

from typing import Any, NamedTuple

import numpy as np

from .._core import core
from .values import Array, as_plain_numbers, is_sparse, require_table


class Compressed(NamedTuple):
    """A checked sparse matrix by rows, with no entry given twice."""

    values: Array
    indices: Array
    offsets: Array
    shape: tuple[int, int]

    def to_scipy(self) -> Any:
        """On the same arrays."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if self.offsets[-1] < 2**31 else self.offsets
        return csr_array((self.values, self.indices, offsets), shape=self.shape)

    def take(self, index: Any) -> Compressed:
        taken = self.to_scipy()[index]
        return _parts(taken, taken.shape, "X")


def _check_structure(X: Any, name: str) -> None:
    """SciPy's own conversions trust the indices, and would write out of bounds."""
    if X.format == "coo":
        axes = zip(X.coords, X.shape, strict=True)
    elif X.format in ("csr", "csc", "bsr"):
        height, width = getattr(X, "blocksize", (1, 1))
        major, minor = X.shape[::-1] if X.format == "csc" else X.shape
        offsets = X.indptr
        if (
            len(offsets) != major // height + 1
            or offsets[0] != 0
            or offsets[-1] > min(len(X.indices), len(X.data))
            or (offsets[1:] < offsets[:-1]).any()
        ):
            raise ValueError(f"{name} is a sparse matrix whose indptr is out of range or of order")
        axes = zip([X.indices[: offsets[-1]]], [minor // width], strict=True)
    else:
        return
    for indices, size in axes:
        # As unsigned numbers, negative indices are the largest.
        if indices.size and indices.view(f"u{indices.itemsize}").max() >= size:
            raise ValueError(f"{name} is a sparse matrix with indices out of range for {X.shape}")


def _parts(X: Any, shape: tuple[int, int], name: str) -> Compressed:
    return Compressed(
        np.require(as_plain_numbers(X.data, name), np.float64, "C"),
        np.require(X.indices, np.int32, ["C", "A", "E"]),
        np.require(X.indptr, np.int64, ["C", "A", "E"]),
        shape,
    )


def transposed_if_by_columns(X: Any, name: str = "X") -> Compressed | None:
    """The transpose of a CSC matrix, on the same arrays. Entries may be given twice."""
    if type(X) is np.ndarray or not (is_sparse(X) and X.format == "csc" and X.shape[0] < 2**31):
        return None
    require_table(X.shape, name)
    _check_structure(X, name)
    return _parts(X, X.shape[::-1], name)


def as_compressed(X: Any, name: str) -> Compressed:
    require_table(X.shape, name)
    if X.shape[1] >= 2**31:
        raise ValueError(f"{name} has {X.shape[1]} columns; the limit is 2**31 - 1")
    _check_structure(X, name)
    compressed = _parts(X.tocsr(), X.shape, name)
    if not core.has_duplicates(compressed):
        return compressed
    rows = compressed.to_scipy().copy()
    rows.sum_duplicates()
    return _parts(rows, X.shape, name)
