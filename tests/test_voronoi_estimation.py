"""Exact sites, anchors, the pair system and the search for approximate sites."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from vorofit.datasets import make_grid
from vorofit.voronoi import linear_system
from vorofit.voronoi import voronoi_estimation_from_lr as estimate
from vorofit.voronoi._search import SoftAgreement

TRIANGLE = [[-2.5, 4.0], [0.5, -1.6], [1.2, -1.8]], [0.8, 1.2, -2.2]


def share(sites, coef, intercept, X):
    return np.mean(cdist(X, sites).argmin(axis=1) == (X @ np.transpose(coef) + intercept).argmax(1))


def classifier_of(sites, random):
    """Scores with the sites' Voronoi diagram, disguised by a scale and a common linear term."""
    coef = 3 * sites + random.normal(size=sites.shape[1])
    return coef, -1.5 * (sites**2).sum(axis=1) + random.normal()


def inexact_problem(n_classes=9, n_dimensions=2):
    random = np.random.default_rng(0)
    coef, intercept = classifier_of(random.normal(size=(n_classes, n_dimensions)), random)
    intercept += 0.3 * random.normal(size=n_classes)
    return coef, intercept, random.uniform(-2, 2, (2000, n_dimensions))


@pytest.mark.parametrize("given_points", [True, False])
@pytest.mark.parametrize("n_dimensions", [1, 2, 3, 10])
@pytest.mark.parametrize("n_classes", [2, 3, 4, 5, 30])
def test_a_voronoi_classifier_gets_exact_sites(n_classes, n_dimensions, given_points):
    random = np.random.default_rng(n_classes)
    truth = 50 + random.normal(size=(n_classes, n_dimensions))
    coef, intercept = classifier_of(truth, random)
    X = 50 + random.normal(size=(1000, n_dimensions))
    sites = estimate(coef, intercept, X=X if given_points else None)
    assert share(sites, coef, intercept, 50 + 5 * (X - 50)) == 1
    if n_classes > n_dimensions + 1:
        assert_allclose(sites, truth, atol=1e-6)
    elif given_points:
        assert np.abs(sites - 50).max() < 6


@pytest.mark.parametrize("seed", range(20))
def test_any_classifier_with_few_classes_is_exact(seed):
    random = np.random.default_rng(seed)
    n_dimensions = 1 + seed % 5
    units = 10.0 ** random.integers(-1, 2, n_dimensions) * 10.0 ** random.integers(-5, 6)
    coef = random.normal(size=(random.integers(2, n_dimensions + 2), n_dimensions)) / units
    intercept = random.normal(size=len(coef))
    X = random.normal(size=(500, n_dimensions)) * units
    assert share(estimate(coef, intercept, X=X[: seed + 1]), coef, intercept, X) == 1


@pytest.mark.parametrize("columns", [2, 4])
@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("unit", [1e-8, 1e4, 1e8, 1e12])
@pytest.mark.parametrize("given_points", [True, False])
def test_unlike_units_give_exact_sites_or_say_why_not(columns, column, unit, given_points):
    X, y = load_iris(return_X_y=True)
    model, units = (
        LogisticRegression(max_iter=999).fit(X[:, :columns], y),
        unit ** np.eye(columns)[column],
    )
    problem = model.coef_ / units, model.intercept_, X[:, :columns] * units
    try:
        outcome = share(estimate(*problem[:2], X=problem[2] if given_points else None), *problem)
    except ValueError as error:
        outcome = str(error)
    may_fail = unit in (1e-8, 1e12) or (columns == 2 and unit != 1e4)
    assert outcome == 1 or (may_fail and "these units" in str(outcome))


@pytest.mark.parametrize("unit", [100, 1e4, 1e6])
def test_many_classes_in_unlike_units(unit):
    X, y = make_grid(random_state=0)
    model = LogisticRegression(max_iter=999).fit(X, y)
    problem = model.coef_ / [unit, 1], model.intercept_, X * [unit, 1]
    assert share(estimate(*problem[:2], X=problem[2]), *problem) > 0.95


def test_cones_leave_the_scale_free():
    angles = np.array([0, 0.5, 2, 3, 4, 5.5])
    coef = np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.random.default_rng(0).normal(size=(2000, 2))
    assert share(estimate(coef, np.zeros(6)), coef, 0, X) == 1


def test_binary_sites_mirror_each_other_near_the_points():
    X = np.random.default_rng(0).normal([1, 40], size=(200, 2))
    sites = estimate([[2, 0]], [-2], X=X)
    assert sites[0, 0] < 1 < sites[1, 0]
    assert_allclose(sites.mean(axis=0), [1, X[:, 1].mean()])


def test_a_solution_with_negative_scale_is_not_returned():
    truth = np.array([[0, 0], [2, 0], [-1, 2], [-1, -2.0]])
    coef, intercept = truth, (truth**2).sum(axis=1) / 2  # the farthest site of -truth wins
    X = np.random.default_rng(0).uniform(-4, 4, (2000, 2))
    assert share(estimate(coef, intercept, X=X), coef, intercept, X) > 0.99


@pytest.mark.parametrize(
    ("coef", "intercept"),
    [([[0, 0]], [0]), ([[0, 0]], [1]), ([[1, 0], [1, 0], [0, 1]], [0, 1, 0]), (np.ones((3, 2)), 0)],
)
def test_repeated_and_constant_scores(coef, intercept):
    X = np.random.default_rng(0).normal(size=(500, 2))
    sites = estimate(coef, intercept, X=X)
    if len(coef) == 1:
        coef, intercept = [[0, 0], *coef], [0, *intercept]
    assert share(sites, coef, intercept, X) == 1


@pytest.mark.parametrize(
    ("problem", "C", "D", "cl"),
    [
        (TRIANGLE, [1, 0], 3, 0),
        (TRIANGLE, [0, -2], 5, 2),
        ((np.eye(3), [0, 1, 2]), [1, 0, 0], -40, 0),
        ((np.eye(3), [0, 1, 2]), [1, 1, 1], 7, 1),
    ],
)
def test_exact_sites_meet_the_anchor(problem, C, D, cl):
    sites = estimate(*problem, C, D, cl)
    assert_allclose(sites[cl] @ C, D)
    assert share(sites, *problem, np.random.default_rng(0).normal(3, 4, (2000, len(C)))) == 1


def test_an_anchor_is_refused_with_the_reason():
    with pytest.raises(ValueError, match=r"wrong side.*below"):
        estimate(*TRIANGLE, [1, 0], 6)
    truth = np.array([[0, 0], [2, 0], [-1, 2], [-1, -2.0]])
    problem = classifier_of(truth, np.random.default_rng(0))
    assert_allclose(estimate(*problem, [1, 0], 2, 1), truth, atol=1e-12)
    with pytest.raises(ValueError, match="cannot be met"):
        estimate(*problem, [1, 0], 2.5, 1)


def test_the_search_keeps_to_the_anchor():
    coef, intercept, X = inexact_problem()
    free = estimate(coef, intercept, X=X)
    level = free[3] @ [1, 2] + 0.05
    sites = estimate(coef, intercept, [1, 2], level, 3, X=X)
    assert_allclose(sites[3] @ [1, 2], level)
    assert share(sites, coef, intercept, X) > share(free, coef, intercept, X) - 0.02


@pytest.mark.parametrize("n_dimensions", [2, 4])
def test_the_search_is_repeatable_and_reports_its_progress(n_dimensions, capsys):
    coef, intercept, X = inexact_problem(n_dimensions=n_dimensions)
    sites = estimate(coef, intercept, X=X)
    assert capsys.readouterr().out == ""
    assert_array_equal(estimate(coef, intercept, X=X, verbose=True), sites)
    reports = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert reports == sorted(reports)
    assert reports[-1] == pytest.approx(share(sites, coef, intercept, X), abs=1e-4)
    assert reports[-1] > max(
        0.95, share(estimate(coef, intercept, X=X, max_iter=0), coef, intercept, X)
    )


def test_a_class_that_never_wins_takes_no_point():
    coef, intercept, X = inexact_problem()
    intercept[4] -= 1000
    sites = estimate(coef, intercept, X=X)
    assert 4 not in cdist(X, sites).argmin(axis=1)
    assert share(sites, coef, intercept, X) > 0.95


def test_the_search_ignores_the_origin_and_the_unit_of_length():
    coef, intercept, X = inexact_problem()
    plain = share(estimate(coef, intercept, X=X), coef, intercept, X)
    moved = 1e4 * coef, intercept - 1e4 * coef @ [300, 300], 300 + X / 1e4
    assert share(estimate(*moved[:2], X=moved[2]), *moved) == pytest.approx(plain, abs=0.01)


def test_the_gradient_of_the_search_matches_finite_differences():
    random = np.random.default_rng(0)
    sites, X = random.normal(size=(5, 3)), random.normal(size=(200, 3))
    objective = SoftAgreement(X, random.choice([0, 1, 3, 4], 200), np.array([1, 0.5, 0.8]))
    nudges = 1e-3 * np.eye(15).reshape(15, 5, 3)
    ahead, behind = (
        np.array([objective.loss_and_gradient(sites + sign * nudge, 3)[0] for nudge in nudges])
        for sign in (1, -1)
    )
    expected = (ahead - behind) / 2e-3
    assert_allclose(objective.loss_and_gradient(sites, 3)[1].ravel(), expected, atol=1e-4)


def test_agreement_on_the_reference_cases(reference_data):
    random = np.random.default_rng(0)
    shares = []
    for line in (reference_data / "voronoi-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        problem = case["coef"], case["intercept"]
        X = random.uniform(case["bounds"][::2], case["bounds"][1::2], (54_000, 2))
        sites = estimate(*problem, X=X[:4000])
        shares.append(share(sites, *problem, X[4000:]))
        assert pdist(sites / X.std(axis=0)).min() > 0.08
        assert shares[-1] >= case["mlstatpy_agreement"] - 0.005
        if case["layout"] == "grid":
            assert share(estimate(*problem), *problem, X) >= case["mlstatpy_agreement"]
    assert len(shares) == 8
    assert np.mean(shares) >= 0.97


@pytest.mark.parametrize(
    "truth",
    [
        np.random.default_rng(0).normal(size=(7, 4)),
        np.array([[0, 0], [1, 0], [0, 2], [3, 3.0]]),
        np.array([[0], [1], [3.0]]),
    ],
    ids=["four dimensions", "borders along the axes", "one dimension"],
)
def test_the_pair_system_determines_the_sites(truth):
    matrix, right_side = linear_system(truth, -(truth**2).sum(axis=1) / 2)
    assert_allclose(np.linalg.lstsq(matrix, right_side)[0], truth.ravel(), atol=1e-9)
    n_dimensions = truth.shape[1]
    for pair in matrix.reshape(-1, n_dimensions, truth.size):
        assert np.linalg.matrix_rank(pair) == n_dimensions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": [1, 0]}, "both C and D"),
        ({"C": [0, 0], "D": 1}, "C is zero"),
        ({"C": [1, 0, 0], "D": 1}, "C has 3 values"),
        ({"C": [1, 0], "D": np.nan}, "D"),
        ({"C": [1, 0], "D": 3, "cl": 3}, "cl must be"),
        ({"X": np.eye(3)}, "X has 3 columns"),
        ({"max_iter": -1}, "max_iter"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        estimate(*TRIANGLE, **arguments)
