"""The stored form of an estimator."""

import copy
import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator

# A pickle holds this number, the constructor's arguments and the fitted attributes, all plain data.
# To change what is stored, raise it and migrate the older states in __setstate__.
PICKLE_FORMAT = 7


@cache
def _defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    parameters = inspect.signature(constructor).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


class Storable(BaseEstimator):
    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_vorofit_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (stored := state.pop("_vorofit_format")) > PICKLE_FORMAT:
            raise ValueError(
                f"this estimator was stored in format {stored} by a later vorofit; this one reads "
                f"up to format {PICKLE_FORMAT}"
            )
        if stored == 1 and ("solver_" in state or "cost_history_" in state):
            state["gap_"] = math.inf  # these fits were not proved
        if stored < 3 and "_basis" in state:
            given = copy.deepcopy((state["coef_"], state["intercept_"]))
            state["_basis"] = state["_basis"] | {"linear": [], "stands_for": given}
        if stored < 4 and ("_fit_facts" in state or "ridge_" in state):
            unknown = dict.fromkeys(("rows", "weight", "is_weighted"))
            penalty = {"is_penalised": bool(state.get("ridge_")), "is_firth": False}
            state["_fit_facts"] = unknown | penalty | state.get("_fit_facts", {})
        if stored < 7 and "_basis" in state:
            absent = dict.fromkeys(("elimination", "digits", "shear")) | {"spreads": math.inf}
            state["_basis"] = absent | state["_basis"]
        # Arguments that were added since have their defaults.
        super().__setstate__(_defaults(type(self).__init__) | state)
