"""Labelled tables, gaps in new rows, rotation and cross-validation."""

import pickle

import dask.array as da
import eigenpca
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.optimize
import scipy.sparse
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal


def planted(n, d, rank, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(n, rank)) @ random.normal(size=(rank, d))
    return signal + noise * random.normal(size=(n, d)) + 10


X = planted(200, 8, 3)
FRAME = pd.DataFrame(X, [f"row {i}" for i in range(200)], list("abcdefgh"))
MODEL = eigenpca.fit(FRAME, 3, scale=True)


def holed(rows, share=0.3):
    return np.where(np.random.default_rng(1).random(rows.shape) < share, np.nan, rows)


def expected_values(model, rows, covariance=None):
    """By the conditional normal distribution."""
    if covariance is None:
        variances, V = model.explained_variance, model.components
        noise = (model.total_variance - variances.sum()) / (model.n_features - len(V))
        covariance = V.T * (variances - noise) @ V + noise * np.eye(model.n_features)
    filled = (rows - model.mean) / model.scale
    for row in filled:
        gaps = np.isnan(row)
        row[gaps] = covariance[gaps][:, ~gaps] @ np.linalg.solve(
            covariance[~gaps][:, ~gaps], row[~gaps]
        )
    return filled * model.scale + model.mean


@pytest.mark.parametrize("table", ["loadings", "components", "correlations", "contributions"])
def test_tables_have_a_row_for_each_feature(table):
    frame = MODEL.to_frame(table)
    assert (list(frame.index), list(frame.columns)) == (list("abcdefgh"), ["PC1", "PC2", "PC3"])
    assert_array_equal(frame.T, getattr(MODEL, table))


def test_loadings_of_scaled_features_are_their_correlations():
    assert_allclose(MODEL.loadings, np.corrcoef(MODEL.project(X).T, X.T)[:3, 3:], atol=1e-12)
    with pytest.raises(ValueError, match="one of loadings"):
        MODEL.to_frame("mean")


@pytest.mark.parametrize(
    "kind",
    [np.asarray, pd.DataFrame, lambda f: pl.DataFrame(f.to_dict("list")), scipy.sparse.csr_array],
)
def test_a_diagnosis(kind):
    found = MODEL.diagnose(kind(FRAME), 0.1, "training")
    t2, q = MODEL.hotelling_t2(X), MODEL.q_residual(X)
    assert_allclose(np.c_[found["t2"], found["q"]], np.c_[t2, q], rtol=1e-9)
    assert_array_equal(found["t2_outlier"], t2 > MODEL.t2_limit(0.1, "training"), strict=False)
    assert_array_equal(found["q_outlier"], q > MODEL.q_limit(0.1, "training"))


def test_a_diagnosis_keeps_the_kind_of_its_rows():
    frame, records = MODEL.diagnose(FRAME), MODEL.diagnose(X)
    assert frame.index.equals(FRAME.index)
    assert list(frame.dtypes) == [float, float, bool, bool]
    assert_allclose(MODEL.diagnose(X[3]).q, records.q[3])
    assert MODEL.diagnose(X.reshape(4, 50, 8)).t2.shape == (4, 50)
    assert_allclose(MODEL.diagnose(da.from_array(X, 70)).compute()["q"], records.q)
    assert MODEL.diagnose(X, q_limit=0).q_outlier.all()
    with pytest.raises(ValueError, match="q_limit"):
        MODEL.diagnose(X, q_limit=np.nan)


def test_the_error_ratio_and_the_q_limit_take_batches():
    weights = np.arange(200) % 3
    found = MODEL.error_ratio(iter(np.split(X, 4)), weights=weights)
    assert_allclose(found, MODEL.error_ratio(X, weights=weights))
    assert_allclose(MODEL.q_limit(X=da.from_array(X, 70)), MODEL.q_limit(X=X))


@pytest.mark.parametrize("share", [0.1, 0.7])
@pytest.mark.parametrize("noise", [0.3, 1e-3])
@pytest.mark.parametrize(
    "options", [{}, {"scale": True, "whiten": True}, {"center": False}], ids=str
)
def test_gaps_get_their_expected_values(share, noise, options):
    rows = planted(400, 12, 5, noise)
    model, given = eigenpca.fit(rows[:200], 6, **options), holed(rows[200:], share)
    filled = model.impute(given)
    assert_allclose(filled, expected_values(model, given), atol=1e-5)
    assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])


def test_with_every_component_gaps_follow_the_covariance_in_any_units():
    rows = X * np.geomspace(1, 1e7, 8)
    model, given = eigenpca.fit(rows), holed(rows)
    assert_allclose(model.impute(given), expected_values(model, given, np.cov(rows.T)), rtol=1e-7)


def test_gaps_in_each_kind_of_row():
    given = holed(X)
    right = MODEL.impute(given)
    frame = pd.DataFrame(given, FRAME.index, FRAME.columns).iloc[:, ::-1].assign(name="x")
    filled = MODEL.impute(frame)
    assert list(filled.columns) == list(frame.columns)
    assert_allclose(filled[FRAME.columns], right)
    assert_allclose(MODEL.impute(frame.iloc[0])[FRAME.columns].astype(float), right[0])
    assert_allclose(MODEL.impute(np.ma.masked_invalid(given[0])), right[0])
    assert_allclose(MODEL.impute(given.reshape(4, 50, 8).tolist()), right.reshape(4, 50, 8))
    assert_allclose(np.vstack(list(MODEL.impute(iter(np.split(given, 2))))), right)
    assert_allclose(MODEL.impute(da.from_array(given, 70)).compute(), right)
    assert MODEL.impute(given.astype("f4")).dtype == "f4"
    assert_allclose(MODEL.impute([None] * 8), MODEL.mean)
    with pytest.raises(ValueError, match=r"X\[0, 1\].* is infinite"):
        MODEL.impute([1, np.inf] + [np.nan] * 6)


def test_a_labelled_array_is_filled_in_its_own_order():
    given = np.c_[holed(X)[:, ::-1], np.full(200, np.nan)]
    labelled = xr.DataArray(given, {"feature": list("hgfedcbaz")}, ("row", "feature"))
    assert_allclose(MODEL.impute(labelled), np.c_[MODEL.impute(holed(X))[:, ::-1], given[:, -1]])
    assert_allclose(MODEL.impute(labelled[3]), MODEL.impute(labelled)[3])


def test_rotated_scores_are_not_taken_for_the_models():
    with pytest.raises(ValueError, match="rotated scores"):
        MODEL.recover(MODEL.rotate().project(FRAME))


def test_land_stays_empty_and_a_constant_is_filled_with_itself():
    rows = np.c_[X, np.full(200, np.nan), np.full(200, 7.0)]
    filled = eigenpca.fit(rows, 3).impute(holed(rows))
    assert np.isnan(filled[:, 8]).all()
    assert (filled[:, 9] == 7).all()
    assert_allclose(filled[:, :8], eigenpca.fit(X, 3).impute(holed(rows)[:, :8]))


def simplicity(loadings):
    return np.var(loadings**2 / np.sum(loadings**2, axis=0), axis=1).sum()


@pytest.mark.parametrize("d", [2, 3, 8])
def test_varimax_reaches_the_best_angle(d):
    model = eigenpca.fit(X[:, :d], 2, scale=True)

    def loss(angle):
        c, s = np.cos(angle), np.sin(angle)
        return -simplicity(np.array([[c, s], [-s, c]]) @ model.loadings)

    best = scipy.optimize.brute(lambda angle: loss(angle[0]), [(0, np.pi / 2)], Ns=90)[0]
    assert simplicity(model.rotate().loadings) >= -loss(best) - 1e-11


def test_promax_is_a_least_squares_fit_to_the_fourth_powers():
    start = MODEL.rotate("varimax").loadings.T
    turn = np.linalg.lstsq(start, start * abs(start) ** 3, rcond=None)[0]
    right = (start @ turn * np.sqrt(np.diag(np.linalg.inv(turn.T @ turn)))).T
    right = right[np.argsort(-np.sum(right**2, axis=1))]
    assert_allclose(MODEL.rotate("promax").loadings, right, atol=1e-10)


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_rotated_scores(method):
    rotated = pickle.loads(pickle.dumps(MODEL.rotate(method)))
    scores = rotated.project(FRAME.iloc[:, ::-1])
    assert list(scores.columns) == list(rotated.to_frame().columns) == ["RC1", "RC2", "RC3"]
    assert_allclose(np.cov(scores.T), rotated.score_correlations, atol=1e-10)
    assert_allclose(scores.var(), 1)
    assert_allclose(scores @ rotated.loadings, MODEL.project(X) @ MODEL.components, atol=1e-10)
    assert_allclose(rotated.project(X[0].astype("f4")), scores.iloc[0], atol=1e-4)
    assert (np.diff(rotated.explained_variance) <= 0).all()
    assert (rotated.loadings.max(axis=1) > -rotated.loadings.min(axis=1)).all()


def test_features_without_variance_do_not_move_a_rotation():
    rows = np.c_[X, np.ones(200), np.full(200, np.nan)]
    found = eigenpca.fit(rows, 3, scale=True).rotate()
    assert_allclose(found.loadings[:, :8], MODEL.rotate().loadings, atol=1e-6)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "rank", "noise"),
    [(300, 20, 3, 0.3), (50, 700, 6, 1), (500, 12, 2, 0.5), (200, 8, 0, 1), (100, 15, 4, 0)],
)
def test_cross_validation_finds_a_planted_rank(n, d, rank, noise, scale):
    for seed in range(3):
        rows = planted(n, d, rank, noise, seed)
        assert eigenpca.cross_validate(rows, 10, scale=scale).n_components == rank


def test_cross_validation_has_the_errors_of_filling_each_cell_from_the_others():
    rows, errors = planted(12, 5, 2), np.zeros(5)
    for i, row in enumerate(rows):
        others = np.delete(rows, i, axis=0)
        errors[0] += np.sum((row - others.mean(axis=0)) ** 2)
        for k in range(1, 5):
            filled = expected_values(eigenpca.fit(others, k), np.where(np.eye(5), np.nan, row))
            errors[k] += np.sum((np.diag(filled) - row) ** 2)
    for given in (rows, scipy.sparse.csr_array(rows), np.c_[rows, np.full(12, np.nan)]):
        assert_allclose(eigenpca.cross_validate(given, 9, n_folds=12).errors, errors / rows.size)


def test_cross_validation_is_not_led_by_a_rare_column_or_blind_to_a_weak_component():
    rare = np.zeros(500)
    rare[[3, 7]] = 1, 1e-3
    assert eigenpca.cross_validate(np.c_[planted(500, 30, 3), rare], 8, True).n_components == 3
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(20, 3)))[0].T
    rows = random.normal(size=(2000, 3)) * [10, 2, 1.2] @ axes + random.normal(size=(2000, 20))
    assert eigenpca.cross_validate(rows, 8).n_components == 3


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (X, {"max_components": 0}, "max_components"),
        (X, {"n_folds": 1}, "n_folds"),
        (X[:2], {}, "2 rows outside"),
        (X[:, :1], {}, "2 columns"),
        (holed(X), {}, "is NaN"),
    ],
)
def test_cross_validation_refusals(rows, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        eigenpca.cross_validate(rows, **{"max_components": 3, **options})
