"""Fast principal component analysis with a stated accuracy.

`eigenpca.plot` and `eigenpca.sklearn` are imported on first use, and need those extras.
"""

from importlib import import_module
from types import ModuleType

from ._accumulator import Accumulator
from ._analysis import CrossValidation, cross_validate, impute, parallel_analysis
from ._core import version as __version__
from ._covariance import covariance, fit_covariance
from ._fit import fit
from ._model import Attempt, Model, Report, load
from ._rotation import Rotation

__all__ = [
    "Accumulator",
    "Attempt",
    "CrossValidation",
    "Model",
    "Report",
    "Rotation",
    "__version__",
    "covariance",
    "cross_validate",
    "fit",
    "fit_covariance",
    "impute",
    "load",
    "parallel_analysis",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("plot", "sklearn"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
