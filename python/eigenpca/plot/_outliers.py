"""Each row's distance from the model against its distance within it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _arguments
from .._model import Floats, Model
from . import _canvas
from ._cloud import check_rows, cloud
from ._groups import read_groups
from ._labels import Labels

# On a linear axis, values this many times the limit would squeeze all normal rows into a corner.
_FAR = 10


def outliers(
    model: Model,
    X: Any,
    groups: Any = None,
    *,
    alpha: float = 0.05,
    form: str = "new",
    labels: Iterable[Any] | None = None,
    max_labels: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Q against Hotelling's T2, with the limits that a share `alpha` of normal rows exceeds.

    `form` is as for the model's limits: pass "training" for the rows that were fitted. The
    `max_labels` rows furthest beyond a limit are named: by `labels`, else by pandas' index, else by
    their position. Beyond a limit that some row exceeds tenfold, the axis is logarithmic.
    """
    _canvas.check_model(model)
    if _arguments.whole("max_labels", max_labels) < 0:
        raise ValueError(f"max_labels must not be negative, but is {max_labels}")
    limits = np.array([model.t2_limit(alpha, form), model.q_limit(alpha, form)])
    if model.n_components == model.n_features or not limits.all():
        raise ValueError(
            "the model leaves no variance out, so Q has no limit; keep fewer components"
        )
    points: Floats = np.column_stack([model.hotelling_t2(X), model.q_residual(X)])
    names: Any = range(len(points))
    if labels is not None:
        names = _canvas.texts("labels", labels, len(points), "row")
    elif hasattr(X, "iloc") and X.ndim == 2:
        names = X.index

    check_rows(points)
    groups = read_groups(groups, len(points))
    ax = _canvas.axes_for(ax)
    excess = points / limits
    for set_scale, axis, limit, most in zip(
        (ax.set_xscale, ax.set_yscale),
        (ax.xaxis, ax.yaxis),
        limits,
        excess.max(axis=0),
        strict=True,
    ):
        if most > _FAR:
            set_scale("symlog", linthresh=limit, linscale=max(np.log10(most) / 2, 1))
            decades = np.arange(np.ceil(np.log10(limit / 3)), np.log10(limit * most) + 0.2)
            axis.set_ticks([0, *10 ** decades[:: 1 + len(decades) // 8]])
            axis.set_ticks([], minor=True)
    placed = Labels(ax, cloud(ax, points, groups), _canvas.ORIGIN)
    style: dict[str, Any] = {"color": _canvas.ACCENT, "linestyle": "--", "linewidth": 1}
    ax.axvline(limits[0], **style)
    ax.axhline(limits[1], **style)
    ax.update_datalim([(0, 0), 1.15 * limits])
    ax.margins(0.07)
    # A little below 0, so that the frame cuts no dot.
    ax.set_xlim(left=-0.05 * limits[0])
    ax.set_ylim(bottom=-0.05 * limits[1])

    placed.avoid_line(limits * [1, 0], np.array([limits[0], ax.get_ylim()[1]]))
    placed.avoid_line(limits * [0, 1], np.array([ax.get_xlim()[1], limits[1]]))
    worst = excess.max(axis=1)
    rows = [row for row in np.argsort(-worst)[:max_labels] if worst[row] > 1]
    placed.add(points[rows], [str(names[row]) for row in rows], fontsize="small")

    kept = min(model.explained_variance_ratio.sum(), 1)
    x_note, y_note = np.where(excess.max(axis=0) > _FAR, "\nlogarithmic beyond the limit", "")
    _canvas.title_axes(
        ax,
        f"T², within the model ({_canvas.percent(kept)} of the variance){x_note}",
        f"Q, off the model ({_canvas.percent(1 - kept)} of the variance){y_note}",
    )
    level = f"{100 * (1 - alpha):.10g}%"
    _canvas.note(ax, f"{level} limits, T² {limits[0]:.3g} and Q {limits[1]:.3g}")
    return ax
