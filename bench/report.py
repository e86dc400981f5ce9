"""Writes results into the tables of the docs, and draws the README's chart."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def ratio_text(ratio: float) -> str:
    return f"**{ratio:.2f}x**" if ratio >= 1 else f"**{ratio:.2f}x, a loss**"


def update_table(name: str, rows: Sequence[Sequence[str]]) -> None:
    """Replaces the rows that have the same first cell, and appends the others."""

    def updated(old: str) -> str:
        lines = {line.split("|")[1].strip(): line for line in old.strip().splitlines()}
        lines |= {row[0]: f"| {' | '.join(row)} |" for row in rows}
        return "\n".join(lines.values())

    _rewrite(name, updated)


def set_text(name: str, text: str) -> None:
    _rewrite(name, lambda _: text)


def _rewrite(name: str, change: Callable[[str], str]) -> None:
    between = rf"(?<=<!-- {name} -->\n)(.*?)(?=\n<!-- end -->)"
    for page in DOCS.glob("*.md"):
        text, count = re.subn(between, lambda old: change(old[0]), page.read_text(), flags=re.S)
        if count:
            page.write_text(text)


def draw(speedups: dict[str, tuple[float, str]]) -> None:
    """One bar a workload, from 1x: a loss points left."""
    figure = Figure(figsize=(7, 0.27 * len(speedups) + 0.9), layout="constrained")
    axes = figure.subplots()
    ratios = [ratio for ratio, _ in speedups.values()]
    colours = ["#2a6fb0" if ratio >= 1 else "#c4452d" for ratio in ratios]
    axes.barh(list(speedups), [ratio - 1 for ratio in ratios], left=1, color=colours)
    for place, (ratio, rival) in enumerate(speedups.values()):
        axes.text(max(ratio, 1) * 1.03, place, f"{ratio:.1f}x  {rival}", va="center", size=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(*ratios, 1) * 0.9, max(ratios) * 2.5), ymargin=0.01)
    ticks = [
        tick for tick in (0.5, 1, 2, 5, 10, 20, 50) if min(*ratios, 1) <= tick <= 2 * max(ratios)
    ]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel("eigenpca's speed over that of the fastest peer, approximate ones included")
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)
