"""The fitted model."""

from os import PathLike, fspath
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core, _diagnostics, _mapping
from ._feature_table import feature_index, feature_table
from ._inputs import Kind, classify
from ._inputs.gaps import Gapped, with_places
from ._inputs.kinds import WRAPPERS
from ._inputs.labels import if_named
from ._progress import Callback
from ._rotation import Rotation

Floats = NDArray[np.float64]
_Scalar = TypeVar("_Scalar", bound=np.generic)
_ARRAY = np.ndarray
_TABLES = ("loadings", "components", "correlations", "contributions")
_FILLED_IN_KIND = frozenset({Kind.ARRAY, Kind.FRAME, Kind.SERIES, Kind.VECTORS, Kind.SLICED})


class Attempt(NamedTuple):
    """One rung of the ladder that a fit climbed."""

    solver: str
    precision: str
    method: str
    """Such as "Lanczos on the rows"."""
    outcome: str
    """Either "accepted", or why the fit went on."""


class Report(NamedTuple):
    """How a fit reached its answer."""

    solver: str
    """The route that gave it: covariance, gram, krylov or svd."""
    precision: str
    """Of that route's products: float64, float32, int16 or integer."""
    kernels: str
    """The kernel set: portable, avx2, avx512 or neon."""
    passes: int
    """Over the rows, on every route tried."""
    error_estimate: float
    """The estimated error as a share of what the accuracy contract allows; at most 1."""
    attempts: tuple[Attempt, ...] = ()
    """Each route tried, in order. A file of format version 1 has none."""


class Model:
    """k principal components of d features. Immutable, and safe to share between threads.

    Its arrays are float64 and read-only. Variances are in the fitted units, so with `scale=True`
    each feature has variance 1.
    """

    __slots__ = ("__weakref__", "_core", "_index", "_labels")

    def __init__(self, core: _core.Model, labels: list[Any] | None = None) -> None:
        self._core = core
        # A frame's column labels need not be text, as the core's names are.
        self._labels = labels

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
        """(d,): what each centred feature is divided by. It includes the root of its weight."""
        return self._core.scale()

    @property
    def feature_weights(self) -> Floats:
        """(d,); 0 for one that was left out, which `project` ignores and `recover` makes NaN."""
        return self._core.feature_weights()

    @property
    def feature_variance(self) -> Floats:
        """(d,), in the fitted units."""
        return self._core.feature_variance()

    @property
    def null_components(self) -> NDArray[np.bool_]:
        """(k,): which components are no more than rounding noise. Whitening gives those 0."""
        return _read_only(np.array([self._core.is_null(i) for i in range(self.n_components)]))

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
    def center(self) -> bool:
        return self._core.center()

    @property
    def whiten(self) -> bool:
        return self._core.whiten()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns' names, if they had any."""
        return tuple(self._core.feature_names()) or None

    @property
    def report(self) -> Report:
        solver, precision, kernels, passes, estimate, tried = self._core.report()
        return Report(
            solver, precision, kernels, passes, estimate, tuple(map(Attempt._make, tried))
        )

    @property
    def loadings(self) -> Floats:
        """(k, d): each component times its standard deviation."""
        return _read_only(self._core.loadings())

    @property
    def correlations(self) -> Floats:
        """(k, d): each feature's correlation with each component's scores; 0 if it is constant.

        A model fitted with `center=False` has none, and raises ValueError.
        """
        return _read_only(self._core.correlations())

    @property
    def contributions(self) -> Floats:
        """(k, d): each feature's part in each component, in percent."""
        return _read_only(self._core.contributions())

    def project(
        self,
        X: Any,
        *,
        out: Any = None,
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Any:
        """The scores of rows: (n, d) gives (n, k), one row (d,) gives (k,), and (..., d) (..., k).

        They are float32 if X is float32 or a shorter float, else float64. A frame gives a frame;
        its columns are matched by name, and those that were not fitted are passed over. Iterators,
        streams, lazy frames and Dask's collections give lazy results. `out` is an array, memory map
        or h5py or Zarr array of float32 or float64 to write to.
        """
        if type(X) is _ARRAY and out is threads is None and progress is False:
            scores = self._core.project_plain(X)
            if scores is not None:
                return scores
        return _mapping.projection(self._core).apply(X, out, threads, progress)

    def recover(
        self,
        Z: Any,
        *,
        out: Any = None,
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Any:
        """The rows that scores stand for, in the original units: (n, k) gives (n, d).

        Types, kinds and `out` are as for `project`.
        """
        if type(Z) is _ARRAY and out is threads is None and progress is False:
            rows = self._core.recover_plain(Z)
            if rows is not None:
                return rows
        return _mapping.recovery(self._core, self._labels).apply(Z, out, threads, progress)

    def impute(self, X: Any, *, threads: int | None = None) -> Any:
        """A copy of rows, or of one row, with each missing cell set to its expected value.

        That is its mean under probabilistic PCA, given the row's known cells, these components and
        the noise that they leave. Missing cells are NaN, None, nulls or masked. Known cells,
        columns that were left out and the other columns of a frame in memory stay as they are.
        """
        if type(X) is _ARRAY and threads is None:
            filled = self._core.impute_plain(X)
            if filled is not None:
                return filled
        kind = classify(X)
        if kind is Kind.BATCHES:
            return (self.impute(batch, threads=threads) for batch in X)
        if kind in WRAPPERS:
            cells, places = with_places("X", X, self._core.feature_names())
            filled = self.impute(cells if places is None else cells[..., places], threads=threads)
            if places is None:
                return filled
            whole = cells.astype(np.promote_types(cells.dtype, filled.dtype))
            whole[..., places] = filled
            return whole
        if kind not in _FILLED_IN_KIND:
            return _mapping.filling(self._core, self._labels).apply(X, threads=threads)
        gapped = Gapped("X", X, self._core.feature_names)
        count = _arguments.thread_count(threads)
        return gapped.filled_from(self._core.impute(gapped.table.rows, None, count, None))

    def rotate(self, method: str = "varimax") -> Rotation:
        """The components turned so that each loads on few features: R's, run to convergence.

        The scores of "varimax" stay uncorrelated, and those of "promax" may correlate.
        """
        return Rotation(self._core, self._labels, method)

    def to_frame(self, table: str = "loadings") -> Any:
        """A pandas frame with a row for each feature, and the columns PC1, PC2, ...

        `table` is "loadings", "components", "correlations" or "contributions".
        """
        _arguments.choice("table", table, _TABLES)
        if not hasattr(self, "_index"):  # it takes longer to make than the table does
            self._index = feature_index(self._labels or self._core.feature_names())
        return feature_table(getattr(self, table), self._index)

    def truncate(
        self, n_components: int | None = None, *, variance: float | None = None
    ) -> "Model":
        """The leading components alone, by number or by share of the variance, without a refit."""
        core = self._core.truncate(_arguments.count(n_components), _arguments.share(variance))
        return Model(core, self._labels)

    def summary(self) -> str:
        """Each component's standard deviation, share and cumulative share; HTML in a notebook."""
        from ._summary import Summary

        return Summary.of(self.explained_variance, self.explained_variance_ratio)

    def cos2(self, X: Any, *, threads: int | None = None) -> Any:
        """(n, k): the share of each row's squared distance from the mean along each component."""
        return self._measure(_core.Statistic.cos2, self.n_components, X, threads)

    def q_residual(self, X: Any, *, threads: int | None = None) -> Any:
        """(n,): each row's squared reconstruction error, in the fitted units."""
        return self._measure(_core.Statistic.q_residual, None, X, threads)

    def hotelling_t2(self, X: Any, *, threads: int | None = None) -> Any:
        """(n,): the sum of each row's squared scores over their variances, null ones left out."""
        return self._measure(_core.Statistic.hotelling_t2, None, X, threads)

    def q_contributions(self, X: Any, *, threads: int | None = None) -> Any:
        """(n, d): each feature's squared residual. A row adds up to its Q."""
        return self._measure(_core.Statistic.q_contributions, self.n_features, X, threads)

    def t2_contributions(self, X: Any, *, threads: int | None = None) -> Any:
        """(n, d): the whitened scores in the features' axes, squared. A row adds up to its T2."""
        return self._measure(_core.Statistic.t2_contributions, self.n_features, X, threads)

    def diagnose(
        self,
        X: Any,
        alpha: float = 0.05,
        form: str = "new",
        *,
        q_limit: float | None = None,
        threads: int | None = None,
    ) -> Any:
        """Each row's `t2` and `q`, and whether they pass their limits: `t2_outlier`, `q_outlier`.

        A frame gives a frame, and other rows a record array. `alpha` and `form` are as for
        `t2_limit`. `q_limit` replaces the model's own, such as by one from `q_limit(alpha, X=...)`.
        """
        most_t2 = self.t2_limit(alpha, form)
        try:
            most_q = self.q_limit(alpha, form) if q_limit is None else q_limit
        except ValueError as error:
            error.add_note("diagnose takes a limit that you have found so as q_limit=")
            raise
        if not _arguments.real("q_limit", most_q) >= 0:
            raise ValueError(f"q_limit must be a number that is not negative, not {q_limit}")
        mapping = _diagnostics.diagnosis(self._core, most_t2, float(most_q))
        found = mapping.apply(X, threads=threads)
        return found.view(np.recarray) if type(found) is _ARRAY else found

    def error_ratio(self, X: Any, *, weights: Any = None, threads: int | None = None) -> float:
        """The mean squared projection error over the mean squared distance from the mean.

        On the rows (and weights) that were fitted, it is 1 minus the share of the variance
        retained. A larger value on held-out rows shows overfitting.
        """
        return _diagnostics.error_ratio(self._core, X, weights, _arguments.thread_count(threads))

    def t2_limit(self, alpha: float = 0.05, form: str = "new") -> float:
        """The T2 that a share `alpha` of normally distributed rows exceeds.

        `form` is "new" for rows that were not fitted, "training" for those that were, or
        "pls_toolbox" for that program's approximation.
        """
        place = _arguments.choice("form", form, _core.limit_forms)
        return self._core.t2_limit(_arguments.real("alpha", alpha), place)

    def q_limit(self, alpha: float = 0.05, form: str = "new", X: Any = None) -> float:
        """The Q that a share `alpha` of normally distributed rows exceeds.

        `form` is "new" for rows that were not fitted, "training" for those that were, or
        "pls_toolbox" for Jackson and Mudholkar's formula (1979). With `X`, rows of normal operation
        that were not fitted, the limit comes from their own Q, whatever its distribution.
        """
        alpha = _arguments.real("alpha", alpha)
        place = _arguments.choice("form", form, _core.limit_forms)
        if X is None:
            return self._core.q_limit(alpha, place)
        if form != "new":
            raise ValueError(f'X gives the limit for new rows, so form must be "new", not {form!r}')
        return self._core.q_limit_from(alpha, _diagnostics.q_values(self._core, X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that Python and C++ can `load`.

        If that fails or is killed, a file that was there stays whole.
        """
        self._core.save(fspath(path))

    def _measure(
        self, statistic: _core.Statistic, width: int | None, X: Any, threads: int | None
    ) -> Any:
        return _mapping.measure(self._core, statistic, width).apply(X, threads=threads)

    def __getstate__(self) -> tuple[bytes, list[Any] | None]:
        return self._core.to_bytes(), self._labels

    def __setstate__(self, state: tuple[bytes, list[Any] | None]) -> None:
        self._core = _core.Model.from_bytes(state[0])
        self._labels = state[1] and if_named(state[1], self._core.feature_names())

    def __repr__(self) -> str:
        kept = f"{self.n_components} of {self.n_features} components"
        share = f"{100 * self.explained_variance_ratio.sum():.4g}% of the variance"
        notes = [kept, share if self.total_variance > 0 else "no variance"]
        if self.n_samples is not None:
            notes.append(f"{self.n_samples} samples")
        weights = self.feature_weights
        used = weights > 0
        if (self.scale[used] != 1 / np.sqrt(weights[used])).any():
            notes.append("scaled")
        if (weights[used] != 1).any():
            notes.append("weighted features")
        if left_out := int(np.count_nonzero(~used)):
            notes.append(f"{left_out} column{'s' * (left_out > 1)} left out")
        if self.whiten:
            notes.append("whitened")
        return f"<eigenpca.Model: {', '.join(notes)}>"


def load(path: str | PathLike[str]) -> Model:
    """Read a model that Python or C++ saved. A damaged, foreign or newer file is a ValueError."""
    return Model(_core.load(fspath(path)))


def _read_only(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    array.flags.writeable = False
    return array
