"""Colours for groups. The nth is the same however many are needed."""

import itertools

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_rgba_array

from .._model import Floats

COLOURS = 64
REST = "0.75"
NOISE = "0.35"
# Rows: lightness, red against green, and yellow against blue, roughly as the eye weighs them.
_OPPONENTS = np.array([[0.4, 0.75, 0.15], [0.7, -0.7, 0], [0.25, 0.25, -0.5]])


def palette() -> Floats:
    """(COLOURS, 3): the style's own, then each time the colour furthest from all before it."""
    cycle = to_rgba_array(rcParams["axes.prop_cycle"].by_key().get("color", []))[:COLOURS, :3]
    grid = np.array(list(itertools.product(np.linspace(0, 0.95, 8), repeat=3)))
    grid = grid[(np.ptp(grid, axis=1) > 0.2) & (grid @ _OPPONENTS[0] < 1)]  # no grey, nothing pale

    def distances(colour: Floats) -> Floats:
        return np.asarray(np.linalg.norm((grid - colour) @ _OPPONENTS.T, axis=1))

    chosen = list(cycle)
    nearest = np.min([distances(colour) for colour in (np.ones(3), *chosen)], axis=0)
    while len(chosen) < COLOURS:
        chosen.append(grid[nearest.argmax()])
        nearest = np.minimum(nearest, distances(chosen[-1]))
    return np.array(chosen)
