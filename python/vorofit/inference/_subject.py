"""What a summary is asked for, and whether the fit and the data allow it."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._data.categories import Coding
from .._data.values import Array

COV_TYPES = "nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"
MOST_PENALTY_MOVE = 0.01  # in standard errors
_OF_THE_FIT = "Pass the X, y and sample_weight of the fit"


class Subject(NamedTuple):
    """A fitted model in the terms of its table, where categories are contrasts."""

    terms: list[str]
    references: list[str]  # the levels that have no coefficient
    coding: Coding | None
    has_intercept: bool
    targets: list[str]  # the names of the columns of y, if it has any
    facts: dict[str, Any]  # what the fit recorded
    read: Callable[[Any], Any]  # from new rows to their design
    cov_type: str | None
    level: float

    def entries(self, labels: list[Any]) -> list[str]:
        """The names in a table that has a block for each label."""
        terms = ["intercept", *self.terms] if self.has_intercept else self.terms
        return [f"{label}: {term}" for label in labels for term in terms] if labels[1:] else terms

    def order(self, blocks: int) -> Array:
        """The places of those entries among blocks that each end in the constant."""
        count = len(self.terms)
        within = np.arange(-int(self.has_intercept), count) % (count + 1)
        return (within + (count + 1) * np.arange(blocks)[:, None]).ravel()


def require_options(cov_type: Any, groups: Any, level: Any) -> str | None:
    """Returns the kind of errors, unless that is left to the weights."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95; got {level!r}")
    kinds = {kind.lower(): kind for kind in COV_TYPES}
    if cov_type is None:
        return None if groups is None else "cluster"
    if not isinstance(cov_type, str) or cov_type.lower() not in kinds:
        raise ValueError(f"cov_type must be None or one of {list(COV_TYPES)}; got {cov_type!r}")
    kind = kinds[cov_type.lower()]
    if kind == "cluster" and groups is None:
        raise ValueError("cov_type='cluster' needs groups: a label for each row")
    if kind != "cluster" and groups is not None:
        raise ValueError(f"groups asks for clustered errors, but cov_type is {cov_type!r}")
    return kind


def require_same_data(facts: dict[str, Any], rows: int, weight: float, has_weights: bool) -> None:
    """Repeated rows and scaled weights leave the optimum where it is, but not its errors."""
    if facts["is_weighted"] and not has_weights:
        raise ValueError("This fit was weighted; pass the same sample_weight to summary.")
    if facts["rows"] not in (None, rows):
        raise ValueError(f"X has {rows:,} rows, but the fit had {facts['rows']:,}. {_OF_THE_FIT}.")
    expected = rows if facts["is_weighted"] is False else facts["weight"]
    if expected and not math.isclose(weight, expected, rel_tol=1e-6):
        raise ValueError(
            f"sample_weight adds up to {weight:.7g}, but the weights of the fit to "
            f"{expected:.7g}. {_OF_THE_FIT}."
        )


def not_the_optimum() -> ValueError:
    return ValueError(
        f"The coefficients are not the optimum for this data. {_OF_THE_FIT}, and make sure that it "
        "converged."
    )


def require_idle_penalty(moves: Array, errors: Array, names: list[str], remedy: str) -> None:
    """`moves` are the distances from the unpenalised estimates, beyond rounding."""
    if not (moves > MOST_PENALTY_MOVE * errors).any():
        return
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = moves / errors
    worst = int(np.nanargmax(sizes))
    raise ValueError(
        f"This fit is penalised or constrained, which moves the estimate of {names[worst]!r} by "
        f"{sizes[worst]:.2g} standard errors. Above {MOST_PENALTY_MOVE}, that bias would make the "
        f"tests and intervals mislead. Refit with {remedy}, and pass summary the data of that fit."
    )
