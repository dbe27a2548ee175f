"""Estimates with their intervals."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from . import _style as style

if TYPE_CHECKING:
    from ..inference import Summary

INCHES_PER_ROW = 0.24
MOST_NAMED_ROWS = 150


def coefficients(
    summary: "Summary",  # noqa: UP037
    *,
    intercept: bool = False,
    odds_ratios: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw each estimate with its confidence interval, in the order of the table.

    Parameters
    ----------
    summary : Summary
    intercept : bool
        Draw the intercepts too. They often dwarf the rest.
    odds_ratios : bool
        For logistic regression: exp of the estimates, on a logarithmic axis.
    ax : Axes, optional
    """
    if not hasattr(summary, "confidence_intervals"):
        raise TypeError(f"summary must be the result of model.summary(X, y), got {summary!r}")
    if odds_ratios and summary.odds_ratios is None:
        raise ValueError("odds_ratios=True needs the summary of a logistic regression")
    shown = np.flatnonzero(~summary._are_intercepts() | bool(intercept))
    values = np.column_stack([summary.estimates, summary.confidence_intervals])[shown]
    values = np.exp(values.clip(-200, 200)) if odds_ratios else values
    if ax is None:
        ax = style.axes_or_new(ax)
        ax.figure.set_figheight(1.2 + INCHES_PER_ROW * min(len(shown), MOST_NAMED_ROWS))  # type: ignore[union-attr]
    rows, color = np.arange(len(shown)), tuple(style.PALETTE[0])
    ax.axvline(int(odds_ratios), color=style.BORDER, linewidth=0.8)
    ax.hlines(rows, values[:, 1], values[:, 2], color=color)
    ax.plot(values[:, 0], rows, "o", color=color, ms=5)
    named = rows[:: -(-len(rows) // MOST_NAMED_ROWS)]
    ax.set_yticks(named, [summary.names[at] for at in shown[named]], **style.LITERAL)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    if odds_ratios:
        ax.set_xscale("log")
        if values.max() < 100 * values.min():
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    kind = "odds ratio" if odds_ratios else "estimate"
    ax.set_xlabel(f"{kind}, with its {100 * summary.level:g}% confidence interval")
    return ax
