"""Methods that fit many times over."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from . import _arguments, _core, _inputs
from ._inputs.gaps import Gapped
from ._model import Floats
from ._progress import Callback, reporting


def parallel_analysis(
    X: Any,
    *,
    scale: bool = False,
    alpha: float = 0.05,
    n_shuffles: int = 99,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | Callback = False,
) -> int:
    """How many leading components stand out from noise; may be 0.

    Each column of X is shuffled on its own, `n_shuffles` times. A component counts while its
    variance, and that of all before it, beats its like in the shuffles at the level `alpha`
    (Horn, 1965; Buja and Eyuboglu, 1992). Pass the `scale` that you will fit with. A weak component
    can hide behind much stronger ones, whose variance the shuffles keep.
    """
    options = SimpleNamespace(
        scale=_arguments.flag("scale", scale),
        alpha=_arguments.real("alpha", alpha),
        n_shuffles=_arguments.whole("n_shuffles", n_shuffles),
        seed=_arguments.seed(seed),
        threads=_arguments.thread_count(threads),
    )
    table = _inputs.table("X", X)
    with reporting(progress, " shuffles") as report:
        return _core.parallel_analysis(table, options, report)


class CrossValidation(NamedTuple):
    """What `cross_validate` found."""

    n_components: int
    """The fewest that have the least error; may be 0."""
    errors: Floats
    """`errors[k]` is a cell's mean squared error with k components, in the fitted units."""


def cross_validate(
    X: Any,
    max_components: int,
    scale: bool = False,
    seed: int = 0,
    *,
    n_folds: int = 5,
    threads: int | None = None,
    progress: bool | Callback = False,
) -> CrossValidation:
    """How many components predict held-out cells best, from 0 up to `max_components`.

    The rows are split at random into folds. Each fold is held out of one fit, and each of its cells
    is predicted from the other cells of its row, never from itself. Pass the `scale` that you will
    fit with.
    """
    most = _arguments.whole("max_components", max_components)
    options = SimpleNamespace(
        scale=_arguments.flag("scale", scale),
        n_folds=_arguments.whole("n_folds", n_folds),
        seed=_arguments.seed(seed),
        threads=_arguments.thread_count(threads),
    )
    table = _inputs.table("X", X, how=_inputs.Reading(compact=True))
    with reporting(progress, " folds") as report:
        count, errors = _core.cross_validate(table, most, options, report)
    return CrossValidation(count, np.array(errors))


def impute(
    X: Any,
    n_components: int,
    scale: bool = False,
    *,
    tolerance: float = 1e-6,
    max_iterations: int = 5000,
    threads: int | None = None,
) -> Any:
    """A copy of X whose missing cells are filled by regularised iterative PCA.

    The method is Josse and Husson's (2012). Missing cells are NaN, None, nulls or masked; known
    ones stay exactly as they are, and a row or column with none stays empty. A frame gives a frame.
    It has converged when the filled cells move by no more than `tolerance` standard deviations a
    step; if that takes more than `max_iterations`, it raises RuntimeError.
    """
    count = _arguments.whole("n_components", n_components)
    options = SimpleNamespace(
        scale=_arguments.flag("scale", scale),
        tolerance=_arguments.real("tolerance", tolerance),
        max_iterations=_arguments.whole("max_iterations", max_iterations),
        threads=_arguments.thread_count(threads),
    )
    gapped = Gapped("X", X)
    return gapped.filled_from(_core.impute(gapped.table, count, options))
