"""A fitted curve with its residuals, and the cost along a descent."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._data.arrays import column_names
from ..mesh import as_function
from ..voronoi._arguments import Floats, finite_vector
from ._style import BORDER, PALETTE, add_legend, axes_or_new, marker_style, name_axes

CURVE_POINTS = 400


def fit(
    x: ArrayLike, y: ArrayLike, model: Any, *, residuals: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the points (x, y), the model's curve and a dashed segment for each residual.

    x and y are (m,) or (m, 1). `model` is a fitted regressor of one feature, a function of an
    (n, 1) array, or polynomial coefficients with the highest power first.
    """
    inputs = finite_vector(x, "x")
    targets = finite_vector(y, "y", len(inputs))
    if not (hasattr(model, "predict") or callable(model)):
        model = partial(np.polyval, finite_vector(model, "model"))
    function = as_function(model)

    def predict(values: Floats) -> Floats:
        rows = values[:, None].copy()
        return finite_vector(function(rows), "the model's prediction", len(values))

    grid = np.linspace(inputs.min(), inputs.max(), CURVE_POINTS)
    curve, fitted = predict(grid), predict(inputs)

    ax = axes_or_new(ax)
    style = marker_style(len(inputs))
    entries: list[Any] = [
        (ax.scatter(inputs, targets, color=tuple(PALETTE[0]), **style), "data"),
        (ax.plot(grid, curve, color=tuple(PALETTE[3]), linewidth=1.8, zorder=4)[0], "fit"),
    ]
    if residuals:
        ends = np.column_stack([inputs, targets, inputs, fitted]).reshape(-1, 2, 2)
        segments = LineCollection(
            list(ends),
            colors=BORDER,
            linestyles="--",
            linewidths=0.7,
            rasterized=style["rasterized"],
        )
        entries.append((ax.add_collection(segments), "residuals"))
    name_axes(ax, _name(x, "x"), _name(y, "y"))
    # The emptier upper corner; matplotlib's own search for one is slow among many points.
    add_legend(ax, entries, inside="upper left" if curve[0] <= curve[-1] else "upper right")
    return ax


def cost_history(J_history: ArrayLike, *, log: bool | None = None, ax: Axes | None = None) -> Axes:
    """Draw the cost against the number of steps taken, from 1.

    By default the cost axis is logarithmic if the costs are positive and span over a factor 1000.
    """
    costs = finite_vector(J_history, "J_history")
    positive = costs.min() > 0
    if log and not positive:
        raise ValueError(f"log=True needs positive costs, but J_history holds {costs.min()}")
    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(costs) + 1), costs, marker="o" if len(costs) <= 30 else "", ms=4)
    if log or (log is None and positive and costs.max() / 1000 > costs.min()):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.grid(alpha=0.3, linewidth=0.6)
    name_axes(ax, "iteration", "cost J")
    return ax


def _name(values: Any, default: str) -> str:
    """The name of a one-column frame or of a series."""
    names = column_names(values)
    return str((getattr(values, "name", None) or default) if names is None else names[0])
