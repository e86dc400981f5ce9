"""AnnData in memory, in a file and on Dask, with its genes' names."""

import anndata
import dask.array as da
import eigenpca
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_contract

LAYOUTS = {"dense": np.asarray, "csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix}


def counts(n, d):
    return np.random.default_rng(0).poisson(np.linspace(0.1, 2, d), (n, d)).astype(float)


def annotated(X, genes):
    cells = pd.DataFrame(index=[f"cell {i}" for i in range(X.shape[0])])
    return anndata.AnnData(X, cells, pd.DataFrame(index=[f"g{j}" for j in genes]))


@pytest.fixture(
    params=[(w, layout) for w in ("memory", "file", "dask") for layout in LAYOUTS], ids=str
)
def make(request, tmp_path):
    (where, layout), opened = request.param, []

    def made(rows, genes=None):
        X = LAYOUTS[layout](rows)
        if where == "dask":
            X = da.from_array(X, (-1, 9) if layout == "csc" else (25, -1), asarray=False)
        cells = annotated(X, range(rows.shape[1]) if genes is None else genes)
        if where != "file":
            return cells
        cells.write_h5ad(path := tmp_path / f"{len(opened)}.h5ad")
        opened.append(anndata.read_h5ad(path, backed="r"))
        return opened[-1]

    yield made
    for cells in opened:
        cells.file.close()


@pytest.mark.parametrize("shape", [(70, 12), (12, 70)])
def test_fit_and_project(make, shape):
    X = counts(*shape)
    model = eigenpca.fit(make(X), 3)
    assert_contract(model, X, 3)
    assert model.feature_names == tuple(f"g{j}" for j in range(shape[1]))
    assert_allclose(np.asarray(model.project(make(X))), model.project(X), atol=1e-12)
    assert_allclose(model.q_residual(make(X)), model.q_residual(X))
    assert_allclose(eigenpca.covariance(make(X)), np.cov(X.T), atol=1e-12)


@pytest.mark.parametrize(
    "rows", [slice(None), slice(5, 60, 2), np.arange(70) % 3 > 0, [9, 2, 40, 7]]
)
def test_a_view_is_fitted_and_its_genes_are_found_among_others(make, rows):
    X, genes = counts(70, 12), [8, 3, 11, 4, 5]
    model = eigenpca.fit(make(X)[rows, genes], 2)
    assert_contract(model, X[rows][:, genes], 2)
    assert model.feature_names == ("g8", "g3", "g11", "g4", "g5")
    expected = model.project(X[:, genes])
    assert_allclose(np.asarray(model.project(make(X))), expected, atol=1e-12)
    assert_allclose(np.asarray(model.project(make(X)[rows, 2:])), expected[rows], atol=1e-12)
    with pytest.raises(ValueError, match='lacks the column "g8" and 1 more'):
        model.project(make(X)[:, :8])


def test_a_view_of_a_file_is_read_by_slices(tmp_path, monkeypatch):
    X = counts(9000, 6)
    annotated(scipy.sparse.csr_matrix(X), range(6)).write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    read, kind, lengths = type(cells.X).__getitem__, type(cells.X), []

    def watched(self, index):
        lengths.append((part := read(self, index)).shape[0])
        return part

    monkeypatch.setattr(kind, "__getitem__", watched)
    monkeypatch.setattr(eigenpca._inputs.sliced, "_SLICE_CELLS", 1)
    order = np.random.default_rng(1).permutation(9000)[:5000]
    model = eigenpca.fit(cells[order, [4, 1]])
    assert_allclose(model.project(cells[order]), model.project(X[order][:, [4, 1]]), atol=1e-12)
    cells.file.close()
    assert_contract(model, X[order][:, [4, 1]])
    assert max(lengths) <= 2048


def test_batches_of_cells_are_matched_by_gene():
    X = counts(70, 4)
    first, later = annotated(X[:30], range(4)), annotated(X[30:], range(4))
    assert_contract(eigenpca.fit(iter([first, later[:, ::-1]])), X)
    with pytest.raises(ValueError, match='"g3", which was not fitted'):
        eigenpca.fit(iter([first[:, :3], later]))


def test_repeated_genes_go_by_position():
    with pytest.warns(UserWarning, match="not unique"):
        cells = annotated(counts(20, 3), [0, 1, 1])
    model = eigenpca.fit(cells)
    assert model.feature_names is None
    assert_allclose(model.project(cells), model.project(cells.X))


def test_raw_counts_and_no_matrix():
    cells = annotated(counts(20, 3), range(3))
    cells.raw = cells
    assert_contract(eigenpca.fit(cells.raw), cells.X)
    cells.X = None
    with pytest.raises(ValueError, match=r"X\.X is None; pass one of X\.layers"):
        eigenpca.fit(cells)


def test_genes_chosen_from_a_backed_raw_keep_their_names(tmp_path):
    rows = np.random.default_rng(0).poisson(np.arange(1, 13), (40, 12)).astype("f4")
    cells = anndata.AnnData(scipy.sparse.csr_matrix(rows))
    cells.var_names = [f"g{j}" for j in range(12)]
    cells.raw = cells.copy()
    cells[:, :5].copy().write_h5ad(tmp_path / "cells.h5ad")
    backed, genes = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"), ["g9", "g2", "g11"]
    some = backed.raw[5:30, genes]  # an older AnnData keeps all the cells
    for raw, right in [
        (backed.raw, rows),
        (backed.raw[:, genes], rows[:, [9, 2, 11]]),
        (some, (rows[5:30] if some.n_obs < len(rows) else rows)[:, [9, 2, 11]]),
    ]:
        model = eigenpca.fit(raw, 2)
        assert_contract(model, right, 2)
        assert model.feature_names == tuple(raw.var_names)
        cut = backed.raw[7:9]
        right = cells[cut.obs_names]
        np.testing.assert_allclose(model.project(cut), model.project(right), atol=1e-4)
    backed.file.close()
