"""The plots, read back from their rendered pixels and their artists."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.collections import LineCollection, PatchCollection, PathCollection, PolyCollection
from matplotlib.colors import ListedColormap
from numpy.testing import assert_allclose, assert_array_equal
from oracles import mixed_frame
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC

import vorofit as vf
from vorofit import datasets, plot
from vorofit.features import SquaredFeatures
from vorofit.linear_model._classifier import LinearClassifier
from vorofit.plot._style import palette, tint
from vorofit.voronoi import diagram, power_diagram

IRIS, SPECIES = datasets.load_iris_2d()
FOUR_SITES = np.array([[1, 1], [2, 4], [4, 1], [6, 3]])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def linear():
    return LogisticRegression().fit(IRIS, SPECIES)


@pytest.fixture(scope="module")
def five_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(101, 5))
    return dict(zip("abcde", X.T, strict=True)), (X @ random.normal(size=(5, 3))).argmax(axis=1)


def artists(ax, kind):
    return [artist for artist in ax.collections if type(artist) is kind]


def legend_colors(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {
        text.get_text(): handle.get_color()
        for text, handle in pairs
        if hasattr(handle, "get_color")
    }


def assert_regions_show(ax, predict):
    """At random points of the box, the colour is that of the predicted label in the legend."""
    colors = legend_colors(ax)
    for scatter in artists(ax, PathCollection):
        scatter.set_visible(False)
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    pixels = ax.transAxes.transform(np.random.default_rng(0).uniform(0.02, 0.98, (400, 2)))
    labels = predict(ax.transData.inverted().transform(pixels))
    expected = tint(np.array([colors[str(label)] for label in np.asarray(labels).tolist()]))
    columns, rows = pixels.astype(int).T
    # The others fall on the lines of the borders.
    assert np.mean(np.abs(image[rows, columns] - expected).max(axis=1) < 0.01) > 0.92
    assert len(set(labels)) > 1


def svg(ax):
    text = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text, format="svg")
    return text.getvalue()


@pytest.mark.parametrize("kind", [vf.LogisticRegression, SVC])
@pytest.mark.parametrize(
    "names",
    [np.arange(12), np.array([-1, 3, 100]), np.array(["z", "b", "k"]), np.array([True, False])],
)
def test_a_class_has_one_colour_in_regions_points_and_legend(kind, names):
    X, y = datasets.make_circle(len(names), n_per_class=8, random_state=0)
    y = names[y]
    classifier = kind().fit(X, y)
    shown = y != names[1]  # a class without points keeps its colour
    ax = plot.decision_regions(
        classifier, X[shown], y[shown], bounds=(-3, 4, -3, 4), resolution=150
    )
    colors = legend_colors(ax)
    assert list(colors) == [str(name) for name in sorted(names.tolist())]
    assert len(set(colors.values())) == len(names)
    faces = artists(ax, PathCollection)[0].get_facecolors()[:, :3]
    assert_allclose(faces, [colors[str(label)] for label in y[shown]])
    assert_regions_show(ax, classifier.predict)


def test_colours_never_repeat():
    assert len(np.unique(np.round(255 * palette(1000)), axis=0)) == 1000
    assert pdist(palette(20)).min() > 0.15


def test_a_linear_classifier_is_a_few_polygons(linear):
    ax = plot.decision_regions(linear, bounds=(4, 8, 2, 5))
    assert len(artists(ax, PolyCollection)[0].get_paths()) == 3
    assert ax.axis() == (4, 8, 2, 5)
    text = svg(ax)
    assert "<image" not in text
    assert len(text) < 20_000


def test_a_linear_svc_is_drawn_from_its_votes():
    classifier = SVC(kernel="linear").fit(IRIS, SPECIES)
    ax = plot.decision_regions(classifier, IRIS, SPECIES, resolution=150)
    assert_regions_show(ax, classifier.predict)


@pytest.mark.parametrize("units", [(1e5, 1e5), (1e-4, 1e-4), (1e5, 1e-4)])
def test_a_pipeline_is_drawn_in_the_units_of_its_input(units):
    X = IRIS * units
    steps = StandardScaler(), SquaredFeatures(), vf.LogisticRegression()
    classifier = make_pipeline(*steps).fit(X, SPECIES)
    ax = plot.decision_regions(classifier, X, SPECIES)
    assert_allclose(np.diff(ax.axis())[::2] / np.ptp(X, axis=0), 1.16)
    assert_regions_show(ax, classifier.predict)


@pytest.mark.parametrize(
    ("steps", "is_affine"),
    [
        ([StandardScaler()], True),
        ([RobustScaler(), PCA(2, whiten=True), "passthrough", MinMaxScaler()], True),
        ([make_pipeline(SimpleImputer(), StandardScaler()), SelectKBest(k=1)], True),
        ([make_column_transformer((StandardScaler(), [1]), remainder="passthrough")], True),
        ([make_union(PCA(1), FunctionTransformer())], True),
        (
            [
                FrozenEstimator(StandardScaler().fit(IRIS * [1, 30] + [0, 1000])),
                FeatureAgglomeration(),
            ],
            True,
        ),
        ([MinMaxScaler(clip=True)], False),
        ([StandardScaler(), Normalizer()], False),
        ([make_union(PCA(1), FunctionTransformer(np.square))], False),
        ([make_column_transformer((PowerTransformer(), [1]), remainder="passthrough")], False),
        ([type("Own", (StandardScaler,), {})()], False),
    ],
)
def test_affine_steps_keep_the_polygons(steps, is_affine, monkeypatch):
    X = IRIS * [1, 30] + [0, 1000]
    classifier = make_pipeline(*steps, vf.LogisticRegression()).fit(X, SPECIES)
    ax = plot.decision_regions(classifier, X, SPECIES)
    assert (not ax.images) == is_affine
    assert_regions_show(ax, classifier.predict)
    axes = np.linspace(4, 8, 50), np.linspace(1050, 1150, 40)
    expected = vf.reference.predict_mesh(classifier, *axes)
    if is_affine:
        corners = np.vstack([each.vertices for each in artists(ax, PolyCollection)[0].get_paths()])
        on_border = corners[~np.isin(corners, ax.axis()).all(axis=1)]
        leaders = np.sort(classifier.decision_function(on_border))[:, -2:]
        assert_allclose(np.diff(leaders), 0, atol=1e-9)
        monkeypatch.setattr(LinearClassifier, "predict", lambda *_: pytest.fail("a mesh of points"))
    assert_array_equal(vf.predict_mesh(classifier, *axes), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("last", [vf.LogisticRegression(), SVC()], ids=repr)
def test_text_and_missing_values(rng, frame, last):
    town, age = rng.choice(["ash", "elm", "elm"], 150).tolist(), IRIS[:, 0].copy()
    age[::9] = np.nan
    X = frame({"town": town, "age": age, "size": np.arange(150) % 5, "width": IRIS[:, 1]})
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), ["age", "size", "width"]
    columns = make_column_transformer(numbers, (OneHotEncoder(), ["town"]))
    classifier = make_pipeline(columns, last).fit(X, SPECIES)
    ax = plot.decision_regions(classifier, X, SPECIES, held={"size": 2}, resolution=100)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "width")
    assert ax.get_title() == "Slice at town = elm, size = 2"
    assert bool(ax.images) == isinstance(last, SVC)
    assert len(artists(ax, PathCollection)[0].get_offsets()) == 133

    def predict(points):
        own = {"town": ["elm"] * 400, "age": points[:, 0], "size": [2] * 400, "width": points[:, 1]}
        return classifier.predict(frame(own))

    assert_regions_show(ax, predict)


@pytest.mark.parametrize(
    ("last", "y"),
    [(SVC(kernel="linear"), SPECIES > 0), (OneVsRestClassifier(LogisticRegression()), SPECIES)],
)
def test_other_linear_classifiers_and_curved_steps_off_the_plane(last, y):
    X = np.column_stack([IRIS, np.arange(150) % 7 + 1.0])
    columns = make_column_transformer((PowerTransformer(), [2]), remainder="passthrough")
    classifier = make_pipeline(SimpleImputer(copy=False), StandardScaler(copy=False), columns, last)
    classifier.fit(X.copy(), y)
    ax = plot.decision_regions(classifier, X, y)
    assert_array_equal(X[:, :2], IRIS)
    assert not ax.images
    assert_regions_show(ax, lambda points: classifier.predict(np.c_[points, np.full(400, 4)]))


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda table: pd.DataFrame(table).to_numpy(object)]
)
def test_a_held_value_keeps_its_type(form):
    def as_text(column):
        return np.array([[str(value)] for value in np.asarray(column, object).ravel()])

    coded = make_pipeline(FunctionTransformer(as_text), OneHotEncoder(sparse_output=False)), [2]
    classifier = make_pipeline(
        make_column_transformer(coded, remainder="passthrough"), vf.LogisticRegression()
    )
    X = form({"a": IRIS[:, 0], "b": IRIS[:, 1], "k": np.arange(150) % 2})
    ax = plot.decision_regions(classifier.fit(X, SPECIES), X, SPECIES)
    assert_regions_show(
        ax,
        lambda points: classifier.predict(
            form({"a": points[:, 0], "b": points[:, 1], "k": [0] * 400})
        ),
    )


def test_the_shade_follows_a_threshold():
    classifier = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(
        IRIS, SPECIES == 2
    )
    ax = plot.decision_regions(
        classifier, bounds=(6.7, 6.8, 2.9, 3), probability=True, resolution=2
    )
    assert 0.5 < classifier.predict_proba([[6.75, 2.95]])[0, 1] < 0.9
    assert (ax.images[0].get_array() == 1).all()


def test_sites_in_unlike_units_leave_the_scales_alone():
    X = IRIS * [1000, 1]
    ax = plot.decision_regions(vf.LogisticRegression().fit(X, SPECIES), X, SPECIES, sites=True)
    assert ax.get_aspect() == "auto"
    assert ax.get_legend().get_texts()[-1].get_text() == "sites (unequal scales)"


def test_a_categorical_column_is_held_at_a_level(rng):
    X, labels, _ = mixed_frame(rng)
    classifier = vf.LogisticRegression().fit(X, labels)
    ax = plot.decision_regions(classifier, X, held={"town": "ash", "rank": 2})
    assert not ax.images

    def predict(points):
        own = {"age": points[:, 0], "rank": 2, "pay": points[:, 1], "town": "ash"}
        return classifier.predict(pd.DataFrame(own))

    assert_regions_show(ax, predict)


def test_a_slice_rings_the_real_errors():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    classifier = make_pipeline(StandardScaler(), vf.LogisticRegression()).fit(X, y)
    ax = plot.decision_regions(classifier, X, y)
    assert ax.get_title() == "Slice at the medians of 28 other columns"
    wrong = X[classifier.predict(X) != y].iloc[:, :2]
    assert_array_equal(artists(ax, PathCollection)[1].get_offsets(), wrong)


def test_a_model_of_a_polars_frame_is_given_one():
    X = pl.DataFrame(IRIS, ["a", "b"], orient="row")
    product = FunctionTransformer(lambda frame: frame.with_columns(c=pl.col("a") * pl.col("b")))
    classifier = make_pipeline(product, LogisticRegression(max_iter=999)).fit(X, SPECIES)
    assert vf.predict_mesh(classifier, [5], [3.5])[0, 0] == 0
    seen = set()
    spy = FunctionTransformer(lambda frame: seen.add(type(frame)) or frame)
    vf.predict_mesh(make_pipeline(spy, vf.LogisticRegression()).fit(X, SPECIES), [5], [3.5])
    assert seen == {pl.DataFrame}


@pytest.mark.parametrize("kind", [vf.LogisticRegression, KNeighborsClassifier])
def test_dates_stay_dates(kind):
    names = ["2020-01-01", "2020-06-01", "2021-01-01"]
    y = np.array(names, "datetime64[ns]")[SPECIES]
    assert (
        list(legend_colors(plot.decision_regions(kind().fit(IRIS, y), IRIS, y, resolution=9)))
        == names
    )


@pytest.mark.parametrize(
    "colors", [["r", "g", "b"], {2: "b", 1: "g", 0: "r"}, ListedColormap(["r", "g", "b"])]
)
def test_classes_take_colours_and_differ_in_marker(linear, colors):
    ax = plot.decision_regions(linear, IRIS, SPECIES, colors=colors)
    assert list(legend_colors(ax).values()) == [(1, 0, 0), (0, 0.5, 0), (0, 0, 1)]
    shapes = [path.vertices.tobytes() for path in artists(ax, PathCollection)[0].get_paths()]
    assert len(set(shapes)) == len(set(zip(shapes, SPECIES, strict=True))) == 3
    assert len({handle.get_marker() for handle in ax.get_legend().legend_handles}) == 3
    assert_regions_show(ax, linear.predict)


def test_the_shade_is_the_probability(linear):
    ax = plot.decision_regions(
        linear, bounds=(4, 8, 2, 4), probability=True, resolution=2, colors=["k"] * 3
    )
    chances = linear.predict_proba([[5, 2.5], [7, 2.5], [5, 3.5], [7, 3.5]]).max(axis=1)
    darkness = 1 - ax.images[0].get_array()[..., 0].ravel()
    assert_allclose(darkness / darkness[0], (chances - 1 / 3) / (chances[0] - 1 / 3))


@pytest.mark.parametrize("lines", ["pairs", "rest"])
def test_many_lines_keep_to_where_their_classes_lead(lines):
    X, y = datasets.make_circle(random_state=0)
    classifier = vf.LogisticRegression(solver="liblinear").fit(X, y)
    ax = plot.decision_regions(classifier, X, y, lines=lines)
    colors, strokes = list(legend_colors(ax).values()), artists(ax, LineCollection)
    assert len(strokes) == (2 if lines == "pairs" else 1)
    for stroke in strokes:
        owners = [colors.index(tuple(color[:3])) for color in stroke.get_colors()]
        scores = classifier.decision_function(np.mean(stroke.get_segments(), axis=1))
        ranked = np.sort(scores)
        assert_allclose(scores[np.arange(len(owners)), owners], ranked[:, -1], atol=1e-9)
        assert_allclose(ranked[:, -1], ranked[:, -2] if lines == "pairs" else 0, atol=1e-9)


def test_the_shaded_area_is_where_the_diagram_disagrees(linear):
    sites = np.array([[5, 3.5], [6, 2.5], [7, 3]])
    ax = plot.decision_regions(linear, sites=sites, voronoi=True, bounds=(4, 8, 2, 5))
    rings = ax.patches[0].get_path().to_polygons()
    area = sum(np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2 for x, y in map(np.transpose, rings))
    points = np.random.default_rng(0).uniform([4, 2], [8, 5], (100_000, 2))
    share = np.mean(cdist(points, sites).argmin(axis=1) != linear.predict(points))
    assert area / 12 == pytest.approx(share, abs=0.005)
    assert ax.get_aspect() == 1
    assert "Voronoi border" in legend_colors(ax)


def test_a_function_of_points():
    def side(points):
        return np.where(points[:, 1] > np.sin(points[:, 0]), "above", "below")

    assert_regions_show(plot.decision_regions(side, bounds=(0, 6, -2, 1)), side)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("mesh", [False, True])
def test_two_of_five_features(five_columns, frame, mesh):
    columns, y = five_columns
    classifier = LogisticRegression()
    if mesh:
        classifier = make_pipeline(
            make_column_transformer((StandardScaler(), [*"edcba"])), classifier
        )
    classifier.fit(frame(columns), y)
    ax = plot.decision_regions(classifier, frame(columns), y, features=("d", 1), held={"a": 0.5})
    held = {"a": 0.5, "c": np.median(columns["c"]), "e": np.median(columns["e"])}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("d", "b")
    assert ax.get_title() == "Slice at " + ", ".join(f"{name} = {held[name]:.6g}" for name in held)

    def predict(points):
        values = {name: np.full(len(points), value) for name, value in held.items()}
        return classifier.predict(
            frame(values | {"d": points[:, 0], "b": points[:, 1]})[[*"abcde"]]
        )

    assert_regions_show(ax, predict)


def test_a_frame_of_two_columns_goes_through_the_mesh():
    X = pd.DataFrame(IRIS, columns=["length", "width"])
    classifier = make_pipeline(SquaredFeatures(), vf.LogisticRegression()).fit(X, SPECIES)
    ax = plot.decision_regions(classifier, X, SPECIES)
    assert_regions_show(ax, lambda rows: classifier.predict(pd.DataFrame(rows, columns=X.columns)))
    with pytest.raises(ValueError, match="fitted on"):
        plot.decision_regions(classifier, X[["width", "length"]])


@pytest.mark.parametrize("lines", ["pairs", "rest"])
def test_dashed_lines_are_where_scores_tie_or_vanish(linear, lines):
    ax = plot.decision_regions(linear, IRIS, SPECIES, lines=lines)
    segments = artists(ax, LineCollection)[0].get_segments()
    for index, (segment, rival) in enumerate(zip(segments, [1, 2, 2], strict=True)):
        scores = linear.decision_function(segment)
        gaps = scores[:, index] if lines == "rest" else scores[:, index // 2] - scores[:, rival]
        assert_allclose(gaps, 0, atol=1e-12)
        assert np.isclose(segment[:, :, None], np.reshape(ax.axis(), (2, 2))).any(axis=(1, 2)).all()


@pytest.mark.parametrize("lines", ["pairs", "rest"])
def test_a_vertical_border_of_integer_coefficients(lines):
    classifier = LogisticRegression().fit([[0, 0], [2, 0]], [0, 1])
    classifier.coef_, classifier.intercept_ = np.array([[2, 0]]), np.array([-2])
    ax = plot.decision_regions(classifier, bounds=(0, 4, 0, 1), lines=lines)
    assert_allclose(artists(ax, LineCollection)[0].get_segments(), [[[1, 0], [1, 1]]])


def test_estimated_sites_are_in_view_and_in_their_regions(linear):
    ax = plot.decision_regions(linear, IRIS, SPECIES, sites=True)
    sites = np.asarray(artists(ax, PathCollection)[1].get_offsets())
    assert_array_equal(cdist(IRIS, sites).argmin(axis=1), linear.predict(IRIS))
    assert (np.abs(ax.transLimits.transform(sites) - 0.5) < 0.5).all()


def test_names_and_labels_stay_literal_text():
    texts = [r"$\broken{$", "_hidden", "$5 to $10", r"a \$ b", "$x^$"]
    X = pd.DataFrame(np.eye(3), columns=texts[2:])
    y = [texts[0], texts[1], texts[0]]
    regions = plot.decision_regions(LogisticRegression().fit(X, y), X, y)
    assert all(text in svg(regions) for text in texts)
    assert all(text in svg(plot.points(X, y)) for text in texts[:4])
    assert all(text in svg(plot.fit(X[[texts[2]]], X[texts[4]], [1])) for text in texts[2::2])
    assert texts[2] in svg(plot.voronoi_diagram(X.iloc[:, :2]))


def test_a_constant_column_still_gets_a_box(linear):
    assert plot.decision_regions(linear, [[5, 0]]).axis() == (4.5, 5.5, -1, 1)


def test_points_picks_columns_and_colours_like_the_regions(five_columns, linear):
    columns, y = five_columns
    ax = plot.points(pl.DataFrame(columns), y, features=("e", "a"))
    assert_array_equal(
        ax.collections[0].get_offsets(), np.column_stack([columns["e"], columns["a"]])
    )
    assert legend_colors(ax) == legend_colors(plot.decision_regions(linear, IRIS, SPECIES))
    assert plot.points(IRIS).get_legend() is None


@pytest.mark.parametrize(
    "model",
    [
        [2, 1],
        np.array([[0], [2], [1]]),
        lambda x: 2 * x + 1,
        LinearRegression().fit(pd.DataFrame({"time": [0, 1]}), [1, 3]),
    ],
    ids=["theta", "column", "function", "regressor"],
)
def test_fit_draws_the_curve_and_the_residuals(model):
    ax = plot.fit(pd.Series([3, 0, 1], name="time"), [[5], [2], [3]], model)
    x, y = ax.lines[0].get_data()
    assert (x[0], x[-1], ax.get_xlabel()) == (0, 3, "time")
    assert_allclose(y, 2 * x + 1)
    segments = artists(ax, LineCollection)[0].get_segments()
    assert_allclose(segments, [[[3, 5], [3, 7]], [[0, 2], [0, 1]], [[1, 3], [1, 3]]])


def test_fit_takes_a_polynomial_regression():
    x = np.arange(1990.0, 2025)[:, None]
    y = (x[:, 0] - 2000) ** 3
    ax = plot.fit(x, y, vf.PolynomialRegression(3).fit(x, y), residuals=False)
    grid, curve = ax.lines[0].get_data()
    assert_allclose(curve, (grid - 2000) ** 3, atol=1e-6)
    assert not artists(ax, LineCollection)


@pytest.mark.parametrize(
    ("costs", "scale"), [([9, 4, 3], "linear"), ([1, 1e-3, 1e-6], "log"), ([1, 1e-6, 0], "linear")]
)
def test_cost_history(costs, scale):
    ax = plot.cost_history(costs)
    assert_array_equal(ax.lines[0].get_data(), [[1, 2, 3], costs])
    assert ax.get_yscale() == scale


def test_voronoi_diagram_with_its_triangles_and_circles():
    ax = plot.voronoi_diagram(FOUR_SITES, delaunay=True, circumcircles=True)
    assert len(artists(ax, PolyCollection)[0].get_paths()) == 4
    assert len(artists(ax, LineCollection)[0].get_segments()) == 5
    circles = [path.get_extents() for path in artists(ax, PatchCollection)[0].get_paths()]
    assert len(circles) == 2
    for circle in circles:
        distances = np.sort(cdist([circle.get_points().mean(axis=0)], FOUR_SITES)[0])
        assert_allclose(distances[:3], circle.width / 2)
        assert all(ax.viewLim.contains(*corner) for corner in circle.corners())
    assert ax.get_aspect() == 1


@pytest.mark.parametrize(
    ("sites", "n_cells", "n_edges"),
    [([[1, 1]], 1, 0), ([[0, 0], [0, 2], [0, 1]], 3, 2), ([[0, 0], [1, 1], [0, 0]], 2, 1)],
)
def test_voronoi_diagram_of_degenerate_sites(sites, n_cells, n_edges):
    ax = plot.voronoi_diagram(sites, delaunay=True, circumcircles=True)
    ax.figure.canvas.draw()
    assert len(artists(ax, PolyCollection)[0].get_paths()) == n_cells
    assert len(artists(ax, LineCollection)[0].get_segments()) == n_edges


def test_a_classifiers_diagram_is_drawn_around_its_vertex(linear):
    cells = power_diagram(linear.coef_, linear.intercept_)
    assert plot.voronoi_diagram(cells).viewLim.contains(*cells.vertices[0])


def test_an_overlay_keeps_the_view(linear):
    given = plt.subplots()[1]
    assert plot.decision_regions(linear, IRIS, ax=given) is given
    view = given.axis()
    assert plot.voronoi_diagram(FOUR_SITES, fill=False, ax=given).axis() == view
    assert len(plt.get_fignums()) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: plot.decision_regions(model), "X or bounds"),
        (lambda model: plot.decision_regions(model, IRIS, SPECIES[1:]), "y has 149"),
        (lambda model: plot.decision_regions(model, np.eye(3)), "X has 3 columns"),
        (lambda model: plot.decision_regions(model, IRIS, lines="all"), "lines must be"),
        (lambda model: plot.decision_regions(model.predict, IRIS, lines="rest"), "linear scores"),
        (lambda model: plot.decision_regions(model, IRIS, resolution=0), "resolution"),
        (lambda model: plot.decision_regions(model, IRIS, held={0: 1}), "is an axis"),
        (lambda _: plot.decision_regions(lambda X: X[:, 0], IRIS, resolution=9), "continuous"),
        (lambda _: plot.decision_regions(LogisticRegression(), IRIS, resolution=9), "not fitted"),
        (lambda _: plot.points(IRIS, features=(0, "petal")), "'petal'"),
        (lambda _: plot.points(IRIS, features=(1, -1)), "two different"),
        (lambda model: plot.decision_regions(model, IRIS, colors=["r"]), "colors must"),
        (
            lambda model: plot.decision_regions(model.predict, IRIS, probability=True),
            "predict_proba",
        ),
        (lambda _: plot.points(IRIS[:, :1]), "two features"),
        (lambda _: plot.points([[0, np.nan]]), "row 0, column 1"),
        (lambda _: plot.fit([1, 2], [1], [1]), "y has 1"),
        (lambda _: plot.cost_history([]), "J_history has no values"),
        (lambda _: plot.cost_history([1, 0], log=True), "positive"),
        (lambda _: plot.voronoi_diagram(np.eye(3)), "two columns"),
        (lambda _: plot.voronoi_diagram(diagram(np.eye(2), [0, 1]), circumcircles=True), "weights"),
    ],
)
def test_bad_input_is_named_before_anything_is_drawn(linear, call, message):
    with pytest.raises(ValueError, match=message):
        call(linear)
    assert not plt.get_fignums()
