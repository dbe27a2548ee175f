"""Figures of fits, descents, searches, decision regions and Voronoi diagrams.

Every function draws on `ax`, or on a new figure, and returns the axes.
"""

from ._coefficients import coefficients
from ._descent import cost_history, cost_surface
from ._path import path
from ._points import points
from ._regions import decision_regions
from ._regression import fit, residuals
from ._voronoi import voronoi_diagram

__all__ = [
    "coefficients",
    "cost_history",
    "cost_surface",
    "decision_regions",
    "fit",
    "path",
    "points",
    "residuals",
    "voronoi_diagram",
]
