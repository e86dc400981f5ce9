"""Rows in files, batches and Dask arrays, beside the same rows in memory."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import dask.array
import h5py
import numpy as np
import scipy.sparse
from datasets import falling, word_counts
from eigenpca import fit
from machine import Machine
from report import duration
from timing import in_turns

Row = tuple[str, ...]


def _beside_memory(
    label: str, ours: Callable[[], Any], in_memory: Callable[[], Any], rounds: int = 3
) -> Row:
    timings = in_turns({"ours": ours, "memory": in_memory}, rounds)
    own, ratio = timings["ours"], timings["ours"].seconds / timings["memory"].seconds
    passes, extra = str(own.answer.report.passes), f"{own.extra_bytes / 1e6:.0f} MB"
    return label, f"{ratio:.2f}x", duration(own.seconds), passes, extra


def rows(machine: Machine) -> Iterator[Row]:
    """A file's yardstick is to read it whole, and then to fit."""
    with tempfile.TemporaryDirectory() as folder, h5py.File(Path(folder, "X.h5"), "w") as file:
        for n, d, k, compression in [
            (150_000, 384, 24, None),
            (60_000, 384, 24, "lzf"),
            (12_000, 5000, 16, None),
            (600, 100_000, 16, None),
        ]:
            X = falling(n, d, np.float32)
            chunks = compression and (256, d)
            stored = file.create_dataset(f"{n}", data=X, compression=compression, chunks=chunks)
            label = f"HDF5{', compressed' if compression else ''}: {n:,} x {d:,} float32, k={k}"
            yield _beside_memory(
                label, partial(fit, stored, k), lambda stored=stored, k=k: fit(stored[:], k)
            )
    tall = falling(80_000, 384, np.float32)
    for size in (64, 5000):
        batches = np.split(tall, len(tall) // size)
        label = f"Batches of {size:,}: 80,000 x 384 float32, k=24"
        yield _beside_memory(
            label, lambda batches=batches: fit(iter(batches), 24), partial(fit, tall, 24)
        )
    for label, X, chunks, k in [
        ("80,000 x 384 float32", tall, (10_000, -1), 24),
        ("600 x 100,000 float32", falling(600, 100_000, np.float32), (-1, 10_000), 16),
        ("60,000 x 20,000 sparse", word_counts(60_000, 20_000, 200), (10_000, -1), 30),
    ]:
        source = dask.array.from_array(X, chunks, asarray=False, name=False)
        yield _beside_memory(
            f"Dask's threads: {label}, k={k}", partial(fit, source, k), partial(fit, X, k)
        )


def million_cells(machine: Machine) -> Iterator[Row]:
    """It needs 5 GB of disk and 10 GB of memory."""
    import scanpy

    # No two copies are alike: each has its own counts.
    part, random = word_counts(100_000, 30_000, 565), np.random.default_rng(0)
    X = scipy.sparse.vstack([part] * 10, format="csr")
    for values in np.array_split(X.data, 100):
        values *= 0.5 + random.random(len(values), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        for cells in (X[:50_000], X):
            anndata.AnnData(cells).write_h5ad(path := Path(folder, "cells.h5ad"))
            backed = anndata.read_h5ad(path, backed="r")
            size = f"{cells.shape[0]:,} x 30,000, {cells.nnz / 1e6:.0f} million entries"
            label = f"Backed AnnData: {size}, k=50"
            yield _beside_memory(label, partial(fit, backed, 50), partial(fit, cells, 50), 1)
            if cells is not X:
                calls = {
                    "ours": partial(fit, backed, 50),
                    "scanpy": partial(scanpy.pp.pca, cells, 50),
                }
                ours, theirs = (timing.seconds for timing in in_turns(calls, 1).values())
                yield (
                    f"The same beside scanpy's `pp.pca` in memory, which takes {duration(theirs)}",
                    f"{ours / theirs:.2f}x",
                    duration(ours),
                    "",
                    "",
                )
            backed.file.close()
