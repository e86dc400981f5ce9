"""`impute` changes the gaps and nothing else."""

from decimal import Decimal

import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

START = 1_700_000_000_000_000_001
TICKS = 3 * np.arange(30)
TIMES = (START + TICKS).tolist()
X = TICKS[:, None] * [1.0, 2, -1] + 0.01 * np.random.default_rng(0).standard_normal((30, 3))
COLUMNS = dict(zip("abc", X.T.tolist(), strict=True))
KINDS = {
    "pandas, nullable": lambda columns: pd.DataFrame({n: pd.array(c) for n, c in columns.items()}),
    "pandas, objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars, Int128": lambda columns: pl.DataFrame(columns).cast({pl.Int64: pl.Int128}),
    "pyarrow": pa.table,
    "pyarrow batch": pa.RecordBatch.from_pydict,
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def without(values, row):
    return [*values[:row], None, *values[row + 1 :]]


def listed(frame, name):
    column = frame[name]
    return column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()


@each_kind
def test_columns_without_gaps_stay_as_they_are(make):
    frame = make({**COLUMNS, "a": without(COLUMNS["a"], 3), "t": TIMES, "odd": [True, False] * 15})
    filled = eigenpca.impute(frame, 2, scale=True)
    assert type(filled) is type(frame)
    for name in ("b", "c", "t", "odd"):
        assert list(map(repr, listed(filled, name))) == list(map(repr, listed(frame, name)))
    assert without(listed(filled, "a"), 3) == without(COLUMNS["a"], 3)
    assert listed(filled, "a")[3] == pytest.approx(X[3, 0], abs=0.05)


@each_kind
def test_a_gap_among_long_whole_numbers_gets_a_whole_number(make):
    frame = make({**COLUMNS, "t": without(TIMES, 7)})
    assert listed(eigenpca.impute(frame, 1), "t") == TIMES
    assert pd.isna(listed(frame, "t")[7])


@each_kind
def test_a_gap_among_short_whole_numbers_gets_a_float(make):
    halves = np.c_[X, TICKS + 0.0]
    halves[7] = [*(X[7] + X[8]) / 2, np.nan]
    columns = dict(zip("abc", halves.T.tolist(), strict=False)) | {"t": without(TICKS.tolist(), 7)}
    assert_allclose(
        listed(eigenpca.impute(make(columns), 1), "t"), eigenpca.impute(halves, 1)[:, 3]
    )


@pytest.mark.parametrize("kind", ["pandas, nullable", "pandas on arrow", "polars", "pyarrow"])
def test_a_fill_beyond_the_only_exact_type_is_refused(kind):
    times = [2**63 - 2 + int(tick - TICKS[-2]) for tick in TICKS]
    with pytest.raises(ValueError, match=r'column "t".*beyond the range'):
        eigenpca.impute(KINDS[kind]({**COLUMNS, "t": without(times, 29)}), 1)


@pytest.mark.parametrize("kind", ["pandas, objects", "pandas on arrow", "polars", "pyarrow"])
def test_long_decimals_keep_their_digits(kind):
    amounts = [Decimal(f"{tick}.00000000000000000001") for tick in TICKS]
    filled = listed(eigenpca.impute(KINDS[kind]({**COLUMNS, "d": without(amounts, 7)}), 1), "d")
    assert without(filled, 7) == without(amounts, 7)
    assert float(filled[7]) == pytest.approx(TICKS[7], abs=0.05)


def test_arrays_of_long_whole_numbers():
    whole = START + TICKS[:, None] * [1, 2, -1]
    gaps = np.eye(30, 3, dtype=bool)
    masked = np.ma.masked_array(whole, gaps)
    for given in (masked, list(masked), masked.tolist()):
        assert eigenpca.impute(given, 1).tolist() == whole.tolist()
        assert eigenpca.fit(whole).impute(given)[~gaps].tolist() == whole[~gaps].tolist()
    long = np.where(gaps, np.nan, whole.astype(np.longdouble))
    filled = eigenpca.impute(long, 1)
    assert_array_equal(filled[~gaps], long[~gaps], strict=True)
    assert abs(filled - whole).max() <= np.spacing(np.longdouble(START))
    unchanged = eigenpca.impute(whole, 1)
    assert unchanged.tolist() == whole.tolist()
    assert not np.shares_memory(unchanged, whole)


def test_a_float32_column_stays_float32_and_the_result_is_a_copy():
    frame = pd.DataFrame(COLUMNS, index=[0, 1] * 15).astype({"a": "f4"}).assign(t=TIMES)
    frame.iloc[3, 0] = np.nan
    before = frame.copy()
    filled = eigenpca.impute(frame, 1)
    pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame, check_exact=True)
    filled.iloc[:] = 0
    pd.testing.assert_frame_equal(frame, before, check_exact=True)


def test_a_stored_index_comes_back():
    counts = pd.array(without((TICKS + np.arange(30) % 2).tolist(), 7))
    frame = pd.DataFrame({**COLUMNS, "n": counts}, pd.Index(TIMES, name="time"))
    filled = eigenpca.impute(pa.Table.from_pandas(frame), 1).to_pandas()
    pd.testing.assert_frame_equal(filled, eigenpca.impute(frame, 1))


@each_kind
def test_a_row_with_no_known_cell_keeps_its_nulls(make):
    columns = {**COLUMNS, "a": without(COLUMNS["a"], 3), "t": without(TIMES, 7)}
    filled = eigenpca.impute(make({name: without(c, 5) for name, c in columns.items()}), 1)
    for name in columns:
        assert np.flatnonzero(pd.isna(listed(filled, name))).tolist() == [5]
    if not isinstance(filled, pd.DataFrame):
        assert listed(filled, "a")[5] is None
