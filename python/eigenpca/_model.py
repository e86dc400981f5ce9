"""The fitted model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _arrays, _core

Floats = NDArray[np.float64]


class Report(NamedTuple):
    """How a fit reached its answer."""

    solver: str
    """The route that gave it: covariance, gram, krylov or svd."""
    precision: str
    """Of that route's products: float32, float64 or integer."""
    kernels: str
    """The kernel set: portable, avx2 or avx512."""
    passes: int
    """Over the rows, on every route tried."""
    error_estimate: float
    """The estimated error as a share of what the accuracy contract allows; at most 1."""


class Model:
    """k principal components of d features. Immutable, and safe to share between threads.

    Its arrays are float64 and read-only. Variances are in the fitted units, so with `scale=True`
    each feature has variance 1.
    """

    __slots__ = ("__weakref__", "_core")

    def __init__(self, core: _core.Model) -> None:
        self._core = core

    @property
    def components(self) -> Floats:
        """(k, d), with orthonormal rows. The largest entry of each is positive."""
        return self._core.components()

    @property
    def singular_values(self) -> Floats:
        """(k,), of the centred, scaled and weighted rows."""
        return self._core.singular_values()

    @property
    def explained_variance(self) -> Floats:
        """(k,): the variance along each component."""
        return self._core.explained_variance()

    @property
    def explained_variance_ratio(self) -> Floats:
        """(k,): each component's share of `total_variance`."""
        return self._core.explained_variance_ratio()

    @property
    def mean(self) -> Floats:
        """(d,); 0 with `center=False`."""
        return self._core.mean()

    @property
    def scale(self) -> Floats:
        """(d,): what each centred feature is divided by."""
        return self._core.scale()

    @property
    def null_components(self) -> NDArray[np.bool_]:
        """(k,): which components are no more than rounding noise. Whitening gives those 0."""
        null = np.array([self._core.is_null(i) for i in range(self.n_components)])
        null.flags.writeable = False
        return null

    @property
    def total_variance(self) -> float:
        """Of all d features together."""
        return self._core.total_variance()

    @property
    def n_components(self) -> int:
        return self._core.n_components()

    @property
    def n_features(self) -> int:
        return self._core.n_features()

    @property
    def n_samples(self) -> int | None:
        """The rows fitted; None after `fit_covariance` without it."""
        return self._core.n_samples()

    @property
    def total_weight(self) -> float | None:
        """The sum of the rows' weights; without weights, `n_samples`."""
        return self._core.total_weight()

    @property
    def ddof(self) -> float:
        return self._core.ddof()

    @property
    def whiten(self) -> bool:
        return self._core.whiten()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns' names, if they had any."""
        return tuple(self._core.feature_names()) or None

    @property
    def report(self) -> Report:
        return Report(*self._core.report())

    def project(self, X: Any, *, out: Any = None, threads: int | None = None) -> Any:
        """The scores of rows: (n, d) gives (n, k), and one row (d,) gives (k,)."""
        return self._core.project(
            _arrays.matrix("X", X, one_row=True), out, _arguments.threads(threads), None
        )

    def recover(self, Z: Any, *, out: Any = None, threads: int | None = None) -> Any:
        """The rows that scores stand for, in the original units: (n, k) gives (n, d)."""
        return self._core.recover(
            _arrays.matrix("Z", Z, one_row=True), out, _arguments.threads(threads), None
        )

    def truncate(
        self, n_components: int | None = None, *, variance: float | None = None
    ) -> "Model":
        """The leading components alone, by number or by share of the variance, without a refit."""
        return Model(
            self._core.truncate(_arguments.count(n_components), _arguments.share(variance))
        )

    def __repr__(self) -> str:
        kept = f"{self.n_components} of {self.n_features} components"
        share = f"{100 * self.explained_variance_ratio.sum():.4g}% of the variance"
        notes = [kept, share if self.total_variance > 0 else "no variance"]
        if self.n_samples is not None:
            notes.append(f"{self.n_samples} samples")
        if (self.scale != 1).any():
            notes.append("scaled")
        if self.whiten:
            notes.append("whitened")
        return f"<eigenpca.Model: {', '.join(notes)}>"
