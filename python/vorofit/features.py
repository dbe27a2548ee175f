"""Feature maps that let a linear classifier draw curved borders."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from ._core import core
from ._data.arrays import as_table, described, refuse_categories, require_finite, require_same_rows
from ._data.labels import encode_labels
from ._storage import Storable

__all__ = ["BarycenterDistances", "SquaredFeatures"]

Floats = NDArray[np.float64]


class _AppendingMap(OneToOneFeatureMixin, TransformerMixin, Storable):
    """A transformer that keeps the columns of X and appends others."""

    def transform(self, X: ArrayLike) -> Floats:
        """The columns of X, then the new ones, in float64."""
        check_is_fitted(self)
        table = self._read(X, reset=False)
        try:
            return core.features(table, self._centers())
        except core.NotFinite:
            require_finite(table, "X", X)
            raise ValueError(
                "X holds values so large that their squares overflow float64"
            ) from None

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` returns."""
        names = list(super().get_feature_names_out(input_features))
        return np.array(names + self._new_names(names), dtype=object)

    def to_sklearn(self) -> FeatureUnion:
        """The same map, made of scikit-learn's classes alone."""
        check_is_fitted(self)
        centers, blank = self._centers(), np.zeros((1, self.n_features_in_))
        # A scaler makes floats of integers, and k-means' distances cancel unless they are centred.
        kept, read = (
            StandardScaler(with_mean=shifts, with_std=False).fit(blank)
            for shifts in (False, len(centers) > 0)
        )
        new = FunctionTransformer(np.square, feature_names_out="one-to-one").fit(blank)
        if len(centers):
            read.mean_, new = centers.mean(axis=0), KMeans(len(centers))
            vars(new).update(cluster_centers_=centers - read.mean_, _n_features_out=len(centers))
        if hasattr(self, "feature_names_in_"):
            kept.feature_names_in_ = read.feature_names_in_ = self.feature_names_in_.copy()
        return FeatureUnion([("kept", kept), ("new", make_pipeline(read, new))])

    def _read(self, X: ArrayLike, *, reset: bool) -> Floats:
        if reset:
            refuse_categories(X)
        table = as_table(X)
        frame = described(X)
        named = frame.native if frame else table
        validate_data(self, named, reset=reset, skip_check_array=True)
        if reset:
            require_finite(table, "X", X)
        return table

    def _centers(self) -> Floats:
        """Those whose distances are appended; with none, the squares are."""
        raise NotImplementedError

    def _new_names(self, names: list[str]) -> list[str]:
        raise NotImplementedError


class SquaredFeatures(_AppendingMap):
    """Append the square of each column, named like `x0^2`. Borders become conic sections.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Record the number and names of the columns."""
        self._read(X, reset=True)
        return self

    def _centers(self) -> Floats:
        return np.empty((0, self.n_features_in_))

    def _new_names(self, names: list[str]) -> list[str]:
        return [f"{name}^2" for name in names]


class BarycenterDistances(_AppendingMap):
    """Append the Euclidean distance to the mean of each class, or to several centres in each.

    Parameters
    ----------
    n_clusters : int
        Centres a class. Above 1 they come from k-means within the class, which suits classes that
        are not convex. A class with fewer distinct points than that gets one centre a point.
    random_state : int, RandomState or None
        The seed of k-means.

    Attributes
    ----------
    classes_ : array (n_classes,)
    centers_ : array (n_centers, n_features), class after class
    center_classes_ : array (n_centers,), the label of each centre
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(self, n_clusters: int = 1, *, random_state: Any = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the centres of each class of y."""
        if not isinstance(self.n_clusters, Integral) or self.n_clusters < 1:
            raise ValueError(
                f"n_clusters must be an integer of at least 1; got {self.n_clusters!r}"
            )
        if y is None:
            raise ValueError(
                "BarycenterDistances requires y to be passed, but the target y is None"
            )
        matrix = self._read(X, reset=True).astype(np.float64, copy=False)
        classes, codes = encode_labels(y)
        require_same_rows(len(matrix), codes, "y")
        members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        centers = [self._class_centers(matrix[rows]) for rows in members]
        self.classes_: NDArray[Any] = classes
        self.centers_: Floats = np.vstack(centers)
        self.center_classes_: NDArray[Any] = np.repeat(classes, [len(group) for group in centers])
        return self

    def _class_centers(self, X: Floats) -> Floats:
        if self.n_clusters == 1:
            return X.mean(axis=0, keepdims=True)
        distinct, counts = np.unique(X, axis=0, return_counts=True)
        if len(distinct) <= self.n_clusters:
            return distinct
        means = KMeans(self.n_clusters, n_init=3, random_state=self.random_state)
        return means.fit(distinct, sample_weight=counts).cluster_centers_

    def _centers(self) -> Floats:
        return self.centers_

    def _new_names(self, names: list[str]) -> list[str]:
        labels = self.center_classes_
        if len(labels) == len(self.classes_):
            return [f"distance_to_{label}" for label in labels]
        ranks = np.arange(len(labels)) - np.searchsorted(labels, labels)
        return [f"distance_to_{label}_{rank}" for label, rank in zip(labels, ranks, strict=True)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
