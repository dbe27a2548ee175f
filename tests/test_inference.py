import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import classification
from sklearn.exceptions import ConvergenceWarning

import vorofit as vf


def assert_matches(summary, expected):
    def flat(values):
        return np.asarray(values).T.ravel()

    assert_allclose(summary.estimates, flat(expected.params), rtol=1e-7)
    assert_allclose(summary.standard_errors, flat(expected.bse), rtol=1e-6)
    assert_allclose(summary.statistics, flat(expected.tvalues), rtol=1e-6)
    assert_allclose(summary.p_values, flat(expected.pvalues), rtol=1e-4, atol=1e-200)
    assert_allclose(
        summary.confidence_intervals, np.reshape(expected.conf_int(), (-1, 2)), rtol=1e-5
    )
    assert summary.aic == pytest.approx(expected.aic)


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [True, False])
class TestAgainstStatsmodels:
    def test_least_squares(self, rng, has_intercept, is_weighted):
        x, y = rng.normal(size=(60, 1)) + 3, rng.normal(size=60)
        weights = rng.exponential(size=60) if is_weighted else None
        powers = x ** np.arange(1 - has_intercept, 4)
        expected = sm.WLS(y, powers, 1.0 if weights is None else weights).fit()
        for model, X in (vf.PolynomialRegression(3), x), (vf.LinearRegression(), powers[:, -3:]):
            summary = (
                model.set_params(fit_intercept=has_intercept)
                .fit(X, y, weights)
                .summary(X, y, weights)
            )
            assert_matches(summary, expected)
            assert summary.r_squared == pytest.approx(expected.rsquared)

    @pytest.mark.parametrize("classes", [2, 4])
    def test_logistic(self, rng, has_intercept, is_weighted, classes):
        X, y = classification(rng, 400, 3, classes, strength=1)
        X = X * [1, 50, 0.01] + [0, 300, 0]
        weights = rng.integers(0, 4, 400) if is_weighted else None
        repeated = np.arange(400).repeat(1 if weights is None else weights)
        design = sm.add_constant(X) if has_intercept else X
        expected = sm.MNLogit(y[repeated], design[repeated]).fit(disp=False, tol=1e-12)
        summary = (
            vf.LogisticRegression(C=np.inf, fit_intercept=has_intercept)
            .fit(X, y, weights)
            .summary(X, y, weights)
        )
        assert_matches(summary, expected)
        assert summary.deviance == pytest.approx(-2 * expected.llf)


def test_separate_fits_follow_one_another(rng):
    X, y = classification(rng, 300, 2, 3, strength=1)
    for model, targets, second in [
        (vf.LogisticRegression(C=np.inf, multi_class="ovr"), y, y == 1),
        (vf.LinearRegression(), np.eye(3)[y], y == 1),
    ]:
        together = model.fit(X, targets).summary(X, targets)
        alone = model.fit(X, second).summary(X, second)
        assert_allclose(together.standard_errors[3:6], alone.standard_errors)
        assert together.aic[1] == pytest.approx(alone.aic)
        assert together.names[4].endswith("1: x0")


def admissions(table):
    return pd.get_dummies(table[["gre", "gpa", "rank"]], columns=["rank"], drop_first=True), table[
        "admit"
    ]


def defaults(table):
    return table[["balance"]].assign(
        income=table["income"] / 1000, student=table["student"] == "Yes"
    ), table["default"]


def heart(table):
    table = table.assign(famhist=table["famhist"] == "Present")
    return table[["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]], table["chd"]


@pytest.mark.parametrize(
    ("file", "prepare", "digits", "estimates", "errors", "deviance"),
    [
        (
            "binary.csv",
            admissions,
            6,
            [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464],
            [1.139951, 0.001094, 0.331819, 0.316490, 0.345306, 0.417832],
            458.52,
        ),
        (
            "Default.csv",
            defaults,
            4,
            [-10.8690, 0.0057, 0.0030, -0.6468],
            [0.4923, 0.0002, 0.0082, 0.2363],
            None,
        ),
        (
            "SAheart.csv",
            heart,
            7,
            [
                -4.1295997,
                0.0057607,
                0.0795256,
                0.1847793,
                0.9391855,
                -0.0345434,
                0.0006065,
                0.0425412,
            ],
            [
                0.9641558,
                0.0056326,
                0.0262150,
                0.0574115,
                0.2248691,
                0.0291053,
                0.0044550,
                0.0101749,
            ],
            483.17,
        ),
    ],
)
def test_fits_published_from_r(reference_data, file, prepare, digits, estimates, errors, deviance):
    X, y = prepare(pd.read_csv(reference_data / "tables" / file))
    summary = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
    assert summary.names == ["intercept", *X.columns]
    assert_allclose(summary.estimates, estimates, rtol=0, atol=0.51 * 10.0**-digits)
    assert_allclose(summary.standard_errors, errors, rtol=1e-4, atol=0.51 * 10.0**-digits)
    assert deviance is None or round(summary.deviance, 2) == deviance


def test_penguins_are_separable(reference_data):
    table = pd.read_csv(reference_data / "tables" / "penguins.csv").dropna()
    X, y = pd.get_dummies(table.drop(columns="species"), drop_first=True), table["species"]
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = vf.LogisticRegression(C=np.inf).fit(X, y)
    assert model.score(X, y) == 1
    with pytest.raises(ValueError, match="separated"):
        model.summary(X, y)


@pytest.mark.parametrize(
    ("plain", "penalised"),
    [
        (vf.LogisticRegression(C=np.inf), vf.LogisticRegression()),
        (vf.LinearRegression(), vf.LinearRegression(ridge=1)),
    ],
)
def test_refusals(rng, plain, penalised):
    X, y = classification(rng, 200, 2, strength=1)
    weights = rng.exponential(size=200)
    with pytest.raises(ValueError, match="penalised"):
        penalised.fit(X, y).summary(X, y)
    with pytest.raises(ValueError, match="weighted"):
        plain.fit(X, y, weights).summary(X, y)
    with pytest.raises(ValueError, match="not the optimum"):
        plain.fit(X, y).summary(X, y, weights)
    with pytest.raises(ValueError, match="not the optimum"):
        plain.fit(X, y).summary(X[:150], y[:150])
    for extra in (X.sum(axis=1), np.full(200, 0.3)):
        with pytest.raises(ValueError, match="dependent"):
            plain.fit(np.column_stack([X, extra]), y).summary(np.column_stack([X, extra]), y)


def test_names_stay_text(rng):
    X, y = pd.DataFrame({"<b>$ & cost": rng.normal(size=30)}), rng.normal(size=30)
    summary = vf.PolynomialRegression().fit(X, y).summary(X, y)
    table = str(summary).splitlines()[1:-1]
    assert table[4].startswith("<b>$ & cost^2 ")
    assert len(set(map(len, table))) == 1
    assert "<th>&lt;b&gt;$ &amp; cost</th>" in summary._repr_html_()
