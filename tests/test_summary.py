"""A long table of variances loses its middle."""

from xml.etree import ElementTree

import eigenpca
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("k", "numbers"), [(25, range(1, 26)), (200, [*range(1, 16), None, *range(196, 201)])]
)
def test_text_and_html_show_the_same_rows(k, numbers):
    summary = eigenpca.fit_covariance(np.diag(np.arange(k) + 1.0)).summary()
    rows = [line.split() for line in summary.splitlines()[1:]]
    assert [row[0] for row in rows] == [f"PC{number}" if number else "..." for number in numbers]
    assert rows[-1][1::2] == ["1.0000", "100.00%"]
    table = ElementTree.fromstring(summary._repr_html_())
    assert [[cell.text for cell in row] for row in table.find("tbody")] == rows
