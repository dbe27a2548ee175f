"""The stored form of an estimator."""

from typing import Any

from sklearn.base import BaseEstimator

# A pickle holds this number, the constructor's arguments and the fitted attributes, all plain data.
# To change what is stored, raise it and migrate the older states in __setstate__.
PICKLE_FORMAT = 1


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
        super().__setstate__(state)
