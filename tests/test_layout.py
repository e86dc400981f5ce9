"""Each folder of the core includes only itself and those below it."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent.parent / "cpp" / "src"
FROM_THE_BOTTOM = [
    "eigenpca",
    "base",
    "platform",
    "kernels",
    "linalg",
    "lanczos",
    "input",
    "passes",
    "solvers",
    "model",
    "stream",
    "storage",
    "api",
]


@pytest.mark.parametrize("folder", sorted(path.name for path in SOURCES.iterdir() if path.is_dir()))
def test_a_folder_depends_one_way(folder):
    allowed = FROM_THE_BOTTOM[: FROM_THE_BOTTOM.index(folder) + 1]
    for source in (SOURCES / folder).rglob("*pp"):
        included = re.findall(r'#include "(\w+)/', source.read_text())
        assert set(included) <= set(allowed), source.name


@pytest.mark.parametrize("folder", ["model", "storage"])
def test_a_model_knows_no_solver(folder):
    for source in (SOURCES / folder).iterdir():
        assert '#include "solvers/' not in source.read_text(), source.name


def test_only_the_platform_folder_calls_the_system():
    system = re.compile(r"#include <(sys/\w+|unistd|pthread|sched|fcntl)\.h>|__builtin_cpu")
    callers = {path.parent.name for path in SOURCES.rglob("*pp") if system.search(path.read_text())}
    assert callers == {"platform"}


def test_the_vector_kernels_include_no_library():
    """Its templates would be merged with those compiled for other instruction sets."""
    for source in (SOURCES / "kernels" / "vector").iterdir():
        assert set(re.findall(r"#include <(.*)>", source.read_text())) <= {"immintrin.h"}
