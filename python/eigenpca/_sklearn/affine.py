"""An estimator's map as its attributes now state it, edits included:

scores = (rows - mean) components' / deviations      components: k x d
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import digits, sparse

_BLOCK_CELLS = 2**18
# A row whose length differs from the mean's by this share is at least as far from it.
_NEAR = 0.2


class Affine(NamedTuple):
    components: NDArray[Any]
    mean: NDArray[Any] | None
    deviations: NDArray[Any] | None
    """With whitening; 0 for a null component."""

    def whitening(self) -> NDArray[np.float64]:
        """What each score is multiplied by."""
        if self.deviations is None:
            return np.ones(len(self.components))
        return 1 / np.where(self.deviations > 0, self.deviations, np.inf)

    def project(self, rows: Any, dtype: Any) -> NDArray[Any]:
        # The caller names the cell behind a result that is not finite.
        with np.errstate(invalid="ignore"):
            if isinstance(rows, np.ndarray):
                scores = self._dense_scores(rows, dtype)
            else:
                scores = self._sparse_scores(sparse.as_csr("X", rows), dtype)
            if self.deviations is not None:
                scores *= self.whitening()
        return scores.astype(dtype, copy=False)

    def recover(self, scores: NDArray[Any], dtype: Any) -> NDArray[Any]:
        with np.errstate(invalid="ignore"):
            if self.deviations is not None:
                scores = scores * self.deviations
            rows: NDArray[Any] = scores.astype(dtype, copy=False) @ self.components
            if self.mean is not None:
                rows += self.mean.astype(dtype)
        return rows.astype(dtype, copy=False)

    def _dense_scores(self, rows: NDArray[Any], dtype: Any) -> NDArray[Any]:
        """Centres before it multiplies, so that a large mean costs no digits."""
        columns = self.components.astype(dtype, copy=False).T
        (n, d), k = rows.shape, columns.shape[1]
        scores = np.empty((n, k), dtype)
        if self.mean is None:
            return np.matmul(digits.rounded(rows).astype(dtype, copy=False), columns, out=scores)
        if digits.needs_pairs(rows):
            nearest, remainder = digits.parts(rows)
            return np.matmul((nearest - self.mean) + remainder, columns, out=scores)
        exact = np.float64 if rows.dtype.kind in "iu" else rows.dtype
        high, *low = mean_parts(self.mean, np.result_type(exact, dtype))
        step = max(_BLOCK_CELLS // d, 4 * k, 1)
        centred = np.empty_like(rows[:step], dtype)
        for first in range(0, n, step):
            block = rows[first : first + step]
            block = np.subtract(block, high, out=centred[: len(block)])
            if low and n <= k:
                block -= low[0]
            np.matmul(block, columns, out=scores[first : first + step])
        if low and n > k:
            scores -= low[0] @ columns
        return scores

    def _sparse_scores(self, rows: Any, dtype: Any) -> NDArray[Any]:
        """Centres after it multiplies, but for rows that may be near enough to cancel."""
        scores = self._sparse_products(rows.astype(dtype, copy=False), dtype)
        if self.mean is None or not (unit := float(abs(self.mean).max())):
            return scores
        scores -= self.components @ self.mean.astype(dtype)
        with np.errstate(over="ignore"):
            squares = np.square(rows.data.astype(np.float64) / unit)
        places = np.repeat(np.arange(len(scores)), np.diff(rows.indptr))
        lengths = np.sqrt(np.bincount(places, squares, len(scores)))
        length = np.linalg.norm(self.mean.astype(np.float64) / unit)
        near = np.flatnonzero(abs(lengths - length) < _NEAR * length)
        step = max(_BLOCK_CELLS // rows.shape[1], 1)
        for first in range(0, len(near), step):
            block = near[first : first + step]
            scores[block] = self._dense_scores(rows[block].toarray(), dtype)
        return scores

    def _sparse_products(self, rows: Any, dtype: Any) -> NDArray[Any]:
        components = self.components
        # SciPy would transpose every column, where few are needed.
        if not components.flags.f_contiguous and rows.nnz < rows.shape[1]:
            used, places = np.unique(rows.indices, return_inverse=True)
            rows = type(rows)((rows.data, places, rows.indptr), shape=(rows.shape[0], len(used)))
            components = components.take(used, axis=1)
        scores: NDArray[Any] = rows @ np.ascontiguousarray(components.T, dtype)
        return scores


def mean_parts(mean: NDArray[Any], dtype: Any) -> list[NDArray[Any]]:
    """What to subtract in turn: float32 takes two parts to hold a mean of float64."""
    high = mean.astype(dtype, copy=False)
    return [high, (mean - high).astype(dtype)] if high.itemsize < mean.itemsize else [high]
