"""scikit-learn's PCA estimator on this engine (the extra `sklearn`)."""

import copy
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _inputs, _sklearn_rows
from ._accumulator import Accumulator
from ._extras import extra
from ._fit import fit
from ._inputs import Kind, Table, arrays, classify
from ._inputs.labels import Expected
from ._model import Model

with extra("sklearn"):
    from sklearn import decomposition
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data

__all__ = ["PCA"]

# The core reads these as they are, and finds NaN as it goes. Other types become the first.
_READING: dict[str, Any] = {
    "dtype": [np.dtype(code).type for code in "dfgbhilqBHILQ?"],
    "ensure_all_finite": False,
}
_SPARSE = ("csr", "csc")
# Variances divide by the total weight less 1, and the core refuses a divisor under 1.
_LEAST_WEIGHT = 2


class PCA(decomposition.PCA):  # type: ignore[misc]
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the rows of X, each counted `sample_weight` times. `y` is ignored."""
        self._validate_params()
        X, table = self._to_fit(X, (), ensure_min_samples=2)
        weights = _checked_weights(sample_weight, X.shape[0])
        rows = X.shape[0] if weights is None else int(np.count_nonzero(weights))
        total = rows if weights is None else float(weights.sum(dtype=np.float64))
        if problem := self._shortage(rows, total):
            raise ValueError(problem)
        model = fit(table, weights=weights, **self._selection())
        self._stream: Accumulator | None = None
        self._rows = rows
        self._adopt(model, X.dtype)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`."""
        return self.fit(X, y, sample_weight).transform(X)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows: the result is that of `fit` on all the batches so far.

        Until there are enough rows for `n_components`, it keeps them and stays unfitted. `fit`
        keeps no rows, so after it this starts anew, with a warning.
        """
        self._validate_params()
        stream = getattr(self, "_stream", None)
        follows_fit = stream is None and self.__sklearn_is_fitted__()
        is_first = stream is None and not follows_fit
        X, table = self._to_fit(X, () if is_first else self._names(), reset=is_first)
        weights = _checked_weights(sample_weight, X.shape[0])
        count = self._selection().get("n_components")
        if count is not None and count > X.shape[1]:
            raise ValueError(f"n_components={count} must be at most n_features={X.shape[1]}")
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
        earlier = 0 if stream is None else self._rows
        stream = stream or Accumulator(count)
        self._stream = stream.update(table, weights)
        self._rows = earlier + (X.shape[0] if weights is None else int(np.count_nonzero(weights)))
        if not self._shortage(self._rows, stream.total_weight):
            self._adopt(stream.fit(**self._selection()), X.dtype)
        elif follows_fit:
            del self.components_, self.model_
        return self

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, dense or sparse."""
        check_is_fitted(self)
        X = self._prepared(X, self._names)
        if not self._mirrors_model():
            return super().transform(X)
        X = self._validated(X, reset=False)
        return self.model_.project(X, out=self._result_for(X, self.model_.n_components))

    def inverse_transform(self, X: Any) -> Any:
        """The rows that the scores X stand for."""
        check_is_fitted(self)
        X = _sklearn_rows.prepared(X)
        if not self._mirrors_model():
            return super().inverse_transform(X)
        X = check_array(X, input_name="X", **_READING)
        return self.model_.recover(X, out=self._result_for(X, self.model_.n_features))

    def get_covariance(self) -> Any:
        """The covariance of the probabilistic model of the rows, whatever `whiten` is."""
        return decomposition.PCA.get_covariance(self._unwhitened())

    def get_precision(self) -> Any:
        """The inverse of `get_covariance()`."""
        return decomposition.PCA.get_precision(self._unwhitened())

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row under the probabilistic model."""
        check_is_fitted(self)
        return super().score_samples(self._prepared(X, self._names))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.array_api_support = False
        return tags

    def _unwhitened(self) -> Self:
        """With `whiten`, scikit-learn's covariance multiplies by each variance twice."""
        twin = copy.copy(self)
        twin.whiten = False
        return twin

    def _names(self) -> Sequence[str]:
        """Of the columns fitted so far."""
        fitted = getattr(self, "_stream", None) or getattr(self, "model_", None)
        return (fitted and fitted.feature_names) or ()

    def _prepared(self, X: Any, names: Expected) -> Any:
        """scikit-learn checks a frame's columns only against those of a frame, not an xarray's."""
        if classify(X) is Kind.FRAME and not hasattr(self, "feature_names_in_") and names():
            return _inputs.table("X", X, names=names).rows
        return _sklearn_rows.prepared(X, names)

    def _validated(self, X: Any, **checks: Any) -> Any:
        rows = validate_data(self, X, accept_sparse=_SPARSE, **checks, **_READING)
        return _sklearn_rows.with_all_digits(X, rows)

    def _to_fit(self, given: Any, names: Sequence[str], **checks: Any) -> tuple[Any, Table]:
        """The rows as scikit-learn reads them, and as the core does."""
        X = self._prepared(given, lambda: names)
        rows = self._validated(X, **checks)
        names = getattr(self, "feature_names_in_", names or _sklearn_rows.xarray_names(given))
        return rows, _sklearn_rows.table(X, rows, list(names))

    def _selection(self) -> dict[str, Any]:
        options: dict[str, Any] = {"whiten": self.whiten}
        if isinstance(self.n_components, Integral):
            options["n_components"] = max(int(self.n_components), 1)  # a model is never empty
        elif self.n_components not in (None, "mle"):
            options["variance"] = self.n_components
        return options

    def _shortage(self, rows: int, total_weight: float) -> str | None:
        """Why that many rows of positive weight cannot be fitted, if they cannot."""
        if total_weight < _LEAST_WEIGHT:
            return (
                f"sample_weight counts rows, so its sum must be at least {_LEAST_WEIGHT}, not "
                f"{total_weight or 'zero'}; scale it to add up to the number of rows"
            )
        if self.n_components == "mle" and rows < self.n_features_in_:
            return f"n_components='mle' needs n_samples={rows} >= n_features={self.n_features_in_}"
        most = min(rows, self.n_features_in_)
        if self._selection().get("n_components", 1) > most:
            return (
                f"n_components={self.n_components} must be between 0 and "
                f"min(n_samples, n_features)={most}"
            )
        return None

    def _adopt(self, model: Model, read_as: np.dtype[Any]) -> None:
        """Sets the fitted attributes, as writable copies in scikit-learn's type."""
        n = model.total_weight or 0
        if self.n_components == "mle":
            model = model.truncate(_core.most_likely_count(model._core, self._rows))
        dtype = np.float32 if read_as == np.float32 else np.float64
        k = 0 if self.n_components == 0 else model.n_components
        self.model_ = model
        self.n_components_ = k
        self.n_samples_ = model.n_samples
        self.mean_ = model.mean.astype(dtype)
        self.components_ = model.components[:k].astype(dtype)
        self.singular_values_ = model.singular_values[:k].astype(dtype)
        self.explained_variance_ = model.explained_variance[:k].astype(dtype)
        self.explained_variance_ratio_ = model.explained_variance_ratio[:k].astype(dtype)

        # The variances left out are summed where they are known, since the difference cancels.
        sums = model._core.discarded_power_sums() if k > 0 else None
        share = sums[0] if sums else 1 - model.explained_variance_ratio[:k].sum()
        left_out = min(max(n, self._rows), model.n_features) - k
        noise = max(share, 0) * model.total_variance / left_out if left_out > 0 else 0
        self.noise_variance_ = dtype(noise)

    def _mirrors_model(self) -> bool:
        """False once the attributes that define the transform are edited, to flip a sign, say."""
        model = getattr(self, "model_", None)
        if model is None or model.whiten != self.whiten:
            return False
        pairs = [(self.components_, model.components), (self.mean_, model.mean)]
        if self.whiten:
            pairs.append((self.explained_variance_, model.explained_variance))
        return all(
            np.array_equal(shown, held.astype(np.asarray(shown).dtype, copy=False))
            for shown, held in pairs
        )

    def _result_for(self, X: Any, columns: int) -> NDArray[Any]:
        single = X.dtype == self.components_.dtype == np.float32
        return np.empty((X.shape[0], columns), np.float32 if single else np.float64)


def _checked_weights(given: Any, count: int) -> NDArray[Any] | None:
    if given is None:
        return None
    weights = arrays.numbers("sample_weight", given)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), not {weights.shape}")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = valid.argmin()
        raise ValueError(f"sample_weight[{row}] is {weights[row]}; it must be finite and >= 0")
    return weights
