"""Each folder of the core includes only itself and those below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = ROOT / "cpp" / "src"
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


def files_with(pattern, names="*pp"):
    """Of the library and the bindings, comments aside."""
    folders = [SOURCES, ROOT / "cpp/include", ROOT / "python/bindings", ROOT / "python/eigenpca"]
    return [
        path.relative_to(ROOT)
        for folder in folders
        for path in folder.rglob(names)
        if re.search(pattern, re.sub("//.*", "", path.read_text("utf-8")))
    ]


@pytest.mark.parametrize("folder", sorted(path.name for path in SOURCES.iterdir() if path.is_dir()))
def test_a_folder_depends_one_way(folder):
    allowed = FROM_THE_BOTTOM[: FROM_THE_BOTTOM.index(folder) + 1]
    for source in (SOURCES / folder).rglob("*pp"):
        included = re.findall(r'#include "(\w+)/', source.read_text("utf-8"))
        assert set(included) <= set(allowed), source.name


@pytest.mark.parametrize("folder", ["model", "storage"])
def test_a_model_knows_no_solver(folder):
    for source in (SOURCES / folder).iterdir():
        assert '#include "solvers/' not in source.read_text("utf-8"), source.name


def test_only_the_platform_folder_calls_the_system():
    system = r"#include <(sys/\w+|unistd|pthread|sched|fcntl|windows|cpuid)\.h>"
    assert {path.parts[2] for path in files_with(system)} == {"platform"}


def test_extensions_that_msvc_lacks_stay_in_the_vector_kernels():
    """-Wpedantic finds those of the language; these it lets through."""
    found = files_with(
        r"__(builtin|attribute|is_same|int128|BYTE|PRETTY)|\basm\b|pragma GCC|\bM_PI"
    )
    guarded = {"errors.hpp", "processor.hpp", "container.hpp"}
    assert {path.name for path in found if path.parent.name != "vector"} == guarded


def test_long_double_is_only_ever_read():
    """It is no wider than double with MSVC, or on Apple silicon."""
    assert [path.name for path in files_with(r"long double|\d\.\d*L\b")] == ["cells.cpp"]
    assert [path.name for path in files_with("longdouble|float128", "*.py")] == ["frames.py"]


def test_the_vector_kernels_include_no_library():
    """Its templates would be merged with those compiled for other instruction sets."""
    for source in (SOURCES / "kernels" / "vector").iterdir():
        assert set(re.findall(r"#include <(.*)>", source.read_text("utf-8"))) <= {
            "immintrin.h",
            "arm_neon.h",
        }
