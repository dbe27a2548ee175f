"""A few rows that stand for many in any least-squares fit, made in two rounds."""

from functools import partial, reduce
from itertools import batched

from .._core import core
from .._core.records import LeastSquaresObjective
from .._data.data import Data, Rows
from .._data.values import Array

type Union = list[int]  # of parts of the rows


class Digester:
    """Finds where each of these parts lies, so as to give any union of them a basis."""

    def __init__(self, rows: Data, objective: LeastSquaresObjective, parts: list[Rows]) -> None:
        self._rows, self._objective = rows, objective._replace(degree=max(objective.degree, 1))
        request = core.extent_request(self._objective)
        self._extents = rows.sum_parts("extent", [(request, part) for part in parts])

    def _plan(self, union: Union) -> tuple[Array, Array]:
        extent = reduce(partial(core.merge_sums, "extent"), (self._extents[at] for at in union))
        return core.plan_digests(extent, self._objective)

    def digests(
        self, parts: list[Rows], wanted: list[tuple[Union, list[Union]]]
    ) -> list[list[core.Digest]]:
        """Each entry has the union of its own parts that a basis is to suit, and then the unions of
        these other `parts` to digest in it. All take one round."""
        plans = [self._plan(suited) for suited, _ in wanted]
        roots = self._rows.sum_parts(
            "root", [(request, part) for _, request in plans for part in parts]
        )
        return [
            core.digests_of(basis, list(own), unions)
            for (basis, _), own, (_, unions) in zip(
                plans, batched(roots, len(parts), strict=True), wanted, strict=True
            )
        ]
