"""Rows, and features, in the space of two or three components."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._model import Floats, Model
from . import _arrows, _canvas, _ellipses
from ._cloud import check_rows, cloud
from ._groups import read_groups
from ._labels import Labels


def scores(
    model: Model,
    X: Any,
    groups: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    pcs: Sequence[int] = (1, 2),
    ellipses: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows of X on two or three components, with equal units along all.

    Parameters
    ----------
    groups : shape (n,), optional
        What colours each row, by position. Categoricals and numbered clusters keep their order and
        colours in any subset. Other numbers or dates with more than 20 values get a colour bar. Of
        too many names for a legend, the 20 commonest get a colour each.
    labels : n texts, optional
        Written beside the rows, outermost first, as far as there is room.
    pcs : two or three numbers
        The components along x, y and z, counted from 1 as in "PC1".
    ellipses : float, optional
        A share, such as 0.95. Each group gets the ellipse that holds that share of its rows, if
        they are normal. That takes 3 rows, or 4 in 3-D.
    """
    indices = _canvas.component_indices(model, pcs, (2, 3))
    rows = _Rows(model, X, indices, groups, labels, ellipses, ax)
    rows.add_labels()
    return rows.ax


def biplot(
    model: Model,
    X: Any,
    groups: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    feature_names: Iterable[Any] | None = None,
    max_features: int = 15,
    pcs: Sequence[int] = (1, 2),
    ellipses: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`scores`, with an arrow for each of the `max_features` features that load most on the plane.

    An arrow, read on the top and right axes, is the feature's entries in the two components (times
    their standard deviations, if the model whitens). Its inner product with a row's point is that
    row's centred and scaled value of the feature, as far as the two components recover it.
    """
    pair = _canvas.component_indices(model, pcs, (2,))
    features = _canvas.feature_titles(model, feature_names)
    _canvas.check_count("max_features", max_features)
    rows = _Rows(model, X, pair, groups, labels, ellipses, ax, pale=True)
    ax = rows.ax

    arrows = (model.loadings if model.whiten else model.components)[pair].T
    longest = _arrows.longest(arrows, max_features)
    # The longest arrow reaches the rim of the cloud, whatever a few outliers do.
    stretch = (np.quantile(np.hypot(*rows.points.T), 0.99) or 1) / (np.hypot(*arrows.T).max() or 1)
    titles = [features[j] for j in longest]
    _arrows.draw(ax, rows.placed, _canvas.ORIGIN, stretch * arrows[longest], titles)
    rows.add_labels()

    both_ways = (partial(np.multiply, 1 / stretch), partial(np.multiply, stretch))
    top = ax.secondary_xaxis("top", functions=both_ways)
    right = ax.secondary_yaxis("right", functions=both_ways)
    for side in (top, right):
        side.tick_params(colors=_canvas.ACCENT, labelsize="small")
    title = "Loading" if model.whiten else "Entry in the component"
    if len(longest) < len(features):
        title += f" (the {len(longest)} largest of {len(features)})"
    top.set_xlabel(title, color=_canvas.ACCENT, fontsize="small")
    if (key := ax.get_legend()) is not None and not key.get_frame_on():
        key.borderaxespad = 4  # clear of the ticks on the right
    return ax


class _Rows:
    """Checks its arguments before it makes a figure, then draws all but the rows' labels."""

    def __init__(
        self,
        model: Model,
        X: Any,
        indices: list[int],
        groups: Any,
        labels: Iterable[Any] | None,
        ellipses: float | None,
        ax: Axes | None,
        *,
        pale: bool = False,
    ) -> None:
        projected = np.asarray(model.truncate(max(indices) + 1).project(X))
        self.points: Floats = np.atleast_2d(projected)[:, indices].astype(np.float64)
        check_rows(self.points)
        count = len(self.points)
        self._names = [] if labels is None else _canvas.texts("labels", labels, count, "row")
        groups = read_groups(groups, count)
        level = _ellipses.checked_level(ellipses, groups)

        in_3d = len(indices) == 3
        self.ax = ax = _canvas.axes_for(ax, (6.8, 5.6) if in_3d else None, in_3d=in_3d)
        shown = cloud(ax, self.points, groups, pale=pale)
        self.placed = Labels(ax, shown, np.zeros(len(indices)))
        if level is not None:
            _ellipses.draw(ax, self.points, groups, level)
        titles = [_canvas.component_title(model, index) for index in indices]
        _canvas.title_axes(ax, *titles[:2])
        if in_3d:
            _frame_in_3d(ax, titles[2])
        else:
            _canvas.cross_at_origin(ax)
            _canvas.keep_angles(ax)

    def add_labels(self) -> None:
        if self._names:
            outermost = np.argsort(-np.linalg.norm(self.points, axis=1), kind="stable")
            rows = [row for row in outermost if self._names[row]]
            titles = [self._names[row] for row in rows]
            self.placed.add(self.points[rows], titles, fontsize="x-small")


def _frame_in_3d(ax: Any, z_title: str) -> None:
    ax.set_zlabel(z_title, **_canvas.LITERAL)
    ax.computed_zorder = False  # which would lift the points over their labels
    # Equal units, in a box with no side so short that its ticks collide.
    limits = np.reshape(ax.get_w_lims(), (3, 2))
    sides = np.ptp(limits, axis=1)
    sides = np.maximum(sides, 0.6 * sides.max())
    x, y, z = limits.mean(axis=1, keepdims=True) + np.outer(sides, [-0.5, 0.5])
    ax.set(xlim=x, ylim=y, zlim=z)
    # The layout does not see a 3-D axis' title, so the box shrinks to leave it room.
    ax.set_box_aspect(sides / sides.max(), zoom=0.88)
    ax.locator_params(nbins=5)
    ax.tick_params(labelsize="small")
