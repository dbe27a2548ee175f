"""Points told apart by class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from numpy.typing import ArrayLike, NDArray

from .._data.arrays import require_same_rows
from .._data.labels import encode_labels, readable
from ..voronoi._arguments import Floats
from ._plane import Column, Plane
from ._style import LEGEND_ROWS, add_legend, axes_or_new, class_colors, marker_style, name_axes

MOST_LEGEND_CLASSES = 2 * LEGEND_ROWS
MARKERS = "os^DvP<X>ph"  # a prime number of them, so that a colour seldom meets the same again


def points(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    features: Sequence[Column] | None = None,
    colors: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Scatter two columns of X, with a colour and a marker for each label of y.

    Parameters
    ----------
    X, y, features, colors, legend, ax
        As in `decision_regions`.
    """
    plane = Plane(X, features)
    if plane.points is None:
        raise ValueError("X must be a table of points; got None")
    labels, codes = read_labels(y, plane)
    by_class = class_colors(colors, labels)
    ax = axes_or_new(ax)
    draw_points(ax, plane.points, by_class, labels, codes)
    name_axes(ax, *plane.axis_names)
    if legend and (entries := class_entries(by_class)):
        add_legend(ax, entries)
    return ax


def read_labels(y: ArrayLike | None, plane: Plane) -> tuple[list[Any], NDArray[np.intp] | None]:
    """The sorted labels of y and each drawn row's index among them; no labels without y."""
    if y is None:
        return [], None
    if plane.points is None:
        raise ValueError("y labels the rows of X, but X is missing")
    classes, codes = encode_labels(y)
    require_same_rows(len(plane.is_drawn), codes, "y")
    return readable(classes), codes[plane.is_drawn]


def _markers(colors: dict[Any, Floats]) -> dict[Any, str]:
    return {label: MARKERS[at % len(MARKERS)] for at, label in enumerate(colors)}


def draw_points(
    ax: Axes,
    X: Floats,
    colors: dict[Any, Floats],
    labels: list[Any],
    codes: NDArray[np.intp] | None,
) -> None:
    # One scatter in the order of the rows: class after class, the last would hide the others.
    faces = "#595959" if codes is None else np.array([colors[label] for label in labels])[codes]
    cloud = ax.scatter(X[:, 0], X[:, 1], c=faces, **marker_style(len(X)))
    if codes is not None:
        markers = _markers(colors)
        shapes = [MarkerStyle(markers[label]) for label in labels]
        paths = [shape.get_path().transformed(shape.get_transform()) for shape in shapes]
        cloud.set_paths([paths[code] for code in codes.tolist()])


def class_entries(colors: dict[Any, Floats]) -> list[tuple[Artist, Any]]:
    """A legend entry for each class, or none if they are too many to read."""
    if len(colors) > MOST_LEGEND_CLASSES:
        return []
    return [
        (Line2D([], [], linestyle="", marker=marker, color=tuple(colors[label])), label)
        for label, marker in _markers(colors).items()
    ]
