"""Builds bench/cpp against the installed library, and runs it."""

import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from machine import Machine
from report import duration, ratio_text


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def rows(machine: Machine) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        _output(
            *("cmake", "-S", Path(__file__).with_name("cpp"), "-B", folder, "-G", "Ninja"),
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DCMAKE_PREFIX_PATH={site.getsitepackages()[0]}/cmeel.prefix",
            f"-Deigenpca_DIR={_output(sys.executable, '-m', 'eigenpca', '--cmake-dir')}",
        )
        _output("cmake", "--build", folder)
        lines = _output(Path(folder, "calls")).splitlines()
    for line in lines:
        name, ours, by_hand = line.split("\t")
        ratio = ratio_text(float(by_hand) / float(ours))
        yield name, ratio, duration(float(ours)), duration(float(by_hand))
