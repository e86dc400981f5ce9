"""Checks an installed eigenpca that has only NumPy beside it: it fits, and is packaged whole."""

import sys
from importlib import metadata, util
from pathlib import Path

import eigenpca
import numpy as np

package = Path(eigenpca.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed copy"
assert util.find_spec("scipy_openblas32") is None, "OpenBLAS must come from the wheel"

X = np.random.default_rng(0).normal(size=(500, 40))
model = eigenpca.fit(X)
expected = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
np.testing.assert_allclose(model.singular_values, expected, rtol=1e-9)
np.testing.assert_allclose(model.recover(model.project(X)), X, atol=1e-9)

assert eigenpca.__version__ == metadata.version("eigenpca")
assert [need for need in metadata.requires("eigenpca") if "extra" not in need] == ["numpy>=1.26"]
assert any(package.rglob("*_openblas.*"))
names = {file.name for file in metadata.files("eigenpca")}
assert {"LICENSE", "Eigen.txt", "OpenBLAS.txt", "pybind11.txt", "py.typed", "_core.pyi"} <= names
print(f"eigenpca {eigenpca.__version__} in {sys.prefix}: {model.report}")
