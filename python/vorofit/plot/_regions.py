"""The regions of a classifier: exact polygons if it is linear, a mesh otherwise."""

import textwrap
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike, NDArray

from .._data.labels import encode_labels
from .._data.limits import require_within_limit
from ..mesh import as_function, linear_scores, predict_mesh
from ..voronoi import power_diagram, voronoi_estimation_from_lr
from ..voronoi._arguments import Bounds, Floats, as_bounds, class_scores, finite_matrix
from . import _style as style
from ._plane import Column, Plane
from ._points import class_entries, draw_points, read_labels

LINE_NAMES = {"pairs": "two classes tie", "rest": "a score is zero"}
MOST_STATED_VALUES = 12
VALUES_PER_BLOCK = 2**20


def decision_regions(
    classifier: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    lines: Literal["pairs", "rest"] | None = None,
    sites: ArrayLike | bool = False,
    features: Sequence[Column] | None = None,
    held: Mapping[Column, float] | None = None,
    bounds: ArrayLike | None = None,
    resolution: int = 500,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by the predicted class, and draw the points X with their labels y on top.

    Parameters
    ----------
    classifier : a fitted classifier or pipeline, or a function from (n, n_features) to n labels
        Linear classifiers are drawn as exact polygons, the others from a mesh of predictions.
    lines : "pairs" or "rest", optional
        For a linear classifier, a dashed line where each pair of classes ties, or where each
        class's score is zero.
    sites : bool or array (n_classes, 2)
        Sites to mark, in the order of the classes. True estimates those of a linear classifier.
    features : two column indices or names, optional
        The columns to show; the first two by default.
    held : {column index or name: value}, optional
        The values of the other columns; their medians by default. They are stated above the axes.
    bounds : (x_min, x_max, y_min, y_max), optional
        The box to draw; by default a little more than the data and the sites near them.
    resolution : int
        The number of mesh points along each side.
    legend : bool
        Whether to add a legend. It lists the classes if they are at most 40.
    """
    if lines is not None and lines not in LINE_NAMES:
        raise ValueError(f'lines must be None, "pairs" or "rest"; got {lines!r}')
    if not isinstance(resolution, Integral) or resolution < 2:
        raise ValueError(f"resolution must be an integer of at least 2; got {resolution!r}")
    linear = linear_scores(classifier)
    if linear is None and (lines or sites is True):
        raise ValueError(
            f"{'lines' if lines else 'sites=True'} needs a classifier that predicts the largest of "
            f"linear scores, and {type(classifier).__name__} is not known to be one"
        )
    plane = Plane(X, features, held, classifier)
    labels, codes = read_labels(y, plane.points)
    marked = None if isinstance(sites, bool | None) else _shown_sites(sites, plane)
    box = _choose_box(bounds, plane.points, marked)

    if linear is None:
        require_within_limit("pixels of a plot", int(resolution) ** 2, "resolution")
        classes, mesh = _mesh_codes(classifier, plane, box, resolution)
    else:
        classes = np.asarray(linear[2]).tolist()
        coef, intercept = plane.restrict(*class_scores(*linear[:2]))
        if sites is True:
            sample = np.random.default_rng(0).uniform(box[::2], box[1::2], (4000, 2))
            marked = voronoi_estimation_from_lr(coef, intercept, X=sample)
            box = _choose_box(bounds, plane.points, marked)
    known = np.asarray(getattr(classifier, "classes_", classes)).tolist()
    colors = style.class_colors(known, classes, labels)
    region_colors = np.array([colors[label] for label in classes])

    ax = style.axes_or_new(ax)
    entries = class_entries(colors)
    if linear is None:
        _draw_mesh(ax, mesh, region_colors, box)
    else:
        cells = power_diagram(coef, intercept).cells(box)
        style.draw_cells(ax, cells, region_colors, edgecolors=style.BORDER, linewidths=0.5)
        if lines:
            dashes = _dashed_lines(coef, intercept, lines, box)
            entries.append((ax.add_collection(dashes), LINE_NAMES[lines]))
    if plane.points is not None:
        draw_points(ax, plane.points, [colors[label] for label in labels], codes)
    if marked is not None:
        faces = np.array([colors[label] for label in known]) if len(marked) == len(known) else "w"
        look: dict[str, Any] = {"marker": "*", "s": 170, "edgecolors": style.INK, "linewidths": 0.9}
        ax.scatter(marked[:, 0], marked[:, 1], c=faces, zorder=4, **look)
        entries.append((ax.scatter([], [], c="w", **look | {"s": 100}), "sites"))

    style.show_box(ax, box)
    style.name_axes(ax, *plane.axis_names)
    _state_held_values(ax, plane)
    if legend and entries:
        style.add_legend(ax, entries)
    return ax


def _shown_sites(sites: ArrayLike, plane: Plane) -> Floats:
    """Sites come in the plane's two coordinates, or in all the features."""
    matrix = finite_matrix(sites, "sites")
    if matrix.shape[1] == len(plane.names):
        return matrix[:, plane.shown]
    return finite_matrix(matrix, "sites", 2)


def _choose_box(bounds: ArrayLike | None, points: Floats | None, sites: Floats | None) -> Bounds:
    if bounds is not None:
        return as_bounds(bounds)
    if points is None:
        raise ValueError("decision_regions needs X or bounds, to know which box to draw")
    low, high = points.min(axis=0), points.max(axis=0)
    if sites is not None:  # a remote site would shrink the data to a dot
        near = (np.abs(sites - (low + high) / 2) <= 1.5 * (high - low)).all(axis=1)
        points = np.vstack([low, high, sites[near]])
    return style.padded_bounds(points, 0.08 * np.ptp(points, axis=0))


def _mesh_codes(
    classifier: Any, plane: Plane, box: Bounds, resolution: int
) -> tuple[list[Any], NDArray[np.intp]]:
    """The labels predicted in the box, and the index among them at the centre of each pixel."""
    predict = as_function(classifier)

    def predict_in_plane(points: Floats) -> Any:
        step = max(1, VALUES_PER_BLOCK // len(plane.names))  # a full row can be very wide
        blocks = (plane.embed(block) for block in np.split(points, range(step, len(points), step)))
        return np.concatenate([predict(rows) for rows in blocks])

    fractions = (np.arange(resolution) + 0.5) / resolution
    xs, ys = box[0] + fractions * (box[1] - box[0]), box[2] + fractions * (box[3] - box[2])
    whole = plane.shown == [0, 1] and not plane.held
    labels = predict_mesh(classifier if whole else predict_in_plane, xs, ys).ravel()
    # Sorting one label a run is much less work than sorting one a pixel.
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    classes, codes = encode_labels(labels[starts], "the classifier's prediction")
    mesh = np.repeat(codes.astype(np.intp), np.diff(starts, append=len(labels)))
    return classes.tolist(), mesh.reshape(resolution, resolution)


def _draw_mesh(ax: Axes, mesh: NDArray[np.intp], colors: Floats, box: Bounds) -> None:
    shades = np.round(255 * np.vstack([style.tint(colors), to_rgb(style.BORDER)])).astype(np.uint8)
    borders = np.zeros(mesh.shape, dtype=bool)
    if len(mesh) >= 400:  # on a coarser mesh a line one pixel wide would be a band
        borders[1:] = mesh[1:] != mesh[:-1]
        borders[:, 1:] |= mesh[:, 1:] != mesh[:, :-1]
    image = shades[np.where(borders, -1, mesh)]
    ax.imshow(image, extent=box, origin="lower", aspect=ax.get_aspect())


def _dashed_lines(coef: Floats, intercept: Floats, kind: str, box: Bounds) -> LineCollection:
    """The parts within the box of the lines where two scores tie, or where one is zero."""
    if kind == "pairs":
        first, second = np.triu_indices(len(coef), 1)
        coef, intercept = coef[first] - coef[second], intercept[first] - intercept[second]
    # Walk round the box: a line crosses a side where the score changes sign between its ends.
    corners = np.array([[box[0], box[2]], [box[1], box[2]], [box[1], box[3]], [box[0], box[3]]])
    scores = coef @ corners.T + intercept[:, None]
    following = np.roll(scores, -1, axis=1)
    line, side = np.nonzero((scores > 0) != (following > 0))  # twice a line, or not at all
    share = scores[line, side] / (scores[line, side] - following[line, side])
    ends = corners[side] + share[:, None] * (corners[(side + 1) % 4] - corners[side])
    crowded = len(ends) > 40
    return LineCollection(
        list(ends.reshape(-1, 2, 2)),
        colors=style.INK,
        linestyles=[(0, (5, 3))],
        linewidths=0.5 if crowded else 1.0,
        alpha=0.6 if crowded else 0.9,
        zorder=2,
    )


def _state_held_values(ax: Axes, plane: Plane) -> None:
    if not plane.held:
        return
    # No-break spaces keep each name with its value when the text wraps.
    values = [f"{plane.names[index]} = {value:.6g}" for index, value in plane.held.items()]
    if len(values) > MOST_STATED_VALUES:
        values[MOST_STATED_VALUES:] = [f"and {len(values) - MOST_STATED_VALUES} more"]
    text = "at " + ", ".join(value.replace(" ", "\N{NO-BREAK SPACE}") for value in values)
    wrapped = textwrap.fill(text, 75, break_on_hyphens=False).replace("\N{NO-BREAK SPACE}", " ")
    ax.set_title(wrapped, fontsize="small", **style.LITERAL)
