"""A model's components, turned so that each loads on few features."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core, _mapping
from ._feature_table import feature_index, feature_table
from ._inputs.labels import ROTATED, component_names
from ._progress import Callback


class Rotation:
    """What `Model.rotate` gives. Immutable; its components are ordered by variance."""

    __slots__ = ("_core", "_labels", "_method", "_model")

    def __init__(self, model: _core.Model, labels: list[Any] | None, method: str) -> None:
        self._core = model.rotate(_arguments.choice("method", method, _core.rotations))
        self._model, self._labels, self._method = model, labels, method

    @property
    def method(self) -> str:
        return self._method

    @property
    def loadings(self) -> NDArray[np.float64]:
        """(k, d). After promax they are the pattern: each feature's coefficients on the scores."""
        return self._core.loadings()

    @property
    def explained_variance(self) -> NDArray[np.float64]:
        """(k,): each component's sum of squared loadings. Those of promax overlap."""
        return self._core.explained_variance()

    @property
    def score_correlations(self) -> NDArray[np.float64]:
        """(k, k); after varimax, the identity."""
        return self._core.score_correlations()

    def to_frame(self) -> Any:
        """The loadings in pandas, with a row for each feature and the columns RC1, RC2, ..."""
        index = feature_index(self._labels or self._model.feature_names())
        return feature_table(self.loadings, index, ROTATED)

    def project(
        self,
        X: Any,
        *,
        out: Any = None,
        threads: int | None = None,
        progress: bool | Callback = False,
    ) -> Any:
        """Scores of unit variance, for whatever `Model.project` takes."""
        if type(X) is np.ndarray and out is threads is None and progress is False:
            scores = self._core.project_plain(X)
            if scores is not None:
                return scores
        count = self._model.n_components()
        labels = partial(component_names, count, ROTATED)
        mapping = _mapping.of_features(self._model, self._project, count, labels)
        return mapping.apply(X, out, threads, progress)

    def _project(self, *arguments: Any) -> NDArray[Any]:
        return self._core.project(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._model.to_bytes(), self._labels, self._method)

    def __repr__(self) -> str:
        count, features = self.loadings.shape
        return f"<eigenpca.Rotation: {self._method} of {count} components of {features} features>"


def _unpickled(model: bytes, labels: list[Any] | None, method: str) -> Rotation:
    return Rotation(_core.Model.from_bytes(model), labels, method)
