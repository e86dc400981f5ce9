"""Columns are known by their labels: in xarray, beside a stored index, and through streams."""

import pickle

import dask.array as da
import eigenpca
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
from eigenpca import Accumulator
from eigenpca.sklearn import PCA
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from reference import assert_contract

X = np.random.default_rng(0).standard_normal((30, 4)) * [5, 3, 2, 1] + [0, 100, 200, 300]
FRAME = pd.DataFrame(X, columns=list("abcd"))
ARRAY = xr.DataArray(X, {"band": list("abcd")}, ("time", "band"))
SHUFFLED = ARRAY[:, [2, 0, 3, 1]]
SQUARES = np.arange(30) ** 2
INDEXES = {
    "named": pd.Index(SQUARES, name="id"),
    "nameless": pd.Index(SQUARES),
    "named as a column": pd.Index(SQUARES, name="a"),
    "named by a number": pd.Index(SQUARES, name=7),
    "range": pd.RangeIndex(5, 35, name="id"),
    "dates": pd.date_range("2020", periods=30, name="day"),
    "levels": pd.MultiIndex.from_arrays(
        [SQUARES, SQUARES.astype(str), -SQUARES], names=["i", "s", None]
    ),
}


@pytest.mark.filterwarnings("ignore:The DataFrame has non-str index name")
@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_a_stored_index_is_not_a_feature(index, tmp_path):
    table = pa.Table.from_pandas(FRAME.set_axis(index))
    pq.write_table(table, tmp_path / "rows.parquet")
    with pq.ParquetFile(tmp_path / "rows.parquet") as file:
        for given in (table, table.to_batches()[0], file.read(), file.iter_batches(7)):
            model = eigenpca.fit(given)
            assert model.feature_names == tuple("abcd")
            assert_contract(model, X)
    assert_allclose(model.project(table).to_pandas(), model.project(X), atol=1e-12)
    assert_allclose(model.hotelling_t2(table), model.hotelling_t2(X))
    assert_allclose(eigenpca.covariance(table), np.cov(X.T))
    assert_allclose(PCA().fit_transform(table), model.project(X), atol=1e-9)


def test_a_stored_index_that_was_dropped_or_is_asked_for():
    table = pa.Table.from_pandas(FRAME.set_axis(INDEXES["named"]))
    assert eigenpca.fit(table.select(["b", "a"])).feature_names == ("b", "a")
    with_id = FRAME.assign(id=SQUARES)
    model = eigenpca.fit(with_id)
    assert_allclose(model.hotelling_t2(table), model.hotelling_t2(with_id))


@pytest.mark.parametrize(
    "fit",
    [
        eigenpca.fit,
        lambda A, k: eigenpca.fit(A[:3], k),
        lambda A, k: eigenpca.fit(A.copy(data=da.from_array(X, 10)), k),
        lambda A, k: Accumulator().update(A).fit(k),
        lambda A, k: eigenpca.fit(FRAME, k),
        lambda A, k: PCA(k).fit(A).model_,
    ],
    ids=["tall", "wide", "dask", "stream", "frame", "estimator"],
)
def test_xarray_columns_are_matched_by_label(fit):
    model = fit(ARRAY, 2)
    assert model.feature_names == tuple("abcd")
    Z = model.project(X)
    assert type(model.project(SHUFFLED)) is np.ndarray
    assert_allclose(model.project(SHUFFLED), Z, atol=1e-12)
    assert_allclose(model.project(SHUFFLED, out=np.empty_like(Z)), Z, atol=1e-12)
    assert_allclose(model.project(SHUFFLED[4]), Z[4], atol=1e-12)
    assert_allclose(model.q_contributions(SHUFFLED), model.q_contributions(X), atol=1e-12)
    swapped = xr.DataArray(Z[:, ::-1], {"pc": ["PC2", "PC1"]}, ("time", "pc"))
    assert_allclose(model.recover(swapped), model.recover(Z))
    assert_allclose(model.recover(swapped[4]), model.recover(Z[4]))


def test_xarray_in_streams_estimators_and_covariances():
    assert_contract(eigenpca.fit(iter([ARRAY[:10], SHUFFLED[10:]])), X)
    pca = PCA(2).partial_fit(ARRAY[:10]).partial_fit(SHUFFLED[10:])
    assert_contract(pca.model_, X, 2)
    assert_allclose(pca.transform(SHUFFLED), pca.transform(X), atol=1e-12)
    assert_allclose(pca.score_samples(SHUFFLED), pca.score_samples(X))
    model = eigenpca.fit_covariance(
        xr.DataArray(FRAME.corr()), mean=SHUFFLED.mean("time"), scale=SHUFFLED.std("time")
    )
    assert_allclose([model.mean, model.scale], [X.mean(axis=0), X.std(axis=0)])


def test_xarray_with_stacked_dimensions():
    field = xr.DataArray(X.reshape(30, 2, 2), {"y": [0.5, 1.5], "x": [10, 20]}, ("t", "y", "x"))
    model = eigenpca.fit(field.stack(cell=("y", "x")), 2)
    flipped = field[:, ::-1].stack(cell=("y", "x"))
    assert_allclose(model.project(flipped), model.project(X), atol=1e-12)


def test_xarray_without_telling_labels_goes_by_position():
    model = eigenpca.fit(ARRAY, 2)
    for given in (xr.DataArray(X), ARRAY.assign_coords(band=range(4))):
        assert_array_equal(model.project(given), model.project(X))
    repeated = ARRAY.assign_coords(band=list("abcb"))
    assert eigenpca.fit(repeated).feature_names is None
    with pytest.raises(ValueError, match='column "b" 2 times'):
        model.project(repeated)
    with pytest.raises(ValueError, match='lacks the column "d"'):
        model.project(ARRAY.assign_coords(band=list("abce")))


@pytest.mark.parametrize("labels", [list("abcd"), [3, 1, 2, 0]])
@pytest.mark.parametrize(
    "go_on",
    [
        lambda empty, frame: empty.update(frame),
        lambda empty, frame: empty.merge(Accumulator().update(frame)),
        lambda empty, frame: Accumulator().merge(empty).merge(Accumulator().update(frame)),
        lambda empty, frame: pickle.loads(pickle.dumps(empty)).merge(Accumulator().update(frame)),
        lambda empty, frame: empty.update(X).update(frame.iloc[:0, ::-1]).update(frame),
    ],
    ids=["update", "merge", "be merged", "pickle", "after an array"],
)
def test_a_frame_without_rows_names_no_columns(go_on, labels):
    frame = FRAME.set_axis(labels, axis=1)
    model = go_on(Accumulator().update(frame.iloc[:0, ::-1]), frame).fit()
    assert_frame_equal(model.recover(model.project(frame)), frame)


def test_arrays_after_a_frame_without_rows_stay_nameless():
    model = Accumulator().update(FRAME.iloc[:0, ::-1]).update(X).fit()
    assert model.feature_names is None
    assert list(model.recover(model.project(FRAME)).columns) == [0, 1, 2, 3]


def test_pickled_labels_that_contradict_the_names_are_not_used():
    total = Accumulator().update(FRAME)
    model = total.fit()
    for each in (total, model):
        each.__setstate__((*each.__getstate__()[:-1], list("dcba")))
    for each in (total.fit(), model):
        assert_frame_equal(each.recover(each.project(FRAME)), FRAME)


@pytest.mark.parametrize(
    "columns",
    [
        pd.Index([400, 500, 600, 700], name="nm"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", "depth"]),
        pd.Index([(1, 2), (1, 3), (2, 2), (2, 3)], name="pair", tupleize_cols=False),
    ],
    ids=["one", "two", "tuples"],
)
def test_the_names_of_column_levels_come_back(columns):
    frame = FRAME.set_axis(columns, axis=1)
    for fitted in (
        eigenpca.fit(frame),
        eigenpca.fit(iter([frame[:9], frame[9:]])),
        eigenpca.fit_covariance(frame.cov(), mean=frame.mean()),
    ):
        model = pickle.loads(pickle.dumps(fitted))
        assert_frame_equal(model.recover(model.project(frame)), frame)
    filled = eigenpca.impute(frame.mask(np.eye(30, 4, dtype=bool)), 1)
    pd.testing.assert_index_equal(filled.columns, columns)


def test_an_estimator_fitted_on_an_xarray_matches_a_frame_by_name():
    pca = PCA(2).fit(ARRAY)
    assert_allclose(pca.transform(FRAME[list("cbda")]), pca.transform(ARRAY))


def test_numeric_coordinates_match_to_float32_precision_and_no_further():
    def on(grid):
        return xr.DataArray(X, {"lon": grid}, ("time", "lon"))

    model = eigenpca.fit(on([0.1, 0.2, 0.3, 1]), 2)
    for grid in (np.float32([0.1, 0.2, 0.3, 1]), np.array([1, 2, 3, 10]) * 0.1):
        assert_array_equal(model.project(on(grid)[:, ::-1]), model.project(X))
    times = 1.7e9 + np.arange(4)
    with pytest.raises(ValueError, match="lacks the column"):
        eigenpca.fit(on(times), 2).project(on(times + 1))
