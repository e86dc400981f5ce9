"""The region that holds a given share of each group, if its rows are normal.

For n rows in p dimensions with mean m and covariance S, it is (x - m)' S^-1 (x - m) <= r^2, where
r^2 is p times that quantile of F(p, n - 1). With many rows, r^2 tends to chi-squared's quantile.
"""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Ellipse

from .. import _arguments
from .._extras import extra
from .._model import Floats
from ._groups import Gradient, Groups

_TURN = np.linspace(0, 2 * np.pi, 97)


def checked_level(level: Any, groups: Groups) -> float | None:
    if level is None or level is False:
        return None
    share = 0.95 if level is True else _arguments.real("ellipses", level)
    if not 0 < share < 1:
        raise ValueError(f"ellipses must be a share between 0 and 1, such as 0.95, not {level}")
    if isinstance(groups, Gradient):
        raise ValueError(
            "ellipses need categories, but groups holds many numbers or dates; "
            "pass them as text or as a categorical"
        )
    return share


def draw(ax: Axes, points: Floats, groups: Groups, level: float) -> None:
    """In 3-D, an ellipsoid shows as its three principal sections."""
    members: list[tuple[Floats, Any]] = [(points, "C0")]
    if groups is not None and not isinstance(groups, Gradient):
        members = [
            (points[groups.codes == code], groups.colours[code]) for code in range(groups.n_named)
        ]
    # The vast ellipse of a tiny group must not shrink the points to a speck.
    margin = np.ptp(points, axis=0).max() / 4
    view = points.min(axis=0) - margin, points.max(axis=0) + margin
    for rows, colour in members:
        if len(rows) <= points.shape[1]:
            continue
        centre, arms = rows.mean(axis=0), _semi_axes(rows, level)
        if len(arms) == 3:
            for first, second in itertools.combinations(arms, 2):
                ring = centre + np.outer(np.cos(_TURN), first) + np.outer(np.sin(_TURN), second)
                ring[((ring < view[0]) | (ring > view[1])).any(axis=1)] = np.nan
                ax.plot(*ring.T, color=colour, linewidth=0.8, alpha=0.7, zorder=1.5)
            continue
        width, height = 2 * np.hypot(*arms.T)
        angle = np.degrees(np.arctan2(arms[0, 1], arms[0, 0]))
        ellipse = Ellipse(tuple(centre), width, height, angle=angle, zorder=2.1)
        ellipse.set(edgecolor=colour, facecolor=to_rgba(colour, min(0.1, 0.4 / len(members))))
        ax.add_artist(ellipse)
        reach = np.hypot(*arms)
        ax.update_datalim(np.clip([centre - reach, centre + reach], *view))
    ax.autoscale_view()


def _semi_axes(rows: Floats, level: float) -> Floats:
    """One a row, longest first."""
    with extra("plot"):
        from scipy.special import fdtri

    n, p = rows.shape
    _, lengths, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return np.asarray(np.sqrt(p * fdtri(p, n - 1, level) / (n - 1)) * lengths[:, None] * directions)
