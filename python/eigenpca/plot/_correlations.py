"""The correlation circle."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import NDArray

from .._model import Floats, Model
from . import _arrows, _canvas
from ._labels import Labels

_REACH = 1.1
_CLOSE = 0.15  # tips nearer than this would make one bundle of arrows


def correlations(
    model: Model,
    *,
    feature_names: Iterable[Any] | None = None,
    max_features: int = 15,
    pcs: Sequence[int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Each feature's correlations with two components, in the unit circle.

    The two explain all of a feature that reaches the circle. Of more than `max_features`, all are
    dots but for the best explained of each neighbourhood. Constant and left-out features are not
    drawn.
    """
    pair = _canvas.component_indices(model, pcs, (2,))
    names = _canvas.feature_titles(model, feature_names)
    _canvas.check_count("max_features", max_features)
    tips = model.correlations[pair].T
    ranked = _arrows.longest(tips, len(tips))
    named = ranked if len(ranked) <= max_features else _spread(tips, ranked, max_features)
    others = tips[np.setdiff1d(ranked, named)]

    ax = _canvas.axes_for(ax, (7.2, 5.4))
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.55", linewidth=0.8, zorder=1))
    _canvas.cross_at_origin(ax)
    if len(others):
        x, y = others.T
        ax.scatter(x, y, s=8, color="0.7", linewidths=0, rasterized=len(others) > 5000)
        _canvas.note(ax, f"{len(named)} of {len(ranked)} features are named")
    placed = Labels(ax, np.empty((0, 2)), _canvas.ORIGIN)
    _arrows.draw(ax, placed, _canvas.ORIGIN, tips[named], [names[j] for j in named])
    ticks = np.linspace(-1, 1, 5)
    ax.set(xticks=ticks, yticks=ticks)
    ax.update_datalim([(-_REACH, -_REACH), (_REACH, _REACH)])
    ax.autoscale_view()
    _canvas.keep_angles(ax)
    _canvas.title_axes(ax, *(f"Correlation with {_canvas.component_title(model, i)}" for i in pair))
    return ax


def _spread(tips: Floats, ranked: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """The first `count` of the ranked features that are not close to an earlier one."""
    chosen: list[int] = []
    while len(ranked) and len(chosen) < count:
        chosen.append(ranked[0])
        ranked = ranked[np.hypot(*(tips[ranked] - tips[ranked[0]]).T) > _CLOSE]
    return np.array(chosen, dtype=np.intp)
