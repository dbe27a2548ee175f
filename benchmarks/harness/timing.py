"""One way of timing a call, for vorofit and its peers alike."""

import math
import statistics
import time

SETTLE_SECONDS = 0.2  # idle BLAS and OpenMP workers spin for up to this long
BUDGET_SECONDS = 0.2
ROUND_SECONDS = 1e-3  # shorter calls are repeated, so that reading the clock does not count
MARGIN = 1.5  # a call this much slower than the best so far cannot win by luck


def timed(call):
    """Return the seconds of one call, and its answer."""
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def repeat(call, rounds, iterations):
    """The seconds a call in each round."""

    def one_round():
        for _ in range(iterations):
            call()

    return [timed(one_round)[0] / iterations for _ in range(rounds)]


def measure(call, *, to_beat=math.inf, repeat=repeat, statistic=statistics.median):
    """Return the seconds of a warm call, and its answer.

    The median, because a minimum would favour the faster side, which gets more rounds.
    """
    time.sleep(SETTLE_SECONDS)
    answer = call()
    once, _ = timed(call)
    if once > max(MARGIN * to_beat, BUDGET_SECONDS):
        return once, answer
    iterations = math.ceil(ROUND_SECONDS / once)
    rounds = max(2, round(BUDGET_SECONDS / (once * iterations)))
    return statistic([once, *repeat(call, rounds, iterations)]), answer
