"""Every kind of call that the races leave out, beside what its user would run instead."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import eigenpca
import eigenpca.sklearn
import numpy as np
import peers
import real
import scipy.sparse.linalg
from datasets import falling, word_counts
from machine import Machine
from numpy import float32, float64
from peers import OURS, Calls
from report import duration, ratio_text
from sklearn import decomposition
from timing import in_turns


def _fits(X: Any, k: int) -> Calls:
    """By hand, other types are first made float32, the quickest that a user can do."""
    calls = {who: call for who, call in peers.fits(X, k).items() if who in (OURS, "scikit-learn")}
    if not scipy.sparse.issparse(X):
        working = float64 if X.dtype == float64 else float32
        calls["NumPy"] = lambda: peers.by_numpy(X.astype(working, copy=False), k)
    return calls


def _whole(n: int, d: int, dtype: Any, deviation: float, mean: float, most: float) -> Any:
    X = falling(n, d, float32)
    X -= X.mean(axis=0)
    return (mean + X * (deviation / X[:200].std())).round().clip(0, most).astype(dtype)


def _share(X: Any, share: float) -> Calls:
    def by_hand() -> Any:
        values = peers.by_numpy(X, X.shape[1]) ** 2
        return np.searchsorted(values.cumsum(), share * values.sum()) + 1

    return {OURS: partial(eigenpca.fit, X, variance=share), "NumPy": by_hand}


def _covariance(X: Any) -> Calls:
    return {OURS: partial(eigenpca.covariance, X), "NumPy": partial(np.cov, X.T)}


def _from_covariance(X: Any, k: int) -> Calls:
    C = eigenpca.covariance(X)
    return {
        OURS: partial(eigenpca.fit_covariance, C, k),
        "ARPACK": partial(scipy.sparse.linalg.eigsh, C, k),
    }


def _rows_under_model(X: Any, k: int, method: str, rows: int | None = None) -> Calls:
    """For projection, NumPy has folded the mean into an offset beforehand."""
    model, given = eigenpca.fit(X[:10_000], k), X[:rows]
    V, mean = model.components.astype(X.dtype), model.mean.astype(X.dtype)
    columns, offset = V.T.copy(), V @ mean
    precisions = (1 / model.explained_variance).astype(X.dtype)

    def q_residual() -> Any:
        residuals = given - mean
        residuals -= residuals @ columns @ V
        return np.vecdot(residuals, residuals)

    by_hand = {
        "project": lambda: given @ columns - offset,
        "hotelling_t2": lambda: np.square((given - mean) @ columns) @ precisions,
        "q_residual": q_residual,
    }
    return {OURS: partial(getattr(model, method), given), "NumPy": by_hand[method]}


def _parallel_analysis(X: Any) -> Calls:
    def by_hand() -> Any:
        random, columns = np.random.default_rng(0), (X - X.mean(axis=0)).T.copy()
        spectra = []
        for _ in range(100):
            spectra.append(np.linalg.eigvalsh(columns @ columns.T)[::-1])
            random.permuted(columns, axis=1, out=columns)
        return np.argmin(spectra[0] > np.quantile(spectra[1:], 0.95, axis=0))

    return {OURS: partial(eigenpca.parallel_analysis, X), "NumPy": by_hand}


def _estimators(name: str, use: Callable[[Any], Callable[[], Any]]) -> Calls:
    """`use` makes the call from the class of that name."""
    modules = {OURS: eigenpca.sklearn, "scikit-learn": decomposition}
    return {who: use(getattr(module, name)) for who, module in modules.items()}


def _fit_transform(name: str, X: Any, k: int) -> Calls:
    return _estimators(name, lambda cls: lambda: cls(k).fit_transform(X))


def _transform_one(name: str, X: Any, k: int) -> Calls:
    return _estimators(name, lambda cls: partial(cls(k).fit(X).transform, X[:1]))


def _partial_fit(X: Any, k: int, rows: int) -> Calls:
    def feed(cls: Any) -> Any:
        estimator = cls(k)
        for first in range(0, len(X), rows):
            estimator.partial_fit(X[first : first + rows])
        return estimator.components_

    return _estimators("IncrementalPCA", lambda cls: partial(feed, cls))


CALLS: dict[str, Callable[[], Calls]] = {
    "`fit`: the UCI digits, 1,797 x 64, k=10": lambda: _fits(real.digits(), 10),
    "`fit`: all of 3,000 x 250 float64": lambda: _fits(falling(3000, 250, float64), 250),
    "`fit`: all of 6,000 x 1,800 float32": lambda: _fits(falling(6000, 1800, float32), 1800),
    "`fit`: `variance=0.95` of MiniLM's tokens": lambda: _share(real.minilm_tokens(), 0.95),
    "`fit`: `variance=0.95` of 25,000 x 1,100 float32": lambda: _share(
        falling(25_000, 1100, float32), 0.95
    ),
    "`fit`: MiniLM's tokens in float16, k=32": lambda: _fits(
        real.minilm_tokens().astype(np.float16), 32
    ),
    "`fit`: 250,000 x 220 uint16, k=10": lambda: _fits(
        _whole(250_000, 220, np.uint16, 400, 2000, 4095), 10
    ),
    "`fit`: 150,000 x 120 int64, k=10": lambda: _fits(
        _whole(150_000, 120, np.int64, 30, 50, 999), 10
    ),
    "`fit`: 80,000 x 350 bool, k=10": lambda: _fits(_whole(80_000, 350, bool, 0.5, 0.3, 1), 10),
    "`fit`: 800 x 80,000 genotypes, k=10": lambda: _fits(
        _whole(800, 80_000, np.int8, 0.7, 0.5, 2), 10
    ),
    "`fit`: 60,000 x 2,500 sparse, k=40": lambda: _fits(word_counts(60_000, 2500, 300), 40),
    "`fit`: 400 x 50,000 sparse, k=10": lambda: _fits(word_counts(400, 50_000, 2500), 10),
    "`covariance`: 40,000 x 350 float64": lambda: _covariance(falling(40_000, 350, float64)),
    "`fit_covariance`: 25 of 2,500": lambda: _from_covariance(falling(3000, 2500, float64), 25),
    "`project`: 10 rows of 1,024 float32 to 96": lambda: _rows_under_model(
        falling(3000, 1024, float32), 96, "project", 10
    ),
    "`project`: 300 such rows": lambda: _rows_under_model(
        falling(3000, 1024, float32), 96, "project", 300
    ),
    "`project`: 3 rows of 3,072 float32 to 256": lambda: _rows_under_model(
        falling(1000, 3072, float32), 256, "project", 3
    ),
    "`project`: 400,000 x 60 float32 to 2": lambda: _rows_under_model(
        falling(400_000, 60, float32), 2, "project"
    ),
    "`project`: 60,000 x 3,000 sparse to 40": lambda: _rows_under_model(
        word_counts(60_000, 3000, 200), 40, "project"
    ),
    "`hotelling_t2`: 80,000 x 300 float32, k=16": lambda: _rows_under_model(
        falling(80_000, 300, float32), 16, "hotelling_t2"
    ),
    "`q_residual`: 80,000 x 300 float32, k=16": lambda: _rows_under_model(
        falling(80_000, 300, float32), 16, "q_residual"
    ),
    "`parallel_analysis`: 4,000 x 120": lambda: _parallel_analysis(falling(4000, 120, float64)),
    "`PCA.fit_transform`: 200 x 6 float64, k=3": lambda: _fit_transform(
        "PCA", falling(200, 6, float64), 3
    ),
    "`PCA.fit_transform`: 70,000 x 400 float32, k=48": lambda: _fit_transform(
        "PCA", falling(70_000, 400, float32), 48
    ),
    "`PCA.transform`: 1 row of 768 float32 to 192": lambda: _transform_one(
        "PCA", falling(3000, 768, float32), 192
    ),
    "`IncrementalPCA.partial_fit`: 7,500 x 600 float32 by 250, k=40": lambda: _partial_fit(
        falling(7500, 600, float32), 40, 250
    ),
    "`TruncatedSVD.fit_transform`: 10,000 x 30,000 sparse, k=100": lambda: _fit_transform(
        "TruncatedSVD", word_counts(10_000, 30_000, 80), 100
    ),
    "`TruncatedSVD.transform`: 1 sparse row of 30,000 to 100": lambda: _transform_one(
        "TruncatedSVD", word_counts(1000, 30_000, 80), 100
    ),
}


def rows(
    machine: Machine, calls: dict[str, Callable[[], Calls]] = CALLS
) -> Iterator[tuple[str, ...]]:
    for label, make in calls.items():
        seconds = {who: timing.seconds for who, timing in in_turns(make(), rounds=4).items()}
        ours = seconds.pop(OURS)
        rival = min(seconds, key=seconds.__getitem__)
        yield (
            label,
            ratio_text(seconds[rival] / ours),
            duration(ours),
            f"{rival}: {duration(seconds[rival])}",
        )
