"""Points coloured by class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from .._data.arrays import require_same_rows
from .._data.labels import encode_labels
from ..voronoi._arguments import Floats
from ._plane import Column, Plane
from ._style import LEGEND_ROWS, add_legend, axes_or_new, class_colors, marker_style, name_axes

MOST_LEGEND_CLASSES = 2 * LEGEND_ROWS


def points(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    features: Sequence[Column] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Scatter two columns of X, with a colour for each label of y.

    `features` picks the columns by index or name; the first two by default. The legend is left
    out above 40 classes.
    """
    plane = Plane(X, features)
    if plane.points is None:
        raise ValueError("X must be a table of points; got None")
    classes, codes = read_labels(y, plane.points)
    colors = class_colors(classes)
    ax = axes_or_new(ax)
    draw_points(ax, plane.points, [colors[label] for label in classes], codes)
    name_axes(ax, *plane.axis_names)
    if legend and (entries := class_entries(colors)):
        add_legend(ax, entries)
    return ax


def read_labels(y: ArrayLike | None, X: Floats | None) -> tuple[list[Any], NDArray[np.intp] | None]:
    """The sorted labels of y and each row's index among them; no labels without y."""
    if y is None:
        return [], None
    if X is None:
        raise ValueError("y labels the rows of X, but X is missing")
    classes, codes = encode_labels(y)
    require_same_rows(len(X), codes, "y")
    return classes.tolist(), codes


def draw_points(ax: Axes, X: Floats, colors: list[Floats], codes: NDArray[np.intp] | None) -> None:
    # One scatter in the order of the rows: class after class, the last would hide the others.
    faces = "#595959" if codes is None else np.array(colors)[codes]
    ax.scatter(X[:, 0], X[:, 1], c=faces, **marker_style(len(X)))


def class_entries(colors: dict[Any, Floats]) -> list[tuple[Artist, Any]]:
    """A legend entry for each class, or none if they are too many to read."""
    if len(colors) > MOST_LEGEND_CLASSES:
        return []
    return [
        (Line2D([], [], linestyle="", marker="o", color=tuple(color)), label)
        for label, color in colors.items()
    ]
