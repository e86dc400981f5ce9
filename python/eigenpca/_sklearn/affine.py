"""An estimator's map as its attributes now state it, edits included:

scores = (rows - mean) components' / deviations      components: k x d
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import cells, sparse

_BLOCK_CELLS = 2**19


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
                scores = self._sparse_scores(sparse.as_csr("X", rows))
            if self.deviations is not None:
                scores *= self.whitening()
        return scores.astype(dtype, copy=False)

    def recover(self, scores: NDArray[Any], dtype: Any) -> NDArray[Any]:
        with np.errstate(invalid="ignore"):
            if self.deviations is not None:
                scores = scores * self.deviations
            rows: NDArray[Any] = scores.astype(dtype, copy=False) @ self.components
            if self.mean is not None:
                rows += self.mean
        return rows.astype(dtype, copy=False)

    def _dense_scores(self, rows: NDArray[Any], dtype: Any) -> NDArray[Any]:
        """Centres before it multiplies, so that a large mean costs no digits."""
        columns = self.components.astype(dtype, copy=False).T
        scores = np.empty((len(rows), columns.shape[1]), dtype)
        exact = cells.float_type("X", rows) if rows.dtype.kind in "iu" else rows.dtype
        parts = () if self.mean is None else mean_parts(self.mean, np.result_type(exact, dtype))
        step = max(_BLOCK_CELLS // rows.shape[1], columns.shape[1], 1)
        for first in range(0, len(rows), step):
            block = rows[first : first + step]
            if parts:
                block = block - parts[0]
                for part in parts[1:]:
                    block -= part
            np.matmul(block.astype(dtype, copy=False), columns, out=scores[first : first + step])
        return scores

    def _sparse_scores(self, rows: Any) -> NDArray[Any]:
        """Only the columns in use can cancel their mean, so only those need float64."""
        used, places = np.unique(rows.indices, return_inverse=True)
        packed = type(rows)((rows.data, places, rows.indptr), shape=(rows.shape[0], len(used)))
        columns = self.components.T[used].astype(np.float64, copy=False)
        scores: NDArray[Any] = packed @ columns
        if self.mean is not None:
            unused = self.mean.astype(np.result_type(self.components, np.float32))
            unused[used] = 0
            scores -= self.mean[used] @ columns + self.components @ unused
        return scores


def mean_parts(mean: NDArray[Any], dtype: Any) -> list[NDArray[Any]]:
    """What to subtract in turn: float32 takes two parts to hold a mean of float64."""
    high = mean.astype(dtype, copy=False)
    return [high, (mean - high).astype(dtype)] if high.itemsize < mean.itemsize else [high]
