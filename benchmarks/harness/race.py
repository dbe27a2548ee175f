"""A race between one vorofit call and its peers, and its result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness import floor, timing

GAP = 1e-6
FLOOR_ALLOWANCE = 1.3


@dataclass
class Race:
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]  # the likely winner first: losers get fewer rounds
    gap: Callable[[Any], float]  # how wrong an answer is, computed in numpy
    tolerance: float = GAP
    X: Any = None  # what the floor rule reads
    reads: int = 1  # the reads of X that no method can avoid
    bare_numpy: Callable[[], Any] | None = None  # shown, but no peer: it checks no input
    details: Callable[[Any], dict[str, float]] = lambda answer: {}


@dataclass
class Result:
    case: str
    seconds: float
    gap: float
    peer: str
    peer_seconds: float
    peer_gap: float
    numpy_seconds: float | None
    ratio: float
    target: float
    verdict: str
    details: dict[str, float] = field(default_factory=dict)


def difference_from(expected):
    """The gap of an array: its largest error over the largest expected value."""

    def gap(answer):
        assert np.shape(answer) == np.shape(expected)
        return float(np.max(np.abs(answer - expected)) / np.max(np.abs(expected)))

    return gap


def time_peers(race):
    """Return {peer: (seconds, gap)}, and the name of the fastest that is accurate enough."""
    outcomes, best, to_beat = {}, None, math.inf
    for name, call in race.peers.items():
        seconds, answer = timing.measure(call, to_beat=to_beat)
        gap = race.gap(answer)
        outcomes[name] = seconds, gap
        if gap <= race.tolerance and seconds < to_beat:
            best, to_beat = name, seconds
    assert best, f"no peer is within {race.tolerance:g}; (seconds, gap): {outcomes}"
    return outcomes, best


def run(case, race, target, repeat=timing.repeat):
    """Time both sides. A wrong answer is an error; a slow one is a verdict."""
    seconds, answer = timing.measure(race.ours, repeat=repeat)
    gap = race.gap(answer)
    assert gap <= race.tolerance, f"vorofit's gap is {gap:.1e}, above {race.tolerance:g}"
    details = race.details(answer)

    outcomes, peer = time_peers(race)
    peer_seconds, peer_gap = outcomes[peer]
    for name, (other_seconds, other_gap) in outcomes.items():
        if other_seconds < peer_seconds:
            details[f"gap of the faster {name}"] = other_gap
    if race.bare_numpy:
        outcomes["numpy"] = timing.measure(race.bare_numpy)
    numpy_seconds = outcomes["numpy"][0] if "numpy" in outcomes else None

    ratio = peer_seconds / seconds
    verdict = "met" if ratio >= target else "missed"
    n_bytes = 0 if race.X is None else floor.size_in_bytes(race.X)
    if verdict == "missed" and n_bytes >= floor.SMALLEST_BYTES:
        times_floor = seconds / (race.reads * floor.read_seconds(n_bytes))
        details[f"time / {race.reads} read"] = times_floor
        if times_floor <= FLOOR_ALLOWANCE:
            verdict = "at the floor"
    return Result(
        case, seconds, gap, peer, peer_seconds, peer_gap, numpy_seconds, ratio, target, verdict,
        details,
    )  # fmt: skip
