"""Categorical columns as a sparse dummy a level."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import as_design, as_weights, described
from .compressed import Compressed
from .frames import NO_COLUMN, UNSEEN, Frame, framed, native_frame
from .values import Array, as_array, is_distributed, is_missing, require_table

_ROWS_TRIED_FIRST = 1 << 14


class Coding(NamedTuple):
    """How the columns of a table become those of the design, in the same order."""

    columns: int
    levels: dict[int, list[Any]]  # of each categorical column, by its position
    references: list[int]  # the columns whose first level has no dummy
    library: Any  # of the frame

    def dummy_levels(self, position: int) -> list[Any]:
        return self.levels[position][position in self.references :]

    def places(self) -> Array:
        """The first column of the design for each of the table, and then the design's width."""
        widths = np.ones(self.columns, np.int64)
        widths[list(self.levels)] = [len(self.dummy_levels(at)) for at in self.levels]
        return np.append(0, widths.cumsum())

    def dummy_columns(self) -> list[int]:
        places = self.places()
        return [column for at in self.levels for column in range(places[at], places[at + 1])]

    def names(self, labels: Sequence[str]) -> Iterator[str]:
        for at, label in enumerate(labels):
            if at in self.levels:
                yield from (f"{label}[{level}]" for level in self.dummy_levels(at))
            else:
                yield label

    def reference_names(self, labels: Sequence[str]) -> list[str]:
        return [f"{labels[at]}[{self.levels[at][0]}]" for at in self.references]

    def with_references(self, has_intercept: bool) -> Coding:
        """That of an unpenalised fit."""
        return self._replace(references=list(self.levels)[not has_intercept :])

    def as_contrasts(self, table: Array, has_intercept: bool) -> Array:
        """From rows of coefficients that end in the intercept, to those of `with_references`."""
        places, table = self.places(), table.copy()
        first = next(iter(self.levels))
        constant = slice(-1, None) if has_intercept else slice(places[first], places[first + 1])
        dropped = sorted({*self.with_references(has_intercept).references} - {*self.references})
        for at in dropped:
            reference = table[:, [places[at]]]
            table[:, places[at] : places[at + 1]] -= reference
            table[:, constant] += reference
        return np.delete(table, places[dropped], axis=1)

    def _lookup(self, frame: Frame, position: int, first: int, takes_unseen: bool) -> Array:
        columns = dict.fromkeys(self.levels[position], NO_COLUMN)
        columns |= {level: first + at for at, level in enumerate(self.dummy_levels(position))}
        return np.array(
            [
                columns.get(value, NO_COLUMN if takes_unseen and not is_missing(value) else UNSEEN)
                for value in frame.factorised(position)[0]
            ]
        )

    def design(self, X: Any, name: str = "X", takes_unseen: bool = False) -> Array | Compressed:
        """Levels are matched by value. With `takes_unseen`, others get no dummy."""
        frame = framed(X)
        if type(frame) is not Frame:
            frame = self._frame_of(np.array(X, object) if isinstance(X, list) else X, name)
        places = self.places()
        lookups = {at: self._lookup(frame, at, places[at], takes_unseen) for at in self.levels}
        return frame.compressed(name, places, lookups)

    def _frame_of(self, X: Any, name: str) -> Frame:
        table = as_array(X, name)
        require_table(table.shape, name)
        columns = {f"x{at}": column for at, column in enumerate(table.T)}
        return framed(native_frame(columns, self.library))


def design_reader(coding: Coding | None, is_weighted: bool = False) -> Any:
    """read(X, name). Rows of weight 0 may have levels of their own."""
    return as_design if coding is None else partial(coding.design, takes_unseen=is_weighted)


def _levels_found(X: Any, y: Any, sample_weight: Any) -> dict[int, tuple[list[Any], set[Any]]]:
    """For each categorical column, its levels and those of them that have weight."""
    frame, found = framed(X), {}
    require_table(frame.shape, "X")
    weights = as_weights(sample_weight, frame.shape[0])
    for position in frame.categorical_columns():
        values, codes = frame.factorised(position)
        has_rows = np.zeros(len(values), bool)
        for part in (slice(_ROWS_TRIED_FIRST), slice(None)):
            if not has_rows[:-1].all():
                has_rows[codes[part] if weights is None else codes[part][weights[part] > 0]] = True
        levels = [value for value in dict.fromkeys(values) if value is not None]
        found[position] = levels, {values[at] for at in np.flatnonzero(has_rows)} - {None}
    return found


def find_coding(
    X: Any, sample_weight: Any, is_penalised: bool, has_intercept: bool
) -> Coding | None:
    """None unless X is a frame with categorical columns."""
    frame = described(X)
    if frame is None or not (positions := frame.categorical_columns()):
        return None
    if is_distributed(X):
        from .chunks import Chunks

        parts = Chunks(X, None, sample_weight, _levels_found).map(dict)
    else:
        parts = [_levels_found(frame, None, sample_weight)]
    levels = {}
    for position in positions:
        declared, present = zip(*(part[position] for part in parts), strict=True)
        used = set().union(*present)
        # Partitions whose categories are unknown each declare their own.
        order = declared[0] if all(each == declared[0] for each in declared) else sorted(used)
        levels[position] = [level for level in order if level in used]
    coding = Coding(frame.shape[1], levels, [], frame.library)
    return coding if is_penalised else coding.with_references(has_intercept)
