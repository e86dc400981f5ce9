"""The races: their data, their entrants, and how an answer is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import datasets
import eigenpca
import numpy as np
import peers
import real
import scipy.linalg
import scipy.sparse
from numpy import float32, float64, uint8
from scipy.sparse.linalg import LinearOperator, eigsh

BATCH_ROWS = 5000
# How many times faster than float64 the processor multiplies each type. Integers count as float32,
# so where they are quicker than that, a share of the limit can pass 100%.
SPEED_OF = {"float64": 1, "float32": 2, "int16": 2, "integer": 2}


@dataclass
class Race:
    data: str
    calls: peers.Calls
    error_of: Callable[[Any], float]
    # From eigenpca's answer: the float64 operations of its main products, and the bytes that it
    # must read. The decomposition is not counted, so it shows as a share of the limit not reached.
    work_of: Callable[[Any], tuple[float, float]]


def _describe(X: Any, k: int) -> str:
    kind = "sparse " if scipy.sparse.issparse(X) else ""
    return f"{X.shape[0]:,} x {X.shape[1]:,} {kind}{X.dtype}, k={k}"


def _true_values(X: Any, k: int) -> Any:
    """In float64, by LAPACK or by ARPACK to full precision."""
    n, d = X.shape
    if scipy.sparse.issparse(X):
        X = scipy.sparse.csr_array(X, dtype=float64)
        mean = X.mean(axis=0)
        scatter = LinearOperator(
            (d, d), lambda v: X.T @ (X @ v) - n * mean * (mean @ v), dtype=float64
        )
        return np.sqrt(np.sort(eigsh(scatter, k, return_eigenvectors=False))[::-1])
    A = X - X.mean(axis=0, dtype=float64)
    product = A.T @ A if n >= d else A @ A.T
    return np.sqrt(scipy.linalg.eigvalsh(product, overwrite_a=True)[::-1][:k].clip(0))


def _fit_race(X: Any, k: int, calls: peers.Calls | None = None, note: str = "") -> Race:
    truth = _true_values(X, k)

    def error_of(answer: Any) -> float:
        values = answer.singular_values if isinstance(answer, eigenpca.Model) else answer
        return float(np.abs(values / truth - 1).max())

    def work_of(model: eigenpca.Model) -> tuple[float, float]:
        passes, speed = model.report.passes, SPEED_OF[model.report.precision]
        if scipy.sparse.issparse(X):
            return 0, passes * (X.data.nbytes + X.indices.nbytes)
        # A step takes 8 vectors there and back, or more for many components.
        on_rows = 4 * np.clip(k // 256 * 16, 8, 48) * (passes - 2)
        is_on_rows = model.report.attempts[-1].method == "Lanczos on the rows"
        per_cell = on_rows if is_on_rows else min(X.shape)
        return X.size * per_cell / speed, passes * X.nbytes

    return Race(_describe(X, k) + note, calls or peers.fits(X, k), error_of, work_of)


def _stream_race(X: Any, k: int) -> Race:
    batches = np.split(X, len(X) // BATCH_ROWS)
    return _fit_race(X, k, peers.streams(batches, k), f", in batches of {BATCH_ROWS}")


def _dask_race(X: Any, k: int) -> Race:
    return _fit_race(X, k, peers.on_dask(X, len(X) // 8, k), ", in 8 chunks")


def _map_race(X: Any, k: int, *, one_row: bool = False, recover: bool = False) -> Race:
    model = eigenpca.fit(X, k)
    rows = X[0] if one_row else X
    scores = (rows - model.mean) @ model.components.T
    truth = scores @ model.components + model.mean if recover else scores
    given = scores.astype(X.dtype) if recover else rows
    moved = rows.nbytes + (k * X[0].nbytes if one_row else 0)
    return Race(
        _describe(np.atleast_2d(rows), k),
        peers.maps(model, given, recover=recover),
        lambda answer: float(np.abs(answer - truth).max() / np.abs(truth).max()),
        lambda _: (2 * rows.size * k / SPEED_OF[X.dtype.name], 0 if one_row else moved),
    )


falling = datasets.falling

DEFAULT: dict[str, Callable[[], Race]] = {
    "tokens": lambda: _fit_race(real.gpt2_tokens(), 128, note=": GPT-2's token embeddings"),
    "patches": lambda: _fit_race(real.unit_patches("camera", 16, 2), 64, note=": of a photograph"),
    "colour-patches": lambda: _fit_race(
        real.patches("astronaut", 16, 2), 32, note=": of a photograph"
    ),
    "text": lambda: _fit_race(real.source_text(50), 100, note=": TF-IDF of Python's library"),
    "faces": lambda: _fit_race(falling(5000, 1024, float64), 100),
    "faces-all": lambda: _fit_race(falling(5000, 1024, float64), 1024),
    "tall": lambda: _fit_race(falling(2_000_000, 32, float64), 8),
    "embeddings": lambda: _fit_race(falling(100_000, 768, float32), 128),
    "activations": lambda: _fit_race(
        datasets.with_outlier_features(36_000, 768), 48, note=": four outlier features"
    ),
    "images": lambda: _fit_race(falling(70_000, 784, uint8), 50),
    "wide": lambda: _fit_race(falling(500, 50_000, float64), 20),
    "square": lambda: _fit_race(falling(10_000, 5000, float32), 50),
    "noise": lambda: _fit_race(datasets.flat(10_000, 3000, float32), 50),
    "tiny": lambda: _fit_race(falling(150, 4, float64), 2),
    "project": lambda: _map_race(falling(100_000, 768, float32), 128),
    "recover": lambda: _map_race(falling(100_000, 768, float32), 128, recover=True),
    "project-one": lambda: _map_race(falling(5000, 768, float32), 64, one_row=True),
    "stream": lambda: _stream_race(falling(50_000, 768, float32), 128),
    "sparse": lambda: _fit_race(datasets.word_counts(50_000, 20_000, 400), 50),
    "dask": lambda: _dask_race(falling(200_000, 256, float32), 32),
}

OPT_IN: dict[str, Callable[[], Race]] = {
    "textbook": lambda: _fit_race(falling(20_000, 10_000, float32), 1000),
}
