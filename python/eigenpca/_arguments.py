"""Checks that options have the right type. The core checks their values."""

import operator
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from . import _core, _inputs
from ._inputs.labels import Expected

_LARGEST = 2**63 - 1
_IMMUTABLE = frozenset({int, float, bool, str, type(None)})


def whole(name: str, value: Any) -> int:
    if isinstance(value, (bool, np.bool_)) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if abs(number) > _LARGEST:
        raise ValueError(f"{name}={number} is out of range")
    return number


def real(name: str, value: Any) -> float:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError as error:
        raise ValueError(f"{name} is beyond float64's range") from error


def flag(name: str, value: Any) -> bool:
    if value is True or value is False:
        return value
    if isinstance(value, (int, np.bool_, np.integer)) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def count(value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, (float, np.floating)) and 0 < value <= 1:
        raise TypeError(
            f"n_components is a number of components, not {value}; "
            f"to keep that share of the variance, pass variance={value}"
        )
    return whole("n_components", value)


def share(value: Any) -> float | None:
    return None if value is None else real("variance", value)


def thread_count(value: Any) -> int:
    """The core takes 0 for the default."""
    if value is None:
        return 0
    number = whole("threads", value)
    if number < 1:
        raise ValueError(f"threads must be at least 1, or None for the default, not {number}")
    return min(number, 2**31 - 1)


def choice(name: str, value: Any, allowed: tuple[str, ...]) -> int:
    """The core takes its place among those allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return allowed.index(value)


class Options(NamedTuple):
    """The options that every way of fitting shares, in the order in which the core unpacks them."""

    n_components: int | None
    variance: float | None
    center: bool
    scale: bool
    whiten: bool
    ddof: float
    solver: int
    threads: int
    feature_weights: Any = None
    """As the user gave them, until `for_columns` has made them a vector."""

    def for_columns(self, names: Expected) -> "Options":
        if self.feature_weights is None:
            return self
        ordered = _inputs.per_feature("feature_weights", self.feature_weights, names)
        return self._replace(feature_weights=ordered)


def _checked(
    n_components: Any,
    variance: Any,
    center: Any,
    scale: Any,
    whiten: Any,
    ddof: Any,
    solver: Any,
    threads: Any,
) -> Options:
    return Options(
        count(n_components),
        share(variance),
        flag("center", center),
        flag("scale", scale),
        flag("whiten", whiten),
        real("ddof", ddof),
        choice("solver", solver, _core.solvers),
        thread_count(threads),
    )


_remembered = lru_cache(typed=True)(_checked)


def seed(value: Any) -> int:
    if (number := whole("seed", value)) < 0:
        raise ValueError(f"seed must not be negative, but is {number}")
    return number


def options(*given: Any) -> Options:
    """From its fields up to `threads`. Checking them anew takes a tenth of a tiny fit's time."""
    return _remembered(*given) if _IMMUTABLE.issuperset(map(type, given)) else _checked(*given)
