"""The spectrum."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._model import Model
from ._canvas import ACCENT, LITERAL, axes_for, check_model, percent, title_axes

_MOST_BARS = 40


def scree(model: Model, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, and the running total.

    `log=True` shows the tail of a long spectrum; it leaves out null components.
    """
    check_model(model)
    ax = axes_for(ax)
    count = model.n_components
    numbers = np.arange(1, count + 1)
    shares = 100 * model.explained_variance_ratio
    log = log and model.total_variance > 0
    few = count <= _MOST_BARS
    if log:
        ax.set_yscale("log")
        real = np.where(model.null_components, np.nan, shares)
        ax.plot(numbers, real, marker="o" if few else "", markersize=4, label="Each")
    elif few:
        ax.bar(numbers, shares, label="Each")
    else:
        ax.stairs(shares, np.arange(count + 1) + 0.5, fill=True, label="Each")
    ax.plot(
        numbers,
        shares.cumsum(),
        color=ACCENT,
        marker="o" if few else "",
        markersize=4,
        label=f"Cumulative ({percent(shares.sum() / 100)} in all)",
    )
    if log:
        ax.yaxis.set_major_formatter("{x:g}%")
    else:
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(PercentFormatter())
    ax.set_xlim(0.4 - count / 100, 0.6 + 1.01 * count)
    ticks = MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(count, 2))
    ax.set_xticks(sorted({1, *(int(tick) for tick in ticks if 1 <= tick <= count)}))
    ax.grid(axis="y", color="0.9")
    ax.set_axisbelow(True)
    title_axes(ax, "Component", "Share of variance")
    for text in ax.legend(loc="best", fontsize="small").get_texts():
        text.set(**LITERAL)
    return ax
