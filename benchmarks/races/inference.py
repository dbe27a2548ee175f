"""A fit and its standard errors, against statsmodels."""

import numpy as np
import problems
import statsmodels.api as sm
from harness.race import Race

import vorofit as vf


def errors_race(kind, rows, columns, groups=None, cov_type="cluster"):
    rng = np.random.default_rng(0)
    X, y = problems.regression(rows, columns)
    labels = rng.integers(groups or 1, size=rows)
    y = y + rng.normal(size=groups or 1)[labels]
    if kind == "logistic":
        y = ((y - y.mean()) / y.std() + rng.logistic(size=rows) > 0).astype(float)
    model = vf.LogisticRegression(C=np.inf) if kind == "logistic" else vf.LinearRegression()
    design = sm.add_constant(X)  # which the peer is not charged for
    asked = {"cov_type": cov_type} | ({"cov_kwds": {"groups": labels}} if groups else {})

    def ours():
        fitted = model.fit(X, y)
        return fitted.summary(
            X, y, cov_type=cov_type, groups=labels if groups else None
        ).standard_errors

    if kind == "logistic":
        peers = {"statsmodels": lambda: sm.Logit(y, design).fit(disp=False, **asked).bse}
    else:
        peers = {"statsmodels": lambda: sm.OLS(y, design).fit(**asked).bse}
    expected = peers["statsmodels"]()
    return Race(ours, peers, lambda errors: float(np.abs(errors / expected - 1).max()))
