"""What each component is made of."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .. import _arguments
from .._inputs.labels import ROTATED
from .._model import Floats, Model
from .._rotation import Rotation
from . import _arrows, _canvas, _legend
from ._palette import palette

_KINDS = ("auto", "bars", "curves")
_NUMBERED = re.compile(r"(\D*?)((?:(?<!\w)-)?\d+\.?\d*(?:e[+-]?\d+)?)(.*)")
_NAMED_TICKS = 12


def loadings(
    model: Model | Rotation,
    *,
    pcs: int | Sequence[int] | None = None,
    feature_names: Iterable[Any] | None = None,
    kind: Literal["auto", "bars", "curves"] = "auto",
    max_features: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """The loadings of a model or a rotation, as bars for few features and as curves for spectra.

    Parameters
    ----------
    pcs : one or more numbers, optional
        The components, counted from 1. By default, up to the first three.
    feature_names : d texts or numbers, optional
        Numbers that rise or fall, bare or as in "900 nm", place the curves along x.
    kind : {"auto", "bars", "curves"}
        "auto" draws curves for more than `max_features` features that are numbered so, or nameless.
    max_features : int
        Of more than these, only the features that load most get bars.
    """
    given = model
    model = Model(given._model, given._labels) if isinstance(given, Rotation) else given
    _canvas.check_model(model)
    if pcs is None:
        pcs = range(1, min(model.n_components, 3) + 1)
    indices = _canvas.component_indices(model, pcs)
    names = _canvas.feature_titles(model, feature_names)
    _arguments.choice("kind", kind, _KINDS)
    _canvas.check_count("max_features", max_features)
    values = np.where(_canvas.left_out(model), np.nan, given.loadings[indices])
    colours = palette().take(indices, axis=0, mode="wrap")
    axis = _numbered_axis(names)

    if kind == "curves" or (kind == "auto" and axis and len(names) > max_features):
        ax = _canvas.axes_for(ax, (7.5, 4.2))
        handles = _draw_curves(ax, values, colours, names, axis)
    else:
        shown = np.flatnonzero(~np.isnan(values[0]))
        total = len(shown)
        if total > max_features:
            shown = shown[_arrows.longest(values[:, shown].T, max_features)]
        lines = 1 + any("\n" in _canvas.wrapped(names[j]) for j in shown)
        height = 1.2 + len(shown) * max(0.17 * lines, 0.08 * len(indices))
        ax = _canvas.axes_for(ax, (6.4, float(np.clip(height, 3, 12))))
        handles = _draw_bars(ax, values[:, shown], colours, [names[j] for j in shown])
        if len(shown) < total:
            _canvas.note(ax, f"The {len(shown)} largest of {total}")
    titles = [
        f"{ROTATED}{index + 1}"
        if isinstance(given, Rotation)
        else _canvas.component_title(model, index)
        for index in indices
    ]
    _legend.add(ax, handles, titles, beside=True)
    return ax


def _numbered_axis(names: Sequence[str]) -> tuple[Floats, str] | None:
    """The numbers and their unit, if the names differ only in a number that rises or falls."""
    parts = [match.groups() for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(parts) < len(names) or len({(before, after) for before, _, after in parts}) > 1:
        return None
    numbers = np.array([float(number) for _, number, _ in parts])
    steps = np.diff(numbers)
    return (numbers, parts[0][2].strip(" _")) if (steps > 0).all() or (steps < 0).all() else None


def _draw_curves(
    ax: Axes, values: Floats, colours: Floats, names: list[str], axis: tuple[Floats, str] | None
) -> list[Artist]:
    x, unit = axis or (np.arange(len(names), dtype=np.float64), "")
    # A value between two gaps has no line to show it.
    known = np.pad(~np.isnan(values[0]), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dots: dict[str, Any] = {"marker": ".", "markevery": alone.tolist()} if alone.any() else {}
    curves: list[Artist] = []
    for row, colour in zip(values, colours, strict=True):
        curves += ax.plot(x, row, color=colour, linewidth=1.2, **dots)
    ax.axhline(0, color=_canvas.GUIDE, linewidth=0.8, zorder=1)
    if len(x) > 1:
        ax.set_xlim(x[0], x[-1])
    if axis is None:
        ticks = range(0, len(x), 1 + (len(x) - 1) // _NAMED_TICKS)
        titles = [_canvas.wrapped(names[j]) for j in ticks]
        ax.set_xticks(ticks, titles, rotation=90, fontsize="small", **_canvas.LITERAL)
    _canvas.title_axes(ax, f"Feature ({unit})" if unit else "Feature", "Loading")
    return curves


def _draw_bars(ax: Axes, values: Floats, colours: Floats, names: list[str]) -> list[Artist]:
    places = np.arange(len(names))
    thickness = 0.8 / len(values)
    for index, (row, colour) in enumerate(zip(values, colours, strict=True)):
        ax.barh(places - 0.4 + (index + 0.5) * thickness, row, thickness, color=colour)
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.set_yticks(places, map(_canvas.wrapped, names), fontsize="small", **_canvas.LITERAL)
    ax.set_yticks(places[1:] - 0.5, minor=True)
    ax.tick_params(axis="y", which="both", length=0)
    ax.grid(axis="y", which="minor", color="0.9")
    ax.set_axisbelow(True)
    ax.use_sticky_edges = False
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    _canvas.title_axes(ax, "Loading", "")
    return [_legend.dot(colour) for colour in colours]
