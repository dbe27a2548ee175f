"""Cells, vertices and predictions, against brute force and SciPy's Qhull."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull, Delaunay, Voronoi
from scipy.spatial.distance import cdist

from vorofit.datasets import hexagonal_lattice
from vorofit.voronoi import agreement, diagram, power_diagram

BOX = (-2, 2, -1, 3)
ANGLES = 2 * np.pi * np.arange(60) / 60
RING = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SQUARE_LATTICE = np.indices((6, 6)).reshape(2, -1).T
ROTATION = np.array([[np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])


def area(polygon):
    """The shoelace formula: positive for anticlockwise corners."""
    x, y = (polygon - polygon[:1]).T
    return (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2


def assert_partition(cells, box, scores, rtol=1e-9):
    """The cells fill the box, and a point just inside each corner has the cell's class."""
    areas = np.array([area(cell) for cell in cells])
    assert_allclose(areas.sum(), (box[1] - box[0]) * (box[3] - box[2]), rtol=rtol)
    for index, cell in enumerate(cells):
        if len(cell):
            assert areas[index] > 0
            inside = cell + 0.01 * (cell.mean(axis=0) - cell)
            assert (scores(inside).argmax(axis=1) == index).all()


def nearness(sites, weights=0):
    return lambda X: weights - cdist(X, sites, "sqeuclidean")


@pytest.mark.parametrize("seed", range(20))
def test_weighted_cells_partition_the_box(seed):
    random = np.random.default_rng(seed)
    sites = random.normal(size=(1 + 3 * seed, 2))
    weights = random.normal(size=len(sites)) * (seed % 3) / 4
    result = diagram(sites, weights)
    assert_partition(result.cells(BOX), BOX, nearness(sites, weights))
    X = random.normal(size=(300, 2))
    assert_array_equal(result.predict(X), nearness(sites, weights)(X).argmax(axis=1))


@pytest.mark.parametrize("seed", range(30))
def test_integer_classifiers_full_of_ties_partition_the_box(seed):
    random = np.random.default_rng(seed)
    coef, intercept = random.integers(-2, 3, (2 + seed, 2)), random.integers(-1, 2, 2 + seed)
    result = power_diagram(coef, intercept)
    assert_partition(result.cells(BOX), BOX, lambda X: X @ coef.T + intercept)
    X = SQUARE_LATTICE - 3
    assert_array_equal(result.predict(X), (X @ coef.T + intercept).argmax(axis=1))
    top = np.sort(result.vertices @ coef.T + intercept, axis=1)[:, -3:]
    assert_allclose(top - top[:, :1], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("sites", "areas"),
    [
        ([[5, 5]], [16]),
        ([[-1, 0], [0, 0]], [6, 10]),
        ([[-1, 0], [1, 0], [0, 0]], [6, 6, 4]),
        ([[-1, 0], [1, 0], [-1, 0]], [8, 8, 0]),
        ([[0, 0], [0, 0]], [16, 0]),
        ([[0, 0], [4, 0]], [16, 0]),
    ],
    ids=["one", "two", "collinear", "duplicate", "all equal", "border on the box"],
)
def test_degenerate_sites(sites, areas):
    result = diagram(sites)
    cells = result.cells(BOX)
    assert [area(cell) for cell in cells] == areas
    assert [cell.shape for cell in cells] == [(4 if size else 0, 2) for size in areas]
    assert result.vertices.shape == (0, 2)


@pytest.mark.parametrize("outliers", [[], [[0, 0]]])
def test_a_tight_cluster_far_from_the_origin(outliers):
    cluster = 1e6 + np.random.default_rng(0).uniform(-0.01, 0.01, (30, 2))
    sites = np.vstack([cluster, np.reshape(outliers, (-1, 2))])
    for box in [(1e6 - 0.02, 1e6 + 0.02) * 2, (-1e7, 1e7) * 2]:
        cells = diagram(sites).cells(box)
        assert all(len(cell) for cell in cells[:30])
        assert_partition(cells, box, nearness(sites), rtol=1e-6)
    assert len(diagram(cluster).vertices) == len(Voronoi(cluster - 1e6).vertices)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("centre", "size"), [(1e6, 1e-2), (1e3, 1e-4), (1e9, 10)])
def test_a_cluster_beside_an_outlier_keeps_every_vertex(seed, centre, size):
    sites = np.vstack([centre + np.random.default_rng(seed).uniform(-size, size, (12, 2)), [0, 0]])
    exact = np.vectorize(Fraction)(sites)
    squares, expected = (exact**2).sum(axis=1), {}
    for triple in combinations(range(13), 3):
        (a, b), (c, d) = 2 * (exact[[*triple[1:]]] - exact[triple[0]])
        e, f = squares[[*triple[1:]]] - squares[triple[0]]
        point = np.array([e * d - b * f, a * f - e * c]) / (a * d - b * c)
        distances = ((exact - point) ** 2).sum(axis=1)
        if distances.min() == distances[triple[0]]:
            expected[triple] = point.astype(float)
    result = diagram(sites)
    assert set(map(tuple, np.sort(result.triangles))) == set(expected)
    assert_allclose(
        result.vertices - centre, np.unique([*expected.values()], axis=0) - centre, 1e-5
    )


@pytest.mark.parametrize("others", [0, 3000])
def test_close_sites_are_told_apart_from_afar(others):
    sites = np.vstack([[[0, 0.001], [0, 0.002]], -1 - np.random.default_rng(0).random((others, 2))])
    assert_array_equal(
        diagram(sites).predict([[1e6, 0.002], [1e6, 0.001], [1e6, 0.0016]]), [1, 0, 1]
    )


def test_equal_weights_change_nothing():
    sites = 1e-7 * np.random.default_rng(0).random((12, 2))
    assert_allclose(
        diagram(sites, np.ones(12)).vertices, np.unique(Voronoi(sites * 1e7).vertices, axis=0) / 1e7
    )


def test_sites_one_rounding_apart_do_not_overlap():
    sites = np.random.default_rng(1).normal(size=(20, 2))
    cells = diagram(np.vstack([sites, np.nextafter(sites, 9)])).cells(BOX)
    assert_allclose(sum(map(area, cells)), 16)


@pytest.mark.parametrize("units", [(1e5, 1e5), (1e-4, 1e-4), (1e9, 1e-4)])
def test_units_of_the_columns_do_not_matter_to_a_classifier(units):
    random = np.random.default_rng(2)
    coef, intercept = random.normal(size=(9, 2)), random.normal(size=9)
    plain, scaled = power_diagram(coef, intercept), power_diagram(coef / units, intercept)
    areas = [area(cell / units) for cell in scaled.cells(BOX * np.repeat(units, 2))]
    assert_allclose(areas, [area(cell) for cell in plain.cells(BOX)], atol=1e-9)
    assert_allclose(scaled.vertices / units, plain.vertices)


def test_a_thousand_classes():
    sites = np.random.default_rng(3).uniform(-1, 2, (1000, 2))
    cells = power_diagram(2 * sites, -(sites**2).sum(axis=1)).cells(BOX)
    assert all(len(cell) for cell in cells)
    assert_partition(cells, BOX, nearness(sites))


def test_a_class_that_wins_only_on_a_line_is_empty():
    cells = power_diagram([[0.1, 0.7], [0.2, 0.4], [0.3, 0.1]], [0, 0, 0]).cells(BOX)
    assert [len(cell) > 0 for cell in cells] == [True, False, True]


@pytest.mark.parametrize(("coef", "intercept"), [([[2, 0]], [-2]), ([[2, 0]], -2.0)])
def test_binary_classifier(coef, intercept):
    result = power_diagram(coef, intercept)
    assert [area(cell) for cell in result.cells(BOX)] == [12, 4]
    assert_array_equal(result.predict([[0, 0], [1, 0], [2, 0]]), [0, 0, 1])


@pytest.mark.parametrize("n_dimensions", [1, 2, 7])
def test_sites_and_weights_describe_the_classifier(n_dimensions):
    random = np.random.default_rng(4)
    coef, intercept = random.normal(size=(9, n_dimensions)), random.normal(size=9)
    X = random.normal(size=(500, n_dimensions))
    result, expected = power_diagram(coef, intercept), (X @ coef.T + intercept).argmax(axis=1)
    assert_array_equal(result.predict(X), expected)
    assert_array_equal(nearness(result.sites, result.weights)(X).argmax(axis=1), expected)


def test_ties_go_to_the_first_site():
    sites = np.random.default_rng(5).permutation(2 * SQUARE_LATTICE)
    X = np.indices((11, 11)).reshape(2, -1).T
    assert_array_equal(diagram(sites).predict(X), cdist(X, sites).argmin(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_vertices_and_triangles_match_qhull(seed):
    sites = np.random.default_rng(seed).normal(size=(4 + 20 * seed, 2))
    result = diagram(sites)
    assert_allclose(result.vertices, np.unique(Voronoi(sites).vertices, axis=0), atol=1e-9)
    assert set(map(frozenset, result.triangles)) == set(map(frozenset, Delaunay(sites).simplices))


@pytest.mark.parametrize("offset", [0, 1000.1])
@pytest.mark.parametrize(
    ("sites", "n_vertices"),
    [
        (RING, 1),
        (0.1 * SQUARE_LATTICE, 25),
        (0.1 * SQUARE_LATTICE @ ROTATION, 25),
        (hexagonal_lattice(5), 32),
        (np.arange(9)[:, None] * [0.1, 0.7], 0),
    ],
    ids=["ring", "lattice", "turned lattice", "hexagonal", "line"],
)
def test_rounding_neither_splits_nor_invents_vertices(sites, n_vertices, offset):
    sites = sites + offset
    result = diagram(sites)
    assert len(result.vertices) == n_vertices
    box = np.add(BOX, offset)
    assert_partition(result.cells(box), box, nearness(sites))
    if n_vertices:
        covered = sum(abs(area(triangle)) for triangle in sites[result.triangles])
        assert_allclose(covered, ConvexHull(sites - offset).volume)


def test_inputs_are_neither_changed_nor_shared():
    sites, weights = np.eye(2), np.zeros(2)
    results = diagram(sites, weights), power_diagram(sites, weights)
    sites[:], weights[:] = 7, [0, 9]
    assert [result.predict([[1, 0]])[0] for result in results] == [0, 0]


def test_agreement_counts_the_rows_that_match():
    X = [[0.0], [0.9], [1.5], [3.0]]  # the classifier switches at 1, the sites at 2
    assert agreement([[0], [4]], [[1]], [-1], X) == 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagram([[0, np.nan]]), "sites"),
        (lambda: diagram([[0, 0]], [1, 2]), "weights has 2 values"),
        (lambda: power_diagram(np.eye(3), [0, 0]), "intercept has 2 values"),
        (lambda: power_diagram(np.eye(2), [0, np.inf]), "intercept"),
        (lambda: diagram(np.eye(3)).cells(BOX), "3 dimensions"),
        (lambda: diagram(np.eye(3)).vertices, "3 dimensions"),
        (lambda: diagram(np.eye(2)).cells((0, 0, 1, 1)), "bounds must be"),
        (lambda: diagram(np.eye(2)).cells((0, np.inf, 0, 1)), "bounds"),
        (lambda: diagram(np.eye(2)).predict(np.eye(3)), "X has 3 columns"),
        (lambda: diagram(np.eye(2)).predict([[1e200, 0]]), "overflow"),
        (lambda: agreement(np.eye(2), np.ones((3, 2)), 0, np.eye(2)), "one site a class"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
