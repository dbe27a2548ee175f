"""Threads, processes and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import classification, embeddings
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import vorofit as vf

_RNG = np.random.default_rng(2)
X, Y = classification(_RNG, 20_000, 30, 4)
WIDE, WIDE_Y = classification(_RNG, 260, 900)
MANY, MANY_Y = embeddings(_RNG, 1500, 530, 200)
GROUPS = np.arange(20_000) % 300
AXIS = np.linspace(-3, 3, 500)

JOBS = {
    "descent": lambda: vf.gradient_descent(X, Y, np.zeros(30), None, 50)[1],
    "wide descent": lambda: vf.gradient_descent(WIDE, WIDE_Y, np.zeros(900), None, 50)[0],
    "softmax": lambda: vf.LogisticRegression().fit(X, Y).predict_proba(X),
    "one-vs-rest": lambda: vf.LogisticRegression(multi_class="ovr").fit(X[:3000], Y[:3000]).coef_,
    "lasso": lambda: vf.LogisticRegression(l1_ratio=1).fit(sparse.csr_array(X * (X > 1)), Y).coef_,
    "wide": lambda: vf.LogisticRegression().fit(WIDE, WIDE_Y).coef_,
    "many classes": lambda: vf.LogisticRegression(C=10).fit(MANY, MANY_Y).coef_,
    "polynomial": lambda: vf.PolynomialRegression(6).fit(X[:, :2], Y).coef_,
    "lasso search": lambda: vf.LassoCV(alphas=10, eps=0.3).fit(WIDE, WIDE_Y).mse_path_,
    "leave-one-out": lambda: vf.RidgeCV(np.geomspace(1, 99, 6)).fit(X, Y).scores_,
    "HC3": lambda: vf.LinearRegression().fit(X, Y).summary(X, Y, cov_type="HC3").covariance,
    "clusters": lambda: vf.LinearRegression().fit(X, Y).summary(X, Y, groups=GROUPS).covariance,
    "Firth": lambda: vf.LogisticRegression(C=np.inf, firth=True).fit(X[:, :8], Y > 1).coef_,
    "batches": lambda: vf.gradient_descent(
        X, Y, np.zeros(30), None, 40, batch_size=4000, random_state=0
    )[1],
    "mesh": lambda: vf.predict_mesh(vf.LogisticRegression().fit(X[:, :2], Y), AXIS, AXIS),
}


def python(program, **environment):
    result = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=300,
    )
    return result.stdout.strip() or result.stderr


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_any_number_of_threads_gives_the_same_bits(job):
    results = []
    for threads in (1, 2, 5):
        with threadpool_limits(threads, user_api="vorofit"):
            assert vf.info()["threads"] == threads
            results.append(job())
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_a_thousand_classes_have_work_for_64_threads():
    assert vf._core.core.task_counts(200_000, 512, 1000) == (64, 64)


def test_eight_python_threads_at_once():
    expected = [job() for job in JOBS.values()]
    with ThreadPoolExecutor(8) as pool:
        for found, alone in zip(
            pool.map(lambda job: job(), 2 * list(JOBS.values())), 2 * expected, strict=True
        ):
            assert_array_equal(found, alone)


def test_threadpoolctl_sees_the_core():
    (entry,) = (entry for entry in threadpool_info() if entry["user_api"] == "vorofit")
    assert entry["version"] == vf.info()["version"] == vf.__version__
    with threadpool_limits(1):
        assert vf.info()["threads"] == 1
    assert vf.info()["threads"] == entry["num_threads"]


def test_environment_variables():
    assert python("import vorofit; print(vorofit.info()['threads'])", OMP_NUM_THREADS="3,1") == "3"
    assert "VOROFIT_ISA is 'avx9'" in python("import vorofit", VOROFIT_ISA="avx9")


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is Linux's")
@pytest.mark.parametrize("imports", ["sklearn, vorofit", "vorofit, sklearn"])
def test_openmp_binding_leaves_the_workers_all_cores(imports):
    program = f"""
import os, threading, numpy as np
cores = os.sched_getaffinity(0)
import {imports}
threading.Thread().start()  # ThreadSanitizer starts a thread of its own beside the first
before = set(os.listdir("/proc/self/task"))
vorofit.J(np.ones((10**6, 8)), np.ones(10**6), np.ones(8))
workers = set(os.listdir("/proc/self/task")) - before
print(vorofit.info()["threads"], all(os.sched_getaffinity(int(each)) == cores for each in workers))
"""
    assert (
        python(program, OMP_PROC_BIND="true", OMP_NUM_THREADS="") == f"{vf.info()['threads']} True"
    )


def test_the_default_threads_are_those_that_joblib_allows():
    assert python("import vorofit; print(vorofit.info()['threads'])", LOKY_MAX_CPU_COUNT="1") == "1"


def test_import_loads_nothing_heavy():
    heavy = {"scipy", "sklearn", "matplotlib", "tqdm", "dask"}
    assert python(f"import sys, vorofit; print({heavy} & set(sys.modules))") == "set()"


def test_a_forked_child_can_use_threads():
    program = """
import os, signal, numpy as np, vorofit as vf
X = np.random.default_rng(0).normal(size=(100_000, 20))
before = vf.grad(X, X[:, 0], np.ones(20))
if os.fork() == 0:
    signal.alarm(60)
    os._exit(7 if (vf.grad(X, X[:, 0], np.ones(20)) == before).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(program, OMP_NUM_THREADS="2") == "7"


def test_exit_while_a_daemon_thread_is_in_the_core():
    program = """
import threading, time, numpy as np, vorofit as vf
X = np.ones((20_000, 20))
def work():
    while True:
        vf.grad(X, X[:, 0], X[0])
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.fixture
def answering_ctrl_c():
    """A background job inherits an ignored SIGINT, and Python then installs no handler."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("answering_ctrl_c")
def test_ctrl_c_stops_a_descent_that_would_take_hours():
    model = vf.LogisticRegression().fit(X, Y)
    before = model.predict(X)
    model.set_params(solver="gd", learning_rate=1e-12, max_iter=10**8)
    for call in (
        lambda: model.fit(X, Y),
        lambda: vf.gradient_descent(X, Y > 0, np.zeros(30), 0.1, 10**8, loss="logistic"),
    ):
        # That this timer runs at all shows that the call has released the GIL.
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            call()
    assert_array_equal(model.predict(X), before)
