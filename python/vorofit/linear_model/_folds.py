"""The folds of a cross-validation, and the extra arguments that its splitter and scorer get."""

from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._data.compressed import Compressed
from .._data.data import Data, LocalData, Rows
from .._data.values import Array
from ._parameters import Rule

CV = Rule(
    lambda value: (
        int(value) >= 2
        if isinstance(value, Integral)
        else not isinstance(value, str | type) and (hasattr(value, "split") or np.iterable(value))
    ),
    "a number of folds, at least 2; a splitter; or pairs of indices",
).or_none()
_USUAL_FOLDS = 5


def routed(
    estimator: Any, method: str, sample_weight: Any, params: dict[str, Any]
) -> tuple[Any, Any]:
    """The arguments for the splitter, and those for the scorer."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if get_config()["enable_metadata_routing"]:
        found = process_routing(estimator, method, **weights, **params)
        return found.get("splitter", {}).get("split", {}), found.get("scorer", {}).get("score", {})
    if params:
        raise ValueError(
            f"Passing {sorted(params)} to {type(estimator).__name__}.{method} is only supported if "
            "enable_metadata_routing=True"
        )
    return {}, weights


def router(estimator: Any, scorer: Any = None, scoring_methods: tuple[str, ...] = ("fit",)) -> Any:
    found = MetadataRouter(owner=type(estimator).__name__).add_self_request(estimator)
    found.add(
        splitter=estimator.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
    )
    to_scorer = MethodMapping()
    for method in scoring_methods:
        to_scorer.add(caller=method, callee="score")
    return found if scorer is None else found.add(scorer=scorer, method_mapping=to_scorer)


def require_weight(has_weight: Any, fold: int, purpose: str) -> None:
    if not has_weight:
        raise ValueError(
            f"cv gives fold {fold} no rows to {purpose} whose sample_weight is above 0"
        )


def indexable(rows: Data) -> Any:
    """X for scikit-learn's functions. Of distributed rows, they learn only the number."""
    if not isinstance(rows, LocalData):
        return np.broadcast_to(np.nan, rows.shape)
    return rows.X.to_scipy() if isinstance(rows.X, Compressed) else rows.X


def split_rows(
    splitter: Any, rows: Data, y: Any, arguments: dict[str, Any]
) -> list[tuple[Array, Array]]:
    """The increasing indices of each fold's training rows and test rows."""
    every_row, folds = np.arange(rows.shape[0]), []
    for fold, pair in enumerate(splitter.split(indexable(rows), y, **arguments)):
        try:
            train, test = (
                np.sort(every_row[chosen if len(chosen) else []], kind="stable") for chosen in pair
            )
        except IndexError as error:
            raise ValueError(f"cv gives fold {fold} rows that X does not have: {error}") from None
        require_weight(len(train), fold, "train on")
        require_weight(len(test), fold, "score")
        folds.append((train, test))
    if not folds:
        raise ValueError("cv gives no folds; a generator can be used only once")
    return folds


def _as_run(rows: Array) -> Rows:
    return slice(int(rows[0]), int(rows[-1]) + 1) if (np.diff(rows) == 1).all() else rows


def _cells(sets: list[Array], count: int) -> Array | None:
    """A label for each row, shared by those that are in the same sets, if few labels will do."""
    labels = np.zeros(count, np.intp)
    for chosen in sets:
        if not np.diff(chosen).all():
            return None
        labels *= 2
        labels[chosen] += 1
        numbers = np.cumsum(np.bincount(labels) > 0)
        if numbers[-1] > len(sets) + 1:
            return None
        labels = (numbers - 1)[labels]
    return labels


class Folds(NamedTuple):
    """Every training set and test set, and all the rows, as unions of a few parts."""

    parts: list[Rows]
    splits: list[tuple[list[int], list[int]]]
    whole: list[int]

    def rows(self, union: list[int]) -> Array:
        parts = [self.parts[part] for part in union]
        listed = [np.arange(at.start, at.stop) if isinstance(at, slice) else at for at in parts]
        return np.sort(np.concatenate(listed), kind="stable")

    @staticmethod
    def of(cv: Any, rows: Data, arguments: dict[str, Any]) -> Folds:
        count = rows.shape[0]
        if cv is None or isinstance(cv, Integral):
            return Folds.consecutive(int(cv or _USUAL_FOLDS), count)
        if isinstance(cv, list | tuple) and not all(
            hasattr(pair, "__len__") and len(pair) == 2 for pair in cv
        ):
            raise ValueError("cv, as a list, must hold pairs of training and test indices")
        y = rows.y if isinstance(rows, LocalData) else None
        sets = [chosen for pair in split_rows(check_cv(cv), rows, y, arguments) for chosen in pair]
        if (labels := _cells(sets, count)) is None:
            parts = [*map(_as_run, sets), slice(0, count)]
            unions, whole = [[part] for part in range(len(sets))], [len(sets)]
        else:
            whole = list(range(labels.max() + 1))
            parts = [_as_run(np.flatnonzero(labels == label)) for label in whole]
            unions = [np.flatnonzero(np.bincount(labels[chosen])).tolist() for chosen in sets]
        return Folds(parts, list(zip(unions[::2], unions[1::2], strict=True)), whole)

    @staticmethod
    def leaving_out(rows: tuple[int, ...], count: int) -> Folds:
        """A fold for each of these rows, which increase."""
        edges = sorted({0, count, *rows, *(row + 1 for row in rows)})
        whole = list(range(len(edges) - 1))
        splits = [(whole[:at] + whole[at + 1 :], [at]) for at in map(edges.index, rows)]
        return Folds([slice(*ends) for ends in pairwise(edges)], splits, whole)

    @staticmethod
    def consecutive(folds: int, count: int) -> Folds:
        """Those of KFold, without an index for each row."""
        if folds > count:
            raise ValueError(f"cv asks for {folds} folds, but X has only n_samples={count} rows")
        edges = (fold * (count // folds) + min(fold, count % folds) for fold in range(folds + 1))
        whole = list(range(folds))
        splits = [(whole[:fold] + whole[fold + 1 :], [fold]) for fold in whole]
        return Folds([slice(*ends) for ends in pairwise(edges)], splits, whole)
