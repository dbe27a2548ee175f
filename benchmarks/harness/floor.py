"""The time of one read of X, below which no call that needs all of X can go."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy import sparse

from harness.machine import INSTALLED, THREADS
from harness.timing import measure

SMALLEST_BYTES = 2**20  # below this a read measures the cost of a call, not of memory


def size_in_bytes(X):
    if sparse.issparse(X):
        return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    return np.asarray(X).nbytes


@cache
def read_seconds(n_bytes):
    """The fastest single read of that many bytes, among several ways on all the threads.

    A flat buffer stands for X, so that an awkward shape or type cannot slow the read down.
    """
    table = np.ones((n_bytes // (8 * 2048), 2048))
    flat, row = table.ravel(), table[0].copy()
    stripes = np.array_split(flat, THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        ways = [lambda: flat @ flat, lambda: table @ row, lambda: list(pool.map(np.max, stripes))]
        if "numba" in INSTALLED:
            from harness.numba_loops import total

            ways.append(lambda: total(flat))
        return min(measure(way, statistic=min)[0] for way in ways)
