"""A model's table of variances."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Self

from ._mapping import component_names

if TYPE_CHECKING:
    from ._model import Model

_HEADER = ("", "Standard deviation", "Share of variance", "Cumulative share")


class Summary(str):
    """The table as text. A notebook shows it as HTML."""

    _rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, model: "Model") -> Self:
        shares = model.explained_variance_ratio
        rows = [
            (name, f"{variance**0.5:#.5g}", f"{share:.2%}", f"{cumulative:.2%}")
            for name, variance, share, cumulative in zip(
                component_names(model.n_components),
                model.explained_variance,
                shares,
                shares.cumsum(),
                strict=True,
            )
        ]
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
