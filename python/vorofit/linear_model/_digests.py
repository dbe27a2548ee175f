"""A few rows that stand for many in any least-squares fit, made in two rounds."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import batched
from typing import NamedTuple

from .._core import core
from .._core.records import LeastSquaresObjective
from .._data.data import Data, Rows
from .._data.values import Array

type Union = list[int]  # of parts of the rows


class Plan(NamedTuple):
    basis: Array
    request: Array  # for the root of some rows in that basis


class Digester:
    """Finds where each of these parts lies, so as to give any union of them a basis."""

    def __init__(self, rows: Data, objective: LeastSquaresObjective, parts: list[Rows]) -> None:
        self._objective = objective._replace(degree=max(objective.degree, 1))
        request = core.extent_request(self._objective)
        self._extents = rows.sum_parts("extent", [(request, part) for part in parts])

    def _plan(self, extents: Iterable[Array]) -> Plan:
        extent = reduce(partial(core.merge_sums, "extent"), extents)
        return Plan(*core.plan_digests(extent, self._objective))

    def plan(self, union: Union) -> Plan:
        return self._plan(self._extents[at] for at in union)

    def plan_without(self, part: int, variables: Array) -> Plan:
        """For all rows but one, which lies in that part."""
        extents = self._extents.copy()
        extents[part] = core.extent_without(extents[part], variables, self._objective.linear)
        return self._plan(extents)


def digests(
    rows: Data, parts: list[Rows], wanted: list[tuple[Plan, list[Union]]]
) -> list[list[core.Digest]]:
    """Each entry has a plan, and the unions of the parts to digest by it. All take one round."""
    roots = rows.sum_parts("root", [(plan.request, part) for plan, _ in wanted for part in parts])
    return [
        core.digests_of(plan.basis, list(own), unions)
        for (plan, unions), own in zip(wanted, batched(roots, len(parts), strict=True), strict=True)
    ]
