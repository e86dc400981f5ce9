"""Races eigenpca against its peers, and writes the results into docs/performance.md.

python bench/run.py [WORKLOAD ...]

With no names it runs all but the opt-in ones, and draws the chart. It needs Linux.
"""

import sys
import warnings
from functools import partial
from importlib.metadata import version

import analyses
import calls
import from_cpp
import hard_inputs
import machine
import ratios
import report
import solvers
import sources
import workloads
from peers import OURS
from timing import Timing, in_turns

# A peer whose singular values are further off than this has not done the job.
WORST_ERROR = 0.1
PEERS = ["numpy", "scipy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu", "dask-ml"]

RACES = workloads.DEFAULT | workloads.OPT_IN
RATIOS = ratios.DEFAULT | ratios.OPT_IN | solvers.SWEEPS
# The other workloads: the table that each fills, and what makes its rows.
TABLES = {name: ("ratios", rows) for name, rows in RATIOS.items()}
TABLES["hard-inputs"] = ("hard-inputs", hard_inputs.rows)
TABLES["calls"] = ("calls", calls.rows)
TABLES["analyses"] = ("analyses", partial(calls.rows, calls=analyses.CALLS))
TABLES["sources"] = ("sources", sources.rows)
TABLES["million-cells"] = ("sources", sources.million_cells)
TABLES["cpp"] = ("cpp", from_cpp.rows)


def _entry(timing: Timing, error: float) -> str:
    return f"{report.duration(timing.seconds)}, {error:.0e}, {timing.extra_bytes / 1e6:.0f} MB"


def run_race(name: str, limits: machine.Machine) -> tuple[float, str]:
    race = RACES[name]()
    flops, bandwidths = [], []

    def measure_machine() -> None:
        flops.append(limits.flops())
        bandwidths.append(limits.bandwidth())

    timings = in_turns(race.calls, 5, measure_machine)
    errors = {who: race.error_of(timing.answer) for who, timing in timings.items()}
    ours = timings.pop(OURS)
    order = sorted(timings, key=lambda who: timings[who].seconds)
    rival = min(order, key=lambda who: errors[who] > WORST_ERROR)
    ratio = timings[rival].seconds / ours.seconds
    operations, moved = race.work_of(ours.answer)
    least, limit = max((operations / max(flops), "arithmetic"), (moved / max(bandwidths), "memory"))
    row = [
        name,
        race.data,
        report.ratio_text(ratio),
        _entry(ours, errors[OURS]),
        f"{least / ours.seconds:.0%} of {limit}",
        "<br>".join(f"{who}: {_entry(timings[who], errors[who])}" for who in order),
    ]
    print(*row, sep=" | ", flush=True)
    report.update_table("races", [row])
    return ratio, rival


def describe(limits: machine.Machine) -> str:
    flops = max(limits.flops() for _ in range(20))
    bandwidth = max(limits.bandwidth() for _ in range(20))
    return (
        f"Measured on {machine.description()}, which reached {flops / 1e9:.0f} GFLOP/s in float64 "
        f"and read {bandwidth / 1e9:.0f} GB/s.\n"
        f"Peers: {', '.join(f'{peer} {version(peer)}' for peer in PEERS)}."
    )


def main(names: list[str]) -> None:
    known = [*RACES, *TABLES]
    if unknown := set(names) - set(known):
        sys.exit(f"unknown: {', '.join(unknown)}; the workloads are {', '.join(known)}")
    warnings.simplefilter("ignore")
    limits = machine.Machine()
    speedups = {}
    for name in names or [
        *workloads.DEFAULT,
        "calls",
        "analyses",
        "sources",
        "cpp",
        *ratios.DEFAULT,
    ]:
        if name in RACES:
            speedups[name] = run_race(name, limits)
            continue
        table, rows = TABLES[name]
        for row in rows(limits):
            print(*row, sep=" | ", flush=True)
            report.update_table(table, [row])
    if not names:
        report.set_text("machine", describe(limits))
        report.draw(speedups)


if __name__ == "__main__":
    main(sys.argv[1:])
