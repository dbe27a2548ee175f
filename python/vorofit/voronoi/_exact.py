"""Sites of the form P_k = s L_k + t, whose Voronoi diagram is exact if their weights are equal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._arguments import Floats

TOLERANCE = 1e-10


@dataclass(frozen=True)
class Anchor:
    """The condition `normal @ sites[site] == level`, with a normal of length one."""

    site: int
    normal: Floats
    level: float

    def gap(self, sites: Floats) -> float:
        return float(self.level - self.normal @ sites[self.site])


class EqualWeights:
    """The least-squares solutions of s |L_k|^2 + 2 L_k . t + 2 B_k = the same for all k.

    For each s the sites are `hub + s * spokes`, shifted at will in any direction along which no
    class gains on another.

    Attributes
    ----------
    hub : the point where the scores are closest to a tie
    spokes : the rows of L, measured from their circumcentre
    scale : the s that the equations ask for, or None if every s does equally well
    solvable : whether the equations hold at that s, whatever its sign
    """

    def __init__(self, slopes: Floats, heights: Floats, noise: float) -> None:
        """`noise` is the rounding error of the heights."""
        slopes, heights = slopes - slopes.mean(axis=0), heights - heights.mean()
        squares = (slopes**2).sum(axis=1)
        size = np.linalg.norm(squares)
        squares -= squares.mean()

        # The rank must not depend on the units of the columns.
        units = np.linalg.norm(slopes, axis=0)
        left, values, _ = np.linalg.svd(slopes / np.where(units > 0, units, 1), False)
        span = left[:, values > TOLERANCE * values[0]]
        # Householder's method keeps the digits of small rows only if they come last.
        order = np.argsort(-units)
        basis, triangle = np.linalg.qr(slopes.T[order] @ span)
        basis = basis[np.argsort(order)]
        inverse = basis @ np.linalg.solve(triangle.T, span.T)

        self.hub = -inverse @ heights
        self.spokes = slopes - inverse @ squares / 2
        self._basis = basis

        # What t cannot absorb leaves s * squares + 2 * heights = 0.
        limit = TOLERANCE * np.linalg.norm(heights) + noise
        squares -= span @ (span.T @ squares)
        residuals = heights - span @ (span.T @ heights)
        self.scale: float | None = None
        if np.linalg.norm(squares) > TOLERANCE * size:
            all_tie = np.linalg.norm(residuals) <= limit
            self.scale = 0.0 if all_tie else float(-2 * squares @ residuals / (squares @ squares))
            residuals += self.scale * squares / 2
        self.solvable = bool(np.linalg.norm(residuals) <= limit)

    @property
    def exact(self) -> bool:
        """Whether a solution has every site on the right side."""
        return self.solvable and (self.scale is None or self.scale > 0)

    def sites(self, scale: float) -> Floats:
        return self.hub + scale * self.spokes

    def closest_scale(self, classes: NDArray[np.intp], targets: Floats) -> float:
        """The s > 0 that brings the sites of `classes` closest to the targets.

        Lengths are in radii of the region. The sites stay a twentieth of that from the hub.
        """
        spokes = self.spokes[classes]
        reach = np.linalg.norm(self.spokes, axis=1).max()
        if not reach:
            return 1.0
        best = (spokes * (targets - self.hub)).sum() / ((spokes**2).sum() or 1.0)
        return float(max(best, 0.05 / reach))

    def anchored(self, scale: float, anchor: Anchor) -> Floats:
        """The exact sites that meet the anchor with the least move from `sites(scale)`."""
        gap = anchor.gap(self.sites(scale))
        # The anchor's value changes by `slide @ shift` with a shift, and by `rate` with s.
        slide = anchor.normal - self._basis @ (self._basis.T @ anchor.normal)
        freedom = float(slide @ slide) if np.linalg.norm(slide) > TOLERANCE else 0.0
        rate = float(anchor.normal @ self.spokes[anchor.site])
        mean_square = float((self.spokes**2).sum(axis=1).mean())

        if self.scale is None and abs(rate) > TOLERANCE * np.sqrt(mean_square):
            wanted = scale + gap * rate / (rate**2 + freedom * mean_square)
            if freedom:
                wanted = max(wanted, scale / 2)
            elif wanted <= TOLERANCE * scale:
                raise ValueError(
                    "the anchor C . P[cl] = D would flip the sites: it needs a scale s <= 0, which "
                    "puts every site on the wrong side of its borders. D must be "
                    f"{'above' if rate > 0 else 'below'} the value of C . x where all classes tie"
                )
            scale = wanted

        sites = self.sites(scale)
        gap = anchor.gap(sites)
        if freedom:
            return sites + gap / freedom * slide
        if abs(gap) > 1e-8 * (1 + abs(anchor.level)):
            raise ValueError(
                "the anchor C . P[cl] = D cannot be met: the exact diagram leaves site "
                f"{anchor.site} no freedom along C. Leave out C and D to get the exact sites"
            )
        return sites
