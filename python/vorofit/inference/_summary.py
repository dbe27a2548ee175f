"""The result of `model.summary`."""

from dataclasses import dataclass
from html import escape

import numpy as np

from .._data.values import Array


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Estimates with their uncertainty, one entry a name, the intercept first.

    With several classes or targets, the entries of each follow one another and their names start
    with "class: " or "target: ". Several separate fits give arrays for `r_squared`, `deviance`
    and `aic`.
    """

    __module__ = "vorofit"

    title: str
    names: list[str]
    estimates: Array
    standard_errors: Array
    statistics: Array  # t for least squares, z for logistic regression
    p_values: Array  # two-sided
    confidence_intervals: Array  # 95%, shaped (entries, 2)
    n_rows: int
    aic: float | Array
    r_squared: float | Array | None = None
    residual_standard_deviation: float | Array | None = None
    deviance: float | Array | None = None

    def _cells(self) -> list[list[str]]:
        statistic = "t" if self.deviance is None else "z"
        columns = {
            "": self.names,
            "estimate": [f"{value:.6g}" for value in self.estimates],
            "std. error": [f"{value:.6g}" for value in self.standard_errors],
            statistic: [f"{value:.4g}" for value in self.statistics],
            "p-value": [f"{value:.3g}" for value in self.p_values],
            "2.5%": [f"{value:.6g}" for value in self.confidence_intervals[:, 0]],
            "97.5%": [f"{value:.6g}" for value in self.confidence_intervals[:, 1]],
        }
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]

    def _footer(self) -> str:
        measures = {
            "R^2": self.r_squared,
            "residual std. deviation": self.residual_standard_deviation,
            "deviance": self.deviance,
            "AIC": self.aic,
        }
        shown = (
            f"{name} {', '.join(f'{value:.6g}' for value in np.atleast_1d(values))}"
            for name, values in measures.items()
            if values is not None
        )
        return "; ".join([f"{self.n_rows:,} rows", *shown])

    def __repr__(self) -> str:
        cells = self._cells()
        name_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        header, *lines = (
            "  ".join([name.ljust(name_width), *map(str.rjust, row, widths, strict=True)])
            for name, *row in cells
        )
        rule = "-" * len(header)
        return "\n".join([self.title, header, rule, *lines, rule, self._footer()])

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            name, *others = map(escape, cells)
            return f"<tr><th>{name}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"

        header, *rows = self._cells()
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(self.title)}</caption>'
            f"<thead>{line(header, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody>"
            f'<tfoot><tr><td colspan="{len(header)}">{escape(self._footer())}</td></tr></tfoot>'
            "</table>"
        )
