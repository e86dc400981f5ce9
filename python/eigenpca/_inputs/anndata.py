"""AnnData, whose X holds the cells and whose var_names label the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .kinds import Kind, classify
from .labels import ColumnLabels, Match, arranged
from .sliced import Selection


def in_order(
    name: str, given: Any, expected: Sequence[str], match: Match
) -> tuple[Any, ColumnLabels | None]:
    """Its cells, still unread, and their labels, in the expected order."""
    genes = ColumnLabels(given.var_names.tolist(), given.var_names.names)
    order, labels = arranged(name, genes, expected, match)
    if getattr(given, "isbacked", False) and given.is_view:
        # Such a view's X reads the file whole, and it cannot be sliced further.
        whole = given._adata_ref.X
        rows, columns = np.arange(whole.shape[0]), np.arange(whole.shape[1])
        rows, columns = rows[given._oidx], columns[given._vidx]
        return Selection(whole, rows, columns if order is None else columns[order]), labels
    if (X := given.X) is None:
        raise ValueError(f"{name}.X is None; pass one of {name}.layers or {name}.obsm")
    if order is None:
        return X, labels
    if classify(X) is Kind.SLICED:
        return Selection(X, np.arange(X.shape[0]), np.array(order)), labels
    return X[:, order], labels
