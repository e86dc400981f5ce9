"""What all the pictures share: their axes, colours and wording."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patheffects import AbstractPathEffect, withStroke

from .._model import Floats, Model

ACCENT = "#b2182b"
GUIDE = "0.8"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which $, % and & stand for themselves."""


def axes_for(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            "model must be what eigenpca.fit returns, or the model_ of an eigenpca.sklearn.PCA, "
            f"not {type(model).__name__}"
        )


def percent(share: float) -> str:
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}"


def component_title(model: Model, index: int) -> str:
    return f"PC{index + 1} ({percent(model.explained_variance_ratio[index])})"


def texts(name: str, given: Iterable[Any], count: int, each: str) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"{name} must have one entry for each {each}, not be one text: {given!r}")
    strings = [str(entry) for entry in given]
    if len(strings) != count:
        raise ValueError(
            f"{name} must have {count} entries, one for each {each}, not {len(strings)}"
        )
    return strings


def feature_titles(model: Model, given: Iterable[Any] | None) -> list[str]:
    if given is None:
        given = model.feature_names or (f"x{j + 1}" for j in range(model.n_features))
    return texts("feature_names", given, model.n_features, "feature")


def title_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def keep_angles(ax: Axes, aspect: float = 1) -> None:
    """Fixes the aspect by widening the limits, as a narrower box would turn into a sliver."""
    # Matplotlib cannot widen limits that are shared both ways.
    shared = ax.get_shared_x_axes().joined(ax, ax) and ax.get_shared_y_axes().joined(ax, ax)
    ax.set_aspect(aspect, adjustable="box" if shared else "datalim")


def halo(ax: Axes, width: float) -> list[AbstractPathEffect]:
    """An outline in the background's colour, for what must stay legible over the points."""
    return [withStroke(linewidth=width, foreground=ax.get_facecolor(), alpha=0.8)]


def arrow(ax: Axes, start: Floats, tip: Floats, width: float) -> None:
    style = {"arrowstyle": "-|>", "color": ACCENT, "linewidth": width, "shrinkA": 0, "shrinkB": 0}
    style["path_effects"] = halo(ax, width + 1.5)
    drawn = ax.annotate("", (tip[0], tip[1]), (start[0], start[1]), arrowprops=style)
    drawn.set_in_layout(False)
    ax.update_datalim([start, start + 1.15 * (tip - start)])
    ax.autoscale_view()
