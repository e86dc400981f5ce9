"""A masked cell is never taken for data, wherever the mask comes from."""

from collections import UserList, deque

import dask.array as da
import eigenpca
import eigenpca.plot
import netCDF4
import numpy as np
import pytest
from eigenpca.sklearn import PCA
from matplotlib.figure import Figure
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


class Rows:
    """A sequence to NumPy, though not to `collections.abc`."""

    def __len__(self):
        return len(MASKED)

    def __getitem__(self, row):
        return MASKED[row]


SEQUENCES = {
    "deque": deque(MASKED),
    "UserList": UserList(MASKED),
    "unregistered": Rows(),
    "nested lists": [list(row) for row in MASKED],
    "deques in a tuple": tuple(deque(row) for row in MASKED),
    "a lazy row": [*MASKED[:200], da.from_array(MASKED[200]), *MASKED[201:]],
}


@pytest.mark.parametrize("rows", SEQUENCES.values(), ids=SEQUENCES)
def test_in_any_sequence(rows):
    for use in (
        eigenpca.fit,
        eigenpca.covariance,
        eigenpca.parallel_analysis,
        eigenpca.Accumulator().update,
        lambda rows: eigenpca.fit(iter([rows]), weights=np.ones(300)),
        MODEL.project,
        MODEL.q_residual,
    ):
        with pytest.raises(ValueError, match=r"X\[200, 2\] is masked"):
            use(rows)
    assert_array_equal(eigenpca.impute(rows, 2), eigenpca.impute(MASKED, 2))


def test_in_a_list_of_netcdf_variables(tmp_path):
    with netCDF4.Dataset(tmp_path / "series.nc", "w") as file:
        file.createDimension("time", len(X))
        variables = [file.createVariable(name, "f8", "time", fill_value=-999) for name in "abcd"]
        for variable, column in zip(variables, MASKED.T, strict=True):
            variable[:] = column
        with pytest.raises(ValueError, match=r"X\[2, 200\] is masked"):
            eigenpca.fit(variables)
        assert_array_equal(eigenpca.impute(variables, 2), eigenpca.impute(MASKED.T, 2))


def test_in_vectors_that_are_sequences():
    with pytest.raises(ValueError, match=r"weights\[200\] is masked"):
        eigenpca.fit(X, weights=deque(abs(MASKED[:, 2])))
    with pytest.raises(ValueError, match=r"mean\[2\] is masked"):
        eigenpca.fit_covariance(np.eye(4), mean=list(MASKED[200]))


@pytest.mark.parametrize("rows", [MASKED, Variable(), deque(MASKED), da.from_array(MASKED)])
@pytest.mark.parametrize(
    "method", ["fit", "partial_fit", "transform", "inverse_transform", "score"]
)
def test_the_estimator_refuses_it(rows, method):
    with pytest.raises(ValueError, match=r"X\[200, 2\] is masked"):
        getattr(PCA().partial_fit(X), method)(rows)


@pytest.mark.parametrize("values", [[1, 2, -999], ["1", "2", "none"]])
def test_a_masked_group_is_drawn_as_missing(values):
    groups = np.ma.masked_array(values * 100, [False, False, True] * 100)
    ax = eigenpca.plot.scores(MODEL, X, groups, ax=Figure().add_subplot())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["1", "2", "missing"]
