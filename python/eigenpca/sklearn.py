"""scikit-learn's PCA, IncrementalPCA and TruncatedSVD on this engine (the extra `sklearn`)."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ._accumulator import Accumulator
from ._extras import extra
from ._fit import fit
from ._model import Model

with extra("sklearn"):
    from sklearn import decomposition

    from ._sklearn import array_api
    from ._sklearn.base import Estimator
    from ._sklearn.centred import Centred, Deferred, fit_options
    from ._sklearn.variances import score_variances

__all__ = ["PCA", "IncrementalPCA", "TruncatedSVD"]

# Variances divide by the total weight less 1, and the core refuses a divisor under 1.
_LEAST_WEIGHT = 2


class PCA(Centred, decomposition.PCA):  # type: ignore[misc]
    """`sklearn.decomposition.PCA`, with answers that keep eigenpca's accuracy contract.

    It has the same parameters, attributes and methods, and adds `sample_weight`, `partial_fit` and
    `model_`.

    Parameters
    ----------
    n_components : int, float or "mle", optional
        How many components to keep; between 0 and 1, the share of the variance to retain; "mle"
        for Minka's estimate. By default, min(n_samples, n_features).
    whiten : bool
        Make `transform` give scores of unit variance.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Checked, and without effect: the input is never written to, and the answer is exact.

    Attributes
    ----------
    model_ : eigenpca.Model
        The fitted model, to save, plot or find outliers with.
    """

    # Routed weights pass by unless they are asked for, as they pass scikit-learn's PCA.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False}
    _auto_request_sample_weight = False  # which scikit-learn 1.10 sets on its own classes

    n_samples_ = Deferred()

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the rows of X, each counted `sample_weight` times. `y` is ignored."""
        self._fit_all(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit the rows of X, and return their scores."""
        # Like scikit-learn's, it calls neither `fit` nor `transform`: subclasses rely on that.
        return array_api.result_for(X, self._scores(self._fit_all(X, sample_weight)))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows: the result is that of `fit` on all the batches so far.

        The decomposition waits until something reads it. Until there are enough rows for
        `n_components`, the estimator stays unfitted. `fit` keeps no rows, so after it this starts
        anew, with a warning.
        """
        self._check_parameters()
        stream = self._stream
        follows_fit = stream is None and self.__sklearn_is_fitted__()
        batch, table, weights = self._read_to_fit(
            X, sample_weight, reset=stream is None and not follows_fit
        )
        count = self._count()
        if count is not None and count > batch.shape[1]:
            raise ValueError(f"n_components={count} must be at most n_features={batch.shape[1]}")
        if stream and (most := stream.max_components) and (count is None or count > most):
            raise ValueError(
                f"n_components={self.n_components!r} may need more than the {most} components "
                "that partial_fit began with; clone the estimator, and start anew"
            )
        if follows_fit:
            warnings.warn(
                "partial_fit starts anew, without the rows given to fit; "
                "to add to those, pass them to partial_fit too",
                stacklevel=2,
            )
        self._stream = (stream or Accumulator(count)).update(table, weights)
        self._note_rows(batch, _counted(batch, weights), is_first=stream is None)
        self._take_type(X, batch.dtype == np.float32)
        if not self._shortage(self._rows, self._stream.total_weight):
            self._due = self.n_components, self.whiten
        return self

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row under the probabilistic model."""
        twin = self._for_likelihood()
        likelihoods = super(PCA, twin).score_samples(self._prepared(X, self._names))
        return array_api.result_for(X, likelihoods)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples(X)`."""
        return float(array_api.to_numpy(self.score_samples(X)).mean())

    def _fit_all(self, given: Any, sample_weight: Any) -> Any:
        """Returns the validated rows."""
        self._check_parameters()
        X, table, weights = self._read_to_fit(given, sample_weight, least_rows=_LEAST_WEIGHT)
        count = _counted(X, weights)
        total = count if weights is None else float(weights.sum(dtype=np.float64))
        if problem := self._shortage(count, total):
            raise ValueError(problem)
        model = fit(table, weights=weights, **fit_options(self.n_components, self.whiten))
        self._stream = None
        self._note_rows(X, count, is_first=True)
        self._take_type(given, X.dtype == np.float32)
        self.__dict__.update(self._fitted(model, self.n_components))
        return X

    def _fitted(self, model: Model, n_components: Any) -> dict[str, Any]:
        return super()._fitted(model, n_components) | {"n_samples_": model.n_samples}

    def _count(self) -> int | None:
        return fit_options(self.n_components, self.whiten).get("n_components")

    def _shortage(self, count: int, total_weight: float) -> str | None:
        """Why that many rows of positive weight cannot be fitted, if they cannot."""
        if total_weight < _LEAST_WEIGHT:
            return (
                f"sample_weight counts rows, so its sum must be at least {_LEAST_WEIGHT}, not "
                f"{total_weight or 'zero'}; scale it to add up to the number of rows"
            )
        if self.n_components == "mle" and count < self.n_features_in_:
            return (
                "n_components='mle' is only supported if n_samples >= n_features, "
                f"but n_samples={count} and n_features={self.n_features_in_}"
            )
        most = min(count, self.n_features_in_)
        if (self._count() or 1) > most:
            solver = "full" if self.svd_solver == "auto" else self.svd_solver
            return (
                f"n_components={self.n_components} must be between 0 and "
                f"min(n_samples, n_features)={most} with svd_solver={solver!r}"
            )
        return None


class IncrementalPCA(Centred, decomposition.IncrementalPCA):  # type: ignore[misc]
    """`sklearn.decomposition.IncrementalPCA`, with the exact PCA of all the rows seen.

    It drops nothing between batches, and so holds a few matrices of n_features x n_features, or
    the rows themselves while they are fewer than twice the features.

    Parameters
    ----------
    n_components : int, optional
        How many components to keep. By default, the least of the first batch's two sizes.
    whiten : bool
        Make `transform` give scores of unit variance.
    batch_size : int, optional
        What `fit` takes the first batch's rows to be; by default, 5 * n_features. It changes
        neither the components nor the memory needed.
    copy : bool
        Checked, and without effect: the input is never written to.

    Attributes
    ----------
    model_ : eigenpca.Model
        The fitted model, to save, plot or find outliers with.
    """

    var_ = Deferred()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start anew with the rows of X. `partial_fit` can add to them. `y` is ignored."""
        self._check_parameters()
        batch, table, _ = self._read_to_fit(X, least_rows=_LEAST_WEIGHT)
        self.batch_size_ = self.batch_size or 5 * batch.shape[1]
        count = self.n_components or min(self.batch_size_, *batch.shape)
        self._add(X, batch, self._begun(count, batch.shape).update(table), is_first=True)
        self._catch_up()
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add a batch of rows, dense or sparse. The decomposition waits until something reads it.

        `y` is ignored, and the rows are checked whatever `check_input` is.
        """
        self._check_parameters()
        stream = self._stream
        batch, table, _ = self._read_to_fit(X, reset=stream is None)
        if stream is None:
            stream = self._begun(self.n_components or min(batch.shape), batch.shape)
        elif self.n_components not in (None, stream.max_components):
            raise ValueError(
                f"n_components has changed from {stream.max_components} to {self.n_components} "
                "between calls to partial_fit; set it back, or start anew with fit"
            )
        self._add(X, batch, stream.update(table), is_first=self._stream is None)
        return self

    @staticmethod
    def _begun(count: int, shape: tuple[int, int]) -> Accumulator:
        if count > shape[1]:
            raise ValueError(
                f"n_components={count} invalid for n_features={shape[1]}, need more rows than "
                "columns for IncrementalPCA processing: n_components can be at most n_features"
            )
        if count > shape[0]:
            raise ValueError(
                f"n_components={count} must be less or equal to the batch number of samples "
                f"{shape[0]} for the first partial_fit call."
            )
        return Accumulator(count)

    def _add(self, given: Any, batch: Any, stream: Accumulator, *, is_first: bool) -> None:
        """Takes note of a batch that is now in the stream."""
        self._stream = stream
        self._note_rows(batch, batch.shape[0], is_first=is_first)
        self._take_type(given, False)
        self.n_samples_seen_ = stream.n_samples
        self.n_components_ = stream.max_components
        if stream.n_samples >= _LEAST_WEIGHT:
            self._due = stream.max_components, self.whiten

    def _fitted(self, model: Model, n_components: Any) -> dict[str, Any]:
        variances = model.feature_variance * ((self._rows - 1) / self._rows)
        return super()._fitted(model, n_components) | {"var_": self._attribute(variances)}


class TruncatedSVD(Estimator, decomposition.TruncatedSVD):  # type: ignore[misc]
    """`sklearn.decomposition.TruncatedSVD`, with answers that keep eigenpca's accuracy contract.

    Parameters
    ----------
    n_components : int
        How many singular vectors of the uncentred rows to keep; with fewer rows, one for each.
    algorithm, n_iter, n_oversamples, power_iteration_normalizer, random_state, tol
        Checked, and without effect: the answer is exact.

    Attributes
    ----------
    explained_variance_, explained_variance_ratio_ : shape (n_components,)
        The variance of each column of scores about its mean, and its share of the variance of X.
    model_ : eigenpca.Model
        The fitted model, with `center=False` and `ddof=0`. Its variances are mean squares.
    """

    _ORDER = "F"  # a sparse row then reads only its own columns

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit the rows of X, dense or sparse, and return their scores. `y` is ignored."""
        self._check_parameters()
        matrix, table, _ = self._read_to_fit(X)
        n, d = matrix.shape
        if self.n_components > d:
            raise ValueError(f"n_components({self.n_components}) must be <= n_features({d}).")
        model = fit(table, min(self.n_components, n), center=False, ddof=0)
        self._take_type(X, matrix.dtype == np.float32)
        self.__dict__.update(self._attributes_of(model, self._COPIED))
        scores = self._scores(matrix)
        variances, total = score_variances(matrix, scores, model.components)
        self.explained_variance_ = self._attribute(variances)
        self.explained_variance_ratio_ = self._attribute(variances / (total or np.inf))
        return array_api.result_for(X, scores)


def _counted(X: Any, weights: NDArray[Any] | None) -> int:
    """The rows of positive weight."""
    return int(X.shape[0] if weights is None else np.count_nonzero(weights))
