"""This machine's arithmetic peak and memory bandwidth, on all its cores."""

import ctypes
import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

CORES = len(os.sched_getaffinity(0))
_PROCESSOR = Path("/proc/cpuinfo").read_text()
EXTENSIONS = [name for name in ("avx2", "avx512f", "avx512_vnni") if name in _PROCESSOR.split()]


class Machine:
    """Measured anew beside each workload: a shared machine's limits drift by the minute."""

    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "limits.so")
            source = Path(__file__).with_name("limits.cpp")
            flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
            subprocess.run(
                [os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True
            )
            self._library = ctypes.CDLL(str(library))
        self._library.multiply_add.restype = ctypes.c_double
        self._memory = np.ones((CORES, 2**26 // CORES))

    def flops(self, cores: int = CORES) -> float:
        """Float64 operations a second."""

        def work(_: int) -> float:
            sink = ctypes.c_double()
            return self._library.multiply_add(ctypes.c_int64(20_000_000), ctypes.byref(sink))

        return _rate(work, cores)

    def bandwidth(self) -> float:
        """Bytes read a second."""

        def work(core: int) -> float:
            own = self._memory[core]
            self._library.read_memory(ctypes.c_void_p(own.ctypes.data), ctypes.c_size_t(own.nbytes))
            return own.nbytes

        return _rate(work, CORES)


def description() -> str:
    found = re.search(r"model name\s*: (.*)", _PROCESSOR)
    name = found[1] if found else platform.machine()
    return f"{CORES} cores of {name} (vector extensions: {', '.join(EXTENSIONS) or 'none in use'})"


def _rate(work: Callable[[int], float], cores: int) -> float:
    with ThreadPoolExecutor(cores) as pool:
        start = time.perf_counter()
        return sum(pool.map(work, range(cores))) / (time.perf_counter() - start)
