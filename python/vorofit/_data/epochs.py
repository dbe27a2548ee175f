"""The order of the rows in each epoch of a descent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .values import Array

_ROWS_DRAWN_AT_ONCE = 1 << 16


def as_generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise ValueError(
            f"random_state must be None, an integer of at least 0 or a Generator; got "
            f"{random_state!r}"
        ) from None


def shuffled_epochs(random: np.random.Generator, rows: int, epochs: int) -> Iterator[Array]:
    """random.permutation(rows) for each epoch, with short ones joined."""
    together = max(_ROWS_DRAWN_AT_ONCE // rows, 1)

    def draw(first: int) -> Array:
        order = np.tile(np.arange(rows), (min(together, epochs - first), 1))
        return random.permuted(order, axis=1, out=order).ravel()

    if epochs <= together:
        yield draw(0)
        return
    from concurrent.futures import ThreadPoolExecutor

    # Drawing an epoch takes half as long as descending through it, so it goes on meanwhile.
    with ThreadPoolExecutor(1) as drawer:
        yield from drawer.map(draw, range(0, epochs, together), buffersize=1)
