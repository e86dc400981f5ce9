"""How well `solver="auto"` chooses: its time over that of the best solver named by hand.

The cost model's constants are tuned on one set of inputs, and judged on another.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import eigenpca
import numpy as np
import real
from datasets import falling, flat, word_counts
from machine import Machine
from numpy import float32, float64
from timing import in_turns

Inputs = dict[str, Callable[[], Any]]

TUNED: Inputs = {
    "falling 20000 x 600": lambda: falling(20_000, 600, float32),
    "falling 5000 x 1500": lambda: falling(5000, 1500, float64),
    "steep 6000 x 3000": lambda: falling(6000, 3000, float32, power=2),
    "flat 5000 x 1500": lambda: flat(5000, 1500, float32),
    "falling 800 x 20000": lambda: falling(800, 20_000, float64),
    "sparse 20000 x 1500": lambda: word_counts(20_000, 1500, 60),
    "camera patches": lambda: real.unit_patches("camera", 32, 4),
    "GPT-2 feed-forward weights": lambda: real.weights(
        "openai-community/gpt2", "h.5.mlp.c_fc.weight"
    ),
}
HELD_OUT: Inputs = {
    "falling 31000 x 900": lambda: falling(31_000, 900, float32),
    "falling 3001 x 3500": lambda: falling(3001, 3500, float64),
    "steep 9000 x 1100": lambda: falling(9000, 1100, float64, power=2),
    "flat 1300 x 9000": lambda: flat(1300, 9000, float32),
    "bytes 12000 x 2000": lambda: falling(12_000, 2000, np.uint8),
    "sparse 1200 x 30000": lambda: word_counts(1200, 30_000, 500),
    "source text": lambda: real.source_text(400),
    "astronaut patches": lambda: real.patches("astronaut", 20, 4),
    "GPT-2 tokens": real.gpt2_tokens,
}
COUNTS = [2, 20, 150]


def sweep(inputs: Inputs, label: str, machine: Machine) -> Iterator[tuple[str, str]]:
    """The SVD is left out: it is several times slower on every input here."""
    ratios = {}
    for name, make in inputs.items():
        X = make()
        for k in COUNTS:
            solvers = ["auto", "covariance" if X.shape[0] >= X.shape[1] else "gram", "krylov"]
            calls = {solver: partial(eigenpca.fit, X, k, solver=solver) for solver in solvers}
            timings = in_turns(calls, rounds=2, settle=0.01)
            # One that handed over to another was not forced, and does not count.
            forced = [s for s in solvers[1:] if timings[s].answer.report.solver == s] or solvers[1:]
            case = f"{name}, k={k}"
            ratios[case] = timings["auto"].seconds / min(timings[s].seconds for s in forced)
            times = [f"{s} {timing.seconds * 1e3:.0f} ms" for s, timing in timings.items()]
            route = [f"{a.method} ({a.precision})" for a in timings["auto"].answer.report.attempts]
            print(f"{case:36} {ratios[case]:.2f}", *times, *route, sep="  ", file=sys.stderr)
    worst = max(ratios, key=ratios.__getitem__)
    within = sum(ratio <= 1.3 for ratio in ratios.values())
    yield (
        f'`solver="auto"` over the best named solver, {label}',
        f"median {np.median(list(ratios.values())):.2f}x; "
        f"within 1.3x on {within} of {len(ratios)}; "
        f"worst {ratios[worst]:.2f}x ({worst})",
    )


SWEEPS = {
    "solvers": partial(sweep, HELD_OUT, "held-out inputs"),
    "solvers-tuned": partial(sweep, TUNED, "inputs tuned on"),
}
