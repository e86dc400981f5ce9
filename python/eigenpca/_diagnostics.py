"""The diagnostics that go beyond one number a row, for any kind of input."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _inputs
from ._inputs import Kind, arrays, classify
from ._inputs.batches import counts_for
from ._inputs.labels import Match
from ._inputs.pieces import Piece, pieces
from ._mapping import RowMap, of_features

_FIELDS = {"t2": float, "q": float, "t2_outlier": bool, "q_outlier": bool}
_DIAGNOSIS = np.dtype((np.record, list(_FIELDS.items())))
_READING = _inputs.Reading(Match.AMONG_OTHERS, compact=True, leading_axes=True)
_IN_MEMORY = frozenset({Kind.ARRAY, Kind.SPARSE, Kind.FRAME, Kind.SERIES, Kind.VECTORS})


def diagnosis(core: _core.Model, t2_limit: float, q_limit: float) -> RowMap:
    function = partial(_diagnose, core, t2_limit, q_limit)
    return of_features(core, function, None, partial(list, _FIELDS))


def error_ratio(core: _core.Model, X: Any, weights: Any, threads: int) -> float:
    counts = arrays.vector("weights", weights)
    if classify(X) in _IN_MEMORY:
        piece = next(_pieces(core, X))
        with piece.naming_rows():
            return core.error_ratio(piece.table.rows, counts, threads)
    if counts is not None and not (np.isfinite(counts) & (counts >= 0)).all():
        raise ValueError("weights must be finite and not negative")
    sums, seen, weight = np.zeros(3), 0, 0.0
    for distances in _measured(core, _core.Statistic.distances, X, threads):
        own = (
            np.ones(len(distances)) if counts is None else counts_for(len(distances), counts, seen)
        )
        sums += own @ distances
        seen, weight = seen + len(distances), weight + own.sum(dtype=float)
    if counts is not None and len(counts) != seen:
        raise ValueError(
            f"weights must have one entry for each of the {seen} rows, not {len(counts)}"
        )
    if weight == 0:
        raise ValueError("all weights are zero" if seen else "X has no rows")
    return float(sums[1] / sums[2]) if sums[2] > 0 else 0.0


def q_values(core: _core.Model, X: Any) -> NDArray[Any]:
    parts = [q.ravel() for q in _measured(core, _core.Statistic.q_residual, X, 0)]
    return np.concatenate([np.empty(0), *parts])


def _pieces(core: _core.Model, X: Any) -> Iterator[Piece]:
    return pieces("X", X, core.feature_names, _READING)


def _measured(
    core: _core.Model, statistic: _core.Statistic, X: Any, threads: int
) -> Iterator[NDArray[Any]]:
    for piece in _pieces(core, X):
        if piece.table.n_rows:
            with piece.naming_rows():
                values = core.measure(statistic, piece.table.rows, threads)
            yield values


def _diagnose(
    core: _core.Model, t2_limit: float, q_limit: float, rows: Any, _out: Any, threads: int, _: Any
) -> NDArray[Any]:
    t2, q, _lengths = core.measure(_core.Statistic.distances, rows, threads).T
    records = np.empty(len(q), _DIAGNOSIS)
    records["t2"], records["t2_outlier"] = t2, t2 > t2_limit
    records["q"], records["q_outlier"] = q, q > q_limit
    return records[:, None]
