"""Inside scikit-learn's meta-estimators, and with the arguments of each of its releases."""

import numpy as np
import pytest
import sklearn
import statsmodels.api as statsmodels
from numpy.testing import assert_allclose, assert_array_equal
from optimum import logistic_gap
from oracles import RELEASE, classification, peer, watcher
from scipy import sparse
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vorofit as vf

X, Y = classification(np.random.default_rng(0), 300, 4, 3)


@pytest.mark.parametrize("name", ["LinearRegression", "LogisticRegression", "LogisticRegressionCV"])
def test_the_defaults_of_the_installed_release(name):
    model = getattr(vf, name)(**getattr(linear_model, name)().get_params())
    assert clone(model).fit(X, Y == 0).score(X, Y == 0) > 0.2


@pytest.mark.parametrize("solver", ["auto", "newton-cd", "newton-cd-gram"])
@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (0, np.inf)])
def test_alpha_is_the_inverse_of_C(solver, alpha, C):
    model = clone(vf.LogisticRegression(solver=solver).set_params(alpha=alpha)).fit(X, Y)
    assert logistic_gap(model, X, Y, C=C) <= 1e-8


def test_both_spellings_at_once_are_refused():
    for model in (vf.LogisticRegression(alpha=1, C=2), vf.LogisticRegressionCV(alphas=3, Cs=4)):
        with pytest.raises(ValueError, match="not both"):
            model.fit(X, Y)


def test_searches_over_alpha():
    alphas = [1e4, 1]
    assert GridSearchCV(vf.LogisticRegression(), {"alpha": alphas}, scoring="neg_log_loss").fit(
        X, Y
    ).best_params_ == {"alpha": 1}
    model = vf.LogisticRegressionCV(
        alphas=alphas, scoring="neg_log_loss", use_legacy_attributes=False
    )
    assert (model.fit(X, Y).alpha_, model.C_) == (1, 1)
    assert_allclose([model.alphas_, 1 / model.Cs_], [alphas, alphas])


@pytest.mark.parametrize("chunked", [False, True])
def test_a_class_of_no_weight_stays_in_classes(chunked):
    import dask.array as da

    rows = da.from_array(X, (100, -1)) if chunked else X
    model = vf.LogisticRegression(C=np.inf).fit(rows, Y, Y != 1)
    expected = peer(C=1e12, tol=1e-10).fit(X[Y != 1], Y[Y != 1])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert np.isfinite(model.intercept_).all()
    assert model.gap_ <= 1e-8
    assert_allclose(model.predict_proba(X)[:, [0, 2]], expected.predict_proba(X), atol=1e-6)
    assert_allclose(model.summary(rows, Y, Y != 1).estimates[1:], expected.coef_[0], rtol=1e-5)
    assert (
        vf.LogisticRegression(class_weight="balanced").fit(rows, Y > 1, Y <= 1).predict(X) == 0
    ).all()


def test_the_summary_leaves_out_a_class_weight_of_0():
    model = vf.LogisticRegression(C=np.inf, class_weight={0: 0}).fit(X, Y)
    expected = statsmodels.Logit(Y[Y > 0] == 2, statsmodels.add_constant(X[Y > 0])).fit(disp=False)
    summary = model.summary(X, Y, cov_type="nonrobust")
    assert_allclose(summary.standard_errors, expected.bse, rtol=1e-6)


def test_bagging_and_voting_with_a_rare_class():
    rare = np.where(np.arange(300) < 3, 3, Y)
    bagging = ensemble.BaggingClassifier(
        vf.LogisticRegression(), 30, max_samples=0.1, oob_score=True, random_state=0, n_jobs=2
    )
    assert bagging.fit(X, rare).oob_score_ > 0.6
    assert bagging.fit(X, np.arange(300) < 15).predict_proba(X).shape == (300, 2)
    members = [("a", vf.LogisticRegression()), ("b", peer())]
    voting = ensemble.VotingClassifier(members, voting="soft", n_jobs=2)
    assert voting.fit(X, rare, sample_weight=rare != 3).predict_proba(X)[:, 3].max() < 0.01


def test_a_large_sparse_table_in_other_processes(rng):
    table, y = classification(rng, 10_000, 30, 3)
    found = OneVsRestClassifier(vf.LogisticRegression(), n_jobs=2).fit(sparse.csr_array(table), y)
    assert logistic_gap(found.estimators_[2], table, y == 2) <= 1e-8


def test_ransac():
    y = X @ [1.0, 2, 3, 4] + 100 * (np.arange(300) < 30)
    found = linear_model.RANSACRegressor(vf.LinearRegression(), random_state=0).fit(X, y)
    assert_allclose(found.estimator_.coef_, [1, 2, 3, 4])


def test_a_weighted_pipeline_with_routing():
    weights = 1.0 + Y
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = vf.LogisticRegression().set_fit_request(sample_weight=True)
        make_pipeline(scaler, model).fit(X, Y, sample_weight=weights)
    assert logistic_gap(model, scaler.transform(X), Y, weights=weights) <= 1e-8


@pytest.mark.skipif(RELEASE < (1, 9), reason="scikit-learn has no callbacks")
def test_callbacks_see_nothing_of_an_earlier_fit():
    seen = []
    callback = watcher(
        lambda fitted: seen.append((hasattr(fitted, "gap_"), fitted.score(X, Y))), []
    )

    vf.LogisticRegression().fit(X[:, :2], Y > 0).set_callbacks(callback).fit(X, Y, 1.0 + Y)
    assert [has_gap for has_gap, _ in seen] == [False] * (len(seen) - 1) + [True]
    assert len(seen) > 1
    assert min(score for _, score in seen) > 0.5


def test_folds_of_a_search():
    class Splitter(KFold):
        def split(self, X, y, groups=None):
            assert set(y) == {"a", "b", "c"}
            return super().split(X)

    vf.LogisticRegressionCV(Cs=2, cv=Splitter(2)).fit(X, np.array(["a", "b", "c"])[Y])
    with pytest.raises(ValueError, match="fold 2 no rows to score whose sample_weight"):
        vf.LogisticRegressionCV(cv=KFold(3)).fit(X, Y, np.arange(300) < 200)
    one_class = [(np.flatnonzero(Y == 0), np.arange(300))]
    scores = vf.LogisticRegressionCV(Cs=2, cv=one_class).fit(X, Y).scores_[0]
    assert_allclose(scores, (Y == 0).mean())


def test_a_polynomial_obeys_coefficients_set_by_hand():
    x = np.arange(5.0)[:, None]
    model = vf.PolynomialRegression(2).fit(x, x[:, 0] ** 2)
    model.intercept_ += 10
    assert_allclose(model.predict(x), x[:, 0] ** 2 + 10)
    model.coef_[0] = 3
    for predictor in (model, model.to_sklearn()):
        assert_allclose(predictor.predict(x), x[:, 0] ** 2 + 3 * x[:, 0] + 10)
