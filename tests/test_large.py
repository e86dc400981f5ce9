"""Sizes at which 32-bit indices overflow, and the largest sparse fit that is promised."""

import child
import eigenpca
import numpy as np
import pytest
from reference import Reference, assert_clauses, assert_within

pytestmark = pytest.mark.large


def assert_is_weighted_fit(model, rows, counts, rtol=1e-9):
    truth = Reference(rows, weights=counts)
    assert model.n_samples == sum(counts)
    assert_clauses(model, truth.A, truth.singular_values, rtol, truth.unit)
    assert_within("mean", model.mean - truth.mean, rtol * truth.deviation)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_tall_matrix_of_more_than_2_to_the_32_elements(order):
    """Repeats of one block, and then a different one that only a 64-bit offset reaches."""
    rng, size, repeats = np.random.default_rng(0), 4096, 16_400
    block, last = rng.integers(256, size=(2, size, 64), dtype=np.uint8)
    block //= 4
    X = np.empty(((repeats + 1) * size, 64), np.uint8, order)
    X[:-size].reshape(repeats, size, 64)[:], X[-size:] = block, last
    assert X.size > 2**32
    rows, counts = np.vstack([block, last]), np.repeat([repeats, 1], size)
    assert_is_weighted_fit(eigenpca.Accumulator().update(X).fit(), rows, counts)
    model = eigenpca.fit(X, 2)
    assert_is_weighted_fit(model, rows, counts)
    scores = model.project(X).reshape(repeats + 1, size, 2)
    expected = ((rows - model.mean) @ model.components.T).reshape(2, size, 2)
    assert_within("score", scores[[0, repeats // 2, -2, -1]] - expected[[0, 0, 0, 1]], 1e-7)
    assert not np.ptp(scores[:-1], axis=0).max() > 1e-7


def test_a_wide_matrix_of_more_than_2_to_the_31_elements():
    """Repeating each column r times multiplies the singular values and scores by sqrt(r)."""
    repeats = 8400
    block = np.random.default_rng(0).integers(256, size=(256, 1000), dtype=np.uint8)
    X = np.tile(block, repeats)
    assert X.size > 2**31
    model, truth = eigenpca.fit(X, 2), Reference(block)
    expected = truth.singular_values[:2].astype(np.float64) * np.sqrt(repeats)
    np.testing.assert_allclose(model.singular_values, expected, 1e-9)
    scores = model.project(X) / np.sqrt(repeats)
    np.testing.assert_allclose(scores, truth.project(block, 2), atol=1e-5)


def test_more_than_2_to_the_31_rows():
    X = np.zeros((2**31 + 1000, 1), np.uint8)
    X[-500:] = 255
    model = eigenpca.fit(X)
    assert_is_weighted_fit(model, np.uint8([[0], [255]]), [len(X) - 500, 500])


def test_an_output_of_more_than_2_to_the_31_elements(tmp_path):
    model = eigenpca.fit(np.random.default_rng(0).standard_normal((5, 4096)), 1)
    scores = np.arange(2**19 + 10, dtype=np.float32)[:, None]
    out = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (len(scores), 4096))
    (tmp_path / "X.npy").unlink()
    assert out.size > 2**31
    model.recover(scores, out=out)
    for rows in (slice(-20, None), slice(1000, None, 1000)):
        expected = scores[rows] @ model.components + model.mean
        assert_within("cell", out[rows] - expected, 1e-5 * scores[rows])


@child.linux_only
@pytest.mark.parametrize("columns", ["uniform", "falling"])
def test_ten_million_sparse_entries_fit_in_2_gb(columns):
    """Uniform columns give a flat spectrum, the hardest for Lanczos; words in text fall off."""
    printed = child.run(
        """
        import sys, time
        import eigenpca, numpy as np, scipy.sparse as sp
        n, d, rng = 1_000_000, 200_000, np.random.default_rng(0)
        # Each row has one entry in each tenth of the columns.
        where = rng.random((n, 10)) ** (1 if sys.argv[1] == "uniform" else 4)
        columns = (d // 10 * where).astype(np.int32) + np.arange(0, d, d // 10, dtype=np.int32)
        starts = np.arange(0, 10 * n + 1, 10, dtype=np.int32)
        X = sp.csr_array((rng.random(10 * n), columns.ravel(), starts), shape=(n, d))
        del where
        start = time.perf_counter(), time.process_time()
        model = eigenpca.fit(X, 10)
        print(status("VmHWM"), "bytes at the peak;", model.report)
        print(time.perf_counter() - start[0], "s;", time.process_time() - start[1], "s of CPU")
        V, s, mean = model.components.T, model.singular_values, X.mean(axis=0)
        scores = X @ V - mean @ V
        residuals = X.T @ scores - np.outer(mean, scores.sum(axis=0)) - V * s**2
        assert (np.linalg.norm(residuals, axis=0) <= 1e-9 * s[0] * s).all()
        np.testing.assert_allclose(np.linalg.norm(scores, axis=0), s, 1e-9)
        np.testing.assert_allclose(V.T @ V, np.eye(10), atol=1e-9)
        np.testing.assert_allclose(model.project(X), scores, atol=1e-9)
        """,
        columns,
        patience=1800,
    )
    print(printed)
    assert int(printed.split()[0]) < 2e9
