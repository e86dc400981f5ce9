"""Any number of points.

Past some thousands, dots merge into a blot that hides the shape, takes long to draw and makes huge
vector files. So each cell of a fine grid then shows one of its points, drawn at random and shaded
by how many the cell holds. A point far from all others shows in full colour. In 3-D, where
outer cells would hide the inner ones, a sample is drawn instead.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from .._model import Floats
from ._groups import Groups

_MOST_DOTS = 10_000
_MOST_UNDER_TEXT = 5000
_ENDS = 20  # rows at either end of each axis, which a sample keeps
_CELLS = 200  # along each side
_FAINTEST = 0.35
_PLAIN = 0.7  # the density that gets the colour itself


def check_rows(points: Floats) -> None:
    if len(points) == 0:
        raise ValueError("X has no rows to draw")


def cloud(ax: Axes, points: Floats, groups: Groups = None, *, pale: bool = False) -> Floats:
    """Draws the (n, 2) or (n, 3) points, on the axes' scales, and returns those that show.

    `pale` keeps text legible over many points.
    """
    count = len(points)
    # In random order, so that no group lies on top of the others.
    shown = np.random.default_rng(0).permutation(count)
    if count > _MOST_DOTS and points.shape[1] == 3:
        shown = _sampled(points, shown)
    crowded = len(shown) > _MOST_DOTS
    if crowded:
        scaled = ax.transScale.transform(points)
        shown, density = _thinned(scaled, shown)
        density[(density == 0) & _is_remote(scaled[shown])] = _PLAIN
    colours = np.broadcast_to(to_rgb("C0"), (len(shown), 3))
    if groups is not None:
        colours = groups.colours_of(shown)
        groups.add_key(ax)
    background = np.array(to_rgb(ax.get_facecolor()))
    if crowded:
        # From a tint of the colour, through the colour itself, to a shade of it.
        strength = np.interp(density, [0, _PLAIN], [_FAINTEST, 1])[:, None]
        light = np.interp(density, [_PLAIN, 1], [1, 0.45 if groups is None else 0.8])[:, None]
        colours = light * (strength * colours + (1 - strength) * background)
    if pale and count > _MOST_UNDER_TEXT:
        colours = 0.6 * colours + 0.4 * background
    # Shading by depth would blur the groups' colours.
    x, y, *z = points[shown].T
    depth: dict[str, Any] = {"zs": z[0], "depthshade": groups is None} if z else {}
    ax.scatter(
        x,
        y,
        s=6 + 10 * density if crowded else float(np.clip(400 / count**0.5, 5, 28)),
        c=colours,
        alpha=None if crowded else float(np.clip(30 / count**0.5, 0.4, 0.85)),
        linewidths=0,
        rasterized=count > _MOST_DOTS,
        zorder=2,
        **depth,
    )
    return points[shown]


def _sampled(points: Floats, order: NDArray[np.intp]) -> NDArray[np.intp]:
    """The first rows of a random order, and those at either end of each axis."""
    ranks = np.argpartition(points, (_ENDS, -_ENDS), axis=0)
    kept = np.union1d(order[: _MOST_DOTS - 6 * _ENDS], [ranks[:_ENDS], ranks[-_ENDS:]])
    return order[np.isin(order, kept)]


def _cells(points: Floats, side: int) -> NDArray[np.intp]:
    """Each point's cell in a side x side grid over them all."""
    cells = np.zeros(len(points), dtype=np.intp)
    for values in points.T:
        steps = (values - values.min()) / (np.ptp(values) or 1) * side
        cells = cells * side + np.minimum(steps.astype(np.intp), side - 1)
    return cells


def _is_remote(points: Floats) -> NDArray[np.bool_]:
    """Whether a point has at most two others in the 3 x 3 cells of a coarse grid around it."""
    side = _CELLS // 8
    cells = _cells(points, side)
    counts = np.pad(np.bincount(cells, minlength=side**2).reshape(side, side), 1)
    around = np.lib.stride_tricks.sliding_window_view(counts, (3, 3)).sum(axis=(2, 3))
    return np.asarray(around.ravel()[cells] <= 3)


def _thinned(points: Floats, order: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
    """A row for each occupied cell, sparsest first, and its density from 0 to 1 on a log scale."""
    cells = _cells(points, _CELLS)
    counts = np.bincount(cells)
    chosen = np.empty(len(counts), dtype=np.intp)
    chosen[cells[order]] = order
    occupied = np.random.default_rng(0).permutation(np.flatnonzero(counts))
    occupied = occupied[np.argsort(counts[occupied], kind="stable")]
    return chosen[occupied], np.log(counts[occupied]) / np.log(max(counts.max(), 2))
