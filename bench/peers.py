"""Each library's way to do a job. A fit gives its singular values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import dask_ml.decomposition
import eigenpca
import faiss
import numpy as np
import scipy.linalg
import scipy.sparse
import sklearn.decomposition
import sklearnex.decomposition

Calls = dict[str, Callable[[], Any]]

OURS = "eigenpca"
# Beyond this, nobody decomposes the whole covariance for a few components.
LARGEST_BY_HAND = 2048
# Beyond this many components, ARPACK takes minutes.
MOST_BY_ARPACK = 100


def fits(X: Any, k: int) -> Calls:
    calls: Calls = {
        OURS: lambda: eigenpca.fit(X, k),
        "scikit-learn": lambda: (
            sklearn.decomposition.PCA(k, random_state=0).fit(X).singular_values_
        ),
    }
    if scipy.sparse.issparse(X):
        return calls
    calls["intelex"] = lambda: (
        sklearnex.decomposition.PCA(k, random_state=0).fit(X).singular_values_
    )
    if min(X.shape) <= LARGEST_BY_HAND:
        calls["NumPy"] = partial(by_numpy, X, k)
        if X.dtype == np.float32:
            calls["faiss"] = partial(_faiss, X, k)
    elif k <= MOST_BY_ARPACK:
        exact = sklearn.decomposition.PCA(k, svd_solver="arpack", random_state=0)
        calls["scikit-learn's ARPACK"] = lambda: exact.fit(X).singular_values_
    return calls


def streams(batches: list[Any], k: int) -> Calls:
    def ours() -> eigenpca.Model:
        total = eigenpca.Accumulator()
        for batch in batches:
            total.update(batch)
        return total.fit(k)

    def incremental() -> Any:
        estimator = sklearn.decomposition.IncrementalPCA(k)
        return [estimator.partial_fit(batch) for batch in batches][-1].singular_values_

    return {OURS: ours, "scikit-learn": incremental}


def on_dask(X: Any, rows: int, k: int) -> Calls:
    chunked = dask.array.from_array(X, chunks=(rows, -1))
    return {
        OURS: lambda: eigenpca.fit(chunked, k),
        "dask-ml": lambda: (
            dask_ml.decomposition.PCA(k, random_state=0).fit(chunked).singular_values_
        ),
    }


def maps(model: eigenpca.Model, given: Any, *, recover: bool) -> Calls:
    """All use the same components, each in the input's type where it can."""
    V, mean = model.components.astype(given.dtype), model.mean.astype(given.dtype)
    estimator = sklearn.decomposition.PCA(1).fit(V)
    estimator.components_, estimator.mean_ = V, mean
    theirs = estimator.inverse_transform if recover else estimator.transform
    return {
        OURS: partial(model.recover if recover else model.project, given),
        "scikit-learn": partial(theirs, np.atleast_2d(given)),
        "NumPy": (lambda: given @ V + mean) if recover else (lambda: (given - mean) @ V.T),
    }


def by_numpy(X: Any, k: int) -> Any:
    """Centre, form the smaller product, and ask LAPACK for the top k."""
    A = X - X.mean(axis=0)
    tall = A if len(A) >= A.shape[1] else A.T
    size = tall.shape[1]
    wanted = {"driver": "evd"} if k == size else {"subset_by_index": (size - k, size - 1)}
    values, vectors = scipy.linalg.eigh(tall.T @ tall, **wanted)
    if tall is not A:
        vectors = tall @ (vectors / np.sqrt(values))
    return np.sqrt(np.maximum(values[::-1], 0))


def _faiss(X: Any, k: int) -> Any:
    transform = faiss.PCAMatrix(X.shape[1], k)
    transform.max_points_per_d = len(X)  # else it fits a sample
    transform.train(X)
    return np.sqrt(faiss.vector_to_array(transform.eigenvalues)[:k])
