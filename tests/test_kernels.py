"""Every kernel set, on sizes that do not fill a tile, a panel or a block.

A process picks its set once, so each set gets a child that runs this file's `sweep`.
"""

import itertools
import platform
from pathlib import Path

import numpy as np
import pytest
from child import run
from reference import assert_projection, assert_recovery, checked_fit

# From the narrowest to the widest. A processor that runs one runs those before it.
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
SETS = ["portable", "neon"] if IS_ARM else ["portable", "avx2", "avx512"]

# Around a vector, a panel and a block of rows; then wide enough for threads to share their totals,
# long enough for float32 products, and with Lanczos.
SHAPES = [
    *[
        (n, d)
        for n, d in zip([2, 7, 255, 257, 30, 513, 1025], [1, 3, 9, 17, 23, 25, 49], strict=True)
    ],
    *[(3, 7), (13, 257), (49, 515)],
    *[(2201, 97), (97, 2203), (519, 515)],
]


def sweep():
    rng = np.random.default_rng(19)
    variants = itertools.cycle(
        itertools.product(["auto", "svd", "krylov", "auto", "auto"], [1, 3], [False, False, True])
    )
    for (n, d), dtype, order in itertools.product(SHAPES, ["f8", "f4", "u1", "i1"], "CF"):
        # Stepping by a number prime to the cycle's length gives every type and order each variant.
        solver, threads, weighted = next(itertools.islice(variants, 6, None))
        X = (20 + rng.random((n, d)) * np.geomspace(100, 9, d)).astype(dtype, order=order)
        weights = 1 + rng.random(n) if weighted else None
        k = min(n, d, 1 + rng.integers(30))
        model = checked_fit(
            X, k, solver=solver, threads=threads, weights=weights, scale=weighted, whiten=weighted
        )
        for rows in (X[-1:], X[-101:]):
            assert_projection(model, rows)
            assert_recovery(model, np.asarray(model.project(rows), order=order))
    return model.report.kernels


def kernels_in_child(code, name):
    prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    return run(prelude + code, EIGENPCA_KERNELS=name, OPENBLAS_NUM_THREADS="1").strip()


@pytest.fixture(scope="module")
def widest():
    return kernels_in_child("import eigenpca; print(eigenpca.fit([[1], [2]]).report.kernels)", "")


@pytest.mark.parametrize("name", SETS)
def test_each_set_keeps_the_contract(widest, name):
    if SETS.index(name) > SETS.index(widest):
        pytest.skip(f"this processor does not run {name}")
    assert kernels_in_child("import test_kernels; print(test_kernels.sweep())", name) == name


def test_an_unknown_set_is_refused_with_those_that_run(widest):
    code = "import eigenpca\ntry: eigenpca.fit([[1], [2]])\nexcept ValueError as e: print(e)"
    message = kernels_in_child(code, "sse9")
    assert '"sse9"' in message
    assert message.endswith(", ".join(SETS[: SETS.index(widest) + 1]))
