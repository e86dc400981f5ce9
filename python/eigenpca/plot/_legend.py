"""The key to colours."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from ._canvas import LITERAL, wrapped

_MOST_INSIDE = 3
_MOST_WITHOUT_LAYOUT = 10  # inside axes whose place the user has fixed
_LONGEST_INSIDE = 16  # letters
_LINES_A_COLUMN = 22


def dot(colour: Any) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", color=to_rgba(colour))


def add(
    ax: Axes,
    handles: Sequence[Artist],
    titles: Sequence[str],
    heading: str = "",
    *,
    beside: bool | None = None,
) -> None:
    """By default, a small key is inside the axes and a large one beside them."""
    if beside is None:
        beside = len(titles) > _MOST_INSIDE or max(map(len, [heading, *titles])) > _LONGEST_INSIDE
    has_layout = ax.figure.figure.get_layout_engine() is not None
    beside = (beside or ax.name == "3d") if has_layout else len(titles) > _MOST_WITHOUT_LAYOUT
    titles = [wrapped(title) for title in titles]
    lines = sum(1 + title.count("\n") for title in titles)
    key = ax.legend(
        handles,
        [""] * len(titles),  # set below, since matplotlib drops a title that starts with _
        loc="center left" if beside else "best",
        bbox_to_anchor=(1.08 if ax.name == "3d" else 1, 0.5) if beside else None,
        frameon=not beside,
        ncols=math.ceil(lines / _LINES_A_COLUMN),
        fontsize="small",
        title=wrapped(heading),
        title_fontsize="small",
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=0.8,
        labelspacing=0.3,
    )
    key.get_title().set(**LITERAL)
    for text, title in zip(key.get_texts(), titles, strict=True):
        text.set(text=title, **LITERAL)
    if beside:
        ax.set_anchor("E")  # or the layout would count the slack around square axes as its room
    if beside and not has_layout:
        _give_way(ax, key)


def _give_way(ax: Axes, key: Artist) -> None:
    """Narrows the axes by the key's width, as a colour bar would."""
    left, bottom, width, height = ax.get_position(original=True).bounds
    share = min(key.get_window_extent().width / ax.bbox.width, 0.5)
    ax.set_position((left, bottom, (1 - share) * width, height))
    ax.set_in_layout(True)
