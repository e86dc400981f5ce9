"""Principal component analysis that is right by default and runs at the speed of the processor."""

from ._core import version as __version__
from ._fit import covariance, fit, fit_covariance
from ._model import Model, Report

__all__ = ["Model", "Report", "__version__", "covariance", "fit", "fit_covariance"]
