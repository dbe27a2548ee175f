"""Power diagrams, given by weighted sites or by the scores of a linear classifier."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from .._core import core
from ..prediction import labels
from ._arguments import EPSILON, Floats, as_bounds, class_scores, finite_matrix, finite_vector
from ._polygon import Polygon, cut, rectangle
from ._vertices import find_vertices

Indices = NDArray[np.intp]

FEWEST_SITES_FOR_A_TREE = 3000
FIRST_RIVALS = 8
WHOLE_PLANE = np.array([[-1e150, 1e150]] * 2)
FAR = 1e3  # times the extent of the sites


class Diagram:
    """Space divided among sites: x belongs to the k with the least |x - sites[k]|^2 - weights[k].

    A tie goes to the first site. Build one with `diagram` or `power_diagram`.

    Attributes
    ----------
    sites : read-only array (n_sites, n_dimensions)
    weights : read-only array (n_sites,)
    """

    def __init__(self, sites: Floats, weights: Floats) -> None:
        self.sites, self.weights = sites, weights
        sites.flags.writeable = weights.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Diagram of {len(self.sites)} sites in {self.sites.shape[1]} dimensions>"

    def predict(self, X: ArrayLike) -> Indices:
        """The index of the cell that holds each row of X."""
        return self._owners(finite_matrix(X, "X", self.sites.shape[1]))

    @property
    def vertices(self) -> Floats:
        """The points of the plane where three or more cells meet, sorted; shape (n, 2)."""
        return np.unique(self._dual[0], axis=0)

    @property
    def triangles(self) -> Indices:
        """The Delaunay triangles (regular triangles, with weights) as site indices; (n, 3)."""
        return self._dual[1].copy()

    def cells(self, bounds: ArrayLike) -> list[Floats]:
        """Each site's cell within `bounds = (x_min, x_max, y_min, y_max)`.

        A cell is a convex polygon: an (n, 2) array of corners, anticlockwise, the last joined to
        the first. A site that wins no area in the box gets shape (0, 2).
        """
        self._require_plane("cells")
        box = np.reshape(as_bounds(bounds), (2, 2))
        polygons = self._polygons(box)
        return [
            np.clip(np.reshape([c[:2] for c in polygons.get(site, [])], (-1, 2)) + origin, *box.T)
            for site, origin in enumerate(self._origins)
        ]

    def _polygons(self, box: Floats) -> dict[int, Polygon]:
        """Each from its site's origin."""
        origins = self._origins
        boxes = (box - origins[:, :, None]).reshape(-1, 4).tolist()
        polygons = {site: rectangle(*boxes[site]) for site in self._contenders.tolist()}

        # Cells are convex, so a polygon is right once no new rival leads at any of its corners.
        met = {(site, site) for site in polygons}
        pairs = self._close_pairs()
        unsettled = set(polygons)
        while unsettled:
            new_pairs = sorted(set(pairs) - met)
            met.update(new_pairs)
            sites, rivals = np.array(new_pairs, dtype=np.intp).reshape(-1, 2).T
            lines = np.column_stack([self._borders(sites, rivals), rivals]).tolist()
            for site, line in zip(sites.tolist(), lines, strict=True):
                polygons[site] = cut(polygons[site], line)
            owners = [site for site in unsettled for _ in polygons[site]]
            corners = [corner[:2] for site in unsettled for corner in polygons[site]]
            leaders = self._leaders(np.reshape(corners, (-1, 2)) + origins[owners])
            pairs = [pair for pair in zip(owners, leaders.tolist(), strict=True) if pair not in met]
            unsettled = {site for site, _ in pairs}
        return polygons

    def _require_plane(self, what: str) -> None:
        if self.sites.shape[1] != 2:
            raise ValueError(
                f"{what} need a diagram in the plane; this one has {self.sites.shape[1]} dimensions"
            )

    @cached_property
    def _dual(self) -> tuple[Floats, Indices]:
        self._require_plane("vertices and triangles")
        return find_vertices(
            self._polygons(WHOLE_PLANE), self._origins, self.sites, self._strengths
        )

    @cached_property
    def _contenders(self) -> Indices:
        """Of the sites at one place, only the first of the strongest can win anything."""
        order = np.argsort(-self._strengths, kind="stable")
        return np.sort(order[np.unique(self.sites[order], axis=0, return_index=True)[1]])

    def _close_pairs(self) -> list[tuple[int, int]]:
        """Each site with its nearest few: likely neighbours, and twins that scores cannot part."""
        sites = self.sites[self._contenders]
        count = min(FIRST_RIVALS, len(sites))
        nearest = self._contenders[KDTree(sites).query(sites, count)[1].ravel()]
        return list(zip(np.repeat(self._contenders, count).tolist(), nearest.tolist(), strict=True))

    # The rest is the arithmetic, which takes differences of sites first to keep their digits.

    @property
    def _strengths(self) -> Floats:
        return self.weights

    @property
    def _origins(self) -> Floats:
        """The point from which each cell's corners are measured."""
        return self.sites

    def _borders(self, sites: Indices, rivals: Indices) -> Floats:
        """Rows (a, b, c): the site beats its rival where a x + b y <= c, from the site's origin."""
        normals = self.sites[rivals] - self.sites[sites]
        lead = self.weights[sites] - self.weights[rivals]
        return np.column_stack([normals, ((normals**2).sum(axis=1) + lead) / 2])

    @cached_property
    def _tree(self) -> KDTree:
        # A weight is a distance along one more axis: -w = sqrt(max w - w)^2 - max w.
        depths = np.sqrt(self.weights.max() - self.weights)
        return KDTree(np.column_stack([self.sites, depths])[self._contenders])

    def _leaders(self, X: Floats) -> Indices:
        """A winner at each point, with ties broken anyhow."""
        is_far = np.abs(X - self.sites[0]).max(axis=1) > FAR * np.ptp(self.sites, axis=0).max()
        leaders = np.empty(len(X), np.intp)
        leaders[~is_far] = self._contenders[
            self._tree.query(np.pad(X[~is_far], ((0, 0), (0, 1))))[1]
        ]
        leaders[is_far] = core.nearest_sites(X[is_far], self.sites, self.weights)
        return leaders

    def _owners(self, X: Floats) -> Indices:
        if len(self.sites) < FEWEST_SITES_FOR_A_TREE:
            return core.nearest_sites(X, self.sites, self.weights)
        distances, nearest = self._tree.query(np.pad(X, ((0, 0), (0, 1))), 2)
        owners = self._contenders[nearest[:, 0]]
        tied = distances[:, 1] <= distances[:, 0] * (1 + 8 * EPSILON)
        owners[tied] = core.nearest_sites(X[tied], self.sites, self.weights)
        return owners


class ScoreDiagram(Diagram):
    """A classifier's diagram. It computes with the scores, whose digits the weights would lose."""

    def __init__(self, coef: Floats, intercept: Floats) -> None:
        super().__init__(coef, (coef**2).sum(axis=1) + 2 * intercept)
        self.intercept = intercept

    @property
    def _strengths(self) -> Floats:
        return self.intercept

    @property
    def _origins(self) -> Floats:
        return np.zeros_like(self.sites)

    def _borders(self, sites: Indices, rivals: Indices) -> Floats:
        lead = self.intercept[sites] - self.intercept[rivals]
        return np.column_stack([self.sites[rivals] - self.sites[sites], lead])

    def _leaders(self, X: Floats) -> Indices:
        return self._owners(X)

    def _owners(self, X: Floats) -> Indices:
        coef, intercept = self.sites[self._contenders], self.intercept[self._contenders]
        if len(coef) == 1 or len(X) == 0:
            return np.full(len(X), self._contenders[0])
        return labels(X, coef, intercept, self._contenders)


def diagram(sites: ArrayLike, weights: ArrayLike | None = None) -> Diagram:
    """The Voronoi diagram of `sites`; with `weights`, the power diagram.

    Parameters
    ----------
    sites : array of shape (n_sites, n_dimensions)
        Any number will do, collinear or repeated ones too.
    weights : array of shape (n_sites,) or None
    """
    points = finite_matrix(sites, "sites").copy()
    if weights is None:
        return Diagram(points, np.zeros(len(points)))
    return Diagram(points, finite_vector(weights, "weights", len(points)).copy())


def power_diagram(coef: ArrayLike, intercept: ArrayLike) -> Diagram:
    """The exact regions of the classifier that predicts the largest of `coef @ x + intercept`.

    Cell k is class k, its site is `coef[k]` and its weight `|coef[k]|^2 + 2 intercept[k]`.

    Parameters
    ----------
    coef, intercept : arrays of shapes (n_classes, n_dimensions) and (n_classes,)
        One row is a binary classifier: cell 1 is where its score is positive.
    """
    return ScoreDiagram(*class_scores(coef, intercept))


def agreement(sites: ArrayLike, coef: ArrayLike, intercept: ArrayLike, X: ArrayLike) -> float:
    """The share of the rows of X whose nearest site is the class that the classifier predicts.

    Parameters
    ----------
    sites : array of shape (n_classes, n_dimensions)
    coef, intercept : arrays
        As in `power_diagram`.
    X : array of shape (n_points, n_dimensions)
    """
    nearest, classifier = diagram(sites), power_diagram(coef, intercept)
    if nearest.sites.shape != classifier.sites.shape:
        raise ValueError(
            f"sites has shape {nearest.sites.shape}, but one site a class "
            f"means {classifier.sites.shape}"
        )
    return float(np.mean(nearest.predict(X) == classifier.predict(X)))
