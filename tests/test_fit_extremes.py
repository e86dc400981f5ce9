"""Numbers at the edges of their types, and spectra that span every digit."""

import eigenpca
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import SOLVERS, assert_contract, checked_fit, with_spectrum

pytestmark = [
    pytest.mark.parametrize("solver", SOLVERS),
    pytest.mark.parametrize(("n", "d"), [(90, 12), (12, 90)]),
]


def noise(n, d):
    return np.random.default_rng(4).standard_normal((n, d))


@pytest.mark.parametrize("decades", [3, 6, 9, 12, 15])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ill_conditioned_rows(solver, n, d, dtype, decades):
    checked_fit(with_spectrum(n, d, np.logspace(0, -decades, 11)).astype(dtype), solver=solver)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("f2", 300), ("f4", 1e3), ("f4", 1e7), ("f8", 1e9), ("f8", 1e15)]
)
@pytest.mark.parametrize("center", [True, False])
def test_a_large_offset(solver, n, d, dtype, offset, center):
    checked_fit((noise(n, d) + offset).astype(dtype), center=center, solver=solver)


@pytest.mark.parametrize(
    ("dtype", "unit"),
    [("f8", 1e-153), ("f8", 1e152), ("f4", 1e-42), ("f4", 1e-25), ("f4", 1e37), ("f2", 1e-6)],
)
def test_any_unit_whose_variance_float64_holds(solver, n, d, dtype, unit):
    X = (noise(n, d) * unit).astype(dtype)
    checked_fit(X, solver=solver)
    checked_fit(X, whiten=True, solver=solver)


@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_other_units_need_scaling(solver, n, d, unit):
    X = noise(n, d) * unit
    with pytest.raises(ValueError, match=r"beyond float64's range.*scale=True"):
        eigenpca.fit(X, solver=solver)
    model = checked_fit(X, scale=True, solver=solver)
    assert_allclose(model.recover(model.project(X)), X, rtol=0, atol=1e-9 * unit)


def test_columns_in_units_from_one_end_of_the_range_to_the_other(solver, n, d):
    checked_fit(noise(n, d) * np.logspace(-300, 300, d), scale=True, solver=solver)
    checked_fit(noise(n, d) * np.logspace(-300, 150, d), solver=solver)
    checked_fit(np.float32(noise(n, d) * np.logspace(-42, 37, d)), scale=True, solver=solver)


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_extreme_units_with_weights_at_the_other_extreme(solver, n, d, unit):
    checked_fit(noise(n, d) * unit, weights=np.full(n, 1 / unit), ddof=0, scale=True, solver=solver)


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_extreme_units_with_extreme_weights_are_fitted_or_refused(solver, n, d, unit):
    """The weighted columns' lengths are beyond float64, though their deviations are not."""
    try:
        checked_fit(noise(n, d) * unit, weights=np.full(n, unit), ddof=0, scale=True, solver=solver)
    except ValueError as error:
        if "beyond float64's range" not in str(error):
            raise


def test_a_huge_constant_column_beside_tiny_ones(solver, n, d):
    X = noise(n, d) * 1e-150
    X[:, 1] = 1.7e308
    checked_fit(X, solver=solver)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"])
def test_both_ends_of_a_type(solver, n, d, dtype):
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    X = np.array([limits.min, limits.max], dtype)[(noise(n, d) > 1).astype(int)]
    checked_fit(X, scale=True, solver=solver)


@pytest.mark.parametrize(
    "start", [np.int64(1_700_000_000_123_456_789), np.int64(-(2**63)), np.uint64(2**64 - 1000)]
)
@pytest.mark.parametrize("span", [2, 900])
def test_timestamps_keep_their_nanoseconds(solver, n, d, start, span):
    ticks = np.random.default_rng(5).integers(span, size=(n, d))
    model = checked_fit(start + ticks.astype(start.dtype), 5, solver=solver)
    assert_allclose(model.explained_variance, eigenpca.fit(ticks, 5).explained_variance, rtol=1e-9)


def test_timestamps_whose_mean_is_a_hair_from_one_of_them(solver, n, d):
    X = np.zeros((n, d), np.int64)
    X[1:, :2] = [4, 1]
    X[:, 0] += 2**62 + 500
    weights = np.where(np.arange(n) == 0, 1e10, 0.47 / n)
    checked_fit(X, weights=weights, solver=solver)
    assert_contract(eigenpca.fit(iter([X]), weights=weights, solver=solver), X, weights=weights)


@pytest.mark.parametrize("row", [0, 5, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_wild_row(solver, n, d, dtype, row):
    X = noise(n, d).astype(dtype)
    X[row] *= 1e9
    checked_fit(X, solver=solver)


def test_subnormal_cells_in_heavy_rows_are_refused_for_their_range(solver, n, d):
    with pytest.raises(ValueError, match="beyond float64's range"):
        eigenpca.fit(noise(n, d) * 1e-311, weights=np.full(n, 1e10), center=False, solver=solver)


def test_subnormal_cells_in_one_batch_of_a_stream(solver, n, d):
    X = noise(n, d) * 1e-300
    X[:4] *= 1e-11
    assert_contract(eigenpca.fit(iter([X[:4], X[4:]]), scale=True, solver=solver), X, scale=True)


@pytest.mark.parametrize("route", [np.asarray, lambda X: iter([X]), scipy.sparse.csr_array])
def test_scaling_copes_until_a_weighted_column_is_too_long(route, solver, n, d):
    X = noise(n, d) * 1e300
    options = {"scale": True, "weights": np.full(n, 1e6)}
    assert_contract(eigenpca.fit(route(X), solver=solver, **options), X, **options)
    with pytest.raises(ValueError, match="weighted length"):
        eigenpca.fit(route(X), scale=True, solver=solver, weights=np.full(n, 1e18))
