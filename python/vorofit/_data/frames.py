"""Frames of any library, read through narwhals."""

from functools import cached_property
from typing import Any

import numpy as np

from .._core import core
from .compressed import Compressed, as_compressed
from .values import (
    READ_IN_PLACE,
    Array,
    BadValue,
    as_plain_numbers,
    is_distributed,
    is_missing,
    not_finite,
    require_table,
)

_TEXT_REMEDY = "; give that column a categorical type, as with .astype('category') in pandas"

# In a lookup from a column's codes to the columns of the design.
NO_COLUMN, UNSEEN = -1, -2


class Frame:
    """A frame in memory, with its columns by position."""

    def __init__(self, native: Any, labels: list[Any], library: str) -> None:
        self.native, self.labels, self.library = native, labels, library
        self.shape: tuple[int, int] = native.shape
        self._factors: dict[int, tuple[list[Any], Array]] = {}
        # narwhals takes ten times as long over one block of numbers as a prediction does.
        types = set(native.dtypes) if library == "pandas" else set()
        self._is_block = len(types) == 1 and types <= READ_IN_PLACE

    @cached_property
    def _frame(self) -> Any:
        import narwhals as nw

        is_unique = self.library != "pandas" or self.native.columns.is_unique
        numbered = self.native if is_unique else self.native.set_axis(range(self.shape[1]), axis=1)
        return nw.from_native(numbered, eager_only=True)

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
        types = [] if self._is_block else self._types
        return [at for at, dtype in enumerate(types) if type(dtype).__name__ in names]

    def categorical_columns(self) -> list[int]:
        return self._of_types("Categorical", "Enum")

    def sparse_columns(self) -> dict[int, Any]:
        """pandas' sparse arrays, which narwhals has no type for, where their gaps are zeros."""
        unknown = self._of_types("Unknown") if self.library == "pandas" else []
        arrays = {at: self._column(at).to_native().array for at in unknown}
        return {at: each for at, each in arrays.items() if getattr(each, "fill_value", None) == 0}

    def factorised(self, position: int) -> tuple[list[Any], Array]:
        """Values, and each row's place among them. A categorical has its levels, then None."""
        if position not in self._factors:
            values, codes = self._factorise(position)
            self._factors[position] = values, codes.astype(np.int32, copy=False)
        return self._factors[position]

    def _factorise(self, position: int) -> tuple[list[Any], Array]:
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

    def values(self, position: int) -> Array:
        return self._column(position).to_numpy()

    def made_of(self, columns: list[Array | int], count: int) -> Any:
        """A frame of this kind. A row's number stands for its entry, repeated, in its own type."""
        import narwhals as nw

        def series(at: int, values: Array | int) -> Any:
            if isinstance(values, int):
                return self._column(at)[np.full(count, values)]
            return nw.new_series("", _for_narwhals(values), backend=self._frame.implementation)

        named = {
            key: series(*each) for key, each in zip(self._keys, enumerate(columns), strict=True)
        }
        return nw.maybe_reset_index(nw.from_dict(named)).to_native()

    def _numbers_of(self, position: int, name: str) -> Array:
        values = self.values(position)
        values = values.astype(object) if values.dtype.kind == "U" else values
        try:
            return as_plain_numbers(values, f"{name}'s column {self.labels[position]!r}")
        except BadValue as error:
            if name != "X" or "holds text" not in error.args[0]:
                raise
            raise BadValue(error.args[0], error.args[1], remedy=_TEXT_REMEDY) from None

    def array(self) -> Array:
        return (self.native if self._is_block else self._frame).to_numpy()

    def numbers(self, name: str) -> Array:
        """The values, without passing through Python objects. A level counts as its own value."""
        if self._is_block or (len(types := set(self._types)) == 1 and types.pop().is_numeric()):
            array = self.array()
            if array.dtype.kind != "O":
                return as_plain_numbers(array, name)
        table = np.empty(self.shape, order="F")
        for position in range(self.shape[1]):
            table[:, position] = self._numbers_of(position, name)
        return table

    def _refuse_entry(self, name: str, position: int, entries: Array, lookup: Array | None) -> None:
        label = self.labels[position]
        is_bad = ~np.isfinite(entries) if lookup is None else lookup[entries] == UNSEEN
        for row in np.flatnonzero(is_bad)[:1]:
            if lookup is None:
                raise not_finite(name, entries[row], (row, position), label) from None
            if is_missing(value := self.factorised(position)[0][entries[row]]):
                raise BadValue(f"{name} has a missing value", (row, position), label) from None
            remedy = ", which had no rows in the fit"
            raise BadValue(
                f"{name} has the level {value!r}", (row, position), label, remedy
            ) from None

    def compressed(
        self, name: str, places: Array | None = None, lookups: dict[int, Array] | None = None
    ) -> Compressed:
        """A sparse design, in which column j begins at places[j]. The last place is its width."""
        require_table(self.shape, name)
        places = np.arange(self.shape[1] + 1) if places is None else places
        rows, lookups = self.shape[0], lookups or {}
        shape = rows, int(places[-1])
        require_table(shape, f"{name}, without its reference levels,")
        thin = {at: array for at, array in self.sparse_columns().items() if at not in lookups}
        full = {
            at: self.factorised(at)[1] if at in lookups else self._numbers_of(at, name)
            for at in range(self.shape[1])
            if at not in thin
        }
        for at in np.flatnonzero(np.diff(places) == 0).tolist():  # it has only its reference level
            self._refuse_entry(name, at, full.pop(at), lookups[at])
        try:
            columns = [(each, lookups.get(at), int(places[at])) for at, each in full.items()]
            design = Compressed(
                *core.interleave(columns, rows), len(full) * np.arange(rows + 1), shape
            )
        except core.NotFinite:
            for position, entries in full.items():
                self._refuse_entry(name, position, entries, lookups.get(position))
            raise
        if not thin:
            return design
        from scipy.sparse import coo_array

        entries = as_plain_numbers(np.concatenate([each.sp_values for each in thin.values()]), name)
        owners = np.concatenate([each.sp_index.indices for each in thin.values()])
        positions = np.repeat(list(thin), [each.npoints for each in thin.values()])
        for at in np.flatnonzero(~np.isfinite(entries))[:1].tolist():
            index = owners[at], positions[at]
            raise not_finite(name, entries[at], index, self.labels[positions[at]])
        rest = coo_array((entries, (owners, places[positions])), shape)
        return as_compressed(design.to_scipy() + rest, name)


def _for_narwhals(values: Array) -> Any:
    """As a list, objects get the type of what they hold."""
    return values.tolist() if values.dtype.hasobject else values


def native_frame(columns: dict[Any, Array], library: Any) -> Any:
    import narwhals as nw

    plain = {name: _for_narwhals(values) for name, values in columns.items()}
    return nw.from_dict(plain, backend=library).to_native()


def framed(values: Any) -> Any:
    """A Frame for a frame in memory; anything else as it is."""
    kind = type(values)
    if kind is np.ndarray or not hasattr(kind, "columns") or is_distributed(values):
        return values
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(values):
        return Frame(values, values.columns.tolist(), "pandas")
    frame = nw.from_native(values, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"A {type(values).__name__} is lazy; collect it first, or use a Dask frame")
    if not isinstance(frame, nw.DataFrame) and hasattr(values, "__arrow_c_stream__"):
        frame = nw.from_arrow(values, backend="pyarrow")
    return (
        Frame(frame.to_native(), frame.columns, frame.implementation.value)
        if isinstance(frame, nw.DataFrame)
        else values
    )
