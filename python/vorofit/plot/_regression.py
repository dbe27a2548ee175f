"""A fitted curve with its bands, and residuals."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from .._data.arrays import as_numbers, column_names, require_finite, require_same_rows
from .._data.labels import encode_labels, readable
from .._foreign import on_points, predictor, steps_of
from ..voronoi._arguments import Floats, finite_vector
from . import _style as style

CURVE_POINTS = 400
BANDS = {"confidence": ["confidence"], "prediction": ["prediction"]}
BANDS["both"] = ["prediction", "confidence"]
SHADES = {"confidence": 0.3, "prediction": 0.12}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
MOST_BINS = 20
DASHES = "-", "--", ":", "-."


def _read_targets(
    model: Any, y: Any, rows: int
) -> tuple[Floats, Callable[[Any], Floats], list[Any]]:
    """y with a column a curve, the model's estimate of that, and a classifier's labels of them."""
    if not hasattr(model, "classes_"):
        targets, predict = as_numbers(y, "y").astype(np.float64), predictor(model, "model")
        require_finite(targets, "y")
        require_same_rows(rows, targets, "y")
        return targets.reshape(rows, -1), predict, []
    if not hasattr(model, "predict_proba"):
        raise ValueError("model is a classifier without predict_proba, so it has no curve")
    (own, codes), classes = encode_labels(y), readable(model.classes_)
    require_same_rows(rows, codes, "y")
    if unknown := [label for label in readable(own) if label not in classes]:
        raise ValueError(f"y has the labels {unknown}, which are not among the classes {classes}")
    first = int(len(classes) == 2)
    places = np.array([classes.index(label) for label in readable(own)])[codes]
    targets = (places[:, None] == np.arange(first, len(classes))).astype(np.float64)
    return targets, lambda X: model.predict_proba(X)[:, first:], classes[first:]


def _as_columns(values: Any, rows: int, columns: int) -> Floats:
    table = as_numbers(values, name := "the model's prediction")
    require_finite(table, name)
    if table.size != rows * columns:
        raise ValueError(f"{name} has shape {table.shape}, for {rows} rows of {columns} targets")
    return table.reshape(rows, columns)


def _formula(coefficients: Floats) -> str:
    terms = [
        f"{value:+.4g}{'x' * (power > 0)}{str(power).translate(SUPERSCRIPTS) * (power > 1)}"
        for power, value in zip(range(len(coefficients))[::-1], coefficients, strict=True)
    ]
    return " ".join([terms[0].removeprefix("+"), *(f"{term[0]} {term[1:]}" for term in terms[1:])])


def _bands(
    model: Any, summary: Any, kinds: list[str], x: Floats, y: Any, grid: Floats
) -> list[Any]:
    """(kind, level, ends) for each."""
    *maps, last = steps_of(model)

    def mapped(rows: Any) -> Any:
        for step in maps:
            rows = step.transform(rows)
        return rows

    as_input = on_points(model, mapped)
    if summary is None:
        if not hasattr(last, "summary"):
            raise ValueError("bands needs a model that has summary, such as PolynomialRegression")
        summary = last.summary(as_input(x[:, None]), y)
    return [
        (
            kind,
            summary.level,
            summary.interval(as_input(grid[:, None]), kind).reshape(len(grid), -1, 2),
        )
        for kind in kinds
    ]


def fit(
    x: ArrayLike,
    y: ArrayLike,
    model: Any,
    *,
    residuals: bool = True,
    bands: Literal["confidence", "prediction", "both"] | None = None,
    summary: Any = None,
    label: str | None = None,
    color: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the points (x, y) and the model's curve. Call it again with `ax` to compare models.

    Parameters
    ----------
    x, y : arrays of shape (m,) or (m, 1)
    model : a fitted model of one feature, a function of an (n, 1) array, or coefficients
        A classifier shows its probabilities. Coefficients are those of a polynomial, with the
        highest power first, and the legend spells it out.
    residuals : bool
        Join each point to a regression curve by a dashed segment.
    bands : "confidence", "prediction" or "both", optional
        Intervals from `model.summary(x, y)`.
    summary : Summary, optional
        For the bands, in place of that: with weights, robust errors or another level.
    label, color : optional
        Of the curve. With more than two classes, each has its own colour.
    ax : Axes, optional
    """
    if bands is not None and bands not in list(BANDS):
        raise ValueError(f"bands must be None or one of {list(BANDS)}; got {bands!r}")
    inputs, color = finite_vector(x, "x"), style.curve_color(ax, color, "fit", 3)
    if not (hasattr(model, "predict") or callable(model)):
        coefficients = finite_vector(model, "model")
        model, formula = partial(np.polyval, coefficients), _formula(coefficients)
        label = formula if label is None else f"{label}: {formula}"
    targets, estimate, classes = _read_targets(model, y, len(inputs))
    if targets.shape[1] > 1 and not classes:
        raise ValueError(f"y must have shape (m,) or (m, 1), got {targets.shape}")
    grid = np.linspace(inputs.min(), inputs.max(), CURVE_POINTS)
    curves, fitted = (
        _as_columns(on_points(model, estimate)(at[:, None].copy()), len(at), targets.shape[1])
        for at in (grid, inputs)
    )
    intervals = _bands(model, summary, BANDS[bands], inputs, y, grid) if bands else []

    earlier = len(style.curves_of(ax, "fit"))
    ax, look = style.axes_or_new(ax), style.marker_style(len(inputs))
    entries: list[Any] = []
    if len(classes) > 1:
        colors: Any = style.palette(len(classes))
        names = [name if label is None else f"{label}: {name}" for name in classes]
        ax.scatter(inputs, 1.04 + 0.03 * (k := targets.argmax(axis=1)), c=colors[k], **look)
    else:
        colors, names = [color], ["fit" if label is None else label]
        points = np.column_stack([inputs, targets])
        if not any(np.array_equal(each.get_offsets(), points) for each in ax.collections):
            entries.append((ax.scatter(*points.T, color=tuple(style.PALETTE[0]), **look), "data"))
    # The classes of every model have the same colours, so the models differ in their dashes.
    dashes = DASHES[earlier // len(classes) % len(DASHES)] if classes[1:] else "-"
    for at, (name, own) in enumerate(zip(names, colors, strict=True)):
        entries.append(
            (
                ax.plot(
                    grid,
                    curves[:, at],
                    color=own,
                    lw=1.8,
                    ls=dashes,
                    zorder=4,
                    gid="fit",
                    label=name,
                )[0],
                name,
            )
        )
        for kind, level, ends in intervals:
            band = ax.fill_between(grid, *ends[:, at].T, color=own, alpha=SHADES[kind], lw=0)
            entries += [(band, f"{100 * level:g}% {kind}")] * (at == 0)
    if residuals and not classes:
        ends = np.column_stack([inputs, targets, inputs, fitted]).reshape(-1, 2, 2)
        segments = LineCollection(
            list(ends), colors=style.BORDER, linestyles="--", lw=0.7, rasterized=look["rasterized"]
        )
        entries += [(ax.add_collection(segments), "residuals")] * (not earlier)
    # A wild curve leaves the axes, rather than flatten the data.
    ax.autoscale(axis="y")
    (low, high), reach = ax.get_ylim(), np.ptp(targets)
    if reach and not classes and (low < targets.min() - reach or high > targets.max() + reach):
        ax.set_ylim(max(low, targets.min() - reach / 2), min(high, targets.max() + reach / 2))
    event = f"probability of {classes[0]}" if len(classes) == 1 else "probability"
    style.name_axes(ax, _name(x, "x"), event if classes else _name(y, "y"))
    # The emptier upper corner; matplotlib's own search for one is slow among many points.
    corner = "upper left" if curves[0, 0] <= curves[-1, 0] else "upper right"
    style.extend_legend(ax, entries, None if classes[1:] else corner)
    return ax


def residuals(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw y - prediction against the prediction, with its mean in bins of equal counts.

    A curve in that mean shows a missing term, and a funnel shows uneven noise.

    Parameters
    ----------
    model : a fitted regressor or classifier, or a function of X
        For a classifier, the prediction is a probability and y counts as 0 or 1.
    X, y : the rows to judge it on
    ax : Axes, optional
    """
    rows = len(y) if hasattr(y, "__len__") else 0  # type: ignore[arg-type]
    if not rows:
        raise ValueError("y has no values")
    targets, estimate, classes = _read_targets(model, y, rows)
    fitted = _as_columns(estimate(copy.deepcopy(X)), *targets.shape)  # a step may have copy=False
    ax, count = style.axes_or_new(ax), targets.shape[1]
    entries: list[Any] = []
    bins = int(np.clip(np.sqrt(rows) / 2, 1, MOST_BINS))
    for at, color in enumerate(style.palette(count)):
        own, errors = fitted[:, at], targets[:, at] - fitted[:, at]
        cloud = ax.scatter(
            own, errors, color=tuple(color), alpha=0.6, **style.marker_style(fitted.size)
        )
        # Equal predictions stay together: the order of their rows would make a trend.
        places = np.quantile(own, np.arange(1, bins) / bins).searchsorted(own, "right")
        counts = np.bincount(places)
        means = [
            np.bincount(places, each)[counts > 0] / counts[counts > 0] for each in (own, errors)
        ]
        line = ax.plot(*means, "o-", ms=3, color=style.INK if count == 1 else color, zorder=4)[0]
        entries.append(
            (line, "mean in a bin") if count == 1 else (cloud, classes[at] if classes else f"y{at}")
        )
    ax.axhline(0, color=style.BORDER, linewidth=0.8)
    style.name_axes(ax, "predicted probability" if classes else "fitted value", "residual")
    if count <= 2 * style.LEGEND_ROWS:
        style.add_legend(ax, entries)
    return ax


def _name(values: Any, default: str) -> str:
    """The name of a one-column frame or of a series."""
    names = column_names(values)
    return str((getattr(values, "name", None) or default) if names is None else names[0])
