"""Sparse input gives the dense answer, and is never made dense."""

import child
import eigenpca
import numpy as np
import pytest
import scipy.sparse as sp
from reference import (
    Reference,
    assert_clauses,
    assert_contract,
    assert_count,
    assert_within,
    checked_fit,
    rtol_for,
)
from scipy.sparse.linalg import aslinearoperator


def scattered(n, d, density=0.1, seed=0):
    """Columns of falling size, so that the spectrum is not flat."""
    X = sp.csr_array(sp.random(n, d, density, random_state=np.random.default_rng(seed)))
    return (X * (10 / np.arange(1, d + 1) ** 0.7)).tocsr()


def with_awkward_columns(X, time_step=1e-3):
    """Timestamps, a constant whose mean does not round exactly, an empty and a nearly full one."""
    n = X.shape[0]
    extra = np.column_stack(
        [1.7e9 + time_step * np.arange(n), np.full(n, 0.1), np.zeros(n), np.arange(n) > 0]
    )
    return sp.hstack([sp.csr_array(extra), X], format="csr")


def arrays_of(X):
    return [X.data, X.row, X.col] if X.format == "coo" else [X.data, X.indices, X.indptr]


def with_index_type(X, kind):
    if X.format == "coo":
        return sp.coo_array((X.data, (X.row.astype(kind), X.col.astype(kind))), X.shape)
    X.indices, X.indptr = X.indices.astype(kind), X.indptr.astype(kind)
    return X


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_format(layout, kind):
    X = getattr(sp, f"{layout}_{kind}")(scattered(40, 12))
    model = checked_fit(X, 5)
    scores = model.project(X)
    assert type(scores) is np.ndarray
    np.testing.assert_allclose(scores, model.project(X.toarray()), atol=1e-12)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "i8", "u8", "f4", "f8", "g"])
def test_every_number_type(dtype):
    X = (10 * scattered(300, 20)).ceil().astype(dtype)
    assert checked_fit(X, scale=True).project(X).dtype == ("f4" if dtype == "f4" else "f8")


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_unsorted_and_repeated_entries_add_up_and_are_left_alone(layout, index_type):
    rng = np.random.default_rng(0)
    values, across = rng.integers(-2, 3, size=300) / 4, rng.integers(30, size=300)
    if layout == "coo":
        X = sp.coo_array((values, (rng.integers(30, size=300), across)), shape=(30, 30))
    else:
        X = getattr(sp, f"{layout}_array")((values, across, np.arange(0, 301, 10)), shape=(30, 30))
    X = with_index_type(X, index_type)
    dense, before = X.toarray(), [array.copy() for array in arrays_of(X)]
    X.has_canonical_format = True
    for array in arrays_of(X):
        array.flags.writeable = False
    model = eigenpca.fit(X)
    assert_contract(model, dense)
    np.testing.assert_allclose(model.project(X), model.project(dense), atol=1e-12)
    np.testing.assert_equal(arrays_of(X), before)


def test_strided_arrays_and_mixed_index_types():
    X = scattered(50, 10)
    dense = X.toarray()
    X.data, X.indices = np.repeat(X.data, 2)[::2], np.repeat(X.indices, 2).astype(np.int64)[::2]
    assert_contract(eigenpca.fit(X), dense)


@pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "krylov", "svd"])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
def test_every_option(shape, solver):
    X = with_awkward_columns(scattered(*shape))
    weights = np.random.default_rng(0).integers(3, size=shape[0])
    for options in [
        {},
        {"n_components": 5, "scale": True, "whiten": True},
        {"n_components": 5, "center": False},
        {"variance": 0.9, "center": False, "scale": True, "ddof": 0},
        {"variance": 0.9, "weights": weights, "scale": True},
        {"weights": weights / 7, "threads": 1},
    ]:
        checked_fit(X, solver=solver, **options)


@pytest.mark.parametrize("shape", [(2, 1), (50, 7), (7, 50)])
def test_no_entries_or_one(shape):
    assert checked_fit(sp.csr_array(shape), scale=True, whiten=True).total_variance == 0
    checked_fit(sp.coo_array(([3.0], ([1], [0])), shape=shape), whiten=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_projection_of_rows_unlike_those_fitted(dtype):
    """Near a far mean, the scores are small; without the far column's entry, they are huge."""
    X = with_awkward_columns(scattered(200, 30), time_step=100).astype(dtype)
    model = eigenpca.fit(X, 8, scale=True)
    rows = sp.vstack([X, sp.csr_array((2, 34)), scattered(20, 34)], format="csr", dtype=dtype)
    centred = (rows.toarray().astype(np.float64) - model.mean) / model.scale
    allowed = rtol_for(dtype) * np.linalg.norm(centred, axis=1, keepdims=True)
    out = np.empty((222, 8), dtype, order="F")
    assert model.project(rows, out=out) is out
    assert_within("score", out - centred @ model.components.T, allowed)
    assert_within("score", model.project(rows[5]) - centred[5] @ model.components.T, allowed[5])
    assert model.project(rows[:0]).shape == (0, 8)


def test_sparse_batches_in_a_stream():
    X = with_awkward_columns(scattered(4000, 20))
    batches = (X[first:end] for first, end in [(0, 3), (3, 3), (3, 2500), (2500, 4000)])
    assert_contract(eigenpca.fit(batches, 5, scale=True), X, 5, scale=True)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("index", [-1, 12, 2**31 - 1, 2**32, -(2**63)])
def test_an_index_out_of_range_is_refused(layout, index):
    model = eigenpca.fit(np.eye(12))
    X = with_index_type(scattered(12, 12).asformat(layout), np.int64)
    arrays_of(X)[1][3] = index
    for use in (eigenpca.fit, eigenpca.covariance, eigenpca.Accumulator().update, model.project):
        with pytest.raises(ValueError, match="out of range"):
            use(X)


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(("at", "pointer"), [(0, 1), (0, -1), (5, -3), (5, 10**6), (-1, 10**6)])
def test_a_pointer_out_of_range_is_refused(layout, at, pointer):
    X = scattered(12, 12).asformat(layout)
    X.indptr[at] = pointer
    with pytest.raises(ValueError, match="out of range"):
        eigenpca.fit(X)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_too_few_values_are_refused(layout):
    X = scattered(12, 12).asformat(layout)
    X.data = X.data[:-1]
    with pytest.raises(ValueError, match="indices for"):
        eigenpca.fit(X)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_bad_cell_is_named(layout):
    X = scattered(3000, 12).tolil()
    X[2500, 7] = np.nan
    for use in (eigenpca.fit, eigenpca.fit(np.eye(12)).project):
        with pytest.raises(ValueError, match=r"X\[2500, 7\] is NaN"):
            use(X.asformat(layout))


def test_what_is_not_a_real_matrix_is_refused():
    with pytest.raises(TypeError, match="complex"):
        eigenpca.fit(scattered(5, 5, 0.5) * 1j)
    vector = sp.coo_array(np.ones(5))  # one row, in an older SciPy
    with pytest.raises(ValueError, match="2 dimensions" if vector.ndim == 1 else "1 row"):
        eigenpca.fit(vector)
    with pytest.raises(ValueError, match="no rows"):
        eigenpca.fit(sp.csr_array((0, 5)))
    with pytest.raises(ValueError, match="limit is 2147483647"):
        eigenpca.fit(sp.csr_array((2, 2**31)), 1)


def test_all_components_of_a_million_columns_are_refused_at_once():
    with pytest.raises(MemoryError, match=r"needs \d+ bytes.*n_components"):
        eigenpca.fit(sp.identity(1_000_000, format="csr"))


class Repeated:
    """A large sparse matrix whose exact PCA is that of a small one.

    Each row of the core appears many times, in any order, and each of its columns is spread over
    several, so X = P core Q. With the counts as weights, the two have the same singular values.
    """

    def __init__(self, core, n, d, copies=4):
        rng = np.random.default_rng(1)
        m, width = core.shape
        self.source = rng.permutation(np.arange(n) % m)
        self.core = sp.hstack([core] * copies, format="csr")
        self.columns = rng.choice(d, width * copies, replace=False)
        X = self.core[self.source]
        self.X = sp.csr_array((X.data, self.columns[X.indices], X.indptr), shape=(n, d))

    def check(self, k=None, *, variance=None, weights=None, **options):
        model = eigenpca.fit(self.X, k, variance=variance, weights=weights, **options)
        counts = np.bincount(self.source, weights)
        truth = Reference(self.core, weights=counts, **options)
        if variance is not None:
            assert_count(model, truth, None, variance)
        assert k in (None, model.n_components)
        width = len(self.columns)
        spread = sp.csr_array(
            (np.ones(width), (np.arange(width), self.columns)), shape=(width, self.X.shape[1])
        )
        values = np.concatenate([truth.singular_values, np.zeros(model.n_components)])
        A = aslinearoperator(truth.A) @ aslinearoperator(spread)
        assert_clauses(model, A, values, truth.rtol, truth.unit)
        assert_within(
            "scale", model.scale - (truth.scale - 1) @ spread - 1, truth.rtol * model.scale
        )
        total = truth.total_variance
        assert_within("total variance", model.total_variance - total, 2 * truth.rtol * total)
        return model


LARGE_SHAPES = [(6000, 2500), (2500, 6000), (40_000, 30_000)]


@pytest.mark.parametrize("shape", LARGE_SHAPES, ids=str)
class TestLarge:
    def test_rank_below_k(self, shape):
        model = Repeated(scattered(5, 30, 0.3), *shape).check(10)
        assert model.null_components.tolist() == [False] * 4 + [True] * 6

    def test_timestamps_constant_and_empty_columns(self, shape):
        core = with_awkward_columns(scattered(150, 100, 0.03), time_step=1e5)
        Repeated(core, *shape).check(10)

    def test_timestamps_without_centring(self, shape):
        Repeated(with_awkward_columns(scattered(150, 100, 0.03)), *shape).check(4, center=False)

    def test_weights_and_scale(self, shape):
        weights = np.random.default_rng(0).integers(3, size=shape[0]) / 2
        core = with_awkward_columns(scattered(150, 100, 0.03))
        Repeated(core, *shape).check(6, weights=weights, scale=True)

    def test_variance_in_float32(self, shape):
        Repeated(scattered(150, 100, 0.03).astype(np.float32), *shape).check(variance=0.9)

    def test_one_value_repeated_more_often_than_a_block_is_wide(self, shape):
        core = sp.diags(np.r_[np.full(25, 2.0), np.linspace(1, 0.1, 25)], format="csr")
        Repeated(core, *shape).check(26)

    def test_no_entries(self, shape):
        model = eigenpca.fit(sp.csr_array(shape), 3)
        assert not model.singular_values.any()
        assert_within("orthonormality", model.components @ model.components.T - np.eye(3), 1e-9)


@pytest.mark.parametrize("shape", [(25_000, 26_000), (100_000, 25_000)], ids=str)
def test_few_distinct_rows(shape):
    """Thousands of equal terms in a sum round the same way, so their errors do not cancel."""
    Repeated(scattered(3, 20, 0.5), *shape).check(4)


@pytest.mark.parametrize("shape", [(30_000, 20_000), (20_000, 30_000)], ids=str)
def test_a_large_matrix_of_full_rank(shape):
    """Uncentred, a shuffled diagonal has its entries as its singular values."""
    rng, size = np.random.default_rng(0), min(shape)
    values = 1 / np.sqrt(np.arange(1, size + 1))
    where = [rng.permutation(length)[:size] for length in shape]
    X = sp.coo_array((values, where), shape=shape)
    assert_clauses(eigenpca.fit(X, 10, center=False), X, values, 1e-9)


@child.linux_only
def test_a_large_matrix_is_never_made_dense():
    growth = child.run("""
        import eigenpca, numpy as np, scipy.sparse as sp
        X = sp.csr_array(sp.random(200_000, 20_000, 5e-5, random_state=np.random.default_rng(0)))
        X = (X * (1 / np.arange(1, 20_001))).tocsr()
        before = status("VmHWM")
        eigenpca.fit(X, 5).project(X)
        print(status("VmHWM") - before)
    """)
    assert int(growth) < 200e6


def test_a_float32_sum_of_one_large_and_many_small_entries_keeps_the_projection_rule():
    row = 1.00889 * np.r_[1, np.full(127, 2.4514e-4)]
    model = eigenpca.fit(np.float32(np.outer(np.arange(40) % 2, row * 2 / 1.18)), 1)
    centred = np.float32(row) - model.mean
    found = model.project(sp.csr_array(np.float32(row[None])))
    assert abs(found - model.components @ centred).max() <= 1e-5 * np.linalg.norm(centred)


def test_q_is_accurate_where_the_components_are_orthonormal_only_to_float32():
    rng = np.random.default_rng(0)
    patterns = rng.random((3, 4000)) * (rng.random((3, 4000)) < 0.02)
    X = sp.csr_array(np.float32(patterns))[np.arange(6000) % 3]
    X.data *= 1 + 0.05 * rng.standard_normal(X.nnz, np.float32)
    model = eigenpca.fit(X, 3, solver="krylov", center=False)
    rows = X[:100].toarray().astype(float)
    expected = ((rows - rows @ model.components.T @ model.components) ** 2).sum(axis=1)
    np.testing.assert_allclose(model.q_residual(X[:100]), expected, rtol=1e-9)
    np.testing.assert_allclose(model.q_residual(rows), expected, rtol=1e-9)
