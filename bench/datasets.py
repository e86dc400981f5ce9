"""Seeded data with the spectra that PCA meets."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike, NDArray

MOST_FACTORS = 1024


def falling(n: int, d: int, dtype: DTypeLike, power: float = 1.0) -> NDArray[Any]:
    """The i-th variance is 1 / i^power, about a mean that is not 0. Power 1 is like photographs."""
    random = np.random.default_rng(7)
    working = np.float64 if dtype == np.float64 else np.float32
    factors = min(n, d, MOST_FACTORS)
    directions = np.linalg.qr(random.normal(size=(d, factors))).Q.T
    mixing = directions * np.arange(1.0, factors + 1)[:, None] ** (-power / 2)
    X = random.standard_normal((n, factors), working) @ mixing.astype(working)
    if factors < d:
        X += random.standard_normal((n, d), working) * working(0.25 / max(n, d)) ** working(0.5)
    if dtype == np.uint8:
        return (128 + X * working(48 / X[:500].std())).clip(0, 255).astype(np.uint8)
    return X + random.random(d, working)


def with_outlier_features(n: int, d: int) -> NDArray[np.float32]:
    """As a transformer's hidden states: a few features are huge at the start of each text."""
    X = falling(n, d, np.float32)
    X[::100, [5, d // 3, d // 2, d - 9]] += np.float32([12, -150, 40, 3])
    return X


def flat(n: int, d: int, dtype: DTypeLike) -> NDArray[Any]:
    random = np.random.default_rng(7)
    return random.random((n, d), np.float64 if dtype == np.float64 else np.float32)


def like_digits(n: int) -> NDArray[np.uint8]:
    """Rank-deficient bytes: of 784 columns, 120 are constant and 30 share ten rows between them."""
    X = falling(n, 784, np.uint8)
    X[:, :120] = 0
    X[10:, 120:150] = 0
    return X


def word_counts(n: int, d: int, words: int, topics: int = 64) -> Any:
    """Log counts of Zipf-distributed words. A quarter of each row comes from its topic's own."""
    random = np.random.default_rng(7)
    popularity = 1 / np.arange(1, d + 1) ** 0.7
    drawn = random.choice(d, (n, words), p=popularity / popularity.sum())
    sizes = 1 / np.arange(1, topics + 1) ** 0.5
    topic = random.choice(topics, (n, 1), p=sizes / sizes.sum())
    vocabularies = random.integers(d, size=(topics, words))
    drawn[:, ::4] = vocabularies[topic, random.integers(words, size=drawn[:, ::4].shape)]
    rows = np.arange(n, dtype=np.int32).repeat(words)
    counts = (np.ones(drawn.size, np.float32), (rows, drawn.ravel().astype(np.int32)))
    return scipy.sparse.coo_array(counts, shape=(n, d)).tocsr().log1p()
