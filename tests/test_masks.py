"""A masked cell is never taken for data, wherever the mask comes from."""

import dask.array as da
import eigenpca
import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.random.default_rng(0).standard_normal((300, 2)) @ [[1, 2, 3, 4], [2, 0, 1, -1]]
MODEL = eigenpca.fit(X, 2)
MASKED = np.ma.masked_array(X.copy())
MASKED[200, 2] = -999
MASKED[200, 2] = np.ma.masked


class Variable:
    """Reads as a netCDF4 variable with a fill value does."""

    shape, dtype = MASKED.shape, MASKED.dtype

    def __getitem__(self, where):
        return MASKED[where]

    def __array__(self, dtype=None, copy=None):
        return MASKED


each_source = pytest.mark.parametrize(
    "rows", [MASKED, Variable(), da.from_array(MASKED, (50, 3))], ids=["numpy", "file", "dask"]
)


@each_source
@pytest.mark.parametrize(
    "use",
    [
        eigenpca.fit,
        eigenpca.covariance,
        eigenpca.parallel_analysis,
        lambda rows: eigenpca.Accumulator().update(rows),
        lambda rows: eigenpca.fit(iter([rows[:150], rows[150:]])),
        lambda rows: np.asarray(MODEL.project(rows)),
        MODEL.q_residual,
        MODEL.error_ratio,
    ],
)
def test_it_is_refused_by_its_row_in_the_whole(rows, use):
    with pytest.raises(ValueError, match=r"X\[200, 2\] is masked"):
        use(rows)


@each_source
def test_impute_fills_it(rows):
    assert_array_equal(eigenpca.impute(rows, 2), eigenpca.impute(MASKED.filled(np.nan), 2))


def test_masked_weights_on_dask_are_refused():
    with pytest.raises(ValueError, match=r"weights\[200\] is masked"):
        eigenpca.fit(X, weights=da.from_array(abs(MASKED[:, 2])))
