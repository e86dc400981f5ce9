"""What users hold, turned into what the core reads. Nothing here knows of models.

`classify` tells the kinds of input apart, and each kind has a file. Those that import another
library (`dask`, `frames`, `frame_results`) are imported when the first such input arrives.
"""

from .kinds import READ_BY_SLICES, Kind, classify
from .tables import Table, table

__all__ = ["READ_BY_SLICES", "Kind", "Table", "classify", "table"]
