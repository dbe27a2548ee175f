"""What all estimators share: the columns they were fitted on."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from .._data.arrays import as_table, column_names, described
from .._data.categories import Coding
from .._data.frames import framed
from .._data.values import Array, is_distributed
from .._storage import Storable

_OPTIONAL = (
    "feature_names_in_",
    "cost_history_",
    "learning_rate_",
    "gap_",
    "cv_results_",
    "_basis",
    "_coding",
    "_library",
)


def column_attributes(X: Any, columns: int, coding: Coding | None) -> dict[str, Any]:
    """What a fit records of X, whose design had so many columns."""
    fitted: dict[str, Any] = {"n_features_in_": coding.columns if coding else columns}
    if coding:
        fitted["_coding"] = coding._asdict()
    if (frame := described(X)) and (names := column_names(frame)) is not None:
        fitted |= {"feature_names_in_": names, "_library": frame.library}
    return fitted


def column_labels(fitted: dict[str, Any]) -> list[str]:
    if "feature_names_in_" in fitted:
        return list(fitted["feature_names_in_"])
    return [f"x{column}" for column in range(fitted["n_features_in_"])]


def coding_of(fitted: dict[str, Any]) -> Coding | None:
    return Coding(**fitted["_coding"]) if "_coding" in fitted else None


def design_names(fitted: dict[str, Any], labels: Any = None) -> list[str]:
    labels = column_labels(fitted) if labels is None else labels
    coding = coding_of(fitted)
    return list(coding.names(labels) if coding else labels)


class Estimator(Storable):
    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )

    def _adopt(self, fitted: dict[str, Any]) -> None:
        """Become fitted in one step, so that an error or Ctrl-C leaves the earlier fit whole."""
        for optional in _OPTIONAL:
            self.__dict__.pop(optional, None)
        self.__dict__.update(fitted)

    def _unfitted_state(self) -> dict[str, Any]:
        state = vars(self)
        return {name: state[name] for name in state if name[-1] != "_" and name not in _OPTIONAL}

    def _require_fitted(self) -> None:
        if "coef_" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def _fitted_coding(self) -> Coding | None:
        return coding_of(self.__dict__)

    def _check_names(self, X: Any) -> None:
        names: Any = column_names(X)
        fitted_names: Any = vars(self).get("feature_names_in_")
        if np.array_equal(names, fitted_names):
            return
        frame = described(X)
        # For its error or warning, which users' filters know by its words.
        validate_data(self, frame.native if frame else X, reset=False, skip_check_array=True)
        if names is not None and fitted_names is not None:
            raise ValueError(
                f"X has the columns {list(names)}, but the fit had {list(fitted_names)}"
            )

    def _check_columns(self, X: Any) -> Any:
        """Return X, once it is known to have the columns of the fit."""
        self._require_fitted()
        X = framed(X)
        self._check_names(X)
        state = vars(self)
        expected = state.get("n_features_in_") or np.shape(self.coef_)[-1]
        if not hasattr(X, "shape"):
            X = np.array(X, object) if "_coding" in state else as_table(X)
        shape = (described(X) or X).shape
        if len(shape) == 2 and shape[1] != expected:
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        return X

    def _design(self, X: Any) -> Any:
        """X with a column for each coefficient."""
        state = vars(self)
        if (
            type(X) is np.ndarray
            and "feature_names_in_" not in state
            and "_coding" not in state
            and X.shape[1:] == (state.get("n_features_in_"),)
        ):
            return X
        X, coding = self._check_columns(X), self._fitted_coding()
        if coding is None:
            return X
        if not is_distributed(X):
            return coding.design(X)
        from .._data.chunks import map_chunks

        return map_chunks(X, coding.design, np.empty((0, coding.places()[-1])))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each coefficient: that of its column, or like `rank[2]` for a level."""
        self._require_fitted()
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}")
        return np.array(design_names(self.__dict__, input_features), dtype=object)
