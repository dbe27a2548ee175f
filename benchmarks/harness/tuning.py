"""The search for each peer's loosest tolerance that reaches the gap, and its memory."""

import json
import math
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from harness.machine import PEER_CONDITIONS
from harness.race import GAP, Race
from harness.timing import MARGIN, SETTLE_SECONDS, timed

# Inside pytest's cache, so that --cache-clear empties it; by path, because the sweep shares it.
MEMORY = Path(__file__).parents[2] / ".pytest_cache" / "d" / "peer-settings"
TOLERANCES = [float(f"1e-{exponent}") for exponent in range(11)]


@dataclass
class Solver:
    fit: Callable[[float], Any]  # tolerance -> fitted model
    warm_up_tolerance: float = TOLERANCES[0]  # tight enough to compile all of a jitted solver
    first_tolerance: float = TOLERANCES[0]  # of the search, where looser ones are known to fail


def gap_above(optimum, objective):
    """(f - f*) / f*; the worst one where a call makes several fits."""
    return float(np.max((objective - optimum) / optimum))


@contextmanager
def deadline(seconds):
    """Raise TimeoutError in a solver that runs too long, once it is back in Python."""

    def interrupt(signal_number, frame):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def loosest_tolerance(solver, gap, to_beat):
    """Return (seconds, tolerance), or None for a solver that is too slow or never gets there."""
    limit = MARGIN * to_beat

    def attempt(tolerance):
        fit = partial(solver.fit, tolerance)
        try:
            with deadline(min(limit + 0.1, 600)):
                seconds, model = timed(fit)
        except TimeoutError:
            return math.inf, False
        if seconds < 0.03:  # short fits are noisy, and cheap to repeat
            seconds = min(seconds, timed(fit)[0], timed(fit)[0])
        return seconds, gap(model) <= GAP

    time.sleep(SETTLE_SECONDS)
    solver.fit(solver.warm_up_tolerance)
    for tolerance in TOLERANCES[TOLERANCES.index(solver.first_tolerance) :]:
        seconds, reached = attempt(tolerance)
        if reached:
            break
        if seconds > limit:
            return None
    else:
        return None
    # Some solvers' tolerance bounds a sum over the rows, so their loosest is far above 1.
    climb = (1000, 100, 10) if tolerance == solver.first_tolerance else ()
    for factor in (*climb, 10**0.5, 10**0.25):  # the last two bisect a decade
        looser = float(f"{tolerance * factor:.1e}")
        looser_seconds, reached = attempt(looser)
        if reached:
            seconds, tolerance = min(seconds, looser_seconds), looser
    return seconds, tolerance


def search(solvers, objective, optimum):
    """{name: tolerance} of the fastest solver and of those too close to it to tell apart."""
    found, best = {}, math.inf
    for name, solver in solvers.items():
        outcome = loosest_tolerance(solver, lambda fit: gap_above(optimum, objective(fit)), best)
        if outcome:
            found[name], best = outcome, min(best, outcome[0])
    ranked = sorted(found.items(), key=lambda item: item[1])
    return {name: tolerance for name, (seconds, tolerance) in ranked if seconds <= MARGIN * best}


def tuned_race(ours, solvers, objective, *, converged, problem, **race_fields):
    """A race to the gap against the best of `solvers`, of which the likely winner comes first.

    f* is the lower objective of `converged()`, a peer's tight fit, and of vorofit's own.
    `problem` holds all that defines the objective: the search is remembered under its hash.
    """
    our_objective = objective(ours())
    file = MEMORY / f"{joblib.hash((problem, list(solvers), PEER_CONDITIONS))}.json"
    if not file.exists():
        optimum = np.asarray(objective(converged()))
        tolerances = search(solvers, objective, np.minimum(optimum, our_objective))
        MEMORY.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"optimum": optimum.tolist(), "tolerances": tolerances}))
    remembered = json.loads(file.read_text())
    optimum = np.minimum(remembered["optimum"], our_objective)
    peers = {
        f"{name}, tol {tolerance:.1e}": partial(solvers[name].fit, tolerance)
        for name, tolerance in remembered["tolerances"].items()
    }
    return Race(ours, peers, lambda fit: gap_above(optimum, objective(fit)), **race_fields)
