"""The linear conditions under which each border of a classifier bisects a pair of sites."""

import numpy as np
from numpy.typing import ArrayLike

from .._data.limits import require_within_limit
from ._arguments import Floats, class_scores


def linear_system(coef: ArrayLike, intercept: ArrayLike) -> tuple[Floats, Floats]:
    """The matrix and right-hand side of the equations on the sites P, flattened site by site.

    Each pair of classes i < j, with c = coef[i] - coef[j], gives d rows in d dimensions:

    - one for the midpoint: c . (P_i + P_j) = -2 (intercept[i] - intercept[j]);
    - d - 1 for the direction: coordinates of the part of P_i - P_j across c are zero. The one
      left out follows from the others; it is the last in which c is not zero.

    A solution may have its sites on the wrong sides; `voronoi_estimation_from_lr` never does.

    Parameters
    ----------
    coef, intercept : arrays
        As in `power_diagram`.
    """
    slopes, heights = class_scores(coef, intercept)
    n_classes, n_dimensions = slopes.shape
    entries = n_classes * (n_classes - 1) // 2 * n_classes * n_dimensions**2
    require_within_limit("entries of a linear system", entries, "coef")
    first, second = np.triu_indices(n_classes, 1)
    pairs = np.arange(len(first))
    normals = slopes[first] - slopes[second]
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    units = normals / np.where(lengths > 0, lengths, 1)

    left_out = n_dimensions - 1 - (np.abs(units[:, ::-1]) > 1e-6).argmax(axis=1)
    kept = np.arange(n_dimensions - 1) + (np.arange(n_dimensions - 1) >= left_out[:, None])
    # Rows `kept` of the projector I - u u', shaped (pairs, d - 1, d).
    across = np.eye(n_dimensions)[kept] - units[pairs[:, None], kept, None] * units[:, None]

    matrix = np.zeros((len(pairs), n_dimensions, n_classes, n_dimensions))
    matrix[pairs, :, first] = np.concatenate([normals[:, None], across], axis=1)
    matrix[pairs, :, second] = np.concatenate([normals[:, None], -across], axis=1)
    right_side = np.zeros((len(pairs), n_dimensions))
    right_side[:, 0] = -2 * (heights[first] - heights[second])
    return matrix.reshape(right_side.size, -1), right_side.ravel()
