"""Plots of fits, descents, searches and tables, read back from their artists."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose, assert_array_equal
from oracles import classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vorofit as vf
from vorofit import plot, reference

x, y = vf.datasets.make_polynomial(random_state=0)
LINE = np.column_stack([x, np.ones(50)])


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_bare_coefficients_are_spelt_out():
    assert "2x³ - 0.5x² + 0x + 1e+06" in legend(plot.fit(x, y, [2, -0.5, 0, 1e6]))


@pytest.mark.parametrize("is_scaled", [False, True])
def test_bands(is_scaled):
    model = vf.PolynomialRegression(2)
    model = (make_pipeline(StandardScaler(), model) if is_scaled else model).fit(x, y)
    ax = plot.fit(x, y, model, bands="both", residuals=False)
    ends = sm.OLS(y, x ** np.arange(3)).fit().get_prediction()
    for band, is_for_new in zip(ax.collections[1:], [True, False], strict=True):
        corners = band.get_paths()[0].vertices
        assert_allclose(
            np.unique(corners[corners[:, 0] == x[0, 0], 1]), ends.conf_int(is_for_new)[0]
        )
    assert legend(ax) == ["data", "fit", "95% prediction", "95% confidence"]


def test_fits_are_compared_on_one_axes():
    ax = plot.fit(x, y, vf.PolynomialRegression(1).fit(x, y), label="_one", residuals=False)
    plot.fit(x, y, vf.PolynomialRegression(2).fit(x, y), label="$2", residuals=False, ax=ax)
    plot.fit(x, y, np.sin, label="sine", color="k", residuals=False, ax=ax)
    assert legend(ax) == ["data", "_one", "$2", "sine"]
    assert len(ax.collections) == 1
    assert len({line.get_color() for line in ax.lines}) == 3


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [vf.LogisticRegression, LogisticRegression])
def test_a_classifier_shows_its_probabilities(rng, classes, kind):
    X, codes = classification(rng, 100, 1, classes)
    labels = np.array(["no", "yes", "z"])[codes]
    model = make_pipeline(StandardScaler(), kind()).fit(X, labels)
    ax = plot.fit(X, labels, model)
    grid = ax.lines[0].get_xdata()[:, None]
    assert_allclose(ax.lines[-1].get_ydata(), model.predict_proba(grid)[:, -1])
    if classes == 2:
        assert_array_equal(ax.collections[0].get_offsets()[:, 1], codes)
        assert ax.get_ylabel() == "probability of yes"


def test_a_wild_curve_leaves_the_axes():
    ax = plot.fit(x, y, lambda x: 1e4 * x**5, label="wild")
    assert np.ptp(ax.get_ylim()) <= 2.001 * np.ptp(y)
    assert ax.lines[0].get_label() == "wild"


def test_a_swinging_history_does_not_flatten_the_rest():
    ax = plot.cost_history(0.3 + 0.4 * 0.9 ** np.arange(50))
    assert plot.cost_history(np.resize([22, 3, 9], 50), ax=ax).get_ylim()[1] < 1


def test_residuals(rng):
    model = vf.LinearRegression().fit(x, y)
    ax = plot.residuals(model, x, y)
    assert_allclose(ax.collections[0].get_offsets(), np.c_[model.predict(x), y - model.predict(x)])
    means = ax.lines[0].get_ydata()
    assert min(means[0], means[-1]) > means[1]  # the bend that a line misses
    X, codes = classification(rng, 100, 2, 3)
    model = vf.LogisticRegression().fit(X, codes)
    p = model.predict_proba(X)[:, 2]
    cloud = plot.residuals(model, X, codes).collections[2]
    assert_allclose(cloud.get_offsets(), np.c_[p, (codes == 2) - p])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("floor", [1, 1e-9])
def test_a_diverging_history_does_not_flatten_the_rest(order, floor):
    steps, ax = np.arange(200), None
    with np.errstate(over="ignore"):
        histories = {"slow": floor + 9 * 0.9**steps, "wild": 20 * 90.0**steps}
    for label, history in list(histories.items())[::order]:
        ax = plot.cost_history(history, label=label, ax=ax)
    heights = (ax.transScale + ax.transLimits).transform(np.c_[steps, histories["slow"]])[:, 1]
    assert 0 < heights.min() < heights.max() - 0.3 < 0.7
    assert ax.get_yscale() == ("linear" if floor == 1 else "log")
    assert legend(ax) == list(histories)[::order]


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("columns", [2, 3])
def test_contours_are_those_of_the_cost(loss, columns):
    X, target = x ** np.arange(columns), y if loss == "squared" else np.arange(50) % 3 > 0
    paths = {
        f"momentum {each}": vf.gradient_descent(
            X, target, np.ones(columns), 0.1, 50, loss=loss, momentum=each, return_path=True
        )[2]
        for each in (0, 0.5)
    }
    ax = plot.cost_surface(X, target, paths, loss=loss)
    contours = [each for each in ax.collections if isinstance(each, ContourSet)][1]
    level, points = contours.levels[5], contours.get_paths()[5].vertices
    held = paths["momentum 0.5"][-1, 2:]
    costs = [reference.J(X, target, np.r_[point, held], loss=loss) for point in points]
    assert_allclose(costs, level, 0.01)
    assert_array_equal(np.transpose(ax.lines[0].get_data()), paths["momentum 0"][:, :2])
    assert ("Slice" in ax.get_title()) == (columns == 3)
    assert legend(ax) == [*paths, "start"]


@pytest.mark.filterwarnings("ignore:Gradient descent is diverging")
@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_a_diverging_path_leaves_the_surface(shape):
    good, wild = (
        vf.gradient_descent(LINE, y, np.zeros(shape), alpha, 90, return_path=True)[2]
        for alpha in (0.1, 9)
    )
    assert (
        plot.cost_surface(LINE, y, [good, wild]).axis()
        == plot.cost_surface(LINE, y, list(good)).axis()
    )
    assert np.abs(plot.cost_surface(LINE, y, wild).axis()).max() < 1e6


def test_one_coefficient_has_a_curve():
    _, costs, path = vf.gradient_descent(x, y, [0], 0.1, 9, return_path=True)
    assert_allclose(plot.cost_surface(x, y, path).lines[1].get_ydata()[1:], costs)


def test_coefficients(rng):
    X, codes = classification(rng, 200, 2, 3, strength=1)
    X = pd.DataFrame(X, columns=["intercept", "$b"])
    summary = vf.LogisticRegression(C=np.inf).fit(X, codes).summary(X, codes, level=0.9)
    ax = plot.coefficients(summary, odds_ratios=True)
    slopes = [1, 2, 4, 5]
    assert [text.get_text() for text in ax.get_yticklabels()] == [
        summary.names[at] for at in slopes
    ]
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    assert_allclose(np.log(ends), summary.confidence_intervals[slopes])
    assert_allclose(
        plot.coefficients(summary, intercept=True).lines[1].get_xdata(), summary.estimates
    )


@pytest.mark.parametrize(
    ("search", "choice", "curves", "best"),
    [
        (vf.LogisticRegressionCV(Cs=5, scoring="neg_log_loss"), "C_", 1, np.argmax),
        (
            vf.LogisticRegressionCV(Cs=4, l1_ratios=[0, 1], scoring="neg_log_loss"),
            "C_",
            2,
            np.argmax,
        ),
        (
            vf.LogisticRegressionCV(
                alphas=[1, 0.1, 9], use_legacy_attributes=False, scoring="neg_log_loss"
            ),
            "C_",
            1,
            np.argmax,
        ),
        (vf.LassoCV(), "alpha_", 1, np.argmin),
        (vf.ElasticNetCV(l1_ratio=[0.1, 0.9], alphas=[1, 0, 0.01]), "alpha_", 2, np.argmin),
        (vf.RidgeCV([100, 0.1, 10]), "alpha_", 1, np.argmin),
        (vf.RidgeCV([0, 1, 100], cv=3), "alpha_", 1, np.argmax),
        (vf.PolynomialRegressionCV(range(4), [0, 1]), "degree_", 2, np.argmin),
        (vf.PolynomialRegressionCV([3], [0.1, 1, 10]), "ridge_", 1, np.argmin),
    ],
)
def test_a_path_is_best_at_the_marked_choice(rng, search, choice, curves, best):
    model = make_pipeline(StandardScaler(), search).fit(*classification(rng, 90, 2, 3))
    *lines, mark = plot.path(model).lines
    grid, scores = np.hstack([line.get_data() for line in lines])
    assert len(lines) == curves
    assert grid[best(scores)] == mark.get_xdata()[0] == np.ravel(getattr(search, choice))[0]


@pytest.mark.parametrize(
    ("search", "ticks", "chosen"),
    [
        (vf.LogisticRegressionCV(Cs=[np.inf, 1e-3], scoring="neg_log_loss"), ["0.001", "inf"], 1),
        (
            GridSearchCV(Ridge(), {"max_iter": [None, 9]}, scoring="r2", refit="r2"),
            ["None", "9"],
            0,
        ),
    ],
)
def test_a_grid_of_more_than_finite_numbers(rng, search, ticks, chosen):
    ax = plot.path(make_pipeline(StandardScaler(), search).fit(*classification(rng, 90, 2, 2, 1)))
    assert [text.get_text() for text in ax.get_xticklabels()] == ticks
    assert ax.lines[-1].get_xdata()[0] == chosen


def test_the_path_of_a_grid_search():
    search = GridSearchCV(
        Ridge(), {"alpha": [9, 1], "fit_intercept": [True, False], "solver": ["svd"]}
    )
    ax = plot.path(search.fit(x, y))
    assert_allclose(
        ax.lines[0].get_ydata(), [cross_val_score(Ridge(each), x, y).mean() for each in (1, 9)]
    )
    assert legend(ax)[-1] == f"chosen: alpha = {search.best_params_['alpha']}"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.fit(x, y, [1], bands="all"), "bands must"),
        (lambda: plot.fit(x, y, Ridge().fit(x, y), bands="both"), "has summary"),
        (lambda: plot.fit(x, y, [1], color="nothing"), "color must"),
        (lambda: plot.fit(x, np.arange(50), LogisticRegression().fit(x, y > 0)), "not among"),
        (lambda: plot.residuals(Ridge().fit(x, y), x, y[1:]), "49 rows"),
        (lambda: plot.cost_history([np.nan]), "overflows"),
        (lambda: plot.cost_surface(LINE, y, np.ones((5, 3))), "path has shape"),
        (lambda: plot.cost_surface(LINE, y, np.eye(2), coefficients=(1, 2)), "coefficients must"),
        (
            lambda: plot.coefficients(
                vf.LinearRegression().fit(x, y).summary(x, y), odds_ratios=True
            ),
            "logistic",
        ),
        (lambda: plot.path(vf.LassoCV()), "fitted search"),
    ],
)
def test_bad_input_is_named_before_anything_is_drawn(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()
