"""Labelled arrows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._model import Floats
from ._canvas import ACCENT
from ._labels import Labels


def longest(vectors: Floats, count: int) -> NDArray[np.intp]:
    """The places of at most `count` rows, longest first. One of length 0 has nothing to show."""
    lengths = np.linalg.norm(vectors, axis=1)
    order = np.argsort(-lengths, kind="stable")[:count]
    return np.asarray(order[lengths[order] > 0])


def draw(
    ax: Axes,
    placed: Labels,
    start: Floats,
    tips: Floats,
    titles: Sequence[str],
    *,
    width: float = 1,
    fontsize: str = "small",
) -> None:
    style: dict[str, Any] = {"arrowstyle": "-|>", "color": ACCENT, "shrinkA": 0, "shrinkB": 0}
    for tip in tips:
        arrow = ax.annotate("", tuple(tip), tuple(start), arrowprops={**style, "linewidth": width})
        arrow.set_in_layout(False)
        ax.update_datalim([start, start + 1.15 * (tip - start)])
        placed.avoid_line(start, tip)
    ax.autoscale_view()
    placed.add(tips, titles, color=ACCENT, fontsize=fontsize)
