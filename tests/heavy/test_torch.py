"""PyTorch's tensors give what the same numbers give in NumPy."""

import eigenpca
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_contract

X = torch.randn(60, 5, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 6)
TENSORS = {
    "plain": X,
    "parameter": torch.nn.Parameter(X),
    "in a graph": torch.nn.Parameter(X) * 2,
    "half": X.half(),
    "bfloat16": X.bfloat16().requires_grad_(),
    "bfloat16, strided": X.bfloat16().T.contiguous().T[::2],
    "float8": X.to(torch.float8_e4m3fn),
    "sparse": X.relu().to_sparse(),
}


@pytest.mark.parametrize("tensor", TENSORS.values(), ids=TENSORS)
def test_fit_project_and_stream(tensor):
    rows = tensor.detach().to_dense().float().numpy()
    model = eigenpca.fit(tensor, 3)
    assert_contract(model, rows, 3)
    assert_contract(eigenpca.fit(iter([tensor, tensor]), 3), np.vstack([rows, rows]), 3)
    scores = model.project(tensor)
    assert scores.dtype == np.float32
    assert_allclose(scores, model.project(rows), atol=1e-5)
    assert_allclose(model.q_residual(tensor), model.q_residual(rows), atol=1e-4)


def test_tokens_keep_their_axes_and_fit_says_how_to_reshape():
    model, tokens = eigenpca.fit(X, 3), X.bfloat16().reshape(6, 10, 5)
    assert_array_equal(model.project(tokens), model.project(X.bfloat16()).reshape(6, 10, 3))
    with pytest.raises(ValueError, match=r"X\.reshape\(len\(X\), -1\).*X\.reshape\(-1, 5\)"):
        eigenpca.fit(tokens)


def test_bfloat16_as_rows_of_a_list_as_weights_and_with_gaps():
    short, weights = X.bfloat16().requires_grad_(), torch.arange(60).bfloat16()
    rows = short.detach().float().numpy()
    assert_contract(eigenpca.fit(list(short), weights=weights), rows, weights=np.arange(60))
    holed = short.detach().clone()
    holed[3, 1] = torch.nan
    assert_array_equal(eigenpca.impute(holed, 2), eigenpca.impute(holed.float().numpy(), 2))


def test_a_tensor_is_read_in_place():
    assert np.shares_memory(eigenpca._inputs.table("X", TENSORS["parameter"]).rows, X.numpy())


def test_a_data_loader():
    loader = torch.utils.data.DataLoader(X, batch_size=16)
    model = eigenpca.fit(loader, 2)
    assert_contract(model, X.numpy(), 2)
    assert_allclose(np.vstack(list(model.project(loader))), model.project(X), atol=1e-5)
