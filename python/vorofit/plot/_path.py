"""The scores of a search along its grid."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..voronoi._arguments import Floats
from . import _style as style


class Search(NamedTuple):
    parameter: str
    measure: str
    curves: dict[Any, tuple[Any, Floats]]  # by label: the grid, and scores (grid, folds)
    choices: Any  # along the grid
    is_error: bool = False


def _scoring(model: Any, default: str) -> str:
    scoring = getattr(model, "scoring", None)
    return (
        default if scoring in (None, "warn") else scoring if isinstance(scoring, str) else "score"
    )


def _labelled(name: str, values: Any) -> list[Any]:
    return [f"{name} = {value:g}" for value in values] if len(values) > 1 else [None]


def _of_logistic(model: Any) -> Search:
    scores, ratios = model.scores_, model.l1_ratios_
    if isinstance(scores, dict):  # by class, each (folds, Cs) or (folds, Cs, ratios)
        scores = np.atleast_3d(np.mean(list(scores.values()), axis=0)).swapaxes(1, 2)
    labels = _labelled("l1_ratio", ratios)
    curves = {label: (model.Cs_, scores[:, at].T) for at, label in enumerate(labels)}
    return Search("C", _scoring(model, "accuracy"), curves, np.unique(model.C_))


def _of_elastic_net(model: Any) -> Search:
    labels = _labelled("l1_ratio", np.ravel(getattr(model, "l1_ratio", 1)))
    grids = np.broadcast_to(model.alphas_, (len(labels), np.shape(model.alphas_)[-1]))
    curves = zip(grids, np.reshape(model.mse_path_, (*grids.shape, -1)), strict=True)
    return Search(
        "alpha",
        "mean squared error",
        dict(zip(labels, curves, strict=True)),
        np.unique(model.alpha_),
        True,
    )


def _of_ridge(model: Any) -> Search:
    grid, is_error = np.ravel(model.alphas), model.scoring is None and model.cv is None
    scores = np.reshape(model.scores_, (len(grid), -1)) * (-1 if is_error else 1)
    labels = _labelled("target", range(scores.shape[1]))
    curves = {label: (grid, scores[:, [at]]) for at, label in enumerate(labels)}
    measure = "mean squared error" if is_error else _scoring(model, "R^2")
    return Search("alpha", measure, curves, np.unique(model.alpha_), is_error)


def _of_polynomial(model: Any) -> Search:
    grids, errors = {"degree": model.degrees_, "ridge": model.ridges_}, -model.scores_
    along, across = ("ridge", "degree") if len(model.degrees_) == 1 < len(model.ridges_) else grids
    errors, labels = errors if along == "ridge" else errors.T, _labelled(across, grids[across])
    curves = {
        label: (grids[along], each[:, None]) for label, each in zip(labels, errors, strict=True)
    }
    return Search(along, "mean squared error", curves, [getattr(model, f"{along}_")], True)


def _of_grid_search(model: Any) -> Search:
    """Along its parameter of the most values, with a curve for each setting of the rest."""
    results, best = model.cv_results_, model.best_params_
    if not best:
        raise ValueError("model searched no parameter, so it has no path")
    settings = results["params"]
    along = max(best, key=lambda name: len({repr(each.get(name)) for each in settings}))
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    metric = model.refit if model.refit in metrics else metrics[0]
    scores = np.column_stack([results[f"split{at}_test_{metric}"] for at in range(model.n_splits_)])
    members: dict[Any, list[int]] = {}
    for at, each in enumerate(settings):
        label = ", ".join(f"{name} = {value}" for name, value in each.items() if name != along)
        members.setdefault(label or None, []).append(at)
    if len(members) == len(settings):  # as in a random search, no two share the rest
        members = {None: list(range(len(settings)))}
    curves = {
        key: ([settings[at].get(along) for at in own], scores[own]) for key, own in members.items()
    }
    return Search(along, _scoring(model, metric), curves, [best[along]])


def _search_of(model: Any) -> Search:
    last = model
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    if hasattr(last, "best_params_"):
        return _of_grid_search(last)
    readers = {
        "Cs_": _of_logistic,
        "mse_path_": _of_elastic_net,
        "degrees_": _of_polynomial,
        "scores_": _of_ridge,
    }
    for attribute, read in readers.items():
        if hasattr(last, attribute):
            return read(last)
    raise ValueError(f"model must be a fitted search that keeps its scores; got {model!r}")


def _text(value: Any) -> str:
    return format(value, ".4g" if isinstance(value, float) else "")


def _places(ax: Axes, search: Search) -> Callable[[Any], float]:
    """Readies the horizontal axis. A grid that holds inf, None or text has its values in a row."""
    values = [value for grid, _ in search.curves.values() for value in grid]
    if all(isinstance(value, Real) for value in values):
        grid = np.unique(values)
        if np.isfinite(grid).all():
            if search.parameter == "degree":
                ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            elif len(positive := grid[grid > 0]) and positive[-1] > 20 * positive[0]:
                if grid[0] > 0:
                    ax.set_xscale("log")
                else:
                    ax.set_xscale("symlog", linthresh=positive[0])
            return float
        values = grid.tolist()
    texts = list(dict.fromkeys(map(_text, values)))
    ax.set_xticks(range(len(texts)), texts, **style.LITERAL)
    return lambda value: texts.index(_text(value))


def path(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score along the grid of a search, and mark its choice.

    Where the folds' scores are kept, a band shows the standard error of their mean.

    Parameters
    ----------
    model : a fitted search
        Any of vorofit's, a pipeline that ends in one, or scikit-learn's `GridSearchCV`.
    ax : Axes, optional
    """
    search = _search_of(model)
    ax, entries, all_means = style.axes_or_new(ax), list[Any](), []
    place = _places(ax, search)
    for (label, (grid, scores)), color in zip(
        search.curves.items(), style.palette(len(search.curves)), strict=True
    ):
        order = np.argsort(grid := list(map(place, grid)))
        grid, scores = (
            np.asarray(grid, float)[order],
            np.where(np.isfinite(scores), scores, np.nan)[order],
        )
        means = scores.mean(axis=1)
        (line,) = ax.plot(grid, means, "o-", ms=3 if len(grid) <= 30 else 0, color=tuple(color))
        if (folds := scores.shape[1]) > 1:
            error = scores.std(axis=1, ddof=1) / np.sqrt(folds)
            ax.fill_between(
                grid, means - error, means + error, alpha=0.15, lw=0, color=tuple(color)
            )
        entries += [(line, label)] * (label is not None)
        all_means.append(means)
    for choice in search.choices:
        mark = ax.axvline(place(choice), color=style.INK, linestyle="--", linewidth=1)
        entries.append((mark, f"chosen: {search.parameter} = {_text(choice)}"))

    errors = (errors := np.concatenate(all_means))[~np.isnan(errors)]
    if search.is_error and len(errors) and errors.max() > 20 * errors.min() > 0:
        ax.set_yscale("log")
    ax.grid(True, alpha=0.3, linewidth=0.6)
    style.name_axes(ax, search.parameter, f"cross-validated {search.measure}")
    style.add_legend(ax, entries[-2 * style.LEGEND_ROWS :], "best")
    return ax
