"""The covariance matrix as a result, and as the starting point of a fit."""

from types import SimpleNamespace
from typing import Any

from . import _arguments, _core, _inputs
from ._inputs import arrays
from ._model import Floats, Model


def covariance(
    X: Any,
    *,
    center: bool = True,
    scale: bool = False,
    ddof: float = 1,
    weights: Any = None,
    threads: int | None = None,
) -> Floats:
    """The d x d covariance of the columns of X in float64, or their correlation with `scale`.

    The options are those of `fit`.
    """
    options = _arguments.options(None, None, center, scale, False, ddof, "auto", threads)
    table = _inputs.table("X", X, how=_inputs.Reading(compact=True, threads=options.threads))
    return _core.covariance(table, options, arrays.vector("weights", weights))


def fit_covariance(
    C: Any,
    n_components: int | None = None,
    *,
    variance: float | None = None,
    whiten: bool = False,
    mean: Any = None,
    scale: Any = None,
    n_samples: int | None = None,
    ddof: float = 1,
    feature_weights: Any = None,
) -> Model:
    """Find the principal components of a covariance or correlation matrix.

    Parameters
    ----------
    C : array of shape (d, d)
        Symmetric. Rounded and pairwise correlations will do: only a component that is kept must
        not have a clearly negative variance. The result is accurate relative to its norm.
    n_components, variance, whiten, feature_weights
        As for `fit`.
    mean, scale : arrays of shape (d,), optional
        What the columns were centred on and divided by when C was made; by default 0 and 1.
    n_samples, ddof
        How many rows C was made from, and with which divisor. Without `n_samples`, the singular
        values are the components' standard deviations.
    """
    table = _inputs.table("C", C)
    options = SimpleNamespace(
        n_components=_arguments.count(n_components),
        variance=_arguments.share(variance),
        whiten=_arguments.flag("whiten", whiten),
        mean=_per_feature("mean", mean, table),
        scale=_per_feature("scale", scale, table),
        feature_weights=_per_feature("feature_weights", feature_weights, table),
        n_samples=None if n_samples is None else _arguments.whole("n_samples", n_samples),
        ddof=_arguments.real("ddof", ddof),
    )
    return Model(_core.fit_covariance(table, options), table.labels)


def _per_feature(name: str, given: Any, matrix: _inputs.Table) -> list[float]:
    """The core takes an empty list for the default."""
    values = _inputs.per_feature(name, given, lambda: matrix.names)
    return [] if values is None else [float(value) for value in values]
