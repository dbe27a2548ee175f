"""Figures of fits, decision regions and Voronoi diagrams.

Every function draws on `ax`, or on a new figure, and returns the axes.
"""

from ._points import points
from ._regions import decision_regions
from ._regression import cost_history, fit
from ._voronoi import voronoi_diagram

__all__ = ["cost_history", "decision_regions", "fit", "points", "voronoi_diagram"]
