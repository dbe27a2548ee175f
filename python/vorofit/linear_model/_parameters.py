"""Checks of constructor arguments. scikit-learn's own take longer than a small fit."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from operator import attrgetter, is_
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import as_numbers
from .._data.limits import require_within_limit
from .._data.values import Array


class Rule(NamedTuple):
    accepts: Callable[[Any], Any]
    description: str

    def or_unset(self) -> Rule:
        return Rule(
            lambda value: given_or(value, self) is self or self.accepts(value), self.description
        )

    def or_none(self) -> Rule:
        return Rule(
            lambda value: value is None or self.accepts(value), f"None or {self.description}"
        )


def given_or(value: Any, default: Any) -> Any:
    """scikit-learn writes "deprecated" for an argument of the older spelling that is not given."""
    return default if isinstance(value, str) and value == "deprecated" else value


def one_of(*options: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, str) and value in options, f"one of {list(options)}"
    )


def number(accepts: Callable[[Any], Any], description: str) -> Rule:
    # The plain types come first, since an abstract class is slow to test.
    kinds = (float, int, Real)
    return Rule(
        lambda value: isinstance(value, kinds) and accepts(value), f"a number {description}"
    )


def integer(least: int) -> Rule:
    kinds: Any = (int, Integral)
    return Rule(
        lambda value: isinstance(value, kinds) and value >= least, f"an integer, at least {least}"
    )


BOOLEAN = Rule(lambda value: isinstance(value, (bool, np.bool_)), "True or False")
POSITIVE = number(lambda value: 0 < value < math.inf, "above 0 and finite")
NOT_NEGATIVE = number(lambda value: 0 <= value < math.inf, "at least 0 and finite")
SHARE = number(lambda value: 0 <= value <= 1, "from 0 to 1")
DESCENT_RULES = {"learning_rate": POSITIVE.or_none(), "max_iter": integer(0), "tol": NOT_NEGATIVE}
N_JOBS = Rule(lambda value: isinstance(value, Integral), "an integer").or_none()
SCORING = Rule(
    lambda value: isinstance(value, str) or callable(value), "a name or a function"
).or_none()
DEFAULT_TOL = 1e-4


def as_grid(values: Any, name: str, rule: Rule = NOT_NEGATIVE) -> Array:
    """A copy of one number or of a sequence, whose entries all keep the rule."""
    require_within_limit("values of a grid", len(values) if type(values) is range else 0, name)
    grid = np.array(as_numbers(values, name), np.float64, ndmin=1)
    if grid.ndim != 1 or not grid.size or not all(map(rule.accepts, grid.tolist())):
        raise ValueError(
            f"{name} must have one or more entries, each {rule.description}; got {values!r}"
        )
    return grid


class Rules:
    """The rules for some of an estimator's parameters, by name."""

    def __init__(self, **rules: Rule) -> None:
        self._rules = rules
        self._values_of = attrgetter(*rules, "__class__")
        self._accepted: tuple[Any, ...] = (None,) * (len(rules) + 1)

    def check(self, estimator: Any) -> None:
        # Most fits have the very objects of the one before, and telling so is quicker.
        values = self._values_of(estimator)
        if all(map(is_, values, self._accepted, strict=True)):
            return
        for (name, (accepts, description)), value in zip(self._rules.items(), values, strict=False):
            if not accepts(value):
                raise ValueError(
                    f"The {name!r} parameter of {type(estimator).__name__} must be {description}. "
                    f"Got {value!r} instead."
                )
        self._accepted = values
