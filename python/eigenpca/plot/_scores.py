"""Rows, and features, in the plane of two components."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _arguments
from .._model import Floats, Model
from . import _canvas
from ._cloud import checked_groups, cloud
from ._labels import Labels

_ORIGIN = np.zeros(2)


def scores(
    model: Model,
    X: Any,
    groups: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    pcs: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """The rows of X on two components, with equal units along both.

    Parameters
    ----------
    groups : shape (n,), optional
        What colours each row. Numbers with more than 20 values get a colour bar; of anything else,
        the 20 largest groups get a colour each.
    labels : n texts, optional
        Written beside the rows, outermost first, as far as there is room.
    pcs : two numbers
        The components along x and y, counted from 1 as in "PC1".
    """
    pair = _checked_pair(model, pcs)
    points = _scores_on(model, X, pair)
    names = None if labels is None else _canvas.texts("labels", labels, len(points), "row")
    groups = checked_groups(groups, len(points))
    ax = _canvas.axes_for(ax)
    shown = _draw_rows(ax, model, pair, points, groups)
    if names is not None:
        _label_rows(Labels(ax, shown, _ORIGIN), points, names)
    return ax


def biplot(
    model: Model,
    X: Any,
    groups: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    feature_names: Iterable[Any] | None = None,
    max_features: int = 15,
    pcs: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """`scores`, with an arrow for each of the `max_features` features that load most on the plane.

    An arrow, read on the top and right axes, is the feature's entries in the two components (times
    their standard deviations, if the model whitens). Its inner product with a row's point is that
    row's centred and scaled value of the feature, as far as the two components recover it.
    """
    pair = _checked_pair(model, pcs)
    features = _canvas.feature_titles(model, feature_names)
    if _arguments.whole("max_features", max_features) < 1:
        raise ValueError(f"max_features must be at least 1, not {max_features}")
    points = _scores_on(model, X, pair)
    names = None if labels is None else _canvas.texts("labels", labels, len(points), "row")
    groups = checked_groups(groups, len(points))
    ax = _canvas.axes_for(ax)
    placed = Labels(ax, _draw_rows(ax, model, pair, points, groups), _ORIGIN)

    loadings = model.components[pair].T
    if model.whiten:
        loadings = loadings * np.sqrt(model.explained_variance[pair])
    lengths = np.hypot(*loadings.T)
    longest = np.argsort(-lengths, kind="stable")[:max_features]
    # The longest arrow reaches the rim of the cloud, whatever a few outliers do.
    stretch = (np.quantile(np.hypot(*points.T), 0.99) or 1) / (lengths.max() or 1)
    tips = stretch * loadings[longest]
    for tip in tips:
        _canvas.arrow(ax, _ORIGIN, tip, width=1)
        placed.avoid_line(_ORIGIN, tip)
    placed.add(tips, [features[j] for j in longest], color=_canvas.ACCENT, fontsize="small")
    if names is not None:
        _label_rows(placed, points, names)

    both_ways = (partial(np.multiply, 1 / stretch), partial(np.multiply, stretch))
    top = ax.secondary_xaxis("top", functions=both_ways)
    right = ax.secondary_yaxis("right", functions=both_ways)
    for side in (top, right):
        side.tick_params(colors=_canvas.ACCENT, labelsize="small")
    left_out = len(longest) < len(features)
    title = f"Loading (the {len(longest)} largest of {len(features)})" if left_out else "Loading"
    top.set_xlabel(title, color=_canvas.ACCENT, fontsize="small")
    if (key := ax.get_legend()) is not None and not key.get_frame_on():
        key.borderaxespad = 4  # clear of the ticks on the right
    return ax


def _checked_pair(model: Model, pcs: tuple[int, int]) -> list[int]:
    _canvas.check_model(model)
    pair = [_arguments.whole("each of pcs", number) - 1 for number in pcs]
    if len(pair) != 2 or not all(0 <= index < model.n_components for index in pair):
        raise ValueError(
            f"pcs must be two component numbers from 1 to the model's {model.n_components}, "
            f"not {pcs}"
        )
    return pair


def _scores_on(model: Model, X: Any, pair: list[int]) -> Floats:
    leading = model.truncate(max(pair) + 1)
    return np.atleast_2d(np.asarray(leading.project(X)))[:, pair].astype(np.float64)


def _draw_rows(ax: Axes, model: Model, pair: list[int], points: Floats, groups: Any) -> Floats:
    shown = cloud(ax, points, groups)
    ax.axhline(0, color=_canvas.GUIDE, linewidth=0.8, zorder=1)
    ax.axvline(0, color=_canvas.GUIDE, linewidth=0.8, zorder=1)
    _canvas.title_axes(ax, *(_canvas.component_title(model, index) for index in pair))
    _canvas.keep_angles(ax)
    return shown


def _label_rows(placed: Labels, points: Floats, names: list[str]) -> None:
    outermost = [row for row in np.argsort(-np.hypot(*points.T), kind="stable") if names[row]]
    placed.add(points[outermost], [names[row] for row in outermost], fontsize="x-small")
