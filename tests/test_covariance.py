"""The covariance matrix as a result, and as the starting point of a fit."""

import eigenpca
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference, assert_contract, assert_within, leading_entries, with_spectrum

X = with_spectrum(200, 5, np.sqrt([8, 6, 3, 2, 1])) * [1, 1, 2, 1, 3] + np.arange(5)
C = np.cov(X.T)


@pytest.mark.parametrize("ddof", [0, 1])
def test_the_covariance_is_numpys(ddof):
    weights = np.arange(200) % 3
    assert_allclose(eigenpca.covariance(X, ddof=ddof), np.cov(X.T, ddof=ddof), rtol=1e-12)
    assert_allclose(eigenpca.covariance(X, scale=True, ddof=ddof), np.corrcoef(X.T), rtol=1e-12)
    assert_allclose(eigenpca.covariance(X, center=False, ddof=ddof), X.T @ X / (200 - ddof))
    weighted = eigenpca.covariance(X, weights=weights, ddof=ddof)
    assert_allclose(weighted, np.cov(X.T, fweights=weights, ddof=ddof), rtol=1e-12)


@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 130), (6000, 65), (300, 401)])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_the_covariance_has_float64_accuracy_whatever_the_input(n, d, dtype):
    rows = np.random.default_rng(9).uniform(200, 250, (n, d)).astype(dtype)
    found, truth = eigenpca.covariance(rows), Reference(rows)
    assert (found.shape, found.dtype) == ((d, d), np.float64)
    assert_within("entry", found - truth.covariance, 1e-13 * np.outer(*[truth.deviation] * 2))
    assert_array_equal(found, found.T)


@pytest.mark.parametrize("scale", [True, False])
def test_a_constant_column_covaries_with_nothing(scale):
    found = eigenpca.covariance(np.column_stack([np.full(200, 0.1), X]), scale=scale)
    assert_array_equal(found[0], 0)


def test_columns_in_extreme_units():
    units = np.logspace(-150, 150, 5)
    assert_allclose(eigenpca.covariance(X * units), C * np.outer(units, units), rtol=1e-12)
    assert_allclose(eigenpca.covariance(X * units**2, scale=True), np.corrcoef(X.T), rtol=1e-12)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("selection", [{}, {"n_components": 2}, {"variance": 0.9}])
def test_a_covariance_gives_the_model_of_its_rows(scale, ddof, selection):
    model = eigenpca.fit_covariance(
        eigenpca.covariance(X, scale=scale, ddof=ddof),
        whiten=True,
        mean=X.mean(axis=0),
        scale=X.std(axis=0, ddof=ddof) if scale else None,
        n_samples=200,
        ddof=ddof,
        **selection,
    )
    assert model.whiten
    assert_contract(model, X, scale=scale, ddof=ddof, **selection)


def test_a_covariance_alone_has_no_rows_behind_it():
    model = eigenpca.fit_covariance([[4, 0], [0, 9]])
    assert_allclose(model.singular_values, [3, 2])
    assert_array_equal(model.components, [[0, 1], [1, 0]])
    assert_allclose(model.project([5, 7]), [7, 5])
    assert (model.n_samples, model.total_weight, model.total_variance) == (None, None, 13)


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
@pytest.mark.parametrize(
    "deviations", [np.logspace(0, -12, 60), np.ones(60), np.repeat([2, 1], 20), [1]]
)
@pytest.mark.parametrize("k", [1, 7, 25, 60])
def test_the_pairs_are_accurate_relative_to_the_matrix(unit, deviations, k):
    matrix = np.cov(with_spectrum(61, 60, deviations).T)
    model = eigenpca.fit_covariance(matrix * unit, k)
    V, values = model.components.T, model.explained_variance / unit
    assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1][:k], rtol=0, atol=1e-13)
    assert_allclose(matrix @ V, V * values, rtol=0, atol=1e-13)
    assert_allclose(V.T @ V, np.eye(k), rtol=0, atol=1e-9)
    assert (leading_entries(model.components) > 0).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_rounding_of_a_singular_matrix_is_null(dtype):
    matrix = np.cov(with_spectrum(50, 20, [3, 2, 1]).T).astype(dtype)
    model = eigenpca.fit_covariance(matrix, whiten=True)
    assert_array_equal(model.null_components, np.arange(20) >= 3)
    assert (model.explained_variance >= 0).all()


def test_a_matrix_of_zeros_has_no_variance():
    model = eigenpca.fit_covariance(np.zeros((3, 3)), whiten=True)
    assert_array_equal(model.explained_variance_ratio, 0)
    assert_array_equal(model.project(np.ones(3)), 0)


def test_asymmetry_from_rounding_is_averaged_away():
    rough = C * (1 + 1e-7 * np.tri(5))
    expected = np.linalg.eigvalsh((rough + rough.T) / 2)[::-1]
    assert_allclose(eigenpca.fit_covariance(rough).explained_variance, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (X, {}, "square.*200 x 5"),
        (np.empty((0, 0)), {}, "not empty"),
        (C[0], {}, "2 dimensions"),
        ([[2, 1], [0, 2]], {}, r"not symmetric: C\[1, 0\] is 0 but C\[0, 1\] is 1"),
        ([[1, 2], [2, 1]], {}, "not positive semi-definite.*eigenvalue -1"),
        ([[0, 1], [1, 0]], {}, "not positive semi-definite"),
        (-C, {}, "not positive semi-definite"),
        ([[1, 0], [0, np.nan]], {}, r"C\[1, 1\] is NaN"),
        ([[1, np.inf], [0, 1]], {}, r"C\[0, 1\] is infinite"),
        (np.eye(3) * 1e308, {}, "beyond float64's range"),
        (C, {"mean": np.zeros(4)}, "mean has 4 entries, but C has 5"),
        (C, {"mean": []}, "mean is empty"),
        (C, {"mean": np.full(5, np.nan)}, "mean holds NaN"),
        (C, {"scale": np.arange(5)}, "scale must be positive"),
        (C, {"scale": True}, "scale must have 1 dimension"),
        (C, {"n_samples": 1}, "n_samples=1 is too few for ddof=1"),
        (C, {"n_samples": 0, "ddof": 0}, "n_samples=0 is too few"),
        (C, {"ddof": -1}, "ddof must be finite and not negative"),
    ],
)
def test_what_is_no_covariance_is_refused(matrix, options, message):
    with pytest.raises(ValueError, match=message):
        eigenpca.fit_covariance(matrix, **options)


def test_rounded_correlations_are_refused_only_for_the_components_that_are_negative():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 12)) + 0.05 * rng.normal(size=(200, 12))
    rounded = np.corrcoef(rows.T).round(2)
    values = np.linalg.eigvalsh(rounded)[::-1]
    np.testing.assert_allclose(eigenpca.fit_covariance(rounded, 3).explained_variance, values[:3])
    usable = np.sum(values > -1e-5 * values[0])
    with pytest.raises(ValueError, match=f"negative; keep at most n_components={usable}$"):
        eigenpca.fit_covariance(rounded)
    assert eigenpca.fit_covariance(rounded, usable).n_components == usable
