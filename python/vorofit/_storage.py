"""The stored form of an estimator."""

import math
from typing import Any

from sklearn.base import BaseEstimator

# A pickle holds this number, the constructor's arguments and the fitted attributes, all plain data.
# To change what is stored, raise it and migrate the older states in __setstate__.
PICKLE_FORMAT = 2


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
        super().__setstate__(state)
