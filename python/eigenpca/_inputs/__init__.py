"""What users hold, turned into what the core reads. Nothing here knows of models.

`classify` tells the kinds of input apart, and each kind has a file. `table` reads any of them
whole, and `pieces` a part at a time. The files that import another library (`dask`, `frames` and
their like) are imported when the first such input arrives.
"""

from .kinds import Kind, classify
from .tables import Reading, Table, per_feature, table

__all__ = ["Kind", "Reading", "Table", "classify", "per_feature", "table"]
