"""Pictures of a model, drawn with matplotlib (the extra `plot`).

Each function draws on `ax`, or on a new figure if there is none, and returns the axes. Rows may be
an array, a sparse matrix or a data frame. Names and labels are shown as they are, never as markup.
"""

from .._extras import extra

with extra("plot"):
    from ._correlations import correlations
    from ._images import images
    from ._loadings import loadings
    from ._outliers import outliers
    from ._plane import axes, projection
    from ._scores import biplot, scores
    from ._scree import scree

__all__ = [
    "axes",
    "biplot",
    "correlations",
    "images",
    "loadings",
    "outliers",
    "projection",
    "scores",
    "scree",
]
