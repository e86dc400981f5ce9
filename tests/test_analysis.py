"""Choosing the number of components, and filling missing cells."""

import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from reference import LAYOUTS, with_spectrum


def planted(n, d, rank, noise=1.0, seed=0):
    signal = with_spectrum(n, d, np.linspace(6, 4, rank), seed)
    return signal + np.random.default_rng(seed + 1).normal(0, noise, (n, d))


def with_holes(X, share=0.1):
    return np.where(np.random.default_rng(2).random(X.shape) < share, np.nan, X)


def rms(values):
    return np.sqrt(np.mean(values**2))


COMPLETE = planted(60, 12, 2, noise=0.1) + np.arange(12)
HOLED = with_holes(COMPLETE)
MISSING = np.isnan(HOLED)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("n", "d", "rank"), [(200, 20, 1), (200, 40, 5), (50, 90, 3)])
def test_parallel_analysis_finds_a_planted_rank(n, d, rank, scale):
    assert eigenpca.parallel_analysis(planted(n, d, rank), scale=scale) == rank


def test_noise_passes_for_a_component_in_a_share_alpha_of_trials():
    trials = np.random.default_rng(0).exponential(size=(400, 20, 4))
    found = [
        eigenpca.parallel_analysis(X, alpha=0.2, n_shuffles=9, seed=seed) > 0
        for seed, X in enumerate(trials)
    ]
    assert np.mean(found) == pytest.approx(0.2, abs=3 * np.sqrt(0.2 * 0.8 / len(trials)))


def test_the_seed_decides_a_close_call():
    X = np.random.default_rng(0).standard_normal((30, 6))

    def answers(**options):
        return [
            eigenpca.parallel_analysis(X, alpha=0.5, n_shuffles=1, seed=seed, **options)
            for seed in range(40)
        ]

    assert answers() == answers(threads=1)
    assert len(set(answers())) > 1


def test_parallel_analysis_reads_any_input_and_leaves_it_alone():
    X = np.round(10 * planted(100, 15, 2))
    before = X.copy()
    for given in (X, np.asfortranarray(X), X.astype("f4"), X.astype("i2"), pd.DataFrame(X)):
        assert eigenpca.parallel_analysis(given, n_shuffles=19) == 2
    assert_array_equal(X, before)
    assert eigenpca.parallel_analysis(X + 1e12, n_shuffles=19) == 2


@pytest.mark.parametrize("X", [np.ones((10, 3)), COMPLETE[:, :1]], ids=["constant", "one column"])
def test_nothing_stands_out_where_shuffling_changes_nothing(X):
    assert eigenpca.parallel_analysis(X) == 0


def test_parallel_analysis_reports_progress():
    calls = []
    eigenpca.parallel_analysis(COMPLETE, n_shuffles=19, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (19, 19)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (COMPLETE, {"alpha": 1}, "between 0 and 1"),
        (COMPLETE, {"alpha": 0.001}, "n_shuffles of at least 999"),
        (COMPLETE, {"n_shuffles": -5}, "n_shuffles"),
        (COMPLETE, {"seed": -1}, "seed"),
        (HOLED, {}, "is NaN"),
        (COMPLETE[:1], {}, "row"),
        (scipy.sparse.csr_array(COMPLETE), {}, "dense"),
    ],
)
def test_parallel_analysis_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        eigenpca.parallel_analysis(X, **options)


@pytest.mark.parametrize("scale", [False, True])
def test_impute_recovers_cells_to_the_noise(scale):
    given = HOLED.copy()
    filled = eigenpca.impute(given, 2, scale)
    assert_array_equal(given, HOLED)
    assert_array_equal(filled[~MISSING], HOLED[~MISSING])
    assert rms((filled - COMPLETE)[MISSING]) < 0.15


def test_impute_is_exact_without_noise():
    X = planted(60, 12, 2, noise=0)
    assert_allclose(eigenpca.impute(with_holes(X), 2, tolerance=1e-10), X, atol=1e-7)


def test_filled_cells_are_their_own_shrunken_recoveries():
    holed = with_holes(planted(60, 12, 2))
    filled = eigenpca.impute(holed, 2, tolerance=1e-10)
    mean = filled.mean(axis=0)
    U, s, V = np.linalg.svd(filled - mean, full_matrices=False)
    noise = 60 * (s[2:] ** 2).sum() / ((60 - 1 - 2) * (12 - 2))
    recovered = mean + (U * (s - noise / s))[:, :2] @ V[:2]
    assert_allclose(filled[MISSING], recovered[MISSING], atol=1e-7)


def test_impute_is_indifferent_to_offsets_and_units():
    units = 10.0 ** np.arange(-6, 6)
    expected = eigenpca.impute(HOLED, 2, True)
    assert_allclose(eigenpca.impute(HOLED * units, 2, True) / units, expected, atol=1e-8)
    assert_allclose(eigenpca.impute(HOLED + 1e9, 2, True) - 1e9, expected, atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_impute_keeps_the_type_in_any_layout(dtype, layout):
    given = HOLED.astype(dtype)
    filled = eigenpca.impute(LAYOUTS[layout](given), 2)
    assert filled.dtype == dtype
    assert_array_equal(filled[~MISSING], given[~MISSING])
    assert_allclose(filled, eigenpca.impute(HOLED, 2), atol=1e-4)


def test_masks_and_none_mark_missing_cells():
    whole = np.round(10 * COMPLETE).astype(int)
    expected = eigenpca.impute(np.where(MISSING, np.nan, whole), 2)
    assert_array_equal(eigenpca.impute(np.ma.array(whole, mask=MISSING), 2), expected)
    assert_array_equal(eigenpca.impute(np.where(MISSING, None, whole).tolist(), 2), expected)


@pytest.mark.parametrize("scale", [False, True])
def test_empty_rows_constant_columns_and_complete_data(scale):
    given = HOLED.copy()
    given[:, 3] = np.where(MISSING[:, 3], np.nan, 0.1)
    given[5] = np.nan
    filled = eigenpca.impute(given, 2, scale)
    assert np.isnan(filled[5]).all()
    others = np.delete(filled, 5, axis=0)
    assert_array_equal(others[:, 3], 0.1)
    assert_array_equal(others, eigenpca.impute(np.delete(given, 5, axis=0), 2, scale))
    unchanged = eigenpca.impute(COMPLETE, 2, scale)
    assert_array_equal(unchanged, COMPLETE)
    assert not np.shares_memory(unchanged, COMPLETE)


def test_impute_leaves_an_empty_column_empty():
    filled = eigenpca.impute(np.insert(HOLED, 3, np.nan, axis=1), 2)
    assert np.isnan(filled[:, 3]).all()
    assert_array_equal(np.delete(filled, 3, axis=1), eigenpca.impute(HOLED, 2))


def test_impute_refusals():
    with pytest.raises(RuntimeError, match="did not converge in 2 iterations"):
        eigenpca.impute(HOLED, 2, max_iterations=2)
    with pytest.raises(ValueError, match="infinite"):
        eigenpca.impute(np.where(MISSING, np.inf, HOLED), 2)
    for k in (0, 12):
        with pytest.raises(ValueError, match="1 to 11"):
            eigenpca.impute(HOLED, k)
    with pytest.raises(ValueError, match="dense"):
        eigenpca.impute(scipy.sparse.csr_array(HOLED), 2)


def test_fit_points_to_impute():
    with pytest.raises(ValueError, match=r"is NaN.*eigenpca\.impute"):
        eigenpca.fit(HOLED)


def test_impute_restores_the_metabolites(shared_data):
    complete, holed = (
        pd.read_csv(shared_data(f"metabolite_{name}.csv"), index_col=0).to_numpy()
        for name in ("complete", "missing")
    )
    removed = np.isnan(holed)
    assert removed.sum() == 419
    assert rms((eigenpca.impute(holed, 5) - complete)[removed]) <= 0.18
