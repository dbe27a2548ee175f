"""Requests past these sizes are refused before anything is allocated."""

from .._core import core

LIMITS = {
    "mesh points": 250_000_000,
    "descent steps": 100_000_000,
    "polynomial terms": 10_000,
    "columns of distributed least squares": 10_000,
    "coefficients to summarise": 10_000,
    "classes": core.MOST_CLASSES,
    "coefficients": 50_000_000,
    "entries of a sparse X made dense": 250_000_000,
}


def require_within_limit(kind: str, count: int, name: str) -> None:
    if count > LIMITS[kind]:
        shown = f"{count:,}" if count < 10**18 else "over 10**18"
        raise ValueError(f"{name} asks for {shown} {kind}; the limit is {LIMITS[kind]:,}")
