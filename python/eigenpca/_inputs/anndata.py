"""AnnData, whose X holds the cells and whose var_names label the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .kinds import Kind, classify, is_a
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
    if is_a(given, "anndata", "Raw") and given._adata.isbacked:
        return _from_backed_raw(name, given, order), labels
    if (X := given.X) is None:
        raise ValueError(f"{name}.X is None; pass one of {name}.layers or {name}.obsm")
    if order is None:
        return X, labels
    if classify(X) is Kind.SLICED:
        return Selection(X, np.arange(X.shape[0]), np.array(order)), labels
    return X[:, order], labels


def _from_backed_raw(name: str, raw: Any, order: list[int] | None) -> Any:
    """Its X has every gene whichever were selected, so those are found by their names."""
    owner = raw._adata
    whole = (owner._adata_ref if owner.is_view else owner).raw
    rows, columns = np.arange(whole.shape[0]), np.arange(whole.shape[1])
    if not raw.var_names.equals(whole.var_names):
        if not whole.var_names.is_unique:
            raise ValueError(
                f"{name} selects among genes whose names repeat; call to_memory() first"
            )
        columns = whole.var_names.get_indexer(raw.var_names)
    elif order is None and not owner.is_view:
        return whole.X
    rows = rows[owner._oidx] if owner.is_view else rows
    return Selection(whole.X, rows, columns if order is None else columns[order])
