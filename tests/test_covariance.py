"""Robust and clustered errors, the tests of a whole model, and intervals for new rows."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hard_fits import routes_taken, thresholds
from numpy.testing import assert_allclose
from oracles import classification
from scipy import linalg, sparse, special, stats
from threadpoolctl import threadpool_limits

import vorofit as vf

KINDS = ["nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"]
FORMS = {
    "C": np.asarray,
    "Fortran": np.asfortranarray,
    "sparse": sparse.csr_array,
    "Dask": lambda X: da.from_array(X, (70, -1)),
}
# The second sums whitened rows, and the groups a few at a time.
ROUTES = [{}, {"plain_amplification": 0, "group_numbers": 100}]


def asked(kind, groups):
    return {"groups": groups} if kind == "cluster" else {"cov_type": kind}


def of_statsmodels(kind, groups):
    return {"cov_type": kind} | ({"cov_kwds": {"groups": groups}} if kind == "cluster" else {})


def prediction(fitted, *arguments, **options):
    """statsmodels gives coefficients the groups' degrees of freedom, but forgets them here."""
    found = fitted.get_prediction(*arguments, **options)
    found.dist_args = (getattr(fitted, "df_resid_inference", fitted.df_resid),)
    return found


def uneven_noise(rng, rows=200, columns=3):
    X = rng.normal(size=(rows, columns)) * np.geomspace(0.01, 100, columns) + np.eye(columns)[0]
    return X, X[:, -1] / 100 + rng.normal(size=rows) * (1 + np.abs(X[:, 1] / X[:, 1].std()))


def logistic_covariance(design, y, p, kind, groups=None, weights=None):
    """By the definitions, a row at a time. p has a column a class."""
    weights = np.ones(len(y)) if weights is None else weights
    blocks = [np.kron(np.eye(p.shape[1] - 1), x) for x in design]
    curvatures = [w * (np.diag(q) - np.outer(q, q)) for w, q in zip(weights, p[:, 1:], strict=True)]
    bread = np.linalg.inv(sum(B.T @ D @ B for B, D in zip(blocks, curvatures, strict=True)))
    if kind == "nonrobust":
        return bread
    residuals = weights[:, None] * (p - np.eye(p.shape[1])[y])[:, 1:]
    power, scores = {"HC2": 0.5, "HC3": 1}.get(kind, 0), []
    for B, D, r in zip(blocks, curvatures, residuals, strict=True):
        values, vectors = np.linalg.eigh(
            np.eye(len(r)) - (R := linalg.cholesky(D)) @ B @ bread @ B.T @ R.T
        )
        scores.append(B.T @ R.T @ (vectors * values**-power) @ vectors.T @ np.linalg.solve(R.T, r))
    scores, (n, k) = np.array(scores), (len(y), len(bread))
    factor = n / (n - k) if kind == "HC1" else 1
    if kind == "cluster":
        scores = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
        factor = len(scores) / (len(scores) - 1) * (n - 1) / (n - k)
    return factor * bread @ scores.T @ scores @ bread


def assert_same_covariance(found, expected, tolerance=1e-7):
    errors = np.sqrt(np.diag(expected))
    assert_allclose((found - expected) / np.outer(errors, errors), 0, atol=tolerance)


@pytest.mark.parametrize("lowered", ROUTES, ids=len)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
class TestEveryKind:
    @pytest.mark.parametrize("is_weighted", [False, True])
    def test_least_squares(self, rng, kind, form, lowered, is_weighted):
        (X, y), groups = uneven_noise(rng), rng.integers(30, size=200)
        weights, rows = rng.exponential(size=200) if is_weighted else None, FORMS[form](X)
        expected = sm.WLS(y, sm.add_constant(X), weights if is_weighted else 1.0).fit(
            **of_statsmodels(kind, groups), use_t=True
        )
        model = vf.LinearRegression().fit(rows, y, weights)
        with thresholds(**lowered):
            routes_taken()
            found = model.summary(rows, y, weights, **asked(kind, groups), level=0.9)
        assert ("whitened_scores" in routes_taken()) == bool(lowered and "HC" in kind)
        assert_same_covariance(found.covariance, expected.cov_params())
        assert_allclose(found.p_values, expected.pvalues, 1e-6)
        assert_allclose(found.confidence_intervals, expected.conf_int(0.1), 1e-7)
        assert_allclose(
            [found.test.statistic, found.test.p_value, found.adjusted_r_squared, found.bic],
            [expected.fvalue, expected.f_pvalue, expected.rsquared_adj, expected.bic],
        )
        ends = prediction(expected, sm.add_constant(2 * X), weights=1.0)
        for name in ("confidence", "prediction"):
            assert_allclose(
                found.interval(FORMS[form](2 * X), name),
                ends.conf_int(name == "prediction", 0.1),
                1e-6,
            )

    @pytest.mark.parametrize("classes", [2, 4])
    @pytest.mark.parametrize("weighting", ["none", "repeats", "fractions", "classes and repeats"])
    def test_logistic(self, rng, kind, form, lowered, classes, weighting):
        X, y = classification(rng, 150, 2, classes, strength=1)
        X, groups = X * [1, 50] + [0, 3000], rng.integers(30, size=150)
        repeats = rng.integers(3, size=150) if "repeats" in weighting else np.ones(150, int)
        own = rng.exponential(size=150) if weighting == "fractions" else np.ones(150)
        by_class = dict(enumerate(range(1, classes + 1))) if "classes" in weighting else None
        weights, rows = None if weighting == "none" else repeats * own, FORMS[form](X)
        model = vf.LogisticRegression(C=np.inf, class_weight=by_class).fit(rows, y, weights)
        with thresholds(**lowered):
            found = model.summary(rows, y, weights, **asked(kind, groups))
        at, own = np.arange(150).repeat(repeats), own * (y + 1 if by_class else 1)
        p = model.predict_proba(X)
        expected = logistic_covariance(
            sm.add_constant(X)[at], y[at], p[at], kind, groups[at], own[at]
        )
        assert_same_covariance(found.covariance, expected)
        assert_allclose(found.standard_errors, np.sqrt(np.diag(expected)))
        assert (found.test.name == "Wald") == (kind == "cluster" or (own != 1).any())
        if found.test.name == "Wald":
            slopes = np.arange(len(expected)) % 3 > 0
            theta = found.estimates[slopes]
            wald = theta @ np.linalg.solve(expected[np.ix_(slopes, slopes)], theta)
            assert found.test.statistic == pytest.approx(wald)


@pytest.mark.parametrize("kind", ["nonrobust", "HC0", "cluster"])
@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_against_statsmodels(rng, kind, classes):
    (X, y), groups = classification(rng, 400, 3, classes, strength=1), rng.integers(40, size=400)
    expected = (sm.Logit if classes == 2 else sm.MNLogit)(y, sm.add_constant(X)).fit(
        disp=False, tol=1e-12, **of_statsmodels(kind, groups)
    )
    found = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y, **asked(kind, groups))
    assert_allclose(found.standard_errors, expected.bse.T.ravel(), 1e-6)
    assert_allclose(found.odds_ratios, np.exp(expected.params.T.ravel()), 1e-6)
    assert_allclose([found.null_deviance, found.bic], [-2 * expected.llnull, expected.bic], 1e-6)
    if kind != "cluster":
        assert_allclose(found.test[1::2], [expected.llr, expected.llr_pvalue], 1e-4)
    if classes == 2:
        ends = expected.get_prediction(sm.add_constant(3 * X)).conf_int()
        assert_allclose(found.interval(3 * X), ends, 1e-6)


def test_intervals_of_several_probabilities(rng):
    X, y = classification(rng, 400, 2, 3, strength=1)
    found = vf.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)

    def logits(theta):
        scores = np.column_stack([np.zeros(5), sm.add_constant(X[:5]) @ theta.reshape(2, 3).T])
        return special.logit(special.softmax(scores, axis=1))

    theta = found.estimates
    slopes = np.stack([logits(theta + step) - logits(theta - step) for step in 1e-5 * np.eye(6)], 2)
    errors = np.sqrt(np.einsum("ikp,pq,ikq->ik", slopes, found.covariance, slopes)) / 2e-5
    ends = logits(theta)[..., None] + errors[..., None] * stats.norm.ppf([0.025, 0.975])
    assert_allclose(found.interval(X[:5]), special.expit(ends), 1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_polynomial_far_from_the_origin_has_the_intervals_of_a_centred_one(rng, kind):
    x, groups = rng.integers(-1000, 1000, (300, 1)) / 64, rng.integers(40, size=300)
    y, new = np.sin(x[:, 0] / 5) + rng.normal(size=300) * (20 + x[:, 0]) / 100, x[:20] * 1.25
    basis = np.polynomial.legendre.legvander
    expected = sm.OLS(y, basis(x[:, 0] / 16, 9)).fit(**of_statsmodels(kind, groups), use_t=True)
    found = vf.PolynomialRegression(9).fit(x + 1e6, y).summary(x + 1e6, y, **asked(kind, groups))
    ends = prediction(expected, basis(new[:, 0] / 16, 9)).conf_int()
    assert_allclose(found.interval(new + 1e6), ends, 1e-8)
    assert_allclose(found.statistics[-1], expected.tvalues[-1], 1e-8)
    assert found.test.statistic == pytest.approx(expected.fvalue)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize(
    "model", [vf.LinearRegression(), vf.LogisticRegression(C=np.inf)], ids=repr
)
def test_near_copies_have_the_errors_of_their_difference(rng, kind, rows, model):
    start, length = rng.integers(10**8, size=rows) + 1.7e9, rng.integers(60, size=rows)
    y = (length / 20 + start / 1e8 - 19 + rng.logistic(size=rows) > 0).astype(float)
    X, options = np.column_stack([start, start + length]), asked(kind, rng.integers(40, size=rows))
    found = model.fit(X, y).summary(X, y, **options)
    ends, easy = found.interval(X), np.column_stack([(start - 1.75e9) / 1e8, length])
    expected = model.fit(easy, y).summary(easy, y, **options)
    assert_allclose(found.standard_errors[2], expected.standard_errors[2], 1e-6)
    assert_allclose(ends, expected.interval(easy), atol=1e-6)
    assert found.test.statistic == pytest.approx(expected.test.statistic)


@pytest.mark.parametrize("kind", ["nonrobust", "HC3", "cluster"])
def test_separate_fits_have_a_covariance_each(rng, kind):
    (X, y), options = classification(rng, 300, 2, 3, 1), asked(kind, rng.integers(40, size=300))
    for model, targets in [
        (vf.LogisticRegression(C=np.inf, multi_class="ovr"), y),
        (vf.LinearRegression(), np.eye(3)[y]),
    ]:
        together = model.fit(X, targets).summary(X, targets, **options)
        alone = model.fit(X, y == 1).summary(X, y == 1, **options)
        assert_allclose(together.covariance[1], alone.covariance)
        assert_allclose(together.interval(X)[:, 1], alone.interval(X), 1e-6)
        assert together.test.statistic[1] == pytest.approx(alone.test.statistic)


@pytest.mark.parametrize("kind", ["nonrobust", "HC1"])
@pytest.mark.parametrize("constant", ["none", "ones", "dummies", "nearly"])
def test_a_constant_among_the_columns_centres_the_statistics(rng, kind, constant):
    (X, y), is_odd = uneven_noise(rng), np.arange(200) % 2
    extra = {
        "none": [],
        "ones": [np.full(200, 3)],
        "dummies": [is_odd, 1 - is_odd],
        "nearly": [1 + 1e-5 * rng.normal(size=200)],
    }
    X, y = np.column_stack([X[:, 1:], *extra[constant]]), y + 50
    found = vf.LinearRegression(fit_intercept=False).fit(X, y).summary(X, y, cov_type=kind)
    expected = sm.OLS(y, X).fit(cov_type=kind, use_t=True)
    if (constant, kind) == ("dummies", "HC1"):  # statsmodels gives no F for these
        expected = sm.OLS(y, sm.add_constant(X[:, :-1])).fit(cov_type=kind, use_t=True)
    assert_allclose(
        [found.r_squared, found.adjusted_r_squared, found.test.statistic],
        [expected.rsquared, expected.rsquared_adj, expected.fvalue],
    )


def test_a_column_of_ones_is_the_null_model(rng):
    X, y = classification(rng, 300, 2, 3, strength=1)
    design = sm.add_constant(X)
    found = vf.LogisticRegression(C=np.inf, fit_intercept=False).fit(design, y).summary(design, y)
    expected = sm.MNLogit(y, design).fit(disp=False)
    assert_allclose(found.test[1::2], [expected.llr, expected.llr_pvalue], 1e-4)


def test_few_groups_leave_the_errors_but_no_test(rng):
    (X, y), groups = uneven_noise(rng, columns=12), rng.integers(5, size=200)
    found = vf.LinearRegression().fit(X, y).summary(X, y, groups=groups)
    expected = sm.OLS(y, sm.add_constant(X)).fit(**of_statsmodels("cluster", groups))
    assert_same_covariance(found.covariance, expected.cov_params())
    assert "F(12, 4) is not defined" in str(found)


def test_errors_that_no_residual_bears_on_are_not_numbers(rng):
    groups, y = np.arange(200) // 10, rng.normal(size=200)
    for levels, options, undefined in [
        (groups, {"groups": groups}, 20),
        (np.arange(200).clip(max=2), {"cov_type": "HC1"}, 2),
    ]:
        X = pd.DataFrame({"level": pd.Categorical(levels)})
        found = vf.LinearRegression().fit(X, y).summary(X, y, **options)
        assert np.isnan(found.p_values).sum() == undefined
        assert "is not defined" in str(found)


def test_shares_in_float32_make_a_constant(rng):
    X, y = rng.dirichlet([1, 1, 1], 200).astype(np.float32), 50 + rng.normal(size=200)
    model = vf.LinearRegression(fit_intercept=False).fit(X, y)
    assert model.summary(X, y).r_squared == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("ones", [60, 120, 300, 3000])
def test_an_estimate_that_few_rows_decide_is_tested_by_hc3(rng, ones):
    y, level = (np.arange(6000) % 30 == 0).astype(int), np.arange(6000) < ones
    X = np.column_stack([y + rng.normal(size=6000), level])
    model = vf.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y)
    found, design = model.summary(X, y), sm.add_constant(X)
    hc0, hc3 = (
        logistic_covariance(design, y, model.predict_proba(X), kind, None, 1 / np.bincount(y)[y])
        for kind in ("HC0", "HC3")
    )
    assert found.cov_type == "HC0"
    assert_allclose(found.covariance, hc0, 1e-6)
    rests_on_few = hc3.diagonal() > 1.1**2 * hc0.diagonal()
    assert rests_on_few.tolist() == [False, False, ones <= 120]
    assert ("Few rows decide 'x1'" in str(found)) == rests_on_few[2]
    errors = np.sqrt(np.where(rests_on_few, hc3.diagonal(), hc0.diagonal()))
    assert_allclose(found.p_values, 2 * stats.norm.sf(np.abs(found.estimates / errors)), 1e-4)
    assert_allclose(
        np.diff(found.confidence_intervals)[:, 0], 2 * stats.norm.isf(0.025) * errors, 1e-6
    )
    tested, slopes = hc3 if rests_on_few.any() else hc0, found.estimates[1:]
    assert found.test.statistic == pytest.approx(slopes @ np.linalg.solve(tested[1:, 1:], slopes))
    width = np.diff(special.logit(found.interval(X[:1]))).item() / (2 * stats.norm.isf(0.025))
    assert width == pytest.approx(np.sqrt(design[0] @ tested @ design[0]))
    as_asked = model.summary(X, y, cov_type="HC0")
    assert_allclose(as_asked.statistics, found.estimates / np.sqrt(hc0.diagonal()), 1e-6)


@pytest.mark.parametrize("outlier", [-1e9, -1e12])
def test_a_row_of_leverage_one_leaves_other_estimates_their_hc3(rng, outlier):
    X = np.column_stack([rng.normal(size=600), np.arange(600) >= 594, rng.normal(size=600)])
    y = rng.random(600) < 0.1
    y[-6:], X[0, 2] = np.arange(6) == 0, outlier
    found = vf.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y).summary(X, y)
    assert "Few rows decide 'x1'" in str(found)


def test_a_rare_noise_dummy_is_seldom_significant_under_balanced_weights(rng):
    p_values = []
    for _ in range(400):
        X = np.column_stack([rng.normal(size=3000), np.arange(3000) < 45])
        y = rng.random(3000) < special.expit(2.5 * X[:, 0] - 5)
        if y[:45].any():
            model = vf.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y)
            p_values.append(
                [model.summary(X, y, cov_type=kind).p_values[2] for kind in (None, "HC0")]
            )
    by_default, by_hc0 = np.mean(np.array(p_values) < 0.05, axis=0)
    assert 0.02 < by_default < 0.08 < by_hc0 / 1.5


def test_levels_within_one_group_each_leave_no_test(rng):
    (X, y), groups = uneven_noise(rng), rng.integers(30, size=200)
    X = np.column_stack([X, groups == 0, groups == 1])
    assert np.isnan(vf.LinearRegression().fit(X, y).summary(X, y, groups=groups).test.statistic)


@pytest.mark.parametrize(
    "labelled",
    [
        lambda groups: groups.astype(str),
        lambda groups: [f"firm {group}" for group in groups],
        lambda groups: pd.Series(groups).astype("category"),
        lambda groups: np.where(groups, groups / 3, np.resize([0.0, -0.0], len(groups))),
        lambda groups: groups.astype("datetime64[D]"),
        lambda groups: da.from_array(groups * 10**15, 45),
    ],
)
@pytest.mark.parametrize("form", ["C", "Dask"])
def test_groups_of_any_type(rng, labelled, form):
    (X, y), groups = uneven_noise(rng), rng.integers(30, size=200)
    found = vf.LinearRegression().fit(X, y).summary(FORMS[form](X), y, groups=labelled(groups))
    expected = sm.OLS(y, sm.add_constant(X)).fit(**of_statsmodels("cluster", groups))
    assert_allclose(found.standard_errors, expected.bse)


@pytest.mark.parametrize("kind", ["HC3", "cluster"])
def test_many_rows_and_groups_on_any_threads(rng, kind):
    (X, y), groups = uneven_noise(rng, 60_000, 20), rng.integers(25_000, size=60_000)
    model = vf.LinearRegression().fit(X := X.astype(np.float32), y)
    found = model.summary(X, y, **asked(kind, groups))
    expected = sm.OLS(y, sm.add_constant(X.astype(float))).fit(**of_statsmodels(kind, groups))
    assert_same_covariance(found.covariance, expected.cov_params())
    with threadpool_limits(1):
        assert (model.summary(X, y, **asked(kind, groups)).covariance == found.covariance).all()


def test_groups_of_a_shuffled_dask_frame_stay_with_their_rows(rng):
    X, y = uneven_noise(rng)
    table = pd.DataFrame(X, columns=list("abc")).assign(y=y, firm=rng.integers(30, size=200))
    table["kind"] = pd.Categorical(rng.choice(list("uvw"), 200))
    frame, columns = dd.from_pandas(table, 4).shuffle("a"), ["a", "b", "kind"]
    model = vf.LinearRegression().fit(frame[columns], frame.y)
    found = model.summary(frame[columns], frame.y, groups=frame.firm)
    expected = sm.OLS.from_formula("y ~ a + b + kind", table).fit(
        **of_statsmodels("cluster", table.firm), use_t=True
    )
    assert_allclose(found.standard_errors, expected.bse.iloc[[0, 3, 4, 1, 2]])
    ends = found.interval(dd.from_pandas(table[columns], 3)).compute()
    assert_allclose(ends, prediction(expected, table).conf_int())


def test_rows_and_groups_of_no_weight_do_not_count(rng):
    (X, y), groups = uneven_noise(rng), rng.integers(30, size=200)
    kept = groups > 4
    found = vf.LinearRegression().fit(X, y, kept).summary(X, y, kept, groups=groups)
    expected = sm.OLS(y[kept], sm.add_constant(X[kept])).fit(
        **of_statsmodels("cluster", groups[kept])
    )
    assert_allclose(found.standard_errors, expected.bse)
    assert (found.n_groups, found.n_rows) == (25, kept.sum())


def test_new_rows_may_have_weights(rng):
    (X, y), weights = uneven_noise(rng), rng.exponential(size=200)
    found = vf.LinearRegression().fit(X, y, weights).summary(X, y, weights)
    ends = sm.WLS(y, sm.add_constant(X), weights).fit().get_prediction().conf_int(obs=True)
    assert_allclose(found.interval(X, "prediction", weights), ends)


def covered(summary, truth):
    low, high = summary.confidence_intervals.T
    return (low <= truth) & (truth <= high)


def simulate_uneven_noise(rng):
    x = rng.normal(size=(200, 1))
    y = 2 * x[:, 0] + x[:, 0] * rng.normal(size=200)
    return covered(vf.LinearRegression().fit(x, y).summary(x, y, cov_type="HC3"), [0, 2])


def simulate_clusters(rng):
    groups = np.arange(400) // 8
    x, noise = (rng.normal(size=50)[groups] + rng.normal(size=400) for _ in range(2))
    x, y = x[:, None], x + noise
    return covered(vf.LinearRegression().fit(x, y).summary(x, y, groups=groups), [0, 1])


def simulate_balanced_classes(rng):
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + rng.logistic(size=3000) > 3
    model = vf.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y)
    return covered(model.summary(X, y), 0)[2:]


def simulate_new_rows(rng):
    x = rng.uniform(1990, 2020, (13, 1))
    mean = ((x[:, 0] - 2000) / 10) ** 3
    y = mean + rng.normal(size=13)
    summary = vf.PolynomialRegression(3).fit(x[1:], y[1:]).summary(x[1:], y[1:])
    ends = [summary.interval(x[:1], kind)[0] for kind in ("confidence", "prediction")]
    return [low <= value <= high for (low, high), value in zip(ends, [mean[0], y[0]], strict=True)]


def simulate_probabilities(rng):
    x = rng.normal(size=(400, 1))
    y = (x * [0, 1, -1] + rng.gumbel(size=(400, 3))).argmax(axis=1)
    low, high = vf.LogisticRegression(C=np.inf).fit(x, y).summary(x, y).interval([[1.0]])[0].T
    return (low <= special.softmax([0, 1, -1])) & (special.softmax([0, 1, -1]) <= high)


@pytest.mark.parametrize(
    "simulate",
    [
        simulate_uneven_noise,
        simulate_clusters,
        simulate_balanced_classes,
        simulate_new_rows,
        simulate_probabilities,
    ],
)
def test_intervals_cover_what_they_say(rng, simulate):
    # Three standard errors of a share of 1,000.
    assert_allclose(np.mean([simulate(rng) for _ in range(1000)], axis=0), 0.95, atol=0.021)
