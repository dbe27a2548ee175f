"""Fits whose peers take so long that their search for a tolerance has to be short."""

from dataclasses import replace

import problems
from harness.tuning import tuned_race
from sklearn.linear_model import LogisticRegression

import vorofit as vf
from races import logistic_peers
from races.logistic import objective


def many_class_race(X, y, C=1.0, peers=("newton-cg", "lbfgs", "intelex"), peer_form="C order"):
    """As `fit_race`, but f* comes from scikit-learn's Newton steps in float64 from our answer."""
    exact_X = problems.as_float64(X)

    def ours():
        return vf.LogisticRegression(C=C).fit(X, y)

    def converged():
        start = ours()
        peer = LogisticRegression(C=C, solver="newton-cg", tol=0, max_iter=2, warm_start=True)
        peer.coef_, peer.intercept_ = start.coef_, start.intercept_
        return peer.fit(exact_X, y)

    # scikit-learn's tolerance is on the gradient of the mean loss, which shrinks with the penalty.
    first = 1e-4 if C <= 1 else 1e-5 if C <= 100 else 1e-7
    solvers = logistic_peers.solvers(problems.FORMS[peer_form](X), y, C)
    return tuned_race(
        ours,
        {name: replace(solvers[name], first_tolerance=first) for name in peers if name in solvers},
        lambda model: objective(exact_X, y, model.coef_, model.intercept_, C),
        converged=converged,
        problem=(X, y, C) if peer_form == "C order" else (X, y, C, peer_form),
        details=lambda model: {"passes": float(model.n_passes_)},
    )
