"""pandas, Polars and PyArrow tables go in, and the same kind comes out."""

import datetime
import pickle
import subprocess
import sys
from decimal import Decimal

import eigenpca
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract

NAMES = ["height", "cost in $", "größe", "a.b"]
X = np.random.default_rng(0).standard_normal((30, 4)) * [5, 3, 2, 1] + 10
COLUMNS = dict(zip(NAMES, X.T, strict=True))
KINDS = {
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "pyarrow batch": pa.RecordBatch.from_pydict,
}


@pytest.fixture(params=KINDS.values(), ids=KINDS)
def make(request):
    return request.param


def names_of(frame):
    return list(frame.columns if hasattr(frame, "to_numpy") else frame.column_names)


def values_of(frame):
    return np.column_stack([np.asarray(frame[name]) for name in names_of(frame)])


def test_the_same_kind_comes_out(make):
    frame = make(COLUMNS)
    model = eigenpca.fit(frame, 2, scale=True)
    assert_contract(model, X, 2, scale=True)
    assert model.feature_names == tuple(NAMES)

    scores = model.project(frame)
    assert type(scores) is type(frame)
    assert names_of(scores) == ["PC1", "PC2"]
    assert_allclose(values_of(scores), model.project(X), atol=1e-12)

    rows = model.recover(scores)
    assert type(rows) is type(frame)
    assert names_of(rows) == NAMES
    assert_allclose(values_of(rows), model.recover(model.project(X)))


@pytest.mark.parametrize(("rows", "k"), [(4, 4), (1, 1), (1, 3), (0, 2)])
def test_square_single_and_empty_tables_keep_their_shape(make, rows, k):
    model = eigenpca.fit(make(COLUMNS), k)
    scores = model.project(make({name: column[:rows] for name, column in COLUMNS.items()}))
    assert scores.shape == (rows, k)
    assert_allclose(values_of(scores), model.project(X[:rows]), atol=1e-12)
    assert model.recover(scores).shape == (rows, 4)


def test_columns_are_matched_by_name(make):
    model = eigenpca.fit(pd.DataFrame(COLUMNS), 2)
    shuffled = make({NAMES[j]: X[:, j] for j in (2, 0, 3, 1)})
    Z = model.project(X)
    assert_allclose(values_of(model.project(shuffled)), Z, atol=1e-12)
    assert_allclose(model.q_contributions(shuffled), model.q_contributions(X), atol=1e-12)
    assert model.error_ratio(shuffled) == pytest.approx(model.error_ratio(X))
    swapped = make({"PC2": Z[:, 1], "PC1": Z[:, 0]})
    assert_allclose(values_of(model.recover(swapped)), model.recover(Z))

    streamed = eigenpca.fit(iter([make(COLUMNS), shuffled]), 2)
    assert streamed.feature_names == tuple(NAMES)
    assert_contract(streamed, np.vstack([X, X]), 2)


def test_without_names_columns_go_by_position(make):
    model = eigenpca.fit(X, 2)
    Z = model.project(X)
    assert_allclose(values_of(model.project(make(COLUMNS))), Z, atol=1e-12)
    rows = model.recover(make({"u": Z[:, 0], "v": Z[:, 1]}))
    assert_allclose(values_of(rows), model.recover(Z))


def test_missing_and_unknown_columns_are_named(make):
    model = eigenpca.fit(make(COLUMNS), 2)
    with pytest.raises(ValueError, match=r'lacks the column "a\.b"'):
        model.project(make({name: COLUMNS[name] for name in NAMES[:3]}))
    with pytest.raises(ValueError, match='column "extra", which was not fitted; drop it'):
        eigenpca.fit(iter([make(COLUMNS), make({**COLUMNS, "extra": X[:, 0]})]))
    with pytest.raises(ValueError, match='Z lacks the column "PC2"'):
        model.recover(make({"PC1": X[:, 0], "PC3": X[:, 1]}))


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame(X, columns=list("abcb")), pa.table(list(X.T), names=list("abcb"))],
    ids=["pandas", "pyarrow"],
)
def test_a_repeated_column_is_named(frame):
    with pytest.raises(ValueError, match='column "b" 2 times'):
        eigenpca.fit(frame)


@pytest.mark.parametrize(
    "cell",
    ["12", datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1), [1.0]],
    ids=lambda cell: type(cell).__name__,
)
def test_a_column_of_other_things_is_named(make, cell):
    with pytest.raises(TypeError, match='column "odd"'):
        eigenpca.fit(make({**COLUMNS, "odd": [cell] * len(X)}))


@pytest.mark.parametrize("column", [pd.Categorical([1, 2, 3] * 10), X[:, 0] * 1j])
def test_categories_and_complex_numbers_are_named(column):
    with pytest.raises(TypeError, match='column "odd"'):
        eigenpca.fit(pd.DataFrame({**COLUMNS, "odd": column}))


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("cell", [1.5, 2, True, Decimal("1.5")], ids=repr)
def test_a_null_is_named(make, cell, alone):
    holes = [cell] * len(X)
    holes[7] = None
    with pytest.raises(ValueError, match=r'X\[7, \d\] \(column "holes"\)'):
        eigenpca.fit(make({"holes": holes} if alone else {**COLUMNS, "holes": holes}))


def test_a_column_of_nulls_is_left_out(make):
    model = eigenpca.fit(make({**COLUMNS, "holes": [None] * len(X)}))
    assert list(model.feature_weights) == [1] * len(COLUMNS) + [0]
    with pytest.raises(ValueError, match="every cell"):
        eigenpca.fit(make({"holes": [None] * len(X)}))


def test_a_null_is_named_in_reordered_columns(make):
    model = eigenpca.fit(make(COLUMNS))
    columns = dict(reversed(COLUMNS.items())) | {"height": [1.0] * 29 + [None]}
    with pytest.raises(ValueError, match=r'X\[29, 0\] \(column "height"\)'):
        model.project(make(columns))


@pytest.mark.parametrize("chosen", ["fibd", "bb", "dd", "ii", "ib"])
def test_integer_boolean_and_decimal_columns(make, chosen):
    kinds = {"f": float, "i": round, "b": lambda x: x > 10, "d": lambda x: Decimal(f"{x:.2f}")}
    columns = {f"c{j}": [kinds[kind](x) for x in X[:, j].tolist()] for j, kind in enumerate(chosen)}
    expected = np.array(list(columns.values()), dtype=float).T
    assert_contract(eigenpca.fit(make(columns)), expected)


@pytest.mark.parametrize(
    "dtype", ["float16", "longdouble", "object", "Float32", "Sparse[float]", ">f8"]
)
@pytest.mark.parametrize("alone", [False, True])
def test_pandas_rarer_types(dtype, alone):
    values = np.round(4 * X) / 4
    frame = pd.DataFrame(values, columns=NAMES).astype(dtype if alone else {"height": dtype})
    assert_allclose(eigenpca.fit(frame).mean, values.mean(axis=0), rtol=1e-6)


def test_text_among_objects_is_named_by_row():
    frame = pd.DataFrame({**COLUMNS, "odd": [1.5] * 29 + ["n/a"]})
    with pytest.raises(TypeError, match=r"""column "odd".*29.*'n/a'"""):
        eigenpca.fit(frame)


def test_polars_widest_integers():
    frame = pl.DataFrame({"a": [1, 2, 6], "b": [3, 1, 2]}).cast(pl.Int128)
    assert_allclose(eigenpca.fit(frame).mean, [3, 2])


def test_float32_stays_float32(make):
    frame = make({name: column.astype(np.float32) for name, column in COLUMNS.items()})
    assert values_of(eigenpca.fit(frame, 2).project(frame)).dtype == np.float32


def test_nanosecond_counts_beside_floats_keep_their_digits(make):
    ticks = np.arange(30)
    model = eigenpca.fit(make({"time": 1_700_000_000_000_000_000 + ticks, "x": X[:, 0]}))
    assert_allclose(model.feature_variance, [ticks.var(ddof=1), X[:, 0].var(ddof=1)], rtol=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        [3, 1, 2, 0],
        [0.5, "x", 7, None],
        ["column_names", "columns", "shape", "tocsr"],
        pd.date_range("2020-01-01", periods=4),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]]),
    ],
    ids=["integers", "mixed", "attributes", "dates", "levels"],
)
def test_pandas_labels_and_index_come_back(labels):
    index = pd.Index([f"row {i // 2}" for i in range(30)], name="who")
    frame = pd.DataFrame(X, index, labels)
    model = pickle.loads(pickle.dumps(eigenpca.fit(frame))).truncate(4)
    scores = model.project(frame.iloc[:, [2, 0, 3, 1]])
    pd.testing.assert_index_equal(scores.index, index)
    pd.testing.assert_frame_equal(model.recover(scores), frame, check_freq=False)


def test_a_pandas_row_gives_a_row():
    frame = pd.DataFrame(COLUMNS, index=range(100, 130)).assign(tall=X[:, 0] > 10)
    model = eigenpca.fit(frame, 2)
    scores = model.project(frame.loc[105].iloc[::-1])
    pd.testing.assert_series_equal(scores, model.project(frame).loc[105])
    assert list(model.recover(scores).index) == [*NAMES, "tall"]
    assert model.q_residual(frame.loc[105]) == pytest.approx(model.q_residual(frame)[5])


def test_a_pandas_row_is_matched_by_whole_number_labels():
    frame = pd.DataFrame(X, columns=[3, 1, 2, 0])
    model = eigenpca.fit(frame, 2)
    assert_allclose(model.project(frame.iloc[0].sort_index()), model.project(X[0]))


def test_names_survive_a_file(make, tmp_path):
    eigenpca.fit(make(COLUMNS), 2).save(tmp_path / "model.pca")
    model = eigenpca.load(tmp_path / "model.pca")
    assert names_of(model.recover(model.project(make(COLUMNS)))) == NAMES


def test_a_frame_projects_into_out(make, tmp_path):
    model = eigenpca.fit(make(COLUMNS), 2)
    backwards = make(dict(reversed(COLUMNS.items())))
    with h5py.File(tmp_path / "scores.h5", "w") as file:
        for out in (np.empty((30, 2)), file.create_dataset("Z", (30, 2), float)):
            assert model.project(backwards, out=out) is out
            assert_allclose(out[:], model.project(X), atol=1e-12)


def test_impute_fills_nulls(make):
    holed = X.copy()
    holed[3, 0] = np.nan
    frame = make({**COLUMNS, "height": [None if np.isnan(x) else x for x in holed[:, 0].tolist()]})
    filled = eigenpca.impute(frame, 1)
    assert type(filled) is type(frame)
    assert names_of(filled) == NAMES
    assert_allclose(values_of(filled), eigenpca.impute(holed, 1))


def test_chunked_arrow_columns():
    table = pa.table(COLUMNS)
    assert_contract(eigenpca.fit(pa.concat_tables([table[:7], table[7:]])), X)
    assert_contract(eigenpca.fit(table.to_reader(max_chunksize=7)), X)


def test_a_pandas_block_is_read_in_place():
    frame = pd.DataFrame(X, columns=NAMES, copy=False)
    before = X.copy()
    assert np.shares_memory(eigenpca._inputs.table("X", frame).rows, X)
    eigenpca.fit(frame, scale=True)
    assert_array_equal(X, before)


def test_columns_that_were_not_fitted_are_passed_over(make):
    model = eigenpca.fit(make(COLUMNS), 2)
    wider = make({"who": ["x"] * 30, **dict(reversed(COLUMNS.items())), "gaps": [None] * 30})
    assert_allclose(values_of(model.project(wider)), model.project(X), atol=1e-12)
    assert_allclose(model.hotelling_t2(wider), model.hotelling_t2(X))
    assert model.error_ratio(wider) == pytest.approx(model.error_ratio(X))


def test_a_name_that_was_not_fitted_may_repeat():
    model = eigenpca.fit(pd.DataFrame(X[:, :2], columns=["a", "b"]))
    for frame in pd.DataFrame(X, columns=list("abcc")), pa.table(list(X.T), names=list("abcc")):
        assert_allclose(values_of(model.project(frame)), model.project(X[:, :2]), atol=1e-12)


@pytest.mark.parametrize("threads", [1, 3])
def test_long_columns_of_mixed_types(threads):
    rows = np.random.default_rng(1).integers(100, size=(2**17, 33), dtype=np.int16)
    frame = pd.DataFrame(rows).astype({0: float, 7: np.int64, 32: np.float32})
    read = eigenpca._inputs.table("X", frame, how=eigenpca._inputs.Reading(threads=threads))
    assert_array_equal(read.rows, rows)
    assert read.dtypes == tuple(frame.dtypes)


@pytest.mark.parametrize("dtype", [bool, float, np.uint8])
@pytest.mark.parametrize("dense", [{}, {"size": np.arange(300) % 7 / 2}], ids=["alone", "mixed"])
def test_a_sparse_frame_stays_sparse(dtype, dense, tmp_path):
    kinds = pd.Series(np.arange(300) ** 2 % 47).astype(str)
    frame = pd.get_dummies(kinds, sparse=True, dtype=dtype).assign(**dense)
    rows = frame.to_numpy(float)
    how = eigenpca._inputs.Reading(compact=True)
    assert len(eigenpca._inputs.table("X", frame, how=how).rows[0]) == np.count_nonzero(rows)
    model = eigenpca.fit(frame, 3)
    assert_contract(model, rows, 3)
    assert model.feature_names == tuple(frame.columns)
    assert_allclose(model.project(frame.iloc[:, ::-1]), model.project(rows), atol=1e-12)
    with h5py.File(tmp_path / "scores.h5", "w") as file:
        out = model.project(frame, out=file.create_dataset("Z", (300, 3), float))
        assert_allclose(out[:], model.project(rows), atol=1e-12)
    assert eigenpca.parallel_analysis(frame) == eigenpca.parallel_analysis(rows)


def test_a_sparse_frame_that_leaves_out_another_value_than_zero():
    rows = np.eye(20) + 1
    assert_contract(eigenpca.fit(pd.DataFrame(rows).astype(pd.SparseDtype(float, 1))), rows)


def test_a_frame_without_rows_or_columns_is_refused(make):
    for columns in ({}, {"a": X[:0, 0]}):
        with pytest.raises(ValueError, match=r"rows|columns"):
            eigenpca.fit(make(columns))


def test_arrays_need_no_frame_library():
    script = (
        "import sys, eigenpca; eigenpca.fit([[1, 2], [3, 5]]).project([1, 2]);"
        "print(*{'narwhals', 'pandas', 'polars', 'pyarrow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_arrow])
def test_the_index_that_pandas_stored_is_no_feature(convert):
    shuffled = pd.DataFrame(COLUMNS).sample(frac=1, random_state=0)
    stored = convert(pa.Table.from_pandas(shuffled))
    assert stored.shape[1] == 5
    model = eigenpca.fit(stored)
    assert model.feature_names == tuple(NAMES)
    assert_contract(model, X)
    assert_allclose(pl.DataFrame(model.project(stored)), model.project(shuffled))


def test_a_stream_keeps_labels_that_are_not_text():
    frame = pd.DataFrame(X)
    sent = pickle.loads(pickle.dumps(eigenpca.Accumulator().update(frame)))
    for model in (
        eigenpca.fit(iter([frame[:10], frame[10:].iloc[:, ::-1]])),
        eigenpca.Accumulator().merge(sent).fit(),
    ):
        pd.testing.assert_frame_equal(model.recover(model.project(frame)), frame)


@pytest.mark.parametrize("others", ["f8", "f4"])
def test_a_long_frame_is_fitted_without_a_copy(make, others):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(40_000, 3)) @ random.normal(size=(3, 12)) * 50).astype(others)
    rows[:, 0] = rows[:, 0].round()
    columns = {f"x{j}": column.astype(others if j else "i2") for j, column in enumerate(rows.T)}
    weights = np.arange(len(rows)) % 3
    model = eigenpca.fit(make(columns), 5, scale=True, weights=weights)
    right = eigenpca.fit(rows, 3, scale=True, weights=weights)
    np.testing.assert_allclose(model.singular_values[:3], right.singular_values, rtol=2e-5)
    assert model.feature_names == tuple(columns)
    columns["x7"][39_000] = np.nan
    with pytest.raises(ValueError, match=r'X\[39000, 7\] \(column "x7"\)'):
        eigenpca.fit(make(columns))


def test_times_in_a_long_frame_keep_their_digits():
    steps = np.arange(40_000) % 7
    frame = pd.DataFrame({"time": 2**60 + steps, "other": np.zeros(len(steps))})
    np.testing.assert_allclose(eigenpca.fit(frame, 1).explained_variance, steps.var(ddof=1))
