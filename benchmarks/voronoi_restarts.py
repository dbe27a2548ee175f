"""How close any Voronoi diagram gets to the study's eight classifiers, from many restarts.

Usage: python benchmarks/voronoi_restarts.py [restarts for each classifier]
"""

import sys
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import vorofit as vf
from vorofit.voronoi import _search

LAYOUTS = {
    "grid": vf.datasets.make_grid(random_state=0),
    "spaced grid": vf.datasets.make_grid(spacing=3, random_state=0),
    "circle": vf.datasets.make_circle(random_state=0),
    "hexagonal": vf.datasets.make_hexagonal(),
}
SCOUTED, TRAINED, ALL = slice(2000), slice(12_000), 120_000


def restart(rng, best, points, labels):
    """Near the best sites, or anew with each site somewhere in its own class."""
    kind, sites = rng.integers(4), best.copy()
    if kind == 0:
        sites += rng.normal(size=sites.shape) * rng.choice([0.05, 0.15, 0.4])
    elif kind == 1:
        sites[rng.choice(len(sites), 2)] = rng.normal(size=(2, 2))
    elif kind == 2:
        sites = rng.uniform(0.3, 2) * sites + 0.3 * rng.normal(size=2)
    else:
        for label in np.unique(labels):
            sites[label] = rng.choice(points[labels == label])
    return sites


@patch.object(_search, "CROWDING", 0)  # here sites may hide one another
def climbed(objective, sites, sharpnesses):
    for sharpness in sharpnesses:
        sites = objective.climb(sites, sharpness, 100, None)
    return sites


def disagreements(model, X, restarts):
    """On fresh points: of the sites that vorofit returns, and of the best of all restarts."""
    rng = np.random.default_rng(0)
    box = rng.uniform(X.min(axis=0), X.max(axis=0), (ALL, 2))
    first = vf.voronoi.voronoi_estimation_from_lr(model.coef_, model.intercept_, X=box[:4000])
    centre, radius, labels = box.mean(axis=0), np.sqrt(box.var(axis=0).sum()), model.predict(box)
    points, first = (box - centre) / radius, (first - centre) / radius

    def missed(sites, rows=TRAINED):
        return np.mean(cdist(points[rows], sites).argmin(axis=1) != labels[rows])

    spreads = points.std(axis=0) / points.std(axis=0).max()
    scout, full = (
        _search.SoftAgreement(points[at], labels[at], spreads) for at in (SCOUTED, TRAINED)
    )
    best = first
    for _ in range(restarts):
        sites = restart(rng, best, points[SCOUTED], labels[SCOUTED])
        sites = climbed(scout, sites, (rng.choice([10, 30, 60]), 120))
        if missed(sites) < missed(best) + 0.006:
            best = min(best, climbed(full, sites, (200, 600)), key=missed)
    return [missed(sites, slice(TRAINED.stop, None)) for sites in (first, best)]


if __name__ == "__main__":
    count, found = int(sys.argv[1]) if sys.argv[1:] else 200, []
    with threadpool_limits(1):
        for layout, (X, y) in LAYOUTS.items():
            for solver in ("liblinear", "lbfgs"):
                found.append(
                    disagreements(vf.LogisticRegression(solver=solver).fit(X, y), X, count)
                )
                print(f"{layout}, {solver}: {found[-1][0]:.2%}; after restarts {found[-1][1]:.2%}")
    print("mean: {:.2%}; after restarts {:.2%}".format(*np.mean(found, axis=0)))
