"""gradient_descent, model, J, grad and decision_function against the numpy path."""

from functools import partial

import numpy as np
import problems
from harness.machine import INSTALLED, THREADS
from harness.race import Race, difference_from

import vorofit as vf
from vorofit import reference


def arguments(rows, columns, loss="squared", classes=2, form="C order"):
    """(X, y, theta), of which the last two are float64: numpy then computes in that, as we do."""
    if loss == "squared":
        X, y = problems.regression(rows, columns)
    else:
        X, y = problems.classification(rows, columns, classes)
    X = problems.FORMS[form](X)
    shape = (columns, classes) if loss == "softmax" else columns
    theta = np.random.default_rng(1).normal(0, columns**-0.5, shape)
    return X, y if loss == "softmax" else y.astype(np.float64), theta


def _exact(function, *inputs, **options):
    """The numpy path's answer in float64."""
    return function(*map(problems.as_float64, inputs), **options)


def _compiled_loops(inputs, loss):
    loops = {}
    if "numba" in INSTALLED and loss == "squared" and inputs[0].dtype == np.float64:
        from harness import numba_loops

        loops["numba, parallel rows"] = partial(numba_loops.descend_parallel, *inputs, THREADS)
        loops["numba, serial rows"] = partial(numba_loops.descend_serial, *inputs, 1)
        loops["numba, BLAS"] = partial(numba_loops.descend_with_blas, *inputs)
    if "jax" in INSTALLED:
        from races import jax_descent

        loops["jax"] = partial(jax_descent.descend, *inputs, loss=loss)
    return loops


def descent_race(rows, columns, steps, loss="squared", *, compiled_peers=True, **data_options):
    X, y, theta = arguments(rows, columns, loss, **data_options)
    # The top eigenvalue of X'X / m is near (1 + sqrt(n / m))^2: a small, stable step.
    alpha = 0.02 / (1 + (columns / rows) ** 0.5) ** 2
    inputs = (X, y, theta, alpha, steps)
    peers = _compiled_loops(inputs, loss) if compiled_peers else {}
    peers["numpy"] = partial(reference.gradient_descent, *inputs, loss=loss)
    exact_theta, exact_history = _exact(
        reference.gradient_descent, X, y, theta, alpha=alpha, n_iterations=steps, loss=loss
    )

    def gap(answer):
        theta, history = map(np.asarray, answer)
        return max(difference_from(exact_theta)(theta), difference_from(exact_history)(history))

    ours = partial(vf.gradient_descent, *inputs, loss=loss)
    # The squared loss can be summarised in one read; the others need X again after each step.
    return Race(
        ours, peers, gap, problems.tolerance_for(X), X, 1 if loss == "squared" else steps + 1
    )


def batch_race(rows, columns, steps, loss="squared", **options):
    inputs = *arguments(rows, columns, loss), 0.01, steps
    loop = partial(reference.gradient_descent, *inputs, loss=loss, **options)
    exact = loop()
    return Race(
        partial(vf.gradient_descent, *inputs, loss=loss, **options),
        {"numpy": loop},
        lambda answer: max(difference_from(exact[at])(answer[at]) for at in (0, 1)),
    )


def _call_race(name, *inputs, **options):
    numpy_path = getattr(reference, name)
    return Race(
        partial(getattr(vf, name), *inputs, **options),
        {"numpy": partial(numpy_path, *inputs, **options)},
        difference_from(_exact(numpy_path, *inputs, **options)),
        problems.tolerance_for(inputs[0]),
        X=inputs[0],
    )


def loss_race(name, rows, columns, loss="squared", **data_options):
    """One call of J or grad."""
    return _call_race(name, *arguments(rows, columns, loss, **data_options), loss=loss)


def model_race(rows, columns, **data_options):
    X, _, theta = arguments(rows, columns, **data_options)
    return _call_race("model", X, theta)


def scores_race(rows, columns, classes, **data_options):
    """The function decision_function, as opposed to the estimator's method."""
    X, _, theta = arguments(rows, columns, "softmax", classes, **data_options)
    return _call_race("decision_function", X, theta.T.copy(), np.arange(float(classes)))
