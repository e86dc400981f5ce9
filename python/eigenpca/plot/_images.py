"""Rows as a grid of pictures, laid out as one image so that it fits on one axes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.text import Text

from .. import _arguments, _inputs
from .._inputs import Kind, arrays
from .._model import Floats, Model
from .._rotation import Rotation
from . import _canvas

# As shares of a tile's longer side.
_GAP = 0.06
_TITLE_HEIGHT = 0.22

_MISSING = to_rgba("tan")


def images(
    rows: Any,
    shape: Sequence[int] | None = None,
    *,
    order: Literal["C", "F"] = "C",
    origin: Literal["upper", "lower"] = "upper",
    columns: int | None = None,
    max_images: int = 36,
    titles: Iterable[Any] | None = None,
    row_labels: Iterable[Any] | None = None,
    limits: tuple[float, float] | None = None,
    cmap: str = "gray",
    ax: Axes | None = None,
) -> Axes:
    """The first `max_images` rows, or components of a model, as a grid of pictures.

    Parameters
    ----------
    rows : shape (n, d), or a Model
        One picture a row. Components are titled with their share of the variance, and each is
        stretched as far as keeps 0 in the middle of the colours. NaN, masked cells and features
        that a model leaves out are tan.
    shape : (height, width) or (height, width, 3), optional
        By default, a square.
    order : {"C", "F"}
        "F" if the pixels run down the columns, as MATLAB's do.
    origin : {"upper", "lower"}
        "lower" if the first line of pixels is the bottom one, as in maps that start in the south.
    columns : int, optional
        Of the grid.
    titles : n texts, optional
    row_labels : texts, optional
        One for each row of the grid, written to its left.
    limits : (darkest, lightest), optional
        By default, the range of all the rows shown, so that they can be compared.
    """
    _canvas.check_count("max_images", max_images)
    if columns is not None:
        _canvas.check_count("columns", columns)
    _arguments.choice("origin", origin, ("upper", "lower"))
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    if isinstance(rows, Model):
        total, pixels = rows.n_components, rows.components[:max_images]
        if titles is None:
            titles = [_canvas.component_title(rows, index) for index in range(total)]
        if limits is None:
            pixels, limits = pixels / np.abs(pixels).max(axis=1, keepdims=True), (-1, 1)
        pixels = np.where(_canvas.left_out(rows), np.nan, pixels)
    else:
        total, pixels = _leading_rows(rows, max_images)
    names = [] if titles is None else _canvas.texts("titles", titles, total, "picture")
    shape = _checked_shape(shape, pixels.shape[1])
    known = pixels[np.isfinite(pixels)]
    if limits is None:
        limits = (known.min(), known.max()) if known.size else (0, 1)
    low, high = map(float, limits)
    columns = min(columns or math.ceil(math.sqrt(len(pixels))), len(pixels))
    lines = math.ceil(len(pixels) / columns)
    sides = []
    if row_labels is not None:
        sides = _canvas.texts("row_labels", row_labels, lines, "row of the grid")

    height, width = shape[:2]
    gap = math.ceil(_GAP * max(height, width))
    above = math.ceil(_TITLE_HEIGHT * max(height, width)) if names else 0
    down, across = above + height + gap, width + gap
    sheet = np.full((lines * down - gap, columns * across - gap, *shape[2:]), np.nan)
    is_tile = np.zeros(sheet.shape[:2], dtype=bool)
    for index, row in enumerate(pixels):
        top, left = index // columns * down + above, index % columns * across
        tile = np.s_[top : top + height, left : left + width]
        sheet[tile] = row.reshape(shape, order=order)[:: 1 if origin == "upper" else -1]
        is_tile[tile] = True
    is_blank = ~np.isfinite(np.atleast_3d(sheet)).all(axis=2)

    inches = 6.4 / max(sheet.shape[:2])
    margin = 1 if sides else 0.1
    ax = _canvas.axes_for(ax, (inches * sheet.shape[1] + margin, inches * sheet.shape[0] + 0.1))
    shown = names[: len(pixels)]
    for index, name in enumerate(shown):
        x, y = index % columns * across + width / 2, index // columns * down + above * 0.55
        ax.add_artist(_Title(x - 0.5, y - 0.5, name, (width, above), max(map(len, shown))))
    if len(shape) == 2:
        ax.imshow(sheet, cmap=cmap, vmin=low, vmax=high, interpolation="nearest")
    else:
        colours = np.nan_to_num(np.clip((sheet - low) / (high - low or 1), 0, 1))
        ax.imshow(np.dstack([colours, ~is_blank]), interpolation="nearest")
    if (missing := is_blank & is_tile).any():
        ax.imshow(missing[..., None] * np.array(_MISSING), interpolation="nearest")
    middles = np.arange(len(sides)) * down + above + (height - 1) / 2
    ax.set_yticks(middles, map(_canvas.wrapped, sides), **_canvas.LITERAL)
    ax.tick_params(length=0)
    ax.grid(False)
    if sides:
        ax.set_anchor("W")  # or the layout would count the slack around the sheet as their room
    ax.set(xticks=[], frame_on=False)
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
    given = given.loadings if isinstance(given, Rotation) else given
    kind = _inputs.classify(given)
    if kind is Kind.SPARSE:
        given = given.tocsr()
    elif kind in (Kind.FRAME, Kind.SERIES):
        given = _inputs.table("rows", given, one_row=True).rows
    elif not hasattr(given, "shape"):
        given = arrays.loaded("rows", given)
    arrays.check_dimensions("rows", given.shape, one_row=True, given=given)
    if len(given.shape) == 1:
        given = given.reshape(1, -1) if kind is Kind.SPARSE else arrays.loaded("rows", given)[None]
    if 0 in given.shape:
        raise ValueError(f"there is nothing to draw in rows of shape {given.shape}")
    leading = given[:count]
    dense = leading.toarray() if hasattr(leading, "toarray") else leading
    cells = arrays.loaded("rows", dense)
    pixels = arrays.numbers("rows", np.asarray(cells)).astype(np.float64)
    return given.shape[0], np.where(np.ma.getmaskarray(cells), np.nan, pixels)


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
