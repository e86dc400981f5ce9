"""What the three estimators share: mapping, edits, subclasses, refusals and pickles."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from eigenpca import sklearn as ours
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract, with_spectrum
from sklearn import decomposition

X = with_spectrum(400, 9, [9, 7, 5, 4, 3, 2, 1.5, 1, 0.5]) + 3
NAMES = list("abcdefghi")
every_class = pytest.mark.parametrize("cls", [PCA, IncrementalPCA, TruncatedSVD])
# Few rows are mapped from the attributes, and many by the core.
few_and_many = pytest.mark.parametrize("n", [1, 20, 400])
dense_and_sparse = pytest.mark.parametrize(
    "kind", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_matrix]
)


def with_the_attributes_of(estimator):
    twin = getattr(decomposition, type(estimator).__name__)(**estimator.get_params())
    vars(twin).update({name: value for name, value in vars(estimator).items() if name[-1] == "_"})
    twin.batch_size_ = 1000
    return twin


def one_entry(estimator):
    estimator.components_[-1, -1] += 0.25


def fewer(estimator):
    estimator.components_ = estimator.components_[[2, 0]]
    estimator.explained_variance_ = estimator.explained_variance_[[2, 0]]


EDITS = {
    "none": lambda estimator: None,
    "one entry": one_entry,
    "fewer": fewer,
    "no model": lambda estimator: delattr(estimator, "model_"),
    "mean": lambda estimator: estimator.mean_.put(4, 0),
    "variance": lambda estimator: estimator.explained_variance_.put(1, 2),
    "whiten": lambda estimator: estimator.set_params(whiten=False),
}


@few_and_many
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("cls", "edit"),
    [(cls, edit) for cls in (PCA, IncrementalPCA) for edit in EDITS]
    + [(TruncatedSVD, edit) for edit in list(EDITS)[:4]],
)
def test_edits_take_effect_and_are_pickled(cls, edit, dtype, n):
    rows, atol = X[:n].astype(dtype), 1e-4 if dtype == "f4" else 1e-12
    estimator = (cls(3) if cls is TruncatedSVD else cls(3, whiten=True)).fit(X.astype(dtype))
    estimator.transform(rows)
    EDITS[edit](estimator)
    expected = with_the_attributes_of(estimator)
    scores = expected.transform(rows)
    for found in (estimator, pickle.loads(pickle.dumps(estimator))):
        for given in (rows, scipy.sparse.csr_array(rows)):
            assert_allclose(found.transform(given), scores, rtol=0, atol=atol)
        recovered = found.inverse_transform(scores)
        assert_allclose(recovered, expected.inverse_transform(scores), rtol=0, atol=atol)


@every_class
def test_few_rows_are_mapped_without_a_look_at_the_models_components(cls, monkeypatch):
    estimator = cls(3).fit(X)
    expected = estimator.transform(X)[:2]
    monkeypatch.delattr("eigenpca.Model.components")
    assert_allclose(estimator.transform(X[:2]), expected, atol=1e-12)


def test_attributes_set_by_hand_are_enough():
    pca = PCA()
    pca.components_, pca.mean_ = np.eye(2, 9), np.ones(9)
    assert_allclose(pca.transform(X), X[:, :2] - 1)


@few_and_many
@dense_and_sparse
def test_a_large_mean_costs_no_digits_in_float32(kind, n):
    rows = (X + 1e5).astype(np.float32)
    pca = PCA(3).fit(rows)
    scores = pca.transform(kind(rows[:n]))
    assert scores.dtype == np.float32
    assert_allclose(scores, assert_contract(pca.model_, rows, 3).project(rows[:n], 3), atol=2e-4)


@every_class
def test_sparse_rows_that_use_few_columns(cls):
    rows = np.where(X > 9, X, 0)
    rows[0] = 0
    estimator = cls(3).fit(rows)
    for n in (1, 5):
        found = estimator.transform(scipy.sparse.csr_array(rows[:n]))
        assert_allclose(found, estimator.transform(rows)[:n], atol=1e-12)


@few_and_many
def test_a_whitened_null_component_is_zero(n):
    rows = with_spectrum(400, 4, [2, 1]).astype(np.float32)
    pca = pickle.loads(pickle.dumps(PCA(whiten=True).fit(rows)))
    assert_array_equal(pca.transform(X[:n, :4])[:, 2:], 0)


@pytest.mark.parametrize("library", [pd, pl])
@every_class
def test_a_row_of_a_frame(cls, library):
    frame = library.DataFrame(dict(zip(NAMES, X.T, strict=True)))
    estimator = cls(3).fit(frame)
    assert_allclose(estimator.transform(frame[:1]), cls(3).fit_transform(X)[:1], atol=1e-9)
    with pytest.raises(ValueError, match="same order"):
        estimator.transform(frame[NAMES[::-1]][:1])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        estimator.transform(X[:1])
    with pytest.raises(ValueError, match=r'X\[0, 0\] \(column "a"\) is NaN'):
        estimator.transform(library.DataFrame({name: [np.nan] for name in NAMES}))


@dense_and_sparse
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
@pytest.mark.parametrize("rows", [slice(None), slice(7, 8)], ids=["column", "cell"])
@every_class
def test_a_cell_that_is_not_finite_is_named(cls, rows, value, word, kind):
    spoilt, fitted = X.copy(), cls(3).fit(X)
    spoilt[rows, 2] = value
    calls = [cls(3).fit, fitted.transform, lambda given: fitted.transform(given[:9])]
    if cls is not TruncatedSVD:
        calls.append(cls(3).partial_fit)
    for call in calls:
        with pytest.raises(ValueError, match=rf"X\[{rows.start or 0}, 2\] is {word}"):
            call(kind(spoilt))


@every_class
def test_wrong_widths_and_scores_are_refused(cls):
    estimator = cls(3).fit(X)
    with pytest.raises(ValueError, match="expecting 9 features"):
        estimator.transform(X[:1, :8])
    with pytest.raises(ValueError, match="2 columns, but there are 3 components"):
        estimator.inverse_transform(X[:1, :2])
    with pytest.raises(ValueError, match="NaN"):
        estimator.inverse_transform([[1, np.nan, 2]])


@pytest.mark.parametrize("name", ours.__all__)
def test_subclasses_behave_as_those_of_scikit_learn(name):
    def results(base):
        class OwnFit(base):
            def fit(self, X, y=None):
                return super().fit(2 * X, y)

        class OwnEverything(base):
            def fit(self, X, y=None):
                return super().fit(X + 1, y)

            def fit_transform(self, X, y=None):
                return super().fit_transform(X + 1, y)

            def transform(self, X):
                return super().transform(X + 1)

        options = {"batch_size": 400} if name == "IncrementalPCA" else {}
        return [
            abs(scores)
            for cls in (OwnFit, OwnEverything)
            for scores in (
                cls(2, **options).fit_transform(X),
                cls(2, **options).fit(X).transform(X),
            )
        ]

    assert_allclose(results(getattr(ours, name)), results(getattr(decomposition, name)), atol=1e-8)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("cls", [PCA, TruncatedSVD])
def test_a_pickle_is_half_the_model_and_its_copies(cls, dtype):
    rows = with_spectrum(300, 200, np.linspace(2, 1, 200)).astype(dtype)
    estimator = cls(40).fit(rows)
    saved = pickle.dumps(estimator)
    assert len(saved) < len(pickle.dumps(vars(estimator))) / 2
    loaded = pickle.loads(saved)
    assert vars(loaded).keys() == vars(estimator).keys()
    for name in vars(estimator).keys() - {"model_"}:
        assert_array_equal(getattr(loaded, name), getattr(estimator, name), strict=True)
    assert_array_equal(loaded.transform(rows), estimator.transform(rows))
    rtol = 2.0**-36 if dtype == "f4" else 0
    assert_allclose(loaded.model_.components, estimator.model_.components, rtol=rtol)
    assert pickle.dumps(loaded.model_) == pickle.dumps(pickle.loads(pickle.dumps(loaded)).model_)


def test_a_pickled_model_keeps_the_contract_for_faint_components():
    rows = with_spectrum(300, 12, np.logspace(0, -9, 10)).astype(np.float32)
    model = (pca := PCA().fit(rows)).model_
    loaded = pickle.loads(pickle.dumps(pca)).model_
    assert_contract(loaded, rows)
    assert_array_equal(loaded.components[5:], model.components[5:])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_exact_and_has_its_own_stream(duplicate):
    pca = PCA(2).fit(X.astype(np.float32))
    assert_array_equal(duplicate(pca).model_.components, pca.model_.components)
    streamed = IncrementalPCA(2).partial_fit(X[:100])
    snapshot = duplicate(streamed)
    streamed.partial_fit(X[100:])
    assert_allclose(snapshot.mean_, X[:100].mean(axis=0))


@pytest.mark.parametrize(
    ("dtype", "offset", "unit"), [("f8", 1e12, 1), ("f4", 1e4, 1e17), ("f4", 1e4, 1e-28)]
)
def test_a_few_sparse_rows_near_a_large_mean_keep_their_digits(dtype, offset, unit):
    rows = ((np.random.default_rng(0).normal(size=(200, 5)) + offset) * unit).astype(dtype)
    fitted = PCA(3).fit(rows)
    found = fitted.transform(scipy.sparse.csr_array(rows[:5]))
    right = fitted.model_.project(rows[:5].astype(float))
    assert_allclose(found / unit, right / unit, atol=1e-9 if dtype == "f8" else 1e-5)
