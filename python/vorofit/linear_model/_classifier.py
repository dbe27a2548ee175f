"""The predictions of a fitted linear classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from .._data.arrays import as_numbers
from .._data.values import Array, is_sparse
from ..prediction import LOG_PROBABILITIES, PROBABILITIES, SCORES, as_intercepts, labels, scores
from ._estimator import Estimator
from ._scores import accuracy


class LinearClassifier(ClassifierMixin, Estimator):
    coef_: Any
    intercept_: Array
    classes_: Array
    multi_class: str
    solver: str

    def _is_one_vs_rest(self) -> bool:
        return self.multi_class == "ovr" or (
            self.solver == "liblinear" and self.multi_class != "multinomial"
        )

    def _logit_per_score(self, classes: int) -> int:
        """Softmax of two classes has scores -s and s, so its logit is twice the stored score."""
        return 2 if classes == 2 and self.multi_class == "multinomial" else 1

    def _model(self) -> tuple[Array, Array]:
        coef = self.coef_
        if type(coef) is not np.ndarray and is_sparse(coef):
            coef = coef.toarray()
        coef = as_numbers(coef, "coef_")
        return coef, as_intercepts(self.intercept_, coef)

    def _probabilities(self, X: Any, output: int) -> Array:
        X = self._design(X)
        coef, intercept = self._model()
        if self._logit_per_score(len(self.classes_)) == 2:
            coef, intercept = 2 * coef, 2 * intercept
        return scores(X, coef, intercept, output, self._is_one_vs_rest())

    def decision_function(self, X: Any) -> Array:
        """The scores: shape (m, classes), or for two classes (m,), positive for the second."""
        return scores(self._design(X), *self._model(), SCORES, False, True)

    def predict(self, X: Any) -> Array:
        """The class with the largest score; of several, the first."""
        return labels(self._design(X), *self._model(), np.asarray(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return self._probabilities(X, PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, finite and exact however small those are."""
        return self._probabilities(X, LOG_PROBABILITIES)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of the rows whose label is predicted."""
        return accuracy(self, X, y, sample_weight)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse array."""
        from scipy.sparse import csr_array

        self._require_fitted()
        self.coef_ = csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as a numpy array."""
        self._require_fitted()
        self.coef_ = self._model()[0]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
