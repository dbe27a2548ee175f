"""The look that the plots share: axes, colours, text and legend."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap, hsv_to_rgb, is_color_like, to_rgba_array
from matplotlib.lines import Line2D

from ..voronoi._arguments import Bounds, Floats

INK = "#262626"
BORDER = "#737373"
# Labels and column names are the user's text, never mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
LEGEND_ROWS = 20

# Ordered so that any first few differ well, at full strength and as tints.
PALETTE = to_rgba_array(
    [
        *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#8a4fd1"),
        *("#8c564b", "#f06bc5", "#7f7f7f", "#bcbd22", "#17becf"),
        *("#141c8c", "#ffd000", "#00614f", "#a3005c", "#5fe02e"),
        *("#1a1a1a", "#c400ff", "#00e0a0", "#6b6100", "#3d5aff"),
    ]
)[:, :3]


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(figsize=(6.4, 4.4), layout="compressed")[1] if ax is None else ax


def name_axes(ax: Axes, x_name: str, y_name: str) -> None:
    ax.set_xlabel(x_name, **LITERAL)
    ax.set_ylabel(y_name, **LITERAL)


def show_box(ax: Axes, bounds: Bounds) -> None:
    ax.set(xlim=bounds[:2], ylim=bounds[2:])


def padded_bounds(points: Floats, margins: Floats) -> Bounds:
    """The points' box, widened by a margin an axis; if that is zero, by one fit for the values."""
    low, high = points.min(axis=0), points.max(axis=0)
    size = np.maximum(np.abs(low), np.abs(high))
    margins = np.where(margins > 1e-14 * size, margins, np.where(size > 0, size / 10, 1))
    (x_min, y_min), (x_max, y_max) = (low - margins).tolist(), (high + margins).tolist()
    return x_min, x_max, y_min, y_max


def palette(count: int) -> Floats:
    """`count` different colours, as rows of red, green and blue."""
    # Irrational steps never come back to a colour, and keep successive ones far apart.
    steps = np.arange(max(count - len(PALETTE), 0))[:, None] * [0.618034, 0.414214, 0.732051] % 1
    return np.vstack([PALETTE, hsv_to_rgb([0, 0.5, 0.5] + steps * [1, 0.5, 0.45])])[:count]


def class_colors(given: Any, *groups: Iterable[Any]) -> dict[Any, Floats]:
    """A colour for each label of any group, in sorted order. `given` is the user's `colors`."""
    labels = sorted(set().union(*groups), key=lambda label: (isinstance(label, str), label))
    if given is None:
        return dict(zip(labels, palette(len(labels)), strict=True))
    try:
        if isinstance(given, str | Colormap):
            scale = plt.get_cmap(given)
            is_short = len(labels) <= scale.N <= LEGEND_ROWS  # such as "tab10"
            given = scale(np.arange(len(labels)) if is_short else np.linspace(0, 1, len(labels)))
        elif isinstance(given, Mapping):
            given = [given[label] for label in labels]
        return dict(zip(labels, to_rgba_array(given)[: len(labels), :3], strict=True))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"colors must be a colour map, or a list or dict with a colour for each of {labels}"
        ) from error


def curve_color(ax: Axes | None, color: Any, group: str, first: int = 0) -> Any:
    """The user's, or the next one for a curve of this group."""
    if color is None:
        return tuple(PALETTE[(first + len(curves_of(ax, group))) % len(PALETTE)])
    if not is_color_like(color):
        raise ValueError(f"color must be a colour of matplotlib's; got {color!r}")
    return color


def curves_of(ax: Axes | None, group: str) -> list[Line2D]:
    return [] if ax is None else [line for line in ax.lines if line.get_gid() == group]


def tint(colors: Floats) -> Floats:
    """The pale version of colours, for the regions behind points."""
    return 1 - 0.3 * (1 - colors)


def draw_cells(ax: Axes, cells: list[Floats], colors: Floats | None, **style: Any) -> None:
    """Draw the polygons that are not empty: filled with tints, or as outlines without colours."""
    drawn = [index for index, cell in enumerate(cells) if len(cell)]
    faces = "none" if colors is None else tint(colors[drawn])
    ax.add_collection(PolyCollection([cells[i] for i in drawn], facecolors=faces, **style))


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, Any]], inside: str | None = None) -> None:
    """A legend of (handle, label) pairs: in a given corner, or beside the axes if there is room."""
    place: dict[str, Any] = {"loc": inside or "upper right", "framealpha": 0.9}
    if inside is None and ax.figure.figure.get_layout_engine() is not None:
        place = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
        place["frameon"] = False
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["label"] * len(entries),  # the real ones come below: matplotlib hides "_name"
        ncols=-(-len(entries) // LEGEND_ROWS),
        fontsize="small",
        labelspacing=0.35,
        **place,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=str(label), **LITERAL)


def extend_legend(ax: Axes, entries: Sequence[tuple[Artist, Any]], inside: str | None) -> None:
    """Adds to those of earlier calls on these axes."""
    earlier: Any = ax.get_legend()
    kept = [] if earlier is None else zip(earlier.legend_handles, earlier.get_texts(), strict=True)
    if entries:
        add_legend(ax, [(handle, text.get_text()) for handle, text in kept] + [*entries], inside)


def marker_style(n_points: int) -> dict[str, Any]:
    """Markers shrink as they crowd, and a large cloud becomes one image in a vector file."""
    return {
        "s": float(np.clip(600 / np.sqrt(n_points), 2, 26)),
        "edgecolors": "white",
        "linewidths": 0.4 if n_points <= 2000 else 0,
        "rasterized": n_points > 5000,
        "zorder": 3,
    }
