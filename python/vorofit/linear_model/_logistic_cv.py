"""LogisticRegressionCV."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import UNUSED

from .._core import core
from .._data.arrays import as_vector
from .._data.categories import design_reader, find_coding
from .._data.classification import labelled_data
from .._data.data import Data, explain_not_finite
from .._data.frames import framed
from .._data.limits import require_within_limit
from .._data.values import Array, BadValue, is_distributed
from .._progress import Report, progress_bar
from ._callbacks import FitCallbacks
from ._estimator import column_attributes
from ._fold_scores import Targets, fold_scores
from ._folds import require_weight, routed, router, split_rows
from ._logistic import LogisticRegression
from ._logistic_base import RULES, LogisticBase, Solution
from ._parameters import BOOLEAN, SCORING, Rule, Rules, given_or
from ._scores import accuracy

_RULES = Rules(
    **RULES,
    refit=BOOLEAN,
    scoring=SCORING,
    use_legacy_attributes=Rule(
        lambda value: value in (True, False, "warn", "deprecated"), "True or False"
    ),
)


class _Paths(NamedTuple):
    """Each is indexed by fold, then l1 ratio, then C."""

    thetas: Array  # then (columns + 1, lines)
    scores: Array
    iterations: Array
    solutions: list[Solution]
    passes: list[float]


def _inverse(values: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.divide(1, values)


def _gap_shower(report: Report | None, place: str) -> Callable[..., bool] | None:
    """An observer of one fit, which notes its gap beside the bar."""
    if report is None:
        return None

    def observe(iteration: int, gap: float, *coefficients: Array) -> bool:
        report(note=f"{place}, gap {gap:.0e}", advances=False)
        return False

    return observe


class LogisticRegressionCV(LogisticBase):
    """`LogisticRegression` with C and l1_ratio chosen by cross-validation.

    A fold reads only its own rows of the one X, and each fit along a path goes on from the one
    before. One-vs-rest models share one C.

    Parameters
    ----------
    Cs : int, or the values themselves
        So many from 1e-4 to 1e4, evenly spaced in their logarithms.
    alphas : the same, or None
        The newer spelling: 1 / C.
    l1_ratios : sequence of floats, or None
    cv : int, splitter, or pairs of indices
        None is five stratified folds.
    scoring : name, function or None
        None is the accuracy.
    refit : bool
        Fit the choice to all rows. Otherwise, average each fold's best fit.
    use_legacy_attributes : bool
        Shape the attributes as scikit-learn does up to 1.9, with dicts by class.
    penalty, solver, multi_class, fit_intercept, intercept_scaling, class_weight, standardize
        As in `LogisticRegression`.
    tol, max_iter, learning_rate, verbose, dual, random_state, n_jobs
        As in `LogisticRegression`.

    Attributes
    ----------
    C_, alpha_, l1_ratio_
        The choice.
    Cs_, alphas_, l1_ratios_ : arrays
        The grid.
    scores_, coefs_paths_, n_iter_
        By fold and point of the grid, shaped as in scikit-learn.
    gap_ : float
        That of the refit; inf with `refit=False`.
    coef_, intercept_, classes_, solver_, n_passes_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    """

    __module__ = "vorofit"
    __metadata_request__score = {"sample_weight": UNUSED}  # noqa: RUF012

    def __init__(
        self,
        *,
        Cs: Any = 10,
        alphas: Any = None,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool | str = False,
        penalty: str | None = "deprecated",
        scoring: Any = None,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float | str = 1.0,
        multi_class: str = "auto",
        random_state: Any = None,
        use_legacy_attributes: bool | str = True,
        learning_rate: float | None = None,
        standardize: bool = False,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.learning_rate = learning_rate
        self.standardize = standardize

    def _penalty(self) -> tuple[float, float]:
        C, l1_ratio = (np.ravel(vars(self)[name])[0] for name in ("C_", "l1_ratio_"))
        return self._C_in_force(C), self._l1_ratio_in_force(l1_ratio)

    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, "warn") else self.scoring

    def _grid(self) -> tuple[Array, list[Any]]:
        """The values of C, and of l1_ratio ([None] if none were given)."""
        name, given = "Cs", given_or(self.Cs, 10)
        if self.alphas is not None:
            if not (isinstance(given, Integral) and given == 10):
                raise ValueError(
                    f"Set either alphas or Cs, not both; got {self.alphas!r} and {given!r}"
                )
            name, given = "alphas", self.alphas
        if isinstance(given, Integral):
            require_within_limit("values of a grid", int(given), name)
            Cs = np.logspace(-4, 4, max(int(given), 0))
        else:
            Cs = (
                _inverse(as_vector(given, name))
                if name == "alphas"
                else as_vector(given, name).copy()
            )
        if not (len(Cs) and (Cs > 0).all()):
            raise ValueError(
                f"{name} must be a positive count or a list of positive numbers, got {given!r}"
            )
        if self.l1_ratios is None or (isinstance(self.l1_ratios, str) and self.l1_ratios == "warn"):
            return Cs, [None]
        ratios = as_vector(self.l1_ratios, "l1_ratios")
        if not (len(ratios) and ((ratios >= 0) & (ratios <= 1)).all()):
            raise ValueError(f"l1_ratios must be numbers from 0 to 1, got {self.l1_ratios!r}")
        return Cs, ratios.tolist()

    def _fold_model(self, theta: Array, C: float, classes: Array) -> LogisticRegression:
        model = LogisticRegression(C=C, solver=self.solver, multi_class=self.multi_class)
        model.classes_, model.n_features_in_ = classes, len(theta) - 1
        model.coef_, model.intercept_ = theta[:-1].T, theta[-1]
        return model

    def _fit_paths(
        self,
        rows: Data,
        targets: Targets,
        classes: Array,
        folds: list[tuple[Array, Array]],
        Cs: Array,
        ratios: list[float],
        for_scorer: dict[str, Any],
        report: Report | None,
    ) -> _Paths:
        grid = (len(folds), len(ratios), len(Cs))
        shape = (*grid, rows.shape[1] + 1, len(classes) if len(classes) > 2 else 1)
        require_within_limit("coefficients along the paths of all folds", math.prod(shape), "cv")
        thetas = np.empty(shape)
        paths = _Paths(thetas, np.empty(grid), np.empty(grid, np.int32), [], [])
        for fold, (train, test) in enumerate(folds):
            for part, chosen in {"train on": train, "score": test}.items():
                require_weight(targets.weights is None or targets.weights[chosen].any(), fold, part)
            train_rows = rows.subset(train)
            fitter = core.LogisticFitter(train_rows)
            for ratio, l1_ratio in enumerate(ratios):
                start = None
                for position in np.argsort(Cs):
                    solution = self._solve(
                        fitter,
                        train_rows,
                        self._objective(len(classes), Cs[position], l1_ratio),
                        start,
                        _gap_shower(report, f"fold {fold + 1}, C {Cs[position]:.3g}"),
                    )
                    cell = fold, ratio, position
                    thetas[cell] = start = solution.theta()
                    paths.iterations[cell] = max(each.iterations for each in solution.reports)
                    paths.solutions.append(solution)
                    if report:
                        report()
            models = [
                self._fold_model(theta, C, classes)
                for of_ratio in thetas[fold]
                for theta, C in zip(of_ratio, Cs, strict=True)
            ]
            (scores,) = fold_scores(self._scoring(), [(models, test)], rows, targets, for_scorer)
            paths.scores[fold] = scores.reshape(grid[1:])
            paths.passes.append(fitter.passes)
        return paths

    def _path_attributes(
        self, paths: _Paths, classes: Array, C: float, l1_ratio: float, given_ratios: list[Any]
    ) -> dict[str, Any]:
        # (fold, ratio, C, line, coefficient)
        coefs = paths.thetas.swapaxes(3, 4)[..., : None if self.fit_intercept else -1]
        if not given_or(self.use_legacy_attributes, False):
            return {
                "C_": C,
                "l1_ratio_": l1_ratio,
                "coefs_paths_": coefs,
                "scores_": paths.scores,
                "n_iter_": paths.iterations,
            }

        def by_fold_and_C(values: Array) -> Array:
            return values[:, 0] if given_ratios == [None] else values.swapaxes(1, 2)

        keys = classes[1:] if len(classes) == 2 else classes
        return {
            "C_": np.full(len(keys), C),
            "l1_ratio_": np.full(len(keys), None if given_ratios == [None] else l1_ratio),
            "coefs_paths_": {
                key: by_fold_and_C(coefs[..., line, :]) for line, key in enumerate(keys)
            },
            "scores_": {key: by_fold_and_C(paths.scores).copy() for key in keys},
            "n_iter_": by_fold_and_C(paths.iterations)[None],
        }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to any data of `LogisticRegression`. `params` go to the splitter and scorer."""
        _RULES.check(self)
        self._require_target(y)
        Cs, given_ratios = self._grid()
        ratios = [self._l1_ratio_in_force(ratio) for ratio in given_ratios]
        table, is_penalised = framed(X), self._C_in_force(Cs.min()) < np.inf
        coding = find_coding(table, sample_weight, is_penalised, self.fit_intercept)
        as_X = design_reader(coding, sample_weight is not None)
        data = labelled_data(table, y, sample_weight, self.class_weight, as_X)
        rows, classes = data.rows, data.classes
        columns = column_attributes(table, rows.shape[1], coding)
        targets = Targets.of(rows)
        for_splitter, for_scorer = routed(self, "fit", targets.weights, params)
        # scikit-learn's own splitters refuse some labels, such as intervals.
        labels = (
            targets.y if self.cv is None or isinstance(self.cv, Integral) else classes[targets.y]
        )
        folds = split_rows(
            check_cv(self.cv, targets.y, classifier=True), rows, labels, for_splitter
        )
        total = len(folds) * len(ratios) * len(Cs)
        with (
            progress_bar(self.verbose, "cross-validation", total) as report,
            FitCallbacks(self, X, y, sample_weight),
        ):
            try:
                paths = self._fit_paths(
                    rows, targets, classes, folds, Cs, ratios, for_scorer, report
                )
            except BadValue:  # whose place is within its fold
                raise explain_not_finite(rows) from None
            # Ties go to the first C, then the first ratio. Without a refit, each fold chooses.
            by_C = (
                np.nan_to_num(paths.scores, nan=-np.inf, neginf=-np.inf)
                .swapaxes(1, 2)
                .reshape(len(folds), -1)
            )
            best = (
                np.full(len(folds), by_C.sum(axis=0).argmax())
                if self.refit
                else by_C.argmax(axis=1)
            )
            positions, chosen_ratios = np.divmod(best, len(ratios))
            theta = paths.thetas[np.arange(len(folds)), chosen_ratios, positions].mean(axis=0)
            count = 1 if self.refit else len(folds)
            C, l1_ratio = (
                float(
                    Cs[positions[:count]].mean()
                    if self.alphas is None
                    else _inverse(_inverse(Cs[positions[:count]]).mean())
                ),
                float(np.take(ratios, chosen_ratios[:count]).mean()),
            )
            objective, fitter = (
                self._objective(len(classes), C, l1_ratio),
                core.LogisticFitter(rows),
            )
            if self.refit:
                solution = self._solve(fitter, rows, objective, theta, _gap_shower(report, "refit"))
            else:
                solution = paths.solutions[-1]._replace(
                    coef=theta[:-1].T.copy(), intercept=theta[-1]
                )
            on_folds = [
                each
                for found in paths.solutions
                for each in found.reports
                if each.stop != "separated"
            ]
            self._warn_if_unfinished(
                data, objective, solution.coef, columns, solution.reports + on_folds
            )
            fitted = self._attributes(solution, data, objective, sample_weight)
            if not self.refit:
                fitted["gap_"] = math.inf  # a mean of fits is the optimum of nothing
            fitted |= self._path_attributes(paths, classes, C, l1_ratio, given_ratios)
            fitted |= {"Cs_": Cs, "l1_ratios_": np.array(given_ratios)}
            fitted |= {"alphas_": _inverse(Cs), "alpha_": float(_inverse(C))}
            fitted["n_passes_"] = fitter.passes + (sum(paths.passes) if rows.is_local else 0)
            self._adopt(fitted | columns)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """The score that `scoring` names; by default the accuracy."""
        _, for_scorer = routed(self, "score", sample_weight, score_params)
        if self._scoring() == "accuracy":
            return accuracy(self, X, y, for_scorer.get("sample_weight"))
        if is_distributed(X):
            import dask

            X, y, for_scorer = dask.compute(X, y, for_scorer)
        return float(get_scorer(self._scoring())(self, X, y, **for_scorer))

    def get_metadata_routing(self) -> Any:
        """Where `fit` and `score` send their extra arguments."""
        return router(self, get_scorer(self._scoring()), ("fit", "score"))
