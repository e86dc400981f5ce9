"""Any number of points.

Past some thousands, dots merge into a blot that hides the shape, takes long to draw and makes huge
vector files. So each cell of a fine grid then shows one of its points, drawn at random and shaded
by how many the cell holds. A point that is alone in its cell, as an outlier is, always shows.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from .._model import Floats
from ._groups import checked_groups, colours_with_key

_MOST_DOTS = 10_000
_CELLS = 200  # along each side
_FAINTEST = 0.35


def cloud(ax: Axes, points: Floats, groups: Any = None) -> Floats:
    """Draws the (n, 2) points, on the scales that the axes have, and returns those that show."""
    count = len(points)
    if count == 0:
        raise ValueError("X has no rows to draw")
    if groups is not None:
        groups = checked_groups(groups, count)
    # In random order, so that no group lies on top of the others.
    shown = np.random.default_rng(0).permutation(count)
    crowded = count > _MOST_DOTS
    if crowded:
        shown, density = _thinned(ax.transScale.transform(points), shown)
    colours = to_rgb("C0") if groups is None else colours_with_key(ax, groups, shown)[:, :3]
    colours = np.broadcast_to(colours, (len(shown), 3))
    if crowded:
        # From a tint of the colour, through the colour itself, to a shade of it.
        strength = np.interp(density, [0, 0.7], [_FAINTEST, 1])[:, None]
        light = np.interp(density, [0.7, 1], [1, 0.45 if groups is None else 0.8])[:, None]
        colours = light * (strength * colours + (1 - strength) * np.array(ax.get_facecolor()[:3]))
    ax.scatter(
        points[shown, 0],
        points[shown, 1],
        s=7 if crowded else float(np.clip(400 / count**0.5, 5, 28)),
        c=colours,
        alpha=None if crowded else float(np.clip(30 / count**0.5, 0.4, 0.85)),
        linewidths=0,
        rasterized=crowded,
        zorder=2,
    )
    return points[shown]


def _thinned(points: Floats, order: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
    """A row for each occupied cell, sparsest first, and its density from 0 to 1 on a log scale."""
    cells = np.zeros(len(points), dtype=np.intp)
    for values in points.T:
        steps = (values - values.min()) / (np.ptp(values) or 1) * (_CELLS - 1)
        cells = cells * _CELLS + np.rint(steps).astype(np.intp)
    counts = np.bincount(cells)
    chosen = np.empty(len(counts), dtype=np.intp)
    chosen[cells[order]] = order
    occupied = np.random.default_rng(0).permutation(np.flatnonzero(counts))
    occupied = occupied[np.argsort(counts[occupied], kind="stable")]
    return chosen[occupied], np.log(counts[occupied]) / np.log(max(counts.max(), 2))
