"""eigenpca and scikit-learn on inputs that test accuracy, for the table in docs/accuracy.md."""

from collections.abc import Callable, Iterator
from typing import Any

import datasets
import eigenpca
import numpy as np
from machine import Machine
from sklearn.decomposition import PCA


def _inputs() -> Iterator[tuple[str, Any, int]]:
    random = np.random.default_rng(3)
    plain = datasets.falling(4000, 12, np.float64)
    yield "Well-behaved float64", plain, 12
    yield "float32 about a mean of 1000", (plain + 1000).astype(np.float32), 4
    yield "One column of Unix times", plain + np.r_[1.8e9, np.zeros(11)], 4
    yield "int64 nanosecond timestamps", (plain * 1000).astype(np.int64) + 1_800_000_000 * 10**9, 4
    yield "Units from 1e-5 to 1e5", plain * np.geomspace(1e-5, 1e5, 12), 12
    yield "Variances over 17 decades", datasets.falling(4000, 12, np.float64, power=16), 12
    yield "A jump of 1e7 in the last rows", plain + 1e7 * (np.arange(4000) > 3500)[:, None], 12
    yield "float32 of size 1e-23", (plain * 1e-23).astype(np.float32), 4
    yield (
        "float32 one-hot columns",
        np.eye(40, dtype=np.float32)[random.integers(40, size=30_000)],
        40,
    )
    yield "Few components, slow decay", datasets.falling(2000, 1500, np.float64, power=0.5), 20
    yield "Pure noise", datasets.flat(2000, 1500, np.float32), 20
    yield "Wide, variances over 18 decades", datasets.falling(30, 2000, np.float64, power=12), 25


def _judge(X: Any, k: int) -> Callable[[Any, Any], float]:
    """From components and singular values to their worst error, as a share of what is allowed."""
    A = X.astype(np.longdouble) - X[0]
    A = (A - A.mean(axis=0)).astype(np.float64)
    rtol = 1e-5 if X.dtype == np.float32 else 1e-9
    truth = np.linalg.svd(A, compute_uv=False)[:k]
    allowed = rtol * truth + 1e-13 * truth[0]

    def worst_share(components: Any, values: Any) -> float:
        V, values = components.astype(np.float64), values.astype(np.float64)
        scores = V @ A.T
        errors = [
            values - truth,
            np.linalg.norm(scores, axis=1) - truth,
            np.linalg.norm(scores @ A - values[:, None] ** 2 * V, axis=1) / truth[0],
        ]
        skew = np.abs(V @ V.T - np.eye(k)).max() / rtol
        return max(float(np.abs(errors / allowed).max()), skew)

    return worst_share


def rows(machine: Machine) -> Iterator[tuple[str, ...]]:
    for label, X, k in _inputs():
        ours, theirs = eigenpca.fit(X, k), PCA(k, random_state=0).fit(X)
        worst_share = _judge(X, k)
        shares = (
            worst_share(ours.components, ours.singular_values),
            worst_share(theirs.components_, theirs.singular_values_),
        )
        yield label, *(f"{share:.0e}" if share <= 1 else f"**{share:.0e}**" for share in shares)
