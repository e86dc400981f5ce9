"""Ordinary, structured rows that Gaussian ones do not stand in for, on every route."""

import pickle

import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from eigenpca.sklearn import PCA
from numpy.testing import assert_allclose
from reference import FLOOR, assert_clauses, assert_contract, checked_fit, with_spectrum

ROUTES = {
    "dense": lambda X: X,
    "sparse": scipy.sparse.csr_array,
    "stream": lambda X: iter(np.array_split(X, 3)),
}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@every_route
@pytest.mark.parametrize("length", [1, 16])
def test_columns_of_equal_length_with_a_total(route, length):
    for seed in range(40):
        X = normal(256, 2, seed=seed) @ [[1, 0, 1], [0, 1, 1]]
        X -= X.mean(axis=0)
        X *= length / np.linalg.norm(X, axis=0)
        assert_contract(eigenpca.fit(route(X)), X)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_filled_float32_column_beside_one_hot_ones(wide, ordered):
    rng, n = np.random.default_rng(1), 150_000
    ratings = rng.integers(0, 6, n)
    items = scipy.sparse.coo_array((np.ones(n), (np.arange(n), rng.integers(4000, size=n))))
    X = scipy.sparse.hstack([(np.sort(ratings) if ordered else ratings)[:, None], items])
    X = (X.T if wide else X).tocsr()
    model = eigenpca.fit(X.astype(np.float32), 1, threads=1)
    assert [attempt.outcome for attempt in model.report.attempts] == ["accepted"]
    scores = X @ model.components[0]
    length = np.linalg.norm(scores - scores.mean())
    assert_allclose(model.singular_values[0], length, rtol=1e-5 * model.report.error_estimate)


@every_route
@pytest.mark.parametrize("center", [True, False])
def test_long_runs_of_equal_products(route, center):
    X = np.zeros((300_000, 40))
    X[:100_030, 0], X[:100_000, 1] = 1, np.sqrt(3)
    model = eigenpca.fit(route(X), 2, center=center, threads=1)
    A = X - center * X.mean(axis=0)
    assert_clauses(model, A, np.linalg.svd(A[:, :2], compute_uv=False), 1e-9)


def test_long_flat_float32_rows_project_within_the_tolerance():
    for d in (4608, 20_000):
        X = np.float32(np.linspace(-1, 1, 64)[:, None] * np.ones(d))
        checked_fit(X, 1)


@pytest.mark.parametrize("solver", ["auto", "krylov"])
@pytest.mark.parametrize(("first", "second"), [(8, 1), (16, 3)])
def test_fitting_the_residual_of_an_earlier_fit(first, second, solver):
    X = with_spectrum(900, 700, np.r_[[3] * 40, np.linspace(2.8, 2.5, 10), 0.9 ** np.arange(100)])
    model = eigenpca.fit(X, first, solver=solver)
    residual = X - model.recover(model.project(X))
    assert_allclose(eigenpca.fit(residual, second, solver=solver).explained_variance, 9, 2e-9)


def test_fitting_a_deflated_covariance():
    C = np.cov(with_spectrum(1000, 900, np.r_[[3] * 20, 2.8, 2.7, 0.7 ** np.arange(50)]).T)
    for _ in range(4):
        model = eigenpca.fit_covariance(C, 4)
        assert model.report.solver == "krylov"
        assert_allclose(model.explained_variance, 9, 2e-9)
        C = C - 9 * model.components.T @ model.components


def test_components_of_a_covariance_of_few_distinct_rows_are_orthonormal():
    rng = np.random.default_rng(2)
    for _ in range(1500):
        d = rng.integers(13, 48)
        rows = rng.integers(2, size=(3, d))[rng.integers(3, size=60)]
        model = eigenpca.fit_covariance(np.cov(rows.T), d // 4)
        assert len(model.report.attempts) == 1
        assert_allclose(model.components @ model.components.T, np.eye(d // 4), atol=1e-9)


def with_sum_of_shares(dtype):
    X = normal(900, 2) @ normal(2, 6, seed=1) + 0.3 * normal(900, 6, seed=2)
    total = np.random.default_rng(3).dirichlet(np.ones(7), 900).astype(dtype).sum(axis=1)
    assert total.std() > 0
    return X.astype(dtype), total


@every_route
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_scaling_leaves_a_column_that_only_rounding_varies(route, dtype):
    X, total = with_sum_of_shares(dtype)
    both = np.column_stack([X, 100 * total])
    model = eigenpca.fit(route(both), 2, scale=True)
    assert_contract(model, both, scale=True)
    assert model.scale[-1] == pytest.approx(100)
    assert_allclose(
        model.explained_variance, eigenpca.fit(X, 2, scale=True).explained_variance, 2e-5
    )
    assert model.q_residual(both[0] + 5 * model.scale * np.eye(7)[2]) > model.q_limit(0.01)
    assert_contract(eigenpca.fit(route(both[:, -1:]), scale=True), both[:, -1:], scale=True)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_so_do_the_other_methods_that_scale(dtype):
    X, total = with_sum_of_shares(dtype)
    both = np.column_stack([X, total, total])
    assert_allclose(eigenpca.covariance(both, scale=True)[-1], 0, atol=1e-6)
    assert eigenpca.parallel_analysis(both, scale=True) == eigenpca.parallel_analysis(X, scale=True)
    both[::7, 0] = np.nan
    constant = np.column_stack([both[:, :6], np.ones((900, 2), dtype)])
    assert_allclose(eigenpca.impute(both, 2, True), eigenpca.impute(constant, 2, True), atol=1e-6)


def streamed(frame, **options):
    first, second = (eigenpca.Accumulator().update(part) for part in (frame[:100], frame[100:]))
    return pickle.loads(pickle.dumps(first)).merge(second).fit(**options)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("fit", [eigenpca.fit, streamed])
def test_each_column_of_a_frame_has_the_rounding_of_its_own_type(library, fit):
    X, total = with_sum_of_shares("f4")
    columns = {
        "a": X[:, 0],
        "b": X[:, 1],
        "a+b": X[:, 0] + X[:, 1],
        "t": 10**9 + np.arange(900) % 5,
    }
    assert fit(library.DataFrame(columns)).null_components.tolist() == [False] * 3 + [True]
    assert PCA().fit(library.DataFrame(columns)).model_.null_components.sum() == 1
    model = fit(library.DataFrame(columns | {"total": total}), scale=True)
    assert_allclose(model.scale[-2:], [np.std(np.arange(900) % 5, ddof=1), 1], 1e-6)


@pytest.mark.parametrize("n", [40, 41, 42, 80])
def test_minkas_rule_finds_the_rank_of_a_nearly_square_matrix(n):
    X = normal(n, 4) @ normal(4, 40, seed=1) + 0.1 * normal(n, 40, seed=2)
    assert PCA("mle").fit(X).n_components_ == 4
    padded = PCA("mle").fit(np.vstack([X, X]), sample_weight=np.repeat([1, 0], n))
    assert padded.n_components_ == PCA("mle").fit(X[[0, 0, *range(n - 1)]]).n_components_ == 4


@pytest.mark.parametrize("onto_new", [False, True])
def test_a_null_value_does_not_drift_over_many_merges(onto_new):
    rng = np.random.default_rng(4)
    parts = []
    for _ in range(50):
        rows = rng.integers(100, size=(20, 2)) @ [[1, 0, 1], [0, 1, 1]]
        parts.append(pickle.loads(pickle.dumps(eigenpca.Accumulator().update(rows))))
    total = eigenpca.Accumulator()
    for index in rng.integers(50, size=150_000):
        total = (
            eigenpca.Accumulator().merge(parts[index]).merge(total)
            if onto_new
            else total.merge(parts[index])
        )
    model = pickle.loads(pickle.dumps(total)).fit()
    null = model.singular_values[2] / model.singular_values[0]
    assert null < 0.03 * FLOOR < model.report.error_estimate * FLOOR


def test_all_the_variance_of_large_float32_rows_includes_its_small_components():
    for seed in range(8):
        block = np.float32(normal(20_000, 6, seed=seed) * [1, 1, 1, 1e-5, 1e-5, 1e-5])
        empty = scipy.sparse.csr_array((20_000, 3000), dtype=np.float32)
        X = scipy.sparse.hstack([scipy.sparse.csr_array(block), empty], format="csr")
        assert eigenpca.fit(X, variance=1).n_components == 6


def test_a_value_of_a_rounded_covariance_may_pass_its_trace():
    model = eigenpca.fit_covariance([[1, 1.000005], [1.000005, 1]])
    assert_allclose(model.explained_variance, [2.000005, 0], 1e-14)
    assert pickle.loads(pickle.dumps(model)).explained_variance_ratio[0] == 1


def test_a_streams_estimate_stays_within_1_where_its_last_trusted_value_is_marginal():
    for seed in range(100):
        X = normal(4000, 60, seed=seed) * np.geomspace(1, 1e-4, 60)
        X[:, -1] = X[:, 0] + X[:, 1]
        assert eigenpca.fit(iter(np.split(X, 2))).report.error_estimate <= 1


def test_extreme_scales_are_fitted_or_refused():
    X = np.tile([[1e306, 1], [np.nextafter(1e306, 2e306), 2]], (50_000, 1))
    assert_allclose(eigenpca.fit(X, scale=True).scale, [1e306, 0.5], 1e-5)
    total = eigenpca.Accumulator().update([[1e-290, 0]], [1e17])
    with pytest.raises(ValueError, match="float64's range"):
        total.update([[0, 1e-290]], [1e-80])


@pytest.mark.parametrize("common", [0, 1, 10])
def test_all_components_of_a_large_float32_matrix(common):
    """Most of their vectors are turned back in float32, where that is fine enough."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 600)) / np.sqrt(np.arange(1, 601))
    X = (X + common * rng.normal(size=(1500, 1)) * rng.normal(size=600) / 25).astype(np.float32)
    model = eigenpca.fit(X, 600)
    assert len(model.report.attempts) == 1
    assert_contract(model, X)
