import pickle
from contextlib import nullcontext
from html import unescape

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import classification, mixed_frame
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
        plain.fit(X, y).summary(X, y, weights / weights.mean())
    with pytest.raises(ValueError, match="not the optimum"):
        plain.fit(X, y).summary(X, y[::-1])
    for rows in (np.arange(150), np.arange(200).repeat(4)):
        with pytest.raises(ValueError, match="rows, but the fit had 200"):
            plain.fit(X, y).summary(X[rows], y[rows])
    for given, scaled in (None, np.full(200, 100)), (weights, 100 * weights):
        for rows in X, da.from_array(X, (70, -1)):
            with pytest.raises(ValueError, match="sample_weight adds up to"):
                plain.fit(rows, y, given).summary(rows, y, scaled)
    for extra in (X.sum(axis=1), np.full(200, 0.3)):
        with pytest.raises(ValueError, match="dependent"):
            plain.fit(np.column_stack([X, extra]), y).summary(np.column_stack([X, extra]), y)


def test_class_weights_get_robust_errors(reference_data):
    X, y = defaults(pd.read_csv(reference_data / "tables" / "Default.csv"))
    summary = vf.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y).summary(X, y)
    assert (summary.cov_type, round(summary.standard_errors[-1], 3)) == ("HC0", 0.303)


@pytest.mark.parametrize(("weight", "kind"), [(2, "nonrobust"), (2.0, "nonrobust"), (2.5, "HC0")])
def test_only_whole_weights_are_repeats(rng, weight, kind):
    (X, y), weights = classification(rng, 99, 2, strength=1), np.resize([1, weight], 99)
    assert (
        vf.LogisticRegression(C=np.inf).fit(X, y, weights).summary(X, y, weights).cov_type == kind
    )
    assert vf.LinearRegression().fit(X, y, weights).summary(X, y, weights).cov_type == "nonrobust"


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("weak", "plain", "classes"),
    [
        (vf.LogisticRegression(C=1e9), {"C": np.inf}, 2),
        (vf.LogisticRegression(C=1e9), {"C": np.inf}, 3),
        (vf.LogisticRegression(C=1e6, l1_ratio=1, solver="liblinear"), {"C": np.inf}, 3),
        (vf.LogisticRegression(C=1e6, multi_class="multinomial"), {"C": np.inf}, 2),
        (vf.LinearRegression(ridge=1e-6), {"ridge": 0}, 3),
        (vf.PolynomialRegression(ridge=1e-6, standardize=True), {"ridge": 0}, 3),
    ],
    ids=repr,
)
def test_a_penalty_that_moves_nothing_has_a_table_of_contrasts(
    rng, weak, plain, classes, fit_intercept
):
    X, y = classification(rng, 400, 2, classes, strength=1)
    X = pd.DataFrame({"a": X[:, 0], "u": rng.integers(3, size=400), "b": X[:, 1], "v": X[:, 0] > 0})
    X, model = X.astype({"u": "category", "v": "category"}), clone(weak)
    found = model.set_params(fit_intercept=fit_intercept).fit(X, y).summary(X, y)
    expected = model.set_params(**plain).fit(X, y).summary(X, y)
    assert found.names == expected.names
    assert_allclose(found.statistics, expected.statistics, atol=0.01)
    assert_allclose(found.interval(X), expected.interval(X), atol=1e-6)


@pytest.mark.parametrize("tol", [1e-4, 3e-4])
def test_it_is_the_penalty_that_is_judged_and_not_the_solver(rng, tol):
    X, y = classification(rng, 300_000, 8, strength=1)
    model = vf.LogisticRegression(C=1e9, tol=tol).fit(X, y)
    errors = model.summary(X, y).standard_errors
    model.coef_ += 0.05 * errors[1:]  # as far as a fit may be from its optimum
    assert_allclose(model.summary(X, y).standard_errors, errors)


@pytest.mark.parametrize(("share", "has_table"), [(0.008, True), (0.012, False)])
def test_a_hundredth_of_a_standard_error_is_the_limit(rng, share, has_table):
    x, y = classification(rng, 300, 1, strength=1)
    plain = sm.Logit(y, sm.add_constant(x)).fit(disp=False)
    # A small ridge moves the slope by its variance times the ridge times itself.
    model = vf.LogisticRegression(C=abs(plain.params[1]) * plain.bse[1] / share).fit(x, y)
    with nullcontext() if has_table else pytest.raises(ValueError, match=r"'x0' by 0\.012 st"):
        assert_allclose(model.summary(x, y).standard_errors, plain.bse)


def test_other_data_is_not_blamed_on_the_penalty(rng):
    X, y = classification(rng, 200, 2, strength=1)
    with pytest.raises(ValueError, match="not the optimum"):
        vf.LogisticRegression(C=1e9).fit(X, y).summary(X, y[::-1])


def test_targets_and_dates_keep_their_names(rng):
    X, y = classification(rng, 200, 2, strength=1)
    targets = pd.DataFrame({"wage": y, "hours": rng.normal(size=200)})
    assert vf.LinearRegression().fit(X, targets).summary(X, targets).names[4] == "hours: x0"
    dates = np.array(["2021-01-01", "2022-01-01"], "datetime64[ns]")[y]
    assert "= '2022-01-01'" in str(vf.LogisticRegression(C=np.inf).fit(X, dates).summary(X, dates))


def test_the_chosen_polynomial_has_a_summary(rng):
    x = rng.normal(size=(80, 1))
    y = x[:, 0] ** 2 + rng.normal(size=80)
    summary = vf.PolynomialRegressionCV([1, 2]).fit(x, y).summary(x, y)
    assert_matches(summary, sm.OLS(y, x ** np.arange(3)).fit())


def test_the_table_says_what_a_reader_needs(reference_data):
    table = pd.read_csv(reference_data / "tables" / "Default.csv")
    X, y = table[["balance", "student"]].astype({"student": "category"}), table["default"]
    summary = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y, cov_type="HC1", level=0.99)
    common = ["Reference levels: student[No]", "robust (HC1)", "10,000 rows", "0.5%", "AIC", "BIC"]
    for text in str(summary), unescape(summary._repr_html_()):
        for words in [
            *common,
            "default = 'Yes', against 'No'",
            "null deviance 2920.65",
            "likelihood-ratio",
        ]:
            assert words in text
    frame = summary.to_frame()
    assert frame.index.tolist() == ["intercept", "balance", "student[Yes]"]
    assert_allclose(frame[["0.5%", "99.5%"]], summary.confidence_intervals)
    assert_allclose(frame["odds ratio"], np.exp(frame["estimate"]))
    y, groups = table["income"], np.arange(10_000) // 100
    text = str(vf.LinearRegression().fit(X, y).summary(X, y, groups=groups))
    for words in ["Response: income", "clustered, 100 groups", "adjusted R^2", "F(2, 99)"]:
        assert words in text


def test_the_last_step_of_a_pipeline_takes_names(rng):
    X, y = pd.DataFrame(rng.normal(size=(30, 2)), columns=["age", "dose"]), rng.normal(size=30)
    pipeline = make_pipeline(StandardScaler(), vf.PolynomialRegression()).fit(X, y)
    first, last = pipeline[:-1], pipeline[-1]
    summary = last.summary(first.transform(X), y, names=first.get_feature_names_out())
    assert summary.names == ["intercept", "age", "dose", "age^2", "age dose", "dose^2"]


def test_a_summary_outlives_a_refit_and_pickles(rng):
    X, y = mixed_frame(rng)[0], rng.normal(size=200)
    model = vf.LinearRegression().fit(X, y)
    summary, predictions = model.summary(X, y), model.predict(X)
    model.fit(np.c_[:200], y)
    assert_allclose(pickle.loads(pickle.dumps(summary)).interval(X).mean(axis=1), predictions)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cov_type": "HC4"}, "cov_type"),
        ({"cov_type": "cluster"}, "needs groups"),
        ({"cov_type": "HC1", "groups": range(30)}, "groups asks"),
        ({"groups": np.arange(29)}, "groups has"),
        ({"groups": np.ones((30, 2))}, "groups should"),
        ({"groups": np.ones(30)}, "single group"),
        ({"groups": [*range(29), np.nan]}, "groups"),
        ({"groups": [*"ab" * 14, "c", None]}, "groups has a missing"),
        ({"groups": [{}] * 30}, "groups must"),
        ({"level": 95}, "level"),
        ({"level": np.nan}, "level"),
        ({"names": "ab"}, "names"),
        ({"names": ["a"]}, "names"),
        ({"names": {"a", "b"}}, "names"),
        ({"cov_type": "HC3"}, "row 17 has a leverage of 1"),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, (10, -1))])
def test_bad_options(rng, options, words, form):
    X, y = np.column_stack([rng.normal(size=30), np.arange(30) == 17]), rng.normal(size=30)
    with pytest.raises(ValueError, match=words):
        vf.LinearRegression().fit(X, y).summary(form(X), y, **options)


def test_bad_intervals(rng):
    X, y = classification(rng, 50, 2, strength=1)
    summary = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
    for arguments, words in [
        ((X, "mean"), "kind"),
        ((X, "prediction"), "least squares"),
        ((X[:, :1],), "features"),
        (([[0, np.nan]],), "NaN"),
        ((X, "confidence", y), "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=words):
            summary.interval(*arguments)


def test_names_stay_text(rng):
    X = pd.DataFrame(rng.normal(size=(30, 3)), columns=["<b>$ & cost", "a\n\x1b[2J", "年齢"])
    y = pd.Series(rng.normal(size=30), name="<i>\r")
    summary = vf.LinearRegression().fit(X, y).summary(X, y)
    lines = str(summary).split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[7].startswith("<b>$ & cost ")
    assert len({len(line.replace("年齢", "wide")) for line in lines[4:-3]}) == 1
    assert "<th>&lt;b&gt;$ &amp; cost</th>" in summary._repr_html_()
    assert "<i>" not in summary._repr_html_()
