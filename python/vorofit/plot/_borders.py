"""Lines over the regions of a linear classifier: ties, zeros, and a Voronoi diagram's borders."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from ..voronoi import diagram
from ..voronoi._arguments import Bounds, Floats
from ..voronoi._polygon import NO_RIVAL, cut, rectangle
from . import _style as style

LINE_NAMES = {"pairs": "two classes tie", "rest": "a class's score is zero"}
MOST_WHOLE_LINES = 6
DASH = 4


def _crossings(corners: Floats, coef: Floats, intercept: Floats) -> tuple[Any, Floats]:
    """Which of these scores vanish within a convex polygon, and the ends of those lines."""
    # Walk round it: a line crosses a side where the score changes sign between its ends.
    scores = coef @ corners.T + intercept[:, None]
    following = np.roll(scores, -1, axis=1)
    line, side = np.nonzero((scores > 0) != (following > 0))  # twice a line, or not at all
    share = scores[line, side] / (scores[line, side] - following[line, side])
    ends = corners[side] + share[:, None] * (np.roll(corners, -1, axis=0)[side] - corners[side])
    return line[::2], ends.reshape(-1, 2, 2)


def _inner_edges(cell: Floats, box: Bounds) -> Floats:
    edges, limits = np.stack([cell, np.roll(cell, -1, axis=0)], axis=1), np.reshape(box, (2, 2))
    is_close = np.abs(edges[..., None] - limits) <= 1e-9 * np.diff(limits)
    return edges[~is_close.all(axis=1).any(axis=(1, 2))]


def draw_lines(
    ax: Axes,
    kind: str,
    coef: Floats,
    intercept: Floats,
    cells: list[Floats],
    colors: Floats,
    box: Bounds,
) -> tuple[Artist, str]:
    """In their classes' colours. Many lines are drawn only where their classes lead."""
    corners = np.array([corner[:2] for corner in rectangle(*box)])
    strokes: tuple[list[Any], list[Any]] = [], []  # (ends, class), for the dashes and their gaps
    if kind == "rest":
        for k in range(len(coef) == 2, len(coef)):
            within = corners if len(coef) <= MOST_WHOLE_LINES else cells[k]
            strokes[0].extend(
                (ends, k) for ends in _crossings(within, coef[[k]], intercept[[k]])[1]
            )
    elif len(coef) * (len(coef) - 1) <= 2 * MOST_WHOLE_LINES:
        first, second = pairs = np.triu_indices(len(coef), 1)
        found, ends = _crossings(
            corners, coef[first] - coef[second], intercept[first] - intercept[second]
        )
        for own, classes in zip(strokes, pairs, strict=True):
            own.extend(zip(ends, classes[found], strict=True))
    else:
        # Two cells walk their common border in opposite directions.
        for k, cell in enumerate(cells):
            for edge in _inner_edges(cell, box):
                is_reversed = bool((edge[1] - edge[0]) @ [1, np.pi] < 0)
                strokes[is_reversed].append((edge[::-1] if is_reversed else edge, k))
    for phase, own in enumerate(strokes):
        if own:
            segments, owners = zip(*own, strict=True)
            look: dict[str, Any] = {"linestyles": [(phase * DASH, (DASH, DASH))], "zorder": 2}
            ax.add_collection(
                LineCollection(segments, colors=colors[[*owners]], linewidths=1.5, **look)
            )
    return Line2D([], [], color=style.INK, linestyle="--"), LINE_NAMES[kind]


def _overlap(cell: Floats, other: Floats, box: Bounds) -> Floats:
    polygon = rectangle(*box) if len(cell) and len(other) else []
    for (x, y), (next_x, next_y) in np.vstack([_inner_edges(cell, box), _inner_edges(other, box)]):
        a, b = next_y - y, x - next_x
        polygon = cut(polygon, (a, b, a * x + b * y, NO_RIVAL)) if a or b else polygon
    return np.reshape([corner[:2] for corner in polygon], (-1, 2))


def draw_voronoi(
    ax: Axes, sites: Floats, regions: list[Floats], box: Bounds
) -> list[tuple[Artist, str]]:
    """Its borders, and a shade wherever the nearest site is not the predicted class."""
    cells, rings = diagram(sites).cells(box), []
    for region, cell in zip(regions, cells, strict=True):
        rings += [region, _overlap(region, cell, box)[::-1]]  # a clockwise ring is a hole
    paths = [Path(np.vstack([ring, ring[:1]]), closed=True) for ring in rings if len(ring)]
    shade: dict[str, Any] = {
        "fc": (0, 0, 0, 0.15),
        "ec": style.INK,
        "hatch": "//////",
        "lw": 0,
        "hatch_linewidth": 0.5,
    }
    ax.add_patch(PathPatch(Path.make_compound_path(*paths), **shade))
    style.draw_cells(ax, cells, None, edgecolors=style.INK, linewidths=1.1)
    return [
        (Line2D([], [], color=style.BORDER, linewidth=0.5), "classifier's border"),
        (Line2D([], [], color=style.INK, linewidth=1.1), "Voronoi border"),
        (Patch(**shade), "they disagree"),
    ]
