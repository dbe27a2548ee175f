"""What all estimators share: the columns they were fitted on."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from .._data.arrays import as_table, column_names
from .._storage import Storable


class Estimator(Storable):
    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )

    def _adopt(self, X: Any, columns: int, fitted: dict[str, Any]) -> None:
        """Become fitted in one step, so that an error or Ctrl-C leaves the earlier fit whole."""
        fitted["n_features_in_"] = columns
        if (names := column_names(X)) is not None:
            fitted["feature_names_in_"] = names
        for optional in ("feature_names_in_", "cost_history_", "learning_rate_", "gap_", "_basis"):
            self.__dict__.pop(optional, None)
        self.__dict__.update(fitted)

    def _require_fitted(self) -> None:
        if "coef_" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def _check_columns(self, X: Any) -> Any:
        """Return X, once it is known to have the columns of the fit."""
        state = vars(self)
        if (
            type(X) is np.ndarray
            and "feature_names_in_" not in state
            and X.shape[1:] == (state.get("n_features_in_"),)
        ):
            return X
        self._require_fitted()
        names: Any = column_names(X)
        fitted_names: Any = state.get("feature_names_in_")
        if not np.array_equal(names, fitted_names):
            # For its error or warning, which users' filters know by its words.
            validate_data(self, X, reset=False, skip_check_array=True)
        expected = state.get("n_features_in_") or np.shape(self.coef_)[-1]
        X = X if hasattr(X, "shape") else as_table(X)
        if len(X.shape) == 2 and X.shape[1] != expected:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        return X

    def _column_labels(self) -> list[str]:
        default = [f"x{column}" for column in range(self.n_features_in_)]
        return list(vars(self).get("feature_names_in_", default))
