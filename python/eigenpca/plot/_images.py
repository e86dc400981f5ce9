"""Rows as a grid of pictures, laid out as one image so that it fits on one axes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text

from .. import _arguments, _inputs
from .._inputs import Kind, arrays
from .._model import Floats, Model
from . import _canvas

# As shares of a tile's longer side.
_GAP = 0.06
_TITLE_HEIGHT = 0.22


def images(
    rows: Any,
    shape: Sequence[int] | None = None,
    *,
    order: Literal["C", "F"] = "C",
    columns: int | None = None,
    max_images: int = 36,
    titles: Iterable[Any] | None = None,
    limits: tuple[float, float] | None = None,
    cmap: str = "gray",
    ax: Axes | None = None,
) -> Axes:
    """The first `max_images` rows, or components of a model, as a grid of pictures.

    Parameters
    ----------
    rows : shape (n, d), or a Model
        One picture a row. Components are titled with their share of the variance, and each is
        stretched to full contrast.
    shape : (height, width) or (height, width, 3), optional
        By default, a square.
    order : {"C", "F"}
        "F" if the pixels run down the columns, as MATLAB's do.
    columns : int, optional
        Of the grid.
    titles : n texts, optional
    limits : (darkest, lightest), optional
        By default, the range of all the rows shown, so that they can be compared.
    """
    for name, value in (("max_images", max_images), ("columns", columns)):
        if value is not None and _arguments.whole(name, value) < 1:
            raise ValueError(f"{name} must be at least 1, not {value}")
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    if isinstance(rows, Model):
        total, pixels = rows.n_components, rows.components[:max_images]
        if titles is None:
            titles = [_canvas.component_title(rows, index) for index in range(total)]
        if limits is None:
            spans = np.ptp(pixels, axis=1, keepdims=True)
            pixels = (pixels - pixels.min(axis=1, keepdims=True)) / np.where(spans > 0, spans, 1)
    else:
        total, pixels = _leading_rows(rows, max_images)
    names = [] if titles is None else _canvas.texts("titles", titles, total, "picture")
    shape = _checked_shape(shape, pixels.shape[1])
    low, high = limits or (np.nanmin(pixels), np.nanmax(pixels))

    height, width = shape[:2]
    gap = math.ceil(_GAP * max(height, width))
    above = math.ceil(_TITLE_HEIGHT * max(height, width)) if names else 0
    columns = min(columns or math.ceil(math.sqrt(len(pixels))), len(pixels))
    down, across = above + height + gap, width + gap
    lines = math.ceil(len(pixels) / columns)
    sheet = np.full((lines * down - gap, columns * across - gap, *shape[2:]), np.nan)
    inches = 6.4 / max(sheet.shape[:2])
    ax = _canvas.axes_for(ax, (inches * sheet.shape[1] + 0.1, inches * sheet.shape[0] + 0.1))
    for index, row in enumerate(pixels):
        top, left = index // columns * down + above, index % columns * across
        sheet[top : top + height, left : left + width] = row.reshape(shape, order=order)
    shown = names[: len(pixels)]
    for index, name in enumerate(shown):
        x, y = index % columns * across + width / 2, index // columns * down + above * 0.55
        ax.add_artist(_Title(x - 0.5, y - 0.5, name, (width, above), max(map(len, shown))))

    if len(shape) == 2:
        ax.imshow(sheet, cmap=cmap, vmin=low, vmax=high, interpolation="nearest")
    else:
        colours = np.nan_to_num(np.clip((sheet - low) / (high - low or 1), 0, 1))
        ax.imshow(np.dstack([colours, ~np.isnan(sheet).any(axis=2)]), interpolation="nearest")
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


class _Title(Text):
    """Shrinks to the room above its tile, which is known only once the figure is drawn."""

    _LARGEST = 10  # points
    _LETTER_WIDTH = 0.62  # as a share of the font size, on average

    def __init__(self, x: float, y: float, text: str, room: tuple[int, int], letters: int) -> None:
        super().__init__(x, y, text, ha="center", va="center", in_layout=False, **_canvas.LITERAL)
        self._room = room
        self._letters = max(letters, 1)  # of the longest title, so that all have one size

    def draw(self, renderer: RendererBase) -> None:
        corners = self.get_transform().transform([(0, 0), self._room])
        width, height = np.abs(corners[1] - corners[0]) / renderer.points_to_pixels(1.0)
        self.set_fontsize(min(self._LARGEST, height, width / self._letters / self._LETTER_WIDTH))
        super().draw(renderer)


def _leading_rows(given: Any, count: int) -> tuple[int, Floats]:
    """How many rows there are, and the first of them, without reading the rest."""
    kind = _inputs.classify(given)
    if kind is Kind.SPARSE:
        given = given.tocsr()
    elif kind in (Kind.FRAME, Kind.SERIES) or not hasattr(given, "shape"):
        given = _inputs.table("rows", given, one_row=True).rows
    arrays.check_dimensions("rows", given.shape, one_row=True)
    if len(given.shape) == 1:
        given = given.reshape(1, -1) if kind is Kind.SPARSE else arrays.numbers("rows", given)[None]
    if 0 in given.shape:
        raise ValueError(f"there is nothing to draw in rows of shape {given.shape}")
    leading = given[:count]
    dense = leading.toarray() if hasattr(leading, "toarray") else leading
    return given.shape[0], arrays.numbers("rows", dense).astype(np.float64)


def _checked_shape(shape: Sequence[int] | None, size: int) -> tuple[int, ...]:
    if shape is None:
        if math.isqrt(size) ** 2 != size:
            raise ValueError(f"{size} pixels do not make a square; pass shape=(height, width)")
        return (math.isqrt(size),) * 2
    sides = tuple(_arguments.whole("each side of shape", side) for side in shape)
    if len(sides) < 2 or sides[2:] not in ((), (3,)) or min(sides) < 1 or math.prod(sides) != size:
        raise ValueError(
            f"shape must be (height, width) or (height, width, 3) with {size} values, not {sides}"
        )
    return sides
