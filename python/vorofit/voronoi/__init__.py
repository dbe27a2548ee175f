"""The geometry of linear classifiers: their exact regions, and Voronoi sites that imitate them."""

from ._diagram import Diagram, agreement, diagram, power_diagram
from ._estimation import voronoi_estimation_from_lr
from ._pair_system import linear_system

__all__ = [
    "Diagram",
    "agreement",
    "diagram",
    "linear_system",
    "power_diagram",
    "voronoi_estimation_from_lr",
]
