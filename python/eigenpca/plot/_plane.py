"""Data with two features, in its own units.

One unit of `model.scale` is equally long on both axes, so that what is perpendicular to the model
looks perpendicular.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .. import _inputs
from .._inputs import digits
from .._inputs.labels import Match
from .._model import Floats, Model
from . import _arrows, _canvas, _legend
from ._cloud import check_rows, cloud
from ._labels import Labels

_MOST_JOINED = 200


def axes(
    model: Model, X: Any, *, feature_names: Iterable[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Rows of two features, with each component as an arrow two standard deviations long."""
    points = _points(model, X)
    ax, shown = _draw_points(ax, model, points, feature_names)
    tips = _two_deviations_out(model)
    titles = [_canvas.component_title(model, index) for index in range(len(tips))]
    placed = Labels(ax, shown, model.mean)
    _arrows.draw(ax, placed, model.mean, tips, titles, width=2, fontsize="medium")
    return ax


def projection(
    model: Model, X: Any, *, feature_names: Iterable[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Rows of two features, joined to their recoveries from the first component.

    Of more than 200 rows, a sample of 200 is joined.
    """
    points = _points(model, X)
    ax, _ = _draw_points(ax, model, points, feature_names)
    first = model.truncate(1)
    sampled = len(points) > _MOST_JOINED
    if sampled:
        points = np.random.default_rng(0).choice(points, _MOST_JOINED, replace=False)
    recovered = first.recover(first.project(points))
    joins = list(np.stack([points, recovered], axis=1))
    ax.add_collection(LineCollection(joins, colors="0.35", linewidths=0.6, zorder=2.1))
    along = _two_deviations_out(first)[0] - first.mean
    slope = along[1] / along[0] if along[0] else np.inf
    line = ax.axline(tuple(first.mean), slope=slope, color=_canvas.ACCENT, linewidth=0.8)
    x, y = recovered.T
    dots = ax.scatter(x, y, s=14, color=_canvas.ACCENT, linewidths=0, zorder=3)
    _legend.add(
        ax,
        [_legend.dot("C0"), dots, line],
        [
            "Original",
            f"Recovered (a sample of {_MOST_JOINED})" if sampled else "Recovered",
            _canvas.component_title(model, 0),
        ],
        beside=False,
    )
    return ax


def _two_deviations_out(model: Model) -> Floats:
    """(k, 2): the point along each component, in the data's units."""
    deviations = np.ones(model.n_components) if model.whiten else np.sqrt(model.explained_variance)
    return np.asarray(model.recover(np.diag(2 * deviations)))


def _points(model: Model, X: Any) -> Floats:
    _canvas.check_model(model)
    if model.n_features != 2:
        raise ValueError(
            f"this picture is for data with 2 features, but the model has {model.n_features}; "
            "use scores or biplot"
        )
    if _canvas.left_out(model).any():
        raise ValueError("this picture is for data with 2 features, but the model leaves one out")
    model.project(X)  # refuses what the model cannot read, by row and column
    rows = X.toarray() if hasattr(X, "toarray") else _dense(model, X)
    return np.asarray(rows, dtype=np.float64).reshape(-1, 2)


def _draw_points(
    ax: Axes | None, model: Model, points: Floats, feature_names: Iterable[Any] | None
) -> tuple[Axes, Floats]:
    titles = _canvas.feature_titles(model, feature_names)
    check_rows(points)
    ax = _canvas.axes_for(ax)
    shown = cloud(ax, points)
    _canvas.title_axes(ax, *titles)
    _canvas.keep_angles(ax, model.scale[0] / model.scale[1])
    return ax, shown


def _dense(model: Model, X: Any) -> Any:
    how = _inputs.Reading(Match.AMONG_OTHERS)
    table = _inputs.table("X", X, one_row=True, names=model._core.feature_names, how=how)
    return digits.rounded(np.asarray(table.rows))
