"""Sparse batches stay sparse while that takes less memory than their scatter would."""

import pickle

import eigenpca
import numpy as np
import pytest
import scipy.sparse
from eigenpca import Accumulator
from numpy.testing import assert_allclose
from reference import assert_contract


def batch(n, d, per_row, seed=0, dtype="f8"):
    random = np.random.default_rng(seed)
    columns = (d * random.random(n * per_row) ** 4).astype(int)
    cells = (np.ones(n * per_row, dtype), (np.repeat(np.arange(n), per_row), columns))
    return scipy.sparse.csr_array(cells, shape=(n, d))


def test_a_stream_too_wide_for_a_square_matrix():
    batches = [batch(300, 400_000, 20, seed) for seed in range(6)]
    total = Accumulator()
    for rows in batches:
        total.merge(pickle.loads(pickle.dumps(Accumulator().update(rows))))
    total.update(batches[0], np.zeros(300))
    batches += [batches[0] * 1e-200, scipy.sparse.csr_array((2, 400_000), dtype="i4")]
    total.update(batches[-2]).update(batches[-1])
    right = eigenpca.fit(scipy.sparse.vstack(batches), 3)
    for model in (total.fit(3), eigenpca.fit(iter(batches), 3)):
        assert_allclose(model.singular_values, right.singular_values, rtol=2e-9)


def test_a_batch_that_cannot_join_them_is_refused_and_the_stream_stays():
    rows = batch(30_000, 400_000, 2)
    total = Accumulator().update(rows)
    with pytest.raises(MemoryError, match="sparse batches of one type"):
        total.update(rows[:1].astype("f4"))
    assert total.fit(1).n_samples == 30_000


@pytest.mark.parametrize("count", [1, 3, 30])
def test_held_rows_join_any_others(count):
    batches = [batch(40, 50, 3, seed, "i8") for seed in range(count)]
    batches += [batch(7, 50, 9).toarray(), batch(5, 50, 3), batch(9, 50, 3, dtype="i8")]
    total, seen, weights = Accumulator(), [], []
    for rows in batches:
        seen.append(scipy.sparse.csr_array(rows).toarray().astype(float))
        weights.append(1 + np.arange(rows.shape[0]) % 2)
        total = pickle.loads(pickle.dumps(total.update(rows, weights[-1])))
        assert total.total_weight == sum(map(np.sum, weights))
        assert_contract(total.fit(4), np.vstack(seen), 4, weights=np.concatenate(weights))


def test_a_refused_batch_leaves_the_held_rows_as_they_were():
    rows = batch(20, 200, 3)
    total = Accumulator(3).update(rows)
    before = pickle.dumps(total)
    for bad, complaint in ((rows * np.nan, "NaN"), (rows[:, 1:], "199 columns")):
        with pytest.raises(ValueError, match=complaint):
            total.update(bad)
    assert pickle.dumps(total) == before
    assert total.fit().n_components == 3
    with pytest.raises(ValueError, match="max_components=3"):
        total.fit(variance=0.99)
