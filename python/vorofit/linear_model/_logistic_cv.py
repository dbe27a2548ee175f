"""LogisticRegressionCV."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import _check_method_params

from .._core import core
from .._data.arrays import as_vector
from .._data.categories import design_reader, find_coding
from .._data.classification import labelled_data
from .._data.compressed import Compressed
from .._data.data import LocalData
from .._data.frames import framed
from .._data.limits import require_within_limit
from .._data.values import Array, is_distributed
from .._progress import Report, progress_bar
from ..prediction import RowSubset
from ._callbacks import FitCallbacks
from ._estimator import column_attributes
from ._fold_scores import fold_scorer
from ._logistic import LogisticRegression
from ._logistic_base import RULES, LogisticBase, Solution
from ._parameters import BOOLEAN, Rule, Rules, given_or
from ._scores import accuracy

_RULES = Rules(
    **RULES,
    refit=BOOLEAN,
    scoring=Rule(
        lambda value: isinstance(value, str) or callable(value), "a name or a function"
    ).or_none(),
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

    The arguments and attributes are those of scikit-learn's class, in both its spellings (`Cs` or
    `alphas`, `C_` and `alpha_`), with `multi_class` and
    `learning_rate` as in `LogisticRegression`. A fold reads only its own rows of the one X,
    and each fit along a path goes on from the one before. One-vs-rest models share one C. `gap_`
    is that of the refit, and inf with `refit=False`.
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

    def _penalty(self) -> tuple[float, float]:
        C, l1_ratio = (np.ravel(vars(self)[name])[0] for name in ("C_", "l1_ratio_"))
        return np.inf if self.penalty in (None, "none") else C, self._l1_ratio_in_force(l1_ratio)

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
            require_within_limit("coefficients", int(given), name)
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

    def _route(self, method: str, sample_weight: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """The arguments for the splitter, and those for the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weights, **params)
            return routed.get("splitter", {}).get("split", {}), routed["scorer"]["score"]
        if params:
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.{method} is only supported if "
                "enable_metadata_routing=True"
            )
        return {}, weights

    def _fit_paths(
        self,
        X: Any,
        rows: LocalData,
        classes: Array,
        folds: list[Any],
        Cs: Array,
        ratios: list[float],
        for_scorer: dict[str, Any],
        report: Report | None,
    ) -> _Paths:
        design, codes = rows.X, rows.y
        grid = (len(folds), len(ratios), len(Cs))
        shape = (*grid, design.shape[1] + 1, len(classes) if len(classes) > 2 else 1)
        require_within_limit("coefficients along the paths of all folds", math.prod(shape), "cv")
        thetas = np.empty(shape)
        paths = _Paths(thetas, np.empty(grid), np.empty(grid, np.int32), [], [])
        model = LogisticRegression(solver=self.solver, multi_class=self.multi_class)
        model.classes_, model.n_features_in_ = classes, design.shape[1]
        every_row = np.arange(len(codes))
        for fold, (train, test) in enumerate(folds):
            train_rows = np.sort(every_row[train]).astype(np.int64, copy=False)

            for part, chosen in {"train on": train_rows, "score": every_row[test]}.items():
                if not (len(chosen) and (rows.weights is None or rows.weights[chosen].any())):
                    raise ValueError(
                        f"cv gives fold {fold} no rows to {part} whose sample_weight is above 0"
                    )
            fitter = core.LogisticFitter(rows.subset(train_rows))
            subset = RowSubset(design, np.ascontiguousarray(every_row[test]))
            parameters = _check_method_params(codes, for_scorer, subset.rows)
            score = fold_scorer(self._scoring(), X, subset, codes[test], classes, parameters)
            for ratio, l1_ratio in enumerate(ratios):
                start = None
                for position in np.argsort(Cs):
                    solution = self._solve(
                        fitter,
                        rows,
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
                for position, theta in enumerate(thetas[fold, ratio]):
                    model.C, model.coef_, model.intercept_ = Cs[position], theta[:-1].T, theta[-1]
                    paths.scores[fold, ratio, position] = score(model)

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
        """Fit to an array, a frame or a sparse matrix. `params` go to the splitter and scorer."""
        _RULES.check(self)
        self._require_target(y)
        if is_distributed(X):
            raise TypeError(
                "X is a Dask array; LogisticRegressionCV needs it in memory: X.compute()"
            )
        Cs, given_ratios = self._grid()
        ratios = [self._l1_ratio_in_force(ratio) for ratio in given_ratios]
        table, is_penalised = framed(X), self.penalty not in (None, "none") and Cs.min() < np.inf
        coding = find_coding(table, sample_weight, is_penalised, self.fit_intercept)
        as_X = design_reader(coding, sample_weight is not None)
        rows, classes = labelled_data(table, y, sample_weight, self.class_weight, as_X)
        columns = column_attributes(table, rows.shape[1], coding)
        assert isinstance(rows, LocalData)
        design, codes, weights = rows.X, rows.y, rows.weights
        for_splitter, for_scorer = self._route("fit", weights, params)
        indexable = design.to_scipy() if isinstance(design, Compressed) else design
        # scikit-learn's own splitters refuse some labels, such as intervals.
        labels = codes if self.cv is None or isinstance(self.cv, Integral) else classes[codes]
        folds = list(
            check_cv(self.cv, codes, classifier=True).split(indexable, labels, **for_splitter)
        )
        total = len(folds) * len(ratios) * len(Cs)
        with (
            progress_bar(self.verbose, "cross-validation", total) as report,
            FitCallbacks(self, X, y, sample_weight),
        ):
            paths = self._fit_paths(indexable, rows, classes, folds, Cs, ratios, for_scorer, report)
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
            self._warn_if_unfinished(columns, solution.reports + on_folds)
            fitted = self._attributes(solution, classes, objective, sample_weight)
            if not self.refit:
                fitted["gap_"] = math.inf  # a mean of fits is the optimum of nothing
            fitted |= self._path_attributes(paths, classes, C, l1_ratio, given_ratios)
            fitted |= {"Cs_": Cs, "l1_ratios_": np.array(given_ratios)}
            fitted |= {"alphas_": _inverse(Cs), "alpha_": float(_inverse(C))}
            fitted["n_passes_"] = fitter.passes + sum(paths.passes)
            self._adopt(fitted | columns)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """The score that `scoring` names; by default the accuracy."""
        _, for_scorer = self._route("score", sample_weight, score_params)
        if self._scoring() == "accuracy":
            return accuracy(self, X, y, for_scorer.get("sample_weight"))
        if is_distributed(X):
            import dask

            X, y, for_scorer = dask.compute(X, y, for_scorer)
        return float(get_scorer(self._scoring())(self, X, y, **for_scorer))

    def get_metadata_routing(self) -> Any:
        """Where `fit` and `score` send their extra arguments."""
        to_scorer = (
            MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
        )
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
            .add(scorer=get_scorer(self._scoring()), method_mapping=to_scorer)
        )
