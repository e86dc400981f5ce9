"""The manual's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import eigenpca
import numpy as np
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), flags=re.M | re.S)


# tests/heavy runs the recipes.
LIGHT = [page for page in PAGES if snippets(page) and page.name != "recipes.md"]


@pytest.mark.parametrize("page", LIGHT, ids=lambda p: p.name)
def test_the_snippets_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    eigenpca.fit(np.eye(3), 2).save("model.pca")  # for the pages that read one
    names = {}
    for snippet in snippets(page):
        exec(compile(snippet, page.name, "exec"), names)
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), flags=re.M)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


def test_the_reference_names_everything_public():
    text = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("python.md", "large-data.md")
    )
    members = [*dir(eigenpca.Model), *dir(eigenpca.Accumulator), *eigenpca.Report._fields]
    public = [name for name in [*eigenpca.__all__, *members] if not name.startswith("_")]
    assert [name for name in public if name.lower() not in text.lower()] == []
