"""The recipes run. They need scanpy and faiss."""

import pytest
from test_docs import ROOT, snippets


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # those libraries' own, on import
def test_the_recipes_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in snippets(ROOT / "docs" / "recipes.md"):
        exec(compile(snippet, "recipes.md", "exec"), names)
    assert names["adata"].obsm["X_pca"].shape == (500, 20)
