"""Combining the results of Dask's tasks in a tree, on whatever scheduler is active."""

from collections.abc import Callable
from typing import Any

from dask.base import compute, get_scheduler
from dask.callbacks import Callback as LocalCallback
from dask.delayed import delayed

_COMBINED_AT_ONCE = 4


def cluster() -> Any:
    """The client, if the active scheduler is one."""
    return getattr(get_scheduler(), "__self__", None)


def reduced(
    leaves: list[Any],
    combine: Callable[[list[Any], int], Any],
    threads: int,
    marks: list[Any],
    count: Callable[[int], None],
) -> Any:
    """`count` is given the result of each of the `marks`, as it comes.

    A cluster tells of finished tasks through futures, and local schedulers through callbacks.
    """
    level = leaves
    while len(level) > 1:
        level = [
            delayed(combine)(level[first : first + _COMBINED_AT_ONCE], threads)
            for first in range(0, len(level), _COMBINED_AT_ONCE)
        ]
    if not marks:
        return level[0].compute()
    if (client := cluster()) is not None:
        from distributed import as_completed

        result, *futures = client.compute([level[0], *marks])
        try:
            for future in as_completed(futures):
                count(future.result())
            return result.result()
        finally:
            # After Ctrl-C, the traceback would keep the futures alive and the cluster at work.
            client.cancel([result, *futures])
    keys = {mark.key for mark in marks}
    with LocalCallback(posttask=lambda key, value, *_: count(value) if key in keys else None):
        return compute(level[0], *marks)[0]
