"""Any number of points.

Past some thousands, dots merge into a blot that hides the shape, takes long to draw and makes huge
vector files. So each cell of a fine grid then shows one of its points, drawn at random and shaded
by how many the cell holds. A point far from all others shows in full colour.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from .._inputs import arrays
from .._model import Floats
from ._groups import colours_with_key

_MOST_DOTS = 10_000
_CELLS = 200  # along each side
_FAINTEST = 0.35
_PLAIN = 0.7  # the density that gets the colour itself


def checked_groups(groups: Any, count: int) -> NDArray[Any] | None:
    """What `cloud` needs of its arguments, to be called before a figure is made."""
    if count == 0:
        raise ValueError("X has no rows to draw")
    if groups is None:
        return None
    values = arrays.loaded("groups", groups)
    if (mask := arrays.mask_of(values)) is not None:
        are_numbers = values.dtype.kind in "fiu"
        values = np.asarray(values, None if are_numbers or values.dtype.kind in "Mm" else object)
        values = np.where(mask, np.nan if are_numbers else np.array(None, values.dtype), values)
    if values.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"groups must have {count} entries, one for each row, but its shape is {values.shape}"
        )
    return np.asarray(values).reshape(count)


def cloud(ax: Axes, points: Floats, groups: NDArray[Any] | None = None) -> Floats:
    """Draws the (n, 2) points, on the scales that the axes have, and returns those that show."""
    count = len(points)
    # In random order, so that no group lies on top of the others.
    shown = np.random.default_rng(0).permutation(count)
    crowded = count > _MOST_DOTS
    if crowded:
        scaled = ax.transScale.transform(points)
        shown, density = _thinned(scaled, shown)
        density[(density == 0) & _is_remote(scaled[shown])] = _PLAIN
    colours = to_rgb("C0") if groups is None else colours_with_key(ax, groups, shown)[:, :3]
    colours = np.broadcast_to(colours, (len(shown), 3))
    if crowded:
        # From a tint of the colour, through the colour itself, to a shade of it.
        strength = np.interp(density, [0, _PLAIN], [_FAINTEST, 1])[:, None]
        light = np.interp(density, [_PLAIN, 1], [1, 0.45 if groups is None else 0.8])[:, None]
        colours = light * (strength * colours + (1 - strength) * np.array(ax.get_facecolor()[:3]))
    ax.scatter(
        points[shown, 0],
        points[shown, 1],
        s=6 + 10 * density if crowded else float(np.clip(400 / count**0.5, 5, 28)),
        c=colours,
        alpha=None if crowded else float(np.clip(30 / count**0.5, 0.4, 0.85)),
        linewidths=0,
        rasterized=crowded,
        zorder=2,
    )
    return points[shown]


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
