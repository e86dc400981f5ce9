"""A model's table of variances."""

from collections.abc import Sequence
from html import escape
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ._inputs.labels import component_names

_HEADER = ("", "Standard deviation", "Share of variance", "Cumulative share")
_MOST_ROWS = 25
_FIRST, _LAST = 15, 5  # the rows that a longer table keeps


class Summary(str):
    """The table as text, without its middle if it is long. A notebook shows it as HTML."""

    _rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, variances: NDArray[np.float64], shares: NDArray[np.float64]) -> Self:
        rows = [
            (name, f"{variance**0.5:#.5g}", f"{share:.2%}", f"{cumulative:.2%}")
            for name, variance, share, cumulative in zip(
                component_names(len(shares)),
                variances,
                shares,
                shares.cumsum(),
                strict=True,
            )
        ]
        if len(rows) > _MOST_ROWS:
            rows[_FIRST:-_LAST] = [("...",) * 4]
        widths = [max(map(len, column)) for column in zip(_HEADER, *rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in (_HEADER, *rows))
        summary = cls("\n".join(lines))
        summary._rows = rows
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            others = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[1:])
            return f"<tr><th>{escape(cells[0])}</th>{others}</tr>"

        body = "".join(line(row, "td") for row in self._rows)
        return f"<table><thead>{line(_HEADER, 'th')}</thead><tbody>{body}</tbody></table>"
