"""How well `solver="auto"` chooses: its time over that of the best solver named by hand."""

import sys
from collections.abc import Iterator
from functools import partial

import datasets
import eigenpca
import numpy as np
from machine import Machine
from timing import in_turns

SHAPES = [(100_000, 100), (20_000, 600), (5000, 1500), (6000, 3000), (800, 20_000), (2500, 8000)]
COUNTS = [2, 20, 100, 400]
SPECTRA = {
    "falling": datasets.falling,
    "steep": partial(datasets.falling, power=2),
    "flat": datasets.flat,
}


def sweep(machine: Machine) -> Iterator[tuple[str, str]]:
    """The SVD is left out: it is several times slower on every shape here."""
    ratios = {}
    for index, (n, d) in enumerate(SHAPES):
        for offset, (spectrum, make) in enumerate(SPECTRA.items()):
            X = make(n, d, (np.float32, np.float64)[(index + offset) % 2])
            for k in (k for k in COUNTS if k < min(n, d)):
                names = ["auto", "covariance" if n >= d else "gram", "krylov"]
                calls = {name: partial(eigenpca.fit, X, k, solver=name) for name in names}
                timings = in_turns(calls, rounds=3, settle=0.03)
                case = f"{n} x {d} {X.dtype}, {spectrum}, k={k}"
                ratios[case] = timings["auto"].seconds / min(
                    timings[name].seconds for name in names[1:]
                )
                times = [f"{name} {t.seconds * 1e3:.0f} ms" for name, t in timings.items()]
                print(f"{case:42} {ratios[case]:.2f}", *times, sep="  ", file=sys.stderr)
    worst = max(ratios, key=ratios.__getitem__)
    within = sum(ratio <= 1.3 for ratio in ratios.values())
    yield (
        '`solver="auto"` over the best named solver',
        f"median {np.median(list(ratios.values())):.2f}x; "
        f"within 1.3x on {within} of {len(ratios)}; "
        f"worst {ratios[worst]:.2f}x ({worst})",
    )
