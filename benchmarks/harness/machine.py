"""What the times depend on: the peers that are installed, the BLAS kernel, the threads."""

from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, which the peers use)
from packaging.version import Version
from threadpoolctl import threadpool_info

_OPTIONAL_PEERS = {
    "numba": "numba",
    "jax": "jax",
    "sklearnex": "scikit-learn-intelex",
    "glum": "glum",
    "skglm": "skglm",
    "celer": "celer",
    "dask_glm": "dask-glm",
}
INSTALLED = {module: name for module, name in _OPTIONAL_PEERS.items() if find_spec(module)}
# Before 2026.4, that class of intelex cannot be made beside scikit-learn 1.10.
_IS_OLD = "sklearnex" in INSTALLED and Version(version("scikit-learn-intelex")) < Version("2026.4")
LACKING = (
    ["LogisticRegression"]
    if _IS_OLD and Version(version("scikit-learn")) >= Version("1.10")
    else []
)

_BLAS = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
THREADS = max((pool["num_threads"] for pool in _BLAS), default=1)

PEER_CONDITIONS = {
    "blas": sorted({f"{pool['internal_api']} {pool.get('architecture')}" for pool in _BLAS}),
    "threads": THREADS,
    "peers": [f"numpy {np.__version__}"]
    + [f"{name} {version(name)}" for name in ("scikit-learn", *INSTALLED.values())]
    + [f"without the {name} of intelex" for name in LACKING],
}
