"""eigenpca against itself: what an option, a layout, a core or more rows cost."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datasets
import numpy as np
import sklearn.decomposition
from eigenpca import fit
from machine import CORES, Machine
from timing import in_turns

Row = tuple[str, str]


def _over_plain(
    label: str, plain: Callable[[], Any], others: dict[str, Callable[[], Any]]
) -> Iterator[Row]:
    timings = in_turns({"": plain, **others}, rounds=7)
    for name in others:
        yield f"{label}: {name}", f"{timings[name].seconds / timings[''].seconds:.2f}x the time"


def options(machine: Machine) -> Iterator[Row]:
    for label, X, k in [
        ("embeddings", datasets.falling(100_000, 768, np.float32), 128),
        ("tall", datasets.falling(2_000_000, 32, np.float64), 8),
        ("images", datasets.falling(70_000, 784, np.uint8), 50),
        ("wide", datasets.falling(500, 50_000, np.float64), 20),
    ]:
        weights = 1.0 + np.arange(len(X)) % 3
        others = {
            "Fortran order": partial(fit, np.asfortranarray(X), k),
            "`scale=True`": partial(fit, X, k, scale=True),
            "`weights`": partial(fit, X, k, weights=weights),
        }
        yield from _over_plain(label, partial(fit, X, k), others)


def scaling(machine: Machine) -> Iterator[Row]:
    X = datasets.falling(100_000, 768, np.float32)
    peaks: list[tuple[float, float]] = []
    calls = {
        "all": partial(fit, X, 128),
        "one core": partial(fit, X, 128, threads=1),
        "a tenth": partial(fit, X[:10_000], 128),
    }
    timings = in_turns(calls, 9, lambda: peaks.append((machine.flops(1), machine.flops())))
    seconds = {name: timing.seconds for name, timing in timings.items()}
    one, every = np.max(peaks, axis=0)
    gain = seconds["one core"] / seconds["all"]
    yield (
        f"embeddings: {CORES} cores over one",
        f"{gain:.2f}x (bare arithmetic: {every / one:.2f}x)",
    )
    yield "embeddings: ten times the rows", f"{seconds['all'] / seconds['a tenth']:.1f}x the time"


def rank_deficient(machine: Machine) -> Iterator[Row]:
    X = datasets.like_digits(5000)
    full = sklearn.decomposition.PCA(svd_solver="full")
    timings = in_turns({"ours": partial(fit, X), "full": partial(full.fit, X)})
    ratio = timings["full"].seconds / timings["ours"].seconds
    yield (
        "5,000 x 784 rank-deficient bytes, all components",
        f"{ratio:.1f}x scikit-learn's full SVD",
    )


def long_stream(machine: Machine) -> Iterator[Row]:
    """30 GB from a generator, which goes round and round half a gigabyte of rows."""
    full_rank = datasets.falling(500_000, 256, np.float32)
    deficient = full_rank - full_rank.mean(axis=1, keepdims=True)
    for label, X in ("full rank", full_rank), ("rank-deficient", deficient):
        laps = round(30e9 / X.nbytes)
        batches = np.split(X, len(X) // 5000)
        calls = {
            "memory": partial(fit, X, 32),
            "stream": lambda batches=batches, laps=laps: fit(iter(batches * laps), 32),
        }
        timings = in_turns(calls)
        ratio = timings["stream"].seconds / laps / timings["memory"].seconds
        yield (
            f"30 GB stream, 256 wide, {label}, k=32",
            f"{ratio:.2f}x the time a row, in {timings['stream'].extra_bytes / 1e6:.0f} MB",
        )


DEFAULT = {"options": options, "scaling": scaling, "rank-deficient": rank_deficient}
OPT_IN = {"long-stream": long_stream}
