# For the scripts that build for other systems, from the project's root.

make .venv/has-cross
export PATH=$PWD/.venv/bin:$PATH CMAKE_GENERATOR=Ninja
unset CMAKE_CXX_COMPILER_LAUNCHER # Zig has a cache of its own
site_packages=$(python -c 'import site; print(site.getsitepackages()[0])')
openblas=$(grep '^scipy-openblas32' .venv/requirements.txt)

# Puts another system's CPython and OpenBLAS in a folder: fetch FOLDER CONDA_PLATFORM WHEEL_PLATFORM
fetch() {
  if [[ ! -d $1/python/conda-meta ]]; then
    hash micromamba || { echo "Install micromamba, which fetches CPython for $2." && exit 1; }
    CONDA_OVERRIDE_WIN=10 CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes \
      --prefix "$1/python" --platform "$2" --override-channels --channel conda-forge python=3.12
  fi
  uv pip install --quiet --python-platform "$3" --python-version 3.12 --target "$1/openblas" "$openblas"
  foreign=(-DOpenBLAS_DIR="$1/openblas/scipy_openblas32/lib/cmake/openblas")
}

# Sets `foreign` to what CMake must be told.
fetch_windows() {
  fetch "$PWD/build/windows" win-64 x86_64-pc-windows-msvc
  foreign+=(-DPython_INCLUDE_DIR="$PWD/build/windows/python/include"
            -DPython_LIBRARY="$PWD/build/windows/python/libs/python312.lib"
            -DPython_SOABI=cp312-win_amd64
            -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/toolchains/windows.cmake")
}
