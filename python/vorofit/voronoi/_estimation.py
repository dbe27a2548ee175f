"""One site a class, such that the nearest site is what a linear classifier predicts."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from ._arguments import EPSILON, Floats, class_scores, finite_matrix, finite_vector
from ._diagram import ScoreDiagram
from ._exact import Anchor, EqualWeights
from ._search import Search

DEFAULT_STEPS = 60
MOST_POINTS = 10_000
MOST_SAMPLED_VALUES = 2_000_000
PROBES = 2000
EXACT_SHARE = 0.999
UNLIKE_UNITS = 1e3  # a ratio of the spreads of two columns


def voronoi_estimation_from_lr(
    L: ArrayLike,
    B: ArrayLike,
    C: ArrayLike | None = None,
    D: float | None = None,
    cl: int = 0,
    *,
    X: ArrayLike | None = None,
    max_iter: int | None = None,
    verbose: bool = False,
) -> Floats:
    """Sites whose Voronoi diagram is, or is closest to, the regions of the scores `L @ x + B`.

    The sites are exact whenever s |L_k|^2 + 2 L_k . t + 2 B_k can be made the same for all k with
    s > 0. Otherwise a local search maximises their `agreement` with the classifier on X.
    The result is deterministic. If exact sites exist, but the columns' units differ so much that
    float64 cannot hold them, a ValueError says so.

    Parameters
    ----------
    L, B : arrays (n_classes, n_dimensions) and (n_classes,)
        A classifier's `coef_` and `intercept_`. One row means two classes.
    C, D, cl : array (n_dimensions,), float and int, optional
        The anchor `C @ sites[cl] == D`. If there are exact sites but none of them meets it on the
        right side of the borders, a ValueError says so.
    X : array (n_points, n_dimensions), optional
        Points of the region of interest. Exact sites are put as near to them as they can be. The
        search uses at most 10,000. By default, points around the place where the borders meet.
    max_iter : int, optional
        The most steps in each stage of the search; 60 by default.
    verbose : bool
        Print the agreement each time it improves.

    Returns
    -------
    sites : array (n_classes, n_dimensions)
    """
    slopes, heights = class_scores(L, B, ("L", "B"))
    anchor = _read_anchor(C, D, cl, slopes.shape)
    if max_iter is not None and (not isinstance(max_iter, Integral) or max_iter < 0):
        raise ValueError(f"max_iter must be None or an integer of at least 0; got {max_iter!r}")
    steps = DEFAULT_STEPS if max_iter is None else max_iter
    if X is None:
        points = points_around_borders(slopes, heights)
    else:
        points = finite_matrix(X, "X", slopes.shape[1])
        count = min(len(points), MOST_POINTS)
        points = points[np.random.default_rng(0).choice(len(points), count, replace=False)]

    # From here on, x = center + radius * u, and the region of interest is about the unit ball.
    center = points.mean(axis=0)
    radius = float(np.sqrt(points.var(axis=0).sum())) if np.ptp(points, axis=0).any() else 1.0
    points = (points - center) / radius
    unit = np.abs(slopes).max() * radius or 1.0  # scaling all the scores changes no region
    slopes, heights = slopes / unit, heights / unit
    noise = 16 * EPSILON * float(np.linalg.norm(np.abs(slopes) @ np.abs(center) + np.abs(heights)))
    classifier = ScoreDiagram(slopes * radius, heights + slopes @ center)
    if anchor is not None:
        anchor = Anchor(
            anchor.site, anchor.normal, float(anchor.level - anchor.normal @ center) / radius
        )

    # The products are too small to share, and idle BLAS threads would spin on the same cores.
    with threadpool_limits(1, "blas"):
        equations = EqualWeights(classifier.sites, classifier.intercept, noise)
        # The probes are blurred because points that lie on a border would count against it.
        probes = np.resize(
            points, (max(len(points), min(PROBES, MOST_SAMPLED_VALUES // len(center))), len(center))
        )
        probes += 1e-2 * points.std(axis=0) * np.random.default_rng(0).normal(size=probes.shape)
        given, labels = center + radius * probes, classifier.predict(probes)

        def holds(sites: Floats) -> bool:
            """In the user's coordinates, where float64 may lose the digits that matter."""
            nearest = cdist(given, center + radius * sites, "sqeuclidean")
            return np.mean(nearest.argmin(axis=1) == labels) > EXACT_SHARE

        sites = next(filter(holds, _exact_sites(equations, classifier, points, anchor)), None)
        if sites is None:
            sites = _closest_sites(classifier, noise, points, anchor, steps, verbose)
            if equations.exact and not holds(sites):
                _refuse_unlike_units(points)
        elif verbose:
            print("agreement 1.0000: the diagram is exact")
    return center + radius * sites


def _refuse_unlike_units(points: Floats) -> None:
    spreads = points.std(axis=0)
    widest, narrowest = spreads.argmax(), np.where(spreads > 0, spreads, np.inf).argmin()
    if spreads[widest] > UNLIKE_UNITS * spreads[narrowest]:
        raise ValueError(
            f"float64 cannot hold the exact sites in these units: column {widest} spreads "
            f"{spreads[widest] / spreads[narrowest]:.0e} times as far as column {narrowest}. "
            "Standardise the columns, or use power_diagram, which takes any units"
        )


def points_around_borders(slopes: Floats, heights: Floats) -> Floats:
    """A fixed sample around the point where the scores are closest to a tie.

    Other classes take the lead once the scores have moved by about their spread at that point.
    If the spread is small the regions are nearly cones, which have no size; the data of a fitted
    classifier then lie where the scores have moved by a few units. Half the sample follows each.
    """
    slopes, centered = slopes - slopes.mean(axis=0), heights - heights.mean()
    rates = slopes.std(axis=0)
    flat = rates <= 4 * EPSILON * rates.max()
    rates[flat] = rates.max() or 1.0
    hub = np.linalg.lstsq(slopes / rates, -centered, rcond=1e-6)[0] / rates
    hub = np.linalg.lstsq(slopes, slopes @ hub)[0]  # the shortest with the same scores
    spread = (centered + slopes @ hub).std()
    cones = spread <= 1e-9 * np.abs(heights).max()
    moves = [2.5] if cones else [2 * spread, np.clip(2.5, 2 * spread, 8 * spread)]
    count = np.clip(MOST_SAMPLED_VALUES // len(hub), len(heights), MOST_POINTS)
    draws = np.random.default_rng(0).standard_normal((count, len(hub)))
    return hub + np.resize(moves, (count, 1)) / rates * (draws - draws.mean(axis=0))


def _read_anchor(
    C: ArrayLike | None, D: float | None, cl: int, shape: tuple[int, ...]
) -> Anchor | None:
    if not isinstance(cl, Integral) or not 0 <= cl < shape[0]:
        raise ValueError(f"cl must be a class index from 0 to {shape[0] - 1}; got {cl!r}")
    if C is None and D is None:
        return None
    if C is None or D is None:
        raise ValueError("the anchor C . P[cl] = D needs both C and D")
    normal = finite_vector(C, "C", shape[1])
    level = finite_vector(np.ravel(D), "D", 1)[0]
    length = np.linalg.norm(normal)
    if not length:
        raise ValueError("the anchor C . P[cl] = D cannot be met or says nothing: C is zero")
    return Anchor(int(cl), normal / length, level / length)


def _centroids(points: Floats, labels: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
    classes = np.unique(labels)
    return classes, np.array([points[labels == label].mean(axis=0) for label in classes])


def _aligned(centroids: Floats, spreads: Floats) -> Floats:
    """Coordinates within a class's spread become equal.

    In unlike units, only sites that agree on the wide columns have a border across a narrow one.
    """
    aligned = centroids.copy()
    for column, spread in zip(aligned.T, spreads, strict=True):
        order = np.argsort(column)
        runs = np.append(0, np.diff(column[order]) > spread).cumsum()
        column[order] = (np.bincount(runs, column[order]) / np.bincount(runs))[runs]
    return aligned


def _exact_sites(
    equations: EqualWeights, classifier: ScoreDiagram, points: Floats, anchor: Anchor | None
) -> Iterator[Floats]:
    """Those nearest to the points first. Sites further apart need fewer digits."""
    if not equations.exact:
        return
    scale = equations.scale or equations.closest_scale(
        *_centroids(points, classifier.predict(points))
    )
    for factor in [1] if equations.scale else 10.0 ** np.arange(0, 21):
        own = factor * scale
        yield equations.sites(own) if anchor is None else equations.anchored(own, anchor)


def _closest_sites(
    classifier: ScoreDiagram,
    noise: float,
    points: Floats,
    anchor: Anchor | None,
    steps: int,
    verbose: bool,
) -> Floats:
    labels = classifier.predict(points)
    present, centroids = _centroids(points, labels)
    kept = present if anchor is None else np.union1d(present, [anchor.site])
    found = np.searchsorted(kept, present)
    if anchor is not None:
        anchor = Anchor(int(np.searchsorted(kept, anchor.site)), anchor.normal, anchor.level)

    equations = EqualWeights(classifier.sites[kept], classifier.intercept[kept], noise)
    scale = equations.scale
    if scale is None or scale <= 0:
        scale = equations.closest_scale(found, centroids)
    at_centroids = _out_of_the_way(classifier.sites, centroids, points)[kept]
    at_centroids[found] = centroids

    aligned = at_centroids.copy()
    aligned[found] = _aligned(
        centroids, (points - centroids[present.searchsorted(labels)]).std(axis=0)
    )

    search = Search(points, np.searchsorted(kept, labels), anchor)
    for share in search.run([equations.sites(scale), at_centroids, aligned], steps):
        if verbose:
            print(f"agreement {share:.4f}")
    sites = _out_of_the_way(classifier.sites, search.best, points)
    sites[kept] = search.best
    return sites


def _out_of_the_way(slopes: Floats, sites: Floats, points: Floats) -> Floats:
    """For each class, a place on the side where its score rises, too far to take any point."""
    directions = slopes - slopes.mean(axis=0)
    directions[~directions.any(axis=1), 0] = 1
    # |x - far| >= distance - |x| > |x| + |nearest site| >= |x - nearest site|
    reach = np.linalg.norm(points, axis=1).max()
    distance = 1 + 3 * reach + np.linalg.norm(sites, axis=1).min()
    return distance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
