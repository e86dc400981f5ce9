"""What all the pictures share: their axes, colours and wording."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .. import _arguments
from .._inputs import Kind, classify
from .._inputs.tensors import is_tensor
from .._model import Model

ACCENT = "#b2182b"
GUIDE = "0.8"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which $, % and & stand for themselves."""
ORIGIN = np.zeros(2)

_LINE_LENGTH = 30  # letters


def axes_for(
    ax: Axes | None, size: tuple[float, float] | None = None, *, in_3d: bool = False
) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
        return figure.add_subplot(projection="3d" if in_3d else None)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    if in_3d != (ax.name == "3d"):
        raise ValueError(
            f'this picture needs axes made {"with" if in_3d else "without"} projection="3d"'
        )
    return ax


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            "model must be what eigenpca.fit returns, or the model_ of an eigenpca.sklearn.PCA, "
            f"not {type(model).__name__}"
        )


def check_count(name: str, value: Any) -> None:
    if _arguments.whole(name, value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")


def component_indices(model: Model, pcs: Any, counts: Sequence[int] = ()) -> list[int]:
    """Counted from 0. `counts` says how many a picture can take, if not any number."""
    check_model(model)
    numbers = [_arguments.whole("each of pcs", n) for n in (pcs if np.iterable(pcs) else [pcs])]
    k = model.n_components
    is_complete = len(numbers) in counts if counts else len(numbers) > 0
    if not is_complete or not all(1 <= number <= k for number in numbers):
        wanted = " or ".join(map(str, counts)) or "1 or more"
        advice = "; fit more components" if max(numbers, default=0) > k else ""
        raise ValueError(
            f"pcs must be {wanted} component numbers from 1 to the model's {k}, not {pcs}{advice}"
        )
    return [number - 1 for number in numbers]


def left_out(model: Model) -> NDArray[np.bool_]:
    """(d,): the features that the model ignores. Constant ones are not among them."""
    return np.asarray(np.isnan(model.recover(np.zeros(model.n_components))))


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return f"{100 * share:.1g}%" if share >= 1e-6 else "<0.0001%"
    return f"{share:.1%}"


def component_title(model: Model, index: int) -> str:
    return f"PC{index + 1} ({percent(model.explained_variance_ratio[index])})"


def texts(name: str, given: Iterable[Any], count: int, each: str) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"{name} must have one entry for each {each}, not be one text: {given!r}")
    if classify(given) is Kind.XARRAY or is_tensor(given):  # whose entries print as arrays
        given = np.asarray(given)
        given = np.datetime_as_string(given, "auto") if given.dtype.kind == "M" else given
    strings = [str(entry) for entry in given]
    if len(strings) != count:
        raise ValueError(
            f"{name} must have {count} entries, one for each {each}, not {len(strings)}"
        )
    return strings


def wrapped(text: str) -> str:
    """A long name on two lines. A longer one loses its middle, as ends tell names apart."""
    if len(text) <= _LINE_LENGTH:
        return text
    lines = textwrap.wrap(text, _LINE_LENGTH)
    if len(lines) > 2:
        lines = [text[:_LINE_LENGTH], "…" + text[1 - _LINE_LENGTH :]]
    return "\n".join(lines)


def feature_titles(model: Model, given: Iterable[Any] | None) -> list[str]:
    if given is None:
        given = model.feature_names or (f"x{j + 1}" for j in range(model.n_features))
    return texts("feature_names", given, model.n_features, "feature")


def title_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def note(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="right", color=ACCENT, fontsize="small", **LITERAL)


def cross_at_origin(ax: Axes) -> None:
    ax.axhline(0, color=GUIDE, linewidth=0.8, zorder=1)
    ax.axvline(0, color=GUIDE, linewidth=0.8, zorder=1)


def keep_angles(ax: Axes, aspect: float = 1) -> None:
    """Fixes the aspect by widening the limits, as a narrower box would turn into a sliver."""
    # Matplotlib cannot widen limits that are shared both ways.
    shared = ax.get_shared_x_axes().joined(ax, ax) and ax.get_shared_y_axes().joined(ax, ax)
    ax.set_aspect(aspect, adjustable="box" if shared else "datalim")
