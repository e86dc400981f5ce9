"""The spectrum."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from .. import _arguments
from .._model import Model
from . import _canvas
from ._canvas import ACCENT

_MOST_BARS = 40


def scree(
    model: Model, *, variance: float | None = None, log: bool = False, ax: Axes | None = None
) -> Axes:
    """Each component's share of the variance, and on a second axis the running total.

    `variance`, such as 0.99, marks the fewest components that retain that share. `log=True` shows
    the tail of a long spectrum; it leaves out null components.
    """
    _canvas.check_model(model)
    variance = _arguments.share(variance)
    if variance is not None and not 0 < variance <= 1:
        raise ValueError(f"variance must be above 0 and at most 1, such as 0.99, not {variance}")
    ax = _canvas.axes_for(ax)
    count = model.n_components
    numbers = np.arange(1, count + 1)
    shares = 100 * model.explained_variance_ratio
    few = count <= _MOST_BARS
    marker = "o" if few else ""
    if log and model.total_variance > 0:
        ax.set_yscale("log")
        real = np.where(model.null_components, np.nan, shares)
        ax.plot(numbers, real, color="C0", marker=marker, markersize=4)
        if np.nanmax(real) < 100 * np.nanmin(real):
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        if few:
            ax.bar(numbers, shares, color="C0", alpha=0.75)
        else:
            ax.stairs(shares, np.arange(count + 1) + 0.5, fill=True, color="C0", linewidth=0.8)
        ax.set_ylim(0, 1.05 * shares[0] or 100)
    ax.yaxis.set_major_formatter("{x:g}%")
    _canvas.title_axes(ax, "Component", "Share of variance")
    ax.yaxis.label.set_color("C0")

    total = ax.twinx()
    total.plot(numbers, shares.cumsum(), color=ACCENT, marker=marker, markersize=4)
    total.set_ylim(0, 105)
    total.yaxis.set_major_formatter("{x:g}%")
    total.tick_params(axis="y", colors=ACCENT)
    title = f"Running total ({_canvas.percent(shares.sum() / 100)} in all)"
    total.set_ylabel(title, color=ACCENT, **_canvas.LITERAL)
    if variance is not None:
        _mark(ax, total, model, variance)

    room = 0.6 + count / 100 if count > 2 else 1.5
    ax.set_xlim(1 - room, count + room)
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(count, 2))
    ax.set_xticks(sorted({1, *(int(tick) for tick in ticks if 1 <= tick <= count)}))
    return ax


def _mark(ax: Axes, total: Axes, model: Model, variance: float) -> None:
    share = f"{100 * variance:.10g}%"
    total.axhline(100 * variance, color=ACCENT, linestyle=":", linewidth=0.8)
    try:
        kept = model.truncate(variance=variance)
    except ValueError:
        _canvas.note(ax, f"{share} is not reached by k = {model.n_components}")
        return
    k = kept.n_components
    ax.axvline(k, color=ACCENT, linestyle="--", linewidth=1)
    total.plot(k, 100 * kept.explained_variance_ratio.sum(), "o", color=ACCENT, markersize=7)
    _canvas.note(ax, f"k = {k} for {share} of the variance")
