"""A Voronoi or power diagram, with its Delaunay triangles and their circles."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import Circle
from numpy.typing import ArrayLike, NDArray

from ..voronoi import Diagram, diagram
from ..voronoi._arguments import Bounds, Floats, as_bounds
from ..voronoi._diagram import WHOLE_PLANE
from . import _style as style
from ._plane import Plane


def voronoi_diagram(
    sites: ArrayLike | Diagram,
    *,
    delaunay: bool = False,
    circumcircles: bool = False,
    fill: bool = True,
    bounds: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cells of `sites`, with equal scales on both axes.

    Parameters
    ----------
    sites : array of shape (n, 2), or a `Diagram`
    delaunay : bool
        Join the sites of neighbouring cells with dashed edges.
    circumcircles : bool
        Draw the circle through the corners of each Delaunay triangle, and mark its centre, a
        vertex of the diagram. The weights must be equal.
    fill : bool
        Colour the cells. Without it only borders are drawn, to lay over another plot, whose
        limits and names are kept.
    bounds : (x_min, x_max, y_min, y_max), optional
        The box to draw; by default around the sites, and the vertices or circles near them.
    ax : Axes, optional
    """
    cells = sites if isinstance(sites, Diagram) else diagram(sites)
    points = cells.sites
    if points.shape[1] != 2:
        raise ValueError(f"sites must have two columns to be drawn; got {points.shape[1]}")
    if circumcircles and np.ptp(cells.weights):
        raise ValueError("circumcircles needs a diagram whose weights are all equal")
    overlay = not fill and ax is not None and ax.has_data()
    if bounds is not None:
        box = as_bounds(bounds)
    elif ax is not None and overlay:
        box = as_bounds([*sorted(ax.get_xlim()), *sorted(ax.get_ylim())])
    else:
        box = _default_box(cells, circumcircles)

    ax = style.axes_or_new(ax)
    width = 1.0 if len(points) <= 200 else 0.4
    colors = style.palette(len(points)) if fill else None
    style.draw_cells(ax, cells.cells(box), colors, edgecolors=style.INK, linewidths=width, zorder=1)
    if delaunay:
        edges = list(points[_delaunay_edges(cells)])
        dashes = [(0, (4, 2.5))]
        ax.add_collection(LineCollection(edges, colors="#b2182b", linestyles=dashes, lw=width))
    if circumcircles:
        centers, radii = _circles(cells)
        circles = [Circle(center, radius) for center, radius in zip(centers, radii, strict=True)]
        ax.add_collection(PatchCollection(circles, fc="none", ec="#2166ac", lw=0.7 * width))
        ax.scatter(
            centers[:, 0], centers[:, 1], s=14 * width, c="w", edgecolors="#2166ac", zorder=3
        )
    # A weighted site can lie outside its cell, so it takes the cell's colour.
    faces = colors if colors is not None and np.ptp(cells.weights) else style.INK
    markers = style.marker_style(len(points))
    markers["s"] = min(markers["s"], 4000 / len(points))
    ax.scatter(points[:, 0], points[:, 1], c=faces, **markers)

    style.show_box(ax, box)
    ax.set_aspect("equal")
    if not overlay:
        style.name_axes(ax, *Plane(points if sites is cells else sites, None).axis_names)
    return ax


def _circles(cells: Diagram) -> tuple[Floats, Floats]:
    centers = cells.vertices
    if not len(centers):
        return centers, np.empty(0)
    return centers, np.linalg.norm(centers - cells.sites[cells.predict(centers)], axis=1)


def _delaunay_edges(cells: Diagram) -> NDArray[np.intp]:
    """Pairs of site indices, each once."""
    triangles = cells.triangles
    if len(triangles):
        return np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    # Collinear sites: each that has a cell is joined to the next along their line.
    owners = np.array([site for site, cell in cells._polygons(WHOLE_PLANE).items() if cell])
    chain = owners[np.argsort(cells.sites[owners, np.ptp(cells.sites, axis=0).argmax()])]
    return np.column_stack([chain[:-1], chain[1:]])


def _default_box(cells: Diagram, circumcircles: bool) -> Bounds:
    points = cells.sites
    span = np.ptp(points, axis=0).max()
    centers, radii = _circles(cells)
    # Thin triangles on the hull have remote vertices, which would shrink the rest to a dot.
    # With weights the sites may lie far from their cells, and the vertices show where those are.
    weighted = np.ptp(cells.weights) > 0 and len(radii) > 0
    near = radii <= (2 * np.median(radii) if weighted else 2 * span / np.sqrt(len(points)))
    reach = radii[near, None] if circumcircles else 0
    points = np.vstack([points, centers[near] - reach, centers[near] + reach])
    spans = np.ptp(points, axis=0)
    margin = spans.max() * (0.05 if circumcircles else 0.05 + 0.3 / np.sqrt(len(cells.sites)))
    return style.padded_bounds(points, np.maximum(margin, (0.4 * spans.max() - spans) / 2))
