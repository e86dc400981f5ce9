"""Labels that keep clear of each other.

Whether two labels overlap depends on the size of the figure and on the limits, which can change
until the picture is drawn. So they are placed anew at each draw, in pixels: one after the other,
each on the cheapest of some rings of places round its point.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform
from mpl_toolkits.mplot3d.proj3d import proj_transform  # type: ignore[import-untyped]

from .._model import Floats
from ._canvas import LITERAL, wrapped

_GAPS = np.array([3.0, 9, 16, 26, 40, 60])  # from a point to its label, in points
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_GAP = np.repeat(_GAPS, len(_ANGLES))
_DIRECTION = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
# Costs, as the points of extra gap that each is worth.
_COVERED_MARK = 5
_FACING_INWARDS = 4
_MOST_COVERED = 4  # dots that count, so that a label does not flee a dense cloud
# Placing is quadratic in the labels, and no picture has room for more.
_MOST_LABELS = 200
_MOST_MARKS = 2000
_MARK_RADIUS = 2  # points


class Labels(Artist):
    """Moves its labels, and joins those that end up far away to their points.

    The labels themselves are ordinary annotations of the axes. Earlier ones choose first, and one
    that finds no room is hidden until there is some. Each has a backing in the background's colour,
    which covers guide lines but lies under the points.
    """

    zorder = 1.9  # before the points and any text are drawn

    def __init__(self, ax: Axes, marks: Floats, centre: Floats) -> None:
        """Labels avoid the (m, 2) or (m, 3) `marks` where they can, and face away from `centre`."""
        super().__init__()
        self._ax = ax
        self._marks = marks[:: 1 + len(marks) // _MOST_MARKS]
        self._centre = centre
        self._labels: list[Annotation] = []
        self._points = self._lines = marks[:0]
        self._leaders = _Leaders()
        ax.add_artist(self._leaders)
        self.set_in_layout(False)
        ax.add_artist(self)

    def avoid_line(self, start: Floats, end: Floats) -> None:
        self._lines = np.vstack([self._lines, np.linspace(start, end, 40)])

    def add(self, points: Floats, strings: Sequence[str], **style: Any) -> None:
        room = _MOST_LABELS - len(self._labels)
        self._points = np.vstack([self._points, points[:room]])
        for (x, y, *_), string in zip(points[:room], map(wrapped, strings[:room]), strict=True):
            label = self._ax.annotate(
                string, (x, y), (0, 0), textcoords="offset points", ha="center", va="center"
            )
            label.set(in_layout=False, zorder=4, **LITERAL, **style)
            self._labels.append(label)

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        marks, lines, (centre,) = (
            ax.transData.transform(self._in_plane(points))
            for points in (self._marks, self._lines, self._centre[None])
        )
        dots = np.stack([marks - _MARK_RADIUS * point, marks + _MARK_RADIUS * point], axis=1)
        legend = ax.get_legend()
        taken = [] if legend is None else [legend.get_window_extent(renderer).get_points()]
        backings, leaders, colours = [], [], []
        for label, (x, y) in zip(self._labels, self._in_plane(self._points), strict=True):
            label.xy = (x, y)
            anchor = ax.transData.transform(label.xy)
            label.set_visible(ax.bbox.contains(*anchor))
            if not label.get_visible():
                continue
            half = np.array(label.get_window_extent(renderer).size) / 2 + point
            # The box touches the ring with a side or a corner.
            edges = anchor + _DIRECTION * (point * _GAP[:, None])
            middles = edges + half * np.clip(2 * _DIRECTION, -1, 1)
            boxes = np.stack([middles - half, middles + half], axis=1)
            outwards = np.arctan2(*(anchor - centre)[::-1])
            cost = _GAP - _FACING_INWARDS * _DIRECTION @ [np.cos(outwards), np.sin(outwards)]
            cost += _COVERED_MARK * np.minimum(_overlaps(boxes, dots), _MOST_COVERED)
            cost += _COVERED_MARK * _overlaps(boxes, np.stack([lines, lines], axis=1))
            outside = ((boxes[:, 0] < ax.bbox.min) | (boxes[:, 1] > ax.bbox.max)).any(axis=1)
            cost[outside | (_overlaps(boxes, np.reshape(taken, (-1, 2, 2))) > 0)] = np.inf
            best = cost.argmin()
            if cost[best] == np.inf:
                label.set_visible(False)
                continue
            label.xyann = tuple((middles[best] - anchor) / point)
            taken.append(boxes[best])
            backings.append(middles[best] + (half - point) * _CORNERS)
            if _GAP[best] > _GAPS[0]:
                leader = np.array([anchor, np.clip(anchor, *boxes[best])])
                lines = np.vstack([lines, np.linspace(leader[0], leader[1], 6)])
                leaders.append(leader)
                colours.append(label.get_color())
        self._leaders.lines.set(segments=leaders, color=colours)
        backing = PolyCollection(backings, facecolors=ax.get_facecolor(), linewidths=0, alpha=0.7)
        backing.set(transform=IdentityTransform(), figure=ax.figure)
        backing.draw(renderer)

    def _in_plane(self, points: Floats) -> Floats:
        """In the coordinates that `transData` takes, which in 3-D depend on the view."""
        if points.shape[1] == 2:
            return points
        return np.column_stack(proj_transform(*points.T, self._ax.get_proj())[:2])  # type: ignore[attr-defined]


class _Leaders(Artist):
    """The lines from labels to their points, which unlike the backings lie over the dots."""

    zorder = 2.5

    def __init__(self) -> None:
        super().__init__()
        self.lines = LineCollection([], linewidths=0.5, alpha=0.6, transform=IdentityTransform())
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        self.lines.set(figure=self.figure)
        self.lines.draw(renderer)


def _overlaps(boxes: Floats, others: Floats) -> Any:
    """How many of the others each box meets. Both are (count, lower and upper corner, x and y)."""
    meets = np.ones((len(boxes), len(others)), dtype=bool)
    for axis in (0, 1):
        meets &= boxes[:, 0, axis, None] < others[:, 1, axis]
        meets &= boxes[:, 1, axis, None] > others[:, 0, axis]
    return meets.sum(axis=1)
