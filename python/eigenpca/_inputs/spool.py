"""A copy of a sliced array in a nameless temporary file, cut another way than its own file is."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import arrays, digits, sliced
from .batches import rows_from


class Spool:
    """It is read once, a tile at a time, and each tile's part of each band is appended to the file.

    A band is `lines` whole columns, or else whole rows.
    """

    def __init__(self, X: Any, by_columns: bool, lines: int) -> None:
        self._X, self._by_columns, self._lines = X, by_columns, lines
        self._pieces: dict[int, list[tuple[int, np.dtype[Any], slice, slice]]] = defaultdict(list)

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        try:
            for rows, columns, tile in self._tiles():
                self._append(
                    *((columns, rows, tile.T) if self._by_columns else (rows, columns, tile))
                )
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def read(self, band: slice) -> NDArray[Any]:
        pieces = self._pieces[band.start]
        shape = list(self._X.shape)
        shape[self._by_columns] = band.stop - band.start
        types = {dtype for _, dtype, _, _ in pieces}
        cells = np.empty(shape, digits.PAIRS if digits.PAIRS in types else np.result_type(*types))
        for offset, dtype, along, across in pieces:
            target = cells[across, along] if self._by_columns else cells[along, across]
            self._file.seek(offset)
            piece = np.fromfile(self._file, dtype, target.size).reshape(target.shape)
            target[...] = digits.converted(piece, cells.dtype)
        return cells

    def _tiles(self) -> Iterator[tuple[slice, slice, NDArray[Any]]]:
        """Whole chunks of the file, with about as many cells as a band."""
        n, d = self._X.shape
        cells = self._lines * (n if self._by_columns else d)
        height, width = sliced.chunk_shape(self._X) or (1, d)
        width = min(max(cells // (height * width), 1) * width, d)
        height *= max(cells // (height * width), 1)
        for first in range(0, n, height):
            rows = slice(first, min(first + height, n))
            for left in range(0, d, width):
                columns = slice(left, min(left + width, d))
                with rows_from(first):
                    tile = (
                        self._X[rows]
                        if width == d
                        else arrays.with_gaps("X", self._X[rows, columns])
                    )
                    cells_read = arrays.matrix("X", tile)
                yield rows, columns, cells_read

    def _append(self, along: slice, across: slice, lines: NDArray[Any]) -> None:
        for band in range(along.start - along.start % self._lines, along.stop, self._lines):
            first, end = max(band, along.start), min(band + self._lines, along.stop)
            piece = lines[first - along.start : end - along.start]
            place = slice(first - band, end - band)
            self._pieces[band].append((self._file.tell(), piece.dtype, place, across))
            self._file.write(np.ascontiguousarray(piece.T if self._by_columns else piece).data)
