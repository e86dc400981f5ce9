"""Feature weights, and columns that are left out, on every route."""

import pickle

import dask.array as da
import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from eigenpca import Accumulator
from eigenpca.sklearn import PCA
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(201, 4)) @ RANDOM.normal(size=(4, 9)) + RANDOM.normal(size=(201, 9)) + 50
LAND = np.isin(np.arange(9), [0, 4, 5])
FIELD = np.where(LAND, np.nan, X)
ROUTES = {
    "array": lambda rows: rows,
    "by column": np.asfortranarray,
    "masked": np.ma.masked_invalid,
    "frame": pd.DataFrame,
    "sparse": scipy.sparse.csr_array,
    "batches": lambda rows: iter(np.array_split(rows, 3)),
    "single rows": iter,
    "dask": lambda rows: da.from_array(rows, (50, 4)),
    "masked dask": lambda rows: da.from_array(np.ma.masked_invalid(rows), (50, 4), asarray=False),
}
routes = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


@routes
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("n", [201, 6])
def test_whole_weights_give_the_variances_of_repeated_columns(route, scale, n):
    weights, rows = np.arange(9) % 4, X[:n]
    model = eigenpca.fit(route(rows), 3, scale=scale, feature_weights=weights)
    repeated = np.repeat(rows, weights, axis=1)
    right = eigenpca.fit(repeated, 3, scale=scale)
    assert_allclose(model.explained_variance, right.explained_variance, rtol=1e-9)
    assert_allclose(model.total_variance, right.total_variance, rtol=1e-9)
    assert_allclose(model.q_residual(rows), right.q_residual(repeated), rtol=1e-7)
    back = np.repeat(model.recover(model.project(rows)), weights, axis=1)
    assert_allclose(back, right.recover(right.project(repeated)), rtol=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "u1"])
@pytest.mark.parametrize("shape", [(3000, 200), (100, 3000)], ids=str)
def test_weights_in_coarse_and_whole_products(dtype, shape):
    rows = (RANDOM.random(shape) * RANDOM.integers(1, 200, shape[1])).astype(dtype)
    weights = np.geomspace(1e-3, 1e3, shape[1])
    right = np.linalg.svd((rows - rows.mean(axis=0, dtype=float)) * weights**0.5, compute_uv=False)
    found = eigenpca.fit(rows, 5, feature_weights=weights).singular_values
    assert_allclose(found, right[:5], rtol=1e-5 if dtype == "f4" else 1e-9)


def test_weights_of_a_given_covariance_and_of_an_accumulator():
    weights = np.arange(9) / 2
    right = eigenpca.fit(X, 3, feature_weights=weights)
    for model in (
        eigenpca.fit_covariance(np.cov(X.T), 3, mean=X.mean(axis=0), feature_weights=weights),
        Accumulator().update(X).fit(3, feature_weights=weights),
    ):
        assert_allclose(model.project(X), right.project(X), atol=1e-8)


def test_weights_are_matched_by_name():
    frame, weights = pd.DataFrame(X, columns=list("abcdefghi")), np.arange(1.0, 10)
    named = pd.Series(weights, frame.columns)[::-1]
    for given in (named, named.to_dict()):
        assert_array_equal(eigenpca.fit(frame, feature_weights=given).feature_weights, weights)


def test_the_areas_of_a_grid_with_poles():
    latitudes = np.float32([-90, 0, 90])
    field = xr.DataArray(
        X.reshape(-1, 3, 3), {"lat": latitudes, "lon": [0, 1, 2]}, ("time", "lat", "lon")
    )
    stacked = field.stack(cell=("lat", "lon"))
    with pytest.raises(ValueError, match="the stacked array's own coordinates"):
        eigenpca.fit(stacked, feature_weights=np.cos(np.radians(field.lat)))
    model = eigenpca.fit(stacked, feature_weights=np.cos(np.radians(stacked.lat)))
    assert_allclose(model.recover(model.project(stacked)), X)


def test_what_cannot_leave_a_column_out_says_to_drop_it():
    with pytest.raises(ValueError, match=r"column 0 is NaN throughout.*drop such columns"):
        eigenpca.covariance(FIELD)
    with pytest.raises(ValueError, match="all its column: drop that"):
        PCA(2).fit(FIELD)


def test_weights_alone_are_not_taken_for_scaling():
    model = eigenpca.fit(X, 2, feature_weights=np.full(9, 3))
    assert_allclose(model.q_limit(), 3 * eigenpca.fit(X, 2).q_limit())
    assert "scaled" not in repr(model)


@pytest.mark.parametrize(
    ("weights", "complaint"),
    [
        ([1, 2], "each of the 9"),
        ([], "empty"),
        ([0] * 9, "no column"),
        ([1] * 8 + [-1], r"\[8\] is -1"),
    ],
)
def test_bad_weights(weights, complaint):
    with pytest.raises(ValueError, match=complaint):
        eigenpca.fit(X, feature_weights=weights)


@routes
def test_empty_columns_are_left_out(route):
    model = pickle.loads(pickle.dumps(eigenpca.fit(route(FIELD), scale=True, whiten=True)))
    right = eigenpca.fit(X[:, ~LAND], scale=True, whiten=True)
    assert_allclose(model.components[:, ~LAND], right.components, atol=1e-8)
    assert not model.components[:, LAND].any()
    assert "3 columns left out" in repr(model.truncate(2))
    for rows in (FIELD, X, scipy.sparse.csr_array(FIELD), np.ma.masked_invalid(FIELD)):
        assert_allclose(model.project(rows), right.project(X[:, ~LAND]), atol=1e-7)
    assert_allclose(model.recover(model.project(np.ma.masked_invalid(FIELD)[7])), FIELD[7])
    assert_allclose(model.hotelling_t2(FIELD), right.hotelling_t2(X[:, ~LAND]))


@routes
def test_another_gap_is_named_by_its_own_column(route):
    holed = FIELD.copy()
    holed[160, 7] = np.nan
    with pytest.raises(ValueError, match=r"X\[160, 7\]"):
        eigenpca.fit(route(holed))
    with pytest.raises(ValueError, match=r"X\[160, 7\].*model.impute"):
        eigenpca.fit(FIELD).project(holed)


def test_a_stream_leaves_out_only_what_is_empty_in_all_its_rows():
    total = pickle.loads(pickle.dumps(Accumulator().update(FIELD[:100])))
    for mix in (lambda: total.update(X), lambda: Accumulator().update(X).merge(total)):
        with pytest.raises(ValueError, match="column 0 is NaN throughout some batches"):
            mix()
    assert total.update(FIELD[100:]).fit().n_samples == len(X)


def test_a_gap_in_the_first_row_of_an_accumulator_is_refused():
    total = Accumulator()
    with pytest.raises(ValueError, match=r"X\[0, 0\] is NaN"):
        total.update(FIELD[0])
    assert total.update(X).n_samples == len(X)
