"""Convex polygons cut by half-planes, in plain floats: they have too few corners for numpy."""

import math
import sys
from collections.abc import Sequence

Line = Sequence[float]  # (a, b, c, rival): the half-plane a x + b y <= c, and the site beyond it
Corner = tuple[float, float, Line]  # x, y and the line of the edge that leaves it anticlockwise
Polygon = list[Corner]

ROUNDING = 4 * sys.float_info.epsilon
NO_RIVAL = -1
REMOTE = 1e100


def rectangle(x_min: float, x_max: float, y_min: float, y_max: float) -> Polygon:
    return [
        (x_min, y_min, (0.0, -1.0, -y_min, NO_RIVAL)),
        (x_max, y_min, (1.0, 0.0, x_max, NO_RIVAL)),
        (x_max, y_max, (0.0, 1.0, y_max, NO_RIVAL)),
        (x_min, y_max, (-1.0, 0.0, -x_min, NO_RIVAL)),
    ]


def cut(polygon: Polygon, line: Line) -> Polygon:
    """The part of the polygon in the half-plane; empty if that part has no area."""
    a, b, c, _ = line
    sides = []  # 1 outside, -1 inside, 0 on the line as far as rounding can tell
    for x, y, _ in polygon:
        excess = a * x + b * y - c
        slack = ROUNDING * (abs(a * x) + abs(b * y) + abs(c))
        sides.append(1 if excess > slack else -1 if excess < -slack else 0)
    if -1 not in sides:
        return []
    if 1 not in sides:
        return polygon

    kept: Polygon = []
    for index in range(-len(polygon), 0):
        start, end = polygon[index], polygon[index + 1]
        side, next_side = sides[index], sides[index + 1]
        if side == 0 and next_side == 1:
            kept.append((start[0], start[1], line))
        elif side <= 0:
            kept.append(start)
        if side * next_side < 0:
            kept.append((*_crossing(start, end, line), line if side < 0 else start[2]))
    return _anchored(kept, line)


def _anchored(polygon: Polygon, line: Line) -> Polygon:
    """An edge between two remote corners gets one more, near the origin.

    Rounding at its ends would hide the strip between it and a parallel edge.
    """
    a, b, c, _ = line
    for index, (x, y, own) in enumerate(polygon):
        if own is line and a * y - b * x < -REMOTE * (abs(a) + abs(b)):
            x, y, _ = polygon[(index + 1) % len(polygon)]
            if a * y - b * x > REMOTE * (abs(a) + abs(b)):
                length = math.hypot(a, b)
                polygon.insert(index + 1, (a / length * c / length, b / length * c / length, line))
            break
    return polygon


def _crossing(start: Corner, end: Corner, line: Line) -> tuple[float, float]:
    """Where an edge meets a line.

    This solves the two equations. Interpolating between the ends would give a tiny cell the
    rounding error of the large box that it was cut from.
    """
    (a, b, c, _), (p, q, r, _) = start[2], line
    determinant = a * q - b * p
    if determinant == 0:
        return start[0], start[1]
    if abs(b) >= abs(a):
        x = _between((c * q - b * r) / determinant, start[0], end[0])
        return x, (c - a * x) / b
    y = _between((a * r - c * p) / determinant, start[1], end[1])
    return (c - b * y) / a, y


def _between(value: float, first: float, second: float) -> float:
    return sorted((first, value, second))[1]
