"""The search for sites that agree with given labels, when no sites agree everywhere."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from ._arguments import Floats
from ._exact import Anchor

# A sharpness is one over the blur of the borders, in radii of the region.
SCOUTING_SHARPNESS = ((20, 50, 120), (120,))
FINAL_SHARPNESS = (200, 600)
SCOUTING_POINTS = 2000
POWER = 0.3  # p^POWER is bounded, unlike log p, so points that cannot be won stop pulling
# Sites nearer than this, in radii of the region, would hide one another in a plot. Each such pair
# costs up to CROWDING of the agreement.
LEAST_GAP, CROWDING = 0.08, 0.03
ROOMY_SITES = 25  # more of them share the same room
SMALLEST_EXPONENT = -30  # keeps float32 clear of subnormal numbers, which are slow


def crowding(sites: Floats, spreads: Floats) -> tuple[float, Floats]:
    """The price of sites that are too close once the columns spread alike, and its gradient."""
    sites = sites / spreads
    least = LEAST_GAP / np.sqrt(max(len(sites) / ROOMY_SITES, 1))
    gaps = cdist(sites, sites) + np.eye(len(sites)) * least + 1e-12
    shortfalls = np.maximum(1 - gaps / least, 0)
    springs = -2 * CROWDING * shortfalls / (least * gaps)
    gradient = springs.sum(axis=1, keepdims=True) * sites - springs @ sites
    return CROWDING * float((shortfalls**2).sum()) / 2, gradient / spreads


class SoftAgreement:
    """A smooth stand-in for the share of points whose nearest site is their label.

    A point of class j lies z_k beyond the bisector of P_j and P_k. The objective is the mean of
    p^POWER, with p = 1 / sum_k exp(sharpness z_k). Being distances, the z_k do not grow when the
    sites merely spread out. They are measured with every column scaled to the same spread.
    """

    def __init__(self, points: Floats, labels: NDArray[np.intp], spreads: Floats) -> None:
        order = np.argsort(labels, kind="stable")
        self.spreads = spreads
        self.columns = np.vstack([points[order].T, np.ones(len(points))]).astype(np.float32)
        self.own = labels[order], np.arange(len(points))
        self.classes, self.starts, self.counts = np.unique(
            labels[order], return_index=True, return_counts=True
        )

    def loss_and_gradient(self, sites: Floats, sharpness: float) -> tuple[float, Floats]:
        scaled = sites * self.spreads
        gaps = cdist(scaled, scaled[self.classes]) + 1e-9  # (K, classes present)
        gains = np.repeat((sharpness / gaps).astype(np.float32), self.counts, axis=1)  # (K, m)

        planes = np.column_stack([sites, -(sites**2).sum(axis=1) / 2]).astype(np.float32)
        margins = planes @ self.columns
        margins -= margins[self.own]
        margins *= gains
        largest = margins.max(axis=0)
        pulls = np.exp(np.maximum(margins - largest, SMALLEST_EXPONENT))
        totals = pulls.sum(axis=0)
        rewards = np.exp(np.maximum(-POWER * (largest + np.log(totals)), SMALLEST_EXPONENT))
        pulls *= rewards / totals  # the derivative in the margins, but for POWER / m
        pulls[self.own] = 0

        # Through the gaps, which divide the margins.
        springs = np.zeros((len(sites), len(sites)))
        springs[:, self.classes] = np.add.reduceat(pulls * margins, self.starts, axis=1) / gaps**2
        springs += springs.T
        gradient = (springs @ sites - springs.sum(axis=1, keepdims=True) * sites) * self.spreads**2

        # Through the planes x . P - |P|^2 / 2.
        pulls *= gains
        pulls[self.own] = -pulls.sum(axis=0)
        moments = pulls @ self.columns.T
        gradient += moments[:, :-1] - moments[:, -1:] * sites
        return -float(rewards.mean(dtype=np.float64)), gradient * (POWER / len(rewards))

    def climb(self, start: Floats, sharpness: float, steps: int, anchor: Anchor | None) -> Floats:
        """Improve the sites by L-BFGS; an anchored site moves only across the anchor's normal."""

        def allowed(move: Floats) -> Floats:
            if anchor is not None:
                move[anchor.site] -= (move[anchor.site] @ anchor.normal) * anchor.normal
            return move

        def sites_at(variables: Floats) -> Floats:
            return start + allowed(variables.reshape(start.shape) * self.spreads)

        def objective(variables: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss_and_gradient(sites_at(variables), sharpness)
            price, push = crowding(sites_at(variables), self.spreads)
            return loss + price, (allowed(gradient + push) * self.spreads).ravel()

        options = {"maxiter": steps, "maxfun": steps + 10, "maxcor": 20, "ftol": 1e-7, "gtol": 1e-8}
        origin = np.zeros(start.size)
        return sites_at(minimize(objective, origin, jac=True, method="L-BFGS-B", options=options).x)


class Search:
    """Climbs from several starts on a few points, then sharpens the best result on all of them."""

    def __init__(self, points: Floats, labels: NDArray[np.intp], anchor: Anchor | None) -> None:
        """The points come in random order, centred, with a mean square length of one."""
        self.points, self.labels, self.anchor = points, labels, anchor
        spreads = np.maximum(points.std(axis=0), 1e-150)
        self.spreads = np.maximum(spreads / spreads.max(), 1e-15)
        self.best = np.empty(0)
        self.best_merit = -np.inf

    def run(self, starts: list[Floats], steps: int) -> Iterator[float]:
        """Yield the agreement of each new `best`."""
        for sites in self._candidates(starts, steps):
            nearest = cdist(self.points, sites, "sqeuclidean").argmin(axis=1)
            share = float(np.mean(nearest == self.labels))
            if (merit := share - crowding(sites, self.spreads)[0]) > self.best_merit or share == 1:
                self.best, self.best_merit = sites, merit
                yield share
            if share == 1:
                return

    def _candidates(self, starts: list[Floats], steps: int) -> Iterator[Floats]:
        if self.anchor is not None:
            for start in starts:
                start[self.anchor.site] += self.anchor.gap(start) * self.anchor.normal
        yield from starts
        if not steps:
            return
        few = max(SCOUTING_POINTS, 10 * len(starts[0]))
        scout = SoftAgreement(self.points[:few], self.labels[:few], self.spreads)
        for start in starts:
            for schedule in SCOUTING_SHARPNESS:
                sites = start
                for sharpness in schedule:
                    sites = scout.climb(sites, sharpness, steps, self.anchor)
                    yield sites
        full = SoftAgreement(self.points, self.labels, self.spreads)
        for sharpness in FINAL_SHARPNESS:
            yield full.climb(self.best, sharpness, steps, self.anchor)
