"""The regions of a classifier: exact polygons if it is linear, a mesh otherwise."""

import copy
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from .._data.labels import encode_labels, readable
from .._data.limits import require_within_limit
from .._foreign import plane_scores, predictor, steps_of
from ..mesh import predict_mesh
from ..voronoi import power_diagram, voronoi_estimation_from_lr
from ..voronoi._arguments import Bounds, Floats, as_bounds, class_scores, finite_matrix
from . import _style as style
from ._borders import LINE_NAMES, draw_lines, draw_voronoi
from ._plane import Column, Plane
from ._points import class_entries, draw_points, read_labels

MOST_TITLE_LETTERS = 60
MOST_SIDE_RATIO = 10  # of a box with equal scales; a longer one would be a line
FULL_SHADE = 0.55  # of a class's colour, where its probability is 1


def decision_regions(
    classifier: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    probability: bool = False,
    lines: Literal["pairs", "rest"] | None = None,
    sites: ArrayLike | bool = False,
    voronoi: bool = False,
    features: Sequence[Column] | None = None,
    held: Mapping[Column, Any] | None = None,
    colors: Any = None,
    bounds: ArrayLike | None = None,
    resolution: int = 500,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by the predicted class, and draw the points X with their labels y on top.

    With more than two columns the plane is a slice, and a point's own class may differ from that
    of the slice behind it. The points that the classifier really gets wrong are then ringed.

    Parameters
    ----------
    classifier : a fitted classifier or pipeline, or a function from (n, n_features) to n labels
        A linear one, alone or after affine steps, is drawn as exact polygons, and any other from a
        mesh of predictions.
    X, y : a table and its labels, optional
        Rows that lack a shown value are left out.
    probability : bool
        Shade by the probability of the predicted class.
    lines : "pairs" or "rest", optional
        For a linear classifier, a dashed line where each pair of classes ties, or where each
        class's score is zero. Of more than six lines, only the parts where their classes lead.
    sites : bool or array of shape (n_classes, 2)
        Sites to mark, in the order of the classes. True estimates those of a linear classifier.
        Both axes then have the same scale, unless one is ten times as long.
    voronoi : bool
        Add the sites' Voronoi diagram, and shade where it disagrees with a linear classifier.
    features : two column indices or names, optional
        The columns to show; by default the first two numeric ones that are not held.
    held : dict from column index or name to value, optional
        The values of the other columns; by default their medians, or commonest levels.
    colors : a colour map, a list of colours or a dict from label to colour, optional
    bounds : (x_min, x_max, y_min, y_max), optional
        The box to draw; by default a little more than the data and the sites near them.
    resolution : int
        The number of mesh points along each side.
    legend : bool
        Whether to add a legend. It lists the classes if they are at most 40.
    ax : Axes, optional
    """
    if lines is not None and lines not in LINE_NAMES:
        raise ValueError(f'lines must be None, "pairs" or "rest"; got {lines!r}')
    if not isinstance(resolution, Integral) or resolution < 2:
        raise ValueError(f"resolution must be an integer of at least 2; got {resolution!r}")
    if probability and not hasattr(classifier, "predict_proba"):
        raise ValueError("probability=True needs a classifier that has predict_proba")
    predict, plane = predictor(classifier, "classifier"), Plane(X, features, held, classifier)
    sites = True if voronoi and sites is False else sites
    decide = plane.through(lambda rows: classifier.decision_function(rows))
    linear = plane_scores(classifier, plane.shown, decide)
    if linear is None and (lines or voronoi or sites is True):
        asked = "lines" if lines else "voronoi" if voronoi else "sites=True"
        steps = " + ".join(type(step).__name__ for step in steps_of(classifier))
        raise ValueError(
            f"{asked} needs a classifier that predicts the largest of linear scores, alone or "
            f"after affine steps, and {steps} is not known to be one"
        )
    if linear is None or probability:
        require_within_limit("pixels of a plot", int(resolution) ** 2, "resolution")
    labels, codes = read_labels(y, plane)
    marked = None if isinstance(sites, bool | None) else _shown_sites(sites, plane)
    box = _choose_box(bounds, plane.points, marked)

    if linear is None:
        classes, mesh = _mesh_codes(classifier, plane, box, resolution)
    else:
        classes, (coef, intercept) = readable(linear[2]), class_scores(*linear[:2])
        if sites is True:
            sample = np.random.default_rng(0).uniform(box[::2], box[1::2], (4000, 2))
            marked = voronoi_estimation_from_lr(coef, intercept, X=sample)
            box = _choose_box(bounds, plane.points, marked)
        if voronoi and marked is not None and len(marked) != len(coef):
            raise ValueError(f"sites has {len(marked)} rows, for {len(coef)} classes")
    known = readable(classifier.classes_) if hasattr(classifier, "classes_") else classes
    by_class = style.class_colors(colors, known, classes, labels)
    region_colors, known_colors = (
        np.array([by_class[k] for k in each]) for each in (classes, known)
    )
    is_wrong = _real_errors(predict, plane, labels, codes)

    ax = style.axes_or_new(ax)
    entries = class_entries(by_class)
    if probability:
        entries += _draw_probabilities(ax, plane, known_colors, box, resolution)
    if linear is None:
        _draw_mesh(ax, mesh, None if probability else region_colors, box)
    else:
        cells = power_diagram(coef, intercept).cells(box)
        faces = None if probability else region_colors
        style.draw_cells(ax, cells, faces, edgecolors=style.BORDER, linewidths=0.5)
        if lines:
            entries.append(draw_lines(ax, lines, coef, intercept, cells, region_colors, box))
        if voronoi and marked is not None:
            entries += draw_voronoi(ax, marked, cells, box)
    if plane.points is not None:
        draw_points(ax, plane.points, by_class, labels, codes)
        if is_wrong is not None:
            entries.append(_ring(ax, plane.points, is_wrong))
    if marked is not None:
        entries.append(_draw_sites(ax, marked, known_colors, box))

    style.show_box(ax, box)
    style.name_axes(ax, *plane.axis_names)
    if plane.held:
        ax.set_title(_slice_title(plane), fontsize="medium", **style.LITERAL)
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


def _pixel_centres(box: Bounds, resolution: int) -> tuple[Floats, Floats]:
    fractions = (np.arange(resolution) + 0.5) / resolution
    return box[0] + fractions * (box[1] - box[0]), box[2] + fractions * (box[3] - box[2])


def _mesh_codes(
    classifier: Any, plane: Plane, box: Bounds, resolution: int
) -> tuple[list[Any], NDArray[np.intp]]:
    """The labels predicted in the box, and the index among them at the centre of each pixel."""
    is_whole = plane.shown == [0, 1] and not plane.held
    in_plane = classifier if is_whole else plane.through(predictor(classifier, "classifier"))
    labels = predict_mesh(in_plane, *_pixel_centres(box, resolution)).ravel()
    # Sorting one label a run is much less work than sorting one a pixel.
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    classes, codes = encode_labels(labels[starts], "the classifier's prediction")
    mesh = np.repeat(codes.astype(np.intp), np.diff(starts, append=len(labels)))
    return readable(classes), mesh.reshape(resolution, resolution)


def _draw_mesh(ax: Axes, mesh: NDArray[np.intp], colors: Floats | None, box: Bounds) -> None:
    """Without colours, only its borders."""
    shades = np.zeros((mesh.max() + 2, 4))
    shades[-1] = *to_rgb(style.BORDER), 1
    if colors is not None:
        shades[:-1, :3], shades[:-1, 3] = style.tint(colors), 1
    borders = np.zeros(mesh.shape, dtype=bool)
    if len(mesh) >= 400:  # on a coarser mesh a line one pixel wide would be a band
        borders[1:] = mesh[1:] != mesh[:-1]
        borders[:, 1:] |= mesh[:, 1:] != mesh[:, :-1]
    image = np.round(255 * shades).astype(np.uint8)[np.where(borders, -1, mesh)]
    ax.imshow(image, extent=box, origin="lower", aspect=ax.get_aspect())


def _draw_probabilities(
    ax: Axes, plane: Plane, colors: Floats, box: Bounds, resolution: int
) -> list[tuple[Artist, str]]:
    """From white, where all classes are alike, to the predicted class's colour."""
    chance, classifier = 1 / len(colors), plane.classifier
    order = np.argsort(classifier.classes_)

    def shaded(color: Floats, probability: Any) -> Floats:
        return 1 - FULL_SHADE * (1 - color) * np.clip((probability - chance) / (1 - chance), 0, 1)

    def pixels(rows: Any) -> Floats:
        # Under a threshold of its own, a classifier need not predict its likeliest class.
        found, labels = classifier.predict_proba(copy.deepcopy(rows)), classifier.predict(rows)
        winners = order[np.searchsorted(classifier.classes_, labels, sorter=order)]
        return shaded(colors[winners], np.take_along_axis(found, winners[:, None], axis=1))

    points = np.stack(np.meshgrid(*_pixel_centres(box, resolution)), axis=2).reshape(-1, 2)
    parts = np.array_split(points, min(len(colors), resolution))  # each has a number a class
    image = np.vstack(list(map(plane.through(pixels), parts))).reshape(resolution, resolution, 3)
    ax.imshow(image, extent=box, origin="lower", aspect=ax.get_aspect())
    return [
        (
            Patch(fc=tuple(shaded(np.full(3, 0.3), p)), ec=style.BORDER, lw=0.5),
            f"probability {p:.2g}",
        )
        for p in (chance, (1 + chance) / 2, 1)
    ]


def _real_errors(predict: Any, plane: Plane, labels: list[Any], codes: Any) -> Any:
    """For a slice: which drawn rows get the wrong class from all their columns."""
    if not plane.held or codes is None:
        return None
    rows = copy.deepcopy(plane.table)  # a step with copy=False would overwrite the user's
    classes, found = encode_labels(predict(rows), "the classifier's prediction")
    places = {label: at for at, label in enumerate(labels)}
    return np.array([places.get(k, -1) for k in readable(classes)])[found[plane.is_drawn]] != codes


def _ring(ax: Axes, points: Floats, is_wrong: Any) -> tuple[Artist, str]:
    look = style.marker_style(len(points))
    look |= {"s": 3.5 * look["s"], "edgecolors": style.INK, "linewidths": 0.8, "zorder": 3.5}
    rings = ax.scatter(*points[is_wrong].T, facecolors="none", **look)
    return rings, f"misclassified: {is_wrong.sum():,} of {len(points):,}"


def _draw_sites(ax: Axes, sites: Floats, colors: Floats, box: Bounds) -> tuple[Artist, str]:
    look: dict[str, Any] = {"marker": "*", "s": 130, "edgecolors": style.INK, "linewidths": 0.9}
    ax.scatter(
        sites[:, 0], sites[:, 1], c=colors if len(sites) == len(colors) else "w", zorder=4, **look
    )
    handle, sides = ax.scatter([], [], c="w", **look), np.diff(box)[::2]
    if sides.max() > MOST_SIDE_RATIO * sides.min():
        return handle, "sites (unequal scales)"
    ax.set_aspect("equal")  # or bisectors would not look like it
    return handle, "sites"


def _slice_title(plane: Plane) -> str:
    def stated(columns: Any) -> list[str]:
        values = {plane.names[index]: plane.held[index] for index in columns}
        return [
            f"{name} = {format(value, '.6g' if isinstance(value, float) else '')}"
            for name, value in values.items()
        ]

    rest = len(plane.held) - len(plane.chosen)
    usual = (
        "medians"
        if all(isinstance(each, float) for each in plane.held.values())
        else "usual values"
    )
    others = [f"the {usual} of {rest:,} other columns"] * bool(rest)
    for parts in stated(plane.held), stated(plane.chosen) + others:
        if len(text := ", ".join(parts)) <= MOST_TITLE_LETTERS:
            return f"Slice at {text}"
    return f"Slice at fixed values of {len(plane.held):,} other columns"
