"""IncrementalPCA and TruncatedSVD, and the stream that the first shares with PCA."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse
from eigenpca import Accumulator
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose
from reference import assert_contract, with_spectrum
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

X = with_spectrum(90, 8, [9, 7, 5, 4, 3, 2, 1.5, 1]) + np.arange(8)
streaming = pytest.mark.parametrize("cls", [PCA, IncrementalPCA])


def assert_same_attributes(found, expected, rtol=1e-9):
    names = [name for name in vars(expected) if name.endswith("_") and name != "model_"]
    for name in names:
        wanted = getattr(expected, name)
        atol = rtol * np.max(np.abs(wanted))
        assert_allclose(getattr(found, name), wanted, rtol=0, atol=atol, err_msg=name)


@pytest.mark.parametrize("cls", [IncrementalPCA, TruncatedSVD])
def test_signatures(cls):
    theirs = getattr(decomposition, cls.__name__)
    for name in {"__init__", "fit", "partial_fit", "fit_transform"} & set(dir(theirs)):
        found, expected = (inspect.signature(getattr(c, name)).parameters for c in (cls, theirs))
        assert list(found) == list(expected)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, scipy.sparse.lil_matrix])
@pytest.mark.parametrize("k", [3, 8, None])
def test_any_batches_give_what_scikit_learn_gives_for_one(k, kind):
    expected = decomposition.IncrementalPCA(k, whiten=True, batch_size=90).fit(X)
    found = IncrementalPCA(k, whiten=True, batch_size=90).fit(kind(X[:20]))
    for first in range(20, 90, 7):
        found = pickle.loads(pickle.dumps(found.partial_fit(kind(X[first : first + 7]))))
    assert_same_attributes(found, expected)
    assert_allclose(found.transform(kind(X)), expected.transform(X), atol=1e-9)
    assert_contract(found.model_, X, k)


def test_fit_starts_anew_and_the_first_batch_sets_the_count():
    pca = IncrementalPCA().partial_fit(X[:3]).partial_fit(X[3:])
    assert pca.components_.shape == (3, 8)
    assert (pca.fit(X[:50]).n_samples_seen_, pca.n_components_, pca.batch_size_) == (50, 8, 40)
    assert IncrementalPCA(batch_size=5).fit(X).n_components_ == 5


def test_one_row_waits_for_another():
    pca = IncrementalPCA(1).partial_fit(X[:1])
    with pytest.raises(NotFittedError):
        pca.transform(X)
    assert_allclose(pca.partial_fit(X[1:2]).var_, X[:2].var(axis=0))


def test_a_refused_batch_changes_nothing():
    pca = IncrementalPCA(3)
    with pytest.raises(ValueError, match="batch number of samples 2"):
        pca.partial_fit(X[:2])
    pca.partial_fit(X[:40])
    with pytest.raises(ValueError, match="NaN"):
        pca.partial_fit(np.vstack([X, np.full(8, np.nan)]))
    with pytest.raises(ValueError, match="changed from 3 to 2"):
        pca.set_params(n_components=2).partial_fit(X)
    assert_contract(pca.set_params(n_components=3).partial_fit(X[40:]).model_, X, 3)
    with pytest.raises(ValueError, match="at most n_features"):
        IncrementalPCA(9).fit(X)


@streaming
def test_a_stream_is_decomposed_once_for_all_that_is_read(cls, monkeypatch):
    calls, decompose = [], Accumulator.fit

    def counted(stream, **options):
        calls.append(stream.n_samples)
        return decompose(stream, **options)

    monkeypatch.setattr(Accumulator, "fit", counted)
    pca = cls(3)
    for batch in np.split(X[:60], 6):
        pca = pickle.loads(pickle.dumps(pca.partial_fit(batch)))
        assert pca.__sklearn_is_fitted__()
        getattr(pca, "n_samples_seen_", None)
    assert calls == []
    assert_allclose(pca.transform(X), (X - pca.mean_) @ pca.components_.T, atol=1e-12)
    assert_allclose(pca.partial_fit(X[60:]).mean_, X.mean(axis=0), atol=1e-12)
    assert calls == [60, 90]


@streaming
def test_waiting_does_not_show(cls):
    pca = cls(3).partial_fit(X).set_params(n_components=1)
    pca.mean_ = np.zeros(8)
    assert "components_" in dir(pca)
    assert_allclose(pca.transform(X), X @ PCA(3).fit(X).components_.T, atol=1e-9)
    assert not hasattr(cls(3), "components_")


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("rows", [X, X.T], ids=["tall", "wide"])
def test_truncated_svd_agrees(rows, dtype, kind):
    rows, rtol = np.where(rows > 2, rows, 0).astype(dtype), 1e-5 if dtype == "f4" else 1e-9
    found, expected = TruncatedSVD(4), decomposition.TruncatedSVD(4, algorithm="arpack")
    scores, right = found.fit_transform(kind(rows)), expected.fit_transform(rows.astype(float))
    assert scores.dtype == found.components_.dtype == (dtype if dtype == "f4" else "f8")
    assert_same_attributes(found, expected, rtol)
    assert_allclose(scores, right, atol=100 * rtol)
    assert_allclose(found.inverse_transform(scores), right @ expected.components_, atol=100 * rtol)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
def test_the_variance_of_scores_survives_a_large_mean(kind):
    svd = TruncatedSVD(8).fit(kind(X + 1e8))
    assert_allclose(svd.explained_variance_, (X @ svd.components_.T).var(axis=0), rtol=1e-6)
    assert svd.explained_variance_ratio_.sum() == pytest.approx(1, rel=1e-6)


def test_repeated_sparse_entries_are_summed():
    rows = scipy.sparse.csr_array(([1.0, 2, 4, 1], [0, 0, 1, 0], [0, 2, 3, 4]), shape=(3, 2))
    assert_same_attributes(TruncatedSVD(1).fit(rows), TruncatedSVD(1).fit(rows.toarray()))


def test_truncated_svd_at_its_limits():
    assert TruncatedSVD(5).fit_transform(X[:3]).shape == (3, 3)
    assert_allclose(TruncatedSVD(1).fit(X[:1]).singular_values_, np.linalg.norm(X[0]))
    assert TruncatedSVD(1).fit(np.ones((4, 3))).explained_variance_ratio_ == 0
    with pytest.raises(ValueError, match=r"must be <= n_features\(8\)"):
        TruncatedSVD(9).fit(X)
