"""Fitting rows that arrive in batches."""

from os import PathLike, fspath
from typing import Any, Self

import numpy as np

from . import _arguments, _core, _inputs
from ._arguments import Options
from ._inputs import Reading, arrays
from ._inputs.batches import check_batch
from ._inputs.gaps import check_no_gap
from ._inputs.labels import if_named
from ._model import Model
from ._progress import Callback, reporting


class Accumulator:
    """The running state of a PCA: the same answer as `fit` on all the rows, each seen once.

    It takes a few d x d matrices of memory once there are over 2d rows of d columns. A call that
    fails or is interrupted leaves it as it was. Several threads may use it at once, and it pickles.

    Parameters
    ----------
    max_components : int, optional
        The most components that will be asked for. It lets a stream of rank-deficient rows
        (one-hot columns, normalised embeddings) stay on the fast path.
    threads : int, optional
        As for `fit`.
    """

    __slots__ = ("__weakref__", "_core", "_labels", "_threads")

    def __init__(self, max_components: int | None = None, threads: int | None = None) -> None:
        self._threads = _arguments.thread_count(threads)
        limit = (
            None if max_components is None else _arguments.whole("max_components", max_components)
        )
        self._core = _core.Accumulator(limit, self._threads)
        self._labels: list[Any] | None = None  # those that the core's names were made from

    def update(self, batch: Any, weights: Any = None) -> Self:
        """Add any number of rows of any number type: an array, one row, a sparse matrix or a frame.

        `weights` has one count for each row.
        """
        table = self._read(batch)
        # One row cannot tell a gap from an empty column, which all later rows would have to share.
        if table.n_rows == 1 and self._core.n_samples() == 0:
            check_no_gap("X", table)
        return self._add(table, weights)

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows that another has seen. The lesser `max_components` holds from then on."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"only an Accumulator can be merged, not {type(other).__name__}")
        self._core.merge(other._core)
        self._adopt(other._labels)
        return self

    def fit(
        self,
        n_components: int | None = None,
        *,
        variance: float | None = None,
        center: bool = True,
        scale: bool = False,
        whiten: bool = False,
        ddof: float = 1,
        feature_weights: Any = None,
        solver: str = "auto",
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Model:
        """The model of the rows so far, with the options of `eigenpca.fit`. The stream goes on.

        Asked for neither a number nor a share, it keeps min(n, d, max_components).
        """
        options = _arguments.options(
            n_components, variance, center, scale, whiten, ddof, solver, threads
        )
        with reporting(progress) as report:
            return self._fit(options._replace(feature_weights=feature_weights), report)

    @property
    def n_samples(self) -> int:
        return self._core.n_samples()

    @property
    def total_weight(self) -> float:
        return self._core.total_weight()

    @property
    def n_features(self) -> int | None:
        """None until the first row."""
        return self._core.n_features()

    @property
    def max_components(self) -> int | None:
        return self._core.max_components()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self._core.feature_names()) or None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the state to a file, atomically. `Accumulator.load` goes on from there."""
        self._core.save(fspath(path))

    @classmethod
    def load(cls, path: str | PathLike[str], threads: int | None = None) -> Self:
        total = cls(threads=threads)
        total._core = _core.Accumulator.load(fspath(path), total._threads)
        return total

    def _fit(self, options: Options, report: Callback | None) -> Model:
        return Model(
            self._core.fit(options.for_columns(self._core.feature_names), report), self._labels
        )

    def _read(self, batch: Any) -> _inputs.Table:
        check_batch(batch)
        if isinstance(batch, (list, tuple)) and not batch:
            batch = np.empty((0, 0))
        how = Reading(compact=True, threads=self._threads)
        return _inputs.table("X", batch, one_row=True, names=self._core.feature_names, how=how)

    def _add(self, table: _inputs.Table, weights: Any) -> Self:
        if not table.n_rows:
            # It has no say in the columns' names, and an empty list does not tell their number.
            if not table.n_columns:
                return self
            table = table._replace(names=())
        self._core.update(table, arrays.vector("weights", weights))
        self._adopt(table.labels)
        return self

    def _adopt(self, labels: list[Any] | None) -> None:
        if self._labels is None and labels is not None:
            self._labels = if_named(labels, self._core.feature_names())

    def __getstate__(self) -> tuple[bytes, int, list[Any] | None]:
        return self._core.to_bytes(), self._threads, self._labels

    def __setstate__(self, state: tuple[bytes, int, list[Any] | None]) -> None:
        saved, self._threads, labels = state
        self._core = _core.Accumulator.from_bytes(saved, self._threads)
        self._labels = if_named(labels, self._core.feature_names())

    def __repr__(self) -> str:
        seen = (
            f"{self.n_samples} rows of {self.n_features} features" if self.n_features else "empty"
        )
        limit = f", at most {self.max_components} components" if self.max_components else ""
        return f"<eigenpca.Accumulator: {seen}{limit}>"
