"""The vertices of a planar power diagram and its dual triangles, from a convex hull."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from ._arguments import Floats

EPSILON = np.finfo(float).eps


def triangulate(
    slopes: Floats, heights: Floats, height_noise: float
) -> tuple[Floats, NDArray[np.intp]]:
    """Where three or more of the scores `slopes @ x + heights` tie for the lead, and which do.

    Each facet of the upper hull of the points (slope, height) is one such x. `height_noise` is
    the rounding error of the heights. Returns the points (n, 2) and the triples (n, 3); a point
    where more than three tie comes once for each triangle, with the same bits.
    """
    nothing = np.empty((0, 2)), np.empty((0, 3), dtype=np.intp)
    noise = EPSILON * np.abs(slopes).max(axis=0)
    if len(slopes) < 3 or not noise.all():
        return nothing
    # Qhull's tolerances suit a round cloud, and an affine map keeps the facets.
    left, spreads, right = np.linalg.svd((slopes - slopes.mean(axis=0)) / noise, False)
    blur = 16 * np.sqrt(len(slopes)) / spreads[1] if spreads[1] else np.inf
    if blur >= 1:  # collinear: all the borders are parallel
        return nothing
    heights = heights - heights.mean()
    tilt = left.T @ heights
    scale = float(np.linalg.norm(heights) + height_noise / np.sqrt(EPSILON)) or 1.0
    lifted = np.column_stack([left, (heights - left @ tilt) / scale])
    # A point underneath gives the hull a volume even when all the scores tie at one place.
    # Facets that are coplanar but for rounding are merged, as at the centre of a ring of sites.
    flatness = 4 * (height_noise + np.linalg.norm(tilt) / spreads[1]) / scale + 32 * EPSILON
    hull = ConvexHull(np.vstack([lifted, [0, 0, -2]]), qhull_options=f"Qt Q12 C-{flatness:.3g}")

    # Slopes that are collinear but for rounding give upright facets, or flat triangles.
    sides = left[hull.simplices[:, 1:] % len(left)] - left[hull.simplices[:, :1] % len(left)]
    areas = np.abs(np.linalg.det(sides))
    upper = (
        (hull.equations[:, 2] > 64 * EPSILON)
        & (hull.simplices < len(left)).all(axis=1)
        & (areas > blur / np.sqrt(len(left)) * np.abs(sides).max(axis=(1, 2)))
    )
    normals = hull.equations[upper]
    round_points = (scale * normals[:, :2] / normals[:, 2:3] - tilt) / spreads
    points = (round_points[:, :1] * right[0] + round_points[:, 1:] * right[1]) / noise
    return points, hull.simplices[upper].astype(np.intp)
