"""eigenpca.sklearn.PCA against scikit-learn's own estimator and its checks."""

import inspect
import pickle
import sys

import eigenpca
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract, with_spectrum
from scipy.stats import multivariate_normal
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

TALL = with_spectrum(80, 7, [9, 6, 4, 1, 0.8, 0.7, 0.5]) + 3
WIDE = with_spectrum(12, 20, np.linspace(6, 1, 11)) - 2
ARRAYS = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
]
COUNTS = ["n_components_", "n_samples_", "n_features_in_"]


def theirs(*arguments, **options):
    return decomposition.PCA(*arguments, svd_solver="full", **options)


def assert_same(found, expected, rtol=1e-9):
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, rtol=0, atol=rtol * np.abs(expected).max(initial=0))


def assert_same_fit(found, expected, rtol=1e-9):
    for name in ARRAYS:
        assert_same(getattr(found, name), getattr(expected, name), rtol)
    for name in COUNTS:
        assert getattr(found, name) == getattr(expected, name)


@estimator_checks.parametrize_with_checks(
    [PCA(2), PCA(2, whiten=True), IncrementalPCA(2), TruncatedSVD(2)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.filterwarnings("ignore:partial_fit starts anew")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
@pytest.mark.parametrize("cls", [PCA, IncrementalPCA, TruncatedSVD])
def test_output_and_name_checks(cls, check):
    getattr(estimator_checks, check)(cls.__name__, cls(2))


def test_the_constructor_and_attributes_are_all_there():
    assert inspect.signature(PCA) == inspect.signature(decomposition.PCA)
    public = {name for name in dir(theirs().fit(TALL)) if not name.startswith("_")}
    assert public <= set(dir(PCA().fit(TALL)))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("X", "k"),
    [(TALL, k) for k in (None, 1, 3, 7, np.int64(2), 0.9, 0.5, "mle")]
    + [(WIDE, k) for k in (4, 0.8)],
    ids=lambda value: str(getattr(value, "shape", None) or value),
)
def test_every_attribute_and_method_agrees(X, k, whiten):
    found, expected = PCA(k, whiten=whiten), theirs(k, whiten=whiten)
    assert_same(found.fit_transform(X), expected.fit_transform(X))
    assert_same_fit(found, expected)
    new = np.random.default_rng(1).standard_normal((5, X.shape[1]))
    Z = expected.transform(new)
    assert_same(found.transform(new), Z)
    assert_same(found.inverse_transform(Z), expected.inverse_transform(Z))
    unwhitened = theirs(k).fit(X)
    assert_same(found.score_samples(new), unwhitened.score_samples(new))
    assert_same(found.score(new), unwhitened.score(new))
    assert_same(found.get_covariance(), unwhitened.get_covariance())
    assert_same(found.get_precision(), unwhitened.get_precision())
    assert found.whiten is whiten
    assert_array_equal(found.get_feature_names_out(), expected.get_feature_names_out())


def test_a_whitened_fit_of_every_component_is_the_normal_distribution_of_the_rows():
    pca, C = PCA(whiten=True).fit(TALL), np.cov(TALL.T)
    assert_same(pca.get_covariance(), C)
    assert_same(pca.get_precision(), np.linalg.inv(C))
    assert_same(pca.score_samples(TALL), multivariate_normal(TALL.mean(axis=0), C).logpdf(TALL))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("n", "d", "rank", "k"),
    [(60, 8, 3, 3), (60, 8, 3, 5), (60, 8, 7, 8), (9, 30, 8, 9), (600, 520, 3, 3)],
)
def test_a_likelihood_without_noise_is_refused(n, d, rank, k, dtype):
    X = (with_spectrum(n, d, np.linspace(2, 1, rank)) + 5).astype(dtype)
    pca = PCA(k).fit(X)
    assert pca.noise_variance_ == 0
    assert_same(pca.get_covariance(), np.cov(X.T), 1e-5)
    for call in (pca.get_precision, lambda: pca.score(X), lambda: pca.score_samples(X)):
        with pytest.raises(
            ValueError, match=f"no noise is left.* only {rank} of {d} .*than {rank}"
        ):
            call()
    assert np.isfinite(PCA(rank - 1).fit(X).score(X))


def test_noise_beside_a_column_of_timestamps_is_not_rounding():
    X = np.column_stack([1e18 + 1e9 * np.arange(80), TALL])
    assert PCA(3).fit(X).noise_variance_ > 0.1


def test_no_components():
    found, expected = PCA(0).fit(TALL), theirs(0).fit(TALL)
    assert_same_fit(found, expected)
    assert found.transform(TALL).shape == (80, 0)
    assert found.score(TALL) == pytest.approx(expected.score(TALL))


@pytest.mark.parametrize("applied", ["f2", "f4", "f8", "i8", "u1"])
@pytest.mark.parametrize("fitted", ["f2", "f4", "f8", "i8", "u1", "?", "O"])
def test_types_agree(fitted, applied):
    X = np.maximum(np.round(TALL), 0)
    found, expected = PCA(2).fit(X.astype(fitted)), theirs(2).fit(X.astype(fitted))
    rtol = 1e-5 if fitted == "f4" else 1e-9
    assert_same_fit(found, expected, rtol)
    for name in ARRAYS:
        assert getattr(found, name).dtype == getattr(expected, name).dtype
    for method, given in (("transform", X), ("inverse_transform", X[:, :2])):
        ours, other = (getattr(pca, method)(given.astype(applied)) for pca in (found, expected))
        # Before 1.7, scikit-learn took short scores as they came.
        is_old = method == "inverse_transform" and sklearn.__version__.startswith("1.6.")
        assert ours.dtype == other.dtype or (is_old and applied in ("f2", "u1"))
        assert_same(ours, other, rtol)


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
def test_every_solver_is_exact_on_float32_with_an_offset(solver):
    X = (with_spectrum(500, 10, np.linspace(1, 0.1, 10)) + 1000).astype(np.float32)
    X.flags.writeable = False
    pca = PCA(3, svd_solver=solver, copy=False, tol=0.5, iterated_power=0, random_state=0).fit(X)
    truth = assert_contract(pca.model_, X, 3)
    assert_same(pca.transform(X), truth.project(X, 3), 1e-5)


@pytest.mark.parametrize("k", [3, None, 0.7, "mle"])
@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "lil_matrix"])
def test_sparse_rows_give_what_dense_ones_do(kind, k):
    X = np.where(TALL > 4, TALL, 0)
    sparse = getattr(scipy.sparse, kind)(X)
    found, expected = PCA(k, svd_solver="full").fit(sparse), theirs(k).fit(X)
    assert_same_fit(found, expected)
    assert_same(found.transform(sparse), expected.transform(X))


@pytest.mark.parametrize("seed", range(20))
def test_mle_agrees(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(2, 20)
    X = rng.standard_normal((d + rng.integers(1, 100), d)) * rng.lognormal(0, 0.1 + seed / 20, d)
    assert PCA("mle").fit(X).n_components_ == theirs("mle").fit(X).n_components_


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_mle_finds_a_planted_rank_in_any_unit(noise, unit):
    X = with_spectrum(300, 12, [5, 4, 3]) + np.random.default_rng(0).normal(0, noise, (300, 12))
    assert PCA("mle").fit(unit * X).n_components_ == 3


def test_mle_copes_with_equal_variances():
    half = np.diag([9.0, 9, 1, 1, 1, 1])
    assert PCA("mle").fit(np.tile(np.vstack([half, -half]), (20, 1))).n_components_ >= 2


def test_a_tiny_noise_variance_is_accurate():
    X = with_spectrum(200, 6, [1, 1e-1, 1e-6, 1e-6, 1e-6, 1e-6])
    assert PCA(2).fit(X).noise_variance_ == pytest.approx(1e-12, rel=1e-3, abs=0)


def test_whitening_gives_null_components_zero():
    Z = PCA(whiten=True).fit_transform(with_spectrum(30, 4, [2, 1]))
    assert_allclose(Z.std(axis=0, ddof=1), [1, 1, 0, 0])


@pytest.mark.parametrize("X", [TALL, WIDE], ids=["tall", "wide"])
def test_weights_equal_repeated_rows(X):
    weights = np.arange(len(X)) % 4
    found, expected = PCA(3), theirs(3).fit(X.repeat(weights, axis=0))
    assert_same(found.fit_transform(X, sample_weight=weights), expected.transform(X))
    for name in ARRAYS:
        assert_same(getattr(found, name), getattr(expected, name))


def test_weights_are_routed_through_a_pipeline():
    weights = 1 + np.arange(80) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(
            PCA(2).set_fit_request(sample_weight=True),
            RidgeClassifier().set_fit_request(sample_weight=False),
        ).fit(TALL, TALL[:, 0] > 3, sample_weight=weights)
    assert steps[0].model_.total_weight == weights.sum()


def test_weights_for_a_later_step_pass_by():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(PCA(2), RidgeClassifier().set_fit_request(sample_weight=True))
        steps.fit(TALL, TALL[:, 0] > 3, sample_weight=1 + np.arange(80) % 3)
    assert steps[0].model_.total_weight == 80


@pytest.mark.parametrize("size", [1, 7, 80])
@pytest.mark.parametrize("k", [3, None, 0.9, "mle"])
def test_partial_fit_equals_fit(k, size):
    weights = np.arange(80) % 3
    found = PCA(k, whiten=True)
    for first in range(0, 80, size):
        batch = slice(first, first + size)
        found.partial_fit(TALL[batch], sample_weight=weights[batch])
        found = pickle.loads(pickle.dumps(found))
    expected = PCA(k, whiten=True).fit(TALL, sample_weight=weights)
    assert_same_fit(found, expected)
    assert_same(found.transform(TALL), expected.transform(TALL))


def test_partial_fit_waits_for_enough_rows():
    pca = PCA(3).partial_fit(TALL[:2])
    with pytest.raises(NotFittedError):
        pca.transform(TALL)
    assert pca.partial_fit(TALL[2:5]).n_samples_ == 5
    with pytest.raises(ValueError, match="at most n_features=7"):
        PCA(8).partial_fit(TALL)


def test_a_refused_batch_changes_nothing():
    pca = PCA(2).partial_fit(TALL[:40])
    with pytest.raises(ValueError, match="NaN"):
        pca.partial_fit(np.vstack([TALL, np.full(7, np.nan)]))
    with pytest.raises(ValueError, match="began with"):
        pca.set_params(n_components=3).partial_fit(TALL)
    pca.set_params(n_components=2)
    assert_same_fit(pca.partial_fit(TALL[40:]), theirs(2).fit(TALL))


def test_fit_and_partial_fit_do_not_mix():
    pca = PCA(2).partial_fit(TALL[:30]).fit(TALL[30:])
    assert pca.n_samples_ == 50
    with pytest.warns(UserWarning, match="starts anew"):
        pca.partial_fit(TALL[:20])
    assert_same_fit(pca, theirs(2).fit(TALL[:20]))


@pytest.mark.parametrize(
    "edit",
    [
        lambda pca: np.negative(pca.components_, out=pca.components_),
        lambda pca: setattr(pca, "mean_", np.zeros(7)),
        lambda pca: pca.explained_variance_.fill(4),
        lambda pca: pca.set_params(whiten=False),
    ],
    ids=["signs", "mean", "variances", "whiten"],
)
def test_transform_follows_edited_attributes(edit):
    found, expected = PCA(3, whiten=True).fit(TALL), theirs(3, whiten=True).fit(TALL)
    edit(found)
    edit(expected)
    assert_same(found.transform(TALL), expected.transform(TALL))
    assert_same(found.inverse_transform(TALL[:, :3]), expected.inverse_transform(TALL[:, :3]))


def test_frames_and_set_output():
    frame = pd.DataFrame(TALL, index=range(100, 180), columns=list("abcdefg"))
    found, expected = (pca.set_output(transform="pandas") for pca in (PCA(2), theirs(2)))
    pd.testing.assert_frame_equal(found.fit_transform(frame), expected.fit_transform(frame))
    assert found.model_.feature_names == tuple("abcdefg")
    assert PCA(2).partial_fit(frame).model_.feature_names == tuple("abcdefg")
    assert isinstance(found.set_output(transform="polars").transform(frame), pl.DataFrame)
    assert type(PCA(2).fit_transform(frame)) is np.ndarray
    mixed = frame.assign(a=frame.a > 3, b=frame.b.round().astype("Int64"))
    assert_same_fit(PCA(2).fit(mixed), theirs(2).fit(mixed))
    with pytest.raises(ValueError, match=r'column "c"\) is NaN'):
        PCA(2).fit(frame.assign(c=np.nan))


def test_pickle_clone_and_the_native_model(tmp_path):
    pca = PCA(2, whiten=True).fit(TALL)
    assert_array_equal(pickle.loads(pickle.dumps(pca)).transform(TALL), pca.transform(TALL))
    fresh = clone(pca)
    assert type(fresh) is PCA
    assert fresh.get_params() == pca.get_params()
    assert not hasattr(fresh, "model_")
    pca.model_.save(tmp_path / "model.pca")
    assert_same(eigenpca.load(tmp_path / "model.pca").project(TALL), pca.transform(TALL))


def test_digits_agree_but_for_the_sign_of_a_near_tie():
    X = load_digits().data
    expected = theirs(0.95).fit(X)
    fourth = expected.components_[3]
    assert -fourth.min() > 0.999 * fourth.max()
    assert fourth.argmin() < fourth.argmax()
    fourth *= -1
    assert_same_fit(PCA(0.95).fit(X), expected)
    assert PCA("mle").fit(X).n_components_ == np.count_nonzero(X.std(axis=0))


def test_grid_search_in_worker_processes():
    X, y = load_iris(return_X_y=True)
    # Under Wine, joblib's usual workers hang whatever they run.
    with joblib.parallel_config("multiprocessing" if sys.platform == "win32" else "loky"):
        found, expected = (
            GridSearchCV(
                make_pipeline(pca, RidgeClassifier()),
                {"pca__n_components": [1, 3]},
                cv=3,
                n_jobs=jobs,
            ).fit(X, y)
            for pca, jobs in ((PCA(), 2), (theirs(), 1))
        )
    assert_allclose(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    ("options", "X", "weights", "message"),
    [
        ({"n_components": 8}, TALL, None, r"between 0 and min\(n_samples, n_features\)=7"),
        ({"n_components": -1}, TALL, None, "n_components"),
        ({"n_components": 1.0}, TALL, None, "n_components"),
        ({"n_components": "mle"}, WIDE, None, "n_samples=12 and n_features=20"),
        ({"svd_solver": "fast"}, TALL, None, "svd_solver"),
        ({}, TALL[:1], None, "1 sample"),
        ({}, TALL, np.full(80, 1 / 80), "sum must be at least 2"),
        ({}, TALL, -np.ones(80), r"sample_weight\[0\] is -1"),
        ({}, TALL, np.ones(3), r"shape \(80,\)"),
    ],
)
def test_refusals(options, X, weights, message):
    pca = PCA(**options)
    with pytest.raises(ValueError, match=message):
        pca.fit(X, sample_weight=weights)
    with pytest.raises(NotFittedError):
        pca.transform(X)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_nanosecond_timestamps_beside_floats_keep_their_digits(method, make):
    steps = 11 * np.arange(len(TALL))
    frame = make({"time": 1_700_000_000_000_000_001 + steps, "level": TALL[:, 0]})
    found = getattr(PCA(), method)(frame)
    expected = PCA().fit(np.column_stack([steps, TALL[:, 0]]))
    assert_allclose(found.singular_values_, expected.singular_values_, rtol=1e-9)
    assert_allclose(np.diff(found.transform(frame)[:, 0]), 11, rtol=1e-2)
