"""Requests past these sizes are refused before anything is allocated."""

from .._core import core

LIMITS = {
    "mesh points": 250_000_000,
    "bytes of a mesh": 2_000_000_000,
    "pixels of a plot": 25_000_000,
    "entries of a linear system": 250_000_000,
    "descent steps": 100_000_000,
    "numbers in a path": 250_000_000,
    "polynomial terms": 10_000,
    "columns of a direct solve": 10_000,
    "coefficients to summarise": 10_000,
    "covariances": 250_000_000,
    "classes": core.MOST_CLASSES,
    "coefficients": 25_000_000,
    "coefficients along the paths of all folds": 250_000_000,
    "values of a grid": 1_000_000,
    "fits without a row that decides a coefficient almost alone": 500,
    "leave-one-out predictions": 250_000_000,
}


def require_within_limit(kind: str, count: int, name: str) -> None:
    if count > LIMITS[kind]:
        shown = f"{count:,}" if count < 10**18 else "over 10**18"
        raise ValueError(f"{name} asks for {shown} {kind}; the limit is {LIMITS[kind]:,}")
