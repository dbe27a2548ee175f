"""adelie needs numpy 1, so it runs in an environment of its own, and answers on its pipes.

A file holds X, y, the alphas and the number of folds. Each line that it reads is a tolerance.
"""

import json
import os
import sys

import adelie
import numpy as np


def path(X, y, alphas, tolerance):
    state = adelie.grpnet(
        np.asfortranarray(X),
        adelie.glm.gaussian(y),
        lmda_path=alphas,
        tol=tolerance,
        early_exit=False,
        progress_bar=False,
        n_threads=os.cpu_count(),
    )
    return state.betas, state.intercepts


def fit(X, y, alphas, folds, tolerance):
    errors = np.zeros(len(alphas))
    for test in np.array_split(np.arange(len(y)), folds) if folds else ():
        coefs, intercepts = path(np.delete(X, test, 0), np.delete(y, test), alphas, tolerance)
        errors += ((coefs @ X[test].T + intercepts[:, None] - y[test]) ** 2).mean(axis=1)
    last = errors.argmin() if folds else len(alphas) - 1
    coefs, intercepts = path(X, y, alphas[: last + 1], tolerance)
    return [coefs[-1].indices.tolist(), coefs[-1].data.tolist(), intercepts[-1]]


if __name__ == "__main__":
    problem = dict(np.load(sys.argv[1]))
    print(flush=True)
    for line in sys.stdin:
        print(json.dumps(fit(**problem, tolerance=float(line))), flush=True)
