"""The printed table."""

from dataclasses import dataclass

import vorofit
from harness.machine import PEER_CONDITIONS

_COLUMNS = "{:<52} {:>9} {:>9} {:>9} {:>8} {:>6}  {:<12} {:>7} {:>8}  {}"
HEADING = _COLUMNS.format(
    "case", "vorofit", "numpy", "best peer", "ratio", "target", "verdict", "gap", "peer gap",
    "peer and settings; details",
)  # fmt: skip


@dataclass
class Figure:
    """A measure that is not a race of two times."""

    case: str
    value: float
    unit: str
    target: str
    met: bool


def conditions():
    return {**PEER_CONDITIONS, "vorofit": vorofit.info()}


def conditions_text():
    return "\n".join(
        f"{name}: {', '.join(value) if isinstance(value, list) else value}"
        for name, value in conditions().items()
    )


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} us"


def result_line(result):
    return _COLUMNS.format(
        result.case,
        duration(result.seconds),
        duration(result.numpy_seconds) if result.numpy_seconds else "",
        duration(result.peer_seconds),
        f"{result.ratio:.2f}x",
        f"{result.target:g}x",
        result.verdict,
        f"{result.gap:.0e}",
        f"{result.peer_gap:.0e}",
        "; ".join([result.peer, *(f"{name} {x:.3g}" for name, x in result.details.items())]),
    )


def figure_line(figure):
    verdict = "met" if figure.met else "missed"
    return f"{figure.case:<72} {figure.value:>9.2f} {figure.unit:<3} {figure.target:<20} {verdict}"
