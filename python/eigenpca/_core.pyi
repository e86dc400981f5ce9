from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
# An array, or compressed rows as (values, columns, starts, number of columns).
_Input: TypeAlias = NDArray[Any] | tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]
_Progress: TypeAlias = Callable[[int, int], object] | None

version: str
solvers: tuple[str, ...]

class Model:
    def n_components(self) -> int: ...
    def n_features(self) -> int: ...
    def n_samples(self) -> int | None: ...
    def total_weight(self) -> float | None: ...
    def ddof(self) -> float: ...
    def whiten(self) -> bool: ...
    def total_variance(self) -> float: ...
    def feature_names(self) -> list[str]: ...
    def is_null(self, component: int, /) -> bool: ...
    def report(self) -> tuple[str, str, str, int, float]: ...
    def components(self) -> _Floats: ...
    def singular_values(self) -> _Floats: ...
    def explained_variance(self) -> _Floats: ...
    def explained_variance_ratio(self) -> _Floats: ...
    def mean(self) -> _Floats: ...
    def scale(self) -> _Floats: ...
    def project(
        self, X: _Input, out: NDArray[Any] | None, threads: int, progress: _Progress, /
    ) -> NDArray[Any]: ...
    def recover(
        self, Z: _Input, out: NDArray[Any] | None, threads: int, progress: _Progress, /
    ) -> NDArray[Any]: ...
    def truncate(self, n_components: int | None, variance: float | None, /) -> Model: ...

def fit(
    X: _Input,
    n_components: int | None,
    variance: float | None,
    center: bool,
    scale: bool,
    whiten: bool,
    ddof: float,
    weights: NDArray[Any] | None,
    solver: int,
    threads: int,
    progress: _Progress,
    names: Sequence[str],
    /,
) -> Model: ...
def covariance(
    X: _Input,
    center: bool,
    scale: bool,
    ddof: float,
    weights: NDArray[Any] | None,
    threads: int,
    names: Sequence[str],
    /,
) -> _Floats: ...
def fit_covariance(
    C: _Input,
    n_components: int | None,
    variance: float | None,
    whiten: bool,
    mean: Sequence[float],
    scale: Sequence[float],
    n_samples: int | None,
    ddof: float,
    names: Sequence[str],
    /,
) -> Model: ...
