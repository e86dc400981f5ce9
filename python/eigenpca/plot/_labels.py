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
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from .._model import Floats
from ._canvas import LITERAL, halo

_GAPS = np.array([3.0, 9, 16, 26, 40, 60])  # from a point to its label, in points
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_GAP = np.repeat(_GAPS, len(_ANGLES))
_DIRECTION = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
# Costs, as the points of extra gap that each is worth.
_COVERED_MARK = 5
_FACING_INWARDS = 4
# Placing is quadratic in the labels, and no picture has room for more.
_MOST_LABELS = 200
_MOST_MARKS = 2000


class Labels(Artist):
    """Moves its labels, and joins those that end up far away to their points.

    The labels themselves are ordinary annotations of the axes. Earlier ones choose first, and one
    that finds no room is hidden until there is some.
    """

    zorder = 2.5  # before any text is drawn

    def __init__(self, ax: Axes, marks: Floats, centre: Floats) -> None:
        """Labels avoid the (m, 2) `marks` where they can, and face away from `centre`."""
        super().__init__()
        self._ax = ax
        self._marks = marks[:: 1 + len(marks) // _MOST_MARKS]
        self._centre = centre
        self._labels: list[Annotation] = []
        self.set_in_layout(False)
        ax.add_artist(self)

    def avoid_line(self, start: Floats, end: Floats) -> None:
        self._marks = np.vstack([self._marks, np.linspace(start, end, 40)])

    def add(self, points: Floats, strings: Sequence[str], **style: Any) -> None:
        room = _MOST_LABELS - len(self._labels)
        for (x, y), string in zip(points[:room], strings[:room], strict=True):
            label = self._ax.annotate(
                string, (x, y), (0, 0), textcoords="offset points", ha="center", va="center"
            )
            label.set(in_layout=False, path_effects=halo(self._ax, 2), zorder=4, **LITERAL, **style)
            self._labels.append(label)

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        marks = ax.transData.transform(self._marks)
        centre = ax.transData.transform(self._centre)
        legend = ax.get_legend()
        taken = [] if legend is None else [legend.get_window_extent(renderer).get_points()]
        leaders, colours = [], []
        for label in self._labels:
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
            cost += _COVERED_MARK * _overlaps(boxes, np.stack([marks, marks], axis=1))
            outside = ((boxes[:, 0] < ax.bbox.min) | (boxes[:, 1] > ax.bbox.max)).any(axis=1)
            cost[outside | (_overlaps(boxes, np.reshape(taken, (-1, 2, 2))) > 0)] = np.inf
            best = cost.argmin()
            if cost[best] == np.inf:
                label.set_visible(False)
                continue
            label.xyann = tuple((middles[best] - anchor) / point)
            taken.append(boxes[best])
            if _GAP[best] > _GAPS[0]:
                leader = np.array([anchor, np.clip(anchor, *boxes[best])])
                marks = np.vstack([marks, np.linspace(leader[0], leader[1], 6)])
                leaders.append(leader)
                colours.append(label.get_color())
        lines = LineCollection(leaders, colors=colours, linewidths=0.5, alpha=0.6)
        lines.set(transform=IdentityTransform(), figure=ax.figure)
        lines.draw(renderer)


def _overlaps(boxes: Floats, others: Floats) -> Any:
    """How many of the others each box meets. Both are (count, lower and upper corner, x and y)."""
    meets = np.ones((len(boxes), len(others)), dtype=bool)
    for axis in (0, 1):
        meets &= boxes[:, 0, axis, None] < others[:, 1, axis]
        meets &= boxes[:, 1, axis, None] > others[:, 0, axis]
    return meets.sum(axis=1)
