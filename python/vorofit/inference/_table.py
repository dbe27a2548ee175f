"""A table as text and as HTML. Users' words stay words in both."""

import unicodedata
from html import escape
from typing import NamedTuple


def _printable(text: str) -> str:
    """Line breaks and a terminal's control codes are spelt out."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )


class Table(NamedTuple):
    above: list[str]
    cells: list[list[str]]  # the header and then the rows, each beginning with its name
    below: list[str]

    def text(self) -> str:
        names = [_printable(row[0]) for row in self.cells]
        name_width = max(map(_width, names))
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)][1:]
        header, *lines = (
            "  ".join(
                [
                    name + " " * (name_width - _width(name)),
                    *map(str.rjust, row, widths, strict=True),
                ]
            )
            for name, (_, *row) in zip(names, self.cells, strict=True)
        )
        rule = "-" * len(header)
        return "\n".join([*map(_printable, self.above), header, rule, *lines, rule, *self.below])

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            name, *others = map(escape, cells)
            return f"<tr><th>{name}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"

        header, *rows = self.cells
        above, below = ("<br>".join(map(escape, lines)) for lines in (self.above, self.below))
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{above}</caption>'
            f"<thead>{line(header, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody>"
            f'<tfoot><tr><td colspan="{len(header)}">{below}</td></tr></tfoot>'
            "</table>"
        )
