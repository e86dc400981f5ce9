"""What PCA and IncrementalPCA share: a mean, whitening, a likelihood and a stream of batches."""

import copy
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._accumulator import Accumulator
from .._model import Model
from . import array_api
from .affine import Affine
from .base import Estimator
from .noise import noise_variance


class Deferred:
    """A fitted attribute whose first reading decomposes the stream.

    It has no `__set__`, so a value in the instance hides it, and is read and edited as any other.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: "Centred | None", owner: type) -> Any:
        if estimator is not None:
            estimator._catch_up()
            if self._name in estimator.__dict__:
                return estimator.__dict__[self._name]
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")


class Centred(Estimator):
    _COPIED: ClassVar[tuple[str, ...]] = (
        *Estimator._COPIED,
        "mean_",
        "explained_variance_",
        "explained_variance_ratio_",
    )

    components_ = Deferred()
    explained_variance_ = Deferred()
    explained_variance_ratio_ = Deferred()
    mean_ = Deferred()
    model_ = Deferred()
    n_components_ = Deferred()
    noise_variance_ = Deferred()
    singular_values_ = Deferred()

    _stream: Accumulator | None = None
    _rows = 0
    """Those of positive weight, fitted or in the stream."""
    _epsilon = 0.0
    """Of the coarsest type among them."""
    _due: tuple[Any, bool] | None = None
    """`n_components` and `whiten` at the last batch, until the stream is decomposed."""

    def get_covariance(self) -> Any:
        """The covariance of the probabilistic model of the rows, whatever `whiten` is."""
        covariance = super(Centred, self._for_likelihood()).get_covariance()
        return array_api.like(self._example, covariance)

    def get_precision(self) -> Any:
        """The inverse of `get_covariance()`; a LinAlgError if no noise is left to give it one."""
        twin = self._for_likelihood()
        k, d = twin.components_.shape
        if twin.noise_variance_ == 0 and (rank := np.count_nonzero(self._deviations())) < d:
            raise np.linalg.LinAlgError(
                f"no noise is left: the fitted rows vary in only {rank} of {d} dimensions, and all "
                f"are among the {k} components, so the covariance is singular and there is no "
                f"precision or likelihood; keep fewer than {max(rank, 1)} components"
            )
        return array_api.like(self._example, super(Centred, twin).get_precision())

    def __sklearn_is_fitted__(self) -> bool:
        return self._due is not None or super().__sklearn_is_fitted__()

    def __copy__(self) -> Self:
        """Batches that the one is given must not reach the other."""
        twin = super().__copy__()
        twin._stream = copy.copy(self._stream)
        return twin

    def _for_likelihood(self) -> Self:
        """In NumPy, and without `whiten`: with it, scikit-learn applies each variance twice."""
        self._require_fit()
        self._catch_up()
        twin = super().__copy__()
        twin.whiten, twin._example = False, array_api.to_numpy(self._example)
        for name in ("components_", "explained_variance_", "mean_"):
            setattr(twin, name, array_api.to_numpy(getattr(self, name)))
        return twin

    def _names(self) -> Sequence[str]:
        return super()._names() if self._stream is None else self._stream.feature_names or ()

    def _note_rows(self, X: Any, count: int, *, is_first: bool) -> None:
        """Drops what was fitted before these rows, of which `count` have a positive weight."""
        epsilon = float(np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps)
        self._epsilon = epsilon if is_first else max(epsilon, self._epsilon)
        self._rows = count if is_first else self._rows + count
        self._due = None
        deferred = {
            name
            for cls in type(self).__mro__
            if issubclass(cls, Centred)
            for name, value in vars(cls).items()
            if isinstance(value, Deferred)
        }
        for name in deferred:
            self.__dict__.pop(name, None)

    def _catch_up(self) -> None:
        if (due := self._due) is not None and self._stream is not None:
            fitted = self._fitted(self._stream.fit(**fit_options(*due)), due[0])
            # What was assigned since the last batch stays.
            for name, value in fitted.items():
                self.__dict__.setdefault(name, value)
            self._due = None

    def _fitted(self, model: Model, n_components: Any) -> dict[str, Any]:
        """Every deferred attribute."""
        if n_components == "mle":
            model = model.truncate(_core.most_likely_count(model._core, self._rows))
        k = 0 if n_components == 0 else model.n_components
        fitted = self._attributes_of(model, self._COPIED)
        if k == 0:
            fitted |= {name: fitted[name][:0, ...] for name in self._COPIED if name != "mean_"}
        noise = noise_variance(model, k, self._rows, self._epsilon)
        scalar = array_api.to_numpy(self._example).dtype.type
        return fitted | {"n_components_": k, "noise_variance_": scalar(noise)}

    def _affine(self) -> Affine:
        mean = None if self.mean_ is None else self._unrounded("mean_")[0]
        return Affine(
            super()._affine().components, mean, self._deviations() if self.whiten else None
        )

    def _deviations(self) -> NDArray[Any]:
        variances, is_unedited = self._unrounded("explained_variance_")
        deviations: NDArray[Any] = np.sqrt(variances)
        if is_unedited.any():
            deviations[[i for i in self._null if i < len(variances) and is_unedited[i]]] = 0
        return deviations

    def _unrounded(self, name: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """A vector with the model's own digits in its unedited entries, and which those are."""
        shown = array_api.to_numpy(getattr(self, name))
        model = getattr(self, "model_", None)
        held = None if model is None else getattr(model, name[:-1])[: shown.size]
        if held is None or held.shape != shown.shape or shown.dtype.kind != "f":
            return shown.astype(np.float64), np.zeros(shown.shape, bool)
        is_unedited = shown == held.astype(shown.dtype, copy=False)
        return np.where(is_unedited, held, shown), is_unedited

    def _is_model(self, affine: Affine, dtype: Any) -> bool:
        return (
            super()._is_model(affine, dtype)
            and self.model_.whiten == self.whiten
            and affine.mean is not None
            and np.array_equal(affine.mean, self.model_.mean)
            and (not self.whiten or bool(self._unrounded("explained_variance_")[1].all()))
        )


def fit_options(n_components: Any, whiten: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"whiten": whiten}
    if isinstance(n_components, Integral):
        options["n_components"] = max(int(n_components), 1)  # a model is never empty
    elif n_components not in (None, "mle"):
        options["variance"] = n_components
    return options
