"""Frames of any library, read through narwhals."""

from functools import cached_property
from typing import Any

import numpy as np

from .compressed import Compressed, as_compressed
from .values import (
    Array,
    BadValue,
    as_plain_numbers,
    is_distributed,
    not_finite,
    require_table,
)

_ROWS_AT_ONCE = 1 << 12
_TEXT_REMEDY = "; give that column a categorical type, as with .astype('category') in pandas"

# The design's column for each row: lookup[codes], or -1 for none; and the first that it may be.
Dummies = tuple[Array, Array, int]


class Frame:
    """A frame in memory, with its columns by position."""

    def __init__(self, frame: Any, labels: list[Any], native: Any) -> None:
        self._frame, self.labels, self.native = frame, labels, native
        self.shape: tuple[int, int] = frame.shape
        self.library = frame.implementation.value

    @cached_property
    def _types(self) -> list[Any]:
        # The schema of a wide frame takes longer than a prediction, and most have one type.
        if len(set(getattr(self.native, "dtypes", ()))) == 1:
            return [self._column(0).dtype] * self.shape[1]
        return self._frame.schema.dtypes()

    @cached_property
    def _keys(self) -> list[Any]:
        return self._frame.columns

    def _column(self, position: int) -> Any:
        return self._frame.get_column(self._keys[position])

    def _of_types(self, *names: str) -> list[int]:
        return [at for at, dtype in enumerate(self._types) if type(dtype).__name__ in names]

    def categorical_columns(self) -> list[int]:
        return self._of_types("Categorical", "Enum")

    def sparse_columns(self) -> dict[int, Any]:
        """pandas' sparse arrays, which narwhals has no type for, where their gaps are zeros."""
        unknown = self._of_types("Unknown") if self.library == "pandas" else []
        arrays = {at: self._column(at).to_native().array for at in unknown}
        return {at: each for at, each in arrays.items() if getattr(each, "fill_value", None) == 0}

    def factorised(self, position: int) -> tuple[list[Any], Array]:
        """Values, and each row's place among them. A categorical has its levels, then None."""
        import narwhals as nw

        column, dtype = self._column(position), self._types[position]
        if dtype not in (nw.Categorical, nw.Enum):
            return column.to_list(), np.arange(len(column))
        if self.library == "polars":
            levels = list(
                dtype.categories if dtype == nw.Enum else sorted(column.unique().drop_nulls())
            )
            codes = column.cast(nw.Enum(levels)).to_native().to_physical()
            return [*levels, None], codes.fill_null(len(levels)).to_numpy()
        if hasattr(native := column.to_native(), "cat"):
            return [*native.cat.categories, None], native.array.codes
        import pyarrow

        whole = pyarrow.chunked_array(column.to_arrow()).unify_dictionaries().combine_chunks()
        codes = whole.indices.cast("int32").fill_null(-1).to_numpy()
        return [*whole.dictionary.to_pylist(), None], codes

    def _numbers_of(self, position: int, name: str) -> Array:
        values = self._column(position).to_numpy()
        values = values.astype(object) if values.dtype.kind == "U" else values
        try:
            return as_plain_numbers(values, f"{name}'s column {self.labels[position]!r}")
        except BadValue as error:
            if name != "X" or "holds text" not in error.args[0]:
                raise
            raise BadValue(error.args[0], error.args[1], remedy=_TEXT_REMEDY) from None

    def array(self) -> Array:
        return self._frame.to_numpy()

    def numbers(self, name: str) -> Array:
        """The values, without passing through Python objects. A level counts as its own value."""
        if len(types := set(self._types)) == 1 and types.pop().is_numeric():
            array = self.array()
            if array.dtype.kind != "O":
                return as_plain_numbers(array, name)
        table = np.empty(self.shape, order="F")
        for position in range(self.shape[1]):
            table[:, position] = self._numbers_of(position, name)
        return table

    def _finite_numbers_of(self, position: int, name: str) -> Array:
        values = self._numbers_of(position, name)
        if not (finite := np.isfinite(values)).all():
            row = finite.argmin()
            raise not_finite(name, values[row], (row, position), self.labels[position])
        return values

    def compressed(
        self, name: str, places: Array | None = None, dummies: dict[int, Dummies] | None = None
    ) -> Compressed:
        """A sparse design, in which column j begins at places[j]. The last place is its width."""
        require_table(self.shape, name)
        places = np.arange(self.shape[1] + 1) if places is None else places
        dummies, thin = dummies or {}, self.sparse_columns()
        thin = {at: array for at, array in thin.items() if at not in dummies}
        full = [at for at in np.flatnonzero(np.diff(places)).tolist() if at not in thin]
        numbers = {at: self._finite_numbers_of(at, name) for at in full if at not in dummies}
        rows, shape = self.shape[0], (self.shape[0], int(places[-1]))
        require_table(shape, f"{name}, without its reference levels,")
        values, indices = np.empty((rows, len(full))), np.empty((rows, len(full)), np.int32)
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            indices[part] = places[full]
            for slot, at in enumerate(full):
                if at in numbers:
                    values[part, slot] = numbers[at][part]
                else:
                    lookup, codes, first = dummies[at]
                    columns = lookup.take(codes[part])
                    values[part, slot], indices[part, slot] = (
                        columns >= 0,
                        np.maximum(columns, first),
                    )
        design = Compressed(values.ravel(), indices.ravel(), len(full) * np.arange(rows + 1), shape)
        if not thin:
            return design
        from scipy.sparse import coo_array

        entries = as_plain_numbers(np.concatenate([each.sp_values for each in thin.values()]), name)
        owners = np.concatenate([each.sp_index.indices for each in thin.values()])
        positions = np.repeat(list(thin), [each.npoints for each in thin.values()])
        for at in np.flatnonzero(~np.isfinite(entries))[:1]:
            index = owners[at], positions[at]
            raise not_finite(name, entries[at], index, self.labels[positions[at]])
        rest = coo_array((entries, (owners, places[positions])), shape)
        return as_compressed(design.to_scipy() + rest, name)


def framed(values: Any) -> Any:
    """A Frame for a frame in memory; anything else as it is."""
    if (
        isinstance(values, np.ndarray | list | tuple | Frame)
        or not hasattr(values, "columns")
        or is_distributed(values)
    ):
        return values
    import narwhals as nw

    try:
        frame = nw.from_native(values, pass_through=True, eager_only=True)
    except nw.exceptions.DuplicateError:
        if not nw.dependencies.is_pandas_dataframe(values):
            raise
        numbered = values.set_axis(range(values.shape[1]), axis=1)
        return Frame(nw.from_native(numbered, eager_only=True), list(values.columns), values)
    return Frame(frame, frame.columns, values) if isinstance(frame, nw.DataFrame) else values
