"""Reading a model, the statistics of rows under it."""

import copy
import pickle
from xml.etree import ElementTree

import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from reference import LAYOUTS, standardised, with_spectrum

STATISTICS = ["cos2", "q_residual", "hotelling_t2", "q_contributions", "t2_contributions"]
X = with_spectrum(70, 9, [8, 5, 3, 1, 0.9, 0.8, 0.5, 0.4, 0.3]) + np.arange(9)
both_storages = pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.csr_array])


def by_definition(model, rows):
    a = standardised(rows, model)
    V = model.components
    scores = a @ V.T
    residuals = a - scores @ V
    live = ~model.null_components
    whitened = scores[:, live] / np.sqrt(model.explained_variance[live])
    values = {
        "cos2": scores**2 / (a**2).sum(axis=1, keepdims=True),
        "q_residual": (residuals**2).sum(axis=1),
        "hotelling_t2": (whitened**2).sum(axis=1),
        "q_contributions": residuals**2,
        "t2_contributions": (whitened @ V[live]) ** 2,
    }
    return {name: value.astype(np.float64) for name, value in values.items()}


def assert_statistics(model, rows, **options):
    for name, expected in by_definition(model, rows).items():
        found = getattr(model, name)(rows, **options)
        assert found.dtype == np.float64
        assert found.shape == expected.shape
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12 * expected.max(), err_msg=name)


def test_summary_as_text_and_html():
    summary = eigenpca.fit(with_spectrum(20, 4, [4, 2, 2, 1]), 2).summary()
    rows = [["PC1", "4.0000", "64.00%", "64.00%"], ["PC2", "2.0000", "16.00%", "80.00%"]]
    lines = summary.splitlines()
    assert [line.split() for line in lines[1:]] == rows
    assert len({len(line) for line in lines}) == 1
    assert repr(summary) == str(summary)
    for shown in (summary, copy.deepcopy(summary), pickle.loads(pickle.dumps(summary))):
        table = ElementTree.fromstring(shown._repr_html_())
        assert [[cell.text for cell in row] for row in table.find("tbody")] == rows


@pytest.mark.parametrize("scale", [False, True])
def test_correlations_and_contributions(scale):
    model = eigenpca.fit(np.column_stack([X, np.full(70, 0.1)]), 3, scale=scale)
    scores = model.project(np.column_stack([X, np.full(70, 0.1)]))
    assert_allclose(model.correlations[:, :9], np.corrcoef(scores.T, X.T)[:3, 3:], atol=1e-9)
    assert_array_equal(model.correlations[:, 9], 0)
    assert_allclose(model.contributions, 100 * model.components**2)
    assert not model.correlations.flags.writeable


def test_an_uncentred_model_refuses_to_call_cosines_correlations():
    with pytest.raises(ValueError, match="center=False"):
        _ = eigenpca.fit(X, 3, center=False).correlations


@both_storages
@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"whiten": True}, {"center": False, "ddof": 0}], ids=str
)
@pytest.mark.parametrize(("n", "d", "k"), [(70, 9, 3), (20, 131, 17), (3001, 45, 1)])
def test_statistics_follow_their_definitions(n, d, k, options, stored):
    rng = np.random.default_rng(n)
    rows = rng.normal(1, 1, (2 * n, d)) * (rng.random((2 * n, d)) < 0.3)
    rows[:, 0] = rng.normal(1e6, 1, 2 * n) if options.get("center", True) else 1
    model = eigenpca.fit(stored(rows[:n]), k, **options)
    for threads in (1, 3):
        assert_statistics(model, stored(rows[n:]), threads=threads)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2"])
def test_statistics_read_any_array_in_float64(dtype, layout):
    rows = LAYOUTS[layout]((10 * X + 1000).astype(dtype))
    assert_statistics(eigenpca.fit(rows, 3), rows)


@both_storages
@pytest.mark.parametrize("name", STATISTICS)
def test_one_row_no_rows_and_bad_rows(name, stored):
    statistic = getattr(eigenpca.fit(X, 3), name)
    every = statistic(X)
    row = stored(X[4])  # a matrix, in an older SciPy
    assert np.shape(statistic(row)) == row.shape[:-1] + every[4].shape
    assert_allclose(np.ravel(statistic(row)), np.ravel(every[4]))
    assert statistic(stored(X[:0])).shape == every[:0].shape
    with pytest.raises(ValueError, match="9"):
        statistic(stored(X[:, :8]))
    holed = X.copy()
    holed[41, 7] = np.nan
    with pytest.raises(ValueError, match=r"X\[41, 7\] is NaN"):
        statistic(stored(holed))


@both_storages
@pytest.mark.parametrize("size", [1e-1, 1e-2, 1e-5, 1e-10])
def test_a_tiny_q_is_accurate(size, stored):
    full = eigenpca.fit(X)
    model = full.truncate(3)
    rows = model.recover(model.project(X)) + size * full.components[5]
    # Rounding the rows themselves moves each residual by some 1e-15.
    assert_allclose(np.sqrt(model.q_residual(stored(rows))), size, rtol=1e-9, atol=3e-14)
    lengths = (standardised(rows, model) ** 2).sum(axis=1)
    expected = pytest.approx(float(size**2 / lengths.mean()), rel=1e-9 + 1e-13 / size, abs=0)
    assert model.error_ratio(stored(rows)) == expected


@both_storages
def test_the_mean_and_constant_data_give_zeros(stored):
    for model in (eigenpca.fit(X, 3), eigenpca.fit(np.full((5, 9), 0.1), 2, scale=True)):
        at_mean = stored(model.mean[None])
        for name in STATISTICS:
            assert_allclose(getattr(model, name)(at_mean), 0, atol=1e-25, err_msg=name)
        assert model.error_ratio(at_mean) == 0
    assert model.t2_limit() == model.q_limit() == 0
    assert "nan" not in model.summary()


def test_null_components_stay_out_of_t2():
    rows = with_spectrum(40, 6, [3, 1])
    model, exact = eigenpca.fit(rows), eigenpca.fit(rows, 2)
    assert_allclose(model.hotelling_t2(rows + 1), exact.hotelling_t2(rows + 1))
    assert model.t2_limit() == exact.t2_limit()


@both_storages
@pytest.mark.parametrize("weights", [None, np.arange(70) % 4], ids=["plain", "weighted"])
@pytest.mark.parametrize("scale", [False, True])
def test_error_ratio_is_the_share_not_retained(scale, weights, stored):
    model = eigenpca.fit(X, 3, scale=scale, weights=weights)
    lost = 1 - model.explained_variance_ratio.sum()
    assert model.error_ratio(stored(X), weights=weights) == pytest.approx(lost, rel=1e-9)


def test_error_ratio_shows_overfitting():
    fitted, held_out = np.random.default_rng(0).standard_normal((2, 30, 200))
    model = eigenpca.fit(fitted, 25)
    assert model.error_ratio(fitted) < 0.1 < 0.8 < model.error_ratio(held_out)


def test_decathlon_matches_factominer(shared_data):
    events = pd.read_csv(shared_data("decathlon.csv"), index_col=0).iloc[:, :10]
    model = eigenpca.fit(events, scale=True, ddof=0)
    published = [3.272, 1.737, 1.405, 1.057, 0.685, 0.599, 0.451, 0.397, 0.215, 0.182]
    assert_allclose(model.explained_variance, published, atol=5e-4)

    sebrle = model.project(events.loc["SEBRLE"]).to_numpy()[:2]
    signs = np.sign(sebrle)
    assert_allclose(signs * sebrle, [0.792, 0.772], atol=5e-4)
    assert_allclose(100 * sebrle**2 / model.singular_values[:2] ** 2, [0.467, 0.836], atol=5e-4)
    assert_allclose(model.truncate(2).cos2(events)[0], [0.112, 0.106], atol=5e-4)

    assert model.feature_names[:2] == ("100m", "Long.jump")
    correlations = signs * model.correlations[:2, :2].T
    assert_allclose(correlations, [[-0.775, 0.187], [0.742, -0.345]], atol=5e-4)
    assert_allclose(correlations**2, [[0.600, 0.035], [0.550, 0.119]], atol=5e-4)
    assert_allclose(model.contributions[:2, :2].T, [[18.344, 2.016], [16.822, 6.869]], atol=5e-4)


@both_storages
def test_q_finds_the_tennessee_eastman_fault(shared_data, stored):
    model = eigenpca.fit(np.loadtxt(shared_data("tep_d00.dat.gz")).T, 11, scale=True)
    assert model.t2_limit(0.01) == pytest.approx(25.690, abs=5e-4)
    assert model.q_limit(0.01, "pls_toolbox") == pytest.approx(41.688, abs=5e-4)
    faulty = stored(np.loadtxt(shared_data("tep_d04_te.dat.gz"))[160:])
    assert np.mean(model.q_residual(faulty) > model.q_limit(0.01)) >= 0.99
    assert model.q_contributions(faulty).sum(axis=0).argmax() + 1 == 51
    assert_statistics(model, faulty)
