"""The vertices of a planar diagram and its dual triangles, from the corners of its cells."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ._arguments import EPSILON, Floats
from ._polygon import NO_RIVAL, Polygon

Indices = NDArray[np.intp]
NOISE = 4 * EPSILON


def find_vertices(
    polygons: dict[int, Polygon], origins: Floats, sites: Floats, strengths: Floats
) -> tuple[Floats, Indices]:
    """The points (n, 2) where cells meet, and the triples of sites (t, 3) around them.

    Corners that the rounding of the sites cannot tell apart are one vertex, and borders that it
    cannot tell from parallel have none.
    """
    rows: list[tuple[float, ...]] = []
    for site, polygon in polygons.items():
        turns = [each for at, each in enumerate(polygon) if each[2] is not polygon[at - 1][2]]
        rows += [
            (site, len(rows) + (at - 1) % len(turns), x, y, *line)
            for at, (x, y, line) in enumerate(turns)
        ]
    table = np.array(rows)
    owners, before, rivals = table[:, [0, 1, 7]].astype(np.intp).T
    points, normals, levels = table[:, 2:4], table[:, 4:6], table[:, 6]

    # Each corner lies on the edge that leaves it, and on that of the corner before.
    blur = NOISE * (np.abs(sites[owners]) + np.abs(sites[rivals]))  # of the normals
    pairs = strengths[[owners, rivals]]  # equal ones cancel exactly, however large
    slack = NOISE * (np.abs(pairs).sum(axis=0) * (pairs[0] != pairs[1]) + np.abs(levels))
    across, earlier = np.abs(normals[:, ::-1]), np.abs(normals[before, ::-1])
    turn = np.abs(normals[:, 0] * normals[before, 1] - normals[:, 1] * normals[before, 0])
    is_vertex = (rivals != NO_RIVAL) & (rivals[before] != NO_RIVAL)
    is_vertex &= turn > (blur * earlier + blur[before] * across).sum(axis=1)
    with np.errstate(all="ignore"):  # for the other corners
        own, other = (slack[at] + (blur[at] * np.abs(points)).sum(axis=1) for at in (..., before))
        doubts = (own[:, None] * earlier + other[:, None] * across) / turn[:, None]
        is_same = (np.abs(points - points[before]) <= doubts + doubts[before]).all(axis=1)

    # Where an edge ends, the rival's edge along the same border starts.
    numbers = np.arange(len(table))
    keys, wanted = owners * len(sites) + rivals, rivals[before] * len(sites) + owners
    order = np.argsort(keys)
    twins = order[keys.searchsorted(wanted, sorter=order).clip(max=len(keys) - 1)]
    links = np.vstack(
        [np.c_[numbers, before][is_same], np.c_[numbers, twins][keys[twins] == wanted]]
    )
    links = links[is_vertex[links].all(axis=1)]
    graph = coo_array((np.ones(len(links)), links.T), (len(table),) * 2)
    vertex_of = connected_components(graph, directed=False)[1]

    members: dict[int, list[int]] = {}
    for corner in numbers[is_vertex][np.argsort(doubts[is_vertex].sum(axis=1))].tolist():
        members.setdefault(vertex_of[corner], []).append(corner)
    surest, triples, owner_list = [], [], owners.tolist()
    for corners in members.values():
        ring = sorted({owner_list[corner] for corner in corners})
        if len(ring) > 3:
            x, y = (sites[ring] - sites[ring].mean(axis=0)).T
            ring = [ring[at] for at in np.argsort(np.arctan2(y, x))]
        if len(ring) >= 3:
            surest.append(corners[0])
            triples += [(ring[0], *ring[at : at + 2]) for at in range(1, len(ring) - 1)]
    return points[surest] + origins[owners[surest]], np.array(triples, np.intp).reshape(-1, 3)
