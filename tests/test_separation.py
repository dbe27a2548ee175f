"""Fits without a unique, finite optimum say why; Firth's method gives them one."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import classification
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning

import vorofit as vf

FORMS = [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (170, -1))]


def diagnoses(X, y, **parameters):
    """Of the fit, of its summary, and of the summaries of two penalised fits."""
    with pytest.warns(ConvergenceWarning, match="separation") as caught:
        models = [vf.LogisticRegression(C=np.inf, **parameters).fit(X, y)]
    found = [str(caught[0].message)]
    for model in models + [vf.LogisticRegression(C=C, **parameters).fit(X, y) for C in (1, 1e5)]:
        with pytest.raises(ValueError, match="separated") as error:
            model.summary(X, y)
        found.append(str(error.value))
    return found


@pytest.mark.parametrize("as_dummies", [False, True])
def test_titanic(reference_data, as_dummies):
    table = pd.read_csv(reference_data / "tables" / "titanic.csv")
    X = table[["fare", "sex", "sibsp"]].astype({"sex": "category", "sibsp": "category"})
    X = pd.get_dummies(X, drop_first=True) if as_dummies else X
    levels = "'sibsp_5' or 'sibsp_8'" if as_dummies else "'sibsp[5]' or 'sibsp[8]'"
    for message in diagnoses(X, table["survived"]):
        assert f"because class 1 never occurs with {levels}." in message
        assert "firth=True" in message
    summary = (
        vf.LogisticRegression(C=np.inf, firth=True)
        .fit(X, table["survived"])
        .summary(X, table["survived"])
    )
    assert summary.standard_errors.max() < 2


def test_a_reference_level(reference_data):
    table = pd.read_csv(reference_data / "tables" / "Wage.csv")
    X, y = (
        table[["age", "year", "education"]].astype({"education": "category"}),
        table["wage"] > 250,
    )
    for message in diagnoses(X, y):
        assert "class True never occurs with 'education[1. < HS Grad]'." in message
    for message in diagnoses(pd.get_dummies(X, drop_first=True), y):
        assert "omitted level" in message
        assert message.count("'education_") == 4
        assert "'age'" not in message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("columns", [6, 40])
def test_only_the_columns_that_separate_are_named(rng, form, fit_intercept, columns):
    units = np.geomspace(1e-2, 1e2, columns)
    X = rng.normal(size=(500, columns))
    for y, cause in [
        (X[:, 3] > fit_intercept, "a threshold on 'x3' alone sets a class apart."),
        (X[:, 1] - X[:, 4] > fit_intercept, "a combination of 'x1' and 'x4' sets rows apart."),
    ]:
        for message in diagnoses(form(X * units), y, fit_intercept=fit_intercept)[:2]:
            assert f"because {cause}" in message


@pytest.mark.parametrize("form", FORMS)
def test_the_omitted_level_of_many_dummies(rng, form):
    levels = rng.integers(25, size=2000)
    X = np.column_stack([rng.integers(2, size=2000), np.eye(25)[levels, 1:]])
    for message in diagnoses(form(X), rng.integers(2, size=2000) * (levels > 0))[:2]:
        assert "class 1 never occurs at the omitted level of the dummies 'x1', 'x2'" in message


def test_a_class_of_no_weight_without_an_intercept(rng):
    X, y = classification(rng, 200, 2, 3, strength=1)
    with pytest.raises(ValueError, match="class 0 has no weight"):
        vf.LogisticRegression(C=np.inf, fit_intercept=False).fit(X, y, y > 0).summary(X, y, y > 0)


def test_firth_ignores_the_scale_of_sampling_weights(rng):
    (X, y), weights = classification(rng, 60, 2, strength=1), rng.exponential(size=60)
    weights /= weights.mean()
    model = vf.LogisticRegression(C=np.inf, firth=True).fit(X, y, weights / 1000)
    lowest = optimize.minimize(firth_objective, np.zeros(3), (np.c_[np.ones(60), X], y, weights))
    assert_allclose(model.summary(X, y, weights / 1000).estimates, lowest.x, atol=1e-4)


def test_firth_is_not_drawn_to_a_worse_optimum_by_an_outlier():
    X = np.c_[
        [0.3, 1.9, 5.3, 4.2, 75.3, 0.2, 0.5, 0.6, 1.2, 0.8, 1.4, 0.3],
        [-0.3, -2, 0.9, -1.6, -1.1, -1, -0.8, 2, 0.6, -0.2, -1.5, -0.3],
    ]
    model = vf.LogisticRegression(C=np.inf, firth=True).fit(X, y := np.arange(12) == 4)
    lowest = optimize.minimize(
        firth_objective, np.zeros(3), (np.c_[np.ones(12), X], y, np.ones(12))
    )
    assert_allclose(model.coef_[0], lowest.x[1:], atol=1e-4)


def test_more_columns_than_rows(rng):
    with pytest.warns(ConvergenceWarning, match="many columns.*too few rows"):
        vf.LogisticRegression(C=np.inf).fit(rng.normal(size=(150, 200)), np.arange(150) % 2)


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_a_level_that_lacks_one_class_of_several(rng, multi_class):
    X, y = classification(rng, 300, 2, 3, strength=1)
    X = np.column_stack([X, (y != 1) & (rng.random(300) < 0.2)])
    for message in diagnoses(X, np.array(["ant", "bee", "fly"])[y], multi_class=multi_class):
        assert "because class 'bee' never occurs with 'x2'." in message
        assert "firth" not in message


@pytest.mark.parametrize(
    "model", [vf.LinearRegression(), vf.LogisticRegression(C=np.inf)], ids=repr
)
@pytest.mark.parametrize("classes", [2, 3])
def test_dependent_columns_are_named_with_a_remedy_that_works(rng, model, classes):
    X, y = classification(rng, 300, 3, classes, strength=1)
    X = pd.DataFrame(X * [1, 1e4, 1e-3], columns=["a", "b", "other"])
    X = X.assign(total=X.a + X.b, same=0.3).join(pd.get_dummies(rng.choice(list("uvw"), 300)))
    with pytest.raises(ValueError, match="dependent") as error:
        model.fit(X, y).summary(X, y)
    causes, remedy = str(error.value).split("Drop")
    assert "'other'" not in causes
    assert all(repr(name) in causes for name in ["a", "b", "total", "same", *"uvw"])
    X = X[[name for name in X if repr(name) not in remedy]]
    assert len(model.fit(X, y).summary(X, y).names) % 6 == 0


@pytest.mark.parametrize(
    "model", [vf.LinearRegression(), vf.LogisticRegression(C=np.inf)], ids=repr
)
@pytest.mark.parametrize("copies", [16, 17, 30])
def test_many_dependences_are_all_counted(rng, model, copies):
    X, y = np.tile(rng.normal(size=(600, copies)), 2), rng.integers(2, size=600)
    with pytest.raises(ValueError, match="dependent") as error:
        model.fit(X, y).summary(X, y)
    pairs = re.findall(r"'x(\d+)' follows from 'x(\d+)';", str(error.value))
    assert [abs(int(left) - int(right)) for left, right in pairs] == [copies] * 5
    dropped = re.search(r"Drop (.*?)(?: and (\d+) more)? and refit", str(error.value))
    assert dropped[1].count("'x") + int(dropped[2] or 0) == copies


def test_too_high_a_degree(rng):
    x, y = rng.integers(3, size=(50, 1)), rng.normal(size=50)
    with pytest.raises(ValueError, match=r"'x0\^3'.*Lower the degree"):
        vf.PolynomialRegression(3).fit(x, y).summary(x, y)


def firth_objective(theta, design, y, weights):
    scores = design @ theta
    curvatures = weights * special.expit(scores) * special.expit(-scores)
    loss = weights @ np.logaddexp(0, np.where(y, -scores, scores))
    return loss - np.linalg.slogdet(design.T * curvatures @ design)[1] / 2


def test_firth_on_endometrial_cancer(reference_data):
    table = pd.read_csv(reference_data / "tables" / "endometrial.csv")
    X, y = table[["NV", "PI", "EH"]], table["HG"]
    model = vf.LogisticRegression(C=np.inf, firth=True).fit(X, y)
    summary = model.summary(X, y)
    assert model.gap_ == np.inf
    assert_allclose(summary.estimates, [3.774560, 2.929273, -0.034752, -2.604164], atol=1e-6)
    assert_allclose(summary.standard_errors, [1.488692, 1.550764, 0.039578, 0.776018], atol=1e-6)
    data = np.column_stack([np.ones(79), X]), y.to_numpy(), np.ones(79)
    null = optimize.minimize_scalar(lambda b: firth_objective(b * np.eye(4)[0], *data)).fun
    gain = null - firth_objective(summary.estimates, *data)
    assert summary.test.statistic == pytest.approx(2 * gain)
    with pytest.raises(ValueError, match=r"separated.*nonrobust"):
        model.summary(X, y, cov_type="HC0")


@pytest.mark.parametrize("seed", range(24))
def test_firth_reaches_a_minimum_in_any_units(seed):
    rng = np.random.default_rng(seed)
    rows, columns, fit_intercept = rng.choice([8, 30, 400]), rng.integers(1, 5), seed % 4 > 0
    X = rng.normal(size=(rows, columns))
    y = X.sum(axis=1) * rng.choice([1, 1e9]) + rng.logistic(size=rows) > 0
    y[:2], weights = [False, True], rng.integers(1, 4, rows)
    X[:2] = [[-1], [1]]
    units, origin = 10.0 ** rng.integers(-6, 7, columns), 1e4 * fit_intercept
    model = vf.LogisticRegression(C=np.inf, firth=True, fit_intercept=fit_intercept)
    model.fit(FORMS[seed % 3]((X + origin) * units), y, weights)
    theta = np.append(model.coef_ * units, model.intercept_ + origin * model.coef_ @ units)
    design = np.column_stack([X, np.ones(rows)])[:, : columns + fit_intercept]
    theta, data = theta[: design.shape[1]], (design, y, weights)
    lowest = optimize.minimize(firth_objective, theta + 0.01, data, "Nelder-Mead", tol=1e-9)
    assert firth_objective(theta, *data) <= lowest.fun + 1e-9


def test_firth_adds_a_half_to_each_cell():
    X, y = np.eye(3)[[0] * 5 + [1] * 4 + [2]][:, 1:], [0, 0, 0, 1, 1, 1, 1, 1, 1, 0]
    for columns in X, np.column_stack([X, X[:, 0], np.ones(10)]):
        model = vf.LogisticRegression(C=np.inf, firth=True).fit(columns, y)
        assert_allclose(model.predict_proba(columns)[[0, 5, 9], 1], [2.5 / 6, 4.5 / 5, 0.5 / 2])


@pytest.mark.parametrize(
    ("parameters", "classes", "words"),
    [
        ({"C": 1}, 2, "C=np.inf"),
        ({}, 3, "two classes"),
        ({"solver": "gd"}, 2, "solver"),
        ({"firth": "yes"}, 2, "'firth'"),
    ],
)
def test_what_firth_refuses(rng, parameters, classes, words):
    model = vf.LogisticRegression(**{"C": np.inf, "firth": True} | parameters)
    with pytest.raises(ValueError, match=words):
        model.fit(*classification(rng, 50, 2, classes))


def test_firth_warns_when_it_runs_out_of_iterations():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        vf.LogisticRegression(C=np.inf, firth=True, max_iter=1).fit(np.c_[:60], np.arange(60) > 29)
