"""Control limits for Hotelling's T2 and for Q. Quantiles come from SciPy."""

import math

import numpy as np

from . import _arguments, _core
from ._extras import extra

_FORMS = ("new", "training", "pls_toolbox")
# Jackson and Mudholkar's power turns Q into a normal variable only while it is positive. At 0 the
# transformation is the logarithm, which this stands in for.
_LEAST_POWER = 0.001
# A share of the variance this small is the rounding of the fit itself.
_UNRESOLVED_SHARE = 1e-24


def _checked_alpha(alpha: float) -> float:
    alpha = _arguments.real("alpha", alpha)
    if not 0 < alpha < 1:
        raise ValueError(f"alpha is the share of rows to flag, between 0 and 1, not {alpha}")
    return alpha


def t2_limit(model: _core.Model, alpha: float, form: str) -> float:
    alpha = _checked_alpha(alpha)
    if form not in _FORMS:
        raise ValueError(f"form must be one of {', '.join(_FORMS)}, not {form!r}")
    with extra("stats"):
        from scipy import stats

    n = model.total_weight()
    if n is None:
        raise ValueError("the limit depends on the number of rows; give fit_covariance n_samples")
    k = sum(not model.is_null(i) for i in range(model.n_components()))
    if k == 0:
        return 0.0
    # The published forms are for centred rows and ddof=1, where freedom = divisor = n - 1.
    from_mean = 1 if model.center() else 0
    freedom, divisor = n - from_mean, n - model.ddof()
    if freedom < k + (form == "training"):
        raise ValueError(f"{n:g} rows are too few for a T2 limit with {k} components")
    if form == "training":
        return float(freedom / n * divisor * stats.beta.isf(alpha, k / 2, (freedom - k) / 2))
    limit = k * divisor / (freedom - k + 1) * stats.f.isf(alpha, k, freedom - k + 1)
    return float(limit * (1 + from_mean / n) if form == "new" else limit)


def q_limit(model: _core.Model, alpha: float) -> float:
    alpha = _checked_alpha(alpha)
    sums = model.discarded_power_sums()
    if sums is None:
        raise ValueError(
            "the Q limit needs the variances of the components that were not kept, and this fit "
            'did not find them; fit with solver="svd", or fit all components and call truncate(k)'
        )
    with extra("stats"):
        from scipy import stats

    first, second, third = sums
    # If the rows lie in the components' span but for rounding, Q follows no distribution. The limit
    # is then what the contract's tolerance, and the rounding of the mean, can make of it.
    offsets = (np.spacing(model.mean()) / model.scale())[model.feature_variance() > 0]
    rounding = float(offsets @ offsets)
    if (first - _UNRESOLVED_SHARE) * model.total_variance() <= rounding:
        tolerance = 1e-5 if model.report()[1] == "float32" else 1e-9
        return tolerance**2 * model.total_variance() + 16 * rounding
    spread = second / first**2
    power = max(1 - 2 / 3 * (first / second) * (third / second), _LEAST_POWER)
    base = 1 + power * (stats.norm.isf(alpha) * math.sqrt(2 * spread) + spread * (power - 1))
    return float(first * model.total_variance() * max(base, 0) ** (1 / power))
