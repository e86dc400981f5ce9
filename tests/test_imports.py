"""The Python package's modules depend one way, and on NumPy alone until more is asked for."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "python" / "eigenpca"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """Imports inside functions and under TYPE_CHECKING count too."""
    path = MODULES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    found = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{source}.{alias.name}" for alias in node.names):
                found.add(name if name in MODULES or name == "eigenpca._core" else source)
    return found & MODULES.keys()


def test_the_import_graph_has_no_cycle():
    graph = {module: imported_by(module) for module in MODULES}
    order = list(TopologicalSorter(graph).static_order())  # raises, naming a cycle
    assert "eigenpca._dask_fit" in graph["eigenpca._fit"]
    assert sorted(order) == sorted(MODULES)


def test_reading_input_knows_nothing_of_models():
    inputs = {module for module in MODULES if module.startswith("eigenpca._inputs")}
    assert set().union(*map(imported_by, inputs)) - inputs == {"eigenpca._extras"}


def test_arrays_and_lists_need_numpy_alone():
    script = (
        "import sys, numpy; before = set(sys.modules); import eigenpca;"
        "eigenpca.fit([[1, 2], [3, 5]]).project([1, 2]);"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - sys.stdlib_module_names - {"numpy"} == {"eigenpca"}
