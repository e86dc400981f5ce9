"""The noise variance of probabilistic PCA: the mean variance of the components left out."""

import numpy as np

from .._model import Model

# The accuracy contract's floor, squared: a variance below this share of the first is null.
_FLOOR = 1e-26
# What rounding leaves of 1 - the shares kept, by the precision of the fit's products.
_LEFT_BY_ROUNDING = {"float32": 1e-6, "int16": 1e-6}
_LEFT_BY_FLOAT64 = 1e-14


def noise_variance(model: Model, k: int, n_rows: int, epsilon: float) -> float:
    """Beyond the first k components. It is 0 if it could come from rounding, as null ones are."""
    left_out = min(max(model.total_weight or 0, n_rows), model.n_features) - k
    if left_out <= 0:
        return 0
    # The variances left out are summed where they are known, since the difference cancels.
    if k > 0 and (sums := model._core.discarded_power_sums()):
        share = sums[0]
    else:
        share = 1 - model.explained_variance_ratio[:k].sum()
        if share <= _LEFT_BY_ROUNDING.get(model.report.precision, _LEFT_BY_FLOAT64):
            return 0
    total = share * model.total_variance
    variances = model.feature_variance
    rounding = np.where(variances > 0, (epsilon * model.mean) ** 2 + epsilon**2 * variances, 0)
    is_null = total <= _FLOOR * left_out * model.explained_variance[0] or (
        total <= rounding.sum() and total <= rounding @ (1 - (model.components[:k] ** 2).sum(0))
    )
    return 0 if is_null else total / left_out
