"""What the installed package offers to C++ users. `.ci/wheel` links programs against it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def output_of(*command):
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture(scope="module")
def cmake_dir():
    return Path(output_of(sys.executable, "-m", "eigenpca", "--cmake-dir"))


def test_cmake_dir_holds_the_package_with_its_headers(cmake_dir):
    prefix = cmake_dir.parents[2]
    assert (cmake_dir / "eigenpcaConfig.cmake").is_file()
    assert (prefix / "include/eigenpca/eigenpca.hpp").is_file()
    assert (prefix / "include/eigen3/Eigen/Core").is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_library_exports_only_what_the_public_headers_declare(cmake_dir):
    library = cmake_dir.parents[1] / "libeigenpca.so"
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    headers = "".join(path.read_text("utf-8") for path in (ROOT / "cpp/include/eigenpca").iterdir())
    free = re.findall(r"^EIGENPCA_API \w+ (\w+)\(", headers, re.MULTILINE)
    classes = re.findall(r"^class (\w+) \{(?:(?!^\};).)*?EIGENPCA_API", headers, re.M | re.S)
    public = {*free, *classes, *re.findall(r"class EIGENPCA_EXCEPTION (\w+)", headers)}
    owner = re.compile(r"\w+ \w (?:[a-z ]+ for )?eigenpca::(\w+)")
    assert {match[1] if (match := owner.match(line)) else line for line in symbols} == public


def test_the_guide_shows_only_code_that_the_examples_compile():
    def words(text):
        return " ".join(text.split())

    examples = words(
        "".join(path.read_text("utf-8") for path in (ROOT / "cpp/examples").glob("*.cpp"))
    )
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/cpp.md").read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        assert words(block) in examples
