"""Minka's choice of the number of components ("Automatic choice of dimensionality for PCA", 2000).

Laplace's approximation to the evidence for probabilistic PCA with k components of n rows, where
l_1 >= ... >= l_d are the variances, v is the mean of those left out and m = dk - k(k + 1)/2:

    p(U) (l_1 ... l_k)^(-n/2) v^(-n(d - k)/2) (2 pi)^((m + k)/2) |A|^(-1/2) n^(-k/2)

p(U) is one over the area of the set of k orthonormal vectors. |A| has a factor for each of the m
pairs i <= k, j > i: n (l_i - l_j)(1/h_j - 1/h_i), where h_j is l_j if that is kept, and else v.
"""

import math

import numpy as np

from ._model import Floats, Model

_EPSILON = np.finfo(np.float64).eps


def most_likely_count(model: Model, n: float) -> int:
    """For a model that has all d components."""
    rank = int((~model.null_components).sum())
    if rank < model.n_features or rank == 1:
        # Without noise, the evidence for the true rank is infinite.
        return max(rank, 1)
    return 1 + int(np.argmax(_log_evidence(model.explained_variance_ratio, n)))


def _log_evidence(variances: Floats, n: float) -> list[float]:
    """For k = 1, ..., d - 1."""
    d = len(variances)
    inverses = 1 / variances
    evidence = []
    prior = kept = pairs = 0.0  # the sums that each further component only adds to
    for k in range(1, d):
        last, free = variances[k - 1], (d - k + 1) / 2
        prior += math.lgamma(free) - free * math.log(math.pi) - math.log(2)
        kept += math.log(last)
        pairs += _log_gaps(last, variances[k:]) + _log_gaps(1 / last, inverses[: k - 1])
        noise = float(variances[k:].mean())
        m = d * k - k * (k + 1) / 2
        curvature = pairs + (d - k) * _log_gaps(1 / noise, inverses[:k]) + m * math.log(n)
        likelihood = -n / 2 * (kept + (d - k) * math.log(noise))
        volume = (m + k) * math.log(2 * math.pi) - curvature - k * math.log(n)
        evidence.append(prior + likelihood + volume / 2)
    return evidence


def _log_gaps(larger: float, smaller: Floats) -> float:
    """Equal variances count as a rounding error apart."""
    return float(np.log(np.maximum(larger - smaller, _EPSILON * larger)).sum())
