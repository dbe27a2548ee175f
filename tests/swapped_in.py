"""scikit-learn's own installed tests of its linear models, with vorofit's in their place.

A test may fail only for a difference that docs/migrating.md lists.
"""

import importlib
import sys
from pathlib import Path

import pytest
import sklearn
from oracles import RELEASE
from sklearn import linear_model

import vorofit as vf

# The topic on that page, and the tests that meet it.
DIFFERENCES = {
    "`C`": "C_deprecated Cs_deprecated",
    "`l1_ratio`": "elasticnet_l1_ratio_err_helpful",
    "`solver`": """liblinear_deprecated tags check_solver_option large_sparse_matrix
        liblinear_multiclass_raises liblinear_with_large_values
        newton_cholesky_fallback_to_lbfgs""",
    "`max_iter`": "max_iter warm_start zero_max_iter",
    "`penalty`": """intercept_scaling_deprecated lr_liblinear_warning multi_class_deprecated
        l1_ratio_None_deprecated logisticregression_warns_with_n_jobs
        lr_penalty_l1ratio_incompatible penalty_deprecated""",
    "`dual`": "dual_deprecated liblinear_dual_random_state",
    "float32": "dtype_match dtype_match_cholesky enet_float_precision",
    "`set_callbacks`": """logistic_regression_callback_fitted_estimator
        logistic_regression_callback_metadata
        logistic_regression_passing_params_without_enabling_metadata_routing
        logistic_regression_callback_support logistic_regression_callback_support_warning""",
    "messages": """linear_regression_pd_sparse_dataframe_warning inconsistent_input
        l1_ratio_non_elasticnet nan penalty_none enet_l1_ratio lassocv_alphas_validation
        ridge_individual_penalties ridgecv_alphas_validation ridgecv_alphas_zero""",
    "private": "get_default_scorer logistic_cv_multinomial_score logreg_predict_proba_multinomial",
    "defaults": """logisticregressioncv_warns_with_use_legacy_attributes lr_scoring_warns
        use_legacy_attributes_deprecated""",
    "`positive`": "raises_value_error_if_positive_and_sparse",
    "`copy_X`": "inplace_data_preprocessing enet_copy_X_False_check_input_False check_input_false",
    "`precompute`": """elasticnet_precompute_incorrect_gram overridden_gram_matrix
        lassoCV_does_not_set_precompute""",
    "`solver`, `gcv_mode`": """ridge_regression ridge_positive_error_test
        ridge_fit_intercept_sparse_error ridge_fit_intercept_sparse_sag
        regularization_limits_ridge_gcv""",
    "`tol`, `dual_gap_`": """lasso_dual_gap 1d_multioutput_enet_and_multitask_enet_cv
        1d_multioutput_lasso_and_multitask_lasso_cv""",
    "`max_iter`, `n_iter_`": """lbfgs_solver_error sparse_input_convergence_warning
        enet_coordinate_descent_sparse enet_coordinate_descent_raises_convergence
        warm_start_convergence warm_start_convergence_with_regularizer_decrement""",
    "unusual input": """lasso_alpha_warning enet_nonfinite_params
        raises_value_error_if_sample_weights_greater_than_1d""",
    "array API": "ridge_array_api_support_tag",
}


if RELEASE < (1, 8):
    DIFFERENCES["`solver`"] += " liblinear_multiclass_warning"
    DIFFERENCES["`precompute`"] += " overrided_gram_matrix"
    DIFFERENCES["`max_iter`, `n_iter_`"] += (
        " enet_coordinate_descent sparse_enet_coordinate_descent"
    )
    DIFFERENCES["private"] += " path_parameters linear_model_cv_alphas_n_alphas_unset"
    DIFFERENCES["`n_alphas`"] = """linear_model_cv_alphas linear_model_cv_deprecated_n_alphas
        linear_model_cv_deprecated_alphas_none"""
    DIFFERENCES |= {
        "`n_iter_`": "LogisticRegressionCV_elasticnet_attribute_shapes n_iter",
        "one-vs-rest": "ovr_multinomial_iris",
        "`score`": "lr_cv_scores_differ_when_sample_weight_is_requested",
    }
if RELEASE >= (1, 10):
    DIFFERENCES["defaults"] += """ LogisticRegressionCV_elasticnet_attribute_shapes n_iter
        LogisticRegressionCV_GridSearchCV_elastic_net LogisticRegressionCV_no_refit logistic_cv
        LogisticRegressionCV_on_folds multinomial_cv_iris scores_attribute_layout_elasticnet
        logistic_cv_folds_with_classes_missing"""


class Swap:
    def pytest_configure(self):
        for name in set(vf.__all__) & set(linear_model.__all__):
            home = importlib.import_module(getattr(linear_model, name).__module__)
            ours = getattr(vf, name)
            setattr(home, name, ours)
            setattr(linear_model, name, ours)

    def pytest_collection_modifyitems(self, items):
        topics = {
            f"test_{test}": topic for topic, tests in DIFFERENCES.items() for test in tests.split()
        }
        for item in items:
            if topic := topics.get(item.originalname):
                item.add_marker(pytest.mark.xfail(reason=topic))


if __name__ == "__main__":
    page = (Path(__file__).parents[1] / "docs" / "migrating.md").read_text("utf-8")
    assert [topic for topic in DIFFERENCES if f"| {topic}" not in page] == []
    package = Path(sklearn.__file__).parent
    tests = package / "linear_model" / "tests"
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        "/dev/null",
        f"--rootdir={package}",
        f"--confcutdir={package}",
    ]
    files = [
        str(tests / f"test_{name}.py")
        for name in ("logistic", "base", "ridge", "coordinate_descent", "sparse_coordinate_descent")
    ]
    sys.exit(pytest.main([*options, *files, *sys.argv[1:]], plugins=[Swap()]))
