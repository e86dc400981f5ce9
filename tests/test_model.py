"""A fitted model: its arrays, `project`, `recover` and `truncate`."""

import gc

import eigenpca
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    LAYOUTS,
    assert_contract,
    assert_projection,
    assert_recovery,
    with_spectrum,
)

X = with_spectrum(80, 6, np.sqrt([40, 30, 15, 10, 4, 1])) + np.arange(6)
ARRAYS = {
    "components": (3, 6),
    "singular_values": (3,),
    "explained_variance": (3,),
    "explained_variance_ratio": (3,),
    "mean": (6,),
    "scale": (6,),
    "feature_variance": (6,),
}
# One row, a few mapped one by one, and blocks.
ROW_COUNTS = pytest.mark.parametrize("n", [1, 6, 7, 80])


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_are_float64_and_cannot_be_changed(name):
    model = eigenpca.fit(X.astype(np.float32), 3)
    array = getattr(model, name)
    assert (array.shape, array.dtype) == (ARRAYS[name], np.float64)
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True
    with pytest.raises(AttributeError):
        setattr(model, name, array)


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_outlive_the_model(name):
    model = eigenpca.fit(X, 3)
    array = getattr(model, name)
    expected = array.copy()
    del model
    gc.collect(0)
    successors = [eigenpca.fit(X[::-1] * 7 + 1, 3, scale=True) for _ in range(20)]
    assert_array_equal(array, expected)
    assert not np.array_equal(array, getattr(successors[-1], name))


def test_the_model_keeps_nothing_of_its_input():
    rows, weights = X.copy(), np.ones(80)
    model = eigenpca.fit(rows, weights=weights)
    rows[:], weights[:] = np.nan, np.nan
    assert_contract(model, X)


def test_repr_says_what_was_kept():
    assert repr(eigenpca.fit(X, 2)) == (
        "<eigenpca.Model: 2 of 6 components, 70% of the variance, 80 samples>"
    )
    assert repr(eigenpca.fit(X, scale=True, whiten=True)).endswith("scaled, whitened>")
    assert "no variance" in repr(eigenpca.fit(np.ones((3, 2))))


@ROW_COUNTS
@pytest.mark.parametrize(
    ("given", "returned"),
    [("f2", "f4"), ("f4", "f4"), (">f4", "f4"), ("f8", "f8"), ("g", "f8"), ("u1", "f8")],
)
@pytest.mark.parametrize("fitted", ["f4", "f8"])
def test_the_type_of_a_result_follows_that_calls_argument(fitted, given, returned, n):
    model = eigenpca.fit(X.astype(fitted))
    rows = np.abs(X[:n]).astype(given)
    assert model.project(rows).dtype == model.recover(rows).dtype == returned
    assert_projection(model, rows)
    assert_recovery(model, rows)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize(("d", "k"), [(6, 3), (6, 1), (1, 1)])
def test_results_have_the_dimensions_of_the_argument(dtype, d, k):
    rows = X[:, :d].astype(dtype)
    model = eigenpca.fit(rows, k)
    for given in (rows[0], rows[0].tolist(), rows[:1], rows[:d], rows[:0]):
        scores = model.project(given)
        assert scores.shape == (*np.shape(given)[:-1], k)
        assert model.recover(scores).shape == np.shape(given)


@ROW_COUNTS
@pytest.mark.parametrize(
    ("dtype", "offset"), [("f4", 1e3), ("f4", 3e6), ("f8", 1e14), ("i8", 2**61)]
)
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"scale": True, "whiten": True}])
def test_an_offset_costs_the_scores_nothing(dtype, offset, options, n):
    rows = X.astype(dtype) + np.array(offset, dtype)
    model = eigenpca.fit(rows, 4, **options)
    assert_projection(model, rows[:n])
    assert_recovery(model, model.project(rows[:n]))


@ROW_COUNTS
@pytest.mark.parametrize("unit", [1e-42, 1e-36, 1e-28, 1e28, 1e36])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"whiten": True}])
def test_float32_rows_near_the_ends_of_their_range(unit, options, n):
    rows = np.float32(X * unit)
    model = eigenpca.fit(rows, 4, **options)
    assert_projection(model, rows[:n])
    assert_recovery(model, model.project(rows[:n]))


@pytest.mark.parametrize("n", [1, 8])
def test_float32_rounding_does_not_build_up_along_a_long_row(n):
    d = 300_000
    model = eigenpca.fit(np.outer([-1, 1], np.ones(d)), 1)
    assert_projection(model, np.full((n, d), 0.1, np.float32))


@ROW_COUNTS
def test_the_row_nearest_to_the_mean_has_exact_scores(n):
    model = eigenpca.fit(X + 1000, scale=True)
    assert not model.project(np.tile(model.mean, (n, 1))).any()
    assert_projection(model, np.tile(model.mean, (n, 1)).astype(np.float32))


@ROW_COUNTS
@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "byte-swapped"])
@pytest.mark.parametrize(("given", "written"), [("f4", "f4"), ("f4", "f8"), ("f8", "f4")])
def test_out_is_filled_and_returned(given, written, layout, n):
    model, rows = eigenpca.fit(X, scale=True), X[:n].astype(given)
    scores, recovered = (LAYOUTS[layout](np.full((n, 6), np.nan, written)) for _ in range(2))
    assert model.project(rows, out=scores, threads=2) is scores
    assert model.recover(scores, out=recovered, threads=2) is recovered
    assert_allclose(scores, model.project(X[:n]), rtol=0, atol=1e-5)
    assert_allclose(recovered, X[:n], rtol=0, atol=1e-4)


def test_whitening_gives_uncorrelated_scores_and_the_same_recovery():
    plain, white = eigenpca.fit(X, 3), eigenpca.fit(X, 3, whiten=True)
    assert_array_equal(white.components, plain.components)
    assert_allclose(np.cov(white.project(X).T), np.eye(3), rtol=0, atol=1e-9)
    assert_allclose(white.recover(white.project(X)), plain.recover(plain.project(X)), atol=1e-9)


def test_the_error_of_a_recovery_is_the_variance_left_out():
    model = eigenpca.fit(X, 3)
    assert np.sum((model.recover(model.project(X)) - X) ** 2) / 79 == pytest.approx(15, rel=1e-9)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True, "ddof": 0}])
def test_truncate_keeps_the_leading_components_and_the_options(options):
    model = eigenpca.fit(X, 5, **options)
    smaller = model.truncate(2)
    assert_contract(smaller, X, 2, **options)
    assert_array_equal(smaller.components, model.components[:2])
    assert_allclose(smaller.project(X), model.project(X)[:, :2], rtol=0, atol=1e-12)
    assert (model.n_components, smaller.report) == (5, model.report)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("variance", "count"), [(0.4, 1), (0.41, 2), (0.85, 3), (0.95, 4)])
def test_truncate_takes_a_share_of_the_whole_variance(dtype, variance, count):
    assert eigenpca.fit(X.astype(dtype), 4).truncate(variance=variance).n_components == count


def test_truncate_cannot_give_what_was_dropped():
    with pytest.raises(ValueError, match=r"variance=0.9 is more than the 0.85.*fit again"):
        eigenpca.fit(X, 3).truncate(variance=0.9)
    assert eigenpca.fit(X).truncate(variance=1).n_components == 6
