"""With Array API dispatch on, the estimators give PyTorch's tensors back in kind."""

import pickle

import numpy as np
import pytest
import sklearn
import torch
from eigenpca.sklearn import PCA, IncrementalPCA, TruncatedSVD
from numpy.testing import assert_allclose

X = np.random.default_rng(0).standard_normal((200, 6)) * [6, 5, 4, 3, 2, 1] + 2


@pytest.fixture(autouse=True)
def dispatch(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with sklearn.config_context(array_api_dispatch=True):
        yield


def assert_tensor_of(found, expected):
    assert isinstance(found, torch.Tensor)
    assert found.numpy().dtype == expected.dtype
    assert_allclose(found.numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("cls", [PCA, IncrementalPCA, TruncatedSVD])
def test_attributes_and_results(cls, dtype):
    rows = X.astype(dtype)
    found, expected = cls(3), cls(3)
    scores, tensor = expected.fit_transform(rows), torch.asarray(rows)
    assert_tensor_of(found.fit_transform(tensor), scores)
    found = pickle.loads(pickle.dumps(found))
    for name in ("components_", "explained_variance_", "singular_values_"):
        assert_tensor_of(getattr(found, name), getattr(expected, name))
    assert_tensor_of(found.transform(tensor[:1]), expected.transform(rows[:1]))
    assert_tensor_of(
        found.inverse_transform(torch.asarray(scores)), expected.inverse_transform(scores)
    )


def test_weights_batches_the_likelihood_and_an_edit():
    tensor, weights = torch.asarray(X), np.arange(200) % 3
    found = PCA(3, whiten=True).partial_fit(tensor, sample_weight=torch.asarray(weights))
    expected = PCA(3, whiten=True).fit(X, sample_weight=weights)
    assert_tensor_of(found.get_covariance(), expected.get_covariance())
    assert_tensor_of(found.get_precision(), expected.get_precision())
    assert_tensor_of(found.score_samples(tensor), expected.score_samples(X))
    assert found.score(tensor) == pytest.approx(expected.score(X))
    found.components_.neg_()
    assert_tensor_of(found.transform(tensor), -expected.transform(X))


def test_without_dispatch_results_are_numpys():
    with sklearn.config_context(array_api_dispatch=False):
        assert type(PCA(2).fit_transform(torch.asarray(X))) is np.ndarray


@pytest.mark.parametrize("is_on", [True, False])
def test_tensors_as_training_leaves_them(is_on):
    short = torch.asarray(X).to(torch.bfloat16)
    full = short.double()
    expected = PCA(2).fit_transform(full.numpy())
    with sklearn.config_context(array_api_dispatch=is_on):
        for given in (short, full.to_sparse(), full.clone().requires_grad_()):
            assert_allclose(np.asarray(PCA(2).fit_transform(given)), expected, atol=1e-4)


def test_another_librarys_array_on_another_device_is_refused():
    class OnCuda:
        device = "cuda:0"
        __dlpack__ = None

        def __array_namespace__(self):
            return np

        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(ValueError, match="on the device cuda:0"):
        PCA(2).fit(OnCuda())
