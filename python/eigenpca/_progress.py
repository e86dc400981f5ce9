"""The `progress` argument as a callback."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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

        with ExitStack() as closing:
            bar: Any = None

            def advance(done: int, total: int | None) -> None:
                # A notebook's bar takes its length only when it is made or reset.
                nonlocal bar
                if bar is None:
                    bar = closing.enter_context(tqdm(total=total, unit=unit, unit_scale=True))
                elif total != bar.total and not bar.disable:
                    began, reached = bar.start_t, bar.n
                    bar.reset(total)
                    bar.start_t, bar.n, bar.last_print_n = began, reached, reached
                    bar.refresh()
                bar.update(done - bar.n)

            yield advance
    else:
        yield None
