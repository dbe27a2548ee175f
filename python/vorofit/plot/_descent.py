"""A descent: its cost by step, and its path over the cost."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._data.arrays import as_design, as_numbers, as_vector, column_names, in_memory
from ..descent import J, grad
from ..voronoi._arguments import Bounds, Floats, as_bounds
from . import _style as style

LARGEST_DRAWN = 1e100  # matplotlib's axes overflow not far beyond
SWING = 3  # how far above the steady curves another still counts, in their own height
DIVERGENT_STEPS = 6
GRID_POINTS = 45
CONTOURS = 12


def _drawable(values: Floats) -> Floats:
    """The rows before the first that has overflowed."""
    is_sound = (np.abs(values) < LARGEST_DRAWN).reshape(len(values), -1).all(axis=1)
    return values if is_sound.all() else values[: is_sound.argmin()]


def _diverges(costs: Floats) -> bool:
    """A batch's cost is noisy, so the start is its first tenth."""
    tenth = len(costs) // 10 + 1
    return bool(
        costs[-tenth:].min() > costs[:tenth].max() or costs[-1] > 1e6 * abs(costs[:tenth].max())
    )


def cost_history(
    J_history: ArrayLike,
    *,
    log: bool | None = None,
    label: str | None = None,
    color: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cost against the number of steps. Call it again with `ax` to compare descents.

    Beside others, a curve that diverges leaves through the top of the axes.

    Parameters
    ----------
    J_history : array
        It is drawn up to where it overflows.
    log : bool, optional
        A logarithmic cost axis; by default if the costs are positive and span over a factor 1000.
    label, color : optional
        Of the curve.
    ax : Axes, optional
    """
    given, color = as_vector(J_history, "J_history"), style.curve_color(ax, color, "cost")
    if not len(given) or not len(costs := _drawable(given)):
        raise ValueError("J_history has no values, or overflows from its first")
    if log and costs.min() <= 0:
        raise ValueError(f"log=True needs positive costs, but J_history holds {costs.min()}")
    ax = style.axes_or_new(ax)
    steps, marker = np.arange(1, len(costs) + 1), "o" if len(costs) <= 30 else ""
    (line,) = ax.plot(steps, costs, marker=marker, ms=4, color=color, gid="cost", label=label)

    curves = [np.asarray(each.get_ydata()) for each in style.curves_of(ax, "cost")]
    judged = [each for each in curves if not _diverges(each)] or curves
    # Too long a step on a classifier's cost swings high rather than grows.
    if steady := [each[0] for each in judged if (np.diff(each) <= 1e-9 * abs(each[0])).all()]:
        judged = [each for each in judged if each.max() <= max(steady) + SWING * abs(max(steady))]
    low, high = min(map(np.min, judged)), max(map(np.max, judged))
    is_log = (low > 0 and high / 1000 > low) if log is None else log
    ax.set_yscale("log" if is_log else "linear")
    ax.autoscale(axis="y")
    if len(judged) < len(curves):
        low = min(low, *(each.min() for each in curves if not is_log or each.min() > 0))
        high = max([high, *(each[0] for each in curves if each[0] <= SWING * high)])
        room = (high / low) ** 0.1 if is_log else 0.1 * ((high - low) or abs(high) or 1)
        ax.set_ylim((low / room, high * room**2) if is_log else (low - room / 2, high + 2 * room))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.grid(True, alpha=0.3, linewidth=0.6)
    style.name_axes(ax, "iteration", "cost J")
    style.extend_legend(ax, [] if label is None else [(line, label)], "upper right")
    return ax


def _read_paths(path: Any, columns: int, loss: str) -> dict[Any, Floats]:
    """Each is shaped (steps, columns, lines). A lone one has the label None."""
    if not isinstance(path, Mapping):
        is_list = isinstance(path, list | tuple) and len(path) > 0 and np.ndim(path[0]) > 1
        is_one = not is_list or (
            np.shape(path[0])[0] == columns
            and (loss == "softmax" or np.shape(path[0])[1] != columns)
        )
        path = {None: path} if is_one else {f"path {at + 1}": each for at, each in enumerate(path)}
    paths = {}
    for label, each in path.items():
        steps = as_numbers(each, "path").astype(np.float64)
        if steps.ndim not in (2, 3) or steps.shape[1] != columns or not steps.size:
            raise ValueError(
                f"path has shape {steps.shape}, but needs a theta of {columns} rows for each step"
            )
        paths[label] = _drawable(steps.reshape(len(steps), columns, -1))
    if not paths or not all(map(len, paths.values())):
        raise ValueError("path has no finite theta to start from")
    return paths


def _costs_on(X: Any, y: Any, loss: str, centre: Floats, shown: list[int], moves: Floats) -> Floats:
    """J at the centre plus each move of the shown coefficients."""

    def at(move: Floats) -> Floats:
        theta = centre.copy()
        theta.flat[shown] += move
        return theta

    if loss != "squared":
        return np.array([J(X, y, at(move), loss=loss) for move in moves])
    # A quadratic is known from a few gradients.
    slope, sizes = grad(X, y, centre).flat[shown], np.abs(moves).max(axis=0)
    curvature = [(grad(X, y, at(move)).flat[shown] - slope) / move.sum() for move in np.diag(sizes)]
    return J(X, y, centre) + moves @ slope + ((moves @ curvature) * moves).sum(axis=1) / 2


def cost_surface(
    X: Any,
    y: ArrayLike,
    path: Any,
    *,
    loss: str = "squared",
    coefficients: Sequence[int] = (0, 1),
    bounds: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours of the cost over two coefficients, with the paths of descents on them.

    Any other coefficients are held where the best path ends, and the title says so. With a single
    coefficient, the cost is a curve. Of a path that diverges, only the first steps are drawn.

    Parameters
    ----------
    X, y, loss
        As in `gradient_descent`.
    path : a path from `gradient_descent`, a list of them, or a dict from label to path
    coefficients : two indices into the flattened theta
    bounds : (x_min, x_max, y_min, y_max), optional
        The box to draw; by default around the paths that do not diverge.
    ax : Axes, optional
    """
    names, design = column_names(X), as_design(in_memory(X, "X"))
    y, paths = as_numbers(y, "y"), _read_paths(path, design.shape[1], loss)
    ends = {
        key: [J(design, y, each[at], loss=loss) for at in (0, -1)] for key, each in paths.items()
    }
    centre = paths[min(ends, key=lambda key: ends[key][1])][-1]
    shown = [0] if centre.size == 1 else list(coefficients)
    is_valid = all(isinstance(at, Integral) and 0 <= int(at) < centre.size for at in shown)
    if not is_valid or len({*shown}) != min(centre.size, 2):
        raise ValueError(
            f"coefficients must be two indices below {centre.size}; got {coefficients!r}"
        )
    trails = {key: each.reshape(len(each), -1)[:, shown] for key, each in paths.items()}
    # A path that diverges counts with its first steps.
    falls = {key: last <= first for key, (first, last) in ends.items()}
    kept = 1 if any(falls.values()) else 4
    framed = np.vstack([each if falls[key] else each[:kept] for key, each in trails.items()])
    framed = np.resize(framed.T, (2, len(framed))).T
    spans = np.ptp(framed, axis=0)
    box: Bounds = style.padded_bounds(framed, 0.25 * spans) if bounds is None else as_bounds(bounds)

    axes = [np.linspace(box[2 * at], box[2 * at + 1], GRID_POINTS) for at in range(len(shown))]
    grid, origin = np.stack(np.meshgrid(*axes), axis=-1), centre.flat[shown]
    costs = _costs_on(design, y, loss, centre, shown, grid.reshape(-1, len(shown)) - origin)
    labels = [
        f"theta[{at}]" if names is None or centre.shape[1] > 1 else f"coefficient of {names[at]}"
        for at in shown
    ]
    if len(shown) == 1:
        trails = {
            key: np.c_[
                each, _costs_on(design, y, loss, centre, shown, np.r_[each - origin, [[1]]])[:-1]
            ]
            for key, each in trails.items()
        }
    ax = style.axes_or_new(ax)
    if len(shown) == 1:
        ax.plot(axes[0], costs, color=style.BORDER)
        box = box[0], box[1], *ax.get_ylim()
    else:
        _draw_contours(ax, axes, costs.reshape(GRID_POINTS, GRID_POINTS))
    entries: list[Any] = []
    for (key, trail), color in zip(trails.items(), style.palette(len(trails)), strict=True):
        look: dict[str, Any] = {"color": tuple(color), "mew": 0, "zorder": 2 + falls[key]}
        trail = trail if falls[key] else trail[: DIVERGENT_STEPS + 1]
        (line,) = ax.plot(*trail.T, marker="o" if len(trail) <= 300 else "", ms=3, lw=1.1, **look)
        ax.plot(*trail[-1], "X" if falls[key] else "", ms=8, **look)
        entries += [(line, key)] * (key is not None)
    starts = np.array([trail[0] for trail in trails.values()])
    entries.append(
        (ax.scatter(starts[:, 0], starts[:, 1], c="w", edgecolors=style.INK, zorder=4), "start")
    )
    style.show_box(ax, box)
    style.name_axes(ax, *[*labels, "cost J"][:2])
    if centre.size > 2:
        ax.set_title("Slice with the other coefficients at their final values", fontsize="medium")
    style.add_legend(ax, entries, "best")
    return ax


def _draw_contours(ax: Axes, axes: list[Floats], costs: Floats) -> None:
    """More of them near the bottom, where the descents end."""
    levels = np.unique(np.quantile(costs, np.linspace(0, 1, CONTOURS + 1) ** 2))
    if len(levels) > 1:
        norm = BoundaryNorm(levels, 100)  # the paler part of the greys
        filled = ax.contourf(*axes, costs, levels, cmap="Greys", norm=norm)
        ax.contour(*axes, costs, levels[1:-1], colors=style.BORDER, linewidths=0.4)
        ax.figure.colorbar(filled, ax=ax, label="cost J", format="%.4g")
