"""Runs code in an interpreter of its own, where a crash or a hang fails one test alone."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

PATIENCE = 120

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# Run in every child. The alarm ends any fork of it that hangs. `status` reads memory and threads:
# the peak that getrusage gives would include the parent's, from before the exec.
_PRELUDE = f"""
import os, signal
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=lambda: signal.alarm({PATIENCE}))

def status(name):
    with open("/proc/self/status") as lines:
        _, number, *unit = next(line for line in lines if line.startswith(name + ":")).split()
    return int(number) * (1024 if unit else 1)
"""


@contextmanager
def started(code, *arguments, **environment):
    """The running child, which is ended on leaving. Only the given limits on threads reach it."""
    inherited = {key: value for key, value in os.environ.items() if "_NUM_THREADS" not in key}
    with subprocess.Popen(
        [
            sys.executable,
            "-u",
            "-X",
            "utf8",
            "-c",
            _PRELUDE + textwrap.dedent(code),
            *map(str, arguments),
        ],
        env=inherited | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def run(code, *arguments, patience=PATIENCE, **environment):
    """What the code prints. It must end in time, and without an error."""
    with started(code, *arguments, **environment) as process:
        printed, complaints = process.communicate(timeout=patience)
    assert process.returncode == 0, f"status {process.returncode}\n{printed}\n{complaints}"
    return printed
