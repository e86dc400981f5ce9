"""Fast principal component analysis with a stated accuracy.

`eigenpca.plot` and `eigenpca.sklearn` are imported apart, and need the extras of those names.
"""

from ._accumulator import Accumulator
from ._analysis import impute, parallel_analysis
from ._core import version as __version__
from ._covariance import covariance, fit_covariance
from ._fit import fit
from ._model import Attempt, Model, Report, load

__all__ = [
    "Accumulator",
    "Attempt",
    "Model",
    "Report",
    "__version__",
    "covariance",
    "fit",
    "fit_covariance",
    "impute",
    "load",
    "parallel_analysis",
]
