"""An analyst's calls, on small and large input, beside the NumPy that each would take by hand."""

from collections.abc import Callable
from functools import partial
from typing import Any

import eigenpca
import numpy as np
import pandas as pd
import peers
from datasets import falling
from peers import OURS, Calls

SIZES = [(200, 12, 3), (30_000, 400, 20)]


def _table(X: Any, model: eigenpca.Model) -> Calls:
    names = [f"x{j}" for j in range(X.shape[1])]
    named = eigenpca.fit(pd.DataFrame(X, columns=names), model.n_components)

    def by_hand() -> Any:
        loadings = named.components.T * np.sqrt(named.explained_variance)
        return pd.DataFrame(loadings, names, [f"PC{i + 1}" for i in range(model.n_components)])

    return {OURS: named.to_frame, "NumPy": by_hand}


def _diagnose(X: Any, model: eigenpca.Model) -> Calls:
    V, variances = model.components, model.explained_variance

    def by_hand() -> Any:
        residuals = X - model.mean
        scores = residuals @ V.T
        residuals -= scores @ V
        t2, q = np.square(scores) @ (1 / variances), np.vecdot(residuals, residuals)
        flags = t2 > model.t2_limit(), q > model.q_limit()
        return np.rec.fromarrays((t2, q, *flags), names="t2,q,t2_outlier,q_outlier")

    return {OURS: partial(model.diagnose, X), "NumPy": by_hand}


def _loadings_and_noise(model: eigenpca.Model) -> tuple[Any, float]:
    variances = model.explained_variance
    noise = (model.total_variance - variances.sum()) / (model.n_features - model.n_components)
    return model.components.T * np.sqrt(variances - noise), noise


def _dead_sensor(X: Any, model: eigenpca.Model, rows: Any = slice(None)) -> Calls:
    given = X[rows].copy()
    given[..., 5] = np.nan

    def by_hand() -> Any:
        W, noise = _loadings_and_noise(model)
        gaps = np.isnan(np.atleast_2d(given)[0])
        known = W[~gaps]
        regression = known @ np.linalg.solve(
            known.T @ known + noise * np.eye(W.shape[1]), W[gaps].T
        )
        filled = given.copy()
        filled[..., gaps] = model.mean[gaps] + (given - model.mean)[..., ~gaps] @ regression
        return filled

    return {OURS: partial(model.impute, given), "NumPy": by_hand}


def _scattered_gaps(X: Any, model: eigenpca.Model) -> Calls:
    given = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)

    def by_hand() -> Any:
        W, noise = _loadings_and_noise(model)
        k, known = W.shape[1], ~np.isnan(given)
        systems = (known @ (W[:, :, None] * W[:, None]).reshape(-1, k * k)).reshape(-1, k, k)
        sums = np.where(known, given - model.mean, 0) @ W
        scores = np.linalg.solve(systems + noise * np.eye(k), sums[..., None])[..., 0]
        return np.where(known, given, model.mean + scores @ W.T)

    return {OURS: partial(model.impute, given), "NumPy": by_hand}


def _feature_weights(X: Any, model: eigenpca.Model) -> Calls:
    weights, k = np.linspace(0.1, 1, X.shape[1]), model.n_components
    return {
        OURS: partial(eigenpca.fit, X, k, feature_weights=weights),
        "NumPy": lambda: peers.by_numpy(X * np.sqrt(weights), k),
    }


def _varimax(X: Any, model: eigenpca.Model) -> Calls:
    def by_hand() -> Any:
        loadings = model.loadings.T
        unit = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
        turn, before = np.eye(model.n_components), 0.0
        for _ in range(1000):
            turned = unit @ turn
            squares = turned * turned
            left, values, right = np.linalg.svd(
                unit.T @ (turned * (squares - squares.mean(axis=0)))
            )
            turn = left @ right
            if values.sum() < before * (1 + 1e-14):
                break
            before = values.sum()
        return loadings @ turn

    return {OURS: model.rotate, "NumPy": by_hand}


def _rotated_scores(X: Any, model: eigenpca.Model) -> Calls:
    rotated = model.rotate()
    columns = np.linalg.pinv(rotated.loadings)
    return {OURS: partial(rotated.project, X), "NumPy": lambda: (X - model.mean) @ columns}


def _cross_validate(X: Any, model: eigenpca.Model) -> Calls:
    most, folds = 2 * model.n_components, np.arange(len(X)) % 5

    def by_hand() -> Any:
        errors = np.zeros(most)
        for fold in range(5):
            fitted = X[folds != fold]
            mean = fitted.mean(axis=0)
            fitted -= mean
            V = np.linalg.eigh(fitted.T @ fitted).eigenvectors[:, ::-1][:, :most]
            residuals = X[folds == fold] - mean
            scores, slack = residuals @ V, 1 - np.cumsum(V**2, axis=1)
            for k in range(most):
                residuals -= np.outer(scores[:, k], V[:, k])
                errors[k] += np.einsum("ij,ij->j", residuals, residuals) @ slack[:, k] ** -2
        return errors.argmin() + 1

    return {OURS: partial(eigenpca.cross_validate, X, most), "NumPy": by_hand}


def _made(make: Callable[[Any, eigenpca.Model], Calls], n: int, d: int, k: int) -> Calls:
    X = falling(n, d, np.float64)
    return make(X, eigenpca.fit(X, k))


_MAKERS: dict[str, Callable[[Any, eigenpca.Model], Calls]] = {
    "`to_frame`": _table,
    "`diagnose`": _diagnose,
    "`model.impute`, one row": partial(_dead_sensor, rows=0),
    "`model.impute`, a dead sensor": _dead_sensor,
    "`model.impute`, 10% of cells": _scattered_gaps,
    "`feature_weights`": _feature_weights,
    "`rotate`": _varimax,
    "`rotated.project`": _rotated_scores,
    "`cross_validate`": _cross_validate,
}
CALLS: dict[str, Callable[[], Calls]] = {
    f"{name}: {n:,} x {d}, k={k}": partial(_made, make, n, d, k)
    for name, make in _MAKERS.items()
    for n, d, k in SIZES
}
