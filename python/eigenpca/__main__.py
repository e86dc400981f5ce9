"""`python -m eigenpca --cmake-dir` says where the C++ library is, for `find_package(eigenpca)`."""

import argparse
from pathlib import Path

from . import _core

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m eigenpca")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--version", action="version", version=_core.version)
    choice.add_argument(
        "--cmake-dir", action="store_true", help="print the value for CMake's eigenpca_DIR"
    )
    parser.parse_args()
    # The library is beside the extension, which an editable install keeps apart from this file.
    print(Path(_core.__file__).parent / "lib" / "cmake" / "eigenpca")
