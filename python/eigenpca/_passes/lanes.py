"""Runs passes over chunks that this thread reads, while other threads work on the last ones."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .. import _core
from .cuts import applied


class Lanes:
    """Each pass goes back the way that the last one came, so it begins with chunks still in hand.

    The lanes share the threads, but for a pass's last chunk, which has no other to follow it.
    """

    def __init__(self, read: Callable[[int], Any], first: Any, lanes: int, threads: int) -> None:
        self._pool = ThreadPoolExecutor(lanes)
        self._read, self._first = read, first
        self._lanes, self._threads = lanes, threads or _core.default_threads()
        self._recent: dict[int, Any] = {}  # from the oldest on
        self._goes_back = False

    def run(self, work: _core.Pass, count: Callable[[int], None]) -> _core.Partial:
        indices = work.chunks()
        if len(indices) > 1:
            indices = indices[::-1] if self._goes_back else indices
            self._goes_back = not self._goes_back
        total = _core.Partial()
        pending: deque[tuple[int, Future[_core.Partial]]] = deque()
        for index in indices:
            is_last = index == indices[-1]
            threads = self._threads if is_last else -(-self._threads // self._lanes)
            pending.append(
                (index, self._pool.submit(applied, work, index, self._cells(index), threads))
            )
            while len(pending) > (0 if is_last else self._lanes):
                done, future = pending.popleft()
                total.take(future.result(), self._threads)
                count(done)
        return total

    def close(self) -> None:
        self._pool.shutdown()

    def _cells(self, index: int) -> Any:
        if index == 0:
            return self._first
        cells = self._recent.pop(index, None)
        if len(self._recent) > self._lanes:
            del self._recent[next(iter(self._recent))]
        self._recent[index] = self._read(index) if cells is None else cells
        return self._recent[index]
