"""`fit` and its options, on every solver."""

import eigenpca
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal
from reference import SOLVERS, Reference, checked_fit, with_spectrum

pytestmark = pytest.mark.parametrize("solver", SOLVERS)

SHAPES = pytest.mark.parametrize(("n", "d"), [(60, 7), (7, 60)])
FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def sample(n, d, dtype=np.float64):
    rng = np.random.default_rng(1)
    return (rng.standard_normal((n, d)) * np.linspace(3, 1, d) + rng.uniform(-9, 9, d)).astype(
        dtype
    )


@SHAPES
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("ddof", [0, 1, 2.5])
def test_the_answer_is_the_reference(solver, n, d, center, scale, ddof):
    X, options = sample(n, d), {"center": center, "scale": scale, "ddof": ddof}
    model, truth = checked_fit(X, 3, solver=solver, **options), Reference(X, **options)
    scores = truth.project(X, 3)
    assert_allclose(model.components, truth.components[:3], rtol=0, atol=1e-9)
    assert_allclose(model.project(X), scores, rtol=0, atol=1e-8)
    assert_allclose(model.recover(scores), truth.recover(scores), rtol=0, atol=1e-8)
    assert (model.center, model.ddof) == (center, ddof)


@FLOATS
@pytest.mark.parametrize(("n", "d"), [(1, 1), (1, 5), (2, 1), (2, 2), (2, 9), (9, 1), (9, 9)])
def test_the_smallest_shapes(solver, dtype, n, d):
    checked_fit(sample(n, d, dtype), ddof=0, solver=solver)
    checked_fit(sample(n, d, dtype), ddof=0, center=False, scale=True, solver=solver)


def test_without_centring_the_mean_is_zero_and_the_scale_is_about_zero(solver):
    model = eigenpca.fit([[3, 1], [4, 1]], center=False, scale=True, solver=solver)
    assert_array_equal(model.mean, [0, 0])
    assert_allclose(model.scale, [5, np.sqrt(2)])


@FLOATS
@pytest.mark.parametrize("d", [2, 4])
def test_tied_entries_keep_their_signs_in_any_order_of_rows(solver, dtype, d):
    directions = scipy.linalg.hadamard(d) / np.sqrt(d)
    X = (np.vstack([np.diag(np.arange(d, 0, -1) * sign) for sign in (0.3, -0.3)]) @ directions) + 1
    rng = np.random.default_rng(2)
    for _ in range(10):
        model = eigenpca.fit(rng.permutation(X).astype(dtype), solver=solver)
        assert_allclose(model.components, directions, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("second", "signs"), [(-1.0005, [1, -1]), (-1.002, [-1, 1])])
def test_a_tie_is_within_a_thousandth(solver, second, signs):
    model = eigenpca.fit(np.outer([1, 2, 4], [1, second]), 1, solver=solver)
    assert_array_equal(np.sign(model.components[0]), signs)


@FLOATS
@pytest.mark.parametrize(
    ("variance", "count"),
    [(1e-300, 1), (0.4, 1), (0.4001, 2), (0.7, 2), (0.7001, 3), (0.9, 3), (0.9001, 4), (1, 4)],
)
def test_a_share_reached_but_for_rounding_counts(solver, dtype, variance, count):
    for seed, (n, d) in enumerate([(40, 6), (6, 40)] * 3):
        X = with_spectrum(n, d, np.sqrt([4, 3, 2, 1]), seed).astype(dtype)
        assert checked_fit(X, variance=variance, solver=solver).n_components == count


@SHAPES
@pytest.mark.parametrize("scale", [True, False])
def test_whole_weights_equal_repeated_rows(solver, n, d, scale):
    X, weights = sample(n, d), np.arange(n) % 4
    model = checked_fit(X, 3, weights=weights, scale=scale, solver=solver)
    repeated = eigenpca.fit(np.repeat(X, weights, axis=0), 3, scale=scale)
    assert_allclose(model.explained_variance, repeated.explained_variance, rtol=1e-9)
    assert_allclose(model.components, repeated.components, rtol=0, atol=1e-9)
    assert (model.n_samples, model.total_weight) == (n, weights.sum())


@SHAPES
@pytest.mark.parametrize(("dtype", "wild"), [(np.float32, 3e38), (np.float64, 1.7e308)])
def test_rows_of_no_weight_leave_no_trace(solver, n, d, dtype, wild):
    X, weights = sample(n, d, dtype), np.zeros(n)
    X[:, 2] = 0.1
    weights[[1, 3, 4]] = 2
    X[weights == 0] = wild
    X[0] = -wild
    model = checked_fit(X, weights=weights, scale=True, solver=solver)
    assert model.n_components == 3
    assert model.scale[2] == 1


@SHAPES
@pytest.mark.parametrize("total", [1e-250, 1, 1e250])
def test_weights_that_are_shares_may_have_any_sum(solver, n, d, total):
    shares = np.random.default_rng(3).dirichlet(np.ones(n))
    checked_fit(sample(n, d), weights=total * shares, ddof=0, solver=solver)


@SHAPES
@FLOATS
@pytest.mark.parametrize("heaviest", [1e8, 1e20, 1e100])
def test_one_row_outweighs_the_rest(solver, n, d, dtype, heaviest):
    weights = np.where(np.arange(n) == n - 2, heaviest, 1)
    checked_fit(sample(n, d, dtype), weights=weights, solver=solver)


@SHAPES
@FLOATS
@pytest.mark.parametrize("value", [0, 0.1, 1e30 / 3])
def test_a_constant_column_has_scale_one_and_no_part(solver, n, d, dtype, value):
    X = sample(n, d, dtype)
    X[:, 3] = value
    model = checked_fit(X, 4, scale=True, weights=np.linspace(0.3, 2, n), solver=solver)
    assert (model.scale[3], model.mean[3], model.feature_variance[3]) == (1, X[0, 3], 0)
    assert_allclose(model.components[:, 3], 0, atol=1e-12)
    assert not model.null_components.any()


@pytest.mark.parametrize(("n", "d"), [(60, 7), (7, 60), (533, 566)])
@pytest.mark.parametrize("selection", [{"n_components": 5}, {"variance": 0.5}])
def test_constant_data_has_no_variance(solver, n, d, selection):
    X = np.full((n, d), 0.1)
    model = checked_fit(X, scale=True, whiten=True, solver=solver, **selection)
    assert model.total_variance == 0
    assert not model.explained_variance_ratio.any()
    assert model.null_components.all()
    assert_array_equal(model.recover(model.project(X)), X)


@pytest.mark.parametrize(("n", "d"), [(200, 12), (12, 200)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 100])
def test_the_rounding_of_the_input_is_null(solver, n, d, dtype, offset):
    X = (with_spectrum(n, d, [30, 20, 10]) + offset).astype(dtype)
    model = checked_fit(X, whiten=True, solver=solver)
    assert_array_equal(model.null_components, np.arange(12) >= 3)
    assert_allclose(model.project(X).var(axis=0, ddof=1), np.arange(12) < 3, rtol=1e-4)


def test_a_column_in_small_units_is_not_null(solver):
    X = (sample(100, 3) * [1, 1, 1e-10]).astype(np.float32)
    assert not checked_fit(X, solver=solver).null_components.any()


def test_integers_have_no_rounding(solver):
    X = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) + 2**52
    assert not checked_fit(X, solver=solver).null_components.any()
    assert checked_fit(X.astype(np.float64), solver=solver).null_components.all()


def test_float16_varying_in_its_last_bit_is_null(solver):
    assert checked_fit(np.float16([[1000], [1000.5], [1001]]), solver=solver).null_components.all()


def test_float16_does_not_excuse_a_share_that_falls_short(solver):
    X = np.float16([[3, 0], [-3, 0], [0, 1], [0, -1]])
    assert checked_fit(X, variance=0.9003, solver=solver).n_components == 2
