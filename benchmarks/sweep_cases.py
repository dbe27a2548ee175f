"""The sweep's cases: a covering list, in which each call meets each extreme about once."""

from functools import partial

from problems import classification, embedding_like, long_tailed, non_negative, raw_units, text_like
from races.descent import descent_race, loss_race, model_race, scores_race
from races.least_squares import linear_race, polynomial_race
from races.logistic import cross_validation_race, fit_race, one_vs_rest_race
from races.prediction import mesh_race, method_race, nearest_site_race, transform_race

CASES = {}  # name -> a function that builds the race
SCALING = []  # pairs of names; the second case has ten times the rows of the first
FORTRAN, FLOAT32, BOTH = "Fortran order", "float32", "Fortran float32"


def case(call, build, *arguments, **options):
    """Add build(*arguments, **options), named after the call and its arguments."""
    words = [getattr(argument, "__name__", str(argument)) for argument in arguments]
    words += [
        value if isinstance(value, str) else f"{key}={value}" for key, value in options.items()
    ]
    name = " ".join([call, *words])
    CASES[name] = partial(build, *arguments, **options)
    return name


def scaling_pair(call, build, rows, *arguments, **options):
    SCALING.append([case(call, build, size, *arguments, **options) for size in (rows, 10 * rows)])


def on_data(build):
    """A builder that takes (X, y), as one that takes (rows, columns, classes, data maker)."""

    def build_from_shape(rows, columns, classes, make=classification, **options):
        return build(*make(rows, columns, classes), **options)

    return build_from_shape


# rows, columns, steps, loss
descent = partial(case, "gradient_descent", descent_race)
descent(10, 1, 300)
descent(777, 13, 1)
descent(30_011, 97, 12, form=FORTRAN)
descent(901, 899, 40, form=FLOAT32)
descent(61, 20_000, 30)
descent(333, 7, 500, "logistic")
descent(1_000_003, 2, 5, "logistic", form=FORTRAN)
descent(211, 6007, 20, "logistic", form=FLOAT32)
descent(4999, 17, 10, "softmax", classes=200)
descent(70_001, 5, 10, "softmax", classes=3, form=BOTH)
scaling_pair("gradient_descent", descent_race, 200_003, 7, 10)

# rows, columns, loss
for name in ("J", "grad"):
    call = partial(case, name, partial(loss_race, name))
    call(10_000_000, 1)
    call(2003, 37, form=FORTRAN)
    call(307, 20_000, "logistic", form=FLOAT32)
    call(300_007, 9, "softmax", classes=7, form=BOTH)

case("model", model_race, 13, 5)
case("model", model_race, 2_000_003, 3, form=FORTRAN)
case("model", model_race, 1009, 9001, form=FLOAT32)
# rows, columns, classes
case("vf.decision_function", scores_race, 11, 2, 3)
case("vf.decision_function", scores_race, 20_011, 301, 200)
case("vf.decision_function", scores_race, 400_009, 11, 5, form=BOTH)

methods = {
    name: partial(case, name, on_data(partial(method_race, name)))
    for name in ("decision_function", "predict", "predict_proba", "predict_log_proba")
}
methods["decision_function"](601, 20_000, 3)
methods["decision_function"](100_003, 23, 2, form="frame")
methods["decision_function"](30_011, 9001, 17, text_like)
methods["predict"](10, 4, 3, form="frame")
methods["predict"](10_000_000, 1, 2)
methods["predict"](30_011, 19, 200, form=FLOAT32)
methods["predict"](30_011, 9001, 2, text_like, form="CSC")
methods["predict_proba"](37, 129, 2)
methods["predict_proba"](200_003, 33, 5, form=FORTRAN)
methods["predict_proba"](20_011, 7, 200)
methods["predict_log_proba"](300_007, 6, 3, form=BOTH)
methods["predict_log_proba"](5003, 257, 31)
scaling_pair("predict", on_data(partial(method_race, "predict")), 100_003, 21, 4)

mesh = partial(case, "predict_mesh", on_data(mesh_race))
mesh(100, 2, 2, width=7, height=5)
mesh(1000, 2, 200, width=501, height=333)
mesh(300, 2, 5, width=3, height=100_003)
mesh(300, 2, 3, width=1201, height=777, features="squared")
mesh(500, 2, 37, width=301, height=299, features="barycentre")

for features in ("squared", "barycentre"):
    case(f"transform {features}", on_data(partial(transform_race, features)), 200_003, 7, 9)
nearest_site = on_data(lambda X, y, sites: nearest_site_race(X, sites))
case("diagram.predict", nearest_site, 300_007, 2, 2, sites=41)

fit = partial(case, "LogisticRegression", on_data(fit_race))
fit(10, 1, 2)
fit(97, 11, 5, raw_units, form="frame")
fit(3001, 3, 200)
fit(1_000_003, 1, 2)
fit(4001, 233, 2, raw_units, form=FORTRAN)
fit(40_009, 17, 7, form=FLOAT32)
fit(20_011, 29, 3, raw_units, weighted=True)
fit(1201, 1103, 2, C=100.0)
fit(101, 20_000, 2)
fit(307, 2003, 9, form=BOTH)
fit(20_011, 503, 2, text_like, form="CSC")
fit(3001, 7001, 13, text_like)
fit(5003, 71, 2, C=0.05, l1_ratio=1.0)
fit(1009, 23, 4, C=0.1, l1_ratio=0.5)
fit(7001, 3001, 2, text_like, l1_ratio=1.0)
fit(9001, 67, 3, embedding_like, C=100.0)
fit(2003, 2048, 7, embedding_like, C=0.01)
fit(2011, 131, 1000, embedding_like)
fit(3001, 301, 41, embedding_like, form="float64", C=1e4)
fit(5003, 97, 23, embedding_like, form=FORTRAN, weighted=True, C=10.0)
fit(30_011, 211, 53, long_tailed, C=10.0)
fit(3001, 509, 19, non_negative)
fit(4001, 127, 11, non_negative, C=0.01)
case("one-vs-rest", on_data(one_vs_rest_race), 3001, 257, 31, embedding_like)
scaling_pair("LogisticRegression", on_data(fit_race), 70_001, 13, 2)
case("one-vs-rest", on_data(one_vs_rest_race), 5003, 19, 23)
case("LogisticRegressionCV", on_data(cross_validation_race), 1511, 9, 3, n_values=7, n_folds=3)

# rows, columns
linear = partial(case, "LinearRegression", linear_race)
linear(10, 1)
linear(10_000_000, 1)
linear(60_013, 77, form=FORTRAN, rank=3)
linear(300_007, 13, form=FLOAT32)
linear(20_011, 31, form="frame")
linear(2003, 701)
linear(101, 20_000)
scaling_pair("LinearRegression", linear_race, 200_003, 9)
# rows, degree
case("PolynomialRegression", polynomial_race, 17, 3)
case("PolynomialRegression", polynomial_race, 30_011, 13)
scaling_pair("PolynomialRegression", polynomial_race, 300_007, 1)
