"""The `progress` argument as a callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import NoneType
from typing import Any

import numpy as np

from ._extras import extra

Callback = Callable[[int, Any], object]
"""Takes (done, total). The total is None where it is not known."""


@contextmanager
def reporting(progress: bool | Callback | None, unit: str = " rows") -> Iterator[Callback | None]:
    if callable(progress):
        yield progress
    elif not isinstance(progress, (bool, np.bool_, NoneType)):
        raise TypeError(f"progress must be True, False or a function, not {progress!r}")
    elif progress:
        with extra("progress"):
            from tqdm.auto import tqdm

        with tqdm(unit=unit, unit_scale=True) as bar:

            def advance(done: int, total: int | None) -> None:
                bar.total = total
                bar.update(done - bar.n)

            yield advance
    else:
        yield None
